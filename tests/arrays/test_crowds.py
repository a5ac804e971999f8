"""As many sources as channels, or more."""

import numpy as np
import pytest
from scipy.optimize import minimize

from pyh2ad import Array, Estimator, crlb, estimate
from support.arrays import arc, level, numerical_bound, plane_waves, receive
from support.blocks import noise

PLACES = [0, 1, 2, 3, 7, 11]
NESTED = Array.line(PLACES)
TRUTH = np.degrees(np.arcsin(np.linspace(-0.8, 0.8, 8)))


def respond(angles, spacing=0.5):
    return plane_waves(np.outer(PLACES, (0, spacing, 0)), level(angles))


def results(make, blocks=40, array=NESTED, sources=8):
    rng = np.random.default_rng(1)
    return estimate(np.array([make(rng) for _ in range(blocks)]), array, sources=sources)


def test_the_bound():
    assert crlb(NESTED, TRUTH, 0, 1000) == pytest.approx(
        numerical_bound(respond, TRUTH, 0, 1000), rel=1e-4
    )


def test_the_bearings_are_where_the_likelihood_is_highest():
    x = receive(np.random.default_rng(0), respond(TRUTH), 0)
    r = x @ x.conj().T / 1000

    def cost(point):
        a = respond(point[:8])
        model = (a * np.exp(point[8:16])) @ a.conj().T + np.exp(point[16]) * np.eye(6)
        return 1000 * (np.linalg.slogdet(model)[1] + np.trace(np.linalg.solve(model, r)).real)

    best = minimize(cost, np.r_[TRUTH, np.zeros(9)]).x
    found, bound = estimate(x, NESTED, sources=8), crlb(NESTED, TRUTH, 0, 1000)
    assert found.status == "ok"
    assert (np.abs(found.angles - best[:8]) < 0.2 * bound).all()
    assert found.std == pytest.approx(bound, rel=0.35)
    assert found.snr_db == pytest.approx(10 * np.log10(np.exp(best[8:16] - best[16])), abs=0.5)


@pytest.mark.parametrize(("snr_db", "error_deg"), [(0, 0), (40, 0), (10, 1)])
def test_the_errors_are_honest(snr_db, error_deg):
    def make(rng):
        gains = np.exp(np.radians(error_deg) * np.sqrt(2) * noise(rng, 6, 1))
        return receive(rng, gains * respond(TRUTH), snr_db)

    found = results(make)
    deviates = np.abs(found.angles - TRUTH) / found.std
    assert np.mean(found.status == "ok") >= 0.9
    assert np.mean(deviates < 2) > 0.88
    assert np.median(deviates) > 0.35


def echoed(rng):
    return respond(TRUTH) @ (np.eye(8) + np.eye(8, k=1) * np.exp(2j * np.pi * rng.random(8)) / 2)


@pytest.mark.parametrize(
    ("make", "status"),
    [
        (lambda rng: noise(rng, 6, 1000), "no-signal"),
        (lambda rng: np.zeros((6, 10), complex), "no-signal"),
        (lambda rng: receive(rng, respond(TRUTH[:3]), 0), "ambiguous"),
        (lambda rng: receive(rng, respond(np.linspace(-60, 60, 11)), 0), "mismatch"),
        (lambda rng: receive(rng, echoed(rng), 0), "mismatch"),
        (lambda rng: receive(rng, np.exp(0.5 * noise(rng, 6, 1)) * respond(TRUTH), 10), "mismatch"),
    ],
    ids=["noise", "nothing", "fewer sources", "more sources", "echoes", "uncalibrated"],
)
def test_what_is_not_eight_independent_sources_is_not_ok(make, status):
    found = results(make, blocks=10)
    assert found.status.tolist() == [status] * 10
    assert np.isfinite([found.angles, found.std, found.snr_db]).all()


def test_aliases_are_listed():
    truth = np.degrees(np.arcsin(np.linspace(-0.4, 0.4, 8)))
    x = receive(np.random.default_rng(0), respond(truth, 1.0), 0)
    found = estimate(x, Array.line(PLACES, 1.0), sources=8)
    listed = np.concatenate([found.angles, found.aliases])
    assert (found.status, found.reason, len(listed)) == ("ambiguous", "alias", 16)
    assert np.abs(listed[:, None] - truth).min(axis=0).max() < 0.5


def test_two_angles():
    rng = np.random.default_rng(2)
    positions = np.pad(rng.uniform(0, 1.5, (6, 2)), ((0, 0), (0, 1)))
    truth = level(np.arange(6) * 60 + 10, [30, 60] * 3)
    x = receive(rng, plane_waves(positions, truth), 10, 20_000)
    assert arc(estimate(x, Array(positions), sources=6).angles, truth).max() < 2


@pytest.mark.parametrize(
    ("array", "most"),
    [(Array.line(range(6)), 5), (NESTED, 11), (Array.circle(4, 0.3), 4), (Array.grid(2, 2), 3)],
    ids=str,
)
def test_the_distinct_baselines_limit_the_sources(array, most):
    Estimator(array, sources=most)
    with pytest.raises(ValueError, match="too many sources"):
        Estimator(array, sources=most + 1)

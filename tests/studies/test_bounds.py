"""The correlated and deterministic bounds, against numerical Fisher information."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pytest

from pyh2ad import Array, HybridArray, VectorSensor, crlb, estimate, simulate, wide_code
from pyh2ad.simulation import simulate_covariance
from support.arrays import grid, level, plane_waves, ring, tiles
from support.blocks import noise

RNG = np.random.default_rng(19)
DENSE, SOLID = noise(RNG, 6, 10) + 0.5, RNG.uniform(-1, 1, (10, 3))
UNEVEN = tiles(6, 4, 2) * RNG.uniform(0.5, 2, (6, 1)) * np.exp(2j * np.pi * RNG.random(24))
HYBRID = HybridArray((3, 5), (4, 3))
HYBRID = HYBRID.with_phases(wide_code(HYBRID))
POLARIZATION = [(30.0, 60.0), (55.0, -20.0)]
SNAPSHOTS = 6


class Case(NamedTuple):
    array: object
    places: list
    respond: object
    """From those, to responses in white noise."""


def waves(positions, angles, w=None):
    a = plane_waves(positions - positions.mean(0), angles if angles.ndim == 2 else level(angles))
    return a if w is None else np.linalg.solve(np.linalg.cholesky(w @ w.conj().T), w @ a)


def ula(antennas, angles):
    return np.exp(1j * np.pi * np.outer(range(antennas), np.sin(np.radians(angles))))


def polarized(places):
    return VectorSensor().steering(places[:, :2], places[:, 2:])


SPARSE, TWO = np.outer([0, 1, 2, 3, 7, 11], (0, 0.5, 0)), [(20, 40), (250, 65)]
CASES = {
    "a close pair": Case(HybridArray.ula(10), [20, 22.5], partial(ula, 10)),
    "three": Case(HybridArray.ula(6), [-40, 5, 70], partial(ula, 6)),
    "long": Case(HybridArray.ula(100), [-0.3, 0.4], partial(ula, 100)),
    "groups": Case(HYBRID, [-31, 12], HYBRID.steering),
    "coherent groups": Case(HYBRID.replace(coherent=True), [-31, 12], HYBRID.steering),
    "sparse": Case(Array.line([0, 1, 2, 3, 7, 11]), [-50, 20], partial(waves, SPARSE)),
    "ring": Case(Array.circle(5, 0.4), [350, 40], partial(waves, ring(5, 0.4))),
    "connected": Case(Array(SOLID).with_combiner(DENSE), TWO, partial(waves, SOLID, w=DENSE)),
    "tiles": Case(
        Array.grid(6, 4).with_combiner(UNEVEN), TWO, partial(waves, grid(6, 4), w=UNEVEN)
    ),
    "known polarization": Case(VectorSensor((30, 60)), TWO, VectorSensor((30, 60)).steering),
    "unknown polarization": Case(VectorSensor(), np.hstack([TWO, POLARIZATION]), polarized),
}


def slopes_of(function, point, step=1e-3):
    def central(h):
        return (function(point + h) - function(point - h)) / (2 * np.linalg.norm(h))

    return np.array([(4 * central(h) - central(2 * h)) / 3 for h in step * np.eye(len(point))])


def deviations(information, places):
    found = np.sqrt(np.diag(np.linalg.inv(information))[: places.size]).reshape(places.shape)
    return found[:, :2] if found.ndim == 2 else found


def scene(case, rho):
    """The places, the waveforms' covariance, and the same as arguments of `crlb`."""
    places = np.array(case.places, float)
    snr_db, shared = np.array([10, 3, 6])[: len(places)], np.array([1, rho, rho])[: len(places)]
    correlations = np.outer(shared, shared.conj())
    np.fill_diagonal(correlations, 1)
    options = {"polarization": POLARIZATION} if places.shape[1:] == (4,) else {}
    angles = places[:, :2] if options else places
    ours = partial(crlb, case.array, angles, snr_db, SNAPSHOTS, correlation=rho, **options)
    return places, correlations * 10 ** (np.add.outer(snr_db, snr_db) / 20), ours


each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
each_correlation = pytest.mark.parametrize("rho", [0, 0.6 - 0.7j, 1j])


@each_case
@each_correlation
def test_the_correlated_bound(case, rho):
    places, power, ours = scene(case, rho)

    def covariance(rows, point):
        a = case.respond(point[: places.size].reshape(places.shape))[rows]
        change = point[places.size : -1].reshape(power.shape)
        changed = power + change + change.T + 1j * (change - change.T)
        return a @ changed @ a.conj().T + point[-1] * np.eye(len(a))

    point, information = np.concatenate([places.ravel(), np.zeros(power.size), [1]]), 0
    for rows in case.array.apertures:
        slopes = np.linalg.inv(covariance(rows, point)) @ slopes_of(
            partial(covariance, rows), point
        )
        information += SNAPSHOTS * np.einsum("aij,bji->ab", slopes, slopes).real
    np.testing.assert_allclose(ours(model="correlated"), deviations(information, places), 1e-6)


@each_case
@each_correlation
def test_the_deterministic_bound(case, rho):
    places, power, ours = scene(case, rho)
    values, vectors = np.linalg.eigh(power)
    rows = np.linalg.qr(noise(RNG, SNAPSHOTS, len(power)))[0].T
    signals = vectors * np.sqrt(SNAPSHOTS * np.maximum(values, 0)) @ rows
    apertures = case.array.apertures[1:]

    def mean(point):
        at, re, im, phases = np.split(point, places.size + signals.size * np.arange(3))
        a = case.respond(at.reshape(places.shape))
        for channels, phase in zip(apertures, phases, strict=True):
            a[channels] *= np.exp(1j * phase)
        return (a @ (re + 1j * im).reshape(signals.shape)).ravel()

    flat = signals.ravel()
    point = np.concatenate([places.ravel(), flat.real, flat.imag, np.zeros(len(apertures))])
    slopes = slopes_of(mean, point)
    information = 2 * (slopes.conj() @ slopes.T).real
    np.testing.assert_allclose(ours(model="deterministic"), deviations(information, places), 1e-6)


@pytest.mark.parametrize("name", ["a close pair", "groups", "ring", "tiles"])
def test_a_correlation_has_the_phase_that_simulate_gives_it(name):
    case = CASES[name]
    places, power, _ = scene(case, 0.6 - 0.7j)
    r = simulate_covariance(case.array, places, [10, 3], 10**12, seed=1, correlation=0.6 - 0.7j)
    a, scale = case.respond(places), np.linalg.norm(UNEVEN, axis=1) if name == "tiles" else [1]
    expected = a @ power @ a.conj().T + np.eye(len(a))
    np.testing.assert_allclose(r / np.outer(scale, scale), expected, atol=0.01)


def test_the_default_method_reaches_the_correlated_bound():
    array, scene = HybridArray.ula(10), ([-2.5, 2.5], 15, 200)
    x = simulate(array, *scene, seed=2, blocks=400, correlation=0.9)
    errors = estimate(x, array, sources=2).angles - scene[0]
    assert np.sqrt(np.mean(errors**2, 0)) == pytest.approx(
        crlb(array, *scene, correlation=0.9), 0.12
    )


@pytest.mark.parametrize("snr_db", [-30, 10, 120])
def test_the_models_agree_on_one_source(snr_db):
    bound = partial(crlb, HybridArray.ula(8), [30], snr_db, 100)
    ideal = np.degrees(np.sqrt(6 / (100 * 8 * 63 * 10 ** (snr_db / 10))) / (np.pi * 0.75**0.5))
    assert bound(model="deterministic") == pytest.approx(ideal, 1e-8)
    excess = np.sqrt(1 + 1 / (8 * 10 ** (snr_db / 10)))
    assert bound(model="correlated") == pytest.approx(ideal * excess, 1e-8)


@pytest.mark.parametrize("model", ["correlated", "deterministic"])
@pytest.mark.parametrize("angles", [[90], [10, 10], [-50, -20, 10, 40]])
def test_it_is_infinite_where_the_data_cannot_tell(model, angles):
    assert np.isinf(crlb(HybridArray.ula(4), angles, 10, 100, model=model)).all()


def test_a_matrix_of_correlations():
    bound = partial(crlb, HybridArray.ula(6), [0, 9], 10, 100)
    assert bound(correlation=[[1, -0.8j], [0.8j, 1]]) == pytest.approx(bound(correlation=0.8j))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "stochastic"}, "unknown model"),
        ({"model": "uncorrelated", "correlation": 0.5}, "takes no correlation"),
        ({"correlation": 1.2}, "magnitude 1 or less"),
        ({"correlation": [0.1] * 3}, "one number, 2, or"),
        ({"correlation": [[1, 0.5], [0.2, 1]]}, "Hermitian"),
        ({"correlation": 0.5, "polarization": (1, 2)}, "takes no polarization"),
    ],
)
def test_mistakes_are_named(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        crlb(HybridArray.ula(6), [0, 9], 10, 100, **options)

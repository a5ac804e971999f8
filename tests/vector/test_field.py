"""Waves, noise and hardware as they are in the field, at 10 dB and 1,000 snapshots."""

import numpy as np
import pytest

from pyh2ad import Estimator, Flaws, estimate, simulate
from pyh2ad.vector import great_circle, scene_errors
from support.vector import (
    SHARED,
    UNKNOWN,
    deviates,
    digital_scenes,
    field_scenes,
    gaussian,
    manifold,
    ok_and_wrong,
)

NOISY_H = (1, 1, 1, 2, 2, 2)
FAULTS = {
    "degree 0.9": (1, {"degree": 0.9}),
    "degree 0.5": (1, {"degree": 0.5}),
    "unpolarized": (1, {"degree": 0}),
    "noisy H": (1, {"noise": NOISY_H}),
    "noisy H, two sources": (2, {"noise": NOISY_H}),
    "each channel's noise": (1, {"noise": (1, 0.6, 3, 1.4, 2, 0.8)}),
    "correlation 0.5": (2, {"correlation": 0.5}),
    "correlation 0.5j": (2, {"correlation": 0.5j}),
    "correlation 0.9": (2, {"correlation": 0.9}),
}
SENSORS = pytest.mark.parametrize("sensor", [SHARED, UNKNOWN], ids=["shared", "unknown"])


@pytest.mark.parametrize("given", [True, False], ids=["given", "counted"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_ok_with_an_honest_std(fault, given):
    sources, world = FAULTS[fault]
    scenes, x = field_scenes(30, sources, 1, **world)
    found = estimate(x, UNKNOWN, sources=sources if given else None)
    right = (found.status == "ok") & (found.count == sources)
    assert right.sum() >= 27
    assert np.sqrt(np.mean(deviates(found, scenes)[1][right] ** 2)) == pytest.approx(1, abs=0.3)


@SENSORS
@pytest.mark.parametrize("method", ["likelihood", "cross-product"])
@pytest.mark.parametrize("degree", [1, 0.9, 0.5])
def test_a_partly_polarized_wave_is_described(sensor, method, degree):
    _, x = field_scenes(10, 1, 2, (30, 60), degree)
    found = estimate(x, sensor, method)
    assert (found.count == 1).all()
    assert (found.status == "ok").all()
    assert found.polarization_degree[:, 0].mean() == pytest.approx(degree, abs=0.03)
    assert found.snr_db[:, 0].mean() == pytest.approx(10, abs=0.2)
    np.testing.assert_allclose(found.polarization[:, 0].mean(axis=0), (30, 60), atol=3)


@pytest.mark.parametrize("sources", [None, 2])
def test_a_strong_unpolarized_wave_beside_a_weak_polarized_one(sources):
    columns = np.c_[3 * manifold(50, 20, 0, 0), 3 * manifold(50, 20, 90, 0), manifold(200, -30)]
    found = Estimator(UNKNOWN, sources=sources).from_covariance(
        columns @ columns.conj().T + np.eye(6), 4000
    )
    assert found.status == "ok"
    np.testing.assert_allclose(found.angles, [(50, 20), (200, -30)], atol=0.05)
    np.testing.assert_allclose(found.polarization_degree, [0, 1], atol=0.01)


@pytest.mark.parametrize("method", ["likelihood", "music"])
def test_uneven_noise_alone_is_no_signal(method):
    x = gaussian(np.random.default_rng(3), 20, 6, 1000) * np.sqrt(NOISY_H)[:, None]
    assert (estimate(x, UNKNOWN, method).status == "no-signal").all()


def test_an_echo_of_known_polarization_is_found():
    truth = [(40, 20), (170, -25)]
    found = estimate(simulate(SHARED, truth, 10, 1000, seed=4, correlation=1j), SHARED)
    assert (found.count, found.status) == (2, "ok")
    assert great_circle(found.angles, truth).max() < 2


@pytest.mark.parametrize("sources", [1, 2])
def test_ordinary_hardware_widens_std(sources):
    scenes, x = field_scenes(50, sources, 5, errors=1)
    found = estimate(x, UNKNOWN)
    right = (found.status == "ok") & (found.count == sources)
    assert right.sum() >= 40
    assert np.sqrt(np.mean(deviates(found, scenes)[1][right] ** 2)) < 1.3
    assert np.median((found.systematic_std / found.std)[right, 0]) > 0.9


def test_ordinary_hardware_is_no_echo():
    _, x = field_scenes(200, 1, 8, SHARED.polarization, errors=1)
    found = estimate(x, SHARED)
    assert np.sum((found.status == "ok") & (found.count == 2)) <= 4


@pytest.mark.parametrize("sources", [3, 4])
def test_slight_errors_that_many_sources_take_up_widen_std(sources):
    scenes, x = field_scenes(150, sources, 9, errors=0.3)
    found = estimate(x, UNKNOWN, sources=sources)
    ok = found.status == "ok"
    assert ok.mean() > 0.5
    assert np.sqrt(np.mean(deviates(found, scenes)[1][ok] ** 2)) < 1.35


def test_ordinary_hardware_hides_a_fourth_source_of_one_polarization():
    _, x = field_scenes(100, 4, 10, SHARED.polarization, errors=1)
    found = estimate(x, SHARED)
    assert np.sum((found.status == "ok") & (found.count == 3)) <= 2


def test_channels_of_any_phase_are_seldom_ok():
    flaws = Flaws(seed=6, channel_phase_deg=180, redraw=True)
    scenes, _ = field_scenes(60, 1, 6)
    found = estimate(simulate(UNKNOWN, scenes.angles, 10, 1000, seed=6, flaws=flaws), UNKNOWN)
    assert np.mean(found.status == "ok") <= 0.05


def test_too_few_sources_given_are_crowded():
    x = simulate(UNKNOWN, [(40, 20), (170, -25), (280, 50)], 10, 1000, seed=7)
    found = estimate(x, UNKNOWN, sources=2)
    assert (found.status, found.reason) == ("mismatch", "crowded")


@pytest.mark.accuracy
@pytest.mark.parametrize("fault", FAULTS)
def test_faults_are_right_and_no_worse_than_music(gate, fault):
    sources, world = FAULTS[fault]
    for blocks, seed in gate.rounds(401):
        scenes, x = field_scenes(blocks, sources, seed, **world)
        found = estimate(x, UNKNOWN)
        right = (found.status == "ok") & (found.count == sources) & ~ok_and_wrong(found, scenes)
        gate.share("not right and ok", ~right, 0.05)
        ours, music = (
            scene_errors(estimate(x, UNKNOWN, method, sources).angles, scenes.angles).mean(axis=1)
            for method in ("likelihood", "music")
        )
        print(f"\n{fault}: {ours.mean():.2f}°, and music {music.mean():.2f}°", end="")
        gate.mean("error over music's", ours / music.mean(), 1.01)


@pytest.mark.accuracy
@pytest.mark.parametrize("signal", ["gaussian", "qpsk"])
@SENSORS
def test_six_sources_are_not_ok_as_five(gate, sensor, signal):
    for blocks, seed in gate.rounds(402):
        _, x = digital_scenes(blocks, 6, seed, sensor.polarization, signal, snapshots=1000)
        found = estimate(x, sensor)
        gate.share("ok as five", (found.status == "ok") & (found.count == 5), 0.02)

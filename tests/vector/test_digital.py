"""Sources that are not Gaussian, whose fourth-order cumulants the default method uses."""

import numpy as np
import pytest

from pyh2ad import Calibration, Estimator, VectorSensor, estimate
from pyh2ad.base import isa
from pyh2ad.vector import scene_errors
from support.vector import (
    SHARED,
    UNKNOWN,
    deviates,
    digital_scenes,
    gaussian,
    manifold,
    ok_and_wrong,
)

FIVE = np.array([(20, 10), (95, -50), (170, 35), (250, -15), (320, 65)], dtype=float)
WAVEFORMS = {
    "8-PSK": lambda random, shape: np.exp(2j * np.pi * random.integers(8, size=shape) / 8),
    "BPSK": lambda random, shape: random.choice([-1, 1], shape),
    "bursts": lambda random, shape: gaussian(random, *shape) * 2 * (random.random(shape) < 0.25),
    "tones": lambda random, shape: np.exp(1j * random.uniform(-3, 3, (5, 1)) * np.arange(shape[1])),
}


def five_sources(waveform="8-PSK", snapshots=4000):
    """In plain NumPy. No covariance identifies these."""
    random = np.random.default_rng(1)
    waves = WAVEFORMS[waveform](random, (5, snapshots)) * [[3], [4], [2.5], [3.5], [3]]
    return manifold(*FIVE.T) @ waves + gaussian(random, 6, snapshots)


@pytest.mark.parametrize("waveform", WAVEFORMS)
def test_five_shared_sources_of_any_modulation_are_counted_and_found(waveform):
    x = five_sources(waveform)
    found = estimate(x, SHARED)
    assert found.count == 5
    assert scene_errors(found.angles, FIVE).max() < 4
    assert (np.abs(found.angles - FIVE) < 4 * found.std).all()
    assert estimate(x, SHARED, sources=5).status == "ok"
    assert Estimator(SHARED, sources=5).from_covariance(x @ x.conj().T, 4000).status == "ambiguous"


def test_the_samples_form_changes_nothing():
    x, gains = five_sources(snapshots=3001), np.exp([0.2j, 0.3, -2j, 1j - 0.2, 0, 3j])
    order = [5, 0, 3, 1, 2, 4]
    names = np.array(SHARED.fields)[order].tolist()
    plain = estimate(x, SHARED, sources=5)
    for samples, sensor in [
        (x.astype(np.complex64), SHARED),
        (np.round(500 * np.stack([x.real, x.imag], axis=-1)).astype(np.int16), SHARED),
        (1e-160 * x, SHARED),
        (1e160 * x, SHARED),
        (x + 20 * gains[:, None], SHARED),
        (x * gains[:, None], SHARED.with_calibration(Calibration(gains))),
        (x * [[1], [1], [1], [-1], [-1], [-1]], VectorSensor((30, 60), physical_h=True)),
        (x[order], VectorSensor((30, 60), channels=names)),
    ]:
        found = estimate(samples, sensor, sources=5)
        assert found.status == "ok"
        assert (np.abs(found.angles - plain.angles) < 0.3 * plain.std).all()


@pytest.mark.parametrize("repeat", [1, 4], ids=["white", "oversampled"])
def test_gaussian_sources_get_what_their_covariance_gives(repeat):
    _, x = digital_scenes(8, 4, 2, signal="gaussian", snapshots=4000 // repeat)
    x = x.astype(complex).repeat(repeat, axis=-1)
    run = Estimator(SHARED, sources=4, noise_bandwidth=1 / repeat, keep_dc=True)
    expected = run.from_covariance(x @ x.conj().mT, 4000)
    np.testing.assert_allclose(run(x).angles, expected.angles, atol=1e-3)


@pytest.mark.parametrize("sensor", [SHARED, UNKNOWN], ids=["shared", "unknown"])
def test_every_instruction_set_gives_the_same_bits(monkeypatch, sensor):
    _, x = digital_scenes(3, 4, 3, sensor.polarization, snapshots=1501)
    x = np.round(500 * np.stack([x.real, x.imag], axis=-1)).astype(np.int16)
    results = set()
    for name in isa.AVAILABLE:
        monkeypatch.setenv("PYH2AD_ISA", name)
        found = estimate(x, sensor)
        results.add(b"".join(x.tobytes() for x in (found.angles, found.std, found.aliases)))
    assert len(results) == 1


def test_digital_echoes_and_a_digital_wave_in_two_polarizations():
    random = np.random.default_rng(4)
    first, second, third = WAVEFORMS["8-PSK"](random, (3, 4000))
    noise = gaussian(random, 6, 4000)
    waves = 3 * np.array([first, 0.7 * first + 0.7 * second, third])
    found = estimate(manifold(*FIVE[:3].T) @ waves + noise, SHARED)
    assert (found.count, found.status) == (3, "ok")
    assert (np.abs(found.angles - FIVE[:3]) < 4 * found.std).all()
    columns = np.c_[manifold(20, 10, 0, 0), manifold(20, 10, 90, 0), manifold(170, 35)]
    found = estimate(3 * columns @ np.array([first, second, third]) + noise, UNKNOWN)
    assert (found.count, found.status) == (2, "ok")
    assert found.polarization_degree[0] < 0.1


def test_std_is_the_size_of_the_error():
    scenes, x = digital_scenes(60, 4, 5)
    found = estimate(x, SHARED, sources=4)
    times = deviates(found, scenes)[1][found.status == "ok"]
    assert len(times) > 52
    assert np.sqrt(np.mean(times**2)) == pytest.approx(1, abs=0.15)


def pieces(gate, seed, share=1):
    """The gate's rounds, in pieces that fit in memory."""
    for blocks, own in gate.rounds(seed):
        for first in range(0, blocks // share, 500):
            yield min(blocks // share - first, 500), 10_000 * own + first


@pytest.mark.accuracy
@pytest.mark.parametrize(
    ("sensor", "sources", "signal", "target"),
    [
        (SHARED, 5, "qpsk", 2.3),
        (SHARED, 5, "qpsk-rrc", 3),
        (SHARED, 5, "fm", 3),
        (SHARED, 5, "16qam", 4.5),
        (SHARED, 4, "qpsk", 1),
        (UNKNOWN, 5, "qpsk", 2),
    ],
    ids=["five", "shaped", "fm", "16qam", "four", "unknown"],
)
def test_mean_error(gate, sensor, sources, signal, target):
    for blocks, seed in pieces(gate, 501):
        scenes, x = digital_scenes(blocks, sources, seed, sensor.polarization, signal)
        found = estimate(x, sensor, sources=sources)
        errors = scene_errors(found.angles, scenes.angles).mean(axis=1)
        gate.mean("error", errors, target)
        gate.share("ok and wrong", ok_and_wrong(found, scenes), 0.01)
        if signal == "qpsk":
            gate.share("over 1.2°", errors > 1.2, 0.5)
            gate.share("not ok", found.status != "ok", 0.4)


@pytest.mark.accuracy
def test_counting_from_0_to_20_db(gate):
    for blocks, seed in pieces(gate, 502, share=5):
        for sources in range(1, 6):
            _, x = digital_scenes(blocks, sources, seed, snr_db=(0, 20))
            gate.share("miscounted", estimate(x, SHARED).count != sources, 0.065)


@pytest.mark.accuracy
@pytest.mark.parametrize(("digital", "sources"), [(1, 3), (2, 4), (1, 5), (3, 5)])
def test_a_mix_is_no_worse_than_its_covariance(gate, digital, sources):
    run = Estimator(SHARED, sources=sources)
    signals = ["qpsk"] * digital + ["gaussian"] * (sources - digital)
    for blocks, seed in pieces(gate, 503):
        scenes, x = digital_scenes(blocks, sources, seed, signal=signals)
        ours, plain = (
            scene_errors(found.angles, scenes.angles).mean(axis=1)
            for found in (run(x), run.from_covariance(x @ x.conj().mT, 4000))
        )
        gate.mean("error over the covariance's", ours / plain.mean(), 1)

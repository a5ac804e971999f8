import hashlib

import numpy as np
import pytest
from scipy import stats

from pyh2ad import Flaws, HybridArray, VectorSensor, simulate
from pyh2ad.base import isa
from pyh2ad.simulation import random_polarization, scene_uniform

PAPER = HybridArray((7, 11, 13), 16)
ULA = HybridArray.ula(5)


def covariance(x):
    x = x.astype(complex)
    return x @ x.conj().T / x.shape[-1]


def waveforms(array, angles, **options):
    x = simulate(array, angles, np.inf, 20_000, seed=2, **options)
    return np.linalg.lstsq(array.steering(angles), x)[0]


def test_a_block_is_complex64_channels_by_snapshots():
    x = simulate(PAPER, angles=[41.0], snr_db=0, snapshots=200, seed=1)
    assert (x.shape, x.dtype) == ((48, 200), np.complex64)
    assert simulate(PAPER, [41], snapshots=3, blocks=1).shape == (1, 48, 3)
    assert simulate(PAPER, [41], snapshots=3, blocks=0).shape == (0, 48, 3)


def test_the_response_is_the_sum_over_antennas():
    phases = np.random.default_rng(0).uniform(-7, 7, 22)
    array = HybridArray((3, 5), (4, 2), spacing=0.7, phases_rad=phases)
    wave = np.exp(2j * np.pi * 0.7 * np.arange(22) * np.sin(np.radians(-33.3)) - 1j * phases)
    response = np.add.reduceat(wave, [0, 3, 6, 9, 12, 17]) / np.sqrt([3, 3, 3, 3, 5, 5])
    x = simulate(array, [-33.3], np.inf, 7, seed=1, signal="qpsk")
    np.testing.assert_allclose(covariance(x), np.outer(response, response.conj()), atol=1e-5)


def test_each_source_has_its_snr_over_unit_noise():
    a = ULA.steering([-20, 35])
    expected = a @ np.diag([1, 4]) @ a.conj().T + np.eye(5)
    x = simulate(ULA, [-20, 35], [0, 10 * np.log10(4)], 100_000, seed=3)
    np.testing.assert_allclose(covariance(x), expected, atol=0.07)


def test_noise_is_white_circular_and_gaussian_to_its_tails():
    x = simulate(HybridArray.ula(6), [], snapshots=50_000, seed=4, blocks=2).reshape(12, -1)
    limit = 4.5 / np.sqrt(x.shape[1])
    parts = np.concatenate([x.real, x.imag, np.roll(x.real, 1, axis=1), np.abs(x) ** 2])
    assert np.abs(np.corrcoef(parts) - np.eye(48)).max() < limit
    power = np.abs(x.ravel().astype(complex)) ** 2
    assert stats.kstest(power, "expon").pvalue > 1e-3
    assert stats.kstest(np.angle(x.ravel()), "uniform", (-np.pi, 2 * np.pi)).pvalue > 1e-3
    assert stats.binomtest(int((power > 8).sum()), power.size, np.exp(-8)).pvalue > 1e-3


def test_the_generator_is_threefry():
    # Random123's known answer for Threefry-4x32-13 at a key and counter of zeros.
    radius, angle = 0x531C7E4F, 0x39491EE5
    expected = -np.sqrt(-np.log(radius / 2**32)) * np.exp(1j * np.pi / 4 * (angle / 2**31 - 1))
    assert simulate(ULA, [], snapshots=1, seed=0)[0, 0] == pytest.approx(expected, abs=1e-6)


def test_a_block_depends_only_on_its_seed_and_index():
    angles, levels = np.linspace(-50, 50, 12).reshape(6, 2), np.arange(6.0)[:, None]
    whole = simulate(PAPER, angles, levels, 37, seed=5, threads=2)
    for k in range(6):
        one = simulate(PAPER, angles[k], levels[k], 37, seed=5, first_block=k)
        np.testing.assert_array_equal(one, whole[k])
    assert not np.array_equal(whole, simulate(PAPER, angles, levels, 37, seed=6))
    assert not np.array_equal(simulate(PAPER, [0]), simulate(PAPER, [0]))
    np.testing.assert_array_equal(scene_uniform(3, 5, 6)[4:], scene_uniform(3, 5, 2, first_block=4))


def test_a_longer_block_extends_a_shorter_one():
    long = simulate(PAPER, [10, 20], 0, 301, seed=1)
    np.testing.assert_array_equal(simulate(PAPER, [10, 20], 0, 129, seed=1), long[:, :129])


@pytest.mark.parametrize("name", isa.AVAILABLE)
def test_every_instruction_set_gives_the_recorded_bits(name, monkeypatch):
    monkeypatch.setenv("PYH2AD_ISA", name)
    scene = {"signal": ["gaussian", "tone", "qpsk"], "correlation": 0.25j, "seed": 7}
    flaws = Flaws(channel_gain_db=2, channel_phase_deg=90, adc_bits=14, iq_phase_deg=2)
    blocks = [
        simulate(PAPER, [-5, 10, 41], 3, 203, rate=0.5, **scene),
        simulate(PAPER, [-5, 10, 41], 3, 203, flaws=flaws, **scene),
        simulate(VectorSensor(), [[1, 2], [30, -40], [200, 80]], 3, 131, **scene),
    ]
    digest = hashlib.sha256(b"".join(x.tobytes() for x in blocks)).hexdigest()
    assert digest[:16] == "770a86e73069f2b7"


@pytest.mark.parametrize("correlation", [0, 0.6, 0.8j, 1, -1j])
def test_correlation_is_that_with_the_first_source(correlation):
    s = waveforms(ULA, [-20, 35], correlation=correlation)
    np.testing.assert_allclose(
        covariance(s), [[1, np.conj(correlation)], [correlation, 1]], atol=0.03
    )
    assert np.linalg.matrix_rank(s, tol=1e-2) == (1 if abs(correlation) == 1 else 2)


def test_qpsk_has_four_equally_likely_points():
    (s,) = waveforms(ULA, [12], signal="qpsk")
    points, counts = np.unique(np.round(s * np.sqrt(2), 3), return_counts=True)
    assert set(points) == {1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j}
    assert stats.chisquare(counts).pvalue > 1e-3


def test_a_tone_runs_on_from_block_to_block():
    x = simulate(ULA, [0], np.inf, 150, 1, blocks=3, signal="tone", tone_frequency=-0.123)
    s = x[:, 0].ravel()
    np.testing.assert_allclose(s[1:] / s[:-1], np.exp(-2j * np.pi * 0.123), atol=1e-6)


def test_tones_are_uncorrelated_by_default():
    s = waveforms(ULA, [-20, 5, 35], signal="tone")
    np.testing.assert_allclose(covariance(s), np.eye(3), atol=1e-3)


def test_a_source_moves_within_and_between_blocks():
    x = simulate(ULA, [10], np.inf, 160, 1, blocks=3, first_block=2, rate=5)
    seen = np.degrees(np.arcsin(np.angle(x[:, 1] / x[:, 0]) / np.pi))
    np.testing.assert_allclose(seen.mean(axis=1), [20, 25, 30], atol=1e-3)
    np.testing.assert_allclose(seen.ravel(), np.linspace(17.5, 32.5, 480), atol=0.26)


def test_minus_infinite_snr_is_an_absent_source():
    both = simulate(ULA, [10, 50], [5, -np.inf], seed=1)
    np.testing.assert_array_equal(both, simulate(ULA, [10], 5, seed=1))


def test_the_test_tone_is_in_phase_at_every_antenna():
    r = covariance(simulate(PAPER, [], seed=1, test_tone_db=100))
    gains = np.repeat(np.sqrt([7, 11, 13]), 16)
    np.testing.assert_allclose(r / 1e10, np.outer(gains, gains), rtol=1e-4)


@pytest.mark.parametrize("sensor", [VectorSensor(), VectorSensor((30, 60), physical_h=True)])
def test_a_vector_sensor_sees_its_polarization_or_a_random_one(sensor):
    x = simulate(sensor, [[120, -25]], np.inf, 5, seed=8, blocks=3, signal="qpsk")
    for block, drawn in zip(x, random_polarization(1, 8, 3), strict=True):
        a = sensor.steering([[120, -25]], sensor.polarization or drawn)
        np.testing.assert_allclose(covariance(block), a @ a.conj().T, atol=1e-6)


def test_random_polarization_is_uniform_on_the_poincare_sphere():
    gamma, eta = np.radians(random_polarization(2, 1, 5000).reshape(-1, 2).T)
    for stokes in (np.cos(2 * gamma), np.sin(2 * gamma) * np.sin(eta)):
        assert stats.kstest(stokes, "uniform", (-1, 2)).pvalue > 1e-3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"angles": [91]}, "-90 to 90"),
        ({"angles": [np.nan]}, "angles must be finite"),
        ({"angles": np.zeros(17)}, "limit is 16 sources"),
        ({"angles": np.zeros((2, 2, 2))}, "angles must be"),
        ({"angles": np.zeros((3, 1)), "blocks": 2}, "angles has 3 blocks"),
        ({"snr_db": [1, 2, 3]}, "snr_db has shape"),
        ({"snr_db": np.nan}, "snr_db"),
        ({"snr_db": [np.inf, 3]}, "all the sources"),
        ({"snapshots": 0}, "snapshots"),
        ({"seed": -1}, "seed"),
        ({"signal": "bpsk"}, "unknown signal 'bpsk'"),
        ({"tone_frequency": 0.1}, "tone_frequency"),
        ({"correlation": 1.1}, "correlation"),
        ({"polarization": (30, 60)}, "only a vector sensor"),
        ({"rate": 1, "blocks": 100}, "past 90 degrees"),
        ({"flaws": {"adc_bits": 8}}, "must be a Flaws"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        simulate(ULA, **{"angles": [10, 20]} | options)


@pytest.mark.parametrize(
    ("signal", "fourth", "edge"), [("16qam", 1.32, None), ("qpsk-rrc", 1.2, 0.18), ("fm", 1, 0.2)]
)
def test_modulations_have_their_power_envelope_and_band(signal, fourth, edge):
    x = simulate(ULA, [0], np.inf, 40_000, seed=3, signal=signal)[0]
    power = np.abs(x) ** 2
    assert (power.mean(), np.mean(power**2)) == pytest.approx((1, fourth), abs=0.03)
    assert np.array_equal(simulate(ULA, [0], np.inf, 777, seed=3, signal=signal)[0], x[:777])
    if edge is None:
        assert len(np.unique(x.round(3))) == 16
    else:
        spectrum = np.abs(np.fft.fft(x)) ** 2
        assert spectrum[np.abs(np.fft.fftfreq(len(x))) > edge].sum() < 0.003 * spectrum.sum()

"""The front end on any array, and its coupling, patterns and coloured noise."""

import numpy as np
import pytest

from pyh2ad import Array, Calibration, Flaws, HybridArray, VectorSensor, simulate
from pyh2ad.board import simulated_board
from pyh2ad.simulation import simulate_covariance
from support.arrays import grid, level, plane_waves, ring, tiles
from support.blocks import noise

RNG = np.random.default_rng(0)
W, PHASES = noise(RNG, 4, 16), RNG.uniform(0, 2 * np.pi, 16)
SQUARE, RING = Array.grid(4, 4), Array.circle(6, 0.5)
MANY = 10**10


def heard(array, angle, flaws=None):
    """A source's response, with the phase of its first channel taken out."""
    x = simulate(array, [angle], np.inf, 1, seed=1, signal="tone", flaws=flaws)[:, 0]
    return x * abs(x[0]) / x[0]


def noise_covariance(array, flaws=None):
    nothing = np.zeros((0, *array.direction_shape))
    return simulate_covariance(array, nothing, 0, MANY, seed=1, flaws=flaws)


@pytest.mark.parametrize("w", [np.eye(16), tiles(4, 4, 2) * [[1], [2], [3], [4]], W])
def test_signal_and_noise_pass_through_the_combiner(w):
    array = SQUARE.with_combiner(w).with_phases(PHASES)
    a = w * np.exp(-1j * PHASES) @ plane_waves(grid(4, 4), np.array([(30.0, 50.0)]))
    expected = 2 * a @ a.conj().T + w @ w.conj().T
    scale = np.abs(expected).max()
    r = simulate_covariance(array, (30, 50), 10 * np.log10(2), MANY, seed=1)
    assert r == pytest.approx(expected, abs=1e-3 * scale)
    x = simulate(array, (30, 50), 10 * np.log10(2), 20_000, seed=1)
    assert x @ x.conj().T / 20_000 == pytest.approx(expected, abs=0.04 * scale)


def test_noise_behind_the_combiner_is_white():
    r = noise_covariance(SQUARE.with_combiner(W, noise="channels"))
    assert r == pytest.approx(np.eye(4), abs=1e-3)


def test_a_ring_hears_sources_at_its_elevation_and_as_it_was_calibrated():
    coupling, gains = np.eye(6) + 0.1 * noise(RNG, 6, 6), np.exp(noise(RNG, 6))
    array = RING.replace(elevation=30).with_calibration(Calibration(gains, coupling=coupling))
    expected = gains * (coupling @ plane_waves(ring(6, 0.5), level([200], 30))[:, 0])
    assert heard(array, 200) == pytest.approx(expected * abs(expected[0]) / expected[0], abs=1e-5)


def test_a_source_may_circle_a_ring():
    x = simulate(RING, 350, np.inf, 1, seed=1, blocks=3, rate=100)[..., 0].T
    expected = plane_waves(ring(6, 0.5), level([350, 90, 190]))
    assert x / x[0] == pytest.approx(expected / expected[0], abs=1e-5)


def test_the_test_tone_enters_at_the_ports():
    array = SQUARE.with_combiner(W).with_phases(PHASES)
    x = simulate(array, np.zeros((0, 2)), 0, 1, seed=1, test_tone_db=100)[:, 0]
    expected = W @ np.exp(-1j * PHASES)
    assert array.splitter_response() == pytest.approx(expected)
    assert x / x[0] == pytest.approx(expected / expected[0], abs=1e-3)


def test_antennas_and_shifters_have_their_flaws():
    array = SQUARE.with_phases(PHASES)
    ratio = heard(array, (0, 90), Flaws(shifter_bits=2, stuck_shifter=5, antenna_gain_db=1))
    set_to = np.round(PHASES * 2 / np.pi) * np.pi / 2 * (np.arange(16) != 5)
    assert ratio / np.abs(ratio) == pytest.approx(np.exp(1j * (set_to[0] - set_to)), abs=1e-5)
    assert 0.5 < np.abs(20 * np.log10(np.abs(ratio))).max() <= 1


@pytest.mark.parametrize("array", [Array.line(range(6)), HybridArray.ula(6)], ids=str)
def test_coupling_is_one_symmetric_matrix_that_falls_with_distance(array):
    sines = (np.arange(6) - 2.5) / 3
    angles, flaws = np.degrees(np.arcsin(sines))[:, None], Flaws(coupling=0.2, seed=3)
    coupled, plain = (
        simulate(array, angles, np.inf, 1, seed=1, flaws=each)[..., 0].T
        for each in (flaws, Flaws(coupling=1e-12))
    )
    matrix = coupled @ np.linalg.inv(plain)
    assert matrix == pytest.approx(matrix.T, abs=1e-4)
    assert np.diag(matrix) == pytest.approx(np.ones(6), abs=1e-4)
    for apart in 1, 2, 3:
        assert np.abs(np.diag(matrix, apart)).mean() == pytest.approx(0.2 / apart, rel=0.25)


def test_a_hybrid_array_is_the_same_antenna_by_antenna():
    array = HybridArray((2, 3), (5, 2), 0.45, PHASES)
    flaws = {"antenna_phase_deg": 10, "group_phase_deg": 40, "seed": 2}
    expected = heard(array, 25, Flaws(**flaws))
    assert heard(array, 25, Flaws(pattern_gain_db=1e-9, **flaws)) == pytest.approx(
        expected, abs=1e-5
    )


def test_patterns_change_smoothly_with_direction_and_within_their_figures():
    azimuths = np.arange(360.0)[:, None]
    flawed, plain = (
        simulate(Array.circle(40, 3), azimuths, np.inf, 1, seed=1, flaws=each)[..., 0]
        for each in (Flaws(pattern_gain_db=2, pattern_phase_deg=10), None)
    )
    errors = np.log(flawed / plain)
    for part, most in (errors.real * 20 / np.log(10), 2), (np.degrees(errors.imag), 10):
        assert 0.7 * most < np.abs(part).max() <= most
        assert np.abs(np.diff(part, axis=0)).max() < most * np.radians(1.01)
        assert np.ptp(part, axis=0).mean() > 0.5 * most


@pytest.mark.parametrize("array", [RING, HybridArray(2, 6), VectorSensor()], ids=str)
def test_noise_may_be_unequal_and_correlated(array):
    r = noise_covariance(array, Flaws(noise_db=4, noise_correlation=0.6))
    levels = np.sqrt(np.diag(r).real)
    apart = np.abs(np.subtract.outer(range(6), range(6)))
    assert r / np.outer(levels, levels) == pytest.approx(0.6**apart, abs=1e-3)
    assert 1 < np.abs(20 * np.log10(levels)).max() <= 4


def test_the_automatic_gain_allows_for_a_combiner_s_noise():
    x = simulate(SQUARE.with_combiner(100 * W), [], 0, 4000, seed=1, flaws=Flaws(adc_bits=12))
    assert np.sqrt(np.sum(np.square(x / 32768), axis=-1).mean(axis=-1).max()) == pytest.approx(
        0.25, rel=0.05
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: simulate(RING, 0, flaws=Flaws(group_phase_deg=5)), "groups"),
        (lambda: simulate(VectorSensor(), (0, 0), flaws=Flaws(coupling=0.1)), "only channels"),
        (lambda: simulate(HybridArray(64, 32), 0, flaws=Flaws(coupling=0.1)), "1,024 antennas"),
        (lambda: Flaws(noise_correlation=1), "at most 0.99"),
        (
            lambda: simulated_board(HybridArray.ula(4), flaws=Flaws(noise_db=1)).__enter__(),
            "noise_db",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()

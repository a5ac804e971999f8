"""`Array` as a value, its codes, its results' shapes and its refusals."""

import copy
import hashlib
import pickle

import numpy as np
import pytest

from pyh2ad import (
    Array,
    Calibration,
    Estimator,
    HybridArray,
    VectorSensor,
    beam_code,
    estimate,
    simulate,
    steered_code,
    wide_code,
)
from support.arrays import grid, in_cap, plane_waves, ring, tiles
from support.blocks import noise, to_int16

RING = Array.circle(5, 0.4)
PANEL = Array.grid(8, 8, tile=(4, 2))
DENSE = Array.circle(8, 0.6).with_combiner(noise(np.random.default_rng(0), 4, 8))
ARRAYS = [
    RING,
    Array.circle(5, 0.4, clockwise=True),
    Array.circle(5, 0.4, elevation=None),
    RING.replace(view=(0, 90)),
    RING.with_calibration(Calibration(np.ones(5), None, np.eye(5), np.zeros((5, 3)), 0.01)),
    Array.line([0, 1, 4, 6]),
    PANEL,
    PANEL.with_phases(wide_code(PANEL)),
    DENSE,
    DENSE.with_combiner(DENSE.combiner.matrix, noise="channels"),
    Array.measured(np.arange(0, 360, 10), RING.steering(np.arange(0, 360, 10)).T),
]
each_array = pytest.mark.parametrize("array", ARRAYS, ids=str)


@each_array
def test_it_is_a_value(array):
    for same in pickle.loads(pickle.dumps(array)), copy.deepcopy(array), array.replace():
        assert (same, hash(same)) == (array, hash(array))
    assert ARRAYS.count(array) == 1
    with pytest.raises(AttributeError, match="immutable"):
        array.elevation = 3


def test_it_keeps_its_own_copies():
    positions, w = ring(5, 0.4), np.ones((2, 5)) + np.eye(2, 5)
    array = Array(positions).with_combiner(w)
    positions[0], w[0] = 9, 9
    assert array == Array(ring(5, 0.4)[:, :2].tolist()).with_combiner(np.eye(2, 5) + 1)
    for values in array.positions, array.combiner.matrix:
        with pytest.raises(ValueError, match="read-only"):
            values[0] = 0


def test_the_constructors_place_antennas_as_they_say():
    assert Array.circle(4, 2).positions.tolist() == [[2, 0, 0], [0, 2, 0], [-2, 0, 0], [0, -2, 0]]
    assert Array.circle(4, 2, clockwise=True).positions[1].tolist() == [0, -2, 0]
    assert Array.line([0, 3], 0.25).positions.tolist() == [[0, 0, 0], [0, 0.75, 0]]
    assert Array.grid(4, 6, tile=(2, 2)) == Array(grid(4, 6)).with_combiner(tiles(4, 6, 2))
    assert (PANEL.antennas, PANEL.channels, PANEL.antennas_per_channel) == (64, 8, (8,) * 8)


def test_a_line_s_angles_rise_toward_y_or_else_toward_its_last_antenna():
    rising = np.exp(1j * np.pi * np.sin(np.radians(20)) * np.arange(3))
    assert Array.line([2, 1, 0]).steering(20) == pytest.approx(rising[::-1])
    for way in (-1, 0, 0), (0, 0, 1), (0.6, -0.8, 0):
        assert Array(np.outer(range(3), way) / 2).steering(20) == pytest.approx(rising)


@each_array
@pytest.mark.parametrize("method", ["likelihood", "music", "capon", "bartlett"])
def test_results_have_its_shapes(array, method):
    one = array.direction_shape
    truth = np.reshape([40.0, 70.0][: len(array.axes)], (1, *one))
    x = simulate(array, truth, 30, seed=1, blocks=3)
    estimator = pickle.loads(pickle.dumps(Estimator(array, method, sources=1)))
    batch = pickle.loads(pickle.dumps(estimator(x)))
    assert batch.angles.shape == batch.std.shape == (3, 1, *one)
    assert (batch[0].aliases.shape[1:], batch.polarization) == (one, None)
    for found in batch[0], estimator(to_int16(x[0])), estimator.from_covariance(np.cov(x[0]), 200):
        assert array.separation(np.concatenate([found.angles, found.aliases]), truth).min() < 1
    angles, levels = estimator.spectrum(x[0])
    assert angles.shape == (*levels.shape, *one)
    assert levels.ravel()[array.separation(angles, truth[0]).argmin()] > levels.mean()
    assert estimate(np.zeros_like(x[0]), array).angles.shape == (0, *one)


@pytest.mark.parametrize(
    "array", [PANEL, DENSE, Array.line([0, 1, 4]), HybridArray((2, 3), 2)], ids=str
)
def test_a_beam_brings_every_antenna_into_phase(array):
    angle = (130.0, 50.0) if array.direction_shape else 33.0
    exact = beam_code(array, angle, bits=None)
    broadside = array.splitter_response()
    response = array.with_phases(exact).steering(angle)
    assert response / response[0] == pytest.approx(broadside / broadside[0])
    steps = beam_code(array, angle) * 128 / (2 * np.pi)
    assert steps == pytest.approx(np.round(steps))
    assert np.abs(np.angle(np.exp(1j * (beam_code(array, angle) - exact)))).max() <= np.pi / 128


def test_a_steered_code_restarts_in_each_tile():
    code = steered_code(PANEL, (130, 50), bits=None)
    assert np.abs(PANEL.with_phases(code).steering((130, 50))) == pytest.approx(np.full(8, 8**0.5))
    by_tile = np.exp(1j * code).reshape(2, 4, 4, 2).swapaxes(1, 2).reshape(8, 8)
    assert by_tile == pytest.approx(np.tile(by_tile[0], (8, 1)))


@pytest.mark.parametrize("bits", [2, 4])
def test_a_panel_s_wide_code_has_no_blind_direction(bits):
    code = wide_code(Array.grid(16, 16, tile=(4, 4)), bits)
    steps = code * 2**bits / (2 * np.pi)
    assert steps == pytest.approx(np.round(steps))
    waves = plane_waves(grid(16, 16), in_cap(np.random.default_rng(0), 4000, 90))
    gain = np.mean(np.abs(tiles(16, 16, 4) * np.exp(-1j * code) @ waves) ** 2, axis=0)
    assert 0.75 < gain.min() < gain.max() < 1.3


def test_the_wide_code_is_the_same_on_every_machine():
    steps = np.round(wide_code(Array.grid(16, 16, tile=(4, 4))) * 8 / np.pi).astype(np.uint8)
    assert hashlib.sha256(steps).hexdigest()[:16] == "eee77f5c73e4c7f5"


NAN = np.array([[0, 0], [0.5, np.nan]])
REFUSALS = [
    (lambda: Array([[0, 0], [1, 0], [0, 1], [1, 0]]), "antennas 1 and 3 are coincident"),
    (lambda: Array.line([0, 2, 2]), "coincident"),
    (lambda: Array(np.eye(4)), r"\(antennas, 2\) or \(antennas, 3\)"),
    (lambda: Array([0, 1, 2]), r"\(antennas, 2\) or \(antennas, 3\)"),
    (lambda: Array(NAN), "NaN"),
    (lambda: Array([[0, 0]]), "at least 2 antennas"),
    (lambda: Array(None), "needs positions"),
    (lambda: Array.circle(5, 0), "radius must be positive"),
    (lambda: Array.circle(5, 0.4, elevation=90), "between -90 and 90"),
    (lambda: Array([[0, 0, 0], [0, 0, 1]], elevation=0), "every azimuth alike"),
    (lambda: Array.grid(8, 6, tile=(4, 4)), "do not fill"),
    (lambda: Estimator(Array.grid(4, 4, tile=(4, 4))), "at least 2 channels"),
    (lambda: Array.grid(200, 200), "16,384 antennas"),
    (lambda: Array.grid(40, 40), "1,024 channels"),
    (lambda: Array.grid(4, 4, 100), "131,072 beams"),
    (lambda: RING.with_combiner(np.ones((2, 4))), r"must be \(channels, 5\)"),
    (lambda: RING.with_combiner(np.ones((2, 5))), "independent"),
    (lambda: RING.with_combiner(np.eye(3, 5) * [[1], [0], [1]]), "row 1 .* all zeros"),
    (lambda: RING.with_combiner(np.eye(5) * np.nan), "NaN"),
    (lambda: RING.with_combiner(np.eye(5), noise="both"), "noise arises"),
    (lambda: RING.with_phases(np.zeros(4)), "each of the 5 antennas"),
    (lambda: RING.with_calibration(Calibration(np.ones(4))), "4 channels"),
    (lambda: RING.with_calibration(Calibration(np.ones(5), pattern=np.ones((5, 4)))), "terms"),
    (lambda: Calibration(np.ones(5), coupling=np.eye(4)), r"must be \(5, 5\)"),
    (lambda: Calibration(np.ones(5), error=2), "error must be at most 1"),
    (lambda: RING.replace(view="+z"), "unknown view"),
    (lambda: PANEL.replace(view=(0, 90)), "view must be"),
    (lambda: PANEL.replace(view=((0, 90), (50, 40))), "elevations must rise"),
    (lambda: Array.line([0, 1], view=(0, 120)), "from broadside"),
    (lambda: RING.steering([[1, 2]]), "flat list"),
    (lambda: PANEL.steering([1, 2, 3]), "pairs"),
    (lambda: Array.line([0, 1]).steering(91), "from -90 to 90"),
    (lambda: estimate(np.ones((4, 9), complex), RING), "5 channels"),
    (lambda: Estimator(RING, "root-music"), "root-music needs the evenly spaced channels"),
    (lambda: Estimator(Array.line([0, 1, 3]), "esprit"), "esprit needs"),
    (lambda: Estimator(RING, "music", smoothing=3), "one uniform group"),
    (lambda: Estimator(RING, "music", sources=5), "too many sources"),
    (lambda: beam_code(VectorSensor(), 0), "phase shifters"),
]


@pytest.mark.parametrize(("call", "message"), REFUSALS, ids=[text for _, text in REFUSALS])
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()

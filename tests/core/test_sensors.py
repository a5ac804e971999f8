"""What a sensor says of itself agrees with what it does."""

import numpy as np
import pytest

from pyh2ad import Array, HybridArray, VectorSensor, estimate, simulate, stages, wide_code
from pyh2ad.array_files import array_from_dict, array_to_dict
from pyh2ad.board import simulated_board
from pyh2ad.sensors.sensor import Sensor

SENSORS = [
    HybridArray.ula(4),
    HybridArray((3, 5), (4, 2)),
    HybridArray((3, 5), (4, 2), coherent=True),
    VectorSensor((30, 60)),
]
each_sensor = pytest.mark.parametrize("array", SENSORS, ids=str)


def test_every_kind_is_tried_here():
    """An `Array` has tests/arrays."""
    assert {*map(type, SENSORS), Array} == set(Sensor.__subclasses__())


@each_sensor
def test_results_have_its_axes(array):
    truth = np.reshape([10.0, 20.0][: len(array.axes)], (1, *array.direction_shape))
    found = estimate(simulate(array, truth, 30, seed=1), array, sources=1)
    assert found.angles.shape == truth.shape
    assert array.separation(found.angles, truth).max() < 1
    assert (found.polarization is not None) == array.polarized


@each_sensor
def test_a_file_and_a_board_give_it_back(array):
    assert array_from_dict(array_to_dict(array)) == array
    with simulated_board(array) as board:
        assert board.info.array == array


@each_sensor
def test_the_core_correlates_just_the_channels_of_one_aperture(array):
    shared = np.zeros((array.channels,) * 2, bool)
    for channels in array.apertures:
        shared[channels, channels] = True
    with simulated_board(array) as board:
        assert np.array_equal(board.covariance().covariance != 0, shared)


@each_sensor
def test_its_splitter_response_is_the_test_tone_s(array):
    x = simulate(array, np.zeros((0, *array.direction_shape)), seed=1, test_tone_db=60)
    heard, expected = stages.eigen(stages.covariance(x))[1][:, 0], array.splitter_response()
    assert abs(np.vdot(heard, expected)) == pytest.approx(np.linalg.norm(expected), rel=1e-5)


@each_sensor
def test_a_code_has_a_phase_for_each_shifter(array):
    assert sum(array.antennas_per_channel) == array.antennas
    if array.shifters:
        assert wide_code(array).shape == (array.shifters,)
    else:
        with pytest.raises(TypeError, match="phase shifters"):
            wide_code(array)

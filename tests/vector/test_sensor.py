import pickle

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from pyh2ad import VectorSensor, crlb
from pyh2ad.vector import (
    assign,
    axis_errors,
    directions_of,
    great_circle,
    random_scenes,
    scene_errors,
    unit_vectors,
)
from support.vector import SHARED, UNKNOWN, covariance, manifold


def test_the_manifold_is_the_models_and_points_at_the_source():
    scenes = random_scenes(1, 50, seed=1)
    angles, polarization = scenes.angles[0], scenes.polarization[0]
    columns = UNKNOWN.steering(angles, polarization)
    np.testing.assert_allclose(columns, manifold(*angles.T, *polarization.T), atol=1e-14)
    flow = np.cross(columns[:3], columns[3:].conj(), axis=0)
    np.testing.assert_allclose(flow.T, unit_vectors(angles), atol=1e-14)
    physical = VectorSensor(physical_h=True).steering(angles, polarization)
    np.testing.assert_array_equal(physical, columns * np.repeat([1, -1], 3)[:, None])
    assert SHARED.steering((10, 20)).shape == (6,)


def test_a_sensor_is_a_value():
    assert pickle.loads(pickle.dumps(SHARED)) == VectorSensor([30, 60]) != UNKNOWN
    assert str(SHARED) == "vector sensor, polarization γ = 30°, η = 60°"
    with pytest.raises(AttributeError, match="immutable"):
        SHARED.physical_h = True


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: VectorSensor((100, 0)), "0 to 90"),
        (lambda: VectorSensor((1, 2, 3)), "gamma, eta"),
        (lambda: VectorSensor((np.nan, 0)), "finite"),
        (lambda: SHARED.steering([10]), "pairs"),
        (lambda: SHARED.steering((10, 91)), "elevation"),
        (lambda: UNKNOWN.steering((10, 20)), "give polarization"),
        (lambda: crlb(SHARED, [(10, 20)] * 6, 10, 100), "1 to 5 sources"),
        (lambda: crlb(SHARED, (10, 20), 120, 100), "at most 100"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def numerical_bound(sources, free, snapshots, spread_db):
    """Slepian-Bangs by finite differences, over the `free` columns and the noise."""
    slopes = [np.eye(6)]
    for k in range(len(sources)):
        for column in free:
            step = np.zeros_like(sources)
            step[k, column] = 1e-4
            slopes.append((covariance(sources + step) - covariance(sources - step)) / 2e-4)
    whitened = np.linalg.inv(covariance(sources)) @ np.array(slopes)
    information = snapshots * np.einsum("aij,bji->ab", whitened, whitened).real
    if spread_db:
        powers = slice(len(free), None, len(free))
        centring = np.eye(len(sources)) - 1 / len(sources)
        information[powers, powers] += centring * 3 / spread_db**2
    return np.sqrt(np.diag(np.linalg.inv(information)))[1:].reshape(len(sources), -1)[:, :2]


@pytest.mark.parametrize("spread_db", [None, 3])
@pytest.mark.parametrize(
    ("sensor", "count"), [(SHARED, 1), (SHARED, 4), (UNKNOWN, 1), (UNKNOWN, 3), (UNKNOWN, 5)]
)
def test_the_bound_is_the_numerical_fisher_informations(sensor, count, spread_db):
    scenes = random_scenes(1, count, seed=count, polarization=sensor.polarization)
    angles, snr_db, polarization = (field[0] for field in scenes)
    free = (0, 1, 4) if sensor.polarization else range(5)
    expected = numerical_bound(np.c_[angles, polarization, snr_db], free, 500, spread_db)
    bound = crlb(sensor, angles, snr_db, 500, polarization=polarization, power_spread_db=spread_db)
    np.testing.assert_allclose(bound, expected, rtol=1e-4)


def test_the_bound_is_infinite_where_the_data_cannot_tell():
    five = random_scenes(1, 5, seed=2).angles[0]
    assert np.isinf(crlb(SHARED, five, 10, 4000)).all()
    assert np.isfinite(crlb(SHARED, five, 10, 4000, power_spread_db=0)).all()
    assert np.isinf(crlb(VectorSensor((45, 90)), five[:3], 10, 4000)).all()
    azimuth, elevation = crlb(UNKNOWN, (0, 90), 10, 4000, polarization=(30, 60))[0]
    assert azimuth == np.inf
    assert elevation < 0.3


def test_scenes_fill_the_view_evenly():
    scenes = random_scenes(20_000, 2, seed=3, snr_db=(0, 20), view=((300, 60), (0, 90)))
    azimuth, elevation = scenes.angles.reshape(-1, 2).T
    assert ((azimuth >= 300) | (azimuth <= 60)).all()
    assert np.mean(elevation < 30) == pytest.approx(0.5, abs=0.01)
    assert np.abs(np.diff(scenes.snr_db)).max() == pytest.approx(3, abs=0.01)
    rows = np.c_[scenes.angles[0], scenes.polarization[0], scenes.snr_db[0]]
    np.testing.assert_allclose(scenes.covariance(UNKNOWN)[0], covariance(rows), atol=1e-11)


def test_the_assignment_is_optimal():
    found, truth = random_scenes(40, 5, seed=4).angles, random_scenes(40, 4, seed=5).angles
    apart = great_circle(truth[:, :, None], found[:, None])
    least = [costs[linear_sum_assignment(costs)].sum() for costs in apart]
    np.testing.assert_allclose(scene_errors(found, truth).sum(axis=1), least)


def test_scoring_crosses_the_seam_and_counts_a_miss():
    truth = [(100, 0), (359, 0)]
    np.testing.assert_allclose(scene_errors([(1, 0)], truth), [180, 2])
    np.testing.assert_allclose(axis_errors([(1, 3), (100, 0)], truth), [(0, 0), (2, 3)])
    np.testing.assert_array_equal(assign([(1, 0), (99, 0)], truth, [7, 8]), [8, 7])
    np.testing.assert_allclose(directions_of(3 * unit_vectors(truth)), truth, atol=1e-12)

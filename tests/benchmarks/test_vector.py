import pytest

from pyh2ad import Estimator
from pyh2ad.vector import scene_errors
from support.vector import SHARED, SNAPSHOTS, UNKNOWN, draw, numpy_music

SENSORS = pytest.mark.parametrize("sensor", [SHARED, UNKNOWN], ids=["shared", "unknown"])


def race_on_scenes(race, sensor, method, sources, at_least):
    """The time depends on the scene, so each turn takes sixteen, one call each."""
    _, matrices = draw(sensor, 16, sources, seed=1)
    run, search = Estimator(sensor, method, sources), numpy_music(sources)
    race(
        lambda: [run.from_covariance(matrix, SNAPSHOTS) for matrix in matrices],
        lambda: [search(matrix) for matrix in matrices],
        at_least=at_least,
    )


def test_the_baseline_finds_its_source():
    scenes, matrices = draw(SHARED, 20, 1, seed=1)
    search = numpy_music(1)
    assert scene_errors([search(matrix) for matrix in matrices], scenes.angles).max() < 1


@SENSORS
@pytest.mark.parametrize(("sources", "at_least"), [(1, 25), (2, 5), (3, 2), (5, 1 / 8)])
def test_likelihood(race, sensor, sources, at_least):
    race_on_scenes(race, sensor, "likelihood", sources, at_least)


@SENSORS
@pytest.mark.parametrize("sources", [1, 3])
def test_music(race, sensor, sources):
    race_on_scenes(race, sensor, "music", sources, 2)


def test_cross_product(race):
    race_on_scenes(race, UNKNOWN, "cross-product", 1, 30)

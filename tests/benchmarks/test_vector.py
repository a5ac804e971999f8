import numpy as np
import pytest

from pyh2ad import Estimator
from pyh2ad.base import isa
from pyh2ad.vector import scene_errors
from support.vector import (
    SHARED,
    SNAPSHOTS,
    UNKNOWN,
    digital_scenes,
    draw,
    numpy_fourth_order_music,
    numpy_music,
)

BY_NAME = {"shared": SHARED, "unknown": UNKNOWN}
SENSORS = pytest.mark.parametrize("sensor", BY_NAME.values(), ids=BY_NAME)
SCENES = 16  # the time depends on the scene, so each turn takes this many, one call each


def race_on_scenes(race, sensor, method, sources, at_least, counted=False):
    _, matrices = draw(sensor, SCENES, sources, seed=1)
    run, search = Estimator(sensor, method, None if counted else sources), numpy_music(sources)
    race(
        lambda: [run.from_covariance(matrix, SNAPSHOTS) for matrix in matrices],
        lambda: [search(matrix) for matrix in matrices],
        at_least=at_least,
    )


def test_the_baselines_find_their_sources():
    scenes, matrices = draw(SHARED, 20, 1, seed=1)
    search = numpy_music(1)
    assert scene_errors([search(matrix) for matrix in matrices], scenes.angles).max() < 1
    scenes, blocks = digital_scenes(20, 4, seed=1)
    search = numpy_fourth_order_music(4)
    assert np.median(scene_errors([search(x) for x in blocks], scenes.angles)) < 3


@SENSORS
@pytest.mark.parametrize(("sources", "at_least"), [(1, 30), (2, 9), (3, 6.5), (4, 4.4), (5, 3)])
def test_likelihood(race, sensor, sources, at_least):
    race_on_scenes(race, sensor, "likelihood", sources, at_least)


@SENSORS
@pytest.mark.skipif("avx2" not in isa.AVAILABLE, reason="this processor has no AVX2")
def test_five_sources_with_avx2(race, monkeypatch, sensor):
    monkeypatch.setenv("PYH2AD_ISA", "avx2")
    race_on_scenes(race, sensor, "likelihood", 5, 2)


@SENSORS
@pytest.mark.parametrize(("sources", "at_least"), [(1, 13), (2, 6), (3, 2.6), (5, 1.2)])
def test_counting(race, sensor, sources, at_least):
    race_on_scenes(race, sensor, "likelihood", sources, at_least, counted=True)


@pytest.mark.parametrize(
    ("name", "sources", "counted", "at_least"),
    [
        *((name, 1, False, 11) for name in BY_NAME),
        *((name, 1, True, 8) for name in BY_NAME),
        *((name, 2, False, 4.5) for name in BY_NAME),
        *((name, 3, False, 3) for name in BY_NAME),
        *((name, 5, False, 1.4) for name in BY_NAME),
        ("shared", 2, True, 2),
        ("shared", 3, True, 1.3),
        ("unknown", 2, True, 4),
        ("unknown", 3, True, 1),
        ("unknown", 5, True, 1),
    ],
)
def test_digital_samples(race, name, sources, counted, at_least):
    """The baseline is told the count, and measures the cumulants only where we do."""
    sensor = BY_NAME[name]
    _, blocks = digital_scenes(SCENES, sources, 1, sensor.polarization)
    run = Estimator(sensor, sources=None if counted else sources)
    plain, fourth = numpy_music(sources), numpy_fourth_order_music(sources)

    def by_covariance():
        return [plain(x @ x.conj().T) for x in blocks]

    measured = sources >= 3 or (sources == 2 and counted and sensor is SHARED)
    race(
        lambda: [run(x) for x in blocks],
        (lambda: [fourth(x) for x in blocks]) if measured else by_covariance,
        at_least=at_least,
        **({"covariance alone": by_covariance} if measured else {}),
    )


@SENSORS
@pytest.mark.parametrize(("sources", "at_least"), [(1, 2.2), (3, 3.4)])
def test_music(race, sensor, sources, at_least):
    race_on_scenes(race, sensor, "music", sources, at_least)


def test_cross_product(race):
    race_on_scenes(race, UNKNOWN, "cross-product", 1, 33)

import pickle

import numpy as np
import pytest

from pyh2ad import Estimator, VectorSensor, crlb, estimate, load_array, save_array, simulate
from pyh2ad.vector import CHANNELS, great_circle
from support.vector import UNKNOWN, gaussian, manifold

TRIPOLE, LOOPS_AND_WHIP = ("Ex", "Ey", "Ez"), ("Hx", "Hy", "Ez")


def samples(channels, directions):
    random, rows = np.random.default_rng(1), [CHANNELS.index(name) for name in channels]
    waves = 10 * gaussian(random, len(directions), 2000)
    return manifold(*np.transpose(directions))[rows] @ waves + gaussian(random, len(rows), 2000)


@pytest.mark.parametrize(
    ("channels", "alias"), [(TRIPOLE, (220, -35)), (LOOPS_AND_WHIP, (40, -35))]
)
def test_three_channels_name_their_alias_and_a_view_settles_it(channels, alias):
    sensor, x = VectorSensor(channels=channels), samples(channels, [(40, 35)])
    found = estimate(x, sensor)
    assert (found.count, found.status, found.reason) == (1, "ambiguous", "alias")
    named = np.concatenate([found.angles, found.aliases])
    assert great_circle(np.array([(40, 35), alias])[:, None], named).min(axis=1).max() < 2
    above = estimate(x, sensor, view=((0, 360), (0, 90)))
    assert above.status == "ok"
    assert (np.abs(above.angles - (40, 35)) < 4 * above.std).all()
    bound = crlb(sensor, [(40, 35)], 20, 2000, polarization=(30, 60))
    np.testing.assert_allclose(above.std, bound, rtol=0.15)


def test_a_tripole_cannot_place_a_linear_polarization():
    sensor = VectorSensor(channels=TRIPOLE)
    x = simulate(sensor, [(40, 35)], 10, 1000, seed=2, blocks=10, polarization=(30, 0))
    assert (estimate(x, sensor, view=((0, 360), (0, 90))).status == "ambiguous").all()


def test_five_channels_find_two_sources():
    channels, truth = ("Hy", "Ez", "Ex", "Hx", "Ey"), [(40, 35), (200, -20)]
    found = estimate(samples(channels, truth), VectorSensor(channels=channels))
    assert (found.count, found.status) == (2, "ok")
    assert great_circle(found.angles, truth).max() < 1


def test_the_channels_are_rows_of_the_whole_sensor(tmp_path):
    sensor = VectorSensor(channels=LOOPS_AND_WHIP, physical_h=True)
    whole = UNKNOWN.steering((40, 35), (30, 60))
    np.testing.assert_allclose(sensor.steering((40, 35), (30, 60)), whole[[3, 4, 2]] * (-1, -1, 1))
    assert (sensor.channels, sensor.max_sources) == (3, 2)
    assert VectorSensor(channels=CHANNELS) == UNKNOWN
    assert pickle.loads(pickle.dumps(sensor)) == sensor
    save_array(sensor, tmp_path / "loops.toml")
    assert load_array(tmp_path / "loops.toml") == sensor


@pytest.mark.parametrize(
    "channels", [("Ex", "Ey"), ("Ex", "Ex", "Ey"), ("Ex", "Ey", "Bz"), "Ex", 3]
)
def test_bad_channels_are_refused(channels):
    with pytest.raises((TypeError, ValueError), match="channels must be"):
        VectorSensor(channels=channels)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sources": 3}, "fewer sources"),
        *(({"method": name}, "six channels") for name in ("music", "mdl", "cross-product", "dnn")),
    ],
)
def test_what_needs_more_channels_says_so(options, cause):
    with pytest.raises(ValueError, match=cause):
        Estimator(VectorSensor((30, 60), channels=TRIPOLE), **options)

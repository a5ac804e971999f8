"""Poles, horizons, seams, sides and aliases."""

import numpy as np
import pytest

from pyh2ad import Array, Estimator, Tracker, crlb, estimate
from support.arrays import arc, grid, level, plane_waves, receive, ring, toward, turn

RNG = np.random.default_rng(11)
SOLID = RNG.uniform(0, 1.5, (10, 3))
FLAT = SOLID * (1, 1, 0)
METHODS = ["likelihood", "music", "capon", "bartlett"]
each_method = pytest.mark.parametrize("method", METHODS)


def block(positions, directions, snr_db=15, seed=0):
    responses = plane_waves(positions, np.reshape(directions, (-1, 2)))
    return receive(np.random.default_rng(seed), responses, snr_db, 400)


def everything(found):
    return np.concatenate([found.angles, found.aliases])


@each_method
@pytest.mark.parametrize("direction", [(0, 90), (77, -90), (200, 89.8), (0, 0), (359.99, -50)])
def test_the_poles_and_the_seam_are_ordinary_places(direction, method):
    estimator = Estimator(Array(SOLID), method)
    for seed in range(10):
        found = estimator(block(SOLID, direction, seed=seed))
        assert (found.status, found.count) == ("ok", 1)
        assert arc(found.angles[0], direction) < 0.3
        assert 0 <= found.angles[0, 0] < 360
        assert np.isfinite(found.std).all()


@each_method
@pytest.mark.parametrize("elevation", [0, 2, 90])
@pytest.mark.parametrize("view", [None, ((0, 360), (0, 89.99))])
def test_a_flat_array_from_its_horizon_to_its_zenith(elevation, view, method):
    estimator = Estimator(Array(FLAT), method, view=view)
    for azimuth in range(0, 360, 25):
        found = estimator(block(FLAT, (azimuth, elevation), seed=azimuth))
        assert found.count == 1
        assert found.status == "ok" or view is not None
        assert elevation == 90 or turn(found.angles[0, 0], azimuth) < 0.4
        assert found.angles[0, 1] >= 0
        assert abs(found.angles[0, 1] - elevation) < min(5 * found.std[0, 1], 6)


@each_method
def test_a_ring_across_north(method):
    estimator = Estimator(Array.circle(5, 0.4), method)
    angles = [estimator(block(ring(5, 0.4), (0, 0), seed=seed)).angles[0] for seed in range(20)]
    assert 0 <= min(angles) < 1
    assert 359 < max(angles) < 360
    assert turn(angles, 0).max() < 0.5


@pytest.mark.parametrize(
    ("columns", "view", "side"),
    [
        ([0, 1, 2], None, (0, 0, 1)),
        ([2, 0, 1], None, (1, 0, 0)),
        ([0, 2, 1], None, (0, 1, 0)),
        ([0, 1, 2], "-z", (0, 0, -1)),
        ([0, 1, 2], ((0, 360), (-90, 0)), (0, 0, -1)),
        ([0, 1, 2], ((0, 360), (-80, -10)), (0, 0, -1)),
        ([2, 0, 1], "-x", (-1, 0, 0)),
        ([0, 2, 1], ((180, 360), (-90, 90)), (0, -1, 0)),
    ],
)
@pytest.mark.parametrize("roughness", [0, 0.004])
def test_a_flat_array_looks_at_one_side(columns, view, side, roughness):
    positions = (FLAT + SOLID * (0, 0, roughness) * np.resize([1, -1], (10, 1)))[:, columns]
    truth = np.abs(toward((40, 35))) * np.where(np.equal(side, 0), 1, side)
    x = receive(np.random.default_rng(0), np.exp(2j * np.pi * positions @ truth)[:, None], 15)
    for found in estimate(x, Array(positions, view=view)), estimate(x, Array(positions), view=view):
        assert found.status == "ok"
        assert toward(found.angles[0]) == pytest.approx(truth, abs=0.01)


def test_a_solid_array_keeps_to_its_view():
    array = Array(SOLID, view=((300, 40), (-10, 50)))
    assert arc(estimate(block(SOLID, (350, 20)), array).angles[0], (350, 20)) < 0.3
    found = estimate(block(SOLID, (180, -40)), array, sources=1)
    assert found.status != "ok"
    assert turn(found.angles[0, 0], 350) <= 50
    assert -10 <= found.angles[0, 1] <= 50


@each_method
@pytest.mark.parametrize("elevation", [4, 30, -75])
@pytest.mark.parametrize("view", ["all", ((0, 180), (-80, 80))])
def test_a_flat_array_that_looks_both_ways_lists_the_mirror_image(elevation, view, method):
    found = estimate(block(FLAT, (70, elevation), 35), Array(FLAT, view=view), method)
    assert found.status == "ambiguous"
    listed = everything(found)
    expected = [(70, -abs(elevation)), (70, abs(elevation))]
    assert listed[listed[:, 1].argsort()] == pytest.approx(np.array(expected), abs=0.5)


@each_method
@pytest.mark.parametrize("azimuth", [20, 84, 200])
@pytest.mark.parametrize("view", [None, (-80, 260)])
def test_a_line_that_gives_azimuths_lists_the_one_behind_it(azimuth, view, method):
    array = Array.line(range(5), 0.4, elevation=0, view=view)
    found = estimate(block(array.positions, (azimuth, 0), 35), array, method)
    assert found.status == "ambiguous"
    assert sorted(everything(found)) == pytest.approx(
        sorted([azimuth, (180 - azimuth) % 360]), abs=0.5
    )


@each_method
@pytest.mark.parametrize("spacing", [0.7, 1.0, 1.5])
def test_a_wide_grid_lists_every_grating_lobe(spacing, method):
    truth = (25.0, 35.0)
    lobes = toward(truth)[:2] + np.mgrid[-4:5, -4:5].reshape(2, -1).T / spacing
    lobes = lobes[np.hypot(*lobes.T) < 1]
    found = estimate(block(grid(4, 4, spacing), truth), Array.grid(4, 4, spacing), method)
    assert (found.status, found.count, len(everything(found))) == ("ambiguous", 1, len(lobes))
    apart = np.linalg.norm(toward(everything(found))[:, None, :2] - lobes, axis=-1)
    assert apart.min(axis=0).max() < 0.005


@each_method
def test_a_wide_line_lists_every_grating_lobe(method):
    array = Array.line([0, 1, 4, 6], 1.2)
    found = estimate(block(array.positions, (20, 0)), array, method)
    sines = np.sin(np.radians(20)) + np.array([-1, 0]) / 1.2
    assert found.status == "ambiguous"
    assert np.sort(everything(found)) == pytest.approx(np.degrees(np.arcsin(sines)), abs=0.1)


def test_the_bound_is_infinite_where_an_angle_moves_nothing():
    zenith, horizon = (crlb(Array(FLAT), (30, elevation), 0, 100)[0] for elevation in (90, 0))
    assert np.isinf([zenith[0], horizon[1], *crlb(Array.line([0, 1, 3]), 90, 0, 100)]).all()
    assert np.isfinite([zenith[1], horizon[0]]).all()


@pytest.mark.parametrize(
    ("array", "start", "rate"),
    [
        (Array.circle(5, 0.4), 350.0, 1.0),
        (Array.circle(5, 0.4, elevation=50), 10.0, -1.0),
        (Array.line([0, 1, 4, 6]), -10.0, 1.0),
        (Array(SOLID), np.array([350.0, 20]), np.array([1.0, -0.5])),
        (Array.measured(a := np.arange(-180, 180, 9), plane_waves(FLAT, level(a)).T), 170.0, 1.0),
    ],
    ids=str,
)
def test_a_tracker_follows_a_source_across_the_seam(array, start, rate):
    estimator, tracker, rng = Estimator(array), Tracker(array), np.random.default_rng(0)
    for step in range(30):
        truth = start + step * rate
        tracks = tracker.update(estimator(receive(rng, array.steering([truth]), 20)))
    (track,) = tracks
    least, most = array.axes[0].span
    assert (track.id, track.state) == (1, "confirmed")
    assert least <= np.ravel(track.angle)[0] < most
    assert array.separation(track.angle, truth) < 0.2
    assert track.rate == pytest.approx(rate, abs=0.1)

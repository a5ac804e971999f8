"""Fixes from bearings that are made here, with geodesics that are not the product's."""

import json

import numpy as np
import pytest

from pyh2ad import locate
from support.commands import pyh2ad, refusal

A, E2 = 6378137.0, 6.69437999014e-3


def frame(latitude, longitude):
    """A place's earth-centred metres, and its east and north."""
    (s, c), (sl, cl) = ((np.sin(a), np.cos(a)) for a in np.radians([latitude, longitude]))
    place = A / np.sqrt(1 - E2 * s * s) * np.array([c * cl, c * sl, (1 - E2) * s])
    return place, np.array([[-sl, cl, 0], [-s * cl, -s * sl, c]])


def offset(origin, other):
    place, axes = frame(*origin)
    return axes @ (frame(*other)[0] - place)


def compass(station, target):
    """That of the normal section, which at these ranges is the geodesic's to 1e-6°."""
    return np.degrees(np.arctan2(*offset(station, target))) % 360


def moved(origin, east, north):
    """Roughly: the tests take their bearings from wherever this lands."""
    latitude = origin[0] + np.degrees(north / A)
    longitude = origin[1] + np.degrees(east / A) / np.cos(np.radians(origin[0]))
    return latitude, (longitude + 180) % 360 - 180


def scene(rng, target):
    """Three stations 3 to 30 km away, no two of them within 20° of one line."""
    turns = np.radians(rng.uniform(0, 360) + np.array([0, 60, 120]) + rng.uniform(-20, 20, 3))
    ranges = rng.uniform(3e3, 3e4, 3) * rng.choice([-1, 1], 3)
    return [moved(target, r * np.sin(t), r * np.cos(t)) for r, t in zip(ranges, turns, strict=True)]


def rows(station, bearings, std=1.0, **more):
    return [{"station": station, "compass": [b % 360], "std": [std], **more} for b in bearings]


def bound(stations, target, count):
    """The covariance in metres, had the wrong bearings been known."""
    steps = np.array([offset(target, station) for station in stations])
    slopes = np.degrees(steps[:, ::-1] * (1, -1) / (steps**2).sum(axis=1, keepdims=True))
    return np.linalg.inv(count * slopes.T @ slopes)


def miss(fix, target):
    """In metres east and north, and as a share of the way to the ellipse."""
    step = offset((fix.latitude, fix.longitude), target)
    along = complex(*step[::-1]) * np.exp(-1j * np.radians(fix.ellipse.orientation))
    return step, np.hypot(
        along.real / fix.ellipse.semi_major_m, along.imag / fix.ellipse.semi_minor_m
    )


WRONG = {
    "anywhere": lambda rng: rng.uniform(0, 360, 4),
    "reflection": lambda rng: rng.choice([-1, 1]) * rng.uniform(6, 60) + rng.standard_normal(4),
    "near": lambda rng: rng.choice([-1, 1], 4) * rng.uniform(3, 15, 4),
}


@pytest.mark.accuracy
@pytest.mark.parametrize("wrong", WRONG)
def test_three_stations_with_a_fifth_of_their_bearings_wrong(gate, wrong):
    for trials, seed in gate.rounds(2604, least=50, full=1000):
        rng = np.random.default_rng(seed)
        ratios, shares, doubted = [], [], []
        for trial in range(trials):
            longitude = rng.uniform(-180, 180) if trial % 2 else rng.uniform(179.95, 180.05)
            target = rng.uniform(-75, 75), longitude
            stations, bearings = scene(rng, target), []
            for station in stations:
                errors = np.r_[rng.standard_normal(16), WRONG[wrong](rng)]
                bearings += rows(station, compass(station, target) + errors)
            fix = locate(bearings)
            step, share = miss(fix, target)
            ratios.append(np.sqrt(step @ step / np.trace(bound(stations, target, 16))))
            shares.append(share)
            doubted.append(fix.status != "ok")
        gate.rms("error / bound", ratios, 1.3)
        gate.share("outside the ellipse", np.greater(shares, 1), 0.1)
        if gate.full:
            gate.share("inside it", np.less(shares, 1), 0.98)
            gate.share("not ok", doubted, 0.01)


TARGET = (-17.0, 179.99)
STATIONS = [moved(TARGET, *step) for step in ((-9e3, 2e3), (7e3, 6e3), (1e3, -12e3))]


def exact(stations=STATIONS, errors=(0, 0, 0), target=TARGET, std=0.2, **more):
    pairs = zip(stations, errors, strict=False)
    return [r for s, e in pairs for r in rows(s, [compass(s, target) + e] * 4, std, **more)]


def test_the_ellipse_is_that_of_the_bound():
    fix = locate(exact())
    assert np.hypot(*miss(fix, TARGET)[0]) < 0.1
    sizes = np.sqrt(np.linalg.eigvalsh(bound(STATIONS, TARGET, 4 / 0.2**2)) * 5.991 * 1.03)
    assert fix.ellipse[:2] == pytest.approx(sizes[::-1], rel=0.005)
    # An error that all of a station's bearings share is not averaged away.
    for other in (locate(exact(systematic_std=[0.2])), locate(exact(), heading_std=0.03**0.5)):
        assert other.ellipse[:2] == pytest.approx(2 * sizes[::-1], rel=0.02)


def test_headings_that_are_off_widen_the_ellipse():
    fix = locate(exact(errors=(1, 1.5, 0.5), std=0.05))
    assert (fix.status, fix.stations) == ("ok", 3)
    assert fix.heading_std >= 1
    assert miss(fix, TARGET)[1] < 1


def test_bearings_that_scatter_more_than_their_std():
    rng = np.random.default_rng(3)
    noisy = (rows(s, compass(s, TARGET) + 2 * rng.standard_normal(200), 0.05) for s in STATIONS)
    fix = locate([row for each in noisy for row in each])
    assert fix.bearings > 590
    assert fix.ellipse[0] == pytest.approx(locate(exact(std=2 / 50**0.5)).ellipse[0], rel=0.25)


def test_a_wrong_station_is_outvoted_only_by_three():
    assert locate(exact(errors=(0, 0, 25))).status == "ambiguous"
    fix = locate(exact([*STATIONS, moved(TARGET, 5e3, -5e3)], (0, 0, 25, 0)))
    assert (fix.status, fix.ignored_stations, fix.ignored_bearings) == ("ok", 1, 4)
    assert np.hypot(*miss(fix, TARGET)[0]) < 1


def test_aliases_and_mirror_images_are_weighed():
    true = compass(STATIONS[0], TARGET)
    aliased = exact(errors=[-20], status="ambiguous", compass_aliases=[true])
    two = locate(aliased + exact(STATIONS[2:]))
    assert (two.status, len(two.rivals)) == ("ambiguous", 1)
    assert min(miss(fix, TARGET)[1] for fix in (two, *two.rivals)) < 0.1
    for first in (aliased, exact(errors=[140], compass_behind=[true])):
        three = locate(first + exact(STATIONS[1:]))
        assert (three.status, three.stations) == ("ok", 3)
        assert miss(three, TARGET)[1] < 0.1


def test_one_station_that_moves():
    rng, bearings = np.random.default_rng(5), []
    for step, east in enumerate(np.linspace(-4e3, 4e3, 100)):
        station = moved(TARGET, east, -3e3)
        error = rng.uniform(0, 360) if step % 4 == 0 else 2 * rng.standard_normal()
        bearings += rows(station, [compass(station, TARGET) + error], 0.1)
    fix = locate(bearings)
    assert (fix.status, fix.heading_std) == ("ok", 2)
    assert miss(fix, TARGET)[1] < 1.3
    assert fix.ellipse.semi_major_m < 100


WEST, EAST = moved(TARGET, -5e3, 0), moved(TARGET, 5e3, 0)


@pytest.mark.parametrize(
    "pair", [(350, 10), (0, 0), (90, 270), (45, 135), (0.2, 359.8), (2, 358), (225, 315)], ids=str
)
def test_bearings_that_do_not_cross(pair):
    with pytest.raises(ValueError, match="do not cross"):
        locate(rows(WEST, [pair[0]] * 2) + rows(EAST, [pair[1]] * 2))


def test_a_few_wrong_bearings_that_cross_are_no_fix():
    with pytest.raises(ValueError, match="do not cross"):
        locate(rows(WEST, [350] * 16 + [45] * 4) + rows(EAST, [10] * 16 + [315] * 4))


def written(path, bearings):
    path.write_text("".join(json.dumps(row) + "\n" for row in bearings))
    return path


def test_the_command_writes_json_geojson_and_a_plot(tmp_path):
    unheard = rows(STATIONS[0], [77] * 9, status="mismatch")
    path = written(tmp_path / "a.jsonl", exact(std=8) + unheard)
    (fix,) = pyh2ad("locate", path, "--json --plot", tmp_path / "a.svg").lines
    assert (fix["latitude"], fix["longitude"]) == pytest.approx(TARGET, abs=1e-5)
    assert (fix["bearings"], fix["ignored_bearings"]) == (12, 0)
    assert "<svg" in (tmp_path / "a.svg").read_text()
    assert "179.990000" in pyh2ad("locate", path).out
    assert pyh2ad("locate", path, "-o", tmp_path / "a.geojson").code == 0
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    point, ellipse, *_ = (feature["geometry"] for feature in features)
    assert point["coordinates"] == [fix["longitude"], fix["latitude"]]
    assert ellipse["type"] == "MultiPolygon"
    for (ring,) in ellipse["coordinates"]:
        x, y = np.array(ring).T
        assert (ring[0], np.ptp(x) < 0.1, abs(x).max()) == (ring[-1], True, 180)
        assert (x[:-1] - x[0]) @ np.diff(y) - (y[:-1] - y[0]) @ np.diff(x) > 0
    assert "already reads" in refusal("locate", path, "-o", path, "--force")


def test_scans_give_a_fix_for_each_frequency(tmp_path):
    other = moved(TARGET, 2e3, 1e3)
    bearings = exact(frequency=433.1e6, bandwidth=7e3) + exact(frequency=433.1012e6, bandwidth=8e3)
    bearings += exact(target=other, frequency=433.15e6, bandwidth=300e3)
    path = written(tmp_path / "a.jsonl", bearings + exact(errors=[0], frequency=434e6, bandwidth=1))
    run = pyh2ad("locate", path, "--json")
    assert [fix["latitude"] for fix in run.lines] == pytest.approx([TARGET[0], other[0]])
    assert "At 434,000,000 Hz: a fix needs bearings from two places" in run.err
    assert locate(path, frequency=433.2e6).latitude == pytest.approx(other[0])
    with pytest.raises(ValueError, match="choose with frequency="):
        locate([path])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"angles": [1]}', "line 1: it has no station"),
        ('\n{"station": [95, 0], "compass": [1]}', "line 2: a station's latitude"),
        ('{"station": [5, 0], "compass": ["north"]}', "a compass bearing"),
        ('{"station": [5, 0], "compass": [1], "version": 2}', "upgrade"),
        (
            '{"station": [5, 0], "compass": [1], "version": 1.0, "status": "good"}',
            "status is 'good'",
        ),
        ("block,time\n", "not JSON Lines"),
        ("", "two places"),
    ],
)
def test_bad_results(tmp_path, text, cause):
    (tmp_path / "a.jsonl").write_text(text)
    assert cause in refusal("locate", tmp_path / "a.jsonl")

"""Sweeps and design on rings, panels and tables."""

import json

import numpy as np
import pytest

from pyh2ad import Array, HybridArray, VectorSensor, load_array, sweep
from pyh2ad.studies import Study
from pyh2ad.studies.design import Conditions, analyse
from support.arrays import arc, grid, level, numerical_bound, plane_waves, ring, toward, turn
from support.commands import pyh2ad
from support.recordings import WAVELENGTH_AT_1_GHZ

RING, SQUARE = Array.circle(5, 0.4), Array.grid(4, 4)
SECTOR = np.arange(-40.0, 41, 4)
QUICK = {"trials": 200, "workers": 1, "progress": False}


def truths(**keys):
    return Study(keys).points[0].truth(0, 2000).angles


@pytest.mark.parametrize(
    "keys",
    [
        {"array": RING, "angle": 0},
        {"array": RING, "angle": [[0, 120]]},
        {"array": RING, "view": [350, 10]},
        {"array": SQUARE},
        {"array": SQUARE, "angle": [0, 90]},
        {"array": Array.measured(SECTOR, plane_waves(ring(5, 0.4), level(SECTOR)).T), "angle": 5},
        {"array": [Array.line([0, 1, 4, 6]), HybridArray.ula(4)]},
        {"array": {"circle": 5, "radius_m": 0.4 * WAVELENGTH_AT_1_GHZ}, "frequency": 1e9},
        {"array": {"grid": [4, 4], "tile": [2, 2]}, "code": {"beam": [0, 70]}, "angle": [0, 70]},
    ],
    ids=["north", "pair", "sector", "sky", "pole", "table", "lines", "metres", "beam"],
)
def test_a_sweep_meets_the_bound(keys):
    for row in sweep(**keys, **QUICK):
        assert row["rmse"] == pytest.approx(row["bound"], rel=0.2)


def test_a_panel_may_have_more_sources_than_a_vector_sensor():
    scene = [[azimuth, 35 + 5 * k] for k, azimuth in enumerate(range(0, 350, 50))]
    (row,) = sweep(array=Array.grid(6, 6), angle=[scene], **QUICK | {"trials": 5})
    assert (row["count_right"], row["gross"]) == (1, 0)


def test_sources_on_a_ring_keep_apart_across_north():
    angles = truths(array=RING, sources=3, separation=100)
    assert 100 <= turn(angles, np.roll(angles, 1, axis=1)).min() < 100.5
    assert np.histogram(angles, 12, (0, 360))[0] == pytest.approx(500, rel=0.2)
    with pytest.raises(ValueError, match="overflow the view"):
        truths(array=RING, sources=3, separation=130)


def test_random_sources_lie_in_front_of_a_tilted_panel():
    normal = toward((200, 35))
    tilted = Array(grid(3, 3)[:, :2] @ [toward((290, 0)), toward((200, 125))])
    assert (toward(truths(array=tilted)) @ normal).min() > 0.45


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ([RING, SQUARE], "the same angles"),
        ([SQUARE, VectorSensor()], "not both"),
        ([SQUARE, Array.grid(3, 3, view="-z")], "give a view"),
    ],
)
def test_arrays_that_cannot_share_a_study(arrays, cause):
    with pytest.raises(ValueError, match=cause):
        Study({"array": arrays})


def test_a_survey_has_the_bound_in_degrees_of_arc():
    found = analyse(SQUARE, Conditions(view=40), trials=2, points=30)
    assert 38 < arc(found.angles, (0, 90)).max() <= 40
    direction = found.angles[20]
    errors = numerical_bound(lambda a: plane_waves(grid(4, 4), a), [direction], 0, 200)[0]
    expected = np.hypot(errors[0] * np.cos(np.radians(direction[1])), errors[1])
    assert found.bound[20] == pytest.approx(expected, rel=1e-3)
    assert found.unambiguous
    assert found.blind_share == 0


def test_a_survey_finds_aliases_and_blind_directions():
    pairs = Array.line(range(8)).with_combiner(np.kron(np.eye(4), [1, -1]))
    found = analyse(pairs, trials=2, points=4)
    assert not found.unambiguous
    steps = np.sin(np.radians(found.angles)) - np.sin(np.radians(found.aliases))
    assert np.abs(steps) == pytest.approx(np.ones(4), abs=0.01)
    # The gain is 2 sin²(π/2 sin θ), which is under -30 dB within 0.816° of broadside.
    assert found.blind_share == pytest.approx(0.816 / 60, rel=0.05)


def test_a_ring_fails_under_its_threshold_and_not_over_it():
    found = analyse(RING, trials=200, points=3)
    levels = found.threshold_db[0] + np.array([-3, 3])
    below, above = sweep(array=RING, snr_db=levels, angle=0, gross_deg=29, **QUICK)["gross"]
    assert above < 0.05 < below


@pytest.mark.parametrize(
    ("options", "array"), [("--circle 5 --radius 0.4", RING), ("--grid 3x3", Array.grid(3, 3))]
)
def test_the_design_command(tmp_path, options, array):
    command = "design --trials 2", options
    run = pyh2ad(*command, "--out", tmp_path / "a.toml", "--plot", tmp_path / "a.svg")
    assert "Unambiguous: yes" in run.out
    assert load_array(tmp_path / "a.toml") == array
    assert (tmp_path / "a.svg").exists()
    row = json.loads(pyh2ad(*command, "--json").out)
    assert np.shape(row["angles"]) == (len(row["bound"]), *array.direction_shape)

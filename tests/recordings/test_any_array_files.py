"""An `Array` in array files, and its parts in CSV."""

import json
import tomllib

import numpy as np
import pytest

from pyh2ad import (
    Array,
    Calibration,
    HybridArray,
    beam_code,
    load_array,
    save_array,
    steered_code,
    wide_code,
)
from pyh2ad.array_files import array_from_dict, array_to_dict
from pyh2ad.array_files.sheets import read_positions
from support.arrays import as_measured, in_cap, level, plane_waves, ring
from support.blocks import noise
from support.recordings import WAVELENGTH_AT_1_GHZ

RNG = np.random.default_rng(0)
PANEL = Array.grid(4, 6, tile=(2, 3))
SECTOR = np.arange(-60.0, 61, 5)
CAP = in_cap(RNG, 60, 80)
ARRAYS = {
    "ring": Array.circle(5, 0.4, clockwise=True, elevation=12.5, view=(300, 60)),
    "both angles": Array.circle(5, 0.4, elevation=None, view="-z"),
    "line": Array.line([0, 1, 3, 7]),
    "panel": PANEL.with_phases(RNG.uniform(0, 7, 24)).replace(view=((10, 100), (20, 80))),
    "connected": Array(RNG.normal(size=(6, 3))).with_combiner(noise(RNG, 3, 6), "channels"),
    "unused antenna": Array.line(range(4)).with_combiner([[1, 0, 0, 0], [0, 0, 1j, -1]]),
    "calibrated": Array.circle(3, 0.2).with_calibration(
        Calibration(noise(RNG, 3), 1e9, noise(RNG, 3, 3), noise(RNG, 3, 5), 0.02)
    ),
    "table": Array.measured(SECTOR, as_measured(RNG, plane_waves(ring(5, 0.4), level(SECTOR)))),
    "sky table": Array.measured(CAP, plane_waves(ring(5, 0.2), CAP).T),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_an_array_comes_back_exactly(tmp_path, name):
    array = ARRAYS[name]
    save_array(array, tmp_path / "a.toml")
    assert load_array(tmp_path / "a.toml") == array
    assert array_from_dict(json.loads(json.dumps(array_to_dict(array)))) == array


@pytest.mark.parametrize(("array", "version"), [(HybridArray.ula(4), 1), (PANEL, 2)])
def test_a_file_has_the_oldest_version_that_holds_it(tmp_path, array, version):
    save_array(array, tmp_path / "a.toml")
    assert tomllib.loads((tmp_path / "a.toml").read_text())["version"] == version


PHASER = HybridArray(4, 2)
SHORT = {
    "circle = 5\nradius = 0.4": Array.circle(5, 0.4),
    f"circle = 5\nradius_m = {WAVELENGTH_AT_1_GHZ}\nclockwise = true\nelevation = 'find'": (
        Array.circle(5, 1, True, None)
    ),
    f"grid = [2, 3]\nspacing_m = [{WAVELENGTH_AT_1_GHZ}, {WAVELENGTH_AT_1_GHZ / 2}]": (
        Array.grid(2, 3, (1, 0.5))
    ),
    "grid = [4, 6]\ntile = [2, 3]\ncode = 'wide'": PANEL.with_phases(wide_code(PANEL)),
    "grid = [4, 6]\ntile = [2, 3]\nsteer = [30, 50]": (
        PANEL.with_phases(steered_code(PANEL, (30, 50)))
    ),
    "line = [0, 1, 3]\nspacing = 0.4\nview = [-50, 50]": Array.line([0, 1, 3], 0.4, view=(-50, 50)),
    "line = [0, 1, 3]\ncombiner.real = [[1, 1, 0], [0, 1, -1]]": (
        Array.line([0, 1, 3]).with_combiner([[1, 1, 0], [0, 1, -1]])
    ),
    "subarray_sizes = 4\nsubarrays = 2\nbeam = 20": PHASER.with_phases(beam_code(PHASER, 20, 7)),
}


@pytest.mark.parametrize("text", SHORT)
def test_short_forms(tmp_path, text):
    (tmp_path / "a.toml").write_text(text)
    assert load_array(tmp_path / "a.toml", frequency=1e9) == SHORT[text]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("circle = 5", "needs its radius"),
        ("circle = 5\nradius_m = 0.1", "needs the frequency"),
        ("circle = 5\nradius = 1\ngrid = [2, 2]", "exactly one of circle, grid"),
        ("circle = 5\nradius = 1\nspacing = 0.5", "spacing applies only to a grid or a line"),
        ("circle = 5\nradius = 1\nelevation = 'high'", "degrees or 'find'"),
        ("ula = 4\nradius = 1", "radius does not apply"),
        ("grid = 4", "along x and along y"),
        ("positions = [[0, 0], [1, 0, 0]]", "same number of columns"),
        ("positions = [[0, 0], [nan, 0]]", "NaN"),
        ("line = [0, 1]\ncombiner = {real = [1, 1], channel_of = [0, 2]}", "from 0"),
        ("line = [0, 1]\ncombiner = {real = [[1, 0], [0, 1]], imag = [0]}", "but imag has"),
        ("table = {angles = 1}", "table: the key 'azimuth' is missing"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(ValueError, match=f"mine.toml: .*{cause}"):
        load_array(tmp_path / "mine.toml")


PLACES = [[0.5, 0, 0], [-0.25, 1.5, 0], [0.125, -2, 0]]


@pytest.mark.parametrize(
    "text",
    [
        "0.5,0\n-0.25,1.5\n0.125,-2",
        "\ufeffx,y,z\r\n0.5,0,0\r\n-0.25,1.5,0\r\n0.125,-2,0\r\n\r\n",
        "sep=;\nMy mast;;\n;;\nX (m);Y (m);\n0,5;0;\n-0,25;1,5;\n0,125;-2;\n;;\n",
        "# x y\n 5.0e-01  0\n-2.5e-01  1.5\n 1.25e-01 \N{MINUS SIGN}2\n",
        "Antenna\tnorth_mm\teast_mm\n1\t0\t500\n2\t1500\t-250\n3\t-2000\t125\n",
        "y,x\ncm,cm\n0,50\n150,-25\n-200,12.5\n",
        ",0,1\n0,0.5,0\n1,-0.25,1.5\n2,0.125,-2\n",
        '"A",0.5,0,front\n"B",-0.25,1.5,\n"C",0.125,-2,back\n',
    ],
)
def test_positions_as_people_save_them(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read_positions(tmp_path / "a.csv", metres=True) == pytest.approx(np.array(PLACES))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,0\n1,0.5\n0,0\n", "antennas 0 and 2 are coincident"),
        ("0\n0.5\n1\n", "1 column of numbers"),
        ("0,1,2,3\n0,1,0,1\n", "4 columns of numbers"),
        ("x,y\n0,0\nNaN,1\n", "line 3: 'NaN' is not a finite real number"),
        ("0,0\n1,\n2,1\n", "line 2: '' is not a number"),
        ("0.1,O\n1,0\n2,1\n", "line 1: 'O' is not a number"),
        ("1,0.5,0\n2,0,0.5\n3,-0.5,0\n", "may number the antennas"),
        ("id,x,y\n2,0.5,0\n1,0,0.5\n", "out of order"),
        ("radius,angle\n1,0\n1,120\n", "head them x, y and z"),
        ("x_m,y_m\n1,0\n0,1\n", "use --positions-m"),
        ("0,0\n#REF!,1\n1,0\n", "line 2: '#REF!' is not a number"),
        ("x,y,z\n0,0,?\n1,0,?\n", r"line 2: '\?' is not a number"),
        ("x,y\n", "no numbers"),
        ("x,y\n0,0\n1,1\n".encode("utf-16"), "not CSV in UTF-8"),
    ],
)
def test_bad_positions_are_named(tmp_path, text, cause):
    (tmp_path / "mine.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(ValueError, match=f"mine.csv: .*{cause}"):
        read_positions(tmp_path / "mine.csv", metres=False)


def test_more_antennas_than_there_may_be_channels_are_read_back(tmp_path):
    panel = Array.grid(40, 40, tile=(4, 4))
    save_array(panel, tmp_path / "panel.toml")
    assert load_array(tmp_path / "panel.toml") == panel
    wiring = array_to_dict(panel)["combiner"]
    assert array_from_dict({"grid": [40, 40], "combiner": wiring}) == panel

"""Rings, panels and tables through the commands, on samples made in plain NumPy."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import sigmf as sigmf_package

from pyh2ad import Array, open_recording
from support.arrays import (
    arc,
    as_measured,
    grid,
    level,
    numerical_bound,
    plane_waves,
    receive,
    ring,
    tiles,
    turn,
)
from support.blocks import noise
from support.commands import estimate, pyh2ad, refusal
from support.recordings import WAVELENGTH_AT_1_GHZ, geometry, sigmf

RING = ring(5, 0.4)
KRAKEN = f"--circle 5 --radius-m {0.4 * WAVELENGTH_AT_1_GHZ}"
AT_1_GHZ = {"core:frequency": 1e9}
SOLID = np.random.default_rng(1).uniform(-0.6, 0.6, (7, 3))


@pytest.fixture(autouse=True)
def _in_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def heard(positions, direction, combiner=None):
    responses = plane_waves(np.array(positions), np.array([direction], float))
    mixed = responses if combiner is None else combiner @ responses
    return receive(np.random.default_rng(2), mixed, 20, 500)


def bearing(*arguments):
    (found,) = estimate(*arguments)
    assert found["status"] == "ok"
    (angle,) = found["angles"]
    return angle


def near(value):
    return pytest.approx(value, abs=0.5)


def test_a_ring_in_metres_needs_a_frequency(tmp_path):
    x = heard(RING, (250, 0))
    np.save("a.npy", x)
    assert "needs the frequency: give --frequency" in refusal("estimate a.npy", KRAKEN)
    assert bearing("a.npy --frequency 1e9", KRAKEN) == near(250)
    meta = sigmf(tmp_path / "a", x, captures=[AT_1_GHZ])
    assert bearing(meta, KRAKEN) == near(250)
    assert bearing(meta, KRAKEN, "--clockwise") == near(110)
    assert "0.761 wavelengths across" in pyh2ad("estimate", meta, KRAKEN).err


def test_a_ring_follows_a_retune(tmp_path):
    x = np.hstack([heard(RING, (250, 0)), heard(RING / 2, (30, 0))])
    captures = [AT_1_GHZ, {"core:sample_start": 500, "core:frequency": 5e8}]
    meta = sigmf(tmp_path / "a", x, captures=captures)
    assert [found["angles"] for found in estimate(meta, KRAKEN)] == [near([250]), near([30])]
    assert "give --radius-m" in refusal("estimate", meta, "--circle 5 --radius 0.4")


@pytest.mark.accuracy
@pytest.mark.parametrize("snr_db", [0, 20])
def test_a_ring_of_five_meets_its_bound(tmp_path, gate, snr_db):
    # A ring's bound is the same all around.
    bound = numerical_bound(lambda a: plane_waves(RING, level(a)), [10.0], snr_db, 1000)
    for blocks, seed in gate.rounds(1401 + snr_db):
        rng = np.random.default_rng(seed)
        truth = rng.uniform(0, 360, (blocks, 1))
        x = np.hstack(receive(rng, plane_waves(RING, level(truth)), snr_db))
        found = estimate(sigmf(tmp_path / "a", x, captures=[AT_1_GHZ]), KRAKEN, "--snapshots 1000")
        gate.share("not ok", [block["status"] != "ok" for block in found], 0.01)
        errors = [turn(b["angles"], t).min(initial=180) for b, t in zip(found, truth, strict=True)]
        gate.rms("error / bound", errors, 1.1, over=bound)


@pytest.mark.parametrize(
    ("options", "positions", "direction", "expected"),
    [
        ("--circle 5 --radius 0.4 --elevation 35", RING, (123, 35), 123),
        ("--circle 5 --radius 0.4 --elevation find", RING, (123, 35), [123, 35]),
        ("--grid 2x3 --spacing 0.4,0.3", grid(2, 3) * (0.8, 0.6, 0), (300, 50), [300, 50]),
        ("--grid 3x2 --view -z", grid(3, 2), (300, -50), [300, -50]),
        ("--grid 3x2 --view 270,90,-80,0", grid(3, 2), (300, -50), [300, -50]),
        ("--line 0,1,4,6", np.outer([0, 1, 4, 6], (0, 0.5, 0)), (-20, 0), -20),
        ("--line 0,1,3 --elevation 0 --view 90,270", grid(1, 4)[[0, 1, 3]], (200, 0), 200),
        ("--positions at.csv", SOLID, (200, -40), [200, -40]),
        ("--positions at.npy --elevation -40", SOLID, (200, -40), 200),
        ("--positions-m m.csv --frequency 1e9", SOLID, (200, -40), [200, -40]),
    ],
)
def test_each_way_to_name_an_array(options, positions, direction, expected):
    np.save("a.npy", heard(positions, direction))
    np.save("at.npy", SOLID)
    np.savetxt("at.csv", SOLID, delimiter=",")
    np.savetxt("m.csv", SOLID * WAVELENGTH_AT_1_GHZ, delimiter=";", header="x;y;z")
    assert bearing("a.npy", options) == near(expected)


def test_tiles_under_a_beam():
    ramp = plane_waves(grid(6, 6), np.array([(40.0, 55)]))[:, 0].conj()
    np.save("a.npy", heard(grid(6, 6), (43, 52), tiles(6, 6, 2) * ramp))
    assert bearing("a.npy --grid 6x6 --tile 2x2 --beam 40,55") == near([43, 52])


def test_a_phaser_needs_beam_and_not_steer():
    ramp = plane_waves(grid(1, 8), level([20.0]))[:, 0].conj()
    np.save("a.npy", heard(grid(1, 8), (22, 0), np.kron(np.eye(2), np.ones(4) / 2) * ramp))
    phaser = "a.npy --subarray-sizes 4 --subarrays 2 --sources 1"
    for option, right in (("--beam 20", True), ("--steer 20", False)):
        (found,) = estimate(phaser, option)
        assert (np.abs(np.subtract(found["angles"] + found["aliases"], 22)).min() < 0.5) == right


def test_a_combiner_from_csv():
    w = np.linalg.qr(noise(np.random.default_rng(3), 7, 5))[0].T
    np.savetxt("w.csv", w, delimiter=",")
    np.savetxt("at.csv", SOLID)
    np.save("a.npy", heard(SOLID, (200, -40), w))
    assert bearing("a.npy --positions at.csv --combiner w.csv") == near([200, -40])


def test_a_table_from_csv_or_npz():
    angles = np.arange(-60.0, 61, 6)
    rows = as_measured(np.random.default_rng(4), plane_waves(RING, level(angles)), 0.003)
    rows[3] = np.nan
    np.savez("t.npz", angles=angles, responses=rows)
    with Path("t.csv").open("w", newline="") as file:
        lines = [[angle, *row] for angle, row in zip(angles, rows.tolist(), strict=True)]
        csv.writer(file, delimiter=";").writerows([["Angle (°)", *"ABCDE"], *lines])
    np.save("a.npy", heard(RING, (-21, 0)))
    assert bearing("a.npy --table t.csv") == bearing("a.npy --table t.npz") == near(-21)
    text = Path("t.csv").read_text()
    Path("t.csv").write_text(text.replace("(nan+0j)", ""))
    assert bearing("a.npy --table t.csv") == bearing("a.npy --table t.npz")
    Path("t.csv").write_text(text.replace("A;B;C;D;E", "ch1;ch3;ch2;ch4;ch5"))
    assert "out of order" in refusal("estimate a.npy --table t.csv")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--circle 5", "needs its radius"),
        ("--circle 5 --radius 1 --grid 2x2", "only one of --circle and --grid"),
        ("--circle 5 --radius 1 --radius-m 1", "only one of radius and radius_m"),
        ("--circle 5 --radius-m -1", "radius_m must be positive"),
        ("--circle 4 --radius 0.4", "the array has 4 channels, but the recording has 5"),
        ("--circle 5 --radius 0.4 --method root-music", "needs the evenly spaced channels"),
        ("--circle 5 --radius 0.4 --view up", "neither degrees nor"),
        ("--grid 5", "such as 4x4"),
        ("--line 0,1,2,3,7", "state the antennas' spacing"),
    ],
)
def test_a_mistake_in_the_options_is_named(tmp_path, options, cause):
    meta = sigmf(tmp_path / "a", heard(RING, (0, 0)), captures=[AT_1_GHZ])
    assert cause in refusal("estimate", meta, options)


@pytest.mark.parametrize(
    ("positions", "options", "expected"),
    [
        (SOLID, "", [290, 25]),
        (RING, "", [290, 25]),
        (RING, "--elevation 25", 290),
        (grid(3, 2)[:, [2, 0, 1]], "", [290, 25]),
        (np.outer([6, 4, 1, 0], (0, 0.5, 0)), "", -58.39),
    ],
    ids=["solid", "ring", "ring told", "upright", "sparse line"],
)
def test_a_spatial_geometry_needs_no_options(tmp_path, positions, options, expected):
    capture = geometry(positions * WAVELENGTH_AT_1_GHZ) | AT_1_GHZ
    capture["spatial:emitter_bearing"] = {"azimuth": 70, "elevation": 25}
    meta = sigmf(tmp_path / "a", heard(positions, (290, 25)), captures=[capture])
    assert bearing(meta, options) == near(expected)
    assert estimate(meta, options)[0]["truth"][0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("options", "positions", "emitter"),
    [
        ("--circle 5 --radius 0.4 --angles 290", RING, {"azimuth": 70}),
        ("--grid 2x3 --angles 290,25", grid(2, 3), {"azimuth": 70, "elevation": 25}),
        ("--ula 4 --angles 20", grid(1, 4), {"azimuth": 340}),
    ],
)
def test_other_programs_get_the_geometry_in_metres(options, positions, emitter):
    pyh2ad("simulate a --frequency 1e9 --seed 1 --snr-db 30", options)
    sigmf_package.fromfile("a.sigmf-meta").validate()
    metadata = json.loads(Path("a.sigmf-meta").read_text())
    (capture,) = metadata["captures"]
    points = np.array([element["point"] for element in capture["spatial:element_geometry"]])
    assert points == pytest.approx(positions * WAVELENGTH_AT_1_GHZ)
    assert capture["spatial:emitter_bearing"] == emitter
    assert metadata["global"]["spatial:num_elements"] == len(positions)
    # Without our own extension, the geometry alone gives the same direction.
    del metadata["global"]["pyh2ad:array"], capture["pyh2ad:true_angles"]
    Path("a.sigmf-meta").write_text(json.dumps(metadata))
    (found,) = estimate("a")
    assert np.ravel(found["angles"])[0] == near(np.ravel(found["truth"])[0])


def test_truth_and_tracks_pass_north():
    pyh2ad("simulate a --circle 5 --radius 0.4 --angles 355.1 --rate 0.5 --blocks 30 --seed 1")
    found = estimate("a --track")[5:]
    truth = [block["truth"][0] for block in found]
    assert truth == pytest.approx((355.1 + 0.5 * np.arange(5, 30)) % 360)
    tracks = [track for block in found for track in block["tracks"]]
    assert [track["id"] for track in tracks] == [1] * 25
    assert all(0 <= track["angle"] < 360 for track in tracks)
    assert turn([track["angle"] for track in tracks], truth).max() < 0.6
    assert "truth" not in estimate("a --elevation find")[0]


def test_a_recording_carries_any_array():
    options = "--grid 8x8 --tile 2x2 --code wide --angles 120,50 --frequency 28e9 --seed 1"
    assert pyh2ad("simulate a", options).code == 0
    (found,) = estimate("a")
    assert found["truth"] == [[120, 50]]
    assert arc(found["angles"], (120, 50)) < 0.5
    assert open_recording("a").array.with_phases(None) == Array.grid(8, 8, tile=(2, 2))


@pytest.mark.parametrize(
    ("options", "columns"),
    [("", {"azimuth": 123}), ("--elevation find", {"azimuth": 123, "elevation": 35})],
)
def test_columns_are_named_for_the_angles(options, columns):
    np.save("a.npy", heard(RING, (123, 35)))
    command = "estimate a.npy --circle 5 --radius 0.4 --elevation 35", options
    (row,) = csv.DictReader(pyh2ad(*command, "--csv").out.splitlines())
    assert {name: float(row[name]) for name in columns} == near(columns)
    heading = pyh2ad(*command).out.splitlines()[0]
    assert [name for name in ("azimuth", "elevation") if name in heading] == list(columns)


def test_a_dead_channel_is_named():
    x = heard(ring(8, 0.6), (250, 0))
    x[3] = 0
    np.save("a.npy", x)
    command = "a.npy --circle 8 --radius 0.6"
    (found,) = estimate(command)
    assert (found["dead_channels"], found["angles"]) == ([3], near([250]))
    run = pyh2ad("estimate", command)
    assert "without channel 3" in run.out
    assert "1 of 1 blocks leave out the array's channel 3" in run.err


def test_train_takes_no_ring_and_says_so():
    assert "networks are for" in refusal("train a.onnx", "--circle 5 --radius 0.4")

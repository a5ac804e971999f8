"""Schedules, wide bands and near sources, through files and the commands."""

import json

import numpy as np
import pytest

from pyh2ad import HybridArray, estimate, load_array, open_recording, save_array, simulate
from pyh2ad.recordings import RecordingWarning
from pyh2ad.recordings.writing import Recorder, write_recording
from support import commands
from support.commands import pyh2ad, refusal
from support.looks import wide


def angles_of(lines):
    assert {line["status"] for line in lines} == {"ok"}
    return np.array([line["angles"] for line in lines])


@pytest.fixture
def phaser_file(phaser, tmp_path):
    save_array(phaser, tmp_path / "phaser.toml")
    return tmp_path / "phaser.toml"


def test_a_recording_declares_its_schedule(phaser_file, tmp_path):
    options = "--angles 20 --rate 0.5 --blocks 3 --adc-bits 12 --seed 1 --array"
    assert pyh2ad("simulate", tmp_path / "x", options, phaser_file).code == 0
    lines = commands.estimate(tmp_path / "x.sigmf-meta")
    assert [line["truth"] for line in lines] == pytest.approx(np.array([[20], [20.5], [21]]))
    assert angles_of(lines)[:, 0] == pytest.approx([20, 20.5, 21], abs=0.3)
    assert [(line["block"], line["sample"]) for line in lines] == [(0, 0), (1, 800), (2, 1600)]
    assert "4 looks, not 2" in refusal("estimate", tmp_path / "x.sigmf-meta", "--looks 2")
    assert "one code" in refusal("scan", tmp_path / "x.sigmf-meta")
    looks = [batch.array for batch in open_recording(tmp_path / "x.sigmf-meta").batches()]
    assert looks == list(load_array(phaser_file).schedule) * 3


def test_an_array_file_declares_one(phaser, phaser_file, tmp_path):
    x = simulate(phaser, -33, 5, 100, seed=1, blocks=3)
    expected = estimate(x, phaser).angles
    np.save(tmp_path / "batch.npy", x)
    np.save(tmp_path / "stream.npy", np.hstack(x.reshape(12, 2, 100)))
    white = "--noise-bandwidth 1 --array"
    found = commands.estimate(tmp_path / "batch.npy", white, phaser_file)
    assert angles_of(found) == pytest.approx(expected)
    found = commands.estimate(tmp_path / "stream.npy", "--snapshots 100", white, phaser_file)
    assert angles_of(found) == pytest.approx(expected)
    assert "how long a look is" in refusal("estimate", tmp_path / "stream.npy", white, phaser_file)


@pytest.fixture
def captures(phaser, tmp_path):
    """Three sets of looks, each look with a gain of its own, and the sixth block dropped."""
    x = simulate(phaser, 51, 5, 200, seed=1, blocks=3)
    with Recorder(tmp_path / "live.sigmf-meta") as recorder:
        for number in (0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11):
            look = number % 4
            samples = x[number // 4, look] * np.float32(10 ** (6 * look / 20))
            recorder.add(samples, phaser.schedule[look], number=number, gain_db=6 * look)
    return recorder.path, estimate(x[[0, 2]], phaser).angles


def test_captures_stay_apart_unless_they_are_joined(captures):
    path, expected = captures
    assert len(commands.estimate(path)) == 11
    run = pyh2ad("estimate", path, "--looks 4 --noise-bandwidth 1 --json")
    assert angles_of(run.lines) == pytest.approx(expected, abs=1e-3)
    assert [line["block"] for line in run.lines] == [0, 2]
    assert "3 blocks are left out" in run.err
    assert "no 12 successive blocks" in refusal("estimate", path, "--looks 12")


def test_a_recorder_may_say_how_many_to_join(captures):
    path, expected = captures
    metadata = json.loads(path.read_text())
    metadata["global"]["pyh2ad:looks"] = 4
    path.write_text(json.dumps(metadata))
    with pytest.warns(RecordingWarning, match="left out"):
        found = [bearings.result.angles for bearings in open_recording(path).estimate()]
    assert np.vstack(found) == pytest.approx(expected, abs=0.05)


def test_a_recording_supplies_its_band(tmp_path):
    paths = np.outer(np.sin(np.radians([50, -20])), 0.5 * np.arange(16))
    x = wide(np.random.default_rng(1), np.eye(16), paths, 0.3, 5, shares=[(0.05, 0.45), (-0.4, 0)])
    ula, band = HybridArray.ula(16), {"frequency": 1e9, "sample_rate": 3e8}
    path = write_recording(tmp_path / "x", x + 3, ula, **band)
    assert angles_of(commands.estimate(path))[0] == pytest.approx([-20, 50], abs=0.05)
    one = commands.estimate(path, "--offset 7.5e7 --bandwidth 1e8")
    assert angles_of(one)[0] == pytest.approx([50], abs=0.05)
    assert commands.estimate(path, "--narrowband")[0]["angles"] != pytest.approx([-20, 50], abs=1)


@pytest.mark.parametrize("wideband", ["", "--wideband"])
def test_a_simulation_is_narrowband_unless_it_says_so(tmp_path, wideband):
    options = "--ula 16 --frequency 1e9 --sample-rate 3e8 --snapshots 2000 --angles 50 --seed 1"
    assert pyh2ad("simulate", tmp_path / "x", options, wideband).code == 0
    run = pyh2ad("estimate", tmp_path / "x.sigmf-meta", "--json")
    assert angles_of(run.lines)[0] == pytest.approx([50], abs=0.05)
    assert ("is split" in run.err) == bool(wideband)


def test_distances_in_every_form(tmp_path):
    pyh2ad("simulate", tmp_path / "x", "--ula 16 --distance 20,inf --angles 0,30 --seed 1")
    command = "estimate", tmp_path / "x.sigmf-meta", "--near-field"
    assert pyh2ad(*command, "--json").lines[0]["distance"] == [pytest.approx(20, abs=0.5), None]
    header, _, far = pyh2ad(*command, "--csv").out.splitlines()
    assert header.endswith(",distance,distance_std")
    assert far.endswith(",inf,inf")
    assert "wavelengths away" in pyh2ad(*command).out


def test_design_judges_a_schedule_and_gives_the_arrays_extent(phaser, tmp_path):
    array = "design --subarray-sizes 4 --subarrays 2 --trials 1 --json"
    run = pyh2ad(array, "--looks 4 --out", tmp_path / "a.toml")
    searched, repeated = json.loads(run.out), json.loads(pyh2ad(array, "--beam 9,9").out)
    assert (searched["unambiguous"], repeated["unambiguous"]) == (True, False)
    assert load_array(tmp_path / "a.toml") == phaser
    assert searched["far_field"] == 2 * 3.5**2
    assert searched["usable_bandwidth"] == pytest.approx(0.05 / 3.5)

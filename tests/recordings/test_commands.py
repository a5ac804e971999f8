"""`pyh2ad simulate`, and what `pyh2ad estimate` writes."""

import csv
import io
import json

import numpy as np
import pytest
import sigmf

import pyh2ad as package
from pyh2ad.analysis import recording as streaming
from pyh2ad.recordings import write_recording
from support.commands import estimate, pyh2ad, refusal
from support.paths import ROOT
from support.recordings import ULA, block

strict = pytest.mark.filterwarnings("error")
MOVING = "--code wide --angles -20,30 --rate 0.05,-0.02 --snr-db -5 --blocks 8 --seed 4"


@strict
@pytest.mark.parametrize("name", ["a", "a.b.sigmf-meta", "a.sigmf", "a.sigmf.gz", "a.sigmf.xz"])
@pytest.mark.parametrize("options", ["", "--adc-bits 12 --frequency 2.4e9"])
def test_a_simulated_recording_is_valid_and_needs_no_option(tmp_path, name, options):
    assert pyh2ad("simulate", tmp_path / name, MOVING, options).code == 0
    theirs = sigmf.fromfile(tmp_path / name)
    theirs.validate()
    assert theirs.read_samples().shape == (1600, 48)
    found = estimate(tmp_path / name)
    assert [f["time"] for f in found] == pytest.approx(np.arange(8) * 200e-6)
    truth = np.array([-20, 30]) + np.outer(range(8), [0.05, -0.02])
    np.testing.assert_allclose([f["truth"] for f in found], truth, atol=1e-9)
    np.testing.assert_allclose([f["angles"] for f in found], truth, atol=0.05)


def test_the_commands_agree_with_python(tmp_path, paper_array):
    x = package.simulate(paper_array, [41], 5, 100, seed=9, blocks=3)
    expected = package.estimate(x, paper_array, "crlb-ratio", 1)
    for name in ("a", "a.npy", "a.npz", "a.mat"):
        pyh2ad("simulate", tmp_path / name, "--snr-db 5 --snapshots 100 --seed 9 --blocks 3")
        array = (
            "--subarray-sizes 7,11,13 --subarrays 16 --method crlb-ratio --sources 1 --threads 2"
        )
        found = estimate(tmp_path / name, array)
        assert [f["angles"] for f in found] == expected.angles.tolist()
        assert [f["std"] for f in found] == expected.std.tolist()


@pytest.mark.filterwarnings("ignore:.*left out")
@pytest.mark.parametrize("name", ["a.npy", "a.sigmf-meta"])
def test_batches_join_up(tmp_path, monkeypatch, name):
    monkeypatch.setattr(streaming, "_BATCH_SAMPLES", 4 * 100)
    x = block(1000)
    parts = np.split(x.reshape(4, 50, 20).swapaxes(0, 1), [1, 30])
    recording = package.open_recording(write_recording(tmp_path / name, iter(parts), ULA), ULA)
    for snapshots, kept in ((None, 1000), (33, 990), (300, 900)):
        batches = list(recording.batches(snapshots))
        np.testing.assert_array_equal(
            np.hstack([np.hstack(b.samples) for b in batches]), x[:, :kept]
        )
        assert np.concatenate([b.numbers for b in batches]).tolist() == list(
            range(recording.block_count(snapshots))
        )


def test_a_model_of_the_users_own(tmp_path):
    pyh2ad("simulate", tmp_path / "a", "--seed 1")
    options = tmp_path / "a", "--method mbdnn --model"
    (found,) = estimate(*options, ROOT / "models" / "mbdnn-7-11-13.onnx")
    assert found["angles"] == pytest.approx([41], abs=0.05)
    assert "pyh2ad train" in refusal("estimate", *options, ROOT / "models" / "mbdnn-11-13-17.onnx")


def test_options_change_the_recorded_array(tmp_path):
    pyh2ad("simulate", tmp_path / "a", "--code wide --spacing 0.4 --seed 1")
    assert estimate(tmp_path / "a", "--code zero")[0]["status"] != "ok"
    restated = estimate(tmp_path / "a", "--subarray-sizes 7,11,13 --subarrays 16")
    assert restated == estimate(tmp_path / "a")
    assert (
        "spacing 0.4 wavelengths, coherent" in pyh2ad("estimate", tmp_path / "a", "--coherent").err
    )
    assert "phases for 496 antennas" in refusal("estimate", tmp_path / "a", "--ula 48")


def test_the_vector_sensor(tmp_path):
    scene = "--angles 359,10 --angles 120,-40 --rate 0.5,0 --snapshots 2000 --blocks 6 --seed 2"
    pyh2ad("simulate", tmp_path / "a", "--vector-sensor --physical-h --snr-db 20", scene)
    last = estimate(tmp_path / "a", "--track --power-spread-db 3 --view 0,360,-80,80")[-1]
    np.testing.assert_allclose(last["truth"], [[1.5, 10], [122.5, -40]])
    np.testing.assert_allclose(last["angles"], last["truth"], atol=1)
    np.testing.assert_allclose(sorted(t["angle"] for t in last["tracks"]), last["truth"], atol=1)
    assert np.shape(last["polarization"]) == (2, 2)
    rows = list(
        csv.DictReader(io.StringIO(pyh2ad("estimate", tmp_path / "a", "--csv --track").out))
    )
    assert float(rows[-1]["track_elevation"]) == pytest.approx(-40, abs=1)
    assert "azimuth (°)" in pyh2ad("estimate", tmp_path / "a", "--track").out


def test_the_table_and_csv_hold_what_json_does(tmp_path):
    pyh2ad("simulate", tmp_path / "a", MOVING)
    found = estimate(tmp_path / "a", "--track")
    flat = [angle for block in found for angle in block["angles"]]
    assert pyh2ad("estimate", tmp_path / "a", "--track -o", tmp_path / "a.csv").out == ""
    rows = list(csv.DictReader(io.StringIO((tmp_path / "a.csv").read_text())))
    assert [float(row["angle"]) for row in rows] == flat
    assert [row["track"] for row in rows[2:6]] == ["", "", "1", "2"]
    table = pyh2ad("estimate", tmp_path / "a").out.splitlines()[1:]
    assert [float(row.split()[2]) for row in table] == pytest.approx(flat, abs=1e-4)


def test_noise_has_a_row_and_no_bearing(tmp_path):
    pyh2ad("simulate", tmp_path / "a", "--noise-only --seed 1")
    assert [(f["status"], f["angles"], f["truth"]) for f in estimate(tmp_path / "a")] == [
        ("no-signal", [], [])
    ]
    row = pyh2ad("estimate", tmp_path / "a").out.splitlines()[-1]
    assert row.split() == ["0", "0.000000", "no-signal", "noise"]


@pytest.mark.parametrize(
    ("scene", "options", "text"),
    [
        (MOVING, "--track", "Time (s)"),
        (MOVING, "--plot-block 3", "block 3"),
        ("--seed 1", "--method crlb-ratio", "Angle from broadside"),
        ("--vector-sensor --blocks 3", "", "Elevation"),
    ],
)
def test_plots(tmp_path, scene, options, text):
    pyh2ad("simulate", tmp_path / "$a_1$", scene)
    assert estimate(tmp_path / "$a_1$", options, "--plot", tmp_path / "a.svg")
    drawn = (tmp_path / "a.svg").read_text()
    assert text in drawn
    assert "$a_1$" in drawn


def test_nothing_is_overwritten_without_force(tmp_path):
    (tmp_path / "a.sigmf-data").write_text("mine")
    assert "--force" in refusal("simulate", tmp_path / "a")
    assert "--force" in refusal("live --blocks 1 --record", tmp_path / "a")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    pyh2ad("simulate", tmp_path / "a", "--force")
    (tmp_path / "b.png").write_text("mine")
    for option in ("--plot", "-o"):
        assert "--force" in refusal("estimate", tmp_path / "a", option, tmp_path / "b.png")
        assert (tmp_path / "b.png").read_text() == "mine"
    pyh2ad("estimate", tmp_path / "a", "--force --json -o", tmp_path / "b.png")
    assert json.loads((tmp_path / "b.png").read_text())["block"] == 0
    data = tmp_path / "a.sigmf-data"
    assert "already reads" in refusal("estimate", data, "--force -o", data)


def test_a_failed_write_leaves_the_old_recording(tmp_path):
    def failing():
        yield block()
        raise KeyboardInterrupt

    for name in ("a", "a.sigmf", "a.npy"):
        write_recording(tmp_path / name, block(seed=2), ULA)
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        with pytest.raises(KeyboardInterrupt):
            write_recording(tmp_path / name, failing(), ULA, force=True)
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--angles 95", "-90 to 90"),
        ("--rate 1 --blocks 100", "out of the view"),
        ("--vector-sensor --angles 10", "pairs"),
        ("--vector-sensor --spacing 1", "spacing does not apply"),
        ("--ula 4 --vector-sensor", "only one"),
        ("--subarray-sizes 3,x", "whole numbers"),
        ("--sample-rate 0", "sample_rate"),
    ],
)
def test_an_impossible_scene_writes_nothing(tmp_path, options, cause):
    assert cause in refusal("simulate", tmp_path / "a", options)
    assert not list(tmp_path.iterdir())

"""No output of a command is one of its inputs, or another of its outputs, under any name."""

import json
import os
import stat
import sys
from pathlib import Path
from unittest import mock

import pytest

from pyh2ad import Calibration, HybridArray, save_array, simulate
from pyh2ad.array_files import save_calibration
from pyh2ad.base.files import replacing
from pyh2ad.cli import hil
from pyh2ad.networks import catalog
from pyh2ad.recordings import write_recording
from support.commands import pyh2ad, refusal

ULA = HybridArray.ula(4)
X = simulate(ULA, [20], 20, seed=1)
STUDY = 'array = "array.toml"\ntrials = 2\nmethod = ["likelihood", "rule.py:rule"]\n'
RULE = 'open("weights.txt").close()\ndef rule(x, array, sources):\n    return [0.0]\n'


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_recording("run", X, ULA, truth=[20])
    write_recording("run.npy", X, ULA)
    for half in range(2):
        write_recording(f"half{half}", X[2 * half : 2 * half + 2], HybridArray.ula(2))
    streams = [{"name": f"half{half}"} for half in range(2)]
    Path("all.sigmf-collection").write_text(json.dumps({"collection": {"core:streams": streams}}))
    save_array(ULA, "array.toml")
    save_calibration(Calibration([1, 1, 1, 1]), "gains.toml")
    Path("study.toml").write_text(STUDY)
    Path("rule.py").write_text(RULE)
    Path("weights.txt").write_text("1")
    Path("bench.toml").write_text("[budget]\nlatency_ms = 900\n")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(command):
    """The message, once it is seen that no file has changed and none is new."""
    before = contents()
    message = refusal(command, "--force")
    assert contents() == before
    return message


SWEEP = "sweep study.toml --workers 1"
# A command that lacks only an output's name, what that name must end in, and an input.
CLASHES = [
    ("estimate run.sigmf-meta -o", "", "run.sigmf-data"),
    ("estimate run.sigmf-data -o", "", "run.sigmf-meta"),
    ("estimate run -o", "", "run.sigmf-meta"),
    ("estimate run --plot", ".png", "run.sigmf-data"),
    ("estimate all.sigmf-collection --ula 4 -o", "", "half1.sigmf-data"),
    ("estimate all.sigmf-collection --ula 4 -o", "", "half0.sigmf-meta"),
    ("estimate run.npy --ula 4 -o", "", "run.npy"),
    ("estimate run --array array.toml -o", "", "array.toml"),
    ("estimate run --calibration gains.toml -o", "", "gains.toml"),
    ("calibrate run.sigmf-meta -o", "", "run.sigmf-data"),
    ("calibrate run --calibration gains.toml -o", "", "gains.toml"),
    ("design --array array.toml --out", "", "array.toml"),
    ("design --array array.toml --plot", ".png", "array.toml"),
    ("simulate --array array.toml", ".npy", "array.toml"),
    ("simulate --ula 4 --calibration gains.toml", ".sigmf-data", "gains.toml"),
    ("live --blocks 1 --array array.toml --record", ".sigmf-data", "array.toml"),
    ("train --examples 1 --array array.toml", "", "array.toml"),
    ("train model.onnx --array array.toml --manifest", "", "array.toml"),
    (f"{SWEEP} --out", "", "array.toml"),
    (f"{SWEEP} --out", "", "study.toml"),
    (f"{SWEEP} --out", "", "rule.py"),
    (f"{SWEEP} --out", "", "weights.txt"),
    (f"{SWEEP} --plot", ".png", "array.toml"),
]


@pytest.mark.parametrize(("command", "suffix", "source"), CLASHES)
def test_no_output_replaces_an_input(command, suffix, source):
    Path(f"soft{suffix}").symlink_to(source)
    Path(f"hard{suffix}").hardlink_to(source)
    Path("folder").mkdir()
    names = [f"soft{suffix}", f"hard{suffix}"] + [source, f"folder/../{source}"] * (not suffix)
    for name in names:
        assert "already reads it" in refused(f"{command} {name}")


def test_no_output_replaces_a_model(paper_array):
    Path("mine.onnx").write_bytes(catalog.shipped(paper_array, "mbdnn").data)
    write_recording("paper", simulate(paper_array, [20], seed=1), paper_array)
    command = "estimate paper --method mbdnn --sources 1 --model mine.onnx -o mine.onnx"
    assert "already reads it" in refused(command)


def test_a_sweep_s_checkpoint_is_an_output_too():
    Path("out.csv.resume").symlink_to("array.toml")
    assert "already reads it" in refused(f"{SWEEP} --out out.csv")


@pytest.mark.parametrize(
    ("command", "first", "second"),
    [
        ("estimate run -o a.csv --plot b.png", "a.csv", "b.png"),
        ("design --ula 4 --out a.toml --plot b.png", "a.toml", "b.png"),
        (f"{SWEEP} --out a.csv", "a.csv", "a.png"),
        (f"{SWEEP} --out a.csv", "a.png", "a.csv.resume"),
        ("simulate a --ula 4", "a.sigmf-meta", "a.sigmf-data"),
        ("live --ula 4 --blocks 1 --record a", "a.sigmf-meta", "a.sigmf-data"),
        ("train a.onnx --ula 4 --manifest b.json", "a.onnx", "b.json"),
        ("reproduce h2ad-5 --out .", "h2ad-5.csv", "h2ad-5.png"),
    ],
)
def test_no_two_outputs_are_one_file(command, first, second):
    Path(second).symlink_to(first)
    assert "already writes" in refused(command)
    Path(second).unlink()
    Path(first).write_text("old")
    Path(second).hardlink_to(first)
    assert "already writes" in refused(command)


@pytest.mark.parametrize("output", ["--junit", "--report", "--log", "--save-calibration"])
@pytest.mark.parametrize("source", ["bench.toml", "array.toml", "gains.toml"])
def test_no_report_of_a_board_replaces_an_input(output, source, capsys):
    inputs = "--bench bench.toml --array array.toml --calibration gains.toml"
    before, words = contents(), f"pyh2ad-hil {inputs} {output} {source} --force".split()
    with mock.patch.object(sys, "argv", words), pytest.raises(SystemExit, match="2"):
        hil.main()
    assert "already reads it" in capsys.readouterr().err
    assert contents() == before


def test_one_command_s_input_may_be_the_next_one_s_output():
    assert pyh2ad("estimate run").code == 0
    assert pyh2ad("simulate run --ula 4 --force").code == 0


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444, 0o666])
@pytest.mark.parametrize(
    ("command", "name"),
    [("estimate run -o a.csv", "a.csv"), ("simulate a --ula 4", "a.sigmf-data")],
)
def test_force_keeps_a_file_s_mode(command, name, mode):
    Path(name).write_text("old")
    Path(name).chmod(mode)
    assert pyh2ad(command, "--force").code == 0
    assert Path(name).read_bytes() != b"old"
    assert stat.S_IMODE(Path(name).stat().st_mode) == mode


def test_a_private_file_s_successor_is_private_while_it_is_written():
    Path("secret").touch(0o600)
    with replacing("secret", force=True) as temporary:
        temporary.write_text("new")
        assert stat.S_IMODE(temporary.stat().st_mode) == 0o600


@pytest.mark.skipif(sys.platform != "linux", reason="other systems' names are always Unicode")
@pytest.mark.parametrize("plot", ["a.png", "a.svg", "a.pdf"])
@pytest.mark.parametrize("blocks", ["", "--snapshots 50"])
def test_a_name_that_is_not_utf_8_is_plotted(plot, blocks):
    name = Path("run.npy").rename(os.fsdecode(b"caf\xe9.npy"))
    assert pyh2ad("estimate", name, f"--ula 4 {blocks} --plot {plot}").code == 0
    assert Path(plot).stat().st_size > 1000

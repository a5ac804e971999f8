"""`pyh2ad-hil` as users run it."""

import json
import re
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pyh2ad.array_files import load_calibration
from pyh2ad.board import SimulatedBoard
from pyh2ad.hil import CHECKS, Bench, load_bench
from support.boards import SMALL
from support.paths import ROOT

SMALL_OPTIONS = "--subarray-sizes 2,3 --subarrays 4,5"


def suite():
    return ElementTree.parse("junit.xml").find("testsuite")


def report():
    return json.loads(Path("report.json").read_text(encoding="utf-8"))


def test_a_pass_writes_every_file(hil):
    outputs = "--junit junit.xml --report report.json --log link.log --save-calibration gains.toml"
    code, out, err = hil(f"--vector-sensor {outputs}")
    assert (code, out.splitlines()[-1]) == (0, "The board passed.")
    assert "vector sensor" in err
    assert "[10/10] stream" in err
    assert [case.get("name") for case in suite()] == list(CHECKS)
    assert [suite().get(key) for key in ("failures", "errors", "skipped")] == ["0", "0", "1"]
    assert (report()["version"], report()["passed"]) == (1, True)
    assert len(load_calibration("gains.toml").gains) == 6
    lines = [line.split() for line in Path("link.log").read_text().splitlines()]
    sent = sum(len(line[2]) // 2 for line in lines if line[1] == ">")
    assert sent == report()["link"]["bytes_sent"]


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ("dead-channel=8", "channel 8 is dead"),
        ("stuck-shifter=12", "antenna 12 (on channel 5) does not respond"),
        ("swap-channels=7,2", "channel 2 and channel 7 are swapped"),
    ],
)
def test_a_fault_exits_1_and_is_named_everywhere(hil, fault, named):
    outputs = "--junit junit.xml --report report.json --save-calibration gains.toml"
    code, out, err = hil(f"{SMALL_OPTIONS} --fault {fault} {outputs}")
    assert code == 1
    assert named in out
    assert any(named in failure.text for failure in suite().iter("failure"))
    assert named in json.dumps(report()["checks"])
    assert "No calibration was saved" in err
    assert not Path("gains.toml").exists()


def test_a_board_on_a_port_with_only_a_fixed_emitter(hil):
    with SimulatedBoard(SMALL, fixed_scene=True, test_tone=False) as board:
        code, out, _ = hil(f"--port {board.port}", '[stimulus]\nkind = "emitter"\nangle = 41')
        assert (code, "electronic bearings" in out) == (0, True)
        code, out, _ = hil(f"--port {board.port}")
        assert (code, "could not run" in out) == (1, True)
        skips = "--allow-skip channels,wiring --allow-skip shifters,bearings"
        assert hil(f"--port {board.port} {skips}")[0] == 0
        code, _, err = hil(f"--port {board.port} --ula 9")
        assert (code, "but the board on" in err) == (2, True)


def test_an_unplug_exits_2_and_keeps_what_was_found(hil):
    outputs = "--junit junit.xml --report report.json --log link.log"
    code, out, err = hil(f"{SMALL_OPTIONS} --fault unplug=30 {outputs}")
    assert (code, "unplugged" in err, "link" in out) == (2, True, True)
    assert suite().get("errors") == "9"
    assert (report()["passed"], len(report()["checks"])) == (False, 1)
    assert "HELLO reply" in Path("link.log").read_text()


def test_an_output_is_overwritten_only_by_force(hil):
    Path("report.json").write_text("mine")
    code, _, err = hil("--ula 4 --report report.json")
    assert (code, "--force" in err, Path("report.json").read_text()) == (2, True, "mine")
    assert hil("--ula 4 --report report.json --force")[0] == 0
    assert report()["passed"]


@pytest.mark.parametrize(
    ("options", "bench", "cause"),
    [
        ("--port missing", "", "no such port"),
        ("--fault protocol=99", "", "protocol version 99"),
        ("--port missing --fault silent", "", "simulated board"),
        ("--allow-skip wirng", "", "no check 'wirng'"),
        ("--junit same --report same", "", "already writes"),
        ("--log bench.toml --force", "", "already reads it"),
        ("", "version = 2", "upgrade pyh2ad"),
        ("", "[stimulas]", "did you mean 'stimulus'"),
        ("", '[stimulus]\nkind = "emitter"', "needs its angle"),
        ("", '[stimulus]\nkind = "emitter"\nangle = 120', "from -90 to 90"),
        ("", '[stimulus]\nkind = "emitter"\nangle = "20"', "angle must be real numbers"),
        ("", '[stimulus]\nkind = "test-tone"\ngain_db = 50', "gain_db must be at most 30"),
        ("--vector-sensor", '[stimulus]\nkind = "emitter"\nangle = [9, 9]', "polarization"),
    ],
)
def test_bad_input_exits_2_with_its_cause(hil, options, bench, cause):
    code, out, err = hil(options, bench)
    assert (code, out) == (2, "")
    assert cause in err


def test_an_empty_bench_file_is_refused(tmp_path):
    (tmp_path / "bench.toml").touch()
    with pytest.raises(ValueError, match="empty"):
        load_bench(tmp_path / "bench.toml")


def test_the_manuals_bench_file_shows_the_defaults():
    page = (ROOT / "docs" / "board.md").read_text(encoding="utf-8")
    table = tomllib.loads(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    assert table.pop("version") == 1
    assert Bench.from_dict(table).tolerances == Bench().tolerances

"""What a production line needs: commands, identities, stored calibrations and C headers."""

import json
import os
import sys
import termios
from dataclasses import replace

import numpy as np
import pytest
import serial

from pyh2ad import Calibration, HybridArray, VectorSensor
from pyh2ad.board import Board, LinkError, SimulatedBoard, Source
from pyh2ad.board.header import c_header
from pyh2ad.hil import Bench, HilRun
from pyh2ad.hil.station import Commands
from support.boards import PATIENCE_S, patient_board
from support.commands import pyh2ad, refusal
from support.hil import UNHURRIED, emitter, said
from support.native import require, run
from support.paths import ROOT

LINE = HybridArray.ula(4)
NOTE = [sys.executable, "-S", "-c", "import sys; print(sys.argv[2], file=open(sys.argv[1], 'a'))"]


def commands(**lists):
    return "[commands]\n" + "\n".join(f"{name} = {json.dumps(w)}" for name, w in lists.items())


def test_a_station_flashes_resets_calibrates_and_reports(hil, tmp_path):
    bench = commands(reset=[*NOTE, "log", "reset"], flash=[*NOTE, "log", "$HOME; *"])
    with SimulatedBoard(LINE, seed=4, faults=["uncalibrated"]) as simulated:
        options = f"--leave-dtr-rts --port {simulated.port}"
        assert hil(options, bench)[0] == 1
        assert hil(f"{options} --store-calibration", bench)[0] == 0
        assert hil(f"{options} --report report.json --junit junit.xml", bench)[0] == 0
    assert (tmp_path / "log").read_text().splitlines() == ["$HOME; *", "reset"] * 3
    assert json.loads((tmp_path / "report.json").read_text())["board"]["serial_number"] == "SIM-4"
    assert 'name="serial_number" value="SIM-4"' in (tmp_path / "junit.xml").read_text()


@pytest.mark.parametrize(
    ("words", "cause"),
    [([sys.executable, "-c", "exit('no probe')"], "exited with 1: 'no probe'"), ("a b", "a list")],
)
def test_a_command_that_fails_is_no_fault_of_the_board(hil, words, cause):
    code, _, err = hil("--ula 4", commands(flash=words))
    assert (code, cause in err) == (2, True), err


@pytest.mark.parametrize(("sign", "failed"), [(1, []), (-1, ["bearings"])])
def test_a_turntable_sweeps_the_emitter(monkeypatch, sign, failed):
    turn = Commands(turn=["table", "--to={angle}"])
    hil_run = HilRun(replace(emitter(20.0)["bench"], commands=turn))
    with patient_board(LINE, test_tone=False) as board:

        def move(self, name, words):
            angle = float(words[1].removeprefix("--to="))
            board.set_scene([Source(angle if angle == 20 else sign * angle)])

        monkeypatch.setattr(Commands, "_run", move)
        hil_run.test(board)
    assert hil_run.failed == failed, said(hil_run)
    assert "12 turned bearings" in said(hil_run)
    with pytest.raises(ValueError, match="needs an emitter"):
        Bench(UNHURRIED.stimulus, commands=turn)


def test_a_stored_calibration_outlives_a_reset():
    calibration = Calibration([1, 1j, -1, 2])
    with SimulatedBoard(LINE, faults=["reset=13"]) as simulated:
        with Board(simulated.port, timeout=PATIENCE_S) as board:
            board.load_calibration(calibration)
            board.store_calibration()
        with Board(simulated.port, timeout=PATIENCE_S) as board:
            assert (board.link.resets, board.array.calibration) == (1, calibration)


def test_dtr_and_rts_can_be_left_alone(monkeypatch):
    touched = []
    for line in ("dtr", "rts"):
        monkeypatch.setattr(
            serial.Serial, f"_update_{line}_state", lambda self: touched.append(self)
        )
    with SimulatedBoard(LINE) as simulated:
        with Board(simulated.port, timeout=PATIENCE_S, leave_dtr_rts=True) as board:
            terminal = board._link._port._serial.fileno()
            assert not termios.tcgetattr(terminal)[2] & termios.HUPCL
        assert not touched
        Board(simulated.port, timeout=PATIENCE_S).close()
        assert len(touched) == 2


def test_another_reader_is_not_an_unplug(monkeypatch):
    """It takes the bytes between this program's select and its read."""
    with patient_board(LINE) as board:
        read = os.read
        monkeypatch.setattr(os, "read", lambda port, count: read(port, 4096)[:0])
        with pytest.raises(LinkError, match="another program is reading"):
            board.estimate()


def test_headers_compile_with_the_arrays_own_numbers(tmp_path):
    require("cc")
    gains = np.array([1 / 3, np.exp(1j)])
    phaser = HybridArray(4, 2, calibration=Calibration(gains, 1e10))
    (tmp_path / "a.h").write_text(c_header(phaser.with_phases(np.full((3, 8), np.pi)), "a", 7))
    (tmp_path / "b.h").write_text(c_header(VectorSensor(physical_h=True), "b"))
    assert pyh2ad("header --grid 4x4 --tile 2x2 --code wide --name c", tmp_path / "c.h").code == 0
    assert "identifier" in refusal("header --ula 4 --name 1x", tmp_path / "d.h")
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include "a.h"
        #include "b.h"
        #include "c.h"
        const struct h2ad_schedules *h2ad_board_schedules(void) { return NULL; }
        h2ad_array h2ad_array_of(const h2ad_general_array *g) { return (h2ad_array){.general = g}; }
        int main(void) {
            h2ad_board_config a = {0}, b = {0}, c = {0};
            a_configure(&a), b_configure(&b), c_configure(&c);
            printf("%.17g %g %d %d %d %d %d", a.array.calibration_im[1], a.frequency, a.looks,
                   a.codes[23], b.array.vector.physical_h, c.array.general->feed[15], C_CHANNELS);
        }
    """)
    folders = "csrc", "firmware_sim/link", "firmware_sim/board"
    includes = [f"-I{ROOT / folder / 'include'}" for folder in folders]
    run(
        "cc",
        "-std=c11",
        "-Wall",
        "-Wextra",
        "-Wpedantic",
        "-Werror",
        *includes,
        "main.c",
        cwd=tmp_path,
    )
    numbers = [float(word) for word in run(tmp_path / "a.out").split()]
    assert numbers == [gains[1].imag, 1e10, 3, 64, 1, 3, 4]

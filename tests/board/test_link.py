"""A line that fails, in each way that it can."""

import errno
import os
import subprocess
import sys
import threading
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from pyh2ad import Calibration, VectorSensor, estimate, wide_code
from pyh2ad.board import Board, LinkError, SimulatedBoard, Source
from support.boards import PATIENCE_S, SMALL, bits, patient_board

NOISY = ["bit-errors=3e-4", "lost-bytes=3e-4"]
ANSWER_OF_0_1_0 = bytes.fromhex("000601ff341201020105ba42d21f00")
"""What that release's firmware sends to a hello of a later protocol."""


def test_a_noisy_line_gives_the_clean_lines_results_and_runs_nothing_twice():
    with patient_board(SMALL) as clean, patient_board(SMALL, faults=NOISY) as noisy:
        for index in range(100):
            ours, theirs = (board.estimate(snapshots=40, samples=True) for board in (clean, noisy))
            assert ours.index == theirs.index == index
            assert bits(ours.result) == bits(theirs.result)
            assert (ours.samples == theirs.samples).all()
        counters = noisy.counters()
        assert counters["commands"] == noisy.link.requests
        assert min(counters["repeats"], counters["damaged"], noisy.link.damaged) > 0


def test_a_noisy_stream_counts_every_block_that_it_loses():
    with patient_board(SMALL, faults=NOISY) as board, board.stream(40, samples=True) as stream:
        blocks = list(islice(stream, 50))
    assert stream.dropped > 0
    assert blocks[-1].index + 1 == stream.received + stream.dropped
    for block in blocks:
        assert bits(block.result) == bits(estimate(block.samples, block.array))


def test_a_board_slower_than_the_first_retry_runs_nothing_twice():
    with patient_board(SMALL, faults=["delay=0.3"]) as board:
        counters = board.counters()
        assert counters["commands"] == board.link.requests == 6
        assert counters["uptime_ns"] > 3 * 0.29e9


@pytest.mark.parametrize("frame", range(2, 22))
def test_a_reset_at_any_point_is_noticed_and_the_board_set_up_again(frame, monkeypatch):
    with patient_board(SMALL, faults=[f"reset={frame}"]) as board:
        monkeypatch.setattr("pyh2ad.board.timing._FIRST_PAUSE_S", 0.02)
        calibration = Calibration([1.25] * 9)
        board.load_calibration(calibration)
        board.set_phases(wide_code(SMALL))
        board.set_gain(-3)
        board.set_scene([Source(-20)])
        block = board.estimate(samples=True, method="likelihood", sources=2)
        assert board.read_calibration() == calibration
        assert board.link.resets == 1
    assert block.gain_db == -3
    assert bits(block.result) == bits(estimate(block.samples, block.array, sources=2))
    assert abs(block.result.angles + 20).min() < 3


def test_a_stream_goes_on_after_a_reset():
    with patient_board(SMALL, faults=["reset=30"]) as board, board.stream(20) as stream:
        assert len(list(islice(stream, 60))) == 60
        assert board.link.resets == 1


@pytest.mark.parametrize("kind", ["link", "socket"])
def test_an_unplugged_board_is_reported_and_can_be_reconnected(kind, tmp_path):
    options = {"link": tmp_path / "tty"} if kind == "link" else {"use_socket": True}
    with (
        SimulatedBoard(SMALL, **options) as simulated,
        Board(simulated.port, timeout=PATIENCE_S) as board,
        board.stream(20) as stream,
    ):
        next(stream)
        simulated.unplug()
        with pytest.raises(LinkError, match="unplugged"):
            list(stream)
        with pytest.raises(LinkError, match="cannot open"):
            board.reconnect()
        simulated.plug()
        board.reconnect()
        assert next(stream).result is not None
    assert not list(tmp_path.iterdir())


def test_another_board_on_the_port_is_refused(tmp_path):
    with SimulatedBoard(SMALL, link=tmp_path / "tty") as first:
        board = Board(first.port, timeout=PATIENCE_S)
    other = SimulatedBoard(VectorSensor(), link=tmp_path / "tty")
    with board, other, pytest.raises(LinkError, match="another board"):
        board.reconnect()


def test_without_pseudo_terminals_it_serves_a_socket(monkeypatch):
    def refuse():
        raise OSError(errno.ENOENT, "out of pty devices")

    monkeypatch.setattr(os, "openpty", refuse)
    with patient_board(VectorSensor()) as board:
        assert board.port.startswith("socket://127.0.0.1:")
        assert board.estimate().result.angles == pytest.approx(np.array([[41, 20]]), abs=5)


def test_a_missing_port_and_a_file_are_told_apart(tmp_path):
    with pytest.raises(LinkError, match="no such port"):
        Board(tmp_path / "ttyUSB0")
    (tmp_path / "notes").write_text("kept")
    with pytest.raises(LinkError, match="not a serial port"):
        Board(tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "kept"


def test_a_busy_port():
    with patient_board(SMALL) as board:
        with pytest.raises(LinkError, match="busy"):
            Board(board.port)
        assert board.echo(b"still here") == b"still here"


def test_a_forbidden_port(monkeypatch):
    def refuse(*arguments):
        raise PermissionError(errno.EACCES, "Permission denied")

    with SimulatedBoard(SMALL) as simulated, monkeypatch.context() as patch:
        patch.setattr(os, "open", refuse)  # no file's mode stops root
        with pytest.raises(LinkError, match=r"permission denied.*dialout"):
            Board(simulated.port)


@pytest.mark.parametrize(
    ("options", "timeout", "cause"),
    [
        ({"faults": ["silent"]}, 0.1, "silent"),
        ({"baud": 921600}, 0.4, r"baud rate \(115200\)"),
        ({"faults": ["protocol=99"]}, PATIENCE_S, "protocol version 99.*upgrade pyh2ad"),
        ({"faults": ["unplug=2"]}, PATIENCE_S, "unplugged"),
    ],
)
def test_a_dead_link_names_its_likely_cause(options, timeout, cause):
    with SimulatedBoard(SMALL, **options) as simulated, pytest.raises(LinkError, match=cause):
        Board(simulated.port, timeout=timeout)


def test_the_firmware_of_the_first_release_is_told_to_be_rebuilt():
    board_end, host_end = os.openpty()

    def answer():
        os.read(board_end, 1)
        os.write(board_end, ANSWER_OF_0_1_0)

    threading.Thread(target=answer, daemon=True).start()
    with pytest.raises(LinkError, match=r"version 1,.*rebuild its firmware.*cmake --build"):
        Board(os.ttyname(host_end), timeout=PATIENCE_S)
    os.close(host_end)
    os.close(board_end)


def test_a_loopback_is_not_taken_for_a_board():
    with pytest.raises(LinkError, match="echoes"):
        Board("loop://", timeout=0.1)


def test_a_paced_line_is_no_faster_than_its_baud_rate():
    with patient_board(SMALL, baud=115200) as board:
        before = board.counters()["uptime_ns"]
        board.echo(bytes(576))
        assert board.counters()["uptime_ns"] - before > 0.095e9


def test_nothing_is_left_behind():
    def held():
        return threading.active_count(), len(list(Path("/dev/fd").iterdir()))

    before = held()
    with patient_board(SMALL) as board:
        board.stream(10)
    assert held() == before


def test_the_command_prints_its_port_first_and_ends_cleanly(tmp_path):
    command = [Path(sys.executable).with_name("pyh2ad-board"), "--ula=8", "--angle=5", "--rate=1"]
    command += ["--jump=2,-40", "--snr-db=20", f"--link={tmp_path / 'tty'}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            with Board(process.stdout.readline().strip(), timeout=PATIENCE_S) as board:
                angles = [board.estimate(sources=1).result.angles[0] for _ in range(4)]
        finally:
            process.terminate()
    assert angles == pytest.approx([5, 6, -40, -39], abs=0.2)
    assert process.returncode == 0
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("dead-channel=9", "channel"),
        ("stuck-shifter=-1", "stuck-shifter=ANTENNA"),
        ("swap-channels=1", "swap-channels=A,B"),
        ("bit-errors=2", "bit-errors=SHARE"),
        ("smoke", "unknown fault 'smoke': there are dead-channel=N"),
    ],
)
def test_a_bad_fault_is_refused(fault, cause):
    with pytest.raises(ValueError, match=cause):
        SimulatedBoard(SMALL, faults=[fault])

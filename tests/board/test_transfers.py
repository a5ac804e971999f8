"""Long transfers, to a board that reads as late as it can, on a clock of the test's own."""

import random
import re
from itertools import count

import numpy as np
import pytest

from pyh2ad import estimate
from pyh2ad._abi import ffi, lib
from pyh2ad.board import Board, BoardError, LinkError, link, timing, transfers
from support.boards import bits
from support.own_port import Port, Radio

FAULTS = {
    "none": lambda frame: frame,
    "drop": lambda frame: b"",
    "flip": lambda frame: frame[:5] + bytes([frame[5] ^ 4]) + frame[6:],
    "cut": lambda frame: frame[:-2],
    "repeat": lambda frame: 2 * frame,
}


class Line(Port):
    """Both the firmware's UART and the host's port. `fault` names the fate of each frame."""

    def __init__(self, buffer_bytes):
        self.now, self.most_waiting, self.fault = 0.0, 0, lambda: "none"
        self.waiting, self.sent, self.late = bytearray(), bytearray(), b""
        super().__init__(Radio(1, 8), buffer_bytes=buffer_bytes)

    def cross(self, frame):
        if (fault := self.fault()) == "reset":
            self.boot()
        late, self.late = self.late, frame * (fault == "repeat later")
        return FAULTS.get(fault, FAULTS["none"])(frame) + late

    def receive(self, into, capacity, wait_ns):
        taken = min(capacity, len(self.waiting))
        ffi.memmove(into, self.waiting, taken)
        del self.waiting[:taken]
        return taken

    def send(self, frame, length):
        self.sent += ffi.buffer(frame, length)

    def clock_ns(self):
        return round(1e9 * self.now)

    def write(self, data):
        self.waiting += b"".join(map(self.cross, re.findall(b"\0[^\0]+\0", data)))
        self.most_waiting = max(self.most_waiting, len(self.waiting))

    def read(self):
        while self.waiting and not self.sent:
            lib.h2ad_board_poll(self.board)
        frames, self.sent = re.findall(b"\0[^\0]+\0", self.sent), bytearray()
        self.now += 0.02
        return b"".join(map(self.cross, frames))

    def close(self):
        pass


@pytest.fixture
def connect(monkeypatch):
    def call(buffer_bytes):
        line = Line(buffer_bytes)
        monkeypatch.setattr(link, "Port", lambda *_: line)
        monkeypatch.setattr(timing, "monotonic", lambda: line.now)
        monkeypatch.setattr(transfers, "perf_counter", lambda: line.now)
        return line, Board("line", timeout=30)

    return call


def crosses_whole(board, seed, snapshots=160):
    """Each block is as long as the last, so that a piece left over from that one would fit."""
    x = np.random.default_rng(seed).integers(-300, 300, (8, snapshots, 2), np.int16)
    block = board.estimate(x, samples=True, method="esprit", sources=1)
    ours = estimate(x, board.array, "esprit", 1, full_scale=board.info.full_scale)
    return (block.samples == x).all() and bits(block.result) == bits(ours)


@pytest.mark.parametrize("buffer_bytes", [0, 200, 512, 2048, 2200, 4096, 20_000])
def test_a_board_is_never_sent_more_than_it_holds(connect, buffer_bytes):
    line, board = connect(buffer_bytes)
    assert crosses_whole(board, 0, 1024)
    assert board.link.retries == 0
    if buffer_bytes:
        assert buffer_bytes / 2 < line.most_waiting <= buffer_bytes
    else:
        assert line.most_waiting < lib.H2AD_MAX_FRAME


@pytest.mark.parametrize(
    ("buffer_bytes", "snapshots"), [(0, 160), (2048, 20), (2048, 160), (4400, 160), (1 << 20, 160)]
)
@pytest.mark.parametrize("fault", ["drop", "flip", "cut", "repeat", "repeat later", "reset"])
def test_a_fault_in_any_one_frame_changes_no_byte(connect, buffer_bytes, snapshots, fault):
    line, board = connect(buffer_bytes)
    for at in count():
        frames = count()
        board.reconnect()  # which forgets the losses so far, so that bursts are long again
        line.fault = lambda frames=frames, at=at: fault if next(frames) == at else "none"
        assert crosses_whole(board, at, snapshots)
        line.fault = lambda: "none"
        if next(frames) <= at:
            break
    assert at >= 10
    assert (board.link.resets > 0) == (fault == "reset")


@pytest.mark.parametrize("buffer_bytes", [2048, 4400, 1 << 20])
def test_many_faults_change_no_byte_and_waste_little(connect, buffer_bytes):
    line, board = connect(buffer_bytes)
    rng, fates = random.Random(1), ["drop", "flip", "cut", *["none"] * 27]
    line.fault = lambda: rng.choice(fates)
    assert all(crosses_whole(board, seed, 512) for seed in range(20))
    assert board.link.retries > 50
    assert max(board.link.bytes_sent, board.link.bytes_received) < 1.7 * 20 * 8 * 512 * 4
    assert line.most_waiting <= buffer_bytes


def test_a_burst_that_is_lost_whole_does_not_give_the_last_blocks_bearing(connect):
    line, board = connect(1 << 20)
    assert crosses_whole(board, 0)
    frames = count()
    line.fault = lambda: "drop" if next(frames) < 6 else "none"  # five pieces, and their WRITE
    assert crosses_whole(board, 1)


def test_a_line_that_passes_only_short_frames_is_given_up(connect):
    line, board = connect(2048)
    line.cross = lambda frame: frame * (len(frame) < 500)
    with pytest.raises(LinkError, match="too many damaged frames"):
        board.capture(100)
    board.reconnect()
    with pytest.raises(LinkError, match="too many damaged frames"):
        crosses_whole(board, 0)


def test_a_refused_write_leaves_the_link_in_step(connect):
    _, board = connect(2048)
    with pytest.raises(BoardError, match="whole snapshots"):
        board._session.acquire(lib.H2AD_ESTIMATE, {}, bytes(9999))
    assert crosses_whole(board, 0)


def test_the_ids_go_round_within_a_burst(connect):
    _, board = connect(1 << 20)
    board._link._id = 0xFFFF - 8
    board.reconnect()
    assert crosses_whole(board, 0)
    assert board._link._id < 20
    assert board.counters()["failures"] == board.link.retries == 0

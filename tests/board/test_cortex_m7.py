"""The Cortex-M7's budgets. Under QEMU's -icount a nanosecond is an instruction, on any host."""

import re
import subprocess
from itertools import cycle

import numpy as np
import pytest

from pyh2ad import wide_code
from pyh2ad.board import Board, Source
from support.boards import PATIENCE_S
from support.manual import port_symbols
from support.paths import ROOT
from support.qemu import emulated, firmware_image

KB = 1024


@pytest.fixture
def board():
    """Newly booted, so that it draws the same noise whatever ran before."""
    with emulated(firmware_image()) as port, Board(port, timeout=PATIENCE_S) as connected:
        yield connected


def most_instructions(board, count, method, coded=False):
    """Over the whole view, from noise alone to a strong source."""
    most = 0
    for angle, snr_db in zip(np.linspace(-80, 80, count), cycle([-40, -15, -5, 0, 15])):
        board.set_scene([Source(angle, snr_db)])
        board.set_phases(wide_code(board.array) if coded else None)
        block = board.estimate(snapshots=200, method=method, sources=1)
        most = max(most, round(1e9 * block.compute_s))
    return most


def test_a_groups_covariance(board):
    instructions = 1e9 * board.covariance(snapshots=200).compute_s / 3
    print(f"covariance: {instructions:,.0f} instructions a group")
    assert 50_000 < instructions <= 140_000


@pytest.mark.accuracy
@pytest.mark.parametrize(
    ("method", "coded", "budget"),
    [("crlb-ratio", False, 1_500_000), ("likelihood", False, 10**7), ("likelihood", True, 10**7)],
)
def test_an_estimate(board, method, coded, budget, full):
    instructions = most_instructions(board, 100 if full else 5, method, coded)
    print(f"{method}, {'wide code' if coded else 'zero phases'}: {instructions:,} instructions")
    assert 300_000 < instructions <= budget


def test_flash_and_ram(board):
    board.set_scene([Source(angle) for angle in (-50, -20, 10, 40)])
    for method in board.info.methods:
        with board.stream(method=method) as stream:
            next(stream)
        board.estimate(method=method)
    stack = board.counters()["stack_bytes"]
    listing = subprocess.check_output(["arm-none-eabi-size", "-A", firmware_image()], text=True)
    rows = (line.split() for line in listing.splitlines() if line.startswith("."))
    size = {name: int(count) for name, count, _ in rows}
    flash = size[".text"] + size.get(".ARM.exidx", 0) + size.get(".data", 0)
    ram = size.get(".data", 0) + size[".bss"] + stack
    print(f"flash {flash:,} bytes; RAM {ram:,} bytes, of which stack {stack:,}")
    assert flash <= 128 * KB
    assert ram <= 256 * KB
    assert KB < stack <= size[".stack"] - KB


def test_the_image_has_no_heap_and_no_fused_arithmetic():
    listing = subprocess.check_output(["arm-none-eabi-objdump", "-d", firmware_image()], text=True)
    assert "smlald" in listing
    assert not re.search(r"<_?(malloc|sbrk)", listing)
    functions = re.findall(r"<(\S+)>:\n(.*?)\n\n", listing + "\n", re.DOTALL)
    fused = {name for name, code in functions if re.search(r"\tvfn?m[as]", code)}
    assert fused <= {"__aeabi_d2ulz"}  # the library's conversion to an integer, which is exact


def test_a_port_builds_outside_the_tree(tmp_path):
    """As docs/porting.md shows it, with that page's own files."""
    symbols = port_symbols(ROOT / "docs" / "porting.md", tmp_path)
    assert "h2ad_board_poll" in symbols
    assert "h2ad_frontend" not in symbols

"""The Cortex-M7's budgets. Under QEMU's -icount a nanosecond is an instruction, on any host."""

import re
import struct
import subprocess
from collections import Counter
from itertools import cycle, product

import numpy as np
import pytest

from pyh2ad import Flaws, estimate, simulate, wide_code
from pyh2ad.board import Board, LinkError, Source
from support.boards import PATIENCE_S, bits
from support.line_trials import directions
from support.qemu import emulated, firmware_image
from support.stack import deepest_calls, stack_bound

KB = 1024


@pytest.fixture
def board():
    """Newly booted, so that it draws the same noise whatever ran before."""
    with emulated(firmware_image()) as port, Board(port, timeout=PATIENCE_S) as connected:
        yield connected


def instructions_of(board, count, method, coded, sources):
    """Over the whole view, from noise alone to a strong source."""
    board.set_phases(wide_code(board.array) if coded else None)
    for angle, snr_db in zip(np.linspace(-80, 80, count), cycle([-40, -15, -5, 0, 15])):
        board.set_scene([Source(angle, snr_db)])
        yield round(1e9 * board.estimate(snapshots=200, method=method, sources=sources).compute_s)


def test_a_groups_covariance(board):
    instructions = 1e9 * board.covariance(snapshots=200).compute_s / 3
    print(f"covariance: {instructions:,.0f} instructions a group")
    assert 50_000 < instructions <= 140_000


@pytest.mark.accuracy
@pytest.mark.parametrize(
    ("method", "coded", "sources", "budget"),
    [
        ("crlb-ratio", False, 1, 7 * 10**6),
        ("likelihood", False, 1, 7 * 10**6),
        ("likelihood", True, 1, 10**7),
        ("likelihood", True, None, 15 * 10**6),
    ],
)
def test_an_estimate(board, method, coded, sources, budget, full):
    counts = list(instructions_of(board, 100 if full else 5, method, coded, sources))
    print(f"{method}, {coded=}, {sources=}: median {np.median(counts):,.0f}, most {max(counts):,}")
    assert 300_000 < max(counts) <= budget


@pytest.mark.accuracy
@pytest.mark.parametrize(
    ("coded", "sources", "flawless", "millions"),
    [(True, 1, True, 3.5), (True, 1, False, 7.5), (False, 2, True, 4), (False, 2, False, 6)],
)
def test_counting(board, coded, sources, flawless, millions, full):
    """The median at 10 dB, of flawless samples or of the board's own."""
    board.set_phases(wide_code(board.array) if coded else None)
    if flawless:
        board.load_calibration(None)
    counts = []
    for seed, angles in enumerate(directions(1, 50 if full else 3, sources)):
        board.set_scene([Source(angle, 10) for angle in angles])
        sent = simulate(board.array, angles, 10, seed=seed, flaws=Flaws(adc_bits=12))
        block = {"x": sent} if flawless else {"snapshots": 200}
        found = board.estimate(**block, method="likelihood", sources=None)
        counts.append(round(1e9 * found.compute_s))
    print(f"{coded=} {sources=} {flawless=}: median {np.median(counts):,.0f}, most {max(counts):,}")
    assert 300_000 < np.median(counts) <= 1e6 * millions


def section_bytes():
    listing = subprocess.check_output(["arm-none-eabi-size", "-A", firmware_image()], text=True)
    rows = (line.split() for line in listing.splitlines() if line.startswith("."))
    return Counter({name: int(count) for name, count, _ in rows})


def test_flash_and_ram():
    size = section_bytes()
    flash = size[".text"] + size[".ARM.exidx"] + size[".data"]
    ram = size[".data"] + size[".bss"] + size[".stack"]
    print(f"flash {flash:,} bytes; RAM {ram:,} bytes")
    assert flash <= 128 * KB
    assert ram <= 256 * KB


def test_no_chain_of_calls_overflows_the_stack():
    bound = stack_bound(firmware_image())
    print(f"stack: at most {bound:,} bytes")
    assert bound <= section_bytes()[".stack"] <= 18 * KB, deepest_calls(firmware_image())


HARD_BLOCKS = [
    ([-50, -20, 10, 40], {"antenna_phase_deg": 5}),
    ([-55, -41, -30, -12, 3, 17, 33, 52], {}),
    ([-31, 22], {"noise_correlation": 0.5, "noise_db": 3}),
    ([-31, 5, 22], {"dead_channel": 20, "dc_offset": 0.1}),
]


@pytest.mark.parametrize(("angles", "flaws"), HARD_BLOCKS)
def test_a_hard_block_gives_the_hosts_bits_within_the_stack(board, angles, flaws, full):
    board.load_calibration(None)
    x = simulate(board.array, angles, 10, 100, seed=1, flaws=Flaws(adc_bits=16, **flaws))
    # Every method runs the same verdict. That of crlb-ratio has the deepest stack.
    methods = board.info.methods if full else ["crlb-ratio"]
    for method, sources in [*product(methods, [None]), ("likelihood", len(angles))]:
        options = {"method": method, "sources": sources}
        ours = estimate(x, board.array, full_scale=board.info.full_scale, **options)
        assert bits(board.estimate(x, **options).result) == bits(ours)
    stack = board.counters()["stack_bytes"]
    print(f"stack: {stack:,} bytes")
    assert 8 * KB < stack <= stack_bound(firmware_image())


def test_the_image_has_no_heap_and_no_fused_arithmetic():
    listing = subprocess.check_output(["arm-none-eabi-objdump", "-d", firmware_image()], text=True)
    assert "smlald" in listing
    assert not re.search(r"<_?(malloc|sbrk)", listing)
    functions = re.findall(r"<(\S+)>:\n(.*?)\n\n", listing + "\n", re.DOTALL)
    fused = {name for name, code in functions if re.search(r"\tvfn?m[as]", code)}
    assert fused <= {"__aeabi_d2ulz"}  # the library's conversion to an integer, which is exact


def test_the_image_has_no_code_for_what_it_does_not_name():
    symbols = subprocess.check_output(["arm-none-eabi-nm", firmware_image()], text=True)
    assert not re.search(r"h2ad_(series|general|follower|tracker|board_run_alone)", symbols)


def test_an_overflow_of_the_stack_faults(tmp_path):
    """The same image, but with its first stack pointer half way down."""
    image, top = firmware_image().read_bytes(), 0x2000_0000 + 18 * KB
    table = image.index(struct.pack("<I", top), KB)  # past the file's headers
    short = image[:table] + struct.pack("<I", top - 10 * KB) + image[table + 4 :]
    (tmp_path / "short.elf").write_bytes(short)
    with emulated(tmp_path / "short.elf") as port, Board(port, timeout=PATIENCE_S) as board:
        assert board.capture(1).index == 0
        with pytest.raises(LinkError, match="keeps resetting"):
            board.estimate()

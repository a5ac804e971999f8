"""The porting guide's example: a ring of five that runs alone. It is built outside the tree."""

import re
import shutil
import struct
from itertools import cycle

import numpy as np
import pytest

from pyh2ad import Array, estimate
from pyh2ad.board import Board, Source
from pyh2ad.board.header import c_header
from pyh2ad.hil import HilRun
from pyh2ad.live import Follower
from support.boards import PATIENCE_S, bits, patient_board
from support.hil import UNHURRIED, said
from support.manual import examples
from support.native import cmake_build, require, run
from support.paths import ROOT
from support.qemu import emulated, printed_lines

KB = 1024
PORT = ROOT / "firmware_sim" / "ports" / "cortex_m33"
MACHINE = "mps2-an505"
RING = Array.circle(5, 0.4)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    require("arm-none-eabi-gcc", "qemu-system-arm")
    folder = tmp_path_factory.mktemp("ring")
    port = shutil.copytree(PORT, folder / "port")
    return cmake_build(port, folder / "build", f"H2AD_ROOT={ROOT}") / "board.elf"


def test_the_guide_and_the_header_are_the_ports_own():
    assert examples(ROOT / "docs" / "porting.md", "c")[0] == (PORT / "main.c").read_text()
    assert c_header(RING, "ring") == (PORT / "ring.h").read_text()


def test_with_no_host_it_prints_the_hosts_track(image, full):
    blocks = 1000 if full else 200  # without exact_add.c, block 197 differs
    with patient_board(RING, [Source(350, rate=0.5)], seed=7) as board:
        follower = Follower(board, 64, samples=True)
        updates = [follower.step() for _ in range(blocks)]
    ours = [(u.number, t.id, t.angle) for u in updates for t in u.tracks if t.id]
    pattern = r"block (\d+) track (\d+) angle (\S+) bits (\w+)"
    lines = [re.match(pattern, line).groups() for line in printed_lines(image, MACHINE, len(ours))]
    theirs = [(int(b), int(t), *struct.unpack(">d", bytes.fromhex(h))) for b, t, _, h in lines]
    assert theirs == ours
    assert float(lines[-1][2]) == pytest.approx((350 + 0.5 * (blocks - 1)) % 360, abs=1)


def test_flash_and_ram(image):
    """Of the same firmware, linked without the simulated radio."""
    text, data, bss = map(int, run("arm-none-eabi-size", image.with_stem("bare")).split()[6:9])
    symbols = run("arm-none-eabi-nm", image.with_stem("bare"))
    print(f"flash {text + data:,} bytes; RAM {data + bss:,} bytes")
    assert 64 * KB < text + data <= 128 * KB
    assert data + bss <= 48 * KB
    assert not re.search(r"malloc|h2ad_series|h2ad_root_music", symbols)


@pytest.mark.accuracy
def test_a_host_takes_over(image, full):
    with emulated(image, MACHINE) as port, Board(port, timeout=PATIENCE_S) as board:
        hil = HilRun(UNHURRIED)
        assert hil.test(board), said(hil)
        first, second = board.capture(), board.capture()  # two pieces each
        ours = estimate(first.samples, board.array)
        assert bits(board.estimate(first.samples).result) == bits(ours)
        assert (board.estimate(second.samples, samples=True).samples == second.samples).all()
        instructions = []
        for angle, snr_db in zip(
            np.linspace(0, 355, 100 if full else 5), cycle([-40, -15, -5, 0, 15])
        ):
            board.set_scene([Source(angle, snr_db)])
            instructions.append(round(1e9 * board.estimate().compute_s))
        stack = board.counters()["stack_bytes"]
    print(f"median {np.median(instructions):,.0f}, most {max(instructions):,}; stack {stack:,}")
    assert board.link.resets == board.link.damaged == 0

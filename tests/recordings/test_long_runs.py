"""Memory stays flat, as the kernel counts it for the command's own process."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pyh2ad.board import Board, SimulatedBoard, Source

pytestmark = [
    pytest.mark.accuracy,
    pytest.mark.skipif(sys.platform != "linux", reason="memory is read from Linux's /proc"),
]


def started(*arguments):
    command = [sys.executable, "-m", "pyh2ad", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def peak_mb(process):
    """0 once it has ended."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0.0


def test_a_long_recording_is_streamed(tmp_path, full):
    size, peak, blocks = 10**10 if full else 4 * 10**8, 0.0, 0
    with (tmp_path / "a.cf32").open("wb") as sparse:
        sparse.truncate(size)
    with started("estimate", tmp_path / "a.cf32", "--ula", 4, "--json") as process:
        for blocks, _ in enumerate(process.stdout, 1):
            if blocks % 100 == 0:
                peak = max(peak, peak_mb(process))
    (tmp_path / "a.cf32").unlink()
    print(f"\n{size / 1e9:g} GB in {peak:.0f} MB")
    assert (process.returncode, blocks) == (0, size // (4 * 4096 * 8))
    assert 0 < peak < 300


def test_live_keeps_its_memory_and_counts_its_drops(full):
    blocks, peaks = 100_000 if full else 1000, []
    with SimulatedBoard(sources=[Source(0, -15, rate=0.05)], use_socket=True) as simulated:
        options = "--blocks", blocks, "--timeout", 30, "--wait", 30
        with started("live", "--port", simulated.port, *options) as process:
            for count, line in enumerate(process.stdout, 1):
                last = line
                if count % (blocks // 10) == 0:
                    peaks.append(peak_mb(process))
                if count % (2500 if full else 300) == 100:
                    simulated.plug()
        with Board(simulated.port, timeout=30) as board:
            captured = board.estimate().index
    link = json.loads(last)["link"]
    print(
        f"\n{count:,} blocks of {captured:,} captured; {link}; MB: {[round(p, 1) for p in peaks]}"
    )
    assert (process.returncode, count) == (0, blocks)
    assert link["reconnects"] > 0
    assert link["dropped"] == captured - blocks
    assert max(peaks) - peaks[2] < 5

"""Memory stays flat while a busy band is piped in, as the kernel counts it for the command."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support import bands


@pytest.mark.accuracy
@pytest.mark.skipif(sys.platform != "linux", reason="memory is read from Linux's /proc")
def test_memory_is_flat(tmp_path, full):
    seconds, size = (2.0, 1e10) if full else (0.3, 1.5e8)
    rng = np.random.default_rng(6)
    x = bands.receive(rng, bands.twelve(rng, seconds), seconds)
    data = bands.digitise(rng, x, tmp_path / "band.cu8").read_bytes()
    options = "--circle 5 --radius-m 0.26 --frequency 433e6 --sample-rate 2.4e6 --datatype cu8"
    outputs = ["-o", tmp_path / "rows.jsonl", *["--plot", tmp_path / "band.png"] * full]
    command = [sys.executable, "-m", "pyh2ad", "scan", "-", *options.split(), *outputs]
    peaks, repeats = [], int(np.ceil(size / len(data)))
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        for _ in range(repeats):
            process.stdin.write(data)
            status = Path(f"/proc/{process.pid}/status").read_text()
            peaks.append(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6)
    rows = len((tmp_path / "rows.jsonl").read_text().splitlines())
    megabytes = np.round(peaks[:: repeats // 10])
    print(f"\n{repeats * len(data) / 1e9:.3g} GB, {rows} rows; MB: {megabytes}")
    assert process.returncode == 0
    assert rows >= repeats
    assert peaks[-1] < min(peaks[repeats // 4] + 15, 300)

"""Streaming a file into JSON Lines runs nearly as fast as the estimator alone."""

import os
from collections import deque
from pathlib import Path

import numpy as np
import pytest

from pyh2ad import Estimator, HybridArray, open_recording, simulate, wide_code
from pyh2ad.cli import results
from pyh2ad.recordings import write_recording
from pyh2ad.simulation import Flaws

SNAPSHOTS = 160_000


def stream(recording):
    with Path(os.devnull).open("w") as nowhere:
        lines = results.JsonLines(nowhere)
        for found in recording.estimate():
            lines.write(results.records(found))


@pytest.mark.parametrize("adc_bits", [None, 12], ids=["cf32", "ci16"])
@pytest.mark.parametrize("snapshots", [200, 4096])
def test_streaming(race, tmp_path, paper_array, snapshots, adc_bits):
    array = paper_array.with_phases(wide_code(paper_array))
    blocks, flaws = SNAPSHOTS // snapshots, Flaws(adc_bits=adc_bits)
    x = simulate(array, [41], 0, snapshots, seed=1, blocks=blocks, flaws=flaws)
    recording = open_recording(write_recording(tmp_path / "a", x, array, noise_bandwidth=1))
    # The estimator alone has the samples in memory, in the file's order.
    interleaved = np.ascontiguousarray(x.swapaxes(1, 2)).swapaxes(1, 2)
    estimator = Estimator(array)

    race(lambda: stream(recording), lambda: estimator(interleaved), at_least=0.5)


@pytest.mark.parametrize("form", ["results", "json"])
def test_four_channels_in_four_files(race, tmp_path, form):
    array, snapshots = HybridArray.ula(4), 4096
    x = simulate(array, [20], 0, snapshots, seed=1, blocks=2**22 // snapshots).astype(np.complex64)
    paths = [tmp_path / f"ch{channel}.cf32" for channel in range(4)]
    for channel, path in enumerate(paths):
        path.write_bytes(x[:, channel].tobytes())
    recording, estimator = open_recording(paths, array), Estimator(array)
    ours = {"results": lambda: deque(recording.estimate(), 0), "json": lambda: stream(recording)}
    race(ours[form], lambda: estimator(x), at_least=0.6 if form == "json" else 0.7)

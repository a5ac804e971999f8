"""Streaming a file runs nearly as fast as the estimator alone, and faster than plain NumPy."""

import json
import os
from collections import deque
from pathlib import Path

import h5py
import numpy as np
import pytest
import soundfile
from scipy.fft import fft, ifft
from scipy.io import loadmat, savemat

from pyh2ad import Array, Calibration, Estimator, HybridArray, open_recording, simulate, wide_code
from pyh2ad.cli import results
from pyh2ad.recordings import write_recording
from pyh2ad.simulation import Flaws
from support.baseline import grid_music, numpy_baseline
from support.recordings import kraken_frame

SNAPSHOTS, BLOCK = 160_000, 4096
RING = Array.circle(5, 0.4)
MUSIC = grid_music(RING.steering(np.arange(360.0)))


def stream(recording):
    with Path(os.devnull).open("w") as nowhere:
        lines = results.JsonLines(nowhere)
        for found in recording.estimate():
            lines.write(results.records(found))


def plainly(estimate, x, snapshots=BLOCK):
    """NumPy's job on (channels, snapshots) samples: each block's bearings as a line of JSON."""
    with Path(os.devnull).open("w") as nowhere:
        for at in range(0, x.shape[1] - snapshots + 1, snapshots):
            angles = np.ravel(estimate(x[:, at : at + snapshots])).tolist()
            nowhere.write(json.dumps({"sample": at, "angles": angles}) + "\n")


def from_pairs(values, channels, zero=0.0):
    values = values.astype(np.float32, copy=False)
    return (values - zero if zero else values).view(np.complex64).reshape(-1, channels).T


@pytest.mark.parametrize("against", ["the estimator", "NumPy"])
@pytest.mark.parametrize("adc_bits", [None, 12], ids=["cf32", "ci16"])
@pytest.mark.parametrize("snapshots", [200, BLOCK])
def test_streaming(race, tmp_path, paper_array, snapshots, adc_bits, against):
    array = paper_array.with_phases(wide_code(paper_array))
    blocks, flaws = SNAPSHOTS // snapshots, Flaws(adc_bits=adc_bits)
    blocks //= 8 if (against, snapshots) == ("NumPy", 200) else 1
    x = simulate(array, [41], 0, snapshots, seed=1, blocks=blocks, flaws=flaws)
    recording = open_recording(write_recording(tmp_path / "a", x, array, noise_bandwidth=1))
    # The estimator alone has the samples in memory, in the file's order.
    interleaved = np.ascontiguousarray(x.swapaxes(1, 2)).swapaxes(1, 2)
    estimator, baseline = Estimator(array), numpy_baseline(array)

    def in_numpy():
        values = np.fromfile(tmp_path / "a.sigmf-data", x.real.dtype)
        plainly(baseline, from_pairs(values, array.channels), snapshots)

    if against == "NumPy":
        race(lambda: stream(recording), in_numpy, at_least=1)
    else:
        race(lambda: stream(recording), lambda: estimator(interleaved), at_least=0.5)


@pytest.mark.parametrize("form", ["results", "json", "json against NumPy"])
def test_four_channels_in_four_files(race, tmp_path, form):
    array = HybridArray.ula(4)
    x = simulate(array, [20], 0, BLOCK, seed=1, blocks=2**22 // BLOCK).astype(np.complex64)
    paths = [tmp_path / f"ch{channel}.cf32" for channel in range(4)]
    for channel, path in enumerate(paths):
        path.write_bytes(x[:, channel].tobytes())
    recording, estimator = open_recording(paths, array), Estimator(array)

    def in_numpy():
        plainly(numpy_baseline(array), np.array([np.fromfile(path, "c8") for path in paths]))

    if form == "results":
        race(lambda: deque(recording.estimate(), 0), lambda: estimator(x), at_least=0.7)
    elif form == "json":
        race(lambda: stream(recording), lambda: estimator(x), at_least=0.6)
    else:
        race(lambda: stream(recording), in_numpy, at_least=1)


def pairs_of(x):
    return np.ascontiguousarray(x.T).view(np.float32)


def write_hdf5(path, x):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=x, chunks=(1, x.shape[1]), compression="lzf")


def read_hdf5(path):
    with h5py.File(path) as file:
        return file["x"][:]


def write_frames(path, x):
    frames = np.split(x, 4, axis=1)
    path.write_bytes(b"".join(kraken_frame(frame, index=k) for k, frame in enumerate(frames)))


def read_frames(path):
    return np.hstack(np.fromfile(path, "c8").reshape(4, -1)[:, 128:].reshape(4, 5, -1))


# How each is written, and how NumPy or its own library reads it.
FORMATS = {
    "cf32": (lambda p, x: pairs_of(x).tofile(p), lambda p: from_pairs(np.fromfile(p, "f4"), 5)),
    "cu8": (
        lambda p, x: (8 * pairs_of(x) + 128).astype("u1").tofile(p),
        lambda p: from_pairs(np.fromfile(p, "u1"), 5, 127.5),
    ),
    "iqf": (write_frames, read_frames),
    "npy": (np.save, np.load),
    "npz": (lambda p, x: np.savez(p, x=x), lambda p: np.load(p)["x"]),
    "mat": (lambda p, x: savemat(p, {"x": x}), lambda p: loadmat(p)["x"]),
    "h5": (write_hdf5, read_hdf5),
    "wav": (
        lambda p, x: soundfile.write(p, (500 * pairs_of(x)).astype("i2"), 48_000),
        lambda p: from_pairs(soundfile.read(p, dtype="float32")[0], 5),
    ),
}


@pytest.mark.parametrize("format", FORMATS)
def test_each_format(race, tmp_path, format):
    """From the file's name to JSON Lines, for 256 blocks of a ring of five."""
    (write, read), path = FORMATS[format], tmp_path / f"ring.{format}"
    write(path, simulate(RING, [33.0], 10, 256 * BLOCK, seed=2))
    assert MUSIC(read(path)[:, :BLOCK]) == 33
    race(lambda: stream(open_recording(path, RING)), lambda: plainly(MUSIC, read(path)), 1)


def test_fractional_delays(race, tmp_path):
    """Against one transform of each block and its inverse in SciPy, and then MUSIC."""
    delays, path = np.array([0, 3.3, 1.1, 7.4, 2]), tmp_path / "late.cf32"
    x = simulate(RING, [33.0], 10, 256 * BLOCK, seed=3)
    pairs_of(x).tofile(tmp_path / "prompt.cf32")

    def turns(count):
        return np.exp(2j * np.pi * np.outer(delays, np.fft.fftfreq(count))).astype(np.complex64)

    pairs_of(ifft(fft(x) / turns(x.shape[1]))).tofile(path)
    late = open_recording(path, RING.with_calibration(Calibration(np.ones(5), delays=delays)))
    prompt, undone = open_recording(tmp_path / "prompt.cf32", RING), turns(BLOCK)
    assert next(late.estimate()).result.angles == pytest.approx(33, abs=0.3)

    def in_numpy():
        plainly(lambda x: MUSIC(ifft(fft(x) * undone)), from_pairs(np.fromfile(path, "f4"), 5))

    race(lambda: stream(late), in_numpy, 1, undelayed=lambda: stream(prompt))

"""Bare samples: their layouts, the signs of a misreading, and pipes."""

import json
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

from pyh2ad import open_recording
from pyh2ad.recordings import raw
from support.blocks import noise
from support.commands import estimate, pyh2ad, refusal
from support.recordings import ANGLE, ULA, block, encoded, kraken_frame

X = block(3000).astype("c8")


def tone(rng, channels, snapshots, step, cycles, db=10):
    phases = step * np.arange(channels)[:, None] + 2 * np.pi * cycles * np.arange(snapshots)
    return (10 ** (db / 20) * np.exp(1j * phases) + noise(rng, channels, snapshots)).astype("c8")


def test_channel_after_channel(tmp_path):
    X.tofile(path := tmp_path / "a.cf32")
    X.T.tofile(tmp_path / "b.cf32")
    expected = estimate(tmp_path / "b.cf32", "--ula 4 --snapshots 1000")
    found = estimate(path, "--ula 4 --snapshots 1000 --channel-axis 0")
    assert [f["angles"] for f in found] == [pytest.approx(f["angles"]) for f in expected]
    X.reshape(4, 3, 1000).swapaxes(0, 1).tofile(path)
    found = estimate(path, "--ula 4 --frame-length 1000")
    assert [f["angles"] for f in found] == [pytest.approx(f["angles"]) for f in expected]
    path.write_bytes(X.tobytes()[:-8])
    assert "cut short" in refusal("estimate", path, "--ula 4 --channel-axis 0")


def is_refused(path, channels):
    try:
        open_recording(path, {"ula": channels})
    except ValueError as error:
        return "--channel-axis 0" in str(error)
    return False


def test_successive_samples_are_not_taken_for_channels(tmp_path):
    rng, path = np.random.default_rng(41), tmp_path / "a.cf32"
    missed, false = [0, 0], 0
    for trial in range(120):
        channels, snapshots = int(rng.integers(2, 9)), 256 * int(rng.integers(4, 20))
        step, cycles, db = rng.uniform(-3, 3), rng.uniform(-0.5, 0.5), rng.uniform(0, 30)
        x = tone(rng, channels, snapshots, step, cycles, db)
        (x if trial % 2 else x.reshape(channels, -1, 256).swapaxes(0, 1)).tofile(path)
        missed[trial % 2] += not is_refused(path, channels)
        # Every other tone comes from the one direction that mimics successive samples.
        step = step if trial % 2 else 2 * np.pi * cycles / channels
        tone(rng, channels, snapshots, step, cycles, db).T.tofile(path)
        false += is_refused(path, channels)
    assert missed[0] <= 12  # of 60 in frames
    assert missed[1] <= 2  # of 60 whole files
    assert false <= 4  # of 120, half of them mimics


@pytest.mark.parametrize(("datatype", "scale"), [("ci16", 1), ("ci16", 0.01), ("cu8", 0.1)])
def test_integers_read_as_floats(tmp_path, datatype, scale):
    files = [tmp_path / f"ch{channel}.dat" for channel in range(4)]
    for path, x in zip(files, X, strict=True):
        path.write_bytes(encoded(scale * x[None], datatype))
    assert "as integers would be" in refusal("estimate", *files, "--ula 4")
    (found,) = estimate(*files, "--ula 4 --datatype", datatype)
    assert found["angles"] == pytest.approx([ANGLE], abs=0.2)


def test_a_header_is_not_samples(tmp_path):
    (tmp_path / "a.bin").write_bytes(kraken_frame(X))
    assert "--format iqf" in refusal("estimate", tmp_path / "a.bin", "--ula 4 --datatype cf32")


def fifo(path, data):
    os.mkfifo(path)
    threading.Thread(target=path.write_bytes, args=[data], daemon=True).start()
    return path


FRAMES = [kraken_frame(x, index=n + n // 2) for n, x in enumerate(np.split(X, 3, axis=1))]


@pytest.mark.parametrize("length", ["--snapshots 700", ""])
@pytest.mark.parametrize(
    ("data", "options"),
    [
        (encoded(X, "cf32") + b"odd", "--datatype cf32"),
        (encoded(X, "cu8"), "--datatype cu8 --sample-rate 1e3 --track"),
        (X.tobytes(), "--datatype cf32 --channel-axis 0"),
        (X.reshape(4, 3, -1).swapaxes(0, 1).tobytes(), "--datatype cf32 --frame-length 1000"),
        (b"".join(FRAMES), "--format iqf --spacing 0.5 --snapshots 600"),
    ],
    ids=["cf32", "cu8", "planar", "frames", "iqf"],
)
def test_a_pipe_gives_what_a_file_does(tmp_path, monkeypatch, data, options, length):
    monkeypatch.setattr(raw, "_PIECE_BYTES", 5003)
    (tmp_path / "file").write_bytes(data)
    expected = estimate(tmp_path / "file", "--ula 4", options, length)
    found = estimate(fifo(tmp_path / "pipe", data), "--ula 4", options, length)
    assert len(found) == len(expected)
    for ours, theirs in zip(found, expected, strict=True):
        for key in ("block", "sample", "time", "status", "angles"):
            assert ours[key] == pytest.approx(theirs[key])


def test_a_pipe_for_each_channel_and_one_of_numpy(tmp_path):
    pipes = [fifo(tmp_path / f"ch{n}", x.tobytes()) for n, x in enumerate(X)]
    recording = open_recording(pipes, ULA)
    found = np.hstack([np.hstack(batch.samples) for batch in recording.batches(1000)])
    np.testing.assert_array_equal(found, X)
    with pytest.raises(ValueError, match="only once"):
        recording.batches()
    np.save(tmp_path / "a.npy", X)
    piped = fifo(tmp_path / "b.npy", (tmp_path / "a.npy").read_bytes())
    assert estimate(piped, "--ula 4") == estimate(tmp_path / "a.npy", "--ula 4")
    assert pyh2ad("estimate", fifo(tmp_path / "c.cf32", b""), "--ula 4").code == 2


def test_standard_input_is_answered_as_it_arrives_until_ctrl_c():
    line = "-m pyh2ad estimate - --ula 4 --datatype cf32 --snapshots 1000 --json"
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, *line.split()], **pipes) as process:
        watchdog = threading.Timer(60, process.kill)
        watchdog.start()
        for number, x in enumerate(np.split(X, 3, axis=1)):
            process.stdin.write(encoded(x, "cf32"))
            process.stdin.flush()
            row = json.loads(process.stdout.readline())
            assert (row["block"], row["angles"]) == (number, pytest.approx([ANGLE], abs=0.2))
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
        watchdog.cancel()
        assert b"3 blocks: 3 ok" in process.stderr.read()

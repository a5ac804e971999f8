"""A KrakenSDR's frames."""

import numpy as np
import pytest

from pyh2ad import open_recording
from support.commands import estimate, pyh2ad, refusal
from support.recordings import ANGLE, ULA, block, kraken_frame

X, OTHER = block(1200), block(1200, angle=-50)
LINE = "--ula 4 --spacing 0.5"


def written(path, *frames):
    path.write_bytes(b"".join(frames))
    return path


def samples(recording, length):
    return np.hstack([np.hstack(batch.samples) for batch in recording.batches(length)])


def test_only_synchronised_data_gives_bearings(tmp_path):
    path = written(
        tmp_path / "a.iqf",
        kraken_frame(OTHER, kind=3),
        kraken_frame(X[:, :0], kind=1),
        kraken_frame(OTHER, synced=(0, 1)),
        kraken_frame(OTHER, synced=(1, 0)),
        kraken_frame(OTHER, noise_source=1),
        kraken_frame(X, overdrive=4),
    )
    run = pyh2ad("estimate", path, LINE, "--json")
    assert [row["angles"] for row in run.lines] == [pytest.approx([ANGLE], abs=0.2)]
    assert "2.4 MS/s, at 433 MHz" in run.err
    assert "2 noise-source and 2 unsynchronised data" in run.err
    assert "overdriven in 1 frames" in run.err


def test_blocks_run_on_through_frames_unless_one_is_lost(tmp_path):
    stamps = {0: 5000, 1: 5431, 2: 5790, 7: 7800}
    parts = np.split(np.hstack([X, X[:, :400]]), 4, axis=1)
    frames = [
        kraken_frame(part, index=index, time_ms=stamp, rate=1000)
        for part, (index, stamp) in zip(parts, stamps.items(), strict=True)
    ]
    path = written(tmp_path / "a.iqf", *frames)
    rows = estimate(path, LINE, "--snapshots 300")
    assert [row["time"] for row in rows] == [0, 0.3, 0.6, 0.9, 2.8]
    with pytest.warns(UserWarning, match="100 snapshots"):
        found = samples(open_recording(path, ULA), 300)
    np.testing.assert_array_equal(found[:, :1200], X.astype("c8"))
    # Its recorder writes a file a frame, and 10000 comes before 9999 in the alphabet.
    files = [written(tmp_path / f"{9998 + n}.iqf", frame) for n, frame in enumerate(frames)]
    assert estimate(*sorted(files), LINE, "--snapshots 300") == rows


def test_the_noise_source_is_read_on_request(tmp_path):
    early = kraken_frame(X.conj(), kind=3, synced=(0, 0))
    path = written(tmp_path / "a.iqf", early, kraken_frame(OTHER, kind=3), kraken_frame(X))
    recording = open_recording(path, ULA, noise_source=True)
    assert recording.noise_source
    np.testing.assert_array_equal(samples(recording, 1200), OTHER.astype("c8"))
    assert not open_recording(written(path, kraken_frame(X)), ULA, noise_source=True).noise_source


def test_a_ring_says_which_way_it_runs(tmp_path):
    path = written(tmp_path / "a.iqf", kraken_frame(X))
    assert "give --clockwise" in pyh2ad("estimate", path, "--circle 4 --radius-m 0.2").err
    assert "Warning" not in pyh2ad("estimate", path, "--circle 4 --radius-m 0.2 --clockwise").err


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (kraken_frame(X, kind=3), "only 1 noise-source"),
        (kraken_frame(X) + bytes(2000), "none starts at byte 39,424"),
        (kraken_frame(X, version=8), "version 8"),
        (kraken_frame(X) + kraken_frame(X, rate=1e6), "differ in their sample rate"),
        (kraken_frame(X)[:-1], "no synchronised data frame"),
        (kraken_frame(X[:3]), "the recording has 3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_frames(tmp_path, data, cause):
    assert cause in refusal("estimate", written(tmp_path / "a.iqf", data), LINE)


def test_a_last_frame_that_is_cut_short_is_left_out(tmp_path):
    path = written(tmp_path / "a.iqf", kraken_frame(X), kraken_frame(X)[:5000])
    run = pyh2ad("estimate", path, LINE, "--json")
    assert (len(run.lines), "cut short" in run.err) == (1, True)

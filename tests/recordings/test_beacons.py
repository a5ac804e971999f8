"""Pulsed sources, the table that shows them, and compass bearings."""

import csv
import io

import numpy as np
import pytest

from support.commands import estimate, pyh2ad, refusal

LINE = "--ula 5 --spacing 0.4 --sample-rate 25600 --snapshots 256"


def beacons(path, *pulses, blocks=400):
    """Each pulse is its angle, first block and blocks. There are 100 blocks a second."""
    rng = np.random.default_rng(8)
    x = rng.standard_normal((5, 256 * blocks, 2)) @ [1, 1j] / np.sqrt(2) + 0.2
    for angle, first, count in pulses:
        wave = np.exp(0.8j * np.pi * np.arange(5) * np.sin(np.radians(angle)))[:, None]
        x[:, 256 * first : 256 * (first + count)] += (
            3 * wave * np.exp(0.7j * np.arange(256 * count))
        )
    np.save(path, x)
    return path


def fed(*arguments):
    tracks = {}
    for row in estimate(*arguments, LINE, "--track"):
        for track in row["tracks"]:
            tracks.setdefault(track["id"], []).append(track["angle"])
    return tracks


@pytest.mark.parametrize("length", [1, 6])
def test_each_pulsed_beacon_is_one_track(tmp_path, length):
    pulses = [(21 + first / 100, first, length) for first in range(5, 400, 90)]
    pulses += [(2, first, length) for first in range(50, 400, 90)]
    tracks = fed(beacons(tmp_path / "a.npy", *pulses))
    assert [angles[-1] for angles in tracks.values()] == pytest.approx([24.65, 2], abs=1)
    assert all(np.ptp(angles) < 6 for angles in tracks.values())


def test_coasting_is_in_seconds(tmp_path):
    path = beacons(tmp_path / "a.npy", (21, 0, 10), (21, 110, 10), (21, 320, 10))
    assert [len(fed(path, f"--coast {seconds}")) for seconds in (0, 1.5, 2.5)] == [3, 2, 1]
    assert "sample rate" in refusal("estimate", path, "--ula 5 --track --coast 1")
    assert "needs --track" in refusal("estimate", path, LINE, "--coast 1")


def test_the_table_folds_empty_runs_and_sums_up_each_track(tmp_path):
    path = beacons(tmp_path / "a.npy", (21, 100, 10), (21, 300, 10))
    table, summary = pyh2ad("estimate", path, LINE, "--track --heading 10").out.split("\n\n")
    rows = table.splitlines()
    assert 1 + 20 + 3 <= len(rows) < 30
    assert rows[12].split()[:2] == ["110", "1.100000"]
    assert rows[12].endswith("190 blocks with no source, to block 299")
    (row,) = summary.splitlines()[1:]
    assert list(map(float, row.split()[:7])) == pytest.approx(
        [1, 1.02, 3.09, 18, 21, 0, 349], abs=0.3
    )
    assert "mean angle" in pyh2ad("estimate", path, LINE, "--track --json").err


def test_the_compass_is_the_heading_less_the_angle(tmp_path):
    path = beacons(tmp_path / "a.npy", (21, 0, 4), blocks=4)
    *_, row = estimate(path, LINE, "--track --heading 100 --station=-33.9,151.2")
    assert row["compass"] == [pytest.approx(100 - row["angles"][0])]
    assert row["compass_behind"] == [pytest.approx(301, abs=0.5)]
    assert row["tracks"][0]["compass"] == pytest.approx(79, abs=0.5)
    assert row["station"] == [-33.9, 151.2]
    *_, last = csv.DictReader(
        io.StringIO(pyh2ad("estimate", path, LINE, "--heading 100 --csv").out)
    )
    assert float(last["compass"]) == row["compass"][0]
    assert "needs --heading" in refusal("estimate", path, LINE, "--station 1,2")
    assert "latitude" in refusal("estimate", path, LINE, "--heading 0 --station 151,-33")
    pyh2ad("simulate", tmp_path / "b", "--grid 3x3 --angles 250,40 --snr-db 20 --seed 1")
    assert estimate(tmp_path / "b", "--heading 0")[0]["compass"] == [pytest.approx(110, abs=0.5)]

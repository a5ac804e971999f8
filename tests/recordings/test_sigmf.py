"""The corners of SigMF's specification, and antennas that are selected with their places."""

import tarfile

import numpy as np
import pytest

from support.commands import estimate, pyh2ad, refusal
from support.recordings import ANGLE, block, sigmf

X = block(1200)


def angles(*arguments):
    return [angle for found in estimate(*arguments) for angle in found["angles"]]


def about(*values):
    return pytest.approx(values, abs=0.4)


def test_two_folders_of_an_archive_hold_the_same_names(tmp_path):
    with tarfile.open(path := tmp_path / "a.sigmf", "w") as archive:
        for name, x in (("near", X), ("far", X.conj())):
            (folder := tmp_path / name).mkdir()
            sigmf(folder / "run", x, core__dataset="iq.bin", core__metadata_only=True)
            (folder / "run.sigmf-data").rename(folder / "iq.bin")
            archive.add(folder, name)
    assert "'near/run', 'far/run'" in refusal("estimate", path, "--ula 4")
    assert angles(path, "--ula 4 --variable far/run") == about(-ANGLE)
    assert angles(path, "--ula 4 --variable near") == about(ANGLE)


def times(tmp_path, *captures):
    captures = [{"core:sample_start": 400 * n} | capture for n, capture in enumerate(captures)]
    meta = sigmf(tmp_path / "a", X, captures=captures, core__sample_rate=100)
    return [row["time"] for row in estimate(meta, "--ula 4 --spacing 0.5")]


def test_captures_that_differ_in_nothing_are_one(tmp_path):
    index, clock, tuned = "core:global_index", "core:datetime", {"core:frequency": 1e9}
    assert times(tmp_path, tuned, {}, tuned) == [0]
    assert times(tmp_path, {index: 50}, {index: 450}, {}) == [0]
    assert times(tmp_path, {}, {index: 400}, {index: 1000}) == [0, 10]
    assert times(tmp_path, {}, {}, {"vendor:gain": 3}) == [0, 8]
    moments = "2016-12-31T23:59:52Z", "2016-12-31T23:59:56Z", "2016-12-31T23:59:60.5Z"
    assert times(tmp_path, *({clock: moment} for moment in moments)) == [0, 8.5]


def test_a_collection_is_aligned_by_its_global_indices(tmp_path):
    def written(starts):
        for channel, start in enumerate(starts):
            # One channel also loses 100 snapshots in the middle.
            kept = np.r_[start % 100 : 600, 600 + 100 * (channel == 2) : 1200]
            captures = [{"core:global_index": start}]
            if channel == 2:
                captures.append({"core:sample_start": 600 - start, "core:global_index": 700})
            yield sigmf(tmp_path / f"c{channel}", X[channel, kept][None], captures=captures)

    rows = estimate(*written([0, 37, 5, 80]), "--ula 4")
    assert [(row["sample"], row["status"]) for row in rows] == [(80, "ok"), (700, "ok")]
    assert [row["angles"][0] for row in rows] == about(ANGLE, ANGLE)
    assert "in common" in refusal("estimate", *written([0, 37, 5, 9000]), "--ula 4")


def test_whole_numbers_may_have_a_point(tmp_path):
    meta = sigmf(tmp_path / "a", X, pyh2ad__snapshots=600.0, pyh2ad__array={"ula": 4.0})
    assert angles(meta) == about(ANGLE, ANGLE)


def test_an_extension_that_is_needed_and_unknown(tmp_path):
    for optional in (True, False):
        listed = [{"name": "scrambled", "version": "1.0.0", "optional": optional}]
        run = pyh2ad("estimate", sigmf(tmp_path / "a", X, core__extensions=listed), "--ula 4")
        assert (run.code, "'scrambled'" in run.err) == ((0, False) if optional else (2, True))


def test_a_calibration_signal_has_no_bearing(tmp_path):
    meta = sigmf(tmp_path / "a", X, captures=[{"spatial:calibration": {"caltype": "xcorr"}}])
    assert "only a calibration signal" in refusal("estimate", meta, "--ula 4")
    assert pyh2ad("calibrate", meta, "--ula 4 --splitter -o", tmp_path / "c.toml").code == 0


@pytest.mark.parametrize("options", ["--ula 4", "--ula 8", "", "--ula 4 --spacing 0.5"])
def test_every_other_antenna_of_a_line(tmp_path, options):
    pyh2ad("simulate", tmp_path / "a", "--ula 8 --spacing 0.25 --angles 20 --snr-db 20 --seed 1")
    assert angles(tmp_path / "a", "--channels 0,2,4,6", options) == about(20)


def test_any_antennas_keep_their_places(tmp_path):
    line = "--ula 8 --spacing 0.3 --steer 10"
    pyh2ad("simulate", tmp_path / "a", line, "--angles 20 --snr-db 20 --seed 1")
    assert angles(tmp_path / "a", "--channels 1,2,5,7") == about(20)
    assert "no uniform line" in refusal("estimate", tmp_path / "a", "--ula 4 --channels 1,2,5,7")
    ring = "--circle 5 --radius 0.35"
    for name in ("b", "b.npy"):
        pyh2ad("simulate", tmp_path / name, ring, "--angles 250 --snr-db 25 --seed 1")
    assert angles(tmp_path / "b", "--channels 0,1,3,4") == about(250)
    assert angles(tmp_path / "b.npy", ring, "--channels 0,1,3,4") == about(250)
    pyh2ad("simulate", tmp_path / "c", "--subarray-sizes 3 --subarrays 8 --seed 1")
    assert "not single antennas" in refusal("estimate", tmp_path / "c", "--channels 0,2,4,6")

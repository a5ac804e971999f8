"""Larger files that the release wrote, which lie beside the checkout, read as they should."""

import pytest

from pyh2ad import open_recording
from support.commands import estimate
from support.paths import SHARED

FILES = SHARED / "released" / "6e2c336"
pytestmark = pytest.mark.skipif(not FILES.exists(), reason=f"the files are not at {FILES}")


def assert_read(results, blocks, angles, within):
    assert [found["status"] for found in results] == ["ok"] * blocks
    assert [found["angles"] for found in results] == [pytest.approx(angles, abs=within)] * blocks


def test_a_hybrid_recording():
    assert_read(estimate(FILES / "hybrid.sigmf-meta"), 2, [-20, 30], 0.2)


def test_a_live_recording_whose_phases_change():
    assert_read(estimate(FILES / "live.sigmf-meta"), 6, [12], 0.2)
    assert len({batch.array for batch in open_recording(FILES / "live.sigmf-meta").batches()}) > 1


def test_a_recording_stays_narrowband_whatever_its_rate():
    assert_read(estimate(FILES / "narrow.sigmf-meta"), 1, [41], 0.05)


def test_a_vector_sensors_archive():
    (found,) = estimate(FILES / "vector.sigmf.gz")
    assert (found["status"], found["angles"]) == ("ok", [pytest.approx([40, 20], abs=2)])


@pytest.mark.parametrize(
    "options",
    [("--array", FILES / "array.toml"), ("--ula 8 --calibration", FILES / "calibration.toml")],
    ids=["array", "calibration"],
)
def test_a_calibration(options):
    assert_read(estimate(FILES / "uncalibrated.npy", "--frequency 2.4e9", *options), 1, [-37], 0.3)

"""A receiver's DC makes no bearing and no track, and spoils none."""

import json

import numpy as np
import pytest
from scipy.signal.windows import tukey

from pyh2ad import HybridArray, open_recording
from pyh2ad.analysis.conditioning import Band
from pyh2ad.array_files import load_calibration
from support.blocks import block, noise
from support.commands import estimate, pyh2ad
from support.recordings import ANGLE, sigmf

ULA = HybridArray.ula(8)
BAND = "--sample-rate 1 --bandwidth"


def received(angles, dc, blocks=1, snr_db=10):
    """Blocks of 1,024 snapshots, end to end. Noise has a power of 1."""
    return block(np.random.default_rng(3), ULA, angles, snr_db, 1024 * blocks) + dc


def saved(folder, x):
    np.save(folder / "a.npy", x)
    return folder / "a.npy", "--ula 8 --snapshots 1024"


@pytest.mark.parametrize("centre", [0, 0.04, 0.3, -0.45])
def test_a_band_keeps_dc_constant_and_the_covariance_that_of_its_bins(centre):
    band, x = Band(500, centre, 0.1), noise(np.random.default_rng(1), 1, 3, 500)
    (passed,) = band(np.full((1, 1, 500), 2 - 1j), remove_dc=False)[0]
    np.testing.assert_allclose(passed, passed.mean(), rtol=1e-6)
    bins = np.fft.fft(x[0] * tukey(1001, 0.5)[1::2])[:, band.bins]
    (ours,) = band(x, remove_dc=False)
    ours, theirs = (z @ z.conj().T / np.vdot(z, z) for z in (ours, bins))
    np.testing.assert_allclose(ours, theirs, atol=1e-12)


@pytest.mark.parametrize("channels", [2, 4, 16])
@pytest.mark.parametrize("band", [{}, {"sample_rate": 1, "bandwidth": 0.2}])
def test_dc_does_not_make_white_noise_look_filtered(tmp_path, channels, band):
    rng, array = np.random.default_rng(2), HybridArray.ula(channels)
    x = block(rng, array, np.linspace(-50, 50, channels - 1), 10, 16384)
    np.save(tmp_path / "a.npy", x + 3 * noise(rng, channels, 1))
    assert open_recording(tmp_path / "a.npy", array, **band).measured_bandwidth == 1


@pytest.mark.parametrize("band", ["", f"{BAND} 0.3"])
@pytest.mark.parametrize("datatype", ["cf32_le", "ci16_le"])
def test_dc_can_be_kept_or_removed_by_hand(tmp_path, band, datatype):
    meta = sigmf(tmp_path / "a", received([ANGLE], 2 + 1j) / 50, datatype)
    for options, truth in [("--keep-dc", [0, ANGLE]), ("--remove-dc", [ANGLE])]:
        (found,) = estimate(meta, "--ula 8", band, options)
        assert (found["status"], found["angles"]) == ("ok", pytest.approx(truth, abs=0.3))
        assert not any(found["constant"])


def test_a_replay_keeps_dc_if_live_did(tmp_path):
    assert pyh2ad("live --ula 8 --blocks 1 --keep-dc --record", tmp_path / "a").code == 0
    fields = json.loads((tmp_path / "a.sigmf-meta").read_bytes())["global"]
    assert fields["pyh2ad:estimator"] == {"keep_dc": True}
    (found,) = open_recording(tmp_path / "a").estimate()
    assert found.estimator(received([], 2)).status == "ok"


def test_a_constant_calibrates_if_it_is_kept(tmp_path):
    gains = np.exp(1j * np.random.default_rng(5).uniform(-3, 3, 8))
    path, _ = saved(tmp_path, received([], 30 * gains[:, None]))
    run = pyh2ad("calibrate", path, "--ula 8 --splitter --keep-dc -o", tmp_path / "c.toml")
    assert run.code == 0, run.err
    ratios = np.array(load_calibration(tmp_path / "c.toml").gains) / gains
    np.testing.assert_allclose(ratios, ratios[0], rtol=0.01)


def test_a_band_of_a_few_bins_loses_its_dc_unless_it_is_kept(tmp_path):
    options = *saved(tmp_path, received([], 5, blocks=20)), f"{BAND} 0.006"
    assert {found["status"] for found in estimate(*options)} == {"no-signal"}
    kept = [found["angles"] for found in estimate(*options, "--keep-dc --sources 1")]
    np.testing.assert_allclose(kept, 0, atol=0.3)

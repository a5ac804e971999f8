"""Geometry, frequency, captures and filtered noise."""

import json
from itertools import product

import numpy as np
import pytest
from scipy.signal import firwin, oaconvolve

from pyh2ad import Calibration, HybridArray, VectorSensor, open_recording, simulate
from pyh2ad.array_files import save_calibration
from pyh2ad.base.samples import as_pairs
from support.commands import estimate, pyh2ad, refusal
from support.recordings import ANGLE, ULA, WAVELENGTH_AT_1_GHZ, along_y, block, geometry, sigmf

X = block()


def angles(*arguments):
    return [angle for found in estimate(*arguments) for angle in found["angles"]]


def about(*values, within=0.3):
    return pytest.approx(values, abs=within)


@pytest.mark.parametrize("places", [(0, 1, 2, 3), (1.5, 0.5, -0.5, -1.5), (2, 0, 3, 1)])
def test_an_emitter_toward_plus_y_has_a_negative_azimuth_and_a_positive_angle(tmp_path, places):
    # A wave from +Y reaches the elements of larger Y first.
    x = X[np.argsort(np.argsort(places))]
    capture = along_y(*places) | {"spatial:emitter_bearing": {"azimuth": 360 - ANGLE}}
    run = pyh2ad("estimate", sigmf(tmp_path / "a", x, captures=[capture]), "--json")
    assert run.lines[0]["angles"] == about(ANGLE)
    assert run.lines[0]["truth"] == about(ANGLE, within=1e-9)
    assert "toward +Y" in run.err


def test_a_collection_with_geometry_and_phase_offsets(tmp_path):
    for channel, offset in enumerate([0, 170, -60, 95]):
        x = X[channel : channel + 1] * np.exp(1j * np.radians(offset))
        capture = {"core:frequency": 1e9, "spatial:phase_offset": offset}
        sigmf(tmp_path / f"c{channel}", x, captures=[capture], spatial__channel_index=channel)
    streams = [[f"c{channel}", ""] for channel in (2, 0, 3, 1)]
    fields = {"core:streams": streams} | along_y(0, 1, 2, 3)
    (tmp_path / "a.sigmf-collection").write_text(json.dumps({"collection": fields}))
    assert angles(tmp_path / "a.sigmf-collection") == about(ANGLE)


@pytest.mark.parametrize(
    ("points", "name"),
    [
        ([(0.1, 0, 0), (0, 0.1, 0), (-0.1, 0, 0), (0, -0.1, 0)], "a circular array"),
        ([(0, 0, 0), (0, 0.1, 0), (0, 0.2, 0), (0, 0, 0.1)], "a planar array"),
        ([(0, 0, 0), (0.1, 0, 0), (0, 0.1, 0), (0, 0, 0.1)], "a three-dimensional array"),
        ([(0, 0, 0), (0, 0.1, 0), (0, 0.4, 0), (0, 0.6, 0)], "an unevenly spaced line"),
    ],
)
def test_a_line_is_refused_by_the_name_of_the_geometry(tmp_path, points, name):
    meta = sigmf(tmp_path / "a", X, captures=[geometry(points) | {"core:frequency": 1e9}])
    assert name in refusal("estimate", meta, "--ula 4 --spacing 0.5")


def test_a_uniform_line_can_be_selected_from_another_geometry(tmp_path):
    meta = sigmf(tmp_path / "a", X, captures=[along_y(0, 1, 2, 7)])
    assert angles(meta, "--channels 0-2") == about(ANGLE, within=0.5)


def test_spacing_in_metres(tmp_path):
    x = block(array=HybridArray.ula(4, spacing=0.3))
    metres = f"--ula 4 --spacing-m {0.3 * WAVELENGTH_AT_1_GHZ}"
    np.save(tmp_path / "a.npy", x)
    assert "needs the frequency" in refusal("estimate", tmp_path / "a.npy", metres)
    assert angles(tmp_path / "a.npy", metres, "--frequency 1e9") == about(ANGLE, within=0.5)
    meta = sigmf(tmp_path / "a", x, captures=[{"core:frequency": 1e9}])
    assert "1000 MHz but has no geometry" in refusal("estimate", meta, "--ula 4")
    assert angles(meta, metres) == angles(meta, "--ula 4 --spacing 0.3")


def test_no_block_spans_a_retune(tmp_path):
    x = np.hstack([block(300), block(500, array=HybridArray.ula(4, spacing=0.25))])
    captures = [
        along_y(0, 1, 2, 3) | {"core:datetime": "2026-01-01T00:00:00Z"},
        {"core:sample_start": 300, "core:frequency": 5e8, "core:datetime": "2026-01-01T00:00:07Z"},
    ]
    meta = sigmf(tmp_path / "a", x, captures=captures, core__sample_rate=100)
    assert angles(meta) == about(ANGLE, ANGLE, within=0.5)
    assert "500 to 1000 MHz" in refusal("estimate", meta, "--spacing 0.5")
    found = estimate(meta, "--snapshots 200")
    assert [(f["sample"], f["time"]) for f in found] == [(0, 0), (300, 7), (500, 9)]


def test_calibration_captures_are_left_out(tmp_path):
    captures = [{"spatial:calibration": {"caltype": "xcorr"}}, {"core:sample_start": 256}]
    meta = sigmf(tmp_path / "a", np.hstack([block(angle=0), X]), captures=captures)
    assert angles(meta, "--ula 4") == about(ANGLE)


def test_a_calibration_applies_at_its_own_frequency(tmp_path):
    gains = np.exp(1j * np.array([0, 3, -2, 1]))
    save_calibration(Calibration(gains, 1e9), tmp_path / "c.toml")
    meta = sigmf(tmp_path / "a", gains[:, None] * X, captures=[along_y(0, 1, 2, 3)])
    assert angles(meta, "--calibration", tmp_path / "c.toml") == about(ANGLE)
    message = refusal("estimate", meta, "--frequency 9e8 --calibration", tmp_path / "c.toml")
    assert "calibrate again" in message


def test_the_default_block_length(tmp_path):
    for snapshots, starts in ((4096, [0]), (9000, [0, 4096])):
        np.save(tmp_path / "a.npy", block(snapshots))
        assert [found["sample"] for found in estimate(tmp_path / "a.npy", "--ula 4")] == starts


def filtered(x, share, centre=0.0):
    taps = firwin(255, share, window=("kaiser", 9)) * np.exp(2j * np.pi * centre * np.arange(255))
    return oaconvolve(x, taps[None].astype(x.dtype), axes=-1)[:, 256 : x.shape[1]]


def transmitter(angle, snr_db, centre, snapshots, seed, array=ULA):
    """It fills 4% of the sample rate, and has this SNR there."""
    x = simulate(array, [angle], np.inf, snapshots + 256, seed)
    return 10 ** (snr_db / 20) * filtered(x, 0.04, centre)


def test_a_band_picks_one_transmitter_beside_one_50_db_stronger(tmp_path):
    x = simulate(ULA, [], 0, 4096, 1) + transmitter(-40, 60, 0.1, 4096, 2)
    np.save(tmp_path / "a.npy", x + transmitter(ANGLE, 10, 0.16, 4096, 3))
    options = tmp_path / "a.npy", "--ula 4 --sample-rate 1e6 --bandwidth 40e3"
    (found,) = estimate(*options, "--offset 160e3")
    assert (found["status"], found["angles"]) == ("ok", about(ANGLE, within=1))
    assert found["snr_db"] == about(10, within=1.5)
    assert angles(*options, "--offset 100e3") == about(-40)
    assert angles(*options, "--offset -100e3 --conjugate") == about(40)
    assert estimate(*options, "--offset -300e3")[0]["status"] == "no-signal"
    assert "not within" in refusal("estimate", *options, "--offset 2.4e9")
    assert "--snapshots 100" in refusal("estimate", *options, "--snapshots 32")


def statuses(recording, snapshots):
    return np.concatenate([found.result.status for found in recording.estimate(snapshots)])


@pytest.mark.accuracy
@pytest.mark.parametrize("widths", [[None], [0.1, 0.5, 0.8]], ids=["band", "radio"])
def test_filtered_noise_is_no_signal(tmp_path, gate, widths):
    """These blocks must be samples, which are slow, so the quick run pools the cases."""
    cases, path = (
        list(product([ULA, HybridArray.ula(16), VectorSensor()], widths)),
        tmp_path / "a.npy",
    )
    for blocks, seed in gate.rounds(7102, least=50 * len(cases), full=2000 * len(cases)):
        for number, (array, width) in enumerate(cases):
            snapshots = 1024 * (blocks // len(cases))
            x = simulate(array, [], 0, snapshots + 256, seed=seed + number)
            np.save(path, x[:, 256:] if width is None else filtered(x, width))
            band = {"sample_rate": 1, "bandwidth": 0.1, "offset": 0.2} if width is None else {}
            found = statuses(open_recording(path, array, **band), 1024)
            case = f", {array.channels} channels, width {width or 0.1}" * gate.full
            gate.share(f"not no-signal{case}", found != "no-signal", 0.002)
            path.unlink()


@pytest.mark.accuracy
@pytest.mark.parametrize("how", ["band", "radio"])
def test_std_counts_the_effective_snapshots(tmp_path, full, how):
    blocks = 2000 if full else 200
    x = simulate(ULA, [ANGLE], 5, 1024 * blocks + 256, seed=7202)
    np.save(tmp_path / "a.npy", x[:, 256:] if how == "band" else filtered(x, 0.1))
    band = {"sample_rate": 1, "bandwidth": 0.1} if how == "band" else {}
    batches = list(open_recording(tmp_path / "a.npy", ULA, **band).estimate(1024, sources=1))
    errors = np.concatenate([(b.result.angles - ANGLE) / b.result.std for b in batches])
    print(f"\n{how}: the real error is {np.sqrt(np.mean(errors**2)):.2f} of std")
    (tmp_path / "a.npy").unlink()
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("signal", ["tone", "gaussian"])
@pytest.mark.parametrize(
    ("channels", "sources", "snr_db"), [(4, 3, 20), (48, 6, 0), (8, 1, np.inf)]
)
@pytest.mark.parametrize("snapshots", [64, 200, 5000])
def test_sources_do_not_make_white_noise_look_filtered(
    tmp_path, signal, channels, sources, snr_db, snapshots
):
    array = HybridArray.ula(channels)
    np.save(
        tmp_path / "a.npy",
        simulate(array, np.linspace(-50, 50, sources), snr_db, snapshots, 3, signal=signal),
    )
    assert open_recording(tmp_path / "a.npy", array).measured_bandwidth == 1


@pytest.mark.parametrize("options", ["", "--remove-dc", "--conjugate"])
def test_clipping_of_8_bit_samples_is_reported(tmp_path, options):
    codes = np.clip(np.rint(as_pairs(X.T) * 400 + 127.5), 0, 255).astype(np.uint8)
    codes.tofile(tmp_path / "a.cu8")
    (found,) = estimate(tmp_path / "a.cu8", "--ula 4", options)
    assert found["clipped"] == pytest.approx(np.isin(codes, (0, 255)).any(axis=2).mean())
    assert found["clipped"] > 0.1


@pytest.mark.parametrize("kind", ["i2", "f8"])
def test_clipping_of_right_justified_samples_is_reported(tmp_path, kind):
    codes = np.clip(np.rint(as_pairs(X) * 4000), -2048, 2047)
    np.save(tmp_path / "a.npy", codes.astype(kind))
    (found,) = estimate(tmp_path / "a.npy", "--ula 4")
    assert found["clipped"] == pytest.approx((abs(codes) >= 2047).any(axis=2).mean())
    assert found["clipped"] > 0.01

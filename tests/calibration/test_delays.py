"""Delays and passbands: measuring them, undoing them, and whose gains they are."""

import math
import os
import pickle
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pyh2ad import (
    Array,
    Calibration,
    Estimator,
    calibrate,
    estimate,
    open_recording,
    scan,
    simulate,
)
from pyh2ad.array_files import load_calibration, save_calibration
from pyh2ad.estimation.alignment import Alignment
from pyh2ad.sensors.reading import Reading
from support import commands
from support.arrays import level, plane_waves, ring, turn
from support.blocks import noise, to_int16
from support.commands import pyh2ad, refusal
from support.recordings import kraken_frame, sigmf
from support.timing import Radio, slipped, tone, wide

RING, PLACES = Array.circle(5, 0.4), ring(5, 0.4)
OPTIONS = "--circle 5 --radius 0.4 --sample-rate 2.4e6 --frequency 433e6"
WAVE = plane_waves(PLACES, level(np.array([131.0])))
RNG = np.random.default_rng(0)
RADIO = Radio(RNG)
NOISE = RADIO.split(wide(RNG, 20_000))
CALIBRATION = calibrate(NOISE, RING, splitter=True, frequency=433e6, sample_rate=2.4e6)
CALIBRATED = RING.with_calibration(CALIBRATION)
SIGNAL = RADIO(WAVE * wide(RNG, 14_000), 20)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_calibration(CALIBRATION, "delays.toml")


def assert_right(found, blocks=None):
    assert [row["status"] for row in found] == ["ok"] * (blocks or max(len(found), 1))
    assert np.abs(np.array([row["angles"] for row in found]) - 131).max() < 0.3


def tone_at(radio, cycles, count=9000):
    return radio(WAVE * tone(count, cycles), 15)


@pytest.mark.parametrize(
    ("signal", "snr_db", "limit"),
    [
        (lambda rng, n: wide(rng, n), 20, 0.002),
        (lambda rng, n: wide(rng, n), 0, 0.02),
        (lambda rng, n: wide(rng, n), 100, 0.002),
        (lambda rng, n: wide(rng, n, 0.2, 0.3), 20, 0.01),
        (lambda rng, n: wide(rng, n) + 30 * tone(n, 0.11), 10, 0.01),
    ],
    ids=["white", "weak", "clean", "a third", "with a spur"],
)
@pytest.mark.parametrize("channels", [2, 5])
def test_delays_are_measured(signal, snr_db, limit, channels):
    rng = np.random.default_rng(channels)
    radio = Radio(rng, channels, most=2000)
    x = radio.split(signal(rng, 40_000), snr_db)
    found = calibrate(x, Array.line(range(channels)), splitter=True)
    assert found.delays == pytest.approx(radio.delays, abs=limit)
    assert found.passband is None
    ratios = found.response([0.2])[:, 0] * found.gains / radio.response([0.2])[:, 0]
    assert np.abs(np.angle(ratios / ratios[0])).max() < 0.03


def test_aligned_channels_get_none_and_whole_samples_stay_whole():
    radio = Radio(np.random.default_rng(1), most=0)
    found = calibrate(radio.split(wide(radio.rng, 20_000)), RING, splitter=True)
    assert found == Calibration(found.gains)
    radio.delays += [0, 3, -40, 0, 1]
    found = calibrate(radio.split(wide(radio.rng, 20_000)), RING, splitter=True)
    assert found.delays == (0, 3, -40, 0, 1)


def test_filters_that_differ_are_undone():
    radio = Radio(np.random.default_rng(2), ripple=0.15)
    found = calibrate(radio.split(wide(radio.rng, 60_000)), RING, splitter=True)
    cycles = np.linspace(-0.45, 0.45, 37)
    ratios = found.response(cycles) * np.c_[list(found.gains)] / radio.response(cycles)
    assert np.abs(ratios / ratios.mean(axis=0) - 1).max() < 0.02
    save_calibration(found, "cal.toml")
    assert load_calibration("cal.toml") == found
    result = estimate(tone_at(radio, -0.37), RING.with_calibration(found))
    assert (result.status, *result.angles) == ("ok", pytest.approx(131, abs=0.3))


def test_a_waves_own_delays_are_not_the_channels():
    """At a sample rate of a fifth of the frequency it takes 0.15 samples to cross the ring."""
    radio = Radio(np.random.default_rng(3), most=5)
    scales = 1 + 0.2 * np.fft.fftfreq(20_000)
    turns = PLACES @ [np.cos(np.radians(131)), np.sin(np.radians(131)), 0]
    x = np.fft.ifft(noise(radio.rng, 20_000) * np.exp(2j * np.pi * np.outer(turns, scales)))
    x *= np.sqrt(20_000)
    found = calibrate(radio(x, 20), RING, 131, frequency=1e9, sample_rate=2e8)
    assert found.delays == pytest.approx(radio.delays, abs=0.003)
    radio.delays[:] = 0
    assert calibrate(radio(x, 20), RING, 131, frequency=1e9, sample_rate=2e8).delays is None


def test_a_deaf_channel_is_named():
    x = NOISE.copy()
    x[3] = noise(RNG, x.shape[1])
    with pytest.raises(ValueError, match="too little signal reaches channel 3"):
        calibrate(x, RING, splitter=True)


def test_every_form_of_block_is_aligned():
    x = SIGNAL[:, :4000]
    estimator = pickle.loads(pickle.dumps(Estimator(CALIBRATED)))
    for form in x, x.T, x.astype("c8"), to_int16(x), x[:, :700]:
        found = estimator(form)
        assert (found.status, *found.angles) == ("ok", pytest.approx(131, abs=0.4))
    assert estimator(np.array([x, x])).angles == pytest.approx(np.full((2, 1), 131), abs=0.1)
    spectrum = Estimator(CALIBRATED, "music", 1).spectrum(x)
    assert spectrum.angles[spectrum.level_db.argmax()] == pytest.approx(131, abs=0.2)
    loud = np.clip(to_int16(x).astype(int) * 4, -32768, 32767).astype(np.int16)
    assert estimator(loud).clipped == estimate(loud, RING).clipped > 0


def test_what_cannot_undo_delays_refuses_them():
    with pytest.raises(ValueError, match="need blocks of at least"):
        estimate(SIGNAL[:, :200], CALIBRATED)
    with pytest.raises(ValueError, match="a simulation takes no delays"):
        simulate(CALIBRATED, [0])
    with pytest.raises(ValueError, match="a board takes no delays"):
        CALIBRATION.gains_for("a board")
    x = tone_at(RADIO, 0.25) - RADIO.dc
    with pytest.raises(ValueError, match=r"calibration\.at"):
        Estimator(CALIBRATED).from_covariance(x @ x.conj().T, 9000)
    narrow = Estimator(RING.with_calibration(CALIBRATION.at(0.25)))
    assert narrow.from_covariance(x @ x.conj().T, 9000).angles == pytest.approx([131], abs=0.2)


def test_a_noise_source_calibrates_the_whole_band():
    np.save("noise.npy", NOISE)
    run = pyh2ad("calibrate noise.npy --splitter -o cal.toml", OPTIONS)
    printed = [float(line.split()[-1]) for line in run.out.splitlines()[1:]]
    assert printed == pytest.approx(RADIO.delays, abs=0.003)
    for offset in -1100e3, 13e3, 700e3:
        np.save("x.npy", tone_at(RADIO, offset / 2.4e6))
        for band in "", f"--offset {offset} --bandwidth 25e3":
            assert_right(commands.estimate("x.npy --calibration cal.toml", OPTIONS, band), 2)
    other = "estimate x.npy --calibration cal.toml --circle 5 --radius 0.4 --sample-rate 1e6"
    assert "at a sample rate of 2400000 Hz" in refusal(other)


def test_bytes_from_a_radio_whose_band_rolls_off():
    def save(name, x):
        edges = 1 / np.sqrt(1 + (np.fft.fftfreq(x.shape[1]) / 0.4) ** 40)
        x = np.fft.ifft(np.fft.fft(x) * edges) + 0.3 * noise(RNG, *x.shape)
        np.round(2 * x.T.copy().view(float) + 127.5).clip(0, 255).astype("u1").tofile(name)

    save("noise.cu8", NOISE)
    save("x.cu8", tone_at(RADIO, -0.35))
    assert pyh2ad("calibrate noise.cu8 --splitter -o cal.toml", OPTIONS).code == 0
    assert load_calibration("cal.toml").delays == pytest.approx(RADIO.delays, abs=0.005)
    assert_right(commands.estimate("x.cu8 --calibration cal.toml", OPTIONS))


def test_delays_longer_than_a_block_or_across_captures():
    np.save("x.npy", to_int16(SIGNAL))
    options = "--calibration delays.toml", OPTIONS
    found = commands.estimate("x.npy --snapshots 200", *options)
    assert (
        np.mean([row["status"] == "ok" and abs(row["angles"][0] - 131) < 1 for row in found]) > 0.95
    )
    captures = [
        {"core:sample_start": n, "core:global_index": 2 * n} for n in range(0, 14_000, 2000)
    ]
    assert_right(commands.estimate(sigmf(Path("x"), SIGNAL, captures=captures), *options), 7)
    np.save("x.npy", SIGNAL[:, :200])
    assert "no longer than the calibration's delays" in refusal("estimate x.npy", *options)


def test_a_pipe_gives_the_files_bearings():
    data = b"".join(
        kraken_frame(part, index=n) for n, part in enumerate(np.split(SIGNAL, 50, axis=1))
    )
    Path("x.iqf").write_bytes(data)
    os.mkfifo("pipe.iqf")
    writer = threading.Thread(target=Path("pipe.iqf").write_bytes, args=[data], daemon=True)
    writer.start()
    piped, stored = (
        commands.estimate(name, "--snapshots 4096 --calibration delays.toml", OPTIONS)
        for name in ("pipe.iqf", "x.iqf")
    )
    assert_right(piped, 3)
    assert [row["angles"] for row in piped] == [pytest.approx(row["angles"]) for row in stored]


def test_a_krakens_noise_frames_calibrate_its_data():
    Path("x.iqf").write_bytes(kraken_frame(NOISE, kind=3) + kraken_frame(SIGNAL, index=1))
    assert pyh2ad("calibrate x.iqf --splitter -o cal.toml --circle 5 --radius 0.4").code == 0
    assert_right(commands.estimate("x.iqf --calibration cal.toml --circle 5 --radius 0.4"), 3)


@pytest.mark.parametrize(
    ("option", "store", "cause"),
    [
        ("--channels 4-0", lambda x: x[::-1], "channels 4,3,2,1,0, but 0,1,2,3,4 are read"),
        ("--channels 1-5", lambda x: np.vstack([x[:1], x]), "--channels"),
        ("--conjugate", np.conj, "measured with --conjugate"),
    ],
)
def test_gains_belong_to_the_way_the_file_was_read(option, store, cause):
    np.save("noise.npy", store(NOISE))
    np.save("x.npy", store(SIGNAL))
    np.save("plain.npy", SIGNAL)
    pyh2ad("calibrate noise.npy --splitter -o cal.toml", OPTIONS, option)
    assert_right(commands.estimate("x.npy --calibration cal.toml", OPTIONS, option))
    assert cause in refusal("estimate plain.npy --calibration cal.toml", OPTIONS)
    np.save("noise.npy", NOISE)
    pyh2ad("calibrate noise.npy --splitter -o cal.toml --force", OPTIONS)
    assert option.split()[0] in refusal("estimate x.npy --calibration cal.toml", OPTIONS, option)


@pytest.mark.parametrize("picked", [True, False])
def test_a_tones_gains_belong_to_its_band(picked):
    there, elsewhere = "--offset 600e3 --bandwidth 25e3", "--offset -300e3 --bandwidth 25e3"
    np.save("tone.npy", RADIO.split(tone(20_000, 0.25)))
    np.save("x.npy", tone_at(RADIO, 0.25))
    assert (
        "It holds from"
        in pyh2ad("calibrate tone.npy --splitter -o c.toml", OPTIONS, there * picked).err
    )
    assert load_calibration("c.toml").delays is None
    assert_right(commands.estimate("x.npy --calibration c.toml", OPTIONS, there))
    assert "measured in the band" in refusal(
        "estimate x.npy --calibration c.toml", OPTIONS, elsewhere
    )
    assert pyh2ad("estimate x.npy --calibration c.toml", OPTIONS).code == 2 * picked


def test_a_tone_keeps_a_noise_sources_delays():
    np.save("tone.npy", tone_at(RADIO, 0.25))
    np.save("x.npy", tone_at(RADIO, -0.125))
    pyh2ad("calibrate tone.npy --angle 131 --delays delays.toml -o c.toml", OPTIONS)
    found = commands.estimate("x.npy --calibration c.toml --offset -3e5 --bandwidth 25e3", OPTIONS)
    assert [row["angles"] for row in found] == [pytest.approx([131], abs=0.2)] * 2
    pyh2ad("calibrate tone.npy --angle 131 -o narrow.toml", OPTIONS)
    again = "calibrate tone.npy --angle 131 -o d.toml --delays"
    assert "too narrow a signal" in refusal(again, "narrow.toml", OPTIONS)
    assert "without --conjugate" in refusal(again, "c.toml --conjugate", OPTIONS)


def test_a_scan_undoes_delays_and_knows_the_calibrations_faults():
    count, angles, cycles = 100_000, [40, 131, 300], [-0.41, 0.1, 0.33]
    signals = [tone(count, cycles[0]), wide(RNG, count, cycles[1], 0.1), tone(count, cycles[2])]
    x = RADIO(plane_waves(PLACES, level(np.array(angles, float))) @ signals, 0)

    def rows(x, calibration):
        np.save("x.npy", x)
        found = scan(open_recording("x.npy", RING.with_calibration(calibration), sample_rate=2.4e6))
        return sorted(found, key=lambda row: row.offset)

    found = rows(x, CALIBRATION)
    assert [row.status for row in found] == ["ok"] * 3
    assert [row.angles[0] for row in found] == pytest.approx(angles, abs=0.3)
    assert {row.reason for row in rows(slipped(x, 3, 0), CALIBRATION)} == {"slip"}
    narrow = replace(CALIBRATION, reading=Reading(band=(0, 0.2)))
    assert [row.reason for row in rows(x, narrow)] == ["band", None, "band"]


@pytest.mark.parametrize("noise_level", [0, 1])
@pytest.mark.parametrize("band", ["", "--bandwidth 25e3", "--offset 20e3 --bandwidth 25e3"])
def test_dc_is_no_signal(noise_level, band):
    x = (30.1 * noise(RNG, 5, 1) + noise_level * noise(RNG, 5, 9000)).astype("c8")
    with pytest.raises(ValueError, match=r"no signal.*keep_dc=True"):
        calibrate(x, RING, splitter=True)
    if noise_level or not band:
        np.save("x.npy", x)
        assert "--keep-dc" in refusal("calibrate x.npy --splitter -o cal.toml", OPTIONS, band)


def test_dc_does_not_bend_the_gains():
    radio = Radio(np.random.default_rng(4), most=0)
    found = calibrate(radio.split(tone(4000, 0.1), 10) + 50 * radio.dc, RING, splitter=True)
    ratios = found.gains / radio.gains
    assert ratios == pytest.approx(ratios[0], rel=0.03)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("delays = [0]", "delays must be 2 numbers"),
        ("delays = [0, 1e9]", "within"),
        ("delays = [0, nan]", "finite"),
        ("passband = {real = [[1, 0], [1, 1]], imag = [[0, 0], [0, 0]]}", "cannot be 0"),
        ("band = [0.2, 0.1]", "two rising shares"),
        ("channels = 3", "must be a list"),
        ("sample_rate = -1", "sample_rate"),
    ],
)
def test_damaged_files(more, cause):
    Path("cal.toml").write_text(f"[calibration]\nreal = [1, 1]\nimag = [0, 0]\n{more}")
    with pytest.raises(ValueError, match=cause):
        load_calibration("cal.toml")


@pytest.mark.accuracy
def test_bearings_across_the_band_are_as_good_as_without_delays(full):
    rng, errors, std, plain, ok = np.random.default_rng(5), [], [], [], []
    for _ in range(100 if full else 2):
        radio = Radio(rng, ripple=0.05)
        found = calibrate(radio.split(wide(rng, 1 << (17 if full else 15))), RING, splitter=True)
        for _ in range(20 if full else 10):
            angle, cycles = rng.uniform(0, 360), rng.uniform(-0.45, 0.45)
            x = plane_waves(PLACES, level(np.array([angle]))) * tone(4800, cycles)
            np.save("x.npy", radio(x, 10))
            recording = open_recording("x.npy", RING.with_calibration(found))
            with pytest.warns(match="left out"):
                result = next(recording.estimate()).result[0]
            ideal = estimate(10**0.5 * x[:, :4096] + noise(rng, 5, 4096), RING)
            errors.append(turn(result.angles, angle).min(initial=180))
            plain.append(turn(ideal.angles, angle).min())
            std.append(result.std.min(initial=180))
            ok.append(result.status == "ok")
    ratio = np.linalg.norm(errors) / np.linalg.norm(plain)
    covered = np.mean(np.array(errors) < 2 * np.array(std))
    print(f"\nRMSE {ratio:.2f} of a flawless ring's, {np.mean(ok):.1%} ok, {covered:.1%} covered")
    assert ratio < (1.25 if full else 2)
    assert np.mean(ok) >= 0.95
    assert covered > (0.88 if full else 0.7)


@pytest.mark.parametrize("snapshots", [32, 63, 700, 4096, 20_000])
def test_the_filter_delays_a_tone_by_each_fraction_at_any_length_and_scale(snapshots):
    delays, cycles = np.array([0.0, 0.3, -0.45]), 0.037
    alignment, reach = Alignment(Calibration(np.ones(3), delays=delays)), math.isqrt(snapshots)
    times = np.arange(snapshots)
    x = np.exp(2j * np.pi * cycles * (times - delays[:, None]))[None]
    wanted = np.exp(2j * np.pi * cycles * times[reach:-reach])
    pairs = np.round(1e4 * np.stack([x.real, x.imag], axis=-1)).astype(np.int16)
    forms = {1: np.asfortranarray(x, "c8"), 1e4: pairs, 1e-200: 1e-200 * x, 1e200: 1e200 * x}
    for scale, form in forms.items():
        assert np.abs(alignment.filtered(form) / scale - wanted).max() < 1 / reach**2 + 1e-4


def test_a_calibration_with_delays_keeps_a_near_sources_distance():
    line = Array.line(range(16))
    x = simulate(line, [20.0], 20, 4000, seed=1, distance=30)
    x[3] = np.roll(x[3], 2)
    delayed = line.with_calibration(Calibration(np.ones(16), delays=2 * np.eye(16)[3]))
    assert estimate(x, delayed, near_field=True).distance == pytest.approx([30], rel=0.02)

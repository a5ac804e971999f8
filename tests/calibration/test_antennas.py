"""Each antenna behind a combiner, from one source under several codes."""

from pathlib import Path

import numpy as np
import pytest

from pyh2ad import (
    Array,
    Calibration,
    Estimator,
    HybridArray,
    beam_code,
    calibrate,
    crlb,
    estimate,
    search_codes,
)
from pyh2ad.array_files import load_calibration, save_array, save_calibration
from support import commands
from support.arrays import arc, grid, plane_waves, tiles
from support.blocks import noise, to_int16
from support.built_arrays import behind_shifters, miss
from support.recordings import sigmf

PHASER = HybridArray(4, 2)
BEAMS = PHASER.with_phases(
    [beam_code(PHASER, a) for a in np.degrees(np.arcsin([-0.75, -0.25, 0.25, 0.75]))]
)


def coded(rng, array, looks):
    return array.with_phases(rng.integers(128, size=(looks, array.antennas)) * 2 * np.pi / 128)


def drawn(rng, array, degrees=30, decibels=0):
    """The antennas' gains, and the channels'."""
    phases, levels = (rng.uniform(-most, most, array.antennas) for most in (degrees, decibels))
    antennas = 10 ** (levels / 20) * np.exp(1j * np.radians(phases))
    return antennas, np.exp(2j * np.pi * rng.random(array.channels))


def missed(calibration, array, flaws):
    """The rms error of the antennas, each with its channel's gain."""
    sizes = array.antennas_per_channel
    found = np.repeat(calibration.gains, sizes) * calibration.antennas
    return miss(found[:, None], (np.repeat(flaws[1], sizes) * flaws[0])[:, None])


RNG = np.random.default_rng(0)
CODED, FLAWS = coded(RNG, PHASER, 16), drawn(RNG, PHASER, decibels=1)
(X,) = behind_shifters(RNG, CODED, FLAWS, np.array([10.0]), 20)
FOUND = calibrate(X, CODED, 10)


@pytest.mark.parametrize(
    ("array", "looks", "angles", "degrees", "fading_db", "limit"),
    [
        (PHASER, 16, [10], 180, 0, 0.02),
        (PHASER, 16, [-40], 30, 6, 0.02),
        (PHASER, 4, [-30, 5, 40], 30, 0, 0.03),
        (HybridArray(8, 1), 48, [10], 30, 0, 0.08),
        (HybridArray((3, 4), 3), 10, [10], 60, 0, 0.02),
    ],
    ids=["any phases", "fading", "three directions", "one channel", "groups"],
)
def test_each_antenna_is_measured(array, looks, angles, degrees, fading_db, limit):
    rng = np.random.default_rng(1)
    array, flaws = coded(rng, array, looks), drawn(rng, array, degrees, 2)
    x = behind_shifters(rng, array, flaws, np.array(angles, float), 20, fading_db=fading_db)
    found = calibrate(x, array, angles)
    assert found.kind == "antennas"
    assert missed(found, array, flaws) < min(limit, 2.5 * found.error)
    other = coded(rng, array, 16 if array.channels == 1 else 4)
    (x,) = behind_shifters(rng, other, flaws, np.array([-23.0]), 10)
    result = estimate(x, other.with_calibration(found))
    assert (result.status, *result.angles) == ("ok", pytest.approx(-23, abs=0.4))


def test_sound_antennas_give_gains_alone():
    rng = np.random.default_rng(2)
    flaws = drawn(rng, PHASER, 0)
    found = calibrate(behind_shifters(rng, BEAMS, flaws, np.zeros(1), 20), BEAMS, 0)
    assert found.kind == "gains"
    assert miss(np.c_[list(found.gains)], flaws[1][:, None]) < 0.01


def test_each_kind_can_be_asked_for():
    plain = calibrate(X, CODED, 10, learn="gains")
    assert plain.kind == "gains"
    assert plain.error > 10 * FOUND.error
    with pytest.raises(ValueError, match="antennas cannot be measured: no channel has several"):
        calibrate(X[0], HybridArray.ula(2), 10, learn="antennas")


def test_a_splitter_and_every_form_of_the_samples():
    (x,) = behind_shifters(RNG, CODED, FLAWS, np.zeros(1), 20)
    for form in to_int16(x).swapaxes(1, 2), [x[..., :100], x[..., 100:]], list(x):
        assert missed(calibrate(form, CODED, splitter=True), PHASER, FLAWS) < 0.02


@pytest.mark.parametrize("shared", [False, True], ids=["tiles", "fully connected"])
def test_a_panel(shared):
    rng = np.random.default_rng(3)
    w = np.exp(2j * np.pi * rng.random((4, 16))) / 4 if shared else tiles(4, 4, 2)
    panel = coded(rng, Array.grid(4, 4).with_combiner(w), 12)
    antennas, channels = drawn(rng, panel, 30, 1)

    def heard(array, direction):
        waves = antennas * plane_waves(grid(4, 4), np.array([direction]))[:, 0]
        shifted = np.exp(-1j * np.atleast_2d(array.phases_rad))[..., None]
        x = 10 * waves[:, None] * noise(rng, len(shifted), 1, 256) + noise(
            rng, len(shifted), 16, 256
        )
        return channels[:, None] * (w @ (shifted * x))

    found = calibrate(heard(panel, (30, 70)), panel, (30, 70))
    other = coded(rng, panel, 3).with_calibration(found)
    result = estimate(heard(other, (200, 50)), other)
    assert result.status == "ok"
    assert arc(result.angles[0], (200, 50)) < 0.3


def test_one_code_takes_it_too():
    beam = PHASER.with_phases([beam_code(PHASER, 20)])
    (x,) = behind_shifters(RNG, beam, FLAWS, np.array([22.0]), 20)
    array = beam.schedule[0].with_calibration(FOUND)
    result = estimate(x[0], array)
    assert np.abs(np.r_[result.angles, result.aliases] - 22).min() < 0.2
    assert array.steering(5) == pytest.approx(beam.schedule[0].steering(5))
    assert 0 < crlb(array, 22, 0, 100) != crlb(beam.schedule[0], 22, 0, 100)
    with pytest.raises(ValueError, match="root-music takes only a calibration's gains"):
        Estimator(array, "root-music")
    with pytest.raises(ValueError, match="of 8 antennas behind a combiner"):
        HybridArray(3, 2).with_calibration(FOUND)
    with pytest.raises(ValueError, match="non-zero gain for each"):
        Calibration([1, 1], antennas=[1, 0, 1, 1])


def test_groups_that_share_no_phase():
    rng = np.random.default_rng(4)
    array = coded(rng, HybridArray((3, 4), 3), 10)
    flaws = drawn(rng, array)
    (x,) = behind_shifters(rng, array, flaws, np.array([10.0]), 20)
    x[:, 3:] *= np.exp(2j * np.pi * rng.random((10, 1, 256)))
    with pytest.warns(UserWarning, match="do not use the array as coherent"):
        found = calibrate(x, array, 10)
    one = coded(rng, array, 1)
    (x,) = behind_shifters(rng, one, flaws, np.array([-31.0]), 15)
    result = estimate(x[0], one.schedule[0].with_calibration(found))
    assert (result.status, *result.angles) == ("ok", pytest.approx(-31, abs=0.2))


def test_a_broken_antenna_is_seen():
    flaws = FLAWS[0] * (np.arange(8) != 5), FLAWS[1]
    found = calibrate(behind_shifters(RNG, CODED, flaws, np.array([10.0]), 20), CODED, 10)
    assert abs(found.antennas[5]) < 0.05
    assert missed(found, PHASER, flaws) < 0.03


ONE = coded(RNG, HybridArray(8, 1), 32)


@pytest.mark.parametrize(
    ("x", "array", "cause"),
    [
        (X[::-1], CODED, "the codes disagree"),
        (X * np.c_[[1, 0]] + noise(RNG, *X.shape), CODED, "no signal"),
        (noise(RNG, *X.shape), CODED, "no signal"),
        (noise(RNG, 32, 1, 256), ONE, "is the source on"),
        (X[:15], CODED, "16 looks, so a block must be"),
        (X[0], CODED, "16 looks, so a block must be"),
        (X * np.nan, CODED, "not finite"),
    ],
)
def test_refusals_name_the_cause(x, array, cause):
    with pytest.raises(ValueError, match=cause):
        calibrate(x, array, 10)


def test_the_command_takes_captures_with_several_codes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    captures = [
        {"core:sample_start": 256 * look, "pyh2ad:phases_rad": phases.tolist()}
        for look, phases in enumerate(CODED.phases_rad)
    ]
    meta = sigmf(Path("x"), np.hstack(X), captures=captures)
    run = commands.pyh2ad(
        "calibrate", meta, "--subarray-sizes 4 --subarrays 2 --angle 10 -o c.toml"
    )
    assert "Learnt the antennas from 16 looks" in run.err
    assert len(run.out.splitlines()) == 3 + 9
    assert missed(load_calibration("c.toml"), PHASER, FLAWS) < 0.02
    save_calibration(FOUND, "c.toml", force=True)
    assert load_calibration("c.toml") == FOUND


def test_the_command_takes_a_declared_schedule(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_array(CODED, "coded.toml")
    save_array(BEAMS, "beams.toml")
    flaws = "--antenna-phase-deg 30 --channel-phase-deg 180 --snr-db 20 --snapshots 256 --seed 1"
    commands.pyh2ad("simulate known --array coded.toml --angles 10 --blocks 2", flaws)
    commands.pyh2ad("simulate new --array beams.toml --angles -37", flaws)
    assert "antennas from 16 looks" in commands.pyh2ad("calibrate known -o c.toml").err
    (found,) = commands.estimate("new --calibration c.toml")
    assert (found["status"], *found["angles"]) == ("ok", pytest.approx(-37, abs=0.15))
    np.save("x.npy", X)
    assert commands.pyh2ad("calibrate x.npy --array coded.toml --angle 10 -o d.toml").code == 0
    assert missed(load_calibration("d.toml"), PHASER, FLAWS) < 0.02


@pytest.mark.accuracy
@pytest.mark.filterwarnings("ignore:the antennas are known only")
@pytest.mark.parametrize(
    ("looks", "snr_db", "limit"), [(16, 20, 0.05), (16, 0, 0.21), (4, 20, 0.2)]
)
def test_antenna_phases_of_30_degrees(looks, snr_db, limit, full):
    """Calibrated at 20 dB from one direction: under 16 random codes, or the four that are used."""
    used = PHASER.with_phases(search_codes(PHASER, 4)) if full else BEAMS
    if not full and looks == 4:
        used = coded(np.random.default_rng(0), PHASER, 8)
    rng, errors, exact, std, ok = np.random.default_rng(5), [], [], [], []
    for _ in range(200 if full else 2):
        flaws, known, angles = drawn(rng, PHASER), rng.uniform(-30, 30, 1), rng.uniform(-60, 60, 10)
        codes = used if looks == 4 else coded(rng, PHASER, looks)
        x = behind_shifters(rng, used, flaws, angles, snr_db)
        found = calibrate(behind_shifters(rng, codes, flaws, known, 20), codes, known)
        truth = Calibration(flaws[1], antennas=flaws[0])
        result, best = (estimate(x, used.with_calibration(each)) for each in (found, truth))
        strongest = np.arange(10), result.snr_db.argmax(axis=1)
        errors += [result.angles[strongest] - angles]
        exact += [best.angles[:, 0] - angles]
        std, ok = [*std, result.std[strongest]], [*ok, result.status == "ok"]
    rmse, covered = np.sqrt(np.mean(np.square(errors))), np.mean(np.abs(errors) < 2 * np.array(std))
    print(
        f"\n{looks} codes, {snr_db} dB: RMSE {rmse:.3f}° "
        f"({np.sqrt(np.mean(np.square(exact))):.3f}° with the true errors), "
        f"{covered:.1%} covered, {np.mean(ok):.1%} ok"
    )
    assert rmse < limit * (1 if full else 2)
    assert covered > (0.88 if full else 0.7)

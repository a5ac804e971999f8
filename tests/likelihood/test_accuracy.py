"""The default estimator's accuracy: the paper's array, 200 snapshots, uniform within ±60°.

`make accuracy` holds each figure to its target over thousands of blocks. The quick run draws as
many as it takes to tell the target from twice that: see support/accuracy.py.
"""

import zlib

import numpy as np
import pytest

from pyh2ad import Flaws, HybridArray, calibrate, crlb, simulate, steered_code
from support.line_trials import (
    ANTENNA_ERRORS,
    COHERENT,
    UNCALIBRATED,
    UNEQUAL_GAINS,
    WIDE,
    ZERO,
    directions,
    run,
)

pytestmark = pytest.mark.accuracy
ARRAYS = {"zero": ZERO, "wide": WIDE, "coherent": COHERENT}
RANDOM = ZERO.with_phases(np.random.default_rng(0).uniform(0, 2 * np.pi, ZERO.antennas))


def bounds(array, angles, snr_db):
    return np.array([crlb(array, row, snr_db, 200) for row in angles])


@pytest.mark.parametrize("sources", [None, 1])
@pytest.mark.parametrize("snr_db", [0, 10, 40])
def test_zero_phases_are_right_at_every_angle(snr_db, sources, gate):
    for blocks, seed in gate.rounds(full=4000):
        sines = np.concatenate([2 * np.arange(1, size) / size for size in ZERO.subarray_sizes])
        nulls = np.degrees(np.arcsin(sines[sines < np.sin(np.radians(60))]))
        angles = np.vstack([directions(seed, blocks), nulls[:, None], -nulls[:, None]])
        trials = run(ZERO, angles, snr_db, seed, sources=sources)
        right = trials.within(1)
        gate.share("wrong", ~right, 0.001)
        gate.share("not ok", trials.status != "ok", 0.01)
        gate.rms("RMSE / bound", trials.errors[right], 1.1, bounds(ZERO, angles[right], snr_db))


@pytest.mark.parametrize("size", ZERO.subarray_sizes)
def test_exact_nulls(size, gate):
    for blocks, seed in gate.rounds():
        nulls = np.degrees(np.arcsin(2 * np.arange(1, int(0.433 * size) + 1) / size))
        trials = run(ZERO, np.resize(nulls, (blocks, 1)), 0, seed, sources=1)
        gate.share("wrong", ~trials.within(1), 0.001)
        gate.share("not ok", trials.status != "ok", 0.01)


def test_zero_phases_at_minus_5_db(gate):
    for blocks, seed in gate.rounds(full=4000):
        angles = directions(seed, blocks)
        given, counted = run(ZERO, angles, -5, seed, sources=1), run(ZERO, angles, -5, seed)
        gate.share("wrong", ~given.within(1), 0.035)
        gate.share("not ok", given.status != "ok", 0.25)
        gate.share("counted, wrong", ~counted.within(1) & (counted.count > 0), 0.035)
        gate.share("counted, no-signal", counted.count == 0, 0.04)
        gate.share("counted, not ok", counted.status != "ok", 0.25)


@pytest.mark.parametrize("snr_db", [-25, -20, -15, -10, -5, 0, 20, 40])
@pytest.mark.parametrize("code", ARRAYS)
def test_ok_can_be_believed(code, snr_db, gate):
    for blocks, seed in gate.rounds():
        trials = run(ARRAYS[code], directions(seed, blocks), snr_db, seed)
        ok, right = trials.status == "ok", trials.within(1)
        gate.share("ok and wrong", ok & ~right, 0.002)
        if snr_db >= -15:
            std, errors = trials.std[ok & right], trials.errors[ok & right]
            gate.rms("std / error", std, 1.2, over=errors)
            gate.rms("error / std", errors, 1 / 0.8, over=std)


@pytest.mark.parametrize("code", ["steered", "random"])
def test_ok_can_be_believed_with_other_codes(code, gate):
    for blocks, seed in gate.rounds(full=4000):
        rng = np.random.default_rng(seed)
        phases = steered_code(ZERO, 25) if code == "steered" else rng.uniform(0, 2 * np.pi, 496)
        snr_db = rng.uniform(-25, 10, (blocks, 1))
        trials = run(ZERO.with_phases(phases), directions(seed, blocks), snr_db, seed)
        gate.share("ok and wrong", (trials.status == "ok") & ~trials.within(1), 0.002)


@pytest.mark.parametrize("unequal", [False, True])
@pytest.mark.parametrize("code", ARRAYS)
def test_noise_is_no_signal(code, unequal, gate):
    for blocks, seed in gate.rounds(full=6000):
        scene = {"snapshots": 2000, "flaws": UNEQUAL_GAINS} if unequal else {}
        trials = run(ARRAYS[code], directions(seed, blocks, 0), 0, seed, **scene)
        gate.share("not no-signal", trials.status != "no-signal", 0.002)


@pytest.mark.parametrize(
    ("array", "read", "flaws"),
    [
        (WIDE, ZERO, None),
        (ZERO, WIDE, None),
        (WIDE, RANDOM, None),
        (ZERO, ZERO, UNCALIBRATED),
        (WIDE, WIDE, UNCALIBRATED),
    ],
    ids=[
        "wide as zero",
        "zero as wide",
        "wide as random",
        "uncalibrated zero",
        "uncalibrated wide",
    ],
)
def test_a_wrong_description_is_a_mismatch(array, read, flaws, gate):
    for blocks, seed in gate.rounds():
        trials = run(array, directions(seed, blocks), 10, seed, read=read, flaws=flaws)
        gate.share("ok", trials.status == "ok", 0.02)
        gate.share("not mismatch", trials.status != "mismatch", 0.05)
        gate.share("several sources", trials.count > 1, 0.02)


@pytest.mark.parametrize("sources", [None, 1])
@pytest.mark.parametrize("steered", ["received", "read"])
def test_a_steered_code_and_zero_phases_confused(steered, sources, gate):
    """Only the groups' gains differ, and from some directions hardly those: that must be `ok`."""
    for blocks, seed in gate.rounds():
        runs = []
        for n, aim in enumerate(directions(seed, blocks // 2)[:, 0]):
            pair = ZERO.with_phases(steered_code(ZERO, aim)), ZERO
            array, read = pair if steered == "received" else pair[::-1]
            angles = directions(seed + n + 1, 2)
            runs.append(run(array, angles, 10, seed + n, read=read, sources=sources))
        status = np.concatenate([trials.status for trials in runs])
        right = np.concatenate([trials.within(1) for trials in runs])
        gate.share("ok and wrong", (status == "ok") & ~right, 0.002)
        gate.share("ok", status == "ok", 0.09)
        gate.share("not mismatch", status != "mismatch", 0.15)


@pytest.mark.parametrize(("code", "limit"), [("wide", 0.04), ("coherent", 0.01)])
def test_wide_code_at_minus_15_db(code, limit, gate):
    for blocks, seed in gate.rounds(full=4000):
        trials = run(ARRAYS[code], directions(seed, blocks), -15, seed)
        gate.share("wrong", ~trials.within(1), 0.001)
        gate.rms("RMSE", trials.errors[trials.within(1)], limit)


SCENES = {
    **{f"{count} sources": (count, 0, {}) for count in range(2, 7)},
    "coherent pair": (2, 0, {"correlation": 1}),
    "one snapshot": (2, 20, {"snapshots": 1}),
    "15 dB apart": (2, [10, -5], {}),
}


@pytest.mark.parametrize("scene", SCENES)
def test_several_sources_are_counted_and_found(scene, gate):
    for blocks, seed in gate.rounds():
        sources, snr_db, options = SCENES[scene]
        trials = run(WIDE, directions(seed, blocks, sources), snr_db, seed, **options)
        gate.share("missed", ~trials.within(0.2), 0.03)


@pytest.mark.parametrize(("sources", "correlation"), [(15, 0), (4, 1)])
@pytest.mark.parametrize("code", ["wide", "coherent"])
def test_many_sources_of_one_strength(code, sources, correlation, gate):
    for blocks, seed in gate.rounds(least=50, full=500):
        angles = directions(seed, blocks, sources)
        trials = run(ARRAYS[code], angles, 10, seed, correlation=correlation)
        gate.share("missed", ~trials.within(0.2), 0.01)


@pytest.mark.parametrize(
    ("sources", "snr_db", "missed", "believed"),
    [
        (2, 10, 0.01, 0.002),
        (4, 10, 0.02, 0.002),
        (6, 10, 0.04, 0.005),
        (4, 0, 0.1, 0.012),
        (10, 10, 0.08, 0.01),
        (15, 10, 0.75, 0.02),
    ],
)
def test_several_sources_with_zero_phases(sources, snr_db, missed, believed, gate):
    for blocks, seed in gate.rounds(least=50, full=2000 if sources < 10 else 500):
        angles = directions(seed, blocks, sources)
        trials = run(ZERO, angles, snr_db, seed)
        ok, stray = trials.status == "ok", trials.stray > 1
        gate.share("missed", ~trials.within(0.2), missed)
        gate.share("ok with a wrong bearing", ok & stray, believed)
        gate.share(
            "ok with a wrong count alone", ok & ~stray & (trials.count != sources), 2 * believed
        )


@pytest.mark.parametrize("snapshots", [200, 20_000])
def test_a_coherent_pair_with_zero_phases(snapshots, gate):
    for blocks, seed in gate.rounds():
        trials = run(ZERO, directions(seed, blocks, 2), 10, seed, snapshots, correlation=1)
        gate.share("missed", ~trials.within(0.2), 0.03)


@pytest.mark.parametrize("snr_db", [-5, 5])
def test_unequal_gains_are_neither_ghosts_nor_a_mismatch(snr_db, gate):
    for blocks, seed in gate.rounds():
        trials = run(ZERO, directions(seed, blocks), snr_db, seed, 2000, flaws=UNEQUAL_GAINS)
        gate.share("not one ok source", (trials.status != "ok") | ~trials.within(1), 0.03)


def test_groups_wrongly_taken_as_coherent_make_no_crowd(gate):
    for blocks, seed in gate.rounds(least=50, full=500):
        flaws = Flaws(group_phase_deg=180, redraw=True)
        trials = run(COHERENT, directions(seed, blocks), 10, seed, flaws=flaws)
        gate.share("several sources", trials.count > 1, 0.02)
        gate.share("not mismatch", trials.status != "mismatch", 0.15)


@pytest.mark.parametrize("code", ARRAYS)
def test_antenna_errors_make_no_ghosts(code, gate):
    for blocks, seed in gate.rounds():
        trials = run(ARRAYS[code], directions(seed, blocks), 30, seed, flaws=ANTENNA_ERRORS)
        gate.share("not one source", trials.count != 1, 0.01)
        gate.share("not ok", trials.status != "ok", 0.04)


@pytest.mark.parametrize("code", ARRAYS)
def test_calibration_restores_the_accuracy(code, gate):
    for blocks, seed in gate.rounds():
        array, known = ARRAYS[code], [-3.0, 2.0, 25.0]
        flaws = Flaws(seed=seed, channel_phase_deg=180, channel_gain_db=2)
        x = simulate(array, np.reshape(known, (3, 1)), 20, 2000, seed, flaws=flaws)
        calibrated = array.with_calibration(calibrate(x, array, known))
        angles = directions(seed, blocks)
        flawless = run(array, angles, 0, seed, sources=1)
        flawed = run(array, angles, 0, seed, sources=1, read=calibrated, flaws=flaws)
        gate.share("wrong", ~flawed.within(1), 0.002)
        right = flawed.within(1) & flawless.within(1)
        gate.rms("RMSE / flawless", flawed.errors[right], 1.2, over=flawless.errors[right])


@pytest.mark.parametrize("code", ARRAYS)
def test_wide_angles_stay_near_the_bound(code, gate):
    for blocks, seed in gate.rounds():
        angles = directions(seed, blocks, view=(60, 85)) * np.resize([[1], [-1]], (blocks, 1))
        trials = run(ARRAYS[code], angles, 10, seed, sources=1)
        gate.share("wrong", ~trials.within(1), 0.001)
        gate.rms("error / bound", trials.errors / bounds(ARRAYS[code], angles, 10), 1.1)


OTHER_ARRAYS = {
    **{f"ULA of {count}": HybridArray.ula(count) for count in (2, 3, 4, 5, 8, 16, 64)},
    "close spacing": HybridArray.ula(8, 0.2),
    "unequal groups": HybridArray((3, 4, 5), (5, 12, 3)),
    "single channels, coherent": HybridArray((1, 2, 3, 1), (1, 1, 2, 3), coherent=True),
}


@pytest.mark.parametrize("name", OTHER_ARRAYS)
def test_other_arrays_reach_the_bound(name, gate):
    for blocks, seed in gate.rounds():
        array, angles = OTHER_ARRAYS[name], directions(seed, blocks)
        trials = run(array, angles, 15, seed)
        ok = (trials.status == "ok") & (trials.count == 1)
        gate.share("not one ok source", ~ok, 0.01)
        gate.rms("error / bound", trials.errors[ok] / bounds(array, angles[ok], 15), 1.1)
        noise = run(array, directions(seed, blocks, 0), 0, seed, 2000, flaws=UNEQUAL_GAINS)
        gate.share("noise, not no-signal", noise.status != "no-signal", 0.004)


@pytest.mark.parametrize(("antennas", "limit"), [(4, 0.05), (5, 0.02), (8, 0.01), (16, 0.01)])
def test_small_flawed_arrays_find_one_source(antennas, limit, gate):
    """On a few channels, the largest of ordinary errors look like swapped cables."""
    for blocks, seed in gate.rounds():
        trials = run(
            HybridArray.ula(antennas), directions(seed, blocks), 30, seed, flaws=ANTENNA_ERRORS
        )
        gate.share("not one ok source", (trials.status != "ok") | (trials.count != 1), limit)


@pytest.mark.parametrize(
    ("method", "limit"),
    [("likelihood", 1.1), ("music", 1.1), ("capon", 1.2), ("bartlett", 1.1), ("esprit", 1.9)],
)
def test_every_method_on_a_ula(method, limit, gate):
    for blocks, seed in gate.rounds():
        array, angles = HybridArray.ula(16), directions(seed, blocks)
        trials = run(array, angles, 0, seed, method=method, sources=1)
        gate.rms("error / bound", trials.errors / bounds(array, angles, 0), limit)
        gate.rms("error / std", trials.errors / trials.std, 1.2)
        gate.rms("its inverse", 1, 1 / 0.8, over=trials.errors / trials.std)


@pytest.mark.parametrize("snr_db", [-10, -5, 0, 10])
def test_no_method_beats_the_default_with_zero_phases(snr_db, full, request):
    """Every method gets the same blocks, so the comparison needs no allowance for chance."""
    seed = zlib.crc32(request.node.name.encode())
    angles = directions(seed, 2000 if full else 300)
    wrong = {
        method: np.mean(~run(ZERO, angles, snr_db, seed, method=method, sources=1).within(1))
        for method in ("likelihood", "bartlett", "capon", "music", "crlb-ratio")
    }
    print(f"\nwrong at {snr_db} dB: " + ", ".join(f"{m} {w:.2%}" for m, w in wrong.items()), end="")
    assert wrong.pop("likelihood") <= min(wrong.values())


@pytest.mark.parametrize(("antennas", "limit"), [(4, 0.05), (8, 0.005), (16, 0.002)])
def test_small_uncalibrated_arrays(antennas, limit, gate):
    """The fewer the channels, the likelier that random phases pass for a plane wave."""
    for blocks, seed in gate.rounds():
        trials = run(
            HybridArray.ula(antennas), directions(seed, blocks), 10, seed, flaws=UNCALIBRATED
        )
        gate.share("ok", trials.status == "ok", limit)

"""At 10 dB and 4,000 snapshots in the limited view, unless a test says otherwise."""

import numpy as np
import pytest

from pyh2ad import Estimator, Flaws, calibrate, crlb, simulate
from pyh2ad.simulation import simulate_covariance
from pyh2ad.vector import LIMITED_VIEW, axis_errors, random_scenes, scene_errors
from support.vector import SHARED, SNAPSHOTS, UNKNOWN, draw, observed, ok_and_wrong

pytestmark = pytest.mark.accuracy

SENSORS = {"shared": SHARED, "unknown": UNKNOWN}
SETTINGS = {
    "shared": (SHARED, {"power_spread_db": 3}),
    "equal": (SHARED, {"power_spread_db": 0, "view": LIMITED_VIEW}),
    "unknown": (UNKNOWN, {"power_spread_db": 3}),
}
TARGETS = {
    "shared": {2: 0.45, 3: 1.0, 4: 3.8, 5: 14},
    "equal": {4: 0.9, 5: 1.9},
    "unknown": {1: 0.27, 2: 0.4, 3: 0.6, 4: 1.0, 5: 3.6},
}


def test_one_source_reaches_the_bound():
    scenes, matrices = draw(SHARED, 2000, 1, seed=101)
    found = Estimator(SHARED, sources=1, power_spread_db=3).from_covariance(matrices, SNAPSHOTS)
    bound = np.concatenate([crlb(SHARED, scene, 10, SNAPSHOTS) for scene in scenes.angles])
    bound[:, 0] *= np.cos(np.radians(scenes.angles[:, 0, 1]))
    errors = scene_errors(found.angles, scenes.angles)
    ratio = np.sqrt(np.sum(errors**2) / np.sum(bound**2))
    print(f"\nshared, 1 source: {errors.mean():.3f}°, RMSE {ratio:.3f} of the bound")
    assert ratio == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("setting", "sources"), [(name, n) for name, row in TARGETS.items() for n in row]
)
def test_mean_error(gate, setting, sources):
    sensor, options = SETTINGS[setting]
    run, spread = Estimator(sensor, sources=sources, **options), options["power_spread_db"]
    for blocks, seed in gate.rounds(102):
        scenes, matrices = draw(sensor, blocks, sources, seed, power_spread_db=spread)
        found = run.from_covariance(matrices, SNAPSHOTS)
        by_axis = axis_errors(found.angles, scenes.angles).mean(axis=(0, 1)).round(2)
        print(f"\n{setting}, {sources} sources: by axis {by_axis}", end="")
        errors = scene_errors(found.angles, scenes.angles).mean(axis=1)
        gate.mean("error", errors, TARGETS[setting][sources])


def test_of_twins_the_one_with_no_faded_source_is_reported(gate):
    for blocks, seed in gate.rounds(109):
        scenes, matrices = draw(SHARED, blocks, 4, seed)
        found = Estimator(SHARED, sources=4).from_covariance(matrices, SNAPSHOTS)
        gate.mean("error", scene_errors(found.angles, scenes.angles).mean(axis=1), 7.5)


@pytest.mark.parametrize(("name", "least"), [("unknown", 0.97), ("shared", 0.79)])
def test_counting_from_0_to_20_db(gate, name, least):
    run = Estimator(SENSORS[name])
    for blocks, seed in gate.rounds(203):
        for sources in range(1, 6):
            _, matrices = draw(run.array, blocks // 5, sources, seed, snr_db=(0, 20))
            counts = run.from_covariance(matrices, SNAPSHOTS).count
            gate.share("miscounted", counts != sources, 1 - least)


@pytest.mark.parametrize("name", SENSORS)
@pytest.mark.parametrize("snapshots", [20, SNAPSHOTS])
def test_noise_is_no_signal(gate, name, snapshots):
    for blocks, seed in gate.rounds(104, full=20_000):
        matrices = simulate_covariance(UNKNOWN, [], 0, snapshots, seed, blocks=blocks)
        status = Estimator(SENSORS[name]).from_covariance(matrices, snapshots).status
        gate.share("not no-signal", status != "no-signal", 0.002)


@pytest.mark.parametrize("given", [True, False], ids=["given", "counted"])
@pytest.mark.parametrize("name", [*SENSORS, "shared-unstated"])
def test_ok_is_seldom_wrong_by_default(gate, name, given):
    sensor, sky = SENSORS.get(name, UNKNOWN), SENSORS.get(name, SHARED)
    for sources in range(1, 6):
        run = Estimator(sensor, sources=sources if given else None)
        for blocks, seed in gate.rounds(305):
            scenes, matrices = draw(sky, blocks, sources, seed)
            found = run.from_covariance(matrices, SNAPSHOTS)
            errors = scene_errors(found.angles, scenes.angles)
            ok = found.status == "ok"
            print(f"\n{sources} sources: {errors.mean():.2f}°, {ok.mean():.1%} ok", end="")
            gate.share(f"{sources} sources, ok and wrong", ok_and_wrong(found, scenes), 0.01)
            if sources <= 2:
                gate.share(f"{sources} sources, not ok", ~ok, 0.05)


@pytest.mark.parametrize("name", SENSORS)
def test_sources_20_db_apart_are_both_found(gate, name):
    sensor = SENSORS[name]
    for blocks, seed in gate.rounds(106):
        scenes = random_scenes(
            blocks, 2, seed=seed, power_spread_db=0, polarization=sensor.polarization
        )
        scenes.snr_db[:, 0] += 20
        found = Estimator(sensor).from_covariance(observed(scenes, seed), SNAPSHOTS)
        missed = (found.count != 2) | (scene_errors(found.angles, scenes.angles).max(axis=1) > 5)
        gate.share("not both within 5°", missed, 0.02)


@pytest.mark.parametrize(
    ("method", "name", "sources", "target"),
    [
        ("cross-product", "unknown", 1, 0.31),
        ("music", "shared", 1, 0.25),
        ("music", "shared", 2, 2.0),
        ("music", "shared", 3, 17),
        ("music", "unknown", 1, 0.28),
        ("music", "unknown", 2, 1.0),
        ("music", "unknown", 3, 2.5),
    ],
)
def test_the_other_methods(gate, method, name, sources, target):
    for blocks, seed in gate.rounds(107, least=300):
        scenes, matrices = draw(SENSORS[name], blocks, sources, seed)
        found = Estimator(SENSORS[name], method, sources).from_covariance(matrices, SNAPSHOTS)
        gate.mean("error", scene_errors(found.angles, scenes.angles).mean(axis=1), target)


def test_calibration_restores_the_flawless_error(full):
    flaws = Flaws(seed=108, channel_gain_db=2, channel_phase_deg=180)
    beacons = [(20, 30), (140, -40), (260, 10)]
    blocks = [
        simulate(SHARED, [beacon], 20, SNAPSHOTS, seed, flaws=flaws)
        for seed, beacon in enumerate(beacons)
    ]
    sensor = UNKNOWN.with_calibration(calibrate(blocks, UNKNOWN, beacons, polarization=(30, 60)))
    scenes, flawless = draw(UNKNOWN, 2000 if full else 200, 2, 108)
    gains = flaws.channel_gains(UNKNOWN)
    flawed = flawless * np.outer(gains, gains.conj())
    found = [
        Estimator(array).from_covariance(matrices, SNAPSHOTS)
        for array, matrices in ((UNKNOWN, flawless), (sensor, flawed))
    ]
    before, after = (scene_errors(each.angles, scenes.angles).mean() for each in found)
    ok = np.mean(found[1].status == "ok")
    print(f"\nflawless {before:.3f}°, calibrated {after:.3f}°, {ok:.1%} ok")
    assert after < 1.2 * before
    assert ok > 0.95

"""At 10 dB and 4,000 snapshots in the limited view, unless a test says otherwise."""

import numpy as np
import pytest

from pyh2ad import Estimator, Flaws, calibrate, crlb, simulate
from pyh2ad.simulation import simulate_covariance
from pyh2ad.vector import LIMITED_VIEW, assign, axis_errors, random_scenes, scene_errors
from support.vector import SHARED, SNAPSHOTS, UNKNOWN, draw, observed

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


def assert_mean_at_most(values, target, full):
    """The quick part has few scenes, so it is allowed three standard errors."""
    assert np.mean(values) <= target + (0 if full else 3 * np.std(values) / len(values) ** 0.5)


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
def test_mean_error(full, setting, sources):
    sensor, options = SETTINGS[setting]
    spread = options["power_spread_db"]
    scenes, matrices = draw(sensor, 2000 if full else 120, sources, 102, power_spread_db=spread)
    found = Estimator(sensor, sources=sources, **options).from_covariance(matrices, SNAPSHOTS)
    errors = scene_errors(found.angles, scenes.angles).mean(axis=1)
    by_axis = axis_errors(found.angles, scenes.angles).mean(axis=(0, 1)).round(2)
    print(
        f"\n{setting}, {sources} sources: {errors.mean():.3f}° ± "
        f"{errors.std() / len(errors) ** 0.5:.3f}, by axis {by_axis}"
    )
    assert_mean_at_most(errors, TARGETS[setting][sources], full)


@pytest.mark.parametrize(("name", "least"), [("unknown", 0.97), ("shared", 0.79)])
def test_counting_from_0_to_20_db(full, name, least):
    sensor, wrong = SENSORS[name], []
    for sources in range(1, 6):
        _, matrices = draw(sensor, 400 if full else 40, sources, 203, snr_db=(0, 20))
        wrong.extend(Estimator(sensor).from_covariance(matrices, SNAPSHOTS).count != sources)
    print(f"\n{name}: {1 - np.mean(wrong):.2%} counted right")
    assert_mean_at_most(wrong, 1 - least, full)


@pytest.mark.parametrize("name", SENSORS)
@pytest.mark.parametrize("snapshots", [20, SNAPSHOTS])
def test_noise_is_no_signal(full, name, snapshots):
    blocks = 20_000 if full else 1000
    matrices = simulate_covariance(UNKNOWN, [], 0, snapshots, 104, blocks=blocks)
    alarms = Estimator(SENSORS[name]).from_covariance(matrices, snapshots).status != "no-signal"
    print(f"\n{name}, {snapshots} snapshots: {1 - alarms.mean():.3%} no-signal")
    assert_mean_at_most(alarms, 0.002, full)


@pytest.mark.parametrize("given", [True, False], ids=["given", "counted"])
@pytest.mark.parametrize("name", [*SENSORS, "shared-unstated"])
def test_ok_is_seldom_wrong_by_default(full, name, given):
    sensor, sky = SENSORS.get(name, UNKNOWN), SENSORS.get(name, SHARED)
    for sources in range(1, 6):
        scenes, matrices = draw(sky, 2000 if full else 60, sources, 305)
        found = Estimator(sensor, sources=sources if given else None).from_covariance(
            matrices, SNAPSHOTS
        )
        errors = scene_errors(found.angles, scenes.angles)
        across, up = np.moveaxis(assign(found.angles, scenes.angles, found.std), -1, 0)
        elevation = np.radians(assign(found.angles, scenes.angles)[..., 1])
        # A source that was not counted has no std, and so is not "off": the count's test has it.
        off = (errors > 5) & (errors > 4 * np.hypot(across * np.cos(elevation), up))
        ok = found.status == "ok"
        wrong = ok & off.any(axis=1)
        print(
            f"\n{name}, {sources} {'given' if given else 'counted'}: {errors.mean():.2f}°, "
            f"{ok.mean():.1%} ok, {wrong.mean():.2%} ok and wrong",
            end="",
        )
        assert_mean_at_most(wrong, 0.01, full)
        assert sources > 2 or ok.mean() > 0.95


@pytest.mark.parametrize("name", SENSORS)
def test_sources_20_db_apart_are_both_found(full, name):
    sensor = SENSORS[name]
    scenes = random_scenes(
        2000 if full else 150, 2, seed=106, power_spread_db=0, polarization=sensor.polarization
    )
    scenes.snr_db[:, 0] += 20
    found = Estimator(sensor).from_covariance(observed(scenes, 106), SNAPSHOTS)
    missed = (found.count != 2) | (scene_errors(found.angles, scenes.angles).max(axis=1) > 5)
    print(f"\n{name}: {1 - missed.mean():.2%} count 2, both within 5°")
    assert_mean_at_most(missed, 0.02, full)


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
def test_the_other_methods(full, method, name, sources, target):
    scenes, matrices = draw(SENSORS[name], 2000 if full else 150, sources, 107)
    found = Estimator(SENSORS[name], method, sources).from_covariance(matrices, SNAPSHOTS)
    errors = scene_errors(found.angles, scenes.angles).mean(axis=1)
    print(f"\n{method}, {name}, {sources} sources: {errors.mean():.3f}°")
    assert_mean_at_most(errors, target, full)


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

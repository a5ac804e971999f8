"""Bearings after a calibration, over random builds. Each has its own recordings and sources."""

import numpy as np
import pytest

from pyh2ad import Array, HybridArray, estimate, wide_code
from support.accuracy import rms
from support.arrays import built_ring, grid, in_cap, level, plane_waves, ring
from support.built_arrays import at_level, flawed, line, record, trial

pytestmark = pytest.mark.accuracy

RING = Array.circle(5, 0.4)
HYBRID = HybridArray(3, 4).with_phases(wide_code(HybridArray(3, 4)))
SUBARRAYS = np.kron(np.eye(4), np.ones(3)) / np.sqrt(3) * np.exp(-1j * HYBRID.phases_rad)
SOURCES = 8
"""For each build."""


def around(count):
    return lambda rng: (np.arange(count) * 360 / count + rng.uniform(0, 360)) % 360


def evenly(least, most, count):
    return lambda rng: np.linspace(least, most, count)


def anywhere(least=0, most=360, count=SOURCES):
    return lambda rng: rng.uniform(least, most, count)


def rough(positions, combiner=None):
    return lambda rng: at_level(flawed(rng, positions, combiner))


def trials(builds, seed, array, build, known, unknown):
    rng = np.random.default_rng(seed)
    return [trial(rng, array, build(rng), known(rng), unknown(rng)) for _ in range(builds)]


@pytest.mark.parametrize(("directions", "limit"), [(12, 0.3), (24, 0.2)])
def test_the_ring_as_built(gate, directions, limit):
    for builds, seed in gate.rounds(seed=directions, least=10, full=500):
        done = trials(builds, seed, RING, built_ring, around(directions), anywhere())
        errors = [each.errors for each in done]
        gate.rms("degrees", errors, limit)
        gate.share("beyond 2 std", [~each.covered for each in done], 0.1)
        gate.share("not ok", [~each.ok for each in done], 0.05)
        gate.rms("std / error", [each.std for each in done], 3, over=errors)


def test_a_flawless_ring_gets_no_worse(full):
    def ideal(azimuths):
        return plane_waves(ring(5, 0.4), level(azimuths))

    rng, done, plain = np.random.default_rng(1), [], []
    for _ in range(250 if full else 8):
        unknown = anywhere()(rng)
        done.append(trial(rng, RING, ideal, around(12)(rng), unknown))
        found = [each.angles[0] for each in estimate(record(rng, ideal(unknown)), RING)]
        plain.append(RING.separation(found, unknown))
    # The gains of 12 recordings carry a twelfth of one's noise, which adds 4%.
    assert rms([each.errors for each in done]) < (1.1 if full else 1.5) * rms(plain)
    assert np.mean([each.calibration.kind == "gains" for each in done]) > (0.92 if full else 0.7)


OTHERS = {
    "ring of 8": (
        Array.circle(8, 0.6),
        lambda rng: built_ring(rng, 8, 0.6),
        around(24),
        anywhere(),
        0.05,
    ),
    "rough ring": (RING, rough(ring(5, 0.4)), around(24), anywhere(), 0.2),
    "uneven": (RING, built_ring, anywhere(count=24), anywhere(), 0.5),
    "sector": (RING.replace(view=(0, 120)), built_ring, evenly(0, 120, 9), anywhere(2, 118), 0.1),
    "line": (HybridArray.ula(8), rough(line(8)), evenly(-72, 72, 25), anywhere(-60, 60), 0.03),
    "hybrid": (HYBRID, rough(line(12), SUBARRAYS), evenly(-72, 72, 25), anywhere(-60, 60), 0.1),
    "grid": (
        Array.grid(3, 2),
        lambda rng: flawed(rng, grid(3, 2)),
        lambda rng: in_cap(rng, 40, 80),
        lambda rng: in_cap(rng, SOURCES, 60),
        0.7,
    ),
}


@pytest.mark.filterwarnings("ignore:the directions leave gaps")
def test_other_arrays_and_sweeps(full):
    for name in OTHERS if full else ["sector", "hybrid"]:
        *case, limit = OTHERS[name]
        done = trials(100 if full else 2, 7, *case)
        degrees = rms([each.errors for each in done])
        covered, ok = np.mean([e.covered for e in done]), np.mean([e.ok for e in done])
        print(f"\n{name}: {degrees:.3f}°, {covered:.1%} within 2 std, {ok:.1%} ok", end="")
        assert degrees < limit, name
        assert covered > 0.85, name
        assert ok > 0.9, name


@pytest.mark.filterwarnings("ignore:block .* from what the others predict")
def test_a_turntable_that_is_set_by_hand(full):
    """Its errors are averaged, and what remains of them is in `std`."""
    rng, done = np.random.default_rng(3), []
    for _ in range(100 if full else 3):
        known = around(24)(rng)
        reached = known + rng.normal(0, 0.5, 24)
        done.append(trial(rng, RING, built_ring(rng), known, anywhere()(rng), reached))
    degrees, covered = rms([each.errors for each in done]), np.mean([e.covered for e in done])
    print(f"\nset by hand: {degrees:.3f}°, {covered:.1%} within 2 std", end="")
    assert degrees < 0.33
    assert covered > 0.8

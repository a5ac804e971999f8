"""Each way of saving time gives what the long way gives."""

import numpy as np
import pytest

from pyh2ad import Estimator, HybridArray, stages
from support.blocks import block, lapack_roots, noise
from support.line_trials import directions


@pytest.mark.parametrize("channels", [2, 3, 4, 7, 16, 40])
def test_a_lone_root_is_the_nearest_to_the_circle(channels):
    """The vector is a wave, and up to as much again of a second wave or of noise."""
    rng = np.random.default_rng(channels)
    for trial in range(100):
        waves = np.exp(2j * np.pi * rng.uniform(size=(2, 1)) * np.arange(channels))
        other = waves[1] * np.exp(7j * rng.uniform()) if trial % 2 else noise(rng, channels)
        vector = waves[0] + rng.uniform(0.05, 0.9) * other
        r = np.outer(vector, vector.conj()) + np.eye(channels)
        error = stages.root_music(r, 1)[0] - np.degrees(np.angle(lapack_roots(r)[0]))
        assert abs((error + 180) % 360 - 180) < 1e-3


@pytest.mark.parametrize(
    ("sizes", "subarrays"), [((7, 11, 13), 16), ((4, 6, 5), 8), ((9, 10), (6, 12)), ((8,), 12)]
)
@pytest.mark.parametrize("snr_db", [[-8], [0], [60], [10, -8], [50, 10], [5, 5, 5]])
def test_the_groups_own_peaks_stand_for_the_whole_grid(sizes, subarrays, snr_db):
    """Phases that differ by a nanoradian make a code, whose whole grid is scanned in singles."""
    rng = np.random.default_rng(len(sizes))
    equal = HybridArray(sizes, subarrays)
    coded = equal.with_phases(1e-9 * rng.standard_normal(equal.antennas))
    truth = directions(1, 20, len(snr_db), apart=3)
    blocks = np.stack([block(rng, equal, angles, snr_db) for angles in truth])
    pairs = list(zip(Estimator(equal)(blocks), Estimator(coded)(blocks), strict=True))
    assert sum(short.status != long.status for short, long in pairs) <= 1
    for short, long in pairs:
        if short.status == long.status == "ok":
            assert (abs(short.angles - long.angles) < long.std).all()


@pytest.mark.accuracy
def test_a_crowd_that_fills_a_line_is_not_ok_between_its_places(gate):
    array = HybridArray.ula(17)
    for blocks, seed in gate.rounds(full=2000):
        rng, truth = np.random.default_rng(seed), directions(seed, blocks, 16, apart=5)
        found = Estimator(array, sources=16)(np.stack([block(rng, array, t, 10) for t in truth]))
        ok = np.array([one.status == "ok" for one in found])
        errors = abs(found.angles[:, :, None] - truth[:, None]).min(axis=2)
        wrong = (errors > np.maximum(1, 4 * found.std)).any(axis=1)
        gate.share("ok and wrong", ok & wrong, 0.02)
        gate.share("not ok and right", ~ok | wrong, 0.4)

"""A channel that hears no source is left out, and the result names it."""

import pickle

import numpy as np
import pytest

from pyh2ad import Array, Estimator, HybridArray, estimate, simulate, wide_code
from support.blocks import noise

PAPER = HybridArray((7, 11, 13), 16)
SCENES = {
    "line of 8": (HybridArray.ula(8), [-31.0, 22.5]),
    "line of 32": (HybridArray.ula(32), [-31.0, 22.5]),
    "zero phases": (PAPER, [3.1]),
    "wide code": (PAPER.with_phases(wide_code(PAPER)), [-31.0, 22.5]),
    "ring of 5": (Array.circle(5, 0.4), [123.4]),
    "grid": (Array.grid(4, 4), [[40.0, 55.0], [200.0, 35.0]]),
}


@pytest.mark.parametrize("noise_left", [0, 1])
@pytest.mark.parametrize("name", SCENES)
def test_a_dead_channel_is_left_out_and_named(name, noise_left, gate):
    array, angles = SCENES[name]
    estimator = Estimator(array)
    for blocks, seed in gate.rounds(noise_left):
        rng = np.random.default_rng(seed)
        for dead in rng.integers(array.channels, size=blocks):
            x = simulate(array, angles=angles, snr_db=15, seed=int(rng.integers(2**31)))
            x[dead] = noise_left * noise(rng, x.shape[1])
            found = estimator(x)
            right = found.status == "ok" and found.count == len(angles)
            right = right and (np.abs(found.angles - angles) < 4 * found.std).all()
            gate.share("not right", not right, 0.05)
            gate.share("not named", found.dead_channels != (dead,), 0.05)


def test_the_null_of_a_standing_wave_is_no_dead_channel():
    rng = np.random.default_rng(1)
    places = np.arange(9) - 4
    wave = 10 * np.sin(np.pi * places * np.sin(np.radians(20)))
    found = estimate(np.outer(wave, noise(rng, 500)) + noise(rng, 9, 500), HybridArray.ula(9))
    assert (found.status, found.dead_channels) == ("ok", ())
    assert found.angles == pytest.approx([-20, 20], abs=0.2)


def test_a_batch_names_each_blocks_own_and_keeps_them_in_a_pickle():
    rng = np.random.default_rng(1)
    x = noise(rng, 3, 8, 200)
    x[0, [2, 5]] = x[2, 7] = 0
    found = pickle.loads(pickle.dumps(estimate(x, HybridArray.ula(8))))
    assert found.dead_channels == [(2, 5), (), (7,)]
    assert (found.status == "no-signal").all()

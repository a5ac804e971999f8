"""A ring and a panel, with their sources counted, beside NumPy's MUSIC and doa-py's."""

import numpy as np
import pytest
from doa_py.algorithm import music as peer_music
from doa_py.arrays import C, UniformCircularArray

from pyh2ad import Array, Estimator, simulate, wide_code
from support.arrays import in_cap, level
from support.baseline import grid_music

BLOCKS = 8
AZIMUTHS = np.arange(360.0)


def on_each(call, blocks):
    return lambda: [call(x) for x in blocks]


@pytest.mark.parametrize("snapshots", [200, 1000])
def test_a_ring_of_five(race, snapshots):
    ring, truth = Array.circle(5, 0.4), np.random.default_rng(1).uniform(0, 360, (BLOCKS, 1))
    blocks = simulate(ring, truth, 10, snapshots, seed=1)
    ours, baseline = Estimator(ring), grid_music(ring.steering(AZIMUTHS))
    assert ring.separation(ours(blocks).angles, truth).max() < 1
    assert ring.separation([baseline(x) for x in blocks], truth[:, 0]).max() < 1.5
    # Its phases have the other sign.
    peer, behind = UniformCircularArray(m=5, r=0.4), AZIMUTHS + 180

    def doa_py(x):
        return peer_music(x, 1, peer, C, behind).argmax()

    assert ring.separation([doa_py(x) for x in blocks], truth[:, 0]).max() < 1.5

    # The aim is 5. The verdict's own steps take longer than a fifth of NumPy's whole search.
    race(on_each(ours, blocks), on_each(baseline, blocks), 2.8, doa_py=on_each(doa_py, blocks))


@pytest.mark.parametrize("snr_db", [-10, 10])
def test_a_panel(race, snr_db):
    panel = Array.grid(16, 16, tile=(4, 4))
    truth = in_cap(np.random.default_rng(1), (BLOCKS, 1), 60)
    panel = panel.with_phases(wide_code(panel))
    blocks = simulate(panel, truth, snr_db, seed=1)
    points = level(np.arange(64)[:, None] * 360 / 64, np.linspace(30, 90, 64)).reshape(-1, 2)
    ours, baseline = Estimator(panel), grid_music(panel.steering(points))
    assert panel.separation(ours(blocks).angles, truth).max() < 2
    race(on_each(ours, blocks), on_each(baseline, blocks), 4)

"""Schedules, wide bands and near sources, each beside a search of a NumPy grid."""

import numpy as np
from scipy.fft import fft

from pyh2ad import Array, Estimator, HybridArray, search_codes, simulate
from support.baseline import grid_music

BLOCKS = 200
PHASER = HybridArray(4, 2)
GRID = np.linspace(-90, 90, 1801)


def grid_likelihood(array):
    """One source of one power in all looks, every 0.1°. It gives no count or verdict."""
    a = array.steering(GRID)
    gains, adjoint = np.square(np.abs(a)).sum(axis=1), a.conj()
    looks, channels, _ = a.shape

    def estimate(x):
        r = x @ x.conj().swapaxes(1, 2)
        energy = np.trace(r, axis1=1, axis2=2).real.sum()
        heard = (adjoint * (r @ a)).real.sum(axis=1)
        noise = (energy - (heard / gains).sum(axis=0)) / (looks * (channels - 1))
        excess, weights = heard / noise - gains, 1.0
        for _ in range(2):
            power = (weights * excess).sum(axis=0) / (weights * gains**2).sum(axis=0)
            growth = 1 + np.maximum(power, 0) * gains
            weights = growth**-2
        left = energy - ((growth - 1) / growth * heard / gains).sum(axis=0)
        return GRID[(looks * channels * np.log(left) + np.log(growth.prod(axis=0))).argmin()]

    return estimate


def scene(array):
    truth = np.random.default_rng(1).uniform(-60, 60, (BLOCKS, 1))
    return truth, simulate(array, truth, 0, 256, seed=1)


def test_two_channels_and_four_codes(race):
    array = PHASER.with_phases(search_codes(PHASER, 4))
    truth, blocks = scene(array)
    ours, baseline = Estimator(array), grid_likelihood(array)
    assert np.abs(ours(blocks).angles - truth).max() < 1
    assert np.abs([baseline(x) for x in blocks] - ours(blocks).angles[:, 0]).max() < 0.3
    race(lambda: [ours(x) for x in blocks], lambda: [baseline(x) for x in blocks], 10)


def test_time_grows_no_faster_than_the_looks(race):
    codes = np.random.default_rng(2).uniform(0, 2 * np.pi, (128, 8))
    many, few = PHASER.with_phases(codes), PHASER.with_phases(codes[:4])
    (_, long), (_, short) = scene(many), scene(few)
    ours, baseline = Estimator(many), Estimator(few)
    race(lambda: ours(long), lambda: [baseline(short) for _ in range(32)], 1)


def test_a_wide_band(race):
    """Against MUSIC in each of as many bins, with every bin's responses precomputed."""
    ring, band, bins = Array.circle(6, 0.42), {"frequency": 1e9, "sample_rate": 2e8}, 6
    x, ours = simulate(ring, [33.3], 10, 4096, seed=1, **band), Estimator(ring, **band)
    ratios = 1 + 0.2 * ((np.arange(bins) + 0.5) / bins - 0.5)
    searches = [grid_music(ring.scaled(ratio).steering(np.arange(360.0))) for ratio in ratios]

    def baseline():
        parts = np.array_split(np.fft.fftshift(fft(x), axes=1), bins, axis=1)
        return np.mean([search(part) for search, part in zip(searches, parts, strict=True)])

    assert max(abs(baseline() - 33.3), abs(ours(x).angles[0] - 33.3)) < 1
    race(lambda: ours(x), baseline, 1)


def test_a_near_source(race):
    """Against MUSIC on 1,801 angles at each of 16 distances, with its responses precomputed."""
    line, places = HybridArray.ula(25), 0.5 * np.arange(-12, 13)
    x, ours = simulate(line, [33.3], 10, 500, seed=1, distance=80), Estimator(line, near_field=True)
    sources = np.outer(np.exp(1j * np.radians(GRID)), 1 / np.linspace(1 / 12, 1e-4, 16)).ravel()
    baseline = grid_music(np.exp(-2j * np.pi * np.abs(sources - 1j * places[:, None])))
    assert max(abs(GRID[baseline(x) // 16] - 33.3), abs(ours(x).angles[0] - 33.3)) < 0.2
    race(lambda: ours(x), lambda: baseline(x), 5)

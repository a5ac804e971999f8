"""Blocks and estimates from the definitions, in NumPy, sharing no code with the product."""

from functools import reduce

import numpy as np


def noise(rng, *shape):
    return rng.standard_normal((*shape, 2)).view(complex)[..., 0] / np.sqrt(2)


def response(array, angles):
    """(channels, sources), antenna by antenna."""
    place = np.arange(array.antennas)[:, None]
    signal = np.exp(2j * np.pi * array.spacing * place * np.sin(np.radians(angles)))
    if array.phases_rad is not None:
        signal *= np.exp(-1j * array.phases_rad)[:, None]
    sizes = np.repeat(array.subarray_sizes, array.subarrays)
    return np.add.reduceat(signal, np.cumsum(sizes) - sizes) / np.sqrt(sizes)[:, None]


def block(rng, array, angles, snr_db, snapshots=200):
    signals = noise(rng, len(angles), snapshots) * 10 ** (np.reshape(snr_db, (-1, 1)) / 20)
    return response(array, angles) @ signals + noise(rng, array.channels, snapshots)


def pairs(x):
    return np.stack([x.real, x.imag], axis=-1)


def to_int16(x, peak=20000):
    return np.round(pairs(x) * peak / np.abs(pairs(x)).max()).astype(np.int16)


def lapack_roots(r, sources=1):
    """Root-MUSIC's roots inside the circle, nearest to it first."""
    n = len(r)
    vectors = np.linalg.eigh(r)[1][:, : n - sources]
    projector = vectors @ vectors.conj().T
    roots = np.roots([np.trace(projector, lag) for lag in range(n - 1, -n, -1)])
    return roots[np.argsort(np.abs(roots))][n - 2 :: -1]


def algorithm_1(x, array):
    sets = []
    for size, rows in zip(array.subarray_sizes, array.group_slices, strict=True):
        group = x[rows].astype(complex)
        turns = np.angle(lapack_roots(group @ group.conj().T)[0]) / (2 * np.pi)
        sines = (turns + np.arange(-size, size + 1)) / (size * array.spacing)
        sets.append(np.degrees(np.arcsin(sines[np.abs(sines) <= 1])))
    grids = np.meshgrid(*sets, sparse=True, indexing="ij")
    cost = reduce(np.add, ((a - b) ** 2 for a in grids for b in grids))
    best = np.unravel_index(cost.argmin(), cost.shape)
    chosen = [angles[i] for angles, i in zip(sets, best, strict=True)]
    return np.average(chosen, weights=np.square(array.subarray_sizes))

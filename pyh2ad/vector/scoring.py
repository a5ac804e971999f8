"""Errors on the sphere. A direction is (azimuth, elevation) in degrees, along the last axis."""

from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad.checks import Reals
from pyh2ad.vector.sensor import MAX_SOURCES

MISSED = 180.0
"""The error of a source that has no estimate."""


def unit_vectors(directions: ArrayLike) -> Reals:
    azimuth, elevation = np.moveaxis(np.radians(np.asarray(directions, dtype=float)), -1, 0)
    level = np.cos(elevation)
    return np.stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)], axis=-1)


def directions_of(vectors: ArrayLike) -> Reals:
    """The inverse of `unit_vectors`, for vectors of any length."""
    x, y, z = np.moveaxis(np.asarray(vectors, dtype=float), -1, 0)
    azimuth, elevation = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    return np.stack([azimuth % 360, elevation], axis=-1)


def great_circle(first: ArrayLike, second: ArrayLike) -> Reals:
    """The angle between directions, in degrees."""
    a, b = unit_vectors(first), unit_vectors(second)
    half = np.arctan2(np.linalg.norm(a - b, axis=-1), np.linalg.norm(a + b, axis=-1))
    return np.asarray(np.degrees(2 * half))


def assign(found: ArrayLike, truth: ArrayLike, values: ArrayLike | None = None) -> Reals:
    """The estimates, (..., m, 2), in the order of the true directions, (..., n, 2), that gives the
    least total great-circle error. A source that has no estimate gets NaN.

    With `values`, such as the estimates' `std` or `snr_db`, it is those that are put in order.
    """
    found, truth = np.asarray(found, dtype=float), np.asarray(truth, dtype=float)
    values = found if values is None else np.asarray(values, dtype=float)
    axis, sources = found.ndim - 2, truth.shape[-2]
    slots = max(found.shape[axis], sources)
    if slots > MAX_SOURCES:
        raise ValueError(f"a scene has at most {MAX_SOURCES} sources, not {slots}")

    def padded(array: Reals) -> Reals:
        widths = [(0, (slots - n) * (i == axis)) for i, n in enumerate(array.shape)]
        return np.pad(array, widths, constant_values=np.nan)

    apart = great_circle(truth[..., :, None, :], padded(found)[..., None, :, :])
    apart = np.nan_to_num(apart, nan=MISSED)
    orders = np.array(list(permutations(range(slots), sources)), dtype=np.intp)
    best = orders[apart[..., np.arange(sources), orders].sum(axis=-1).argmin(axis=-1)]
    best = best.reshape(best.shape + (1,) * (values.ndim - best.ndim))
    return np.take_along_axis(padded(values), best, axis)


def scene_errors(found: ArrayLike, truth: ArrayLike) -> Reals:
    """Each true source's great-circle error after `assign`: (..., n), and 180° for one missed."""
    return np.nan_to_num(great_circle(assign(found, truth), truth), nan=MISSED)


def axis_errors(found: ArrayLike, truth: ArrayLike) -> Reals:
    """Each true source's absolute error in azimuth and in elevation after `assign`: (..., n, 2)."""
    difference = assign(found, truth) - np.asarray(truth)
    return np.asarray(np.nan_to_num(np.abs((difference + 180) % 360 - 180), nan=MISSED))

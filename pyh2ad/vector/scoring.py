"""Errors on the sphere. A direction is (azimuth, elevation) in degrees, along the last axis."""

from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad.base.checks import Reals, unmasked
from pyh2ad.sensors.sphere import great_circle, shorter_way
from pyh2ad.sensors.vector import MAX_SOURCES

MISSED = 180.0
"""The error of a source that has no estimate."""


def assign(found: ArrayLike, truth: ArrayLike, values: ArrayLike | None = None) -> Reals:
    """The estimates, (..., m, 2), in the order of the true directions, (..., n, 2), that gives the
    least total great-circle error. A source that has no estimate gets NaN.

    With `values`, such as the estimates' `std` or `snr_db`, it is those that are put in order.
    """
    found, truth = unmasked("found", found, float), unmasked("truth", truth, float)
    values = found if values is None else unmasked("values", values, float)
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
    return np.asarray(np.nan_to_num(np.abs(shorter_way(difference)), nan=MISSED))

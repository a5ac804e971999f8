"""Errors on the sphere. A direction is (azimuth, elevation) in degrees, along the last axis."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyh2ad.base.checks import Reals, unmasked
from pyh2ad.sensors.sphere import great_circle, shorter_way

MISSED = 180.0
"""The error of a source that has no estimate."""
_TIE_BREAK = 1e-9
"""Of two assignments with the same total error, this prefers the more even."""


def assignment(
    found: Reals, truth: Reals, separation: Callable[[Reals, Reals], Reals]
) -> NDArray[np.intp]:
    """The order of each trial's estimates, which are no fewer than its sources, that gives the
    least total error. The surplus ones come last."""
    apart = np.nan_to_num(separation(truth[:, :, None], found[:, None]), nan=2 * MISSED)
    if truth.shape[1] == 1:
        return np.asarray(apart[:, 0].argsort(axis=1, kind="stable"))
    from scipy.optimize import linear_sum_assignment

    ranks = np.full(found.shape[:2], truth.shape[1])
    for rank, costs in zip(ranks, apart + _TIE_BREAK * apart**2, strict=True):
        sources, estimates = linear_sum_assignment(costs)
        rank[estimates] = sources
    return np.asarray(ranks.argsort(axis=1, kind="stable"))


def assign(found: ArrayLike, truth: ArrayLike, values: ArrayLike | None = None) -> Reals:
    """The estimates, (..., m, 2), in the order of the true directions, (..., n, 2), that gives the
    least total great-circle error. A source that has no estimate gets NaN.

    With `values`, such as the estimates' `std` or `snr_db`, it is those that are put in order.
    """
    found, truth = unmasked("found", found, float), unmasked("truth", truth, float)
    values = found if values is None else unmasked("values", values, float)
    axis, sources = found.ndim - 2, truth.shape[-2]
    slots = max(found.shape[axis], sources)

    def padded(array: Reals) -> Reals:
        widths = [(0, (slots - n) * (i == axis)) for i, n in enumerate(array.shape)]
        return np.pad(array, widths, constant_values=np.nan)

    batch = np.broadcast_shapes(found.shape[:-2], truth.shape[:-2])
    rows = (
        np.broadcast_to(each, batch + each.shape[-2:]).reshape(math.prod(batch), *each.shape[-2:])
        for each in (padded(found), truth)
    )
    best = assignment(next(rows), next(rows), great_circle)[:, :sources].reshape(*batch, sources)
    best = best.reshape(best.shape + (1,) * (values.ndim - best.ndim))
    return np.take_along_axis(padded(values), best, axis)


def scene_errors(found: ArrayLike, truth: ArrayLike) -> Reals:
    """Each true source's great-circle error after `assign`: (..., n), and 180° for one missed."""
    return np.nan_to_num(great_circle(assign(found, truth), truth), nan=MISSED)


def axis_errors(found: ArrayLike, truth: ArrayLike) -> Reals:
    """Each true source's absolute error in azimuth and in elevation after `assign`: (..., n, 2)."""
    difference = assign(found, truth) - np.asarray(truth)
    return np.asarray(np.nan_to_num(np.abs(shorter_way(difference)), nan=MISSED))

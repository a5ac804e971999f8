"""A worker's unit of work: a run of trials at one point, through every method."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pyh2ad.base.checks import Reals
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.studies.methods import Estimates, Method
from pyh2ad.studies.point import Point
from pyh2ad.studies.tally import Tally
from pyh2ad.vector.scoring import MISSED

_BATCH_BYTES = 1 << 22  # stays in the cache while each method reads it
_BOUND_SCENES = 500
_TIE_BREAK = 1e-9
"""Of two assignments with the same total error, this prefers the more even."""


class Task(NamedTuple):
    point: Point
    methods: list[Method]
    first: int
    trials: int
    gross_deg: float


def assigned(found: Reals, truth: Reals, separation: Callable[[Reals, Reals], Reals]) -> Reals:
    """Each trial's estimates in the order of its true sources, for the least total error. A source
    with no estimate gets NaN."""
    ordered = np.full(truth.shape, np.nan)
    if not found.shape[1]:
        return ordered
    apart = np.nan_to_num(separation(truth[:, :, None], found[:, None]), nan=2 * MISSED)
    if truth.shape[1] == 1:
        return np.asarray(found[np.arange(len(found)), apart[:, 0].argmin(axis=1)][:, None])
    from scipy.optimize import linear_sum_assignment

    for trial, costs in enumerate(apart + _TIE_BREAK * apart**2):
        rows, columns = linear_sum_assignment(costs)
        ordered[trial, rows] = found[trial, columns]
    return ordered


def _missed(errors: Reals) -> Reals:
    """A source with no estimate is wrong by 180°."""
    return np.asarray(np.fmin(errors, MISSED))


def _joined(parts: list[Estimates], trials: int) -> Estimates:
    widest = max(part.angles.shape[1:] for part in parts)
    angles, at = np.full((trials, *widest), np.nan), 0
    for part in parts:
        blocks, width = part.angles.shape[:2]
        angles[at : at + blocks, :width] = part.angles
        at += blocks
    return Estimates(angles, np.concatenate([part.believed for part in parts]))


def _score(found: Estimates, truth: Reals, array: Sensor, gross_deg: float, **sums: float) -> Tally:
    counts = np.isfinite(found.angles if truth.ndim == 2 else found.angles[..., 0]).sum(axis=1)
    sums["count_right"] = (counts == truth.shape[1]).sum()
    angles = assigned(found.angles, truth, array.separation)
    if truth.ndim == 3:
        by_axis = _missed(np.abs((angles - truth + 180) % 360 - 180)).mean(axis=1).sum(axis=0)
        sums |= {"mean_azimuth": by_axis[0], "mean_elevation": by_axis[1]}
    return Tally.of(_missed(array.separation(angles, truth)), gross_deg, found.believed, **sums)


def run_task(task: Task) -> list[Tally]:
    """One tally for each method. All see the same blocks, which none can change."""
    point, methods, first, trials, gross_deg = task
    truth = point.truth(first, trials)
    planned = [method.planned(point.array, point.sources) for method in methods]
    found: list[list[Estimates]] = [[] for _ in methods]
    seconds = [0.0] * len(methods)
    batch = max(1, _BATCH_BYTES // (8 * point.array.channels * point.snapshots))
    for start in range(0, trials, batch):
        blocks = point.blocks(truth, first, slice(start, start + batch))
        blocks.flags.writeable = False
        for index, estimate in enumerate(planned):
            began = time.thread_time()
            try:
                found[index].append(estimate(blocks))
            except Exception as error:
                where = ", ".join(f"{axis} {label}" for axis, label in point.labels.items())
                raise ValueError(
                    f"method {methods[index].name!r} failed at {where}: "
                    f"{type(error).__name__}: {error}"
                ) from error
            seconds[index] += time.thread_time() - began
    bounded = range(min(trials, (1 if point.fixed else _BOUND_SCENES) - first))
    bounds = {
        "bounds": len(bounded),
        "bound_square": sum(point.bound_square(truth, trial) for trial in bounded),
    }
    return [
        _score(
            _joined(parts, trials), truth.angles, point.array, gross_deg, seconds=spent, **bounds
        )
        for parts, spent in zip(found, seconds, strict=True)
    ]

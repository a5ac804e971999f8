"""A worker's unit of work: a run of trials at one point, through every method."""

import time
from typing import NamedTuple

import numpy as np

from pyh2ad.base.checks import Reals
from pyh2ad.studies.methods import Estimates, Method
from pyh2ad.studies.point import Point
from pyh2ad.studies.tally import Tally
from pyh2ad.vector.scoring import MISSED, axis_errors, scene_errors

_BATCH_BYTES = 1 << 22  # stays in the cache while each method reads it
_BOUND_SCENES = 500


class Task(NamedTuple):
    point: Point
    methods: list[Method]
    first: int
    trials: int
    gross_deg: float


def line_errors(found: Reals, truth: Reals) -> Reals:
    """Each true source's error after the best assignment, which on a line keeps the order unless
    the counts differ. A source with no estimate is wrong by 180°."""
    found, truth = np.sort(found, axis=1), np.sort(truth, axis=1)
    counts, sources = np.isfinite(found).sum(axis=1), truth.shape[1]
    errors = np.full(truth.shape, MISSED)
    if (right := counts == sources).any():
        errors[right] = np.abs(found[right, :sources] - truth[right])
    for trial in np.flatnonzero(~right & (counts > 0)):
        from scipy.optimize import linear_sum_assignment

        apart = np.abs(truth[trial, :, None] - found[trial, : counts[trial]])
        rows, columns = linear_sum_assignment(apart)
        errors[trial, rows] = apart[rows, columns]
    return np.asarray(np.minimum(errors, MISSED))


def _joined(parts: list[Estimates], trials: int) -> Estimates:
    widest = max(part.angles.shape[1:] for part in parts)
    angles, at = np.full((trials, *widest), np.nan), 0
    for part in parts:
        blocks, width = part.angles.shape[:2]
        angles[at : at + blocks, :width] = part.angles
        at += blocks
    return Estimates(angles, np.concatenate([part.believed for part in parts]))


def _score(found: Estimates, truth: Reals, gross_deg: float, **sums: float) -> Tally:
    counts = np.isfinite(found.angles if truth.ndim == 2 else found.angles[..., 0]).sum(axis=1)
    sums["count_right"] = (counts == truth.shape[1]).sum()
    if truth.ndim == 2:
        return Tally.of(line_errors(found.angles, truth), gross_deg, found.believed, **sums)
    by_axis = axis_errors(found.angles, truth).mean(axis=1).sum(axis=0)
    sums |= {"mean_azimuth": by_axis[0], "mean_elevation": by_axis[1]}
    return Tally.of(scene_errors(found.angles, truth), gross_deg, found.believed, **sums)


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
        _score(_joined(parts, trials), truth.angles, gross_deg, seconds=spent, **bounds)
        for parts, spent in zip(found, seconds, strict=True)
    ]

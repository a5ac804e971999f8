"""A worker's unit of work: a run of trials at one point, through every method."""

import time
from typing import NamedTuple

from pyh2ad.studies.functions import UserFunction, describe
from pyh2ad.studies.methods import Estimates, Method, joined
from pyh2ad.studies.point import Point, TrueScenes
from pyh2ad.studies.rows import csv_lines
from pyh2ad.studies.scoring import Comparison
from pyh2ad.studies.tally import Tally

_BOUND_SCENES = 500


class Task(NamedTuple):
    point: Point
    methods: list[Method]
    metrics: list[UserFunction]
    first: int
    trials: int
    gross_deg: float
    logged: bool
    """Every trial's estimates are wanted."""


class Outcome(NamedTuple):
    tallies: list[Tally]
    """One for each method."""
    log: str


def _estimate(task: Task) -> tuple[TrueScenes, list[Estimates], list[float]]:
    """All the methods see the same blocks, which none can change."""
    point, methods = task.point, task.methods
    planned = [method.planned(point) for method in methods]
    found: list[list[Estimates]] = [[] for _ in methods]
    truths, seconds = [], [0.0] * len(methods)
    for truth, blocks in point.batches(task.first, task.trials):
        truths.append(truth)
        for index, estimate in enumerate(planned):
            began = time.thread_time()
            try:
                found[index].append(estimate(blocks))
            except (ValueError, TypeError) as error:
                name = methods[index].name
                raise ValueError(f"method {name!r} failed at {point}: {describe(error)}") from error
            seconds[index] += time.thread_time() - began
    return TrueScenes.joined(truths), [joined(parts, point.sources) for parts in found], seconds


def _bounds(task: Task, truth: TrueScenes) -> Tally:
    scenes = min(task.trials, (1 if task.point.fixed else _BOUND_SCENES) - task.first)
    each = [bound for at in range(scenes) if (bound := task.point.bound_of(truth.part(at)))]
    if not each:
        return Tally()
    sums = {"bounds": len(each), "bound_square": sum(bound.square for bound in each)}
    if each[0].distance_square is not None:
        sums["distance_bound"] = sum(bound.distance_square or 0 for bound in each)
    return Tally(sums, notes={"bound_name": each[0].name})


def _metrics(task: Task, compared: Comparison) -> dict[str, float]:
    sums, values = {}, task.point.values
    for metric in task.metrics:
        with metric.blamed("metric", str(task.point)):
            each = [float(metric(values, *pair)) for pair in compared.pairs()]
        sums[f"metric {metric.name}"] = sum(each)
        sums[f"square {metric.name}"] = sum(value * value for value in each)
    return sums


def run_task(task: Task) -> Outcome:
    truth, found, seconds = _estimate(task)
    bounds, tallies, log = _bounds(task, truth), [], []
    for method, estimates, spent in zip(task.methods, found, seconds, strict=True):
        compared = Comparison(estimates, truth.angles, task.point.array)
        sums = _metrics(task, compared) | compared.distance_sums(task.point.distance)
        tallies.append(compared.tally(task.gross_deg, seconds=spent, **sums))
        tallies[-1].add(bounds)
        if task.logged:
            labels = [*task.point.labels.values(), method.name]
            log.append(csv_lines(labels + line for line in compared.lines(task.first)))
    return Outcome(tallies, "".join(log))

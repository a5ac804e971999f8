"""Runs a study: shares out its trials, sums them in order, and keeps a checkpoint."""

import math
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pyh2ad.base.files import PathLike, claim_outputs
from pyh2ad.base.progress import progress_bar
from pyh2ad.studies.checkpoint import Checkpoint, State, trial_log
from pyh2ad.studies.placement import GROUP
from pyh2ad.studies.results import Results
from pyh2ad.studies.study import Study
from pyh2ad.studies.tally import Tally
from pyh2ad.studies.trials import Task, run_task
from pyh2ad.studies.workers import Workers

_SAVE_EVERY_S = 2.0


def _starts(study: Study) -> range:
    """Each task's first trial. The split follows from the study alone, never from the workers:
    enough tasks to share out, and few enough that sending them costs little."""
    most = 250 if study.points[0].array.direction_shape else 2000  # two angles are slower to fit
    wanted = min(study.trials * len(study.points) / 32, most)
    pieces = math.ceil(study.trials / wanted)
    return range(0, study.trials, GROUP * math.ceil(study.trials / pieces / GROUP))


def _tasks(study: Study, starts: range, done: int, logged: bool) -> Iterator[Task]:
    for number in range(done, len(study.points) * len(starts)):
        point, first = study.points[number // len(starts)], starts[number % len(starts)]
        trials = min(starts.step, study.trials - first)
        yield Task(point, study.methods, study.metrics, first, trials, study.gross_deg, logged)


def _advanced(
    state: State, tallies: list[Tally], logged: int, study: Study, tasks_a_point: int
) -> State:
    for tally, earlier in zip(tallies, state.tallies, strict=False):
        tally.add(earlier)
    point, task = divmod(state.tasks, tasks_a_point)
    if task + 1 < tasks_a_point:
        return State(state.tasks + 1, tallies, state.rows, logged)
    rows = (
        study.points[point].labels | {"method": method.name} | tally.summary()
        for method, tally in zip(study.methods, tallies, strict=True)
    )
    return State(state.tasks + 1, [], (*state.rows, *rows), logged)


def run_study(
    study: Study,
    workers: Workers,
    checkpoint: PathLike | None = None,
    progress: bool = False,
    save_trials: PathLike | None = None,
    force: bool = False,
) -> Results:
    """The checkpoint stays, so that the caller can discard it once the results are safe."""
    claim_outputs([save_trials], force)
    store = None if checkpoint is None else Checkpoint(checkpoint, study, bool(save_trials))
    state = store.load() if store else State()
    starts, resumed, saved_at = _starts(study), state.tasks, time.monotonic()
    total = len(study.points) * len(starts)
    title = (study.title or "sweep") + " (resumed)" * (resumed > 0)
    try:
        with ExitStack() as stack:
            log = None
            if save_trials:
                log = stack.enter_context(trial_log(save_trials, force, study, store, state.logged))
            bar = stack.enter_context(progress_bar(title, total, progress, resumed))
            for tallies, lines in workers.map(run_task, _tasks(study, starts, resumed, bool(log))):
                if log:
                    log.write(lines.encode(errors="backslashreplace"))
                    log.flush()
                state = _advanced(state, tallies, log.tell() if log else 0, study, len(starts))
                bar.advance(1)
                if store and time.monotonic() - saved_at > _SAVE_EVERY_S:
                    store.save(state)
                    saved_at = time.monotonic()
    finally:
        if store and state.tasks > resumed:
            store.save(state)
    return Results(list(state.rows), study)


def sweep(
    study: Study | PathLike | Mapping[str, Any] | None = None,
    /,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    progress: bool = True,
    save_trials: PathLike | None = None,
    force: bool = False,
    **keys: Any,
) -> Results:
    """Run a Monte Carlo study. The numbers are the same whatever the workers.

    Args:
        study: A study file, or its keys as a dict.
        workers: How many processes; by default one a core. With 1, it all runs in this one.
        scheduler: The address of a Dask scheduler, to run there instead.
        checkpoint: A file in which to keep the work done, and from which to resume.
        progress: Show progress on stderr.
        save_trials: A CSV file for every trial's estimates.
        force: Overwrite that file.
        keys: A study's keys, which override those of `study`. docs/studies.md lists them.
    """
    if isinstance(study, Study):
        if keys:
            raise TypeError(f"a Study is complete, and takes no {', '.join(keys)}")
    elif study is None or isinstance(study, Mapping):
        study = Study({**(study or {}), **keys})
    else:
        study = Study.load(Path(study), **keys)
    with Workers(workers, scheduler) as pool:
        results = run_study(study, pool, checkpoint, progress, save_trials, force)
    for failure in results.failures():
        warnings.warn(failure, RuntimeWarning, stacklevel=2)
    return results

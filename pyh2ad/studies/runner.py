"""Runs a study: shares out its trials, sums them in order, and keeps a checkpoint."""

import json
import math
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pyh2ad.base.files import PathLike, claim_outputs, write_text
from pyh2ad.base.progress import progress_bar
from pyh2ad.base.tables import check_version, naming
from pyh2ad.studies.point import GROUP
from pyh2ad.studies.results import Results
from pyh2ad.studies.study import Study
from pyh2ad.studies.tally import Tally
from pyh2ad.studies.trials import Task, run_task
from pyh2ad.studies.workers import Workers

CHECKPOINT_VERSION = 1
_SAVE_EVERY_S = 2.0


@dataclass(frozen=True)
class _State:
    """Replaced whole after each task, so that an interrupt never finds it half updated."""

    tasks: int = 0
    tallies: list[Tally] = field(default_factory=list)
    """Of the point under way."""
    rows: tuple[dict[str, Any], ...] = ()


class _Checkpoint:
    def __init__(self, path: PathLike, study: Study) -> None:
        claim_outputs([path], force=True, update=True)
        self.path, self.fingerprint = Path(path), study.fingerprint()

    def load(self) -> _State:
        if not self.path.exists():
            return _State()
        with naming(f"cannot resume from {self.path} (delete it to start again)"):
            try:
                saved = json.loads(self.path.read_bytes())
                check_version(saved["version"], CHECKPOINT_VERSION)
                if saved["study"] != self.fingerprint:
                    raise ValueError("the study, a method or pyh2ad has changed since")
                tallies = [Tally(sums, Counter(dict(bins))) for sums, bins in saved["tallies"]]
                return _State(int(saved["tasks"]), tallies, tuple(saved["rows"]))
            except KeyError as error:
                raise ValueError(f"it has no {error}") from error

    def save(self, state: _State) -> None:
        saved = {
            "version": CHECKPOINT_VERSION,
            "study": self.fingerprint,
            "tasks": state.tasks,
            "tallies": [(tally.sums, list(tally.histogram.items())) for tally in state.tallies],
            "rows": state.rows,
        }
        write_text(self.path, json.dumps(saved), force=True)


def _starts(study: Study) -> range:
    """Each task's first trial. The split follows from the study alone, never from the workers:
    enough tasks to share out, and few enough that sending them costs little."""
    most = 2000 if study.points[0].view.ndim == 1 else 250  # a vector sensor's fit is slower
    wanted = min(study.trials * len(study.points) / 32, most)
    pieces = math.ceil(study.trials / wanted)
    return range(0, study.trials, GROUP * math.ceil(study.trials / pieces / GROUP))


def _tasks(study: Study, starts: range, done: int) -> Iterator[Task]:
    for number in range(done, len(study.points) * len(starts)):
        point, first = study.points[number // len(starts)], starts[number % len(starts)]
        trials = min(starts.step, study.trials - first)
        yield Task(point, study.methods, first, trials, study.gross_deg)


def _advanced(state: _State, tallies: list[Tally], study: Study, tasks_a_point: int) -> _State:
    for tally, earlier in zip(tallies, state.tallies, strict=False):
        tally.add(earlier)
    point, task = divmod(state.tasks, tasks_a_point)
    if task + 1 < tasks_a_point:
        return _State(state.tasks + 1, tallies, state.rows)
    rows = (
        study.points[point].labels | {"method": method.name} | tally.summary()
        for method, tally in zip(study.methods, tallies, strict=True)
    )
    return _State(state.tasks + 1, [], (*state.rows, *rows))


def run_study(
    study: Study, workers: Workers, checkpoint: PathLike | None = None, progress: bool = False
) -> Results:
    """The checkpoint stays, so that the caller can delete it once the results are safe."""
    store = None if checkpoint is None else _Checkpoint(checkpoint, study)
    state = store.load() if store else _State()
    starts, resumed, saved_at = _starts(study), state.tasks, time.monotonic()
    total = len(study.points) * len(starts)
    title = (study.title or "sweep") + " (resumed)" * (resumed > 0)
    try:
        with progress_bar(title, total, progress, resumed) as bar:
            for tallies in workers.map(run_task, _tasks(study, starts, resumed)):
                state = _advanced(state, tallies, study, len(starts))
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
    **keys: Any,
) -> Results:
    """Run a Monte Carlo study. The numbers are the same whatever the workers.

    Args:
        study: A study file, or its keys as a dict.
        workers: How many processes; by default one a core. With 1, it all runs in this one.
        scheduler: The address of a Dask scheduler, to run there instead.
        checkpoint: A file in which to keep the work done, and from which to resume.
        progress: Show progress on stderr.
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
        return run_study(study, pool, checkpoint, progress)

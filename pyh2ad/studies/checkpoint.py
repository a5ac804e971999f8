"""What a study keeps of its progress, and the log of its trials."""

import json
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from pyh2ad.base.files import PathLike, claim_outputs, replacing, write_text
from pyh2ad.base.tables import check_version, naming
from pyh2ad.studies.rows import csv_lines
from pyh2ad.studies.scoring import line_columns
from pyh2ad.studies.study import Study
from pyh2ad.studies.tally import Tally

VERSION = 1


@dataclass(frozen=True)
class State:
    """Replaced whole after each task, so that an interrupt never finds it half updated."""

    tasks: int = 0
    tallies: list[Tally] = field(default_factory=list)
    """Of the point under way."""
    rows: tuple[dict[str, Any], ...] = ()
    logged: int = 0
    """The bytes of those tasks' trials in the log."""


def _log_beside(checkpoint: Path) -> Path:
    return checkpoint.with_name(f"{checkpoint.name}.trials")


def discard(checkpoint: Path) -> None:
    if checkpoint.exists():
        logged = json.loads(checkpoint.read_bytes()).get("logged")
        checkpoint.unlink()
        if logged:
            _log_beside(checkpoint).unlink(missing_ok=True)


class Checkpoint:
    def __init__(self, path: PathLike, study: Study, logging: bool) -> None:
        self.path, self.fingerprint = Path(path), study.fingerprint()
        self.log = _log_beside(self.path) if logging else None
        claim_outputs([path, self.log], force=True, update=True)

    def load(self) -> State:
        if not self.path.exists():
            return State()
        with naming(f"cannot resume from {self.path} (delete it to start again)"):
            try:
                saved = json.loads(self.path.read_bytes())
                check_version(saved["version"], VERSION)
                if saved["study"] != self.fingerprint:
                    raise ValueError("the study, a method or pyh2ad has changed since")
                tallies = [
                    Tally(sums, Counter(dict(bins)), *notes)
                    for sums, bins, *notes in saved["tallies"]
                ]
                logged = int(saved.get("logged", 0))
                if bool(logged) != bool(self.log):
                    raise ValueError(f"that run saved {'its' if logged else 'no'} trials")
                if self.log and not (self.log.exists() and self.log.stat().st_size >= logged):
                    raise ValueError(f"{self.log} has lost some of its trials")
                return State(int(saved["tasks"]), tallies, tuple(saved["rows"]), logged)
            except KeyError as error:
                raise ValueError(f"it has no {error}") from error

    def save(self, state: State) -> None:
        saved = {
            "version": VERSION,
            "study": self.fingerprint,
            "tasks": state.tasks,
            "tallies": [(t.sums, list(t.histogram.items()), t.notes) for t in state.tallies],
            "rows": state.rows,
            "logged": state.logged,
        }
        write_text(self.path, json.dumps(saved), force=True)


@contextmanager
def trial_log(
    path: PathLike, force: bool, study: Study, store: Checkpoint | None, kept: int
) -> Iterator[IO[bytes]]:
    """A file to go on writing trials to, after the `kept` bytes of an earlier run. They reach
    `path` only once they are all there."""
    spool = store.log if store else None
    with spool.open("a+b") if spool else tempfile.TemporaryFile(dir=Path(path).parent) as log:
        log.truncate(kept)
        log.seek(kept)
        yield log
        point = study.points[0]
        log.seek(0)
        with replacing(path, force) as temporary, temporary.open("wb") as whole:
            whole.write(csv_lines([[*point.labels, "method", *line_columns(point.array)]]).encode())
            shutil.copyfileobj(log, whole)

"""What a figure is given, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from pyh2ad.studies.rows import Row
from pyh2ad.studies.runner import run_study
from pyh2ad.studies.study import Study
from pyh2ad.studies.workers import Workers

MODELS = Path(__file__).with_name("models")
"""The networks that only the figures use. `training.py` makes them."""


class Drawn(NamedTuple):
    rows: list[Row]
    drawing: Figure


@dataclass
class FigureRun:
    name: str
    folder: Path
    workers: Workers
    trials: int | None
    """In place of the figure's own."""
    seed: int
    progress: bool
    checkpoints: list[Path] = field(default_factory=list)

    def sweep(self, trials: int, part: str = "", **keys: Any) -> list[Row]:
        title = f"{self.name} {part}".strip()
        study = Study(keys | {"title": title, "trials": self.trials or trials, "seed": self.seed})
        self.checkpoints.append(self.folder / f"{self.name}.{study.fingerprint()[:12]}.resume")
        return run_study(study, self.workers, self.checkpoints[-1], self.progress).rows

"""A study's results: one row for each point and method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pyh2ad.base.files import PathLike
from pyh2ad.studies.rows import Row, matching, write_csv
from pyh2ad.studies.study import Study, checked_size
from pyh2ad.studies.tally import TEXTS

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Results:
    """`results["rmse"]` is a column, and `pandas.DataFrame(results.rows)` the whole table."""

    rows: list[Row]
    study: Study

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __getitem__(self, column: str) -> NDArray[Any]:
        cells = [row[column] for row in self.rows]
        empty = "" if column in TEXTS else np.nan
        return np.array([empty if cell is None else cell for cell in cells])

    def __repr__(self) -> str:
        return f"<Results: {len(self)} rows of {self.study.trials:,} trials>"

    def where(self, **values: Any) -> "Results":
        """The rows that have these values, such as `method="likelihood"`."""
        return Results(matching(self.rows, **values), self.study)

    def to_csv(self, path: PathLike, force: bool = False) -> None:
        write_csv(path, self.rows, force)

    def failures(self) -> list[str]:
        """A sentence for each method that raised an exception."""
        sentences = []
        for method in self.study.methods:
            own = matching(self.rows, method=method.name)
            if failed := [row for row in own if row.get("failed")]:
                trials = len(own) * self.study.trials
                count = round(sum(row["failed"] * row["trials"] for row in failed))
                where = ", ".join(
                    f"{axis} {failed[0][axis]}" for axis in self.study.points[0].labels
                )
                sentences.append(
                    f"method {method.name!r} failed in {count:,} of {trials:,} trials, "
                    f"first at {where}: {failed[0]['failure']}"
                )
        return sentences

    def plot(
        self,
        path: PathLike | None = None,
        force: bool = False,
        *,
        panels: str | Sequence[str] | None = None,
        size: Sequence[float] | None = None,
    ) -> "Figure":
        """Columns against the study's `x`, saved if there is a `path`. The `panels`, and the `size`
        in inches, are by default the study's."""
        from pyh2ad import plots
        from pyh2ad.studies.curves import sweep_figure

        study = self.study
        drawing = sweep_figure(
            self.rows,
            study.x,
            [axis for axis in study.swept if axis != study.x],
            study.title,
            study.gross_deg,
            study.panels if panels is None else study.checked_panels(panels),
            study.size if size is None else checked_size(size),
        )
        if path is not None:
            plots.save(drawing, path, force)
        return drawing

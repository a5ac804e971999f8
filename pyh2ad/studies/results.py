"""A study's results: one row for each point and method."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pyh2ad.files import PathLike, write_text
from pyh2ad.studies.study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = dict[str, Any]


def matching(rows: Sequence[Row], **values: Any) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in values.items())]


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.10g}"
    # A spreadsheet would run such text as a formula.
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula else value


def write_csv(path: PathLike, rows: Sequence[Row], force: bool = False) -> None:
    text = io.StringIO()
    columns = list(dict.fromkeys(key for row in rows for key in row))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)
    write_text(path, text.getvalue(), force)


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
        return np.array([row[column] for row in self.rows])

    def __repr__(self) -> str:
        return f"<Results: {len(self)} rows of {self.study.trials:,} trials>"

    def where(self, **values: Any) -> "Results":
        """The rows that have these values, such as `method="likelihood"`."""
        return Results(matching(self.rows, **values), self.study)

    def to_csv(self, path: PathLike, force: bool = False) -> None:
        write_csv(path, self.rows, force)

    def plot(self, path: PathLike | None = None, force: bool = False) -> "Figure":
        """RMSE and gross errors against the study's `x`, saved if there is a `path`."""
        from pyh2ad import plots
        from pyh2ad.studies.curves import sweep_figure

        study = self.study
        others = [axis for axis in study.swept if axis != study.x]
        drawing = sweep_figure(self.rows, study.x, others, study.title, study.gross_deg)
        if path is not None:
            plots.save(drawing, path, force)
        return drawing

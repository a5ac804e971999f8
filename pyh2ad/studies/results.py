"""A study's results: one row for each point and method."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pyh2ad.base.files import PathLike
from pyh2ad.studies.rows import Row, matching, write_csv
from pyh2ad.studies.study import Study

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

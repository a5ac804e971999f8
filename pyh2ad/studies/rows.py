"""Tables as lists of rows."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from pyh2ad.base.files import PathLike, write_text

Row = dict[str, Any]


def matching(rows: Sequence[Row], **values: Any) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in values.items())]


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.10g}"
    # A spreadsheet would run such text as a formula.
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula else value


def csv_lines(lines: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, line) for line in lines)
    return text.getvalue()


def write_csv(path: PathLike, rows: Sequence[Row], force: bool = False) -> None:
    columns = list(dict.fromkeys(key for row in rows for key in row))
    write_text(path, csv_lines([columns, *(map(row.get, columns) for row in rows)]), force)

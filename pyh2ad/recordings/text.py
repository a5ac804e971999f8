"""Tables of complex numbers, as MATLAB (1+2i), NumPy ((1+2j)) and spreadsheets write them."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from pyh2ad.base.cells import is_complex, out_of_order, split, to_number
from pyh2ad.recordings.contents import Contents, Request, damaged, warn
from pyh2ad.recordings.storage import Mapped, spool
from pyh2ad.recordings.variables import Variable


class _Table:
    """Rows before the first complex number are headings, and columns before it are labels."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.rows = self.columns = 0
        heading = ""
        numbered = (pair for pair in enumerate(lines, 1) if not pair[1].startswith(("#", "%")))
        for number, line in numbered:
            for self.delimiter in (mark for mark in "\t;, " if mark in line or mark == " "):
                kinds = [is_complex(cell) for cell in split(line, self.delimiter)]
                if any(kinds):
                    self.labels = kinds.index(True)
                    self.lines = chain([(number, line)], numbered)
                    self.headings = split(heading, self.delimiter)[self.labels :]
                    return
            heading = line if line.strip() else heading
        raise ValueError(
            "it has no complex numbers such as 1+2i, and real-valued samples carry no phase"
        )

    def __iter__(self) -> Iterator[bytes]:
        for number, line in self.lines:
            if not (cells := split(line, self.delimiter)):
                continue
            try:
                values = self._row(cells)
            except ValueError as error:
                if line.endswith("\n") or not self.rows:
                    raise ValueError(f"line {number}: {error}") from None
                warn(f"the file is cut short in line {number}, which is left out")
                return
            self.rows, self.columns = self.rows + 1, len(values)
            yield np.array(values).tobytes()

    def _row(self, cells: list[str]) -> list[complex]:
        if any(map(is_complex, cells[: self.labels])):
            raise ValueError(
                "it starts with a complex number, but the first row does not: is that a label?"
            )
        values = []
        for cell in cells[self.labels :]:
            try:
                values.append(to_number(cell))
            except ValueError:
                raise ValueError(f"{cell[:40]!r} is not a complex number") from None
        if self.rows and len(values) != self.columns:
            raise ValueError(f"it has {len(values)} numbers, but earlier rows have {self.columns}")
        return values


def _check_order(headings: list[str]) -> None:
    if out_of_order(headings):
        raise ValueError(
            f"its columns are headed {', '.join(map(repr, headings)):.80}, which is out of order: "
            "give --channels, with the columns' places from 0, in the order of the array"
        )


def read_csv(path: Path, request: Request) -> Contents:
    with damaged("CSV in UTF-8", UnicodeError, csv.Error), path.open(encoding="utf-8-sig") as lines:
        table = _Table(lines)
        region = spool(table)
    if len(table.headings) == table.columns == request.channels and not request.least_channels:
        _check_order(table.headings)
    stored = Mapped(lambda: region, (table.rows, table.columns), np.dtype(np.complex128))
    return Variable(stored).contents(request, "CSV")

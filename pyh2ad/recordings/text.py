"""Tables of samples: complex numbers as MATLAB (1+2i), NumPy ((1+2j)) and C++ ((1,2)) write them,
or I and Q in columns of their own."""

import csv
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, groupby, islice, repeat
from pathlib import Path

import numpy as np

from pyh2ad.base import cells
from pyh2ad.base.checks import Complexes
from pyh2ad.recordings.components import Picked, named_pairs
from pyh2ad.recordings.contents import Contents, Request, damaged, warn
from pyh2ad.recordings.storage import Mapped, Stored, spool
from pyh2ad.recordings.variables import GIVE_IQ, Variable

_PAIR = re.compile(r"\( *([-+.\w]+) *, *(?:(-)|\+)?([.\d][-+.\w]*|nan|inf) *\)", re.I)
_IMAGINARY = re.compile(r"[ij][ )]*$", re.I)
# Python reads both, but a lone j is a heading, and a spreadsheet's (1.5) is negative.
_NOT_A_NUMBER = re.compile(r"[ (+-]*[ij][ )]*| *\([^ij]*", re.I)
_CELLS_AT_ONCE = 1 << 14


def _joined(pair: re.Match[str]) -> str:
    return f"{pair[1]}{pair[2] or '+'}{pair[3]}j"


def _number(cell: str) -> complex | None:
    with suppress(ValueError):
        if not _NOT_A_NUMBER.fullmatch(cell):
            return cells.to_number(cell)
    return None


def _numbers(row: list[str]) -> int:
    return sum(_number(cell) is not None for cell in row)


class _Table:
    """Iterating gives each row's cells as complex128, with NaN for those that are no numbers. Which
    columns are samples, and so whether such a cell is a fault, is known only at the end."""

    def __init__(self, lines: Iterable[str], real: bool) -> None:
        """With `real`, the first row of numbers begins the table, although none is complex."""
        self.rows = 0
        self.complex: set[int] = set()
        self.faults: dict[int, tuple[int, str]] = {}
        """Each column's first: its row, and a message."""
        self.torn: int | None = None
        """The last line's number, if it has no end."""
        self.delimiter = " "
        self._lines: Iterator[tuple[int, str]] = (
            (number, line if "(" not in line or "j)" in line else _PAIR.sub(_joined, line))
            for number, line in enumerate(lines, 1)
        )
        self.headings: list[str] = []
        self.pairs: list[tuple[int, int]] = []
        self.above: list[str] = []
        """The row before the first."""
        self._begin(real)

    def _begin(self, real: bool) -> None:
        last = ""
        for number, line in self._lines:
            comment = bool(cells.COMMENT.match(line))
            marks = [mark for mark in "\t;, " if mark in line or mark == " "]
            for mark in marks:
                row = cells.split(line[comment:], mark)
                if not comment and self._is_first(row, mark, real):
                    self.delimiter, self.width = mark, len(row)
                    self.above = cells.split(last, mark)
                    self._lines = chain([(number, line)], self._lines)
                    self.pairs = [] if any(map(cells.is_complex, row)) else self.pairs
                    return
                if len(pairs := named_pairs(row)) > len(self.pairs):
                    self.delimiter, self.headings, self.pairs = mark, row, pairs
            last = line if line.strip() and not comment else last
        raise ValueError(
            "it has no complex numbers such as 1+2i, and real-valued samples carry no phase: "
            f"head its columns I0, Q0 and so on, or {GIVE_IQ}"
        )

    def _is_first(self, row: list[str], mark: str, real: bool) -> bool:
        if any(map(cells.is_complex, row)):
            return True
        if self.pairs:
            headed = (row[place : place + 1] for place in chain(*self.pairs))
            return mark == self.delimiter and any(map(_numbers, headed))
        # pandas heads nameless columns with their places.
        counting = [cell.strip() for cell in row if cell] == list(map(str, range(_numbers(row))))
        return real and _numbers(row) > 1 and not counting

    def __iter__(self) -> Iterator[bytes]:
        # The first row shows which columns are labels.
        counts = chain([1], repeat(_CELLS_AT_ONCE // self.width + 1))
        while some := list(islice(self._lines, next(counts))):
            if (rows := self._plain([line for _, line in some])) is not None:
                self.rows += len(rows)
                self.torn = None if some[-1][1].endswith("\n") else some[-1][0]
                yield rows.tobytes()
                continue
            for number, line in some:
                if not cells.COMMENT.match(line) and (row := cells.split(line, self.delimiter)):
                    self.torn = None if line.endswith("\n") else number
                    yield np.array(list(self._values(number, row)), np.complex128).tobytes()
                    self.rows += 1

    def _plain(self, lines: list[str]) -> Complexes | None:
        """Many times as fast, of whole rows whose columns are each complex, real or a label."""
        mark = self.delimiter
        text = "".join(lines).lower().replace("i", "j")
        if mark != " ":
            text = text.replace(" ", "").replace(",", "," if mark == "," else ".")
        # Brackets around a real number are a spreadsheet's minus.
        if "#" in text or "%" in text or ("(" in text and text.count("(") != text.count("j)")):
            return None
        rows = [row for line in text.split("\n") if (row := line.rstrip(mark))]
        if not rows or len(first := rows[0].split(mark.strip(" ") or None)) != self.width:
            return None
        found = self.complex | {k for k, cell in enumerate(first) if cell.endswith(("j", "j)"))}
        found -= (labels := self.faults.keys() - self.complex)
        kinds = ("O" if k in labels else "c16" if k in found else "f8" for k in range(self.width))
        dtype = np.dtype([("", kind, (len(list(run)),)) for kind, run in groupby(kinds)])
        try:
            table = np.loadtxt(rows, dtype, None, mark.strip(" ") or None, ndmin=1, quotechar='"')
        except ValueError:
            return None
        runs = [table[name] for name in dtype.names or ()]
        texts = chain.from_iterable(run.flat for run in runs if run.dtype.hasobject)
        if any(cells.is_complex(cell) for cell in texts if cell.endswith(("j", ")"))):
            return None
        self.complex = found
        runs = [np.full(run.shape, np.nan) if run.dtype.hasobject else run for run in runs]
        return np.hstack(runs, dtype=np.complex128)

    def _values(self, number: int, row: list[str]) -> Iterator[complex]:
        if any(map(cells.is_complex, row[self.width :])):
            raise ValueError(
                f"line {number}: it has {len(row)} cells, but the first has {self.width}"
            )
        for place in range(self.width):
            value = _number(row[place]) if place < len(row) else None
            if value is None and place not in self.faults:
                fault = f"it has {len(row)} numbers, but earlier rows have {self.width}"
                if place < len(row) or not _numbers(row):
                    fault = f"{row[min(place, len(row) - 1)][:40]!r} is not a number"
                self.faults[place] = self.rows, f"line {number}: {fault}"
            elif place not in self.complex and value is not None and _IMAGINARY.search(row[place]):
                self.complex.add(place)
            yield math.nan if value is None else value

    def whole_rows(self, places: Iterable[int]) -> int:
        """Raises if one of these columns has a fault, except in a last line that is cut short."""
        places = list(places)
        if max(places, default=0) >= self.width:
            raise ValueError(f"its rows have {self.width} cells, fewer than its headings")
        faults = [self.faults[place] for place in places if place in self.faults]
        if not faults:
            return self.rows
        row, message = min(faults)
        if self.torn is None or not 0 < row == self.rows - 1:
            raise ValueError(message)
        warn(f"the file is cut short in line {self.torn}, which is left out")
        return row


def _is_label(table: _Table, whole: Stored, place: int) -> bool:
    """Text, or numbers that rise, as an index or a time does."""
    first_fault, _ = table.faults.get(place, (table.rows, ""))
    column = whole[slice(0, min(first_fault, 4096) or 1), slice(None)][:, place].real
    steps = np.diff(column)
    return not first_fault or bool((steps >= 0).all() and steps.any())


def _sample_columns(table: _Table, whole: Stored, request: Request) -> list[int]:
    """From the first complex one to the last. A real one beside them, such as the reference for
    the others' phases, is a channel too if the array needs it."""
    if not table.complex:
        places = [place for place in range(table.width) if not _is_label(table, whole, place)]
        return list(range(places[0], places[-1] + 1)) if places else []
    first, last = min(table.complex), max(table.complex)
    if last + 1 - first == request.channels and not request.least_channels:
        return list(range(first, last + 1))
    while last + 1 < table.width and not _is_label(table, whole, last + 1):
        last += 1
    if first and last + 2 - first == request.channels and not _is_label(table, whole, first - 1):
        first -= 1
    return list(range(first, last + 1))


def _check_order(headings: list[str], request: Request) -> None:
    whole = len(headings) == request.channels and not request.least_channels
    if whole and cells.out_of_order(headings):
        raise ValueError(
            f"its columns are headed {', '.join(map(repr, headings)):.80}, which is out of order: "
            "give --channels, with the columns' places from 0, in the order of the array"
        )


def read_csv(path: Path, request: Request) -> Contents:
    with damaged("CSV in UTF-8", UnicodeError, csv.Error), path.open(encoding="utf-8-sig") as lines:
        table = _Table(lines, real=request.iq is not None)
        region = spool(table)

    def stored(rows: int, real: bool = False) -> Stored:
        shape, dtype = (rows, table.width * (1 + real)), np.float64 if real else np.complex128
        return Mapped(lambda: region, shape, np.dtype(dtype))

    def reals(rows: int, places: Iterable[int]) -> Stored:
        return Picked(stored(rows, real=True), 1, [2 * place for place in places])

    if table.pairs:
        _check_order([table.headings[i] for i, _ in table.pairs], request)
        places = list(chain(*table.pairs))
        samples = reals(table.whole_rows(places), places)
        return Variable(samples).contents(replace(request, iq="pairs", channel_axis=1), "CSV")
    places = _sample_columns(table, stored(table.rows), request)
    rows = table.whole_rows(places)
    if not table.complex:
        return Variable(reals(rows, places)).contents(request, "CSV")
    above = table.above[places[0] : places[-1] + 1]
    samples = Picked(stored(rows), 1, places)
    if rows + 1 == request.channels != len(places) and _is_reference(above, len(places)):
        return Variable(np.vstack([list(map(_number, above)), samples[:, :]])).contents(
            request, "CSV"
        )
    _check_order(above if len(above) == len(places) else [], request)
    return Variable(samples).contents(request, "CSV")


def _is_reference(row: list[str], width: int) -> bool:
    """Where rows are channels, a real one may come first. Headings that count are not one."""
    if not _numbers(row) == len(row) == width:
        return False
    return not (np.diff([cells.to_number(cell).real for cell in row]) > 0).all()

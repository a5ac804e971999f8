"""Positions, combiners, tables of responses and lists of recordings, from CSV or NumPy files."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from pyh2ad.base import cells
from pyh2ad.base.checks import Complexes, Reals, complex_array
from pyh2ad.base.tables import naming
from pyh2ad.base.words import counted
from pyh2ad.sensors.geometry import Geometry
from pyh2ad.sensors.table import Table
from pyh2ad.sensors.table_fit import fit_table

_AXES = {"x": 0, "east": 0, "y": 1, "north": 1, "z": 2, "up": 2, "height": 2}
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
_SPELLINGS = {
    "m": "m|met(er|re)s?",
    "cm": "cm|centimet(er|re)s?",
    "mm": "mm|millimet(er|re)s?",
    "in": "inch(es)?",
    "ft": "ft|feet",
    "wavelengths": "wavelengths?|lambda|λ|wl",
}
_LABEL = re.compile(r"|#|n[or]?\.?|id|i|idx|index|(ant|antenna|element|ch|channel)\b.*")
_NAMELESS = re.compile(r"((var|v|col|column|field) ?)?\d*")
"""What pandas, MATLAB, R and spreadsheets call a column that has no name."""
_FILE_HEADING = re.compile("file|name|path|record|capture", re.I)
_FILE_NAME = re.compile(r"\w\.[a-z][\w-]+$", re.I)
_ANGLE_HEADINGS = (
    re.compile(r"^(?!el).*(angle|bearing|direction)|^(az|deg)", re.I),
    re.compile(r"^el(ev|[^a-z]|$)", re.I),
)


class _Column(NamedTuple):
    heading: str
    cells: list[tuple[int, str]]
    """Each with its line's number."""

    def numbers(self) -> Complexes:
        values = [_value(cell) for _, cell in self.cells]
        if None in values:
            line, cell = self.cells[values.index(None)]
            raise ValueError(f"line {line}: {cell[:40]!r} is not a number")
        return np.array(values, dtype=np.complex128)

    def reals(self) -> Reals:
        values = self.numbers()
        for row in np.flatnonzero((values.imag != 0) | ~np.isfinite(values)):
            line, cell = self.cells[row]
            raise ValueError(f"line {line}: {cell!r} is not a finite real number")
        return values.real

    @property
    def is_numeric(self) -> bool:
        """It has a number, or its heading says that what it has should be."""
        texts = [cell for _, cell in self.cells]
        return _has_number(texts) or (any(texts) and self.heading in _AXES)

    def gaps_as_nan(self) -> "_Column":
        return self._replace(cells=[(line, cell or "nan") for line, cell in self.cells])

    @property
    def words(self) -> list[str]:
        return re.findall(r"[^\W\d_]+", self.heading)


def _value(cell: str) -> complex | None:
    with suppress(ValueError):
        text = cell.replace("\N{MINUS SIGN}", "-")
        return cells.to_number(text) if cells.is_complex(text) else float(text.replace(",", "."))
    return None


def _has_number(row: Sequence[str]) -> bool:
    return any(_value(cell) is not None for cell in row)


def _rows(path: Path) -> Iterator[tuple[int, list[str], bool]]:
    """Each line that has anything in it: its number, its cells, and whether it is a comment."""
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    plain = [line for line in lines if line.strip() and not cells.COMMENT.match(line)]
    common = (mark for mark in "\t;," if 2 * sum(mark in line for line in plain) > len(plain))
    delimiter = next(common, " ")
    for number, line in enumerate(lines, 1):
        comment = bool(cells.COMMENT.match(line))
        if row := [cell.strip() for cell in cells.split(line[comment:], delimiter)]:
            yield number, row, comment


def _headings(above: list[list[str]]) -> list[str]:
    """From the last row of several cells. If they are all alike, they are the units."""
    rows = [row for row in above if len(row) > 1]
    units = len(rows) > 1 and len(set(rows[-1]) - {""}) == 1
    stacked = zip_longest(*rows[-1 - units :], fillvalue="")
    return [" ".join(parts).strip().lower() for parts in stacked]


def _columns(path: Path) -> list[_Column]:
    """Those that hold numbers. The rows of text above the first row of numbers are headings."""
    above: list[tuple[list[str], bool]] = []
    body: list[tuple[int, list[str]]] = []
    for number, row, comment in _rows(path):
        # pandas heads its index with nothing, and nameless columns with their places.
        counting = row == ["", *map(str, range(len(row) - 1))]
        if not body and (comment or counting or not _has_number(row)):
            above.append((row, comment))
        elif not comment:
            body.append((number, row))
    if not body:
        raise ValueError("it has no numbers")
    width = max(len(row) for _, row in body)
    headings = _headings([row for row, comment in above if len(row) == width or not comment])
    columns = [
        _Column(heading, [(n, row[place] if place < len(row) else "") for n, row in body])
        for place, heading in enumerate((headings + [""] * width)[:width])
    ]
    kept = [column for column in columns if column.is_numeric]
    if any(headings) and kept[0] is columns[0] and _LABEL.fullmatch(kept[0].heading):
        if (np.diff(kept[0].reals()) <= 0).any():
            raise ValueError("its first column is out of order: sort the rows by it")
        del kept[0]
    return kept


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    with naming(path):
        try:
            yield
        except (UnicodeError, csv.Error, EOFError, BadZipFile) as error:
            raise ValueError(f"it is not CSV in UTF-8, nor a NumPy file ({error})") from error


def _is_numpy(path: Path, suffix: str) -> bool:
    if path.suffix.lower() in {".npy", ".npz", ".mat", ".xlsx"} - {suffix}:
        raise ValueError(f"save it as CSV or {suffix}")
    return path.suffix.lower() == suffix


def read_positions(path: Path, metres: bool) -> Reals:
    """(antennas, 3), in metres or else in wavelengths."""
    with _reading(path):
        places = np.load(path) if _is_numpy(path, ".npy") else _places(_columns(path), metres)
        if places.ndim == 2 and places.shape[1] not in (2, 3):
            raise ValueError(
                f"it has {counted(places.shape[1], 'column')} of numbers: give "
                "a row for each antenna, with its x and y, or its x, y and z"
            )
        return Geometry.of(places).positions


def _places(columns: list[_Column], metres: bool) -> Reals:
    named = [(_AXES[word], column) for column in columns for word in column.words if word in _AXES]
    if len(named) == len(dict(named)) > 1:
        places = np.zeros((len(columns[0].cells), 3))
        for axis, column in named:
            places[:, axis] = column.reals() * _scale(column, metres)
        return places
    places = np.array([column.reals() for column in columns]).T
    if len(columns) in (2, 3) and not all(_NAMELESS.fullmatch(c.heading) for c in columns):
        listed = ", ".join(repr(column.heading) for column in columns)
        raise ValueError(f"its columns are headed {listed:.100}: head them x, y and z")
    counts = len(columns) == 3 and places[0, 0] in (0, 1) and (np.diff(places[:, 0]) == 1).all()
    if counts and np.ptp(places[:, 1:], axis=0).any():
        raise ValueError(
            "its first column may be x, or may number the antennas: add a row of headings, "
            "x,y,z or antenna,x,y"
        )
    return places


def _scale(column: _Column, metres: bool) -> float:
    """From the unit that a heading names."""
    for unit, spelling in _SPELLINGS.items():
        if any(re.fullmatch(spelling, word) for word in column.words) or (
            unit == "in" and column.words[-1] == "in"
        ):
            if metres != (unit in _METRES):
                wanted = "--positions" if metres else "--positions-m"
                raise ValueError(f"a column is headed {column.heading!r:.40}: use {wanted}")
            return _METRES.get(unit, 1.0)
    return 1.0


def _matrix(columns: list[_Column]) -> Complexes:
    if cells.out_of_order([column.heading for column in columns]):
        raise ValueError("its columns' headings are numbered out of order: sort the columns")
    return np.array([column.numbers() for column in columns]).T


def read_combiner(path: Path) -> Complexes:
    """A row for each channel, and a column for each antenna."""
    with _reading(path):
        if _is_numpy(path, ".npy"):
            return complex_array("the combiner", np.load(path))
        return complex_array("the combiner", _matrix(_columns(path)))


def read_table(path: Path) -> Table:
    """Fitted to a row for each direction: its one or two angles, and each channel's response."""
    with _reading(path):
        return fit_table(*(_archived(path) if _is_numpy(path, ".npz") else _listed(path)))


def _archived(path: Path) -> tuple[Any, Any]:
    with np.load(path) as archive:
        if not {"angles", "responses"} <= archive.keys():
            raise ValueError(f"it needs 'angles' and 'responses', but has {archive.files}")
        return archive["angles"], archive["responses"]


def _listed(path: Path) -> tuple[Reals, Complexes]:
    columns = _columns(path)
    kinds = [any(cells.is_complex(cell) for _, cell in column.cells) for column in columns]
    angles = kinds.index(True) if any(kinds) else 0
    if angles not in (1, 2):
        raise ValueError(
            "each row must be one or two angles in degrees, and then each channel's response as a "
            "complex number such as 0.6-0.8i"
        )
    leading = sorted(columns[:angles], key=lambda column: column.heading.startswith("el"))
    directions = np.array([column.reals() for column in leading]).T
    responses = _matrix([column.gaps_as_nan() for column in columns[angles:]])
    return directions[:, 0] if angles == 1 else directions, responses


def read_sweep(path: Path) -> list[tuple[list[Path], tuple[float, ...]]]:
    """A row for each recording: its files, from this one's folder, and its one or two angles."""
    headings: list[str] = []
    recordings: list[tuple[list[Path], tuple[float, ...]]] = []
    with _reading(path):
        for number, row, comment in _rows(path):
            listed = not comment and any(_FILE_NAME.search(cell) for cell in row)
            if not recordings and not listed and not _has_number(row):
                named = any(_ANGLE_HEADINGS[0].search(cell) for cell in row) and len(row) > 1
                headings = row if named else headings
            elif not comment:
                with naming(f"line {number}"):
                    names, angles = _recording(headings, row)
                recordings.append(([path.parent / name for name in names], angles))
        if not recordings:
            raise ValueError("it has no row with a recording's name and its angle in degrees")
    return recordings


def _recording(headings: list[str], row: list[str]) -> tuple[list[str], tuple[float, ...]]:
    """Under headings, other columns are notes. Without, the numbers are angles."""
    names = [cell for cell in row if cell and _value(cell) is None]
    angles = [cell for cell in row if _value(cell) is not None]
    if headings:
        if any(re.search(r"(?<![a-z])rad(ians?)?\b", heading, re.I) for heading in headings):
            raise ValueError("give the angles in degrees, not radians")
        headed = list(zip_longest(headings, row, fillvalue=""))
        names = [cell for heading, cell in headed if _FILE_HEADING.search(heading)] or names
        angles = [cell for kind in _ANGLE_HEADINGS for head, cell in headed if kind.search(head)]
    values = [_value(cell.rstrip("° ")) for cell in angles]
    degrees = tuple(v.real for v in values if v is not None and np.isfinite(v) and not v.imag)
    if not names or not all(names) or not 1 <= len(degrees) == len(angles) <= 2:
        raise ValueError(
            f"it must have a recording's name and one or two angles in degrees, not {row!s:.100}"
        )
    return names, degrees

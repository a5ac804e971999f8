"""Bearings as JSON Lines, CSV or a table. A record is one block's line of JSON."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np
import orjson

from pyh2ad._core import Result
from pyh2ad.base.status import INVALID, RESULTS_VERSION, Reason
from pyh2ad.base.words import counted
from pyh2ad.estimation.tracking import Track
from pyh2ad.sensors.sensor import Sensor

if TYPE_CHECKING:
    from pyh2ad.analysis.bearings import Bearings
    from pyh2ad.analysis.scanning.rows import Transmission

Record = dict[str, Any]

_RANGE = ("distance", "distance_std")


def _trimmed(padded: Any, counts: list[int]) -> list[Any]:
    """Tuples of numbers cost the garbage collector far less than lists do."""
    if not max(counts):
        return [()] * len(counts)
    rows: list[Any] = (
        padded.tolist() if padded.ndim > 2 else list(zip(*padded.T.tolist(), strict=True))
    )
    if min(counts) == padded.shape[1]:
        return rows
    return [row[:count] for row, count in zip(rows, counts, strict=True)]


def _columns(result: "Result | Transmission", invalid: Any) -> dict[str, list[Any]]:
    """`invalid` has a flag for each block. One block's result is read as a batch of one."""
    single = np.ndim(result.count) == 0
    counts = np.where(invalid, 0, result.count).tolist()

    def field(name: str) -> Any:
        return getattr(result, name)[None] if single else getattr(result, name)

    aliases = field("aliases")
    listed = np.isfinite(aliases if aliases.ndim == 2 else aliases[..., 0]).sum(axis=1)
    columns = {
        "status": np.array(result.status, object, ndmin=1).tolist(),
        "reason": np.array(result.reason, object, ndmin=1).tolist(),
        "angles": _trimmed(field("angles"), counts),
        "std": _trimmed(field("std"), counts),
        "systematic_std": _trimmed(field("systematic_std"), counts),
        "snr_db": _trimmed(field("snr_db").round(2), counts),
        "aliases": _trimmed(aliases, np.where(invalid, 0, listed).tolist()),
        "dead_channels": [result.dead_channels] if single else result.dead_channels,
    }
    if result.polarization is not None:
        columns["polarization"] = _trimmed(field("polarization"), counts)
        columns["polarization_degree"] = _trimmed(field("polarization_degree").round(4), counts)
    if getattr(result, "distance", None) is not None:
        columns |= {key: _trimmed(field(key), counts) for key in _RANGE}
    for block in np.flatnonzero(invalid):
        columns["status"][block], columns["reason"][block] = INVALID, None
    return columns


def result_fields(result: "Result | Transmission") -> Record:
    """One block's."""
    fields = {key: column[0] for key, column in _columns(result, [False]).items()}
    return fields | {"clipped": result.clipped}


def advice(reasons: Counter[Reason | None], noun: str = "block") -> Iterator[str]:
    """A line for each reason that blocks had, the commonest first."""
    for reason, count in reasons.most_common():
        if reason is not None:
            yield f"{reason} ({counted(count, noun)}): {reason.advice}"


def track_fields(tracks: Sequence[Track]) -> list[Record]:
    """Tentative tracks are left out."""
    return [track._asdict() | {"snr_db": round(track.snr_db, 2)} for track in tracks if track.id]


def records(found: "Bearings") -> list[Record]:
    batch = found.batch
    columns: dict[str, list[Any]] = {
        "version": [RESULTS_VERSION] * len(batch),
        "block": batch.numbers.tolist(),
        "sample": batch.starts.tolist(),
        "time": [None] * len(batch) if batch.times is None else batch.times.round(9).tolist(),
    }
    columns |= _columns(found.result, found.invalid)
    columns["clipped"] = found.clipped.tolist()
    columns["constant"] = _trimmed(found.constant, list(map(len, columns["angles"])))
    if batch.truth is not None:
        columns["truth"] = batch.truth.tolist()
    if found.tracks is not None:
        columns["tracks"] = [track_fields(tracks) for tracks in found.tracks]
    return list(map(dict, map(zip, repeat(list(columns)), zip(*columns.values(), strict=True))))


class JsonLines:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, blocks: list[Record]) -> None:
        # One call is eight times as fast as one a record. Only a record begins with its version.
        text = orjson.dumps(blocks)[1:-1].replace(b',{"version":', b'\n{"version":')
        self._stream.write(text.decode() + "\n")


def _rows(record: Record) -> Iterator[tuple[int | None, Record | None]]:
    """A row for each bearing, with its track, and one for each coasting track; at least one."""
    tracks = record.get("tracks", ())
    fed = {track["source"]: track for track in tracks}
    for source in range(len(record["angles"])):
        yield source, fed.get(source)
    coasting = [track for track in tracks if track["source"] is None]
    for track in coasting:
        yield None, track
    if not (record["angles"] or coasting):
        yield None, None


class _Rows:
    """What CSV and the table share: directions take one column, or two."""

    def __init__(self, array: Sensor, tracking: bool, compass: bool) -> None:
        self.has_compass = compass
        self.polarized, self.tracking = array.polarized, tracking
        self.axes = [axis.name for axis in array.axes]
        self.paired = len(self.axes) == 2
        self.blank = [None] * len(self.axes)

    def spread(self, value: Any) -> list[Any]:
        return list(value) if self.paired else [value]

    def bearing(self, record: Record, source: int | None) -> list[Any]:
        if source is None:
            return [*self.blank, *self.blank, None]
        angle, std = record["angles"][source], record["std"][source]
        return [*self.spread(angle), *self.spread(std), record["snr_db"][source]]

    def compass(self, record: Record, source: int | None) -> list[Any]:
        if not self.has_compass:
            return []
        return [None if source is None else record["compass"][source]]

    def track(self, track: Record | None) -> list[Any]:
        if track is None:
            return [None, *self.blank, *self.blank] * self.tracking
        return [track["id"], *self.spread(track["angle"]), *self.spread(track["rate"])]

    def listed(self, directions: Sequence[Any], form: str) -> list[str]:
        return ["/".join(format(part, form) for part in self.spread(d)) for d in directions]


class Csv(_Rows):
    """`lead` are the keys that say which record a row is of."""

    def __init__(
        self,
        stream: TextIO,
        array: Sensor,
        tracking: bool,
        compass: bool,
        lead: Sequence[str] = ("block", "sample", "time"),
        near: bool = False,
    ) -> None:
        super().__init__(array, tracking, compass)
        self._lead, self._range = (*lead, "status"), _RANGE * near
        self._writer = csv.writer(stream, lineterminator="\n")
        errors = [f"{axis}_std" for axis in self.axes] if self.paired else ["std"]
        tracked = [f"track_{axis}{kind}" for kind in ("", "_rate") for axis in self.axes]
        self._writer.writerow(
            [
                *(*self._lead, *self.axes, *errors, "snr_db"),
                *["gamma", "eta"] * self.polarized,
                *("constant", "clipped", "aliases"),
                *["track", *tracked] * tracking,
                *(name.replace("std", "systematic_std") for name in errors),
                "reason",
                *["compass"] * compass,
                *self._range,
                *["polarization_degree"] * self.polarized,
            ]
        )

    def write(self, blocks: list[Record]) -> None:
        self._writer.writerows(self._row(block, *row) for block in blocks for row in _rows(block))

    def _row(self, record: Record, source: int | None, track: Record | None) -> list[Any]:
        row = [record[key] for key in self._lead]
        row += self.bearing(record, source)
        if self.polarized:
            row += [None, None] if source is None else record["polarization"][source]
        # In brackets, so that a spreadsheet does not take a leading minus for a formula.
        aliases = record["aliases"] and f"[{' '.join(self.listed(record['aliases'], '.4f'))}]"
        constant = (
            None if source is None or "constant" not in record else int(record["constant"][source])
        )
        row += [constant, record["clipped"], aliases or None, *self.track(track)]
        row += self.blank if source is None else self.spread(record["systematic_std"][source])
        keys = (*self._range, *["polarization_degree"] * self.polarized)
        last = [None if source is None else record[key][source] for key in keys]
        return [*row, record["reason"], *self.compass(record, source), *last]


class Table(_Rows):
    """Columns of fixed width, so that rows can be printed as they come. `lead` has the key, the
    heading and the format of those that say which record a row is of."""

    _SHOWN_ALIASES = 4
    _VERDICT = "{:9}  {:10}  {}"

    def __init__(
        self,
        stream: TextIO,
        array: Sensor,
        tracking: bool,
        compass: bool,
        lead: Sequence[tuple[str, str, str]],
    ) -> None:
        super().__init__(array, tracking, compass)
        self._stream, self._lead = stream, [key for key, *_ in lead]
        rates = [f"{axis[:2]} °/block" for axis in self.axes] if self.paired else ["°/block"]
        angles = [(f"{axis} (°)".rjust(10), "z.4f") for axis in self.axes]
        columns = [
            *(column[1:] for column in lead),
            *angles,
            *[(" std (°)", ".2g")] * len(self.axes),
            ("SNR (dB)", "z.1f"),
            *[("compass (°)", ".2f")] * compass,
            *[("track", "d"), *angles, *[(rate.rjust(8), "z.4f") for rate in rates]] * tracking,
        ]
        names = [name for name, _ in columns]
        self._forms = [(form, len(name)) for name, form in columns]
        stream.write("  ".join([*names, self._VERDICT.format("status", "reason", "notes")]) + "\n")

    def write(self, blocks: list[Record]) -> None:
        self._stream.write("".join(line for block in blocks for line in self.lines(block)))

    def lines(self, record: Record) -> Iterator[str]:
        for source, track in _rows(record):
            yield self._row(record, source, track, ", ".join(self._notes(record, source, track)))

    def _row(self, record: Record, source: int | None, track: Record | None, notes: str) -> str:
        values = [*(record[key] for key in self._lead), *self.bearing(record, source)]
        values += self.compass(record, source)
        cells = [
            ("" if value is None else format(value, form)).rjust(width)
            for value, (form, width) in zip(values + self.track(track), self._forms, strict=True)
        ]
        cells.append(self._VERDICT.format(record["status"], record["reason"] or "", notes))
        return "  ".join(cells).rstrip() + "\n"

    def _notes(self, record: Record, source: int | None, track: Record | None) -> Iterator[str]:
        if record["status"] == INVALID:
            yield "NaN or infinity"
        if source is None and track is not None:
            yield "coasting"
        if source is not None and "distance" in record:
            distance, std = (record[key][source] for key in _RANGE)
            yield "far" if np.isinf(distance) else f"{distance:.5g} ± {std:.2g} wavelengths away"
        if source == 0 and (aliases := record["aliases"]):
            shown = self.listed(aliases[: self._SHOWN_ALIASES], "z.2f")
            yield f"or {' '.join(shown)}{' ...' * (len(aliases) > len(shown))}"
        if source == 0 and (dead := record["dead_channels"]):
            yield f"without channel {' and '.join(map(str, dead))}"
        if record.get("continues"):
            yield "continues"
        if record["clipped"]:
            yield f"{100 * record['clipped']:.2g}% clipped"

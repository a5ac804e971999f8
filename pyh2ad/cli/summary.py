"""What became of each track in a whole recording."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pyh2ad.analysis.station import Station
from pyh2ad.sensors.sensor import Sensor


@dataclass
class _Sums:
    first: float
    last: float = 0.0
    count: int = 0
    snr_db: float = 0.0
    turns: list[complex] = field(default_factory=lambda: [0j, 0j])
    """Each angle as a phasor, so that a mean across 360° is right."""


class TrackSummary:
    """Of the bearings that fed each track once it was confirmed."""

    def __init__(self, array: Sensor, timed: bool, station: Station | None) -> None:
        self._axes, self._timed, self._station = array.axes, timed, station
        self._tracks: dict[int, _Sums] = {}

    def add(self, records: list[dict[str, Any]]) -> None:
        for record in records:
            when = record["time" if self._timed else "block"]
            for track in record.get("tracks", ()):
                if track["source"] is None:
                    continue
                if (sums := self._tracks.get(track["id"])) is None:
                    sums = self._tracks[track["id"]] = _Sums(when)
                sums.last, sums.count = when, sums.count + 1
                sums.snr_db += track["snr_db"]
                angles = track["angle"] if len(self._axes) == 2 else [track["angle"]]
                for axis, angle in enumerate(angles):
                    sums.turns[axis] += cmath.rect(1, math.radians(angle))

    def lines(self) -> Iterator[str]:
        if not self._tracks:
            yield "No track was confirmed."
            return
        unit = "(s)" if self._timed else "block"
        names = ["track", f"first {unit}", f" last {unit}", "bearings"]
        for axis in self._axes:
            names += [f"mean {axis.name} (°)", "spread (°)"]
        names += ["compass (°)"] * (self._station is not None) + ["SNR (dB)"]
        yield "  ".join(names)
        for number, sums in sorted(self._tracks.items()):
            cells = zip(self._cells(number, sums), names, strict=True)
            yield "  ".join(cell.rjust(len(name)) for cell, name in cells)

    def _cells(self, number: int, sums: _Sums) -> Iterator[str]:
        yield str(number)
        yield from (format(when, ".3f" if self._timed else "d") for when in (sums.first, sums.last))
        yield str(sums.count)
        means = [math.degrees(cmath.phase(turn)) for turn in sums.turns]
        for axis, mean, turn in zip(self._axes, means, sums.turns, strict=False):
            yield f"{axis.wrapped(mean):z.2f}"
            yield f"{math.degrees(math.sqrt(max(2 - 2 * abs(turn) / sums.count, 0))):.2f}"
        if self._station is not None:
            yield f"{self._station.compass(means[0]):.2f}"
        yield f"{sums.snr_db / sums.count:z.1f}"

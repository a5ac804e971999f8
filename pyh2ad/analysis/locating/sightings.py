"""The compass bearings in results, station by station."""

import json
import math
import os
import re
import statistics
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pyh2ad.analysis.station import checked_place
from pyh2ad.base.checks import positive_number, real_number
from pyh2ad.base.files import PathLike
from pyh2ad.base.status import INVALID, RESULTS_VERSION, Reason, Status
from pyh2ad.base.tables import check_version, naming, with_whole_numbers

Results = Iterable[Mapping[str, Any] | PathLike] | PathLike

_UNSTATED_STD = 1.0
_BLANK = re.compile(r"\s*")
# Two receivers' crystals disagree by up to this share of the frequency.
_CRYSTALS = 5e-6


class Sighting(NamedTuple):
    """One direction from which a station may have heard the transmitter, in degrees."""

    place: tuple[float, float]
    compass: float
    random_std: float
    systematic_std: float
    alias: bool = False
    """It is another reading of a bearing that is counted already."""
    behind: bool = False
    """It is the mirror image of what a line array heard."""
    band: tuple[float, float] | None = None
    """A scan's frequency and bandwidth."""


def read_sightings(results: Results) -> list[Sighting]:
    """From files of JSON Lines, and from single results."""
    found: list[Sighting] = []
    for index, item in enumerate([results] if isinstance(results, str | os.PathLike) else results):
        named = _objects(Path(item)) if isinstance(item, str | os.PathLike) else [(None, item)]
        for where, record in named:
            try:
                found += _sightings(record)
            except (ValueError, TypeError):
                with naming(where or f"bearing {index}"):
                    raise
    return found


def _objects(path: Path) -> Iterator[tuple[str, Any]]:
    """They may also be indented, or in one list, as `jq` leaves them."""
    with naming(f"{path} is not JSON Lines in UTF-8, as --json writes"):
        text, decoder = path.read_text(encoding="utf-8-sig"), json.JSONDecoder()
        place, line = 0, 1
        while (start := _BLANK.match(text, place).end()) < len(text):  # type: ignore[union-attr]
            line += text.count("\n", place, start)
            value, place = decoder.raw_decode(text, start)
            for record in value if isinstance(value, list) else [value]:
                yield f"{path}, line {line}", record
            line += text.count("\n", start, place)


def _listed(record: Mapping[str, Any], key: str) -> list[Any]:
    value = record.get(key)
    if value is None or isinstance(value, list):
        return value or []
    return list(value) if np.iterable(value) else [value]


def _azimuths(record: Mapping[str, Any], key: str, count: int, default: float) -> list[Any]:
    """One for each source; of a pair, the azimuth's."""
    values = [
        v if isinstance(v, float) or np.shape(v) != (2,) else v[0] for v in _listed(record, key)
    ]
    if values and len(values) != count:
        raise ValueError(f"it has {count} compass bearings, but {len(values)} of {key}")
    return values or [default] * count


def _sightings(record: object) -> Iterator[Sighting]:
    if not isinstance(record, Mapping):
        raise TypeError(f"a result is an object with a station and a compass, not {record!r:.60}")
    check_version(with_whole_numbers(record.get("version", RESULTS_VERSION)), RESULTS_VERSION)
    if missing := [key for key in ("station", "compass") if key not in record]:
        raise ValueError(f"it has no {missing[0]}: estimate or scan with --heading and --station")
    status = str(record.get("status", Status.OK)).strip().lower()
    if status not in (*Status, INVALID):
        raise ValueError(f"its status is {record['status']!r:.40}, and not {', '.join(Status)}")
    if status not in (Status.OK, Status.AMBIGUOUS) or record.get("reason") == Reason.CONSTANT:
        return
    latitude, longitude = checked_place(record["station"])
    place, band = (latitude, (longitude + 180) % 360 - 180), _band(record)
    bearings = _listed(record, "compass")
    totals = _azimuths(record, "std", len(bearings), _UNSTATED_STD)
    shared = _azimuths(record, "systematic_std", len(bearings), 0.0)
    mirrors = _listed(record, "compass_behind")
    first = None
    for source, (bearing, total, systematic) in enumerate(
        zip(bearings, totals, shared, strict=True)
    ):
        if total is None or systematic is None:
            continue  # JSON has no infinity
        total, systematic = real_number("std", total, 0), real_number("its part", systematic, 0)
        random = max(total**2 - systematic**2, 0) ** 0.5
        sighting = Sighting(place, _compass(bearing), random, systematic, band=band)
        first = first or sighting
        yield sighting
        for mirror in mirrors[source : source + 1]:
            yield sighting._replace(compass=_compass(mirror), alias=True, behind=True)
    for alias in _listed(record, "compass_aliases") if first else ():
        assert first is not None
        yield first._replace(compass=_compass(alias), alias=True)


def _compass(value: object) -> float:
    return real_number("a compass bearing", value, -360, 720) % 360


def _band(record: Mapping[str, Any]) -> tuple[float, float] | None:
    if record.get("bandwidth") is None:
        return None
    key = "offset" if record.get("frequency") is None else "frequency"
    return real_number(key, record.get(key)), positive_number("bandwidth", record["bandwidth"])


def _reach(band: tuple[float, float]) -> float:
    return max(band[1] / 2, _CRYSTALS * abs(band[0]))


def _grouped(bands: list[tuple[float, float]]) -> list[list[tuple[float, float]]]:
    """Each band that has no group yet starts one, of the others within its reach. Narrow bands go
    first, so that a tone is not taken for part of a wide signal beside it."""
    free, groups = sorted(bands), []
    for band in sorted(bands, key=lambda band: band[::-1]):
        if free[(at := bisect_left(free, band)) : at + 1] == [band]:
            low = bisect_left(free, (band[0] - _reach(band), 0))
            high = bisect_left(free, (band[0] + _reach(band), math.inf))
            groups.append(free[low:high])
            del free[low:high]
    return groups


def by_channel(
    sightings: list[Sighting], frequency: float | None
) -> dict[float | None, list[Sighting]]:
    """A scan's rows, gathered by their middle frequency; only that at `frequency`, if it is given.
    Bearings of no stated band go with a lone channel."""
    banded: dict[tuple[float, float] | None, list[Sighting]] = defaultdict(list)
    for sighting in sightings:
        banded[sighting.band].append(sighting)
    unbanded = banded.pop(None, [])
    groups = _grouped([band for band in banded if band is not None])
    middles = [statistics.median(middle for middle, _ in group) for group in groups]
    channels = sorted(zip(middles, groups, strict=True))
    if frequency is not None and channels:
        channels = _at(channels, frequency)
    if len(channels) > 1 and unbanded:
        raise ValueError("the scans have several transmitters, and the rest one: give --frequency")
    found: dict[float | None, list[Sighting]] = {
        middle: [sighting for band in group for sighting in banded[band]] + unbanded
        for middle, group in channels
    }
    return found or {None: unbanded}


def _at(
    channels: list[tuple[float, list[tuple[float, float]]]], frequency: float
) -> list[tuple[float, list[tuple[float, float]]]]:
    holding = [
        c for c in channels if any(abs(band[0] - frequency) <= _reach(band) for band in c[1])
    ]
    if not holding:
        nearest = min((middle for middle, _ in channels), key=lambda f: abs(f - frequency))
        raise ValueError(f"no row is at {frequency:,.0f} Hz: the nearest is at {nearest:,.0f} Hz")
    return [min(holding, key=lambda channel: abs(channel[0] - frequency))]

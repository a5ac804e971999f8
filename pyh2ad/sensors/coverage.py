"""The directions that a table of responses covers."""

import numpy as np
from numpy.typing import NDArray

from pyh2ad.base.checks import Reals
from pyh2ad.sensors.views import Range, View

_SECTOR_GAP = 120.0
"""Degrees. A gap this wide among the rows, as from 60 to 300, is the outside of a sector."""


def covered_view(directions: Reals, usable: NDArray[np.bool_]) -> View:
    """Rows that are not `usable` still show that the table was meant to go all around."""
    azimuths = directions if directions.ndim == 1 else directions[:, 0]
    least, most = float(azimuths.min()), float(azimuths.max())
    first = 0.0 if least >= 0 else -180.0 if least >= -180 and most <= 180 else least
    if most == 360 and least > 0 and not _goes_around(azimuths):
        first = least
    around = _goes_around(azimuths) and _gaps(azimuths[usable])[1].max() < _SECTOR_GAP
    span = (first, first + 360) if around else _sector(azimuths[usable])
    if directions.ndim == 1:
        return View(1, span, (0.0, 0.0), first_azimuth=first)
    return View(2, span, _elevations(directions[usable], around), first_azimuth=first)


def _gaps(azimuths: Reals) -> tuple[Reals, Reals]:
    """The distinct azimuths within a turn of the least, and the gap after each."""
    least = azimuths.min()
    ordered = np.unique(np.where(azimuths >= least + 360, azimuths - 360, azimuths))
    return ordered, np.diff(ordered, append=least + 360)


def _goes_around(azimuths: Reals) -> bool:
    """Whether the gap from the last row round to the first is like those among the rows."""
    gaps = _gaps(azimuths)[1]
    return len(gaps) > 1 and bool(gaps[-1] <= 1.5 * gaps[:-1].max())


def _sector(azimuths: Reals) -> Range:
    ordered, gaps = _gaps(azimuths)
    if len(ordered) < 2:
        raise ValueError("a table in two angles needs several azimuths and several elevations")
    widest = int(gaps.argmax())
    if widest == len(gaps) - 1 or gaps[widest] < _SECTOR_GAP:
        return float(ordered[0]), float(ordered[-1])
    return float(ordered[widest + 1]), float(ordered[widest] + 360)


def _elevations(directions: Reals, around: bool) -> Range:
    """Out to a pole, where the rows circle it within about a step."""
    levels = np.unique(directions[:, 1])
    if len(levels) < 2:
        raise ValueError("the table has one elevation: give its azimuths alone, as (directions,)")
    area = 2 * np.pi * np.ptp(np.sin(np.radians(levels)))
    step = max(np.diff(levels).max(), np.degrees(np.sqrt(area / len(directions))))
    least, most = (
        float(np.copysign(90, end) if around and 90 - abs(end) <= 1.5 * step else end)
        for end in levels[[0, -1]]
    )
    return (least, most) if least < most else (float(levels[0]), float(levels[-1]))

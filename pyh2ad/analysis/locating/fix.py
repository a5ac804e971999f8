"""A fix, and whether to believe it."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pyh2ad.analysis.locating import earth
from pyh2ad.analysis.locating.crossing import Crossing, Web
from pyh2ad.analysis.locating.rays import Ray, rays_of
from pyh2ad.analysis.locating.sightings import Results, Sighting, by_channel, read_sightings
from pyh2ad.base.checks import Reals, real_number
from pyh2ad.base.status import Status

CONFIDENCE = 0.95

_SCALE = np.sqrt(-2 * np.log(1 - CONFIDENCE))
_RIVAL = np.log(20)
"""Another place that is a twentieth as likely makes a fix ambiguous."""
_MAIN_SHARE = 0.6
"""A ray with less than this share of its station's best ray's bearings is no main finding."""
_LONGEST_AXIS = 0.5
"""Of the range. Beyond it, the error is no ellipse and the range hardly known."""


class Ellipse(NamedTuple):
    """It holds the transmitter 95% of the time."""

    semi_major_m: float
    semi_minor_m: float
    orientation: float
    """Of the major axis: degrees clockwise from north, from 0 to 180."""


@dataclass(frozen=True)
class Fix:
    """Where a transmitter is, in degrees on WGS 84."""

    latitude: float
    longitude: float
    ellipse: Ellipse
    status: Status
    """`ambiguous` if it has rivals, and otherwise `ok`."""
    rivals: tuple["Fix", ...]
    """Other places that fit about as well."""
    frequency: float | None
    """From a scan's rows."""
    stations: int
    bearings: int
    """How many point here."""
    ignored_stations: int
    ignored_bearings: int
    """How many point elsewhere."""
    heading_std: float
    """The error of each station's heading that the ellipse allows for, in degrees."""
    rays: tuple[tuple[Ray, bool], ...] = field(repr=False)
    """What the stations heard, each with whether it points here."""

    @property
    def place(self) -> tuple[float, float]:
        return self.latitude, self.longitude

    def outline(self, points: int = 72) -> tuple[Reals, Reals]:
        """The ellipse's latitudes and longitudes, counter-clockwise and closed."""
        turns = np.arange(points + 1) % points * (-2 * np.pi / points)
        major, minor, orientation = self.ellipse
        steps = major * np.cos(turns) + 1j * minor * np.sin(turns)
        return earth.along(self.place, orientation + np.angle(steps, True), abs(steps))


def locate(bearings: Results, *, frequency: float | None = None, heading_std: float = 0.0) -> Fix:
    """Find a transmitter from bearings taken at two places or more.

    Args:
        bearings: Files of JSON Lines from `estimate` or `scan`; or such results as dicts, which
            need only `station` (latitude, longitude), `compass` and `std` in degrees.
        frequency: Which of a scan's transmitters, in hertz.
        heading_std: The standard error of each station's heading, in degrees.

    Raises ValueError if the bearings do not cross.
    """
    channels = by_channel(read_sightings(bearings), frequency)
    if len(channels) > 1:
        listed = ", ".join(f"{middle:,.0f}" for middle in channels)
        raise ValueError(f"there are transmitters at {listed:.300} Hz: choose with frequency=")
    return fix_of(*channels.popitem(), heading_std)


def fix_of(frequency: float | None, sightings: list[Sighting], heading_std: float) -> Fix:
    stations = rays_of(sightings)
    if len(stations) < 2:
        raise ValueError(
            f"a fix needs bearings from two places, and these are from {len(stations)}"
        )
    web = Web(stations, real_number("heading_std", heading_std, 0, 30))
    total = sum(not sighting.alias for sighting in sightings)
    most = np.array([max(ray.bearings for ray in rays) for rays in stations])
    main = np.array([ray.bearings for ray in web.rays]) >= _MAIN_SHARE * most[web.station]
    distinct: list[Crossing] = []
    for found in sorted(web.crossings(), key=lambda crossing: -crossing.score):
        if distinct and found.score < distinct[0].score - _RIVAL:
            break
        supported = (found.agreeing & main).sum() >= max(2, len(stations) / 2)
        if supported and not any(_same(found, other) for other in distinct):
            distinct.append(found)
    if not distinct:
        raise ValueError(
            "the bearings do not cross: they part, are nearly parallel, or mostly disagree. Check "
            "the headings and the order of the antennas, or take bearings from further apart"
        )
    fix, *rivals = (_fix(found, web, total, frequency) for found in distinct)
    if fix.ellipse.semi_major_m > _LONGEST_AXIS * np.median(distinct[0].ranges):
        raise ValueError(
            "the bearings do not cross at an angle that gives a range: take one from the side"
        )
    return replace(fix, status=Status.AMBIGUOUS, rivals=tuple(rivals)) if rivals else fix


def _same(first: Crossing, second: Crossing) -> bool:
    return bool(first.holds(second.place) or second.holds(first.place))


def _fix(found: Crossing, web: Web, total: int, frequency: float | None) -> Fix:
    sharpness, axes = np.linalg.eigh(found.information)
    major, minor = (_SCALE / np.sqrt(sharpness)).tolist()
    rays = tuple(zip(web.rays, found.agreeing.tolist(), strict=True))
    used, stations = sum(ray.bearings for ray, agrees in rays if agrees), int(found.agreeing.sum())
    return Fix(
        latitude=float(found.latitude),
        longitude=float(found.longitude),
        ellipse=Ellipse(major, minor, float(np.degrees(np.arctan2(*axes[:, 0])) % 180)),
        status=Status.OK,
        rivals=(),
        frequency=frequency,
        stations=stations,
        bearings=min(used, total),
        ignored_stations=int(web.station[-1]) + 1 - stations,
        ignored_bearings=max(total - used, 0),
        heading_std=found.heading_std,
        rays=rays,
    )

"""The directions in which an `Array` looks."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyh2ad.base.checks import Reals, real_array, require_known
from pyh2ad.sensors.axes import AZIMUTH, BROADSIDE, ELEVATION, Axis
from pyh2ad.sensors.geometry import Geometry
from pyh2ad.sensors.sphere import GOLDEN, directions_of, shorter_way, unit_vectors

Range = tuple[float, float]
Choice = str | Range | tuple[Range, Range] | None
"""A view as the user names it."""

_AROUND: Range = (0.0, 360.0)
_UPRIGHT: Range = (-90.0, 90.0)
_NAMED: dict[str, tuple[Range, Range]] = {
    "all": (_AROUND, _UPRIGHT),
    "+x": ((-90.0, 90.0), _UPRIGHT),
    "-x": ((90.0, 270.0), _UPRIGHT),
    "+y": ((0.0, 180.0), _UPRIGHT),
    "-y": ((180.0, 360.0), _UPRIGHT),
    "+z": (_AROUND, (0.0, 90.0)),
    "-z": (_AROUND, (-90.0, 0.0)),
}


class View(NamedTuple):
    """The C core's `h2ad_view`. With `one_side`, the ranges hold all that it sees."""

    angles: int
    azimuth: Range = _AROUND
    elevation: Range = _UPRIGHT
    normal: tuple[float, ...] = (0.0, 0.0, 0.0)
    one_side: bool = False
    first_azimuth: float = 0.0

    @property
    def all_around(self) -> bool:
        return self.azimuth[1] - self.azimuth[0] >= 360

    def pairs(self, directions: Reals) -> Reals:
        """(n, 2) azimuths and elevations, for directions of any number of angles and any shape."""
        if self.angles == 2:
            return directions.reshape(-1, 2)
        return np.stack(np.broadcast_arrays(directions.ravel(), self.elevation[0]), axis=-1)

    def holds(self, pairs: Reals) -> NDArray[np.bool_]:
        """Whether each lies within the ranges, but for rounding."""
        slack = 1e-9
        turned = (pairs[:, 0] - self.azimuth[0] + slack) % 360
        level = (pairs[:, 1] >= self.elevation[0] - slack) & (
            pairs[:, 1] <= self.elevation[1] + slack
        )
        return np.asarray(level & (turned <= np.ptp(self.azimuth) + 2 * slack))

    def __str__(self) -> str:
        if self.angles == 1:
            return "angles from {:g}° to {:g}°".format(*self.azimuth)
        return "azimuths from {:g}° to {:g}° and elevations from {:g}° to {:g}°".format(
            *self.azimuth, *self.elevation
        )

    def axes(self) -> tuple[Axis, ...]:
        first = self.first_azimuth
        span = (first, first + 360) if self.all_around else self.azimuth
        azimuth = AZIMUTH._replace(span=span, view=self._usual(span, 0), first=first)
        if self.angles == 1:
            return (azimuth,)
        return azimuth, ELEVATION._replace(span=self.elevation, view=self._usual(self.elevation, 1))

    def _usual(self, span: Range, axis: int) -> Range:
        """A flat array's scenes keep 30° from its plane, where that bounds the angle."""
        if self.one_side and not _bounded_by_ranges(np.array(self.normal)):
            # The corners of this box lie 60° from a tilted normal, or less.
            facing = float(directions_of(self.normal)[axis])
            box = facing - 45, facing + 45
            return (max(box[0], -90.0), min(box[1], 90.0)) if axis else box
        if not self.one_side or (axis == 0 and self.all_around):
            return span
        least, most = span
        if axis == 1 and self.all_around:
            return (30.0, most) if self.normal[2] > 0 else (least, -30.0)
        return least + 30, most - 30

    def spread(self, count: int) -> Reals:
        """(count, 3) unit vectors all over the view; for a flat array, evenly as it sees them."""
        share = (np.arange(count) + 0.5) / count
        if self.one_side:
            return self._spread_on_side(share)
        turn = share if self.angles == 1 else np.arange(count) * GOLDEN % 1
        heights = np.interp(share, (0, 1), np.sin(np.radians(self.elevation)))
        pairs = np.interp(turn, (0, 1), self.azimuth), np.degrees(np.arcsin(heights))
        return unit_vectors(np.stack(pairs, axis=-1))

    def _spread_on_side(self, share: Reals) -> Reals:
        facing = directions_of(self.normal)
        if self.angles == 1:
            return unit_vectors(self.pairs(facing[0] + np.degrees(np.arcsin(2 * share - 1))))
        east, north = unit_vectors([(facing[0] + 90, 0), (facing[0], facing[1] + 90)])
        flat = np.sqrt(share) * np.exp(2j * np.pi * GOLDEN * np.arange(len(share)))
        parts = np.stack([flat.real, flat.imag, np.sqrt(1 - share)], axis=-1)
        return np.asarray(parts @ np.array([east, north, self.normal]))


def checked_choice(view: Any, angles: int) -> Choice:
    if view is None:
        return None
    if isinstance(view, str):
        require_known("view", view, [name for name in _NAMED if angles == 2 or "z" not in name])
        return view
    ranges = real_array("view", view)
    if ranges.shape == (2, 2):
        azimuth, elevation = (tuple(row) for row in ranges.tolist())
        return (azimuth, elevation) if angles == 2 else azimuth
    if ranges.shape != (2,) or angles == 2:
        raise ValueError(
            'view must be a side such as "+z", or ((azimuth_min, azimuth_max), (elevation_min, '
            "elevation_max)), or for one angle (min, max)"
        )
    return float(ranges[0]), float(ranges[1])


def choices(view: View) -> list[tuple[float | None, Choice]]:
    """The elevations and choices that may have come to `view`, the plainest first."""
    from_broadside = view.first_azimuth < 0 and view.normal == (1.0, 0.0, 0.0)
    elevation = None if view.angles == 2 or from_broadside else view.elevation[0]
    return [(elevation, choice) for choice in (None, *_NAMED, (view.azimuth, view.elevation))]


def _ranges(choice: Choice, view: View) -> View:
    """`view` with the ranges that were chosen. Azimuths may pass through 360, as in (300, 60)."""
    ranges: Any = _NAMED[choice] if isinstance(choice, str) else choice
    if ranges is None:
        return view
    least, most = ranges[0] if np.ndim(ranges) == 2 else ranges
    view = view._replace(azimuth=(least, most + 360 * (most < least)))
    return view._replace(elevation=ranges[1]) if view.angles == 2 else view


def line_view(choice: Choice) -> View:
    """Of a line along +y."""
    whole = View(1, BROADSIDE.span, (0.0, 0.0), (1.0, 0.0, 0.0), True, -180.0)
    view = _ranges(choice, whole)
    if not -90 <= view.azimuth[0] < view.azimuth[1] <= 90:
        raise ValueError(
            "a line's view is (min, max) degrees from broadside, within -90 to 90: for azimuths "
            "all around it, give an elevation"
        )
    return view._replace(one_side=view == whole)


def table_view(choice: Choice, whole: View) -> View:
    view = _ranges(choice, whole)
    start = (view.azimuth[0] - whole.azimuth[0]) % 360 + whole.azimuth[0]
    beyond = not whole.all_around and start + np.ptp(view.azimuth) > whole.azimuth[1] + 1e-9
    if beyond or view.elevation[0] < whole.elevation[0] or view.elevation[1] > whole.elevation[1]:
        raise ValueError("a table's view must lie within the directions that were measured")
    return view


def space_view(choice: Choice, geometry: Geometry, elevation: float | None, plain: bool) -> View:
    """Of antennas anywhere. Only `plain` ones, with no pattern, hear a mirror image alike."""
    view = View(2) if elevation is None else View(1, elevation=(elevation, elevation))
    view = _ranges(choice, view)
    normal, exact = geometry.plane(horizontal=elevation is not None)
    if normal is None:
        return view
    if choice is None and (elevation is None or geometry.line is None):
        return _side(view, normal)
    for side in (normal, -normal):
        if _same_ranges(_side(view, side), view) and _bounded_by_ranges(side):
            return _side(view, side)
    return view._replace(normal=tuple(normal.tolist())) if exact and plain else view


def _bounded_by_ranges(normal: Reals) -> bool:
    """Whether the side of a plane is a range of azimuths or of elevations, to about a degree."""
    return bool(abs(normal[2]) < 0.02 or np.hypot(normal[0], normal[1]) < 0.02)


def _side(view: View, normal: Reals) -> View:
    azimuth, elevation = _AROUND, _UPRIGHT if view.angles == 2 else view.elevation
    if _bounded_by_ranges(normal) and abs(normal[2]) > 0.5:
        elevation = _NAMED["+z" if normal[2] > 0 else "-z"][1]
    elif _bounded_by_ranges(normal):
        facing = float(np.degrees(np.arctan2(normal[1], normal[0])))
        azimuth = (facing - 90, facing + 90)
    return View(view.angles, azimuth, elevation, tuple((normal + 0.0).tolist()), True)


def _same_ranges(a: View, b: View) -> bool:
    apart = shorter_way(np.subtract(a.azimuth, b.azimuth))
    azimuths = a.all_around == b.all_around and (a.all_around or np.abs(apart).max() < 1.5)
    return bool(azimuths and a.elevation == b.elevation)

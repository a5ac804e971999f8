"""Geodesics on WGS 84. A place is (latitude, longitude) in degrees, and all arguments broadcast."""

from typing import Any

import numpy as np
from pyproj import Geod

from pyh2ad.base.checks import Reals

_WGS84 = Geod(ellps="WGS84")
RADIUS_M = _WGS84.a


def _alike(*values: Any) -> Any:
    return np.array(np.broadcast_arrays(*values), dtype=np.float64)


def between(start: Any, end: Any) -> tuple[Reals, Reals, Reals]:
    """The compass bearing out, the one back, and the metres."""
    a, b, c, d = _alike(start[1], start[0], end[1], end[0])
    return _WGS84.inv(a, b, c, d)


def along(start: Any, compass: Any, metres: Any) -> tuple[Any, Any]:
    a, b, c, d = _alike(start[1], start[0], compass, metres)
    longitude, latitude, _ = _WGS84.fwd(a, b, c, d)
    return latitude, longitude


def east_north(compass: Reals) -> Reals:
    return np.array([np.sin(np.radians(compass)), np.cos(np.radians(compass))])


def flattened(origin: Any, places: Any) -> Reals:
    """Metres east and north, at their true distance and direction from the origin."""
    compass, _, metres = between(origin, places)
    return east_north(compass) * metres

"""Fixes as JSON, and as GeoJSON (RFC 7946)."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from pyh2ad.analysis.locating import earth
from pyh2ad.analysis.locating.fix import CONFIDENCE, Fix
from pyh2ad.analysis.locating.rays import Ray
from pyh2ad.base.checks import Reals

VERSION = 1

_OVERSHOOT, _RAY_POINTS = 1.25, 17
_COUNTS = ("frequency", "stations", "bearings", "ignored_stations", "ignored_bearings")

Point = list[float]


def _place(fix: Fix) -> dict[str, Any]:
    ellipse = fix.ellipse._asdict() | {"confidence": CONFIDENCE}
    return {"latitude": fix.latitude, "longitude": fix.longitude, "ellipse": ellipse}


def record(fix: Fix) -> dict[str, Any]:
    fields = {"version": VERSION, "status": fix.status, **_place(fix)}
    fields |= {key: getattr(fix, key) for key in (*_COUNTS, "heading_std")}
    return fields | {"rivals": list(map(_place, fix.rivals))}


def path_of(ray: Ray, fix: Fix) -> tuple[Reals, Reals]:
    """Latitudes and longitudes along a ray, to a little beyond the fix and its rivals."""
    reach = max(float(earth.between(ray.place, other.place)[2]) for other in (fix, *fix.rivals))
    return earth.along(ray.place, ray.compass, np.linspace(0, _OVERSHOOT * reach, _RAY_POINTS))


def _sides(latitudes: Reals, longitudes: Reals) -> list[list[Point]]:
    """A path's part on each side of the date line, at which GeoJSON cuts its shapes."""
    unwrapped = np.unwrap(longitudes, period=360)
    points = np.column_stack([unwrapped - 360 * (unwrapped.max() > 180), latitudes]).tolist()
    sides: list[list[Point]] = [[], []]
    for point, following in pairwise([*points, points[-1]]):
        (x, y), (next_x, next_y) = point, following
        sides[x < -180].append([x + 360 * (x < -180), y])
        if (x < -180) != (next_x < -180):
            between = y + (next_y - y) * (-180 - x) / (next_x - x)
            sides[0].append([-180.0, between])
            sides[1].append([180.0, between])
    return [side for side in sides if side]


def _feature(kind: str, parts: Sequence[Any], properties: dict[str, Any]) -> dict[str, Any]:
    several = len(parts) > 1
    geometry = {"type": "Multi" * several + kind, "coordinates": parts if several else parts[0]}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _features(fix: Fix) -> Iterator[dict[str, Any]]:
    for place in (fix, *fix.rivals):
        kind = "fix" if place is fix else "rival"
        fields = record(fix) if place is fix else _place(place)
        yield _feature("Point", [[place.longitude, place.latitude]], {"kind": kind, **fields})
        rings = [
            [side if side[0] == side[-1] else [*side, side[0]]] for side in _sides(*place.outline())
        ]
        yield _feature("Polygon", rings, {"kind": "ellipse", **_place(place)["ellipse"]})
    for ray, used in fix.rays:
        fields = {"compass": ray.compass, "std": ray.std, "bearings": ray.bearings, "used": used}
        yield _feature("LineString", _sides(*path_of(ray, fix)), {"kind": "bearing", **fields})


def geojson(fixes: Sequence[Fix]) -> dict[str, Any]:
    features = [feature for fix in fixes for feature in _features(fix)]
    for place in dict.fromkeys(ray.place for fix in fixes for ray, _ in fix.rays):
        features.append(_feature("Point", [place[::-1]], {"kind": "station"}))
    return {"type": "FeatureCollection", "features": features}

"""SigMF's `spatial` extension. Boresight is +X, and azimuth is clockwise: +Y lies at -90°."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pyh2ad.base.checks import Reals, real_array, real_number
from pyh2ad.sensors.geometry import Geometry
from pyh2ad.sensors.sensor import SPEED_OF_LIGHT, Sensor
from pyh2ad.sensors.sphere import unit_vectors

Points = tuple[tuple[float, float, float], ...]

EXTENSION = {"name": "spatial", "version": "1.0.0", "optional": True}

_GEOMETRY, _BEARING = "spatial:element_geometry", "spatial:emitter_bearing"
# Of the spacing: enough for places rounded to a millimetre at 2.4 GHz, and 3.6° of phase at most.
_TOLERANCE = 0.02


def geometry(
    parts: Sequence[tuple[int, int | None, Mapping[str, Any]]], collection: Mapping[str, Any]
) -> Points | None:
    """Each channel's place, from each recording's channels, first channel and capture."""
    elements: list[Any] = []
    for channels, first, capture in parts:
        listed = capture.get(_GEOMETRY) or collection.get(_GEOMETRY)
        if listed is None:
            return None
        if not isinstance(listed, list):
            raise ValueError(f"{_GEOMETRY} must be a list of points")
        start = 0 if len(listed) == channels else len(elements) if first is None else first
        if len(listed) < start + channels or (
            len(parts) == 1 and first is None and len(listed) > channels
        ):
            raise ValueError(f"{_GEOMETRY} has {len(listed)} points, which do not fit the channels")
        elements += listed[start : start + channels]
    if any(isinstance(element, dict) and "point" not in element for element in elements):
        return None
    points = [e["point"] if isinstance(e, dict) else e for e in elements]
    if any(not isinstance(point, list) or len(point) != 3 for point in points):
        raise ValueError(f"each point of {_GEOMETRY} must be [x, y, z] in metres")
    return tuple((x, y, z) for x, y, z in real_array(_GEOMETRY, points).tolist())


def bearing(capture: Mapping[str, Any]) -> tuple[float, float] | None:
    fields = capture.get(_BEARING)
    if not isinstance(fields, dict) or "azimuth" not in fields:
        return None
    return (
        real_number("emitter_bearing's azimuth", fields["azimuth"]),
        real_number("emitter_bearing's elevation", fields.get("elevation", 0)),
    )


def capture_fields(array: Sensor, frequency: float | None, truth: Reals | None) -> dict[str, Any]:
    """The geometry if `spatial` can hold it, and with that the bearing of a lone source."""
    places = array.channel_positions
    if places is None or frequency is None:
        return {}
    metres = places * (SPEED_OF_LIGHT / frequency)
    fields: dict[str, Any] = {_GEOMETRY: [{"point": point} for point in metres.tolist()]}
    # An angle from broadside is an azimuth only on a line along y.
    azimuthal = not array.from_broadside or not np.ptp(places[:, ::2], axis=0).any()
    if truth is not None and truth.size == len(array.axes) and azimuthal:
        azimuth, *elevation = truth.ravel().tolist()
        fields[_BEARING] = dict(
            zip(("azimuth", "elevation"), (-azimuth % 360, *elevation), strict=False)
        )
    return fields


def global_fields(capture: Mapping[str, Any]) -> dict[str, Any]:
    """Those that a first capture with a geometry requires."""
    if _GEOMETRY not in capture:
        return {}
    return {"spatial:num_elements": len(capture[_GEOMETRY]), "spatial:channel_index": 0}


def _from_broadside(axis: Reals, azimuth: float, elevation: float) -> float:
    return float(np.degrees(np.arcsin(np.clip(axis @ unit_vectors((-azimuth, elevation)), -1, 1))))


def direction(array: Sensor, azimuth: float, elevation: float) -> Any:
    """In the angles of an array that lies in SigMF's axes, of a direction as SigMF gives it."""
    if not array.from_broadside:
        turned = float(array.axes[0].wrapped(-azimuth))
        return (turned, elevation) if array.direction_shape else turned
    axis = Geometry.of(np.asarray(array.channel_positions)).line
    return _from_broadside(np.asarray(axis), azimuth, elevation)


class Line(NamedTuple):
    """A uniform line. Its angles are positive toward `axis`: for the usual line, +Y."""

    order: list[int]
    """The channels along the axis."""
    spacing_m: float
    axis: Reals

    def angle(self, azimuth: float, elevation: float) -> float:
        """From broadside, of a direction as SigMF gives it."""
        return _from_broadside(self.axis, azimuth, elevation)


def _principal(points: Points) -> tuple[Reals, Reals]:
    """The points about their middle, and their principal axes as rows."""
    centred = np.array(points) - np.mean(points, axis=0)
    if not centred.any():
        raise ValueError(f"{_GEOMETRY} puts all its elements at one point")
    return centred, np.linalg.svd(centred, full_matrices=False).Vh


def uniform_line(points: Points) -> Line | None:
    centred, axes = _principal(points)
    axis = axes[0] * np.sign(next(part for part in axes[0, [1, 0, 2]] if abs(part) > _TOLERANCE))
    along = centred @ axis
    steps = np.arange(len(along)) - (len(along) - 1) / 2
    spacing = float(np.sort(along) @ steps / (steps @ steps))
    order = np.argsort(along)
    if np.abs(centred[order] - np.outer(spacing * steps, axis)).max() > _TOLERANCE * spacing:
        return None
    return Line(order.tolist(), spacing, axis)


def shape_of(points: Points) -> str:
    """In words, of points that are not a uniform line."""
    centred, axes = _principal(points)
    radii = np.linalg.norm(centred, axis=1)
    spans = np.abs(centred @ axes.T).max(axis=0) > _TOLERANCE * radii.max()
    if spans.sum() == 2 and np.ptp(radii) < _TOLERANCE * radii.max():
        return "a circular array"
    shapes = ("an unevenly spaced line", "a planar array", "a three-dimensional array")
    return shapes[int(spans.sum()) - 1]

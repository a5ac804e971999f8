"""An `Array` as the keys of an array file."""

from typing import Any

import numpy as np

from pyh2ad.array_files.values import complexes, convert_metres, numbers, parts
from pyh2ad.base.checks import (
    Reals,
    real_number,
    whole_number,
)
from pyh2ad.base.tables import check_keys, naming
from pyh2ad.sensors import layouts
from pyh2ad.sensors.combiner import Combiner
from pyh2ad.sensors.general import Array
from pyh2ad.sensors.geometry import Geometry
from pyh2ad.sensors.schedule import combiners_of
from pyh2ad.sensors.table import Table
from pyh2ad.sensors.views import View

FIND = "find"
"""The `elevation` of an array that finds both angles."""

_OWN_KEYS = {
    "circle": ("radius", "clockwise"),
    "grid": ("spacing", "tile"),
    "line": ("spacing",),
    "positions": (),
    "table": (),
}
SHAPE_KEYS = (*_OWN_KEYS, "positions_m")
KEYS = (
    *SHAPE_KEYS,
    *(key for keys in _OWN_KEYS.values() for key in keys),
    *("radius_m", "spacing_m", "elevation", "view", "combiner"),
)


def from_fields(fields: dict[str, Any], frequency: float | None) -> Array:
    shapes = [key for key in SHAPE_KEYS if key in fields]
    if len(shapes) != 1:
        raise ValueError(f"give exactly one of {', '.join(shapes or SHAPE_KEYS)}")
    shape = shapes[0].removesuffix("_m")
    for key in fields:
        owners = [name for name, keys in _OWN_KEYS.items() if key.removesuffix("_m") in keys]
        if owners and shape not in owners:
            raise ValueError(f"{key} applies only to a {' or a '.join(owners)}")
    convert_metres(fields, frequency)
    if isinstance(fields.setdefault("elevation", 0.0 if shape == "circle" else None), str):
        if fields["elevation"] != FIND:
            raise ValueError(f"elevation must be degrees or {FIND!r}, not {fields['elevation']!r}")
        fields["elevation"] = None
    if shape == "table":
        with naming("table"):
            table = _table(fields.pop("table"))
        return Array(None, table=table, **fields)
    own = {key: fields.pop(key) for key in _OWN_KEYS[shape] if key in fields}
    positions, combiner = _laid_out(shape, fields.pop(shape), own)
    geometry = Geometry.of(positions)
    if (wiring := fields.pop("combiner", None)) is None:
        return Array(geometry, combiner=combiner, **fields)
    with naming("combiner"):
        wired = _combiner(wiring, len(positions))
    return Array(geometry, combiner=wired, **fields)


def _laid_out(shape: str, value: Any, own: dict[str, Any]) -> tuple[Reals, Combiner | None]:
    if shape == "circle":
        if "radius" not in own:
            raise ValueError("a circle needs its radius: give --radius-m METRES or --radius")
        return layouts.circle(value, **own), None
    if shape == "grid":
        if not isinstance(value, list | tuple) or len(value) != 2:
            raise ValueError(f"grid must be the antennas along x and along y, not {value!r:.60}")
        return layouts.grid(value[0], value[1], **own)
    places = numbers(shape, value)
    return layouts.line(places, **own) if shape == "line" else places, None


def _combiner(table: object, antennas: int) -> Combiner | tuple[Combiner, ...]:
    fields = check_keys(table, ("imag", "channel_of", "noise"), required=["real"])
    weights, noise = complexes(fields), fields.get("noise", "antennas")
    if "channel_of" not in fields:
        return combiners_of(weights, antennas, noise)
    feeds = numbers("channel_of", fields["channel_of"])
    if not weights.shape == feeds.shape == (antennas,):
        raise ValueError(f"channel_of, real and imag must each list the {antennas} antennas")
    fed = np.unique(feeds[weights != 0])
    if not np.array_equal(fed, np.arange(len(fed))) or not np.isin(feeds, fed).all():
        raise ValueError("channel_of must number the channels from 0, each with some weight")
    return Combiner(len(fed), weights, feeds.astype(np.intc), noise)


def _pair(name: str, values: Any) -> tuple[float, float]:
    pair = numbers(name, values)
    if pair.shape != (2,):
        raise ValueError(f"{name} must be two numbers")
    return float(pair[0]), float(pair[1])


def _table(table: object) -> Table:
    spans = ("azimuth", "elevation", "aperture")
    fields = check_keys(table, (), ("angles", *spans, "first_azimuth", "error", "real", "imag"))
    azimuth, elevation, aperture = (_pair(key, fields[key]) for key in spans)
    first = real_number("first_azimuth", fields["first_azimuth"], -360, 360)
    angles = whole_number("angles", fields["angles"], most=2)
    pattern = complexes(fields)
    if pattern.ndim != 2:
        raise ValueError("real and imag must have a row for each channel")
    view = View(angles, azimuth, elevation, first_azimuth=first)
    return Table(pattern, view, aperture, real_number("error", fields["error"], 0, 1))


def table_fields(table: Table) -> dict[str, Any]:
    """The fitted model, so that no reader has to fit it again."""
    return {
        "angles": table.view.angles,
        "azimuth": list(map(float, table.view.azimuth)),
        "elevation": list(map(float, table.view.elevation)),
        "first_azimuth": float(table.view.first_azimuth),
        "aperture": list(table.aperture),
        "error": float(table.error),
        **parts(table.pattern),
    }


def to_fields(array: Array) -> dict[str, Any]:
    """None for what it lacks. The calibration is left as it is."""
    fields = array._arguments()
    if array.positions is not None:
        fields["positions"] = array.positions.tolist()
    if isinstance(each := fields["combiner"], tuple):
        fields["combiner"] = {"noise": each[0].noise, **parts(np.array([w.matrix for w in each]))}
    elif (combiner := array.combiner) is not None:
        feeds = {} if combiner.channel_of is None else {"channel_of": combiner.channel_of.tolist()}
        fields["combiner"] = {"noise": combiner.noise, **feeds, **parts(combiner.weights)}
    if array.table is not None:
        fields["table"] = table_fields(array.table)
    return fields

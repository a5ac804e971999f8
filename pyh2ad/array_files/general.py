"""An `Array` as the keys of an array file."""

from typing import Any

import numpy as np

from pyh2ad.base.checks import (
    Complexes,
    Reals,
    positive_number,
    real_array,
    real_number,
    whole_number,
)
from pyh2ad.base.tables import check_keys, naming
from pyh2ad.sensors.combiner import Combiner
from pyh2ad.sensors.general import Array
from pyh2ad.sensors.sensor import SPEED_OF_LIGHT
from pyh2ad.sensors.table import Table
from pyh2ad.sensors.views import View

FIND = "find"
"""The `elevation` of an array that finds both angles."""

_OWN_KEYS = {
    "circle": ("radius", "radius_m", "clockwise"),
    "grid": ("spacing", "spacing_m", "tile"),
    "line": ("spacing", "spacing_m"),
    "positions": (),
    "positions_m": (),
    "table": (),
}
_SHARED_KEYS = ("elevation", "view", "combiner", "phases_rad", "calibration")
SHAPE_KEYS = tuple(_OWN_KEYS)
KEYS = (
    *SHAPE_KEYS,
    *(key for keys in _OWN_KEYS.values() for key in keys),
    *_SHARED_KEYS,
    *("code", "steer", "beam", "code_bits"),
)


def from_fields(fields: dict[str, Any], frequency: float | None) -> Array:
    """From the keys less those that name a code. `frequency` converts metres."""
    shapes = [key for key in SHAPE_KEYS if key in fields]
    if len(shapes) != 1:
        raise ValueError(f"give exactly one of {', '.join(shapes or SHAPE_KEYS)}")
    shape = shapes[0]
    for key in fields.keys() - {shape, *_OWN_KEYS[shape], *_SHARED_KEYS}:
        owners = " or a ".join(name for name, keys in _OWN_KEYS.items() if key in keys)
        raise ValueError(f"{key} applies only to a {owners}")
    for key in fields.keys() & {"radius_m", "spacing_m", "positions_m"}:
        fields[key.removesuffix("_m")] = _in_wavelengths(key, fields.pop(key), frequency)
    if isinstance(fields.get("elevation"), str):
        if fields["elevation"] != FIND:
            raise ValueError(f"elevation must be degrees or {FIND!r}, not {fields['elevation']!r}")
        fields["elevation"] = None
    later = {key: fields.pop(key) for key in fields.keys() & {"phases_rad", "calibration"}}
    wiring = fields.pop("combiner", None)
    array = _shaped(shape, fields)
    if wiring is not None:
        with naming("combiner"):
            later["combiner"] = _combiner(wiring, array.antennas)
    return array.replace(**later) if later else array


def _in_wavelengths(key: str, metres: Any, frequency: float | None) -> Any:
    if frequency is None:
        raise ValueError("a size in metres needs the frequency: give --frequency HZ")
    lengths = _numbers(key, metres)
    if key != "positions_m":
        positive_number(key, lengths.min(initial=np.inf))
    return (lengths / (SPEED_OF_LIGHT / positive_number("frequency", frequency))).tolist()


def _shaped(shape: str, fields: dict[str, Any]) -> Array:
    if shape == "circle":
        if "radius" not in fields:
            raise ValueError("a circle needs its radius: give --radius-m METRES or --radius")
        return Array.circle(fields.pop("circle"), **fields)
    if shape == "grid":
        counts = fields.pop("grid")
        if not isinstance(counts, list | tuple) or len(counts) != 2:
            raise ValueError(f"grid must be the antennas along x and along y, not {counts!r:.60}")
        return Array.grid(counts[0], counts[1], **fields)
    if shape == "line":
        return Array.line(_numbers("line", fields.pop("line")), **fields)
    if shape == "table":
        with naming("table"):
            table = _table(fields.pop("table"))
        return Array(None, table=table, **fields)
    return Array(_numbers("positions", fields.pop("positions")), **fields)


def _numbers(name: str, values: Any) -> Reals:
    if isinstance(values, list) and len({np.shape(row) for row in values}) > 1:
        raise ValueError(f"the rows of {name} must all have the same number of columns")
    return real_array(name, values)


def complexes(fields: dict[str, Any]) -> Complexes:
    real = _numbers("real", fields["real"])
    imag = _numbers("imag", fields["imag"]) if "imag" in fields else np.zeros_like(real)
    if real.shape != imag.shape:
        raise ValueError(f"real has the shape {real.shape}, but imag has {imag.shape}")
    return np.asarray(real + 1j * imag)


def parts(values: Complexes) -> dict[str, Any]:
    return {"real": values.real.tolist(), "imag": values.imag.tolist()}


def _combiner(table: object, antennas: int) -> Combiner | tuple[Combiner, ...]:
    fields = check_keys(table, ("imag", "channel_of", "noise"), required=["real"])
    weights, noise = complexes(fields), fields.get("noise", "antennas")
    if "channel_of" not in fields and weights.ndim == 3:
        return tuple(Combiner.of(look, antennas, noise) for look in weights)
    if "channel_of" not in fields:
        return Combiner.of(weights, antennas, noise)
    feeds = _numbers("channel_of", fields["channel_of"])
    if not weights.shape == feeds.shape == (antennas,):
        raise ValueError(f"channel_of, real and imag must each list the {antennas} antennas")
    fed = np.unique(feeds[weights != 0])
    if not np.array_equal(fed, np.arange(len(fed))) or not np.isin(feeds, fed).all():
        raise ValueError("channel_of must number the channels from 0, each with some weight")
    return Combiner(len(fed), weights, feeds.astype(np.intc), noise)


def _pair(name: str, values: Any) -> tuple[float, float]:
    pair = _numbers(name, values)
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
    if isinstance(array.view, tuple):
        fields["view"] = np.array(array.view).tolist()
    if isinstance(each := fields["combiner"], tuple):
        fields["combiner"] = {"noise": each[0].noise, **parts(np.array([w.matrix for w in each]))}
    elif (combiner := array.combiner) is not None:
        feeds = {} if combiner.channel_of is None else {"channel_of": combiner.channel_of.tolist()}
        fields["combiner"] = {"noise": combiner.noise, **feeds, **parts(combiner.weights)}
    if array.table is not None:
        fields["table"] = table_fields(array.table)
    return fields

"""What a study sweeps, read from its keys."""

import cmath
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pyh2ad.array_files import PHASE_KEYS, array_from_dict, load_array
from pyh2ad.base.checks import positive_number, real_array, real_number, unmasked, whole_number
from pyh2ad.base.tables import check_keys, naming
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.simulation.flaws import Flaws

MOST_POINTS = 100_000
AXES = (
    *("array", "code", "looks", "flaws", "signal", "correlation", "correlation_phase_deg"),
    *("sources", "angle", "snapshots", "snr_db"),
    *("bandwidth", "distance", "pair_separation"),
)
"""From the slowest to change to the fastest. The user's own parameters follow."""


class Value(NamedTuple):
    label: Any
    value: Any


def listed(entry: Any) -> list[Any]:
    """A list, a table {from, to, step} with both ends included, or one value."""
    if isinstance(entry, Mapping) and entry.keys() & {"from", "to", "step"}:
        ends = check_keys(entry, (), required=("from", "to", "step"))
        first, last = real_number("from", ends["from"]), real_number("to", ends["to"])
        steps = (last - first) / positive_number("step", ends["step"])
        if not 0 <= steps < MOST_POINTS:
            raise ValueError(f"a range must rise, in fewer than {MOST_POINTS:,} steps")
        return [round(ends["from"] + k * ends["step"], 10) for k in range(int(steps + 1e-9) + 1)]
    if isinstance(entry, np.ndarray | np.generic):
        entry = unmasked("the list", entry).tolist()
    values = list(entry) if isinstance(entry, list | tuple | range) else [entry]
    if not values:
        raise ValueError("the list is empty")
    return values


def require_distinct(labels: Sequence[Any]) -> None:
    for label, times in Counter(labels).items():
        if times > 1:
            raise ValueError(f"{label!r} occurs twice: leave one out, or give each its own name")


def _read_array(entry: Any, folder: Path, frequency: float | None) -> Value:
    if isinstance(entry, str | Path):
        return Value(Path(entry).stem, load_array(folder / entry, frequency))
    if isinstance(entry, Sensor):
        return Value(entry.label, entry)
    if not isinstance(entry, Mapping):
        raise TypeError(f"expected a table or an array file's name, not {entry!r:.60}")
    array = array_from_dict({key: entry[key] for key in entry if key != "name"}, frequency)
    return Value(str(entry.get("name", array.label)), array)


def _read_code(entry: Any) -> Value:
    if isinstance(entry, str):
        return Value(entry, {"code": entry})
    keys = check_keys(entry, ("name", "code_bits", *PHASE_KEYS))
    words = [key if key == "phases_rad" else f"{key}={value}" for key, value in keys.items()]
    return Value(str(keys.pop("name", " ".join(words))), keys)


def _read_flaws(entry: Any) -> Value:
    name, perfect = None, vars(Flaws())
    if not isinstance(entry, Flaws):
        keys = check_keys({} if entry is None else entry, ("name", *perfect))
        name, entry = keys.pop("name", None), Flaws(**keys)
    words = [f"{key}={value}" for key, value in vars(entry).items() if value != perfect[key]]
    return Value(str(name or " ".join(words) or "none"), entry)


def _read_angle(entry: Any, one_angle: bool) -> Value:
    degrees = real_array("each", entry)
    if (
        degrees.size == 0
        or degrees.ndim > 2 - one_angle
        or not (one_angle or degrees.shape[-1:] == (2,))
    ):
        one = "an angle" if one_angle else "[azimuth, elevation]"
        raise ValueError(f"a scene is {one} or a list of them, not {entry!r:.60}")
    scene = degrees.reshape(-1 if one_angle else (-1, 2))
    if scene.size == 1:
        return Value(scene.item(), scene)
    words = [", ".join(f"{x:.10g}" for x in np.atleast_1d(source)) for source in scene]
    return Value(f"({'; '.join(words)})", scene)


def _read_snr(entry: Any) -> Value:
    if isinstance(entry, list | tuple | np.ndarray):
        levels = [real_number("each", level, -250, 250) for level in listed(entry)]
        return Value(f"({'; '.join(f'{level:.10g}' for level in levels)})", np.array(levels))
    level = math.inf if entry == math.inf else real_number("each", entry, -250, 250)
    return Value(level, level)


def _read_correlation(entry: Any) -> Value:
    if not isinstance(entry, complex):
        return Value(real := real_number("each", entry, -1, 1), real)
    magnitude = real_number("its magnitude", round(abs(entry), 10), 0, 1)
    return Value(f"{magnitude:.6g}∠{math.degrees(cmath.phase(entry)):.6g}°", entry)


def _read_distance(entry: Any) -> Value:
    distance = math.inf if entry == math.inf else positive_number("each", entry)
    return Value(distance, distance)


def _read_parameter(entry: Any) -> Value:
    if not isinstance(entry, int | float | str):
        raise TypeError(f"expected a number or a word, not {entry!r:.60}")
    return Value(entry, entry)


def _plain(check: Callable[[Any], Any]) -> Callable[[Any], Value]:
    return lambda entry: Value(check(entry), check(entry))


def _read_axis(name: str, entry: Any, reader: Callable[[Any], Value]) -> list[Value]:
    with naming(name):
        values = [reader(one) for one in listed(entry)]
        require_distinct([value.label for value in values])
    return values


def _check_arrays(arrays: Sequence[Sensor], table: Mapping[str, Any]) -> None:
    if len({array.polarized for array in arrays}) > 1:
        raise ValueError("array: a study has arrays of antennas or vector sensors, not both")
    if len(named := {" and ".join(axis.name for axis in array.axes) for array in arrays}) > 1:
        raise ValueError(f"array: all must find the same angles, not {'; '.join(sorted(named))}")
    usual = {tuple(axis.view for axis in array.axes) for array in arrays}
    if len(usual) > 1 and not table.keys() & {"angle", "view", "scene"}:
        raise ValueError(
            "the arrays look in different directions: give a view that all of them see"
        )


def _settle_sources(table: dict[str, Any], one_angle: bool) -> None:
    """Refuse keys that contradict each other, and say how many sources there are if none does."""
    for key, others in (
        ("angle", {"sources", "view", "separation"}),
        ("scene", {"view", "separation"}),
        ("pair_separation", {"separation"}),
    ):
        if key in table and (clash := sorted(table.keys() & others)):
            raise ValueError(f"{clash[0]} is for random scenes: give it or {key}, not both")
    if table.keys() >= {"code", "looks"}:
        raise ValueError("looks designs a schedule of codes: give it or code, not both")
    if "correlation_phase_deg" in table and "correlation" not in table:
        raise ValueError("correlation_phase_deg needs a correlation")
    if "angle" in table:
        if not one_angle and all(np.ndim(entry) == 0 for entry in listed(table["angle"])):
            table["angle"] = [table["angle"]]
    elif "scene" not in table:
        with naming("snr_db"):
            levels = max(map(np.size, listed(table["snr_db"])))
        table.setdefault("sources", 2 if "pair_separation" in table else levels)


def read_axes(table: dict[str, Any], folder: Path) -> dict[str, list[Value]]:
    frequency = table.get("frequency")
    named = _read_axis("array", table["array"], lambda one: _read_array(one, folder, frequency))
    arrays: list[Sensor] = [array for _, array in named]
    _check_arrays(arrays, table)
    one_angle, most = len(arrays[0].axes) == 1, min(array.max_sources for array in arrays)
    _settle_sources(table, one_angle)
    readers: dict[str, Callable[[Any], Value]] = {
        "code": _read_code,
        "looks": _plain(lambda entry: whole_number("each", entry)),
        "bandwidth": _plain(lambda entry: real_number("each", entry, 0, 1.9)),
        "distance": _read_distance,
        "flaws": _read_flaws,
        "signal": _plain(str),
        "correlation": _read_correlation,
        "correlation_phase_deg": _plain(lambda entry: real_number("each", entry, -360, 360)),
        "sources": _plain(lambda entry: whole_number("each", entry, most=most)),
        "angle": lambda entry: _read_angle(entry, one_angle),
        "snapshots": _plain(lambda entry: whole_number("each", entry)),
        "snr_db": _read_snr,
        "pair_separation": _plain(lambda entry: positive_number("each", entry, most=180)),
    }
    given = [axis for axis in AXES[1:] if axis in table]
    return {"array": named} | {axis: _read_axis(axis, table[axis], readers[axis]) for axis in given}


def read_parameters(entry: Any) -> dict[str, list[Value]]:
    if not isinstance(entry, Mapping):
        raise TypeError(f"expected a table of names and values, not {entry!r:.60}")
    return {name: _read_axis(name, values, _read_parameter) for name, values in entry.items()}

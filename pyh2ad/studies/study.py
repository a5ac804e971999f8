"""Reading and checking a study. Every mistake is reported here, before any work starts."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from pyh2ad import __version__, _core
from pyh2ad.array_files import PHASE_KEYS, array_from_dict, array_to_dict, load_array, overridden
from pyh2ad.base.checks import (
    Reals,
    positive_number,
    real_array,
    real_number,
    unmasked,
    whole_number,
)
from pyh2ad.base.files import PathLike
from pyh2ad.base.tables import check_keys, check_version, naming, read_toml
from pyh2ad.sensors.polarization import checked_polarizations
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.simulation.flaws import LAST_BLOCK, LAST_SEED, Flaws
from pyh2ad.studies.methods import read_method
from pyh2ad.studies.point import Point

VERSION = 1
MOST_POINTS = 100_000
AXES = (
    *("array", "code", "flaws", "signal", "correlation"),
    *("sources", "angle", "snapshots", "snr_db"),
)
"""What a study may sweep, from the slowest to change to the fastest."""
_SETTINGS = (
    *("version", "title", "method", "trials", "seed", "gross_deg", "x"),
    *("view", "separation", "power_spread_db", "polarization", "frequency"),
)
_DEFAULTS: dict[str, Any] = {"snr_db": 10, "snapshots": 200}


class Value(NamedTuple):
    label: Any
    value: Any


def _listed(entry: Any) -> list[Any]:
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


def _distinct(labels: Sequence[Any]) -> None:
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
    level = math.inf if entry == math.inf else real_number("each", entry, -250, 250)
    return Value(level, level)


def _plain(check: Callable[[Any], Any]) -> Callable[[Any], Value]:
    return lambda entry: Value(check(entry), check(entry))


def _read_axes(table: dict[str, Any], folder: Path) -> dict[str, list[Value]]:
    def read(axis: str, reader: Callable[[Any], Value]) -> list[Value]:
        with naming(axis):
            values = [reader(entry) for entry in _listed(table[axis])]
            _distinct([value.label for value in values])
        return values

    axes = {
        "array": read("array", lambda entry: _read_array(entry, folder, table.get("frequency")))
    }
    arrays: list[Sensor] = [array for _, array in axes["array"]]
    if len({array.polarized for array in arrays}) > 1:
        raise ValueError("array: a study has arrays of antennas or vector sensors, not both")
    if len(named := {" and ".join(axis.name for axis in array.axes) for array in arrays}) > 1:
        raise ValueError(f"array: all must find the same angles, not {'; '.join(sorted(named))}")
    usual = {tuple(axis.view for axis in array.axes) for array in arrays}
    if len(usual) > 1 and not table.keys() & {"angle", "view"}:
        raise ValueError(
            "the arrays look in different directions: give a view that all of them see"
        )
    one_angle = len(arrays[0].axes) == 1
    if "angle" in table:
        if clash := sorted(table.keys() & {"sources", "view", "separation"}):
            raise ValueError(f"{clash[0]} is for random scenes: give it or angle, not both")
        if not one_angle and all(np.ndim(entry) == 0 for entry in _listed(table["angle"])):
            table["angle"] = [table["angle"]]
    else:
        table.setdefault("sources", 1)
    most = min(array.max_sources for array in arrays)
    readers: dict[str, Callable[[Any], Value]] = {
        "code": _read_code,
        "flaws": _read_flaws,
        "signal": _plain(str),
        "correlation": _plain(lambda entry: real_number("each", entry, -1, 1)),
        "sources": _plain(lambda entry: whole_number("each", entry, most=most)),
        "angle": lambda entry: _read_angle(entry, one_angle),
        "snapshots": _plain(lambda entry: whole_number("each", entry)),
        "snr_db": _read_snr,
    }
    return axes | {axis: read(axis, readers[axis]) for axis in AXES[1:] if axis in table}


def _read_view(entry: Any, array: Sensor) -> Reals:
    shape = (*array.direction_shape, 2)
    if entry is None:
        return np.reshape([axis.view for axis in array.axes], shape)
    view = real_array("view", entry)
    if view.shape != shape:
        names = ", then ".join(axis.name for axis in array.axes)
        raise ValueError("view must be [lowest, highest]" + f" {names}" * (len(array.axes) > 1))
    with naming("view"):
        array._directions(view.T)
    if view.ndim == 1 and array.axes[0].name == "azimuth" and view[1] < view[0]:
        view[1] += 360
    if np.diff(view.ravel()[-2:]) < 0:
        raise ValueError("view must give the lowest angle first")
    return view


def _read_scene(table: Mapping[str, Any], array: Sensor) -> dict[str, Any]:
    """The fields that all the points share."""
    for key, applies, whose in (
        ("polarization", array.polarized, "a vector sensor"),
        ("separation", len(array.axes) == 1, "an array that finds one angle"),
        ("code", array.shifters > 0, "an array with phase shifters"),
    ):
        if key in table and not applies:
            raise ValueError(f"{key} is only for {whose}")
    shared = table.get("polarization")
    return {
        "view": _read_view(table.get("view"), array),
        "separation": real_number("separation", table.get("separation", 0), least=0),
        "power_spread_db": real_number("power_spread_db", table.get("power_spread_db", 0), 0, 50),
        "polarization": None if shared is None else checked_polarizations(shared, 1)[0],
        "seed": whole_number("seed", table.get("seed", 0), 0, LAST_SEED),
    }


def _points(axes: dict[str, list[Value]], scene: dict[str, Any]) -> list[Point]:
    if math.prod(map(len, axes.values())) > MOST_POINTS:
        raise ValueError(f"a study has at most {MOST_POINTS:,} points")
    coded = {}
    for (name, array), (code, keys) in product(axes["array"], axes.get("code", [])):
        with naming(f"code {code!r}"):
            coded[name, code] = array_from_dict(overridden(array_to_dict(array), keys))
    points = []
    for chosen in product(*axes.values()):
        labels = {axis: value.label for axis, value in zip(axes, chosen, strict=True)}
        at = {axis: value.value for axis, value in zip(axes, chosen, strict=True)}
        point = Point(
            labels=labels,
            array=coded[labels["array"], labels["code"]] if coded else at["array"],
            flaws=at.get("flaws"),
            snr_db=at["snr_db"],
            snapshots=at["snapshots"],
            sources=len(at["angle"]) if "angle" in at else at["sources"],
            angles=at.get("angle"),
            signal=at.get("signal", "gaussian"),
            correlation=at.get("correlation", 0.0),
            **scene,
        )
        points.append(point)
    return points


class Study:
    """A checked study, from the keys that docs/studies.md lists. Files are found from `folder`."""

    def __init__(self, keys: Mapping[str, Any], folder: PathLike = ".") -> None:
        check_version(keys.get("version", VERSION), VERSION)
        table = _DEFAULTS | check_keys(keys, AXES + _SETTINGS, required=["array"])
        axes = _read_axes(table, Path(folder))
        array = axes["array"][0].value
        self.title = str(table.get("title", ""))
        self.trials = whole_number("trials", table.get("trials", 1000), most=LAST_BLOCK)
        gross_deg = table.get("gross_deg", 5 if array.collocated else 1)
        self.gross_deg = positive_number("gross_deg", gross_deg)
        self.swept = [axis for axis in axes if len(axes[axis]) > 1]
        self.x: str = table.get("x", (self.swept or ["snr_db"])[-1])
        if not isinstance(self.x, str) or self.x not in axes:
            raise ValueError(f"x must be one of {', '.join(axes)}, not {self.x!r}")
        with naming("method"):
            entries = _listed(table.get("method", "likelihood"))
            self.methods = [read_method(entry, Path(folder)) for entry in entries]
            _distinct([method.name for method in self.methods])
        self.points = _points(axes, _read_scene(table, array))
        self._try_points()

    @classmethod
    def load(cls, path: PathLike, **changes: Any) -> Self:
        table = read_toml(path)
        with naming(path):
            return cls(table | changes, Path(path).parent)

    def _try_points(self) -> None:
        """Plan every method, simulate no blocks of every kind of scene, and try every bound."""
        planned, simulated, bounded = set(), set(), set()
        for point in self.points:
            gaps = point.sources - (not point.all_around)
            if point.separation * gaps > np.ptp(point.view):
                raise ValueError(f"{point.sources} sources at this separation overflow the view")
            scene = tuple(point.labels.get(axis) for axis in AXES[:-2])
            if scene not in simulated:
                simulated.add(scene)
                with naming("angle"):
                    point.array._directions([] if point.angles is None else point.angles)
                point.blocks(point.truth(0, 1), 0, slice(0, 0))
            if (point.array, point.sources) not in planned:
                planned.add((point.array, point.sources))
                for method in self.methods:
                    with naming(f"method {method.name!r} on {point.labels['array']}"):
                        method.planned(point.array, point.sources)
            if (point.array, point.sources, point.snr_db) not in bounded:
                bounded.add((point.array, point.sources, point.snr_db))
                strongest = np.full((1, point.sources), point.snr_db + point.power_spread_db)
                point.bound_square(point.truth(0, 1)._replace(snr_db=strongest), 0)

    def fingerprint(self) -> str:
        """Equal for two studies only if they give the same results."""
        digest = hashlib.sha256()
        for array in dict.fromkeys(point.array for point in self.points):
            digest.update(repr(array_to_dict(array)).encode())
        for point in self.points:
            fields = [v.tolist() if isinstance(v, np.ndarray) else v for v in vars(point).values()]
            digest.update(repr(fields).encode())
        for method in self.methods:
            kind = method.method if isinstance(method.method, str) else ""
            digest.update(repr(vars(method) | {"method": kind}).encode())
        whole = (__version__, _core.ARITHMETIC_REVISION, self.trials, self.gross_deg)
        digest.update(repr(whole).encode())
        return digest.hexdigest()

"""Reading and checking a study. Every mistake is reported here, before any work starts."""

import cmath
import hashlib
import math
import sys
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any, Self

import numpy as np

from pyh2ad import __version__, _core
from pyh2ad.array_files import array_from_dict, array_to_dict, overridden
from pyh2ad.base.checks import Reals, positive_number, real_array, real_number, whole_number
from pyh2ad.base.files import PLOT_FORMATS, PathLike
from pyh2ad.base.tables import check_keys, check_version, naming, read_toml
from pyh2ad.estimation.bound import MODELS
from pyh2ad.sensors.codes import search_codes
from pyh2ad.sensors.polarization import checked_polarizations
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.simulation.flaws import LAST_BLOCK, LAST_SEED
from pyh2ad.studies.axes import (
    AXES,
    MOST_POINTS,
    Value,
    listed,
    read_axes,
    read_parameters,
    require_distinct,
)
from pyh2ad.studies.functions import UserFunction
from pyh2ad.studies.methods import read_method
from pyh2ad.studies.placement import Placement
from pyh2ad.studies.point import Point
from pyh2ad.studies.scoring import line_columns
from pyh2ad.studies.tally import MEASURES, TEXTS

VERSION = 1
_SETTINGS = (
    *("version", "method", "trials", "seed", "gross_deg"),
    *("view", "separation", "power_spread_db", "polarization", "frequency"),
    *("scene", "metric", "bound", "parameters"),
    *("title", "x", "panels", "size", "format"),
)
_DEFAULTS: dict[str, Any] = {"snr_db": 10, "snapshots": 200}
_TAKEN = (
    *(*AXES, *MEASURES, *TEXTS, "method", "trials", "bound"),
    *("distance_error", "distance_bound", "mean_azimuth", "mean_elevation"),
)
_LEVELS = ("snapshots", "snr_db")
_PLACING = ("angle", "pair_separation")
_SAMPLING = ("flaws", "signal", "correlation", "snapshots", "snr_db", "bandwidth", "distance")


def checked_size(entry: Any) -> tuple[float, float]:
    inches = real_array("size", entry)
    if inches.shape != (2,) or (inches < 1).any() or (inches > 50).any():
        raise ValueError("size must be [width, height], each from 1 to 50 inches")
    return float(inches[0]), float(inches[1])


def checked_format(entry: Any) -> str:
    if entry not in PLOT_FORMATS:
        raise ValueError(f"format must be one of {', '.join(PLOT_FORMATS)}, not {entry!r}")
    return str(entry)


def _check_own_columns(names: list[str], array: Sensor) -> None:
    for index, name in enumerate(names):
        taken = (*_TAKEN, *line_columns(array), *names[:index])
        if name in taken or name.removesuffix("_low").removesuffix("_high") in taken:
            raise ValueError(f"{name!r} is already a column: give yours another name")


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
    if view.ndim == 1 and not array.from_broadside and view[1] < view[0]:
        view[1] += 360
    if np.diff(view.ravel()[-2:]) < 0:
        raise ValueError("view must give the lowest angle first")
    return view


def _read_bound(entry: Any, folder: Path) -> str | UserFunction | None:
    if entry is None or (isinstance(entry, str) and entry in MODELS):
        return entry
    if isinstance(entry, str) and ":" not in entry:
        raise ValueError(f'expected {", ".join(MODELS)} or "file.py:function", not {entry!r}')
    return UserFunction.read(entry, folder, fixed=4)


def _read_shared(table: Mapping[str, Any], array: Sensor, folder: Path) -> dict[str, Any]:
    """The fields that all the points share."""
    for key, applies, whose in (
        ("polarization", array.polarized, "a vector sensor"),
        ("separation", len(array.axes) == 1, "an array that finds one angle"),
        ("code", array.shifters > 0, "an array with phase shifters"),
        ("looks", array.shifters > 0, "an array with phase shifters"),
    ):
        if key in table and not applies:
            raise ValueError(f"{key} is only for {whose}")
    with naming("scene"):
        scene = UserFunction.read(table["scene"], folder, fixed=1) if "scene" in table else None
    with naming("bound"):
        bound = _read_bound(table.get("bound"), folder)
    shared = table.get("polarization")
    return {
        "power_spread_db": real_number("power_spread_db", table.get("power_spread_db", 0), 0, 50),
        "polarization": None if shared is None else checked_polarizations(shared, 1)[0],
        "seed": whole_number("seed", table.get("seed", 0), 0, LAST_SEED),
        "scene": scene,
        "bound": bound,
    }


def _sources(at: Mapping[str, Any]) -> int:
    given = len(at["angle"]) if "angle" in at else at.get("sources")
    if "pair_separation" not in at:
        return given or 1
    if given not in (None, 1 if "angle" in at else 2):
        raise ValueError("pair_separation places two sources, about one angle or a random one")
    return 2


def _points(axes: dict[str, list[Value]], table: Mapping[str, Any], folder: Path) -> list[Point]:
    if math.prod(map(len, axes.values())) > MOST_POINTS:
        raise ValueError(f"a study has at most {MOST_POINTS:,} points")
    shared = _read_shared(table, axes["array"][0].value, folder)
    view = _read_view(table.get("view"), axes["array"][0].value)
    separation = real_number("separation", table.get("separation", 0), least=0)
    coded = {}
    for (name, array), (code, keys) in product(axes["array"], axes.get("code", [])):
        with naming(f"code {code!r}"):
            coded[name, code] = array_from_dict(overridden(array_to_dict(array), keys))
    for (name, array), (looks, _) in product(axes["array"], axes.get("looks", [])):
        with naming("looks"):
            coded[name, looks] = array.replace(phases_rad=search_codes(array, looks))
    points = []
    for chosen in product(*axes.values()):
        labels = {axis: value.label for axis, value in zip(axes, chosen, strict=True)}
        at = {axis: value.value for axis, value in zip(axes, chosen, strict=True)}
        correlation = at.get("correlation", 0.0)
        if "correlation_phase_deg" in at:
            correlation *= cmath.rect(1, math.radians(at["correlation_phase_deg"]))
        point = Point(
            labels=labels,
            array=coded.get(
                (labels["array"], labels.get("code", labels.get("looks"))), at["array"]
            ),
            flaws=at.get("flaws"),
            snr_db=at["snr_db"],
            snapshots=at["snapshots"],
            sources=_sources(at),
            placement=Placement(at.get("angle"), at.get("pair_separation"), view, separation),
            signal=at.get("signal", "gaussian"),
            correlation=correlation,
            bandwidth=at.get("bandwidth", 0.0),
            distance=at.get("distance"),
            parameters={name: at[name] for name in at if name not in AXES},
            **shared,
        )
        points.append(point.settled())
    return points


class Study:
    """A checked study, from the keys that docs/studies.md lists. Files are found from `folder`."""

    def __init__(self, keys: Mapping[str, Any], folder: PathLike = ".") -> None:
        check_version(keys.get("version", VERSION), VERSION)
        table = _DEFAULTS | check_keys(keys, AXES + _SETTINGS, required=["array"])
        axes = read_axes(table, folder := Path(folder))
        array = axes["array"][0].value
        self.trials = whole_number("trials", table.get("trials", 1000), most=LAST_BLOCK)
        gross_deg = table.get("gross_deg", 5 if array.collocated else 1)
        self.gross_deg = positive_number("gross_deg", gross_deg)
        with naming("method"):
            entries = listed(table.get("method", "likelihood"))
            self.methods = [read_method(entry, folder) for entry in entries]
            require_distinct([method.name for method in self.methods])
        with naming("metric"):
            entries = listed(table["metric"]) if "metric" in table else []
            self.metrics = [UserFunction.read(entry, folder, fixed=2) for entry in entries]
        with naming("parameters"):
            parameters = read_parameters(table.get("parameters", {}))
        _check_own_columns([*parameters, *(metric.name for metric in self.metrics)], array)
        axes |= parameters
        self.swept = [axis for axis in axes if len(axes[axis]) > 1]
        self._read_figure(table, list(axes))
        self.points = _points(axes, table, folder)
        self._require_use(self.points[0])
        self._try_points()

    @classmethod
    def load(cls, path: PathLike, **changes: Any) -> Self:
        table = read_toml(path, VERSION)
        with naming(path):
            return cls(table | changes, Path(path).parent)

    def checked_panels(self, entry: Any) -> list[str]:
        known = [
            *MEASURES,
            *["distance_error"] * self._near,
            *(metric.name for metric in self.metrics),
        ]
        with naming("panels"):
            panels = [str(panel) for panel in listed(entry)]
            if unknown := [panel for panel in panels if panel not in known]:
                raise ValueError(f"there is no {unknown[0]!r}, but {', '.join(known)}")
        return panels

    def _read_figure(self, table: Mapping[str, Any], axes: list[str]) -> None:
        self._near = "distance" in axes
        self.title = str(table.get("title", ""))
        self.x: str = table.get("x", (self.swept or ["snr_db"])[-1])
        if not isinstance(self.x, str) or self.x not in axes:
            raise ValueError(f"x must be one of {', '.join(axes)}, not {self.x!r}")
        usual = ["rmse", "resolved" if "pair_separation" in axes else "gross"]
        self.panels = self.checked_panels(table.get("panels", usual))
        self.size = checked_size(table["size"]) if "size" in table else None
        self.format = checked_format(table.get("format", "png"))

    def _require_use(self, point: Point) -> None:
        """A value that only the user's functions can act on must be an argument of one."""
        functions = [point.scene, point.bound, *self.metrics, *(m.method for m in self.methods)]
        asked = {key for f in functions if isinstance(f, UserFunction) for key in f.keywords}
        if idle := [name for name in point.parameters if name not in asked]:
            raise ValueError(f"parameters: no function has an argument called {idle[0]!r}")
        if point.scene is not None:
            needed = [axis for axis in point.labels if axis in _PLACING]
            needed += [axis for axis in self.swept if point.own_samples and axis in _SAMPLING]
            if idle := [axis for axis in needed if axis not in point.scene.keywords]:
                raise ValueError(f"scene: {idle[0]} has no effect unless the function takes it")

    def _try_points(self) -> None:
        """Plan every method, simulate no blocks of every kind of scene, and try every bound."""
        planned, tried = set(), set()
        levels = (float(np.max(point.snr_db)) for point in self.points)
        loudest = max(filter(math.isfinite, levels), default=0.0)
        for point in self.points:
            point.placement.check(point.sources)
            kind = [label for axis, label in point.labels.items() if axis not in _LEVELS]
            if (scene := (*kind, np.size(point.snr_db))) not in tried:
                tried.add(scene)
                truth = point.try_scene().part(0)
                strongest = np.full(point.sources, loudest + point.power_spread_db)
                point.bound_of(truth._replace(snr_db=strongest))
            if (plan := (point.array, point.sources, point.bandwidth)) not in planned:
                planned.add(plan)
                for method in self.methods:
                    with naming(f"method {method.name!r} on {point.labels['array']}"):
                        method.planned(point)

    def fingerprint(self) -> str:
        """Equal for two studies only if they give the same results."""
        arrays = map(array_to_dict, dict.fromkeys(point.array for point in self.points))
        whole = (__version__, _core.ARITHMETIC_REVISION, self.trials, self.gross_deg)
        digest = hashlib.sha256()
        with np.printoptions(threshold=sys.maxsize, floatmode="unique", linewidth=sys.maxsize):
            for part in (*arrays, *self.points, *self.methods, *self.metrics, whole):
                digest.update(repr(part).encode())
        return digest.hexdigest()

"""The estimators that a study compares: ours, or the user's own functions."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyh2ad._core import Result
from pyh2ad.base.checks import Reals, flag, unmasked
from pyh2ad.base.samples import as_complex
from pyh2ad.base.status import Status
from pyh2ad.base.tables import check_keys
from pyh2ad.estimation.estimator import Estimator, methods
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.studies.functions import UserFunction, describe
from pyh2ad.studies.point import Point

_ESTIMATOR_KEYS = (
    *("smoothing", "model", "noise_bandwidth", "full_scale"),
    *("keep_dc", "power_spread_db", "view", "near_field"),
)
_COUNTERS = ("mdl", "aic")
"""Told the number of sources, these would only be `music`."""
_INT16_FULL_SCALE = 32768


class Estimates(NamedTuple):
    angles: Reals
    """(blocks, n), or (blocks, n, 2), padded with NaN."""
    std: Reals | None
    """Likewise, if the method gives it."""
    believed: NDArray[np.bool_]
    """Whether each block's status is `ok`. A function that gives no status always believes."""
    failures: tuple[str, ...] = ()
    """The exception of each block that raised one."""
    distance: Reals | None = None
    """(blocks, n), if the method gives it."""


@dataclass(frozen=True)
class Method:
    name: str
    method: str | UserFunction
    options: tuple[tuple[str, Any], ...] = ()
    count: bool = False
    """It must count the sources itself."""
    batch: bool = False
    """The function takes many blocks at once."""
    wide_band: bool = True
    """It is told the bandwidth."""
    digest: str = ""
    """Of its model, so that a changed one is never mistaken for it."""

    def planned(self, point: Point) -> Callable[[NDArray[Any]], Estimates]:
        array, told = point.array, None if self.count else point.sources
        if isinstance(self.method, str):
            near = point.distance is not None and self.method == methods(array)[0]
            options = {"near_field": near} | (point.band if self.wide_band else {})
            chosen = tuple((options | dict(self.options)).items())
            estimator = _estimator(array, self.method, told, chosen, self.digest)
            return lambda x: _estimates(estimator(x), array, (len(x),))
        function = self.method
        known = point.parameters | dict.fromkeys(
            point.labels.keys() & {"bandwidth"}, point.bandwidth
        )
        call = partial(_tried, lambda x: function(known, x, array, told), array)
        if self.batch:
            return lambda x: call(_complex(x), True)
        return lambda x: joined([call(block[None], False) for block in _complex(x)])


@lru_cache(maxsize=32)
def _estimator(
    array: Sensor, method: str, sources: int | None, options: tuple[tuple[str, Any], ...], _: str
) -> Estimator:
    return Estimator(array, method, sources, **dict(options))


def _complex(blocks: NDArray[Any]) -> NDArray[Any]:
    """Read-only, and with a converter's full scale at 1."""
    if blocks.dtype == np.int16:
        blocks = as_complex(blocks) / np.float32(_INT16_FULL_SCALE)
        blocks.flags.writeable = False
    return blocks


def _tried(
    function: Callable[[NDArray[Any]], Any], array: Sensor, blocks: NDArray[Any], batch: bool
) -> Estimates:
    """A batch that raises is tried again block by block, so that only those at fault fail."""
    try:
        found = function(blocks if batch else blocks[0])
    except Exception as error:
        if len(blocks) > 1:
            return joined([_tried(function, array, block[None], True) for block in blocks])
        nothing = np.empty((1, 0, *array.direction_shape))
        return Estimates(nothing, None, np.zeros(1, dtype=bool), (describe(error),))
    return _estimates(found, array, (len(blocks),) * batch)


def _degrees(given: Any, array: Sensor, leading: tuple[int, ...]) -> Reals:
    values, one = unmasked("its angles", given), array.direction_shape
    rest = values.shape[len(leading) :]
    if (
        values.dtype.kind not in "iuf"
        or values.shape[: len(leading)] != leading
        or (rest not in (one, (0,)) and rest[1:] != one)
    ):
        wanted = ", ".join(map(str, (*leading, "sources", *one)))
        raise ValueError(f"it must return degrees of shape ({wanted}), not {given!r:.60}")
    return np.asarray(values, dtype=np.float64).reshape(*leading or (1,), -1, *one)


def _estimates(found: Any, array: Sensor, leading: tuple[int, ...]) -> Estimates:
    """From a `Result`, degrees, or a dict of its fields, for blocks of that shape."""
    believed = np.ones(leading or 1, dtype=bool)
    if isinstance(found, Result):
        believed &= found.status == Status.OK
        found = {"angles": found.angles, "std": found.std, "distance": found.distance}
    parts = (
        check_keys(found, ["std", "distance"], ["angles"])
        if isinstance(found, dict)
        else {"angles": found}
    )
    angles = _degrees(parts["angles"], array, leading)
    std = _degrees(parts["std"], array, leading) if "std" in parts else None
    if std is not None and std.shape != angles.shape:
        raise ValueError("its std must have the shape of its angles")
    whole = np.isfinite(angles).all(axis=tuple(range(2, angles.ndim)), keepdims=True)
    distance = parts.get("distance")
    if distance is not None:
        distance = unmasked("its distance", distance, np.float64).reshape(angles.shape[:2])
    return Estimates(np.where(whole, angles, np.nan), std, believed, distance=distance)


def joined(parts: Sequence[Estimates], least: int = 0) -> Estimates:
    """One after another, and padded to at `least` that many estimates."""
    starts = np.cumsum([0, *(len(part.believed) for part in parts)])
    width = max(least, *(part.angles.shape[1] for part in parts))

    def padded(field: str) -> Any:
        given = [(at, getattr(part, field)) for at, part in zip(starts, parts, strict=False)]
        whole = None
        for at, values in given:
            if values is not None:
                if whole is None:
                    whole = np.full((starts[-1], width, *values.shape[2:]), np.nan)
                whole[at : at + len(values), : values.shape[1]] = values
        return whole

    believed = np.concatenate([part.believed for part in parts])
    failures = tuple(failure for part in parts for failure in part.failures)
    return Estimates(padded("angles"), padded("std"), believed, failures, padded("distance"))


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple) else value


def read_method(entry: object, folder: Path) -> Method:
    """From a method's name, "file.py:function", "module:function", a callable, or a table."""
    table = entry if isinstance(entry, Mapping) else {"method": entry}
    options = check_keys(
        table, ("name", "count", "batch", "wide_band", *_ESTIMATOR_KEYS), required=["method"]
    )
    method = options.pop("method")
    count = flag("count", options.pop("count", isinstance(method, str) and method in _COUNTERS))
    batch = flag("batch", options.pop("batch", False))
    if not isinstance(method, str) or ":" in method:
        function = UserFunction.read(method, folder, fixed=3)
        name = str(options.pop("name", function.name))
        if options:
            raise ValueError(f"a function takes no {', '.join(options)}")
        return Method(name, function, (), count, batch)
    name, digest = str(options.pop("name", method)), ""
    wide_band = flag("wide_band", options.pop("wide_band", True))
    if "model" in options:
        if not isinstance(options["model"], str | Path):
            raise TypeError(f"model must be a file's name, not {options['model']!r:.60}")
        options["model"] = model = (folder / options["model"]).resolve()
        digest = hashlib.sha256(model.read_bytes()).hexdigest()
    return Method(name, method, _hashable(list(options.items())), count, False, wide_band, digest)

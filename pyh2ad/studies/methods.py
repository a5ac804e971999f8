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
from pyh2ad.base.status import Status
from pyh2ad.base.tables import check_keys
from pyh2ad.estimation.estimator import Estimator
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.studies.functions import UserFunction, describe
from pyh2ad.studies.point import Point

_ESTIMATOR_KEYS = (
    *("smoothing", "model", "noise_bandwidth", "full_scale"),
    *("keep_dc", "power_spread_db", "view"),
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


@dataclass(frozen=True)
class Method:
    name: str
    method: str | UserFunction
    options: tuple[tuple[str, Any], ...] = ()
    count: bool = False
    """It must count the sources itself."""
    batch: bool = False
    """The function takes many blocks at once."""
    digest: str = ""
    """Of its model, so that a changed one is never mistaken for it."""

    def planned(self, point: Point) -> Callable[[NDArray[Any]], Estimates]:
        array, told = point.array, None if self.count else point.sources
        if isinstance(self.method, str):
            estimator = _estimator(array, self.method, told, self.options, self.digest)
            return lambda x: _estimates(estimator(x), array, (len(x),))
        function = self.method
        call = partial(_tried, lambda x: function(point.parameters, x, array, told), array)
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
        blocks = (blocks / np.float32(_INT16_FULL_SCALE)).view(np.complex64)[..., 0]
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
    """From a `Result`, degrees, or a dict of `angles` and `std`, for blocks of that shape."""
    believed = np.ones(leading or 1, dtype=bool)
    if isinstance(found, Result):
        believed &= found.status == Status.OK
        found = {"angles": found.angles, "std": found.std}
    parts = check_keys(found, ["std"], ["angles"]) if isinstance(found, dict) else {"angles": found}
    angles = _degrees(parts["angles"], array, leading)
    std = _degrees(parts["std"], array, leading) if "std" in parts else None
    if std is not None and std.shape != angles.shape:
        raise ValueError("its std must have the shape of its angles")
    whole = np.isfinite(angles).all(axis=tuple(range(2, angles.ndim)), keepdims=True)
    return Estimates(np.where(whole, angles, np.nan), std, believed)


def joined(parts: Sequence[Estimates], least: int = 0) -> Estimates:
    """One after another, and padded to at `least` that many estimates."""
    believed = np.concatenate([part.believed for part in parts])
    width = max(least, *(part.angles.shape[1] for part in parts))
    angles, std = np.full((2, len(believed), width, *parts[0].angles.shape[2:]), np.nan)
    at = 0
    for part in parts:
        blocks, own = part.angles.shape[:2]
        angles[at : at + blocks, :own] = part.angles
        if part.std is not None:
            std[at : at + blocks, :own] = part.std
        at += blocks
    stated = any(part.std is not None for part in parts)
    failures = tuple(failure for part in parts for failure in part.failures)
    return Estimates(angles, std if stated else None, believed, failures)


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple) else value


def read_method(entry: object, folder: Path) -> Method:
    """From a method's name, "file.py:function", "module:function", a callable, or a table."""
    table = entry if isinstance(entry, Mapping) else {"method": entry}
    options = check_keys(table, ("name", "count", "batch", *_ESTIMATOR_KEYS), required=["method"])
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
    if "model" in options:
        if not isinstance(options["model"], str | Path):
            raise TypeError(f"model must be a file's name, not {options['model']!r:.60}")
        options["model"] = model = (folder / options["model"]).resolve()
        digest = hashlib.sha256(model.read_bytes()).hexdigest()
    return Method(name, method, _hashable(list(options.items())), count, digest=digest)

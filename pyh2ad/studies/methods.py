"""The estimators that a study compares: ours, or the user's own functions."""

import hashlib
import inspect
import pkgutil
import runpy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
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

_ESTIMATOR_KEYS = (
    *("smoothing", "model", "noise_bandwidth", "full_scale"),
    *("keep_dc", "power_spread_db", "view"),
)

Function = Callable[[NDArray[Any], Sensor, int | None], Any]
"""From (block, array, sources) to angles in degrees."""


class Estimates(NamedTuple):
    angles: Reals
    """(blocks, n), or (blocks, n, 2), padded with NaN."""
    believed: NDArray[np.bool_]
    """Whether each block's status is `ok`. A function that gives only angles always believes."""


@dataclass(frozen=True)
class Method:
    name: str
    method: str | Function
    options: tuple[tuple[str, Any], ...] = ()
    count: bool = False
    """It must count the sources itself."""
    batch: bool = False
    """The function takes many blocks at once."""
    digest: str = ""
    """Of the model or code behind it, so that a changed one is never mistaken for it."""

    def planned(self, array: Sensor, sources: int) -> Callable[[NDArray[Any]], Estimates]:
        told = None if self.count else sources
        if isinstance(self.method, str):
            estimator = _estimator(array, self.method, told, self.options, self.digest)
            return lambda x: _estimates(estimator(x), array)
        function = self.method
        if self.batch:
            return lambda x: _estimates(function(x, array, told), array, len(x))
        return lambda x: _stacked([function(block, array, told) for block in x], array)


@lru_cache(maxsize=32)
def _estimator(
    array: Sensor, method: str, sources: int | None, options: tuple[tuple[str, Any], ...], _: str
) -> Estimator:
    return Estimator(array, method, sources, **dict(options))


def _estimates(found: Any, array: Sensor, blocks: int | None = None) -> Estimates:
    if isinstance(found, Result):
        return Estimates(found.angles, np.asarray(found.status == Status.OK))
    angles, one = unmasked("its angles", found), array.direction_shape
    leading = () if blocks is None else (blocks,)
    rest = angles.shape[len(leading) :]
    if (
        angles.dtype.kind not in "iuf"
        or angles.shape[: len(leading)] != leading
        or (rest not in (one, (0,)) and rest[1:] != one)
    ):
        wanted = ", ".join(map(str, (*leading, "sources", *one)))
        raise ValueError(f"it must return degrees of shape ({wanted}), not {found!r:.60}")
    shaped = np.where(np.isfinite(angles), angles, np.nan).reshape(*leading, -1, *one)
    return Estimates(shaped, np.ones(leading, dtype=bool))


def _stacked(found: list[Any], array: Sensor) -> Estimates:
    each = [_estimates(one, array) for one in found]
    most = max(len(one.angles) for one in each)
    angles = np.full((len(each), most, *array.direction_shape), np.nan)
    for row, one in zip(angles, each, strict=True):
        row[: len(one.angles)] = one.angles
    return Estimates(angles, np.array([one.believed for one in each]))


def _load_function(reference: str, folder: Path) -> Function:
    source, _, name = reference.rpartition(":")
    try:
        if source.endswith(".py"):
            function = runpy.run_path(str(folder / source))[name]
        else:
            function = pkgutil.resolve_name(reference)
    except Exception as error:
        raise ValueError(f"cannot load {reference!r}: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise TypeError(f"{reference!r} is not a function")
    loaded: Function = function
    return loaded


def _function_digest(function: Function) -> str:
    """The pickle covers what a function captures, but only the name of an importable one."""
    import cloudpickle

    try:
        digest = hashlib.sha256(cloudpickle.dumps(function))
    except TypeError as error:
        raise TypeError(f"it must pickle, to reach the workers: {error}") from error
    if code := getattr(inspect.getmodule(function), "__file__", None):
        digest.update(Path(code).read_bytes() if Path(code).is_file() else b"")
    return digest.hexdigest()


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple) else value


def read_method(entry: object, folder: Path) -> Method:
    """From a method's name, "file.py:function", "module:function", a callable, or a table."""
    table = entry if isinstance(entry, Mapping) else {"method": entry}
    options = check_keys(table, ("name", "count", "batch", *_ESTIMATOR_KEYS), required=["method"])
    method = options.pop("method")
    if not isinstance(method, str) and not callable(method):
        raise TypeError(f"expected a name or a function, not {method!r:.60}")
    given = (
        method if isinstance(method, str) else getattr(method, "__name__", type(method).__name__)
    )
    name = str(options.pop("name", given.rpartition(":")[2]))
    count, batch = (flag(key, options.pop(key, False)) for key in ("count", "batch"))
    if isinstance(method, str) and ":" in method:
        method = _load_function(method, folder)
    if not isinstance(method, str):
        if options:
            raise ValueError(f"a function takes no {', '.join(options)}")
        return Method(name, method, (), count, batch, _function_digest(method))
    digest = ""
    if "model" in options:
        if not isinstance(options["model"], str | Path):
            raise TypeError(f"model must be a file's name, not {options['model']!r:.60}")
        options["model"] = model = (folder / options["model"]).resolve()
        digest = hashlib.sha256(model.read_bytes()).hexdigest()
    return Method(name, method, _hashable(list(options.items())), count, digest=digest)

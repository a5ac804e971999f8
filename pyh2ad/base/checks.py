"""Argument checks whose errors name the argument."""

import math
import numbers
import sys
from collections.abc import Collection
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Reals = NDArray[np.float64]
Complexes = NDArray[np.complex128]


def whole_number(name: str, value: object, least: int = 1, most: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    if int(value) > most:
        raise ValueError(f"{name} must be at most {most:,}, not {value}")
    return int(value)


def real_number(
    name: str, value: object, least: float = -math.inf, most: float = math.inf
) -> float:
    # An abstract class is slow to ask, so the usual types go first.
    if isinstance(value, bool) or not isinstance(value, (float, int, numbers.Real)):
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, not {number}")
    if number < least:
        raise ValueError(f"{name} must be at least {least:g}, not {number:g}")
    if number > most:
        raise ValueError(f"{name} must be at most {most:g}, not {number:g}")
    return number


def positive_number(name: str, value: object, most: float = math.inf) -> float:
    number = real_number(name, value, most=most)
    if number <= 0:
        raise ValueError(f"{name} must be positive, not {number:g}")
    return number


def _hides_entries(values: object) -> bool:
    if isinstance(values, list | tuple):
        return any(_hides_entries(part) for part in values if not isinstance(part, float | int))
    return bool(np.ma.is_masked(values))


def unmasked(name: str, values: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """As `np.asarray`, which would drop a mask and use what lies under it."""
    # NumPy loads numpy.ma on first use, which is slow. Until then no masked array exists.
    if "numpy.ma" in sys.modules and _hides_entries(values):
        raise ValueError(f"{name} must have no masked entries: fill them, or leave them out")
    return np.asarray(values, dtype)


def _finite(name: str, values: ArrayLike, kinds: str, noun: str) -> NDArray[Any]:
    array = unmasked(name, values)
    if array.dtype.kind not in kinds:
        raise TypeError(f"{name} must be {noun}, not {array.dtype}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, with no NaN or infinity")
    return array


def real_array(name: str, values: ArrayLike) -> Reals:
    """A finite float64 copy."""
    return _finite(name, values, "iuf", "real numbers").astype(np.float64)


def complex_array(name: str, values: ArrayLike) -> Complexes:
    """A finite complex128 copy."""
    return _finite(name, values, "biufc", "numbers").astype(np.complex128)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def require_known(noun: str, value: object, known: Collection[str]) -> None:
    if not (isinstance(value, str) and value in known):
        raise ValueError(f"unknown {noun} {value!r}: there are {', '.join(known)}")


def require_extra(extra: str, user: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise ValueError(
            f"{user} needs {' and '.join(modules)}: in pyh2ad's folder, pip install '.[{extra}]'"
        )

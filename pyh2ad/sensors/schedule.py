"""What the arrays that change their codes over a block share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyh2ad import _core
from pyh2ad.base.checks import Reals, real_array
from pyh2ad.sensors.combiner import Combiner, Noise
from pyh2ad.sensors.sensor import Sensor

Method = TypeVar("Method", bound=Callable[..., Any])


def each_look(method: Method) -> Method:
    """With a schedule, the method's array gains a leading axis of looks."""

    @wraps(method)
    def stacked(self: Sensor, *args: Any, **options: Any) -> Any:
        if self.schedule is None:
            return method(self, *args, **options)
        return np.stack([method(look, *args, **options) for look in self.schedule])

    return cast(Method, stacked)


def checked_phases(phases_rad: ArrayLike | None) -> Reals | None:
    """Read-only. The array checks that a row fits it."""
    if phases_rad is None:
        return None
    phases = real_array("phases_rad", phases_rad)
    phases.flags.writeable = False
    return phases


def require_few_looks(looks: int) -> None:
    if not 1 <= looks <= _core.MAX_LOOKS:
        raise ValueError(f"a schedule has from 1 to {_core.MAX_LOOKS} looks, not {looks}")


def has_looks(combiner: Any) -> bool:
    """Whether it is one combiner for each look."""
    several = isinstance(combiner, tuple) and all(isinstance(one, Combiner) for one in combiner)
    return several or np.ndim(combiner) == 3


def combiners_of(w: ArrayLike, antennas: int, noise: Noise) -> Combiner | tuple[Combiner, ...]:
    """From one matrix, or one for each look."""
    if has_looks(w):
        return tuple(Combiner.of(one, antennas, noise) for one in np.asanyarray(w))
    return Combiner.of(w, antennas, noise)


def look_settings(combiner: Any, phases: Reals | None) -> list[tuple[Any, Reals | None]]:
    """Each look's combiner and phases; none unless either has a schedule."""
    combiners = list(combiner) if has_looks(combiner) else None
    rows = list(phases) if phases is not None and phases.ndim == 2 else None
    if combiners is None and rows is None:
        return []
    require_few_looks(looks := len(combiners or rows or ()))
    if rows is not None and len(rows) != looks:
        raise ValueError(f"the combiner has {looks} looks, but phases_rad has {len(rows)}")
    return list(zip(combiners or [combiner] * looks, rows or [phases] * looks, strict=True))


def hashable(phases: Reals | None) -> tuple[Any, ...] | None:
    if phases is None:
        return None
    return tuple(phases.tolist()) if phases.ndim == 1 else tuple(map(tuple, phases.tolist()))


def by_look(array: Sensor, x: ArrayLike, noun: str = "snapshots") -> tuple[NDArray[Any], bool]:
    """As (series, looks, ...), and whether that is a batch."""
    values = np.asanyarray(x)
    axes = values.ndim - (values.dtype.kind == "i")
    if array.schedule is None:
        return (values[:, None], True) if axes == 3 else (values[None, None], False)
    if axes not in (3, 4) or values.shape[axes - 3] != array.looks:
        raise ValueError(
            f"the array has a schedule of {array.looks} looks, so a block must be ({array.looks}, "
            f"{array.channels}, {noun}), or a batch of those, not shape {values.shape}"
        )
    return (values, True) if axes == 4 else (values[None], False)

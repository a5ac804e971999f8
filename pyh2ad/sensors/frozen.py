"""Values that hold NumPy arrays, and yet are immutable, comparable and hashable."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Frozen:
    """The base of a frozen dataclass, with `eq=False`, whose arrays are its own."""

    def __post_init__(self) -> None:
        for value in self._values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def _values(self) -> tuple[Any, ...]:
        return tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        return tuple(_bits(v) if isinstance(v, np.ndarray) else v for v in self._values())

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), self._values()


def _bits(values: NDArray[Any]) -> tuple[tuple[int, ...], bytes]:
    # Adding 0 turns -0.0, which equals 0.0, into it.
    return values.shape, (values + 0).tobytes()

"""The positions of the usual shapes of array, which `Array.circle`, `grid` and `line` describe."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad.base.checks import Reals, flag, positive_number, real_array, whole_number
from pyh2ad.sensors.combiner import Combiner
from pyh2ad.sensors.geometry import require_few_enough
from pyh2ad.sensors.sphere import unit_vectors


def circle(antennas: int, radius: float, clockwise: bool = False) -> Reals:
    require_few_enough(count := whole_number("antennas", antennas, least=2))
    azimuths = np.arange(count) * (-360 if flag("clockwise", clockwise) else 360) / count
    ring = np.round(unit_vectors(np.column_stack([azimuths, np.zeros(count)])), 15)
    return positive_number("radius", radius) * ring


def grid(
    nx: int, ny: int, spacing: float | Sequence[float] = 0.5, tile: Sequence[int] | None = None
) -> tuple[Reals, Combiner | None]:
    """With the combiner of its tiles."""
    counts = whole_number("nx", nx), whole_number("ny", ny)
    require_few_enough(counts[0] * counts[1])
    steps = [positive_number("spacing", step) for step in _pair("spacing", spacing)]
    sides = [whole_number("tile", side) for side in _pair("tile", 1 if tile is None else tile)]
    if counts[0] % sides[0] or counts[1] % sides[1]:
        raise ValueError(f"tiles of {sides[0]} × {sides[1]} do not fill {nx} × {ny}")
    indices = np.indices(counts).reshape(2, -1).T
    channel_of = indices // sides @ (counts[1] // sides[1], 1)
    return np.multiply(indices, steps), None if sides == [1, 1] else Combiner.tiles(channel_of)


def line(places: ArrayLike, spacing: float = 0.5) -> Reals:
    along = real_array("places", places)
    if along.ndim != 1:
        raise ValueError(f"a line's places must be a flat list, not shape {along.shape}")
    return np.outer(along * positive_number("spacing", spacing), (0, 1))


def _pair(name: str, values: Any) -> tuple[Any, Any]:
    if np.shape(values) not in ((), (2,)):
        raise ValueError(f"{name} must be one number, or one for x and one for y")
    return (values, values) if np.ndim(values) == 0 else (values[0], values[1])

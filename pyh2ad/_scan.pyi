from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyh2ad.base.checks import Reals

FRAMES: int
STEPS: int
LEAST_BINS: int

class FilterBank:
    def __init__(
        self, isa: int, channels: int, keep_dc: bool, window: NDArray[np.float32], /
    ) -> None: ...
    def cells(
        self,
        pairs: NDArray[Any],
        rail: float,
        cells: NDArray[np.complex64],
        steps: NDArray[np.float32],
        /,
    ) -> tuple[float, float]:
        """The shares of the slice that are clipped, and that count as steady."""

class Filters:
    def __init__(self, isa: int, responses: NDArray[np.float32], reach: int, /) -> None: ...
    def apply(self, pairs: NDArray[Any], /) -> NDArray[np.complex64]:
        """Of (blocks, channels, snapshots, 2). Each block loses `reach` snapshots at each end."""

class Follower:
    def __init__(
        self, bins: int, channels: int, live: int, alone: float, among: float, longest: float, /
    ) -> None: ...
    def follow(
        self,
        recorded: NDArray[np.complex64],
        whitened: NDArray[np.complex64],
        steps: NDArray[np.float32],
        frames: NDArray[np.int32],
        starts: Reals,
        ends: Reals,
        clipped: Reals,
        steady: Reals,
        /,
    ) -> NDArray[np.int32]:
        """The label of the strongest source in each cell, or 0."""
    def finish(self) -> None: ...
    def harvest(self) -> tuple[list[dict[str, Any]], list[tuple[int, int]]]:
        """The finished rows, and the labels that have become others, since the last call."""

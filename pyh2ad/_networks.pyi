from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyh2ad._core import Array, Options, Result

_Floats = NDArray[np.float32]
_Infer = Callable[[_Floats], tuple[_Floats, NDArray[np.intp] | None]]

class Network:
    def __init__(self, array: Array, options: Options, method: str, threads: int, /) -> None: ...
    @property
    def width(self) -> int:
        """Features a block."""
    @property
    def outputs(self) -> int:
        """Numbers that the network gives for each source."""
    def estimate(self, infer: _Infer, x: ArrayLike, /) -> Result: ...
    def from_covariance(
        self, infer: _Infer, matrices: ArrayLike, snapshots: float, /
    ) -> Result: ...
    def features(self, matrices: ArrayLike, snapshots: ArrayLike, /) -> _Floats: ...

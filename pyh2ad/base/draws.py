"""Random numbers for searches that must end alike on every machine."""

import numpy as np

from pyh2ad.base.checks import Reals


class Draws:
    """NumPy promises the same raw stream in every release, but not the same distributions."""

    def __init__(self, seed: int = 0) -> None:
        self._stream = np.random.PCG64(seed)

    def uniform(self, *shape: int) -> Reals:
        return np.asarray(self._stream.random_raw(shape) / 2.0**64)

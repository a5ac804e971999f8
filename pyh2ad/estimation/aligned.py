"""An estimator's engine for blocks whose channels have a calibration's delays."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyh2ad._core import Result
from pyh2ad.base.checks import Reals
from pyh2ad.estimation.alignment import Alignment, complex_blocks
from pyh2ad.estimation.slips import SlipWatch
from pyh2ad.sensors.sensor import Sensor


class Engine(Protocol):
    """A planned method: the C core's, or a network."""

    def estimate(self, x: ArrayLike, /) -> Result: ...
    def from_covariance(self, matrices: ArrayLike, snapshots: float, /) -> Result: ...
    def spectrum(self, x: ArrayLike, angles: Reals, /) -> Reals: ...


class AlignedEngine:
    """`plan` gives the engine of the aligned array, for a share of its noise bandwidth."""

    def __init__(
        self, array: Sensor, alignment: Alignment, plan: Callable[[float], Engine], watch: bool
    ) -> None:
        self._array, self._alignment, self._watch = array, alignment, watch
        self._planned = lru_cache(maxsize=4)(plan)
        self._plain = self._planned(1.0)

    def estimate(self, x: ArrayLike) -> Result:
        # This checks the samples, and sees the clipping that a filter would hide.
        unaligned = self._plain.estimate(x)
        shifted, samples, engine = self._aligned(x)
        result = engine.estimate(samples)._clipped_as(unaligned)
        if not self._watch:
            return result
        alignment = self._alignment
        watch = SlipWatch(self._array, alignment, alignment.filtered, engine.from_covariance)
        return watch.judged(result, shifted, np.reshape(samples, (-1, *samples.shape[-2:])))

    def from_covariance(self, matrices: ArrayLike, snapshots: float) -> Result:
        raise ValueError(
            "a covariance cannot be freed of a calibration's delays: give the samples, or for a "
            "narrow band use calibration.at(offset / sample_rate)"
        )

    def spectrum(self, x: ArrayLike, angles: Reals) -> Reals:
        self._plain.estimate(x)
        _, samples, engine = self._aligned(x)
        return engine.spectrum(samples, angles)

    def _aligned(self, x: ArrayLike) -> tuple[NDArray[Any], NDArray[Any], Engine]:
        blocks = complex_blocks(x, self._array.channels)
        shifted = self._alignment.shifted(np.reshape(blocks, (-1, *blocks.shape[-2:])))
        samples = self._alignment.filtered(shifted)
        engine = self._planned(self._alignment.independent(shifted.shape[2]))
        return shifted, samples.reshape(*blocks.shape[:-1], -1), engine

"""An estimator's engine for blocks whose channels have a calibration's delays."""

import math
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad._core import Result
from pyh2ad.base.checks import Reals, unmasked
from pyh2ad.base.samples import Samples
from pyh2ad.estimation.alignment import Alignment
from pyh2ad.estimation.clipping import clipped_shares
from pyh2ad.estimation.series import Engine
from pyh2ad.estimation.slips import SlipWatch, can_slip
from pyh2ad.sensors.sensor import Sensor

_TYPES = {"int16": np.int16, "complex64": np.complex64}


class AlignedEngine:
    """`plan` gives the engine of the aligned array, for a share of its noise bandwidth. A band
    that is `split` is not watched for slips."""

    def __init__(
        self,
        array: Sensor,
        plan: Callable[[Sensor, float], Engine],
        frequency: float | None,
        split: bool,
        full_scale: float | None,
    ) -> None:
        assert array.calibration is not None
        self._array, alignment = Alignment.split(array)
        assert alignment is not None
        self._alignment, self._full_scale = alignment, full_scale
        self._watch = not split and can_slip(array, frequency, array.calibration.sample_rate)
        self._planned = lru_cache(maxsize=4)(partial(plan, self._array))
        self._plain = self._planned(1.0)

    def estimate(self, x: ArrayLike) -> Result:
        lead, looks = self._looks(x)
        shifted, samples, engine = self._aligned(looks)
        result = engine.estimate(samples.reshape(*lead, *samples.shape[1:]))
        # A filter hides clipping from the estimator.
        shares = clipped_shares(looks, self._full_scale).reshape(-1, self._array.looks).mean(axis=1)
        result = result._with_clipped(np.where(shares > 0, shares, result.clipped))
        if not self._watch:
            return result
        alignment = self._alignment
        watch = SlipWatch(self._array, alignment, alignment.filtered, engine.from_covariance)
        return watch.judged(result, shifted, samples)

    def from_covariance(self, matrices: ArrayLike, snapshots: float) -> Result:
        raise ValueError(
            "a covariance cannot be freed of a calibration's delays: give the samples, or for a "
            "narrow band use calibration.at(offset / sample_rate)"
        )

    def spectrum(self, x: ArrayLike, angles: Reals) -> Reals:
        lead, looks = self._looks(x)
        _, samples, engine = self._aligned(looks)
        return engine.spectrum(samples.reshape(*lead, *samples.shape[1:]), angles)

    def _looks(self, x: ArrayLike) -> tuple[tuple[int, ...], Samples]:
        """The axes ahead of a look's own, and all the looks as one batch."""
        values, channels = unmasked("samples", x), self._array.channels
        pairs = values.dtype.name == "int16" and values.shape[-1:] == (2,)
        axes = values.shape[: values.ndim - pairs]
        if not ((pairs or values.dtype.kind == "c") and len(axes) > 1 and channels in axes[-2:]):
            # It words the error, unless this is one snapshot.
            self._plain.estimate(x)
            raise ValueError("the calibration's delays need blocks of more than one snapshot")
        looks = values.reshape(math.prod(axes[:-2]), *values.shape[len(axes) - 2 :])
        looks = looks.astype(_TYPES.get(looks.dtype.name, np.complex128), copy=False)
        return axes[:-2], looks if axes[-2] == channels else looks.swapaxes(1, 2)

    def _aligned(self, looks: Samples) -> tuple[Samples, Samples, Engine]:
        shifted = self._alignment.shifted(looks)
        engine = self._planned(self._alignment.independent(shifted.shape[2]))
        return shifted, self._alignment.filtered(shifted), engine

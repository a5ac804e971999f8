"""Each channel's gain and phase, which every estimator divides out."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad.base.checks import positive_number, unmasked


@dataclass(frozen=True, init=False)
class Calibration:
    """Each channel's complex gain, measured at `frequency` hertz."""

    gains: tuple[complex, ...]
    frequency: float | None

    def __init__(self, gains: ArrayLike, frequency: float | None = None) -> None:
        values = unmasked("gains", gains, np.complex128)
        if values.ndim != 1 or not np.isfinite(values).all() or not values.all():
            raise ValueError("a calibration needs one finite, non-zero gain for each channel")
        if frequency is not None:
            frequency = positive_number("frequency", frequency)
        object.__setattr__(self, "gains", tuple(values.tolist()))
        object.__setattr__(self, "frequency", frequency)

    def check_frequency(self, frequency: float | None) -> None:
        """Refuse samples from another frequency: cable phases change with it."""
        if frequency is None or self.frequency is None:
            return
        if not math.isclose(frequency, self.frequency, rel_tol=1e-6):
            raise ValueError(
                f"the calibration was measured at a frequency of {self.frequency:.10g} Hz, but "
                f"the samples are at {frequency:.10g} Hz: calibrate again there"
            )

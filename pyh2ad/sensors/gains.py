"""What a calibration has learnt of an array."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad.base.checks import complex_array, positive_number, real_number, unmasked

Matrix = tuple[tuple[complex, ...], ...]


@dataclass(frozen=True, init=False)
class Calibration:
    """How an array, measured at `frequency` hertz, departs from its description:

        response = gains * (coupling @ ideal + pattern @ terms)

    `ideal` is `Array.centred_steering`, and `terms` are `Array.pattern_terms`. Every sensor takes
    `gains`, one a channel; only an `Array` takes the (channels, channels) `coupling` and the
    (channels, terms) `pattern`. `error` is the rms relative error that is left; 0 for unknown.
    """

    gains: tuple[complex, ...]
    frequency: float | None
    coupling: Matrix | None = None
    pattern: Matrix | None = None
    error: float = 0.0

    def __init__(
        self,
        gains: ArrayLike,
        frequency: float | None = None,
        coupling: ArrayLike | None = None,
        pattern: ArrayLike | None = None,
        error: float = 0.0,
    ) -> None:
        values = unmasked("gains", gains, np.complex128)
        if values.ndim != 1 or not np.isfinite(values).all() or not values.all():
            raise ValueError("a calibration needs one finite, non-zero gain for each channel")
        if frequency is not None:
            frequency = positive_number("frequency", frequency)
        channels = len(values)
        self.__dict__.update(
            gains=tuple(values.tolist()),
            frequency=frequency,
            coupling=_matrix("coupling", coupling, channels, channels),
            pattern=_matrix("pattern", pattern, channels, None),
            error=real_number("error", error, 0, 1),
        )

    @property
    def shapes_response(self) -> bool:
        """Whether it has more than gains and an error."""
        return self.coupling is not None or self.pattern is not None

    def check_frequency(self, frequency: float | None) -> None:
        """Refuse samples from another frequency: cable phases change with it."""
        if frequency is None or self.frequency is None:
            return
        if not math.isclose(frequency, self.frequency, rel_tol=1e-6):
            raise ValueError(
                f"the calibration was measured at a frequency of {self.frequency:.10g} Hz, but "
                f"the samples are at {frequency:.10g} Hz: calibrate again there"
            )


def _matrix(name: str, values: ArrayLike | None, rows: int, columns: int | None) -> Matrix | None:
    if values is None:
        return None
    matrix = complex_array(name, values)
    if matrix.ndim != 2 or matrix.shape != (rows, columns or matrix.shape[1] or 1):
        raise ValueError(
            f"with {rows} gains, {name} must be ({rows}, {columns or 'terms'}), not {matrix.shape}"
        )
    return tuple(map(tuple, matrix.tolist()))

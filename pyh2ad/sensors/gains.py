"""What a calibration has learnt of an array."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad.base.checks import Complexes, complex_array, positive_number, real_number, unmasked

Matrix = tuple[tuple[complex, ...], ...]

CALIBRATION_KINDS = ("gains", "coupling", "pattern")
_SAME_ARRAY = 0.02
"""Signatures this close are of one array, whose size was rounded or met another transmitter."""


@dataclass(frozen=True, init=False)
class Calibration:
    """How an array, measured at `frequency` hertz, departs from its description:

        response = gains * (coupling @ ideal + pattern @ terms)

    `ideal` is `Array.centred_steering`, and `terms` are `Array.pattern_terms`. Every sensor takes
    `gains`, one a channel; only an `Array` takes the (channels, channels) `coupling` and the
    (channels, terms) `pattern`. `error` is the rms relative error that is left; 0 for unknown.

    A coupling and a pattern hold only for the description that they were measured against.
    `signature`, which is that array's response in one fixed direction, lets another refuse them.
    """

    gains: tuple[complex, ...]
    frequency: float | None
    coupling: Matrix | None = None
    pattern: Matrix | None = None
    error: float = 0.0
    signature: tuple[complex, ...] | None = None

    def __init__(
        self,
        gains: ArrayLike,
        frequency: float | None = None,
        coupling: ArrayLike | None = None,
        pattern: ArrayLike | None = None,
        error: float = 0.0,
        signature: ArrayLike | None = None,
    ) -> None:
        values = unmasked("gains", gains, np.complex128)
        if values.ndim != 1 or not np.isfinite(values).all() or not values.all():
            raise ValueError("a calibration needs one finite, non-zero gain for each channel")
        if frequency is not None:
            frequency = positive_number("frequency", frequency)
        channels = len(values)
        probe = None if signature is None else complex_array("signature", signature)
        if probe is not None and probe.shape != values.shape:
            raise ValueError(f"with {channels} gains, signature cannot have shape {probe.shape}")
        self.__dict__.update(
            gains=tuple(values.tolist()),
            frequency=frequency,
            coupling=_matrix("coupling", coupling, channels, channels),
            pattern=_matrix("pattern", pattern, channels, None),
            error=real_number("error", error, 0, 1),
            signature=None if probe is None else tuple(probe.tolist()),
        )

    @property
    def shapes_response(self) -> bool:
        """Whether it has more than gains and an error."""
        return self.coupling is not None or self.pattern is not None

    @property
    def kind(self) -> str:
        """The most that it holds: "gains", "coupling" or "pattern"."""
        return CALIBRATION_KINDS[2 if self.pattern is not None else self.coupling is not None]

    def check_signature(self, signature: Complexes) -> None:
        """Refuse an array that is described otherwise than when it was measured."""
        if self.signature is None or len(self.signature) != len(signature):
            return
        if np.linalg.norm(signature - self.signature) > _SAME_ARRAY * np.linalg.norm(signature):
            raise ValueError(
                f"the calibration's {self.kind} was measured with other positions, another "
                "elevation or another phase code: describe the array as it was then, or calibrate "
                "again. Gains alone serve them all"
            )

    def gains_for(self, user: str) -> "Calibration":
        """Without its error, for a `user` that has no place for that, a coupling or a pattern."""
        if self.shapes_response:
            raise ValueError(self.refusal(user))
        return Calibration(self.gains, self.frequency)

    def refusal(self, user: str) -> str:
        return (
            f"{user} takes only a calibration's gains, and this one has a {self.kind}: calibrate "
            "with --learn gains, or in Python learn='gains'"
        )

    def __repr__(self) -> str:
        parts = [f"{self.kind} of {len(self.gains)} channels"]
        parts += [f"at {self.frequency:.10g} Hz"] if self.frequency else []
        return f"<Calibration: {', '.join(parts + [f'error {self.error:.2%}'] * bool(self.error))}>"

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

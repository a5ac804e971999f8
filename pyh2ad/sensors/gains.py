"""What a calibration has learnt of an array."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad.base.checks import (
    Complexes,
    complex_array,
    positive_number,
    real_array,
    real_number,
    unmasked,
)
from pyh2ad.sensors.reading import WHOLE_BAND, Reading

Matrix = tuple[tuple[complex, ...], ...]

CALIBRATION_KINDS = ("gains", "coupling", "pattern", "antennas")
_MOST_DELAY = 1 << 20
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

    `antennas` has a gain for each antenna, ahead of its shifter and the combiner, and so holds
    under every code.

    `delays` and `passband` say how the gains change across the band: see `response`. They hold at
    `sample_rate` hertz. `reading` says how the recordings were read.
    """

    gains: tuple[complex, ...]
    frequency: float | None
    coupling: Matrix | None = None
    pattern: Matrix | None = None
    error: float = 0.0
    signature: tuple[complex, ...] | None = None
    antennas: tuple[complex, ...] | None = None
    delays: tuple[float, ...] | None = None
    """In samples."""
    passband: Matrix | None = None
    """A row for each channel, at even steps from minus to plus half the sample rate."""
    sample_rate: float | None = None
    reading: Reading | None = None

    def __init__(
        self,
        gains: ArrayLike,
        frequency: float | None = None,
        coupling: ArrayLike | None = None,
        pattern: ArrayLike | None = None,
        error: float = 0.0,
        signature: ArrayLike | None = None,
        *,
        antennas: ArrayLike | None = None,
        delays: ArrayLike | None = None,
        passband: ArrayLike | None = None,
        sample_rate: float | None = None,
        reading: Reading | None = None,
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
        each = None if antennas is None else complex_array("antennas", antennas)
        if each is not None and (each.ndim != 1 or not each.all()):
            raise ValueError("antennas must be a flat list, with a non-zero gain for each")
        lags = None if delays is None else real_array("delays", delays)
        if lags is not None and (lags.shape != values.shape or np.abs(lags).max() > _MOST_DELAY):
            raise ValueError(f"delays must be {channels} numbers, within ±{_MOST_DELAY:,} samples")
        if passband is not None and not complex_array("passband", passband).all():
            raise ValueError("a passband cannot be 0, since it is divided out")
        if sample_rate is not None:
            sample_rate = positive_number("sample_rate", sample_rate)
        self.__dict__.update(
            gains=tuple(values.tolist()),
            frequency=frequency,
            coupling=_matrix("coupling", coupling, channels, channels),
            pattern=_matrix("pattern", pattern, channels, None),
            error=real_number("error", error, 0, 1),
            signature=None if probe is None else tuple(probe.tolist()),
            antennas=None if each is None else tuple(each.tolist()),
            delays=None if lags is None else tuple(lags.tolist()),
            passband=_matrix("passband", passband, channels, None),
            sample_rate=sample_rate,
            reading=reading,
        )

    @property
    def varies_in_band(self) -> bool:
        """Whether it has delays or a passband."""
        return any(self.delays or ()) or self.passband is not None

    def response(self, cycles: ArrayLike) -> Complexes:
        """The (channels, n) factors on the gains at n offsets from the centre frequency, which are
        shares of the sample rate."""
        offsets = real_array("cycles", cycles).ravel()
        factors = np.exp(-2j * np.pi * np.outer(self.delays or [0.0] * len(self.gains), offsets))
        if self.passband is not None:
            steps = np.linspace(*WHOLE_BAND, len(self.passband[0]))
            factors *= [np.interp(offsets, steps, row) for row in self.passband]
        return np.asarray(factors)

    def at(self, cycles: float) -> "Calibration":
        """For a narrow band at this share of the sample rate from the centre frequency."""
        gains = self.response(real_number("cycles", cycles, *WHOLE_BAND))[:, 0] * self.gains
        return replace(self, gains=tuple(gains), delays=None, passband=None, sample_rate=None)

    @property
    def shapes_response(self) -> bool:
        """Whether it has more than gains and an error."""
        return self.kind != "gains"

    @property
    def kind(self) -> str:
        """The most that it holds: "gains", "antennas", "coupling" or "pattern"."""
        parts = ("pattern", "coupling", "antennas")
        return next((part for part in parts if getattr(self, part) is not None), "gains")

    def antenna_phases(self) -> "Calibration":
        """With its antennas' levels counted in its error, for an array that has only shifters."""
        levels = np.abs(np.array(self.antennas))
        error = min(float(np.hypot(self.error, levels.std())), 1.0)
        return replace(self, antennas=tuple(np.array(self.antennas) / levels), error=error)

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
        """Without its error, for a `user` that has no place for that, a coupling or a pattern,
        and that has all its own channels, in order, over the whole band."""
        if self.shapes_response:
            raise ValueError(self.refusal(user))
        self.require_flat(user)
        self.check_recording(Reading(tuple(range(len(self.gains)))), None, self.sample_rate)
        return Calibration(self.gains, self.frequency)

    def require_flat(self, user: str) -> None:
        if self.varies_in_band:
            raise ValueError(
                f"{user} takes no delays or passband, and this calibration has them: in Python, "
                "calibration.at(offset / sample_rate) has the gains of one narrow band"
            )

    def refusal(self, user: str) -> str:
        return (
            f"{user} takes only a calibration's gains, and this one has its {self.kind}: calibrate "
            "with --learn gains, or in Python learn='gains'"
        )

    def __repr__(self) -> str:
        parts = [f"{self.kind} of {len(self.gains)} channels"]
        parts += ["with delays"] * self.varies_in_band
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

    def check_recording(
        self, reading: Reading, frequency: float | None, sample_rate: float | None
    ) -> None:
        """Refuse samples that are tuned or read otherwise than those that it was measured on."""
        self.check_frequency(frequency)
        # A delay may be a count of samples or a time, so neither carries over to another rate.
        ours = self.sample_rate
        if sample_rate and ours and not math.isclose(sample_rate, ours, rel_tol=1e-6):
            raise ValueError(
                f"the calibration was measured at a sample rate of {ours:.10g} Hz, but the samples "
                f"are at {sample_rate:.10g} Hz: calibrate again at that rate"
            )
        if self.reading is not None:
            self.reading.check_wiring(reading.channels or (), reading.conjugate)
            self.reading.check_band(reading.band or WHOLE_BAND, sample_rate)


def _matrix(name: str, values: ArrayLike | None, rows: int, columns: int | None) -> Matrix | None:
    if values is None:
        return None
    matrix = complex_array(name, values)
    if matrix.ndim != 2 or matrix.shape != (rows, columns or matrix.shape[1] or 1):
        raise ValueError(
            f"with {rows} gains, {name} must be ({rows}, {columns or 'terms'}), not {matrix.shape}"
        )
    return tuple(map(tuple, matrix.tolist()))

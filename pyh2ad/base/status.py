"""Whether to believe a result, and if not, why."""

from enum import StrEnum
from typing import Self

import numpy as np

RESULTS_VERSION = 1
"""Of results as JSON Lines. It rises when a field goes or changes its meaning."""
INVALID = "invalid"
"""The status of a block with NaN or infinity."""


class Status(StrEnum):
    OK = "ok"
    """Believe it."""
    AMBIGUOUS = "ambiguous"
    """Other directions fit about as well."""
    MISMATCH = "mismatch"
    """There is a signal, but this array description does not explain it."""
    NO_SIGNAL = "no-signal"
    """Noise."""


class Reason(StrEnum):
    """Why a status is not `ok`. Each member's `advice` says what to do about it."""

    advice: str

    def __new__(cls, name: str, advice: str = "") -> Self:
        member = str.__new__(cls, name)
        member._value_ = name
        member.advice = advice
        return member

    NOISE = "noise", "Nothing stands out from the noise: use longer blocks, or a narrower band."
    CONSTANT = (
        "constant",
        "Only a constant stands out, as a receiver's DC does: if it is a real tone at 0 Hz, "
        "tune away from it, or pass --keep-dc (keep_dc=True).",
    )
    ALIAS = (
        "alias",
        "Other directions fit about as well: use the wide code, a closer spacing or more signal.",
    )
    COUNT = (
        "count",
        "Another number of sources fits about as well: use longer blocks, or give the number.",
    )
    UNRESOLVED = (
        "unresolved",
        "A bearing's error is too wide to mean anything: check the spacing, or use longer blocks "
        "or a larger array.",
    )
    METHOD = "method", "This method's bearing is not the likeliest one: use the default method."
    WIRING = (
        "wiring",
        "One source fits better if the channels' phases are wrong: check the cables' order, and "
        "calibrate.",
    )
    GAINS = (
        "gains",
        "The groups or the looks hear a source at the wrong strengths: check the analog phases, "
        "and calibrate.",
    )
    WAVEFRONT = (
        "wavefront",
        "No directions explain the signal: check the array's description and the frequency, and "
        "calibrate.",
    )
    CROWDED = (
        "crowded",
        "There are more signals than the result has sources: ask for more, or narrow the band.",
    )
    SLIP = (
        "slip",
        "A channel has slipped by a sample or more since it was calibrated: calibrate again.",
    )
    BAND = (
        "band",
        "The calibration was not measured at this frequency: calibrate from a noise source.",
    )

    @property
    def code(self) -> int:
        """The C core's `h2ad_reason`."""
        return 1 + list(Reason).index(self)


BY_CODE = np.array(list(Status), dtype=object)
"""Indexed by the C core's `h2ad_status`."""
REASON_BY_CODE = np.array([None, *Reason], dtype=object)
"""Indexed by its `h2ad_reason`."""

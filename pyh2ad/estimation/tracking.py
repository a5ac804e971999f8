"""Tracks that follow sources from block to block."""

from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad import _tracking
from pyh2ad._core import Result
from pyh2ad.base.checks import real_array, real_number, whole_number
from pyh2ad.sensors.sensor import Sensor, require_sensor

LONGEST_GAP = 1e9
"""In blocks."""

_DEFAULTS = _tracking.default_options()


class TrackState(StrEnum):
    TENTATIVE = "tentative"
    """Not yet seen often enough."""
    CONFIRMED = "confirmed"
    COASTING = "coasting"
    """Confirmed, but missing from this block: its angle is a prediction."""


_STATES = list(TrackState)


class Track(NamedTuple):
    id: int | None
    """From 1, in order of confirmation; None while tentative."""
    state: TrackState
    source: int | None
    """Which of the block's bearings fed it."""
    angle: Any
    """Degrees in the middle of the block: a float, or (azimuth, elevation)."""
    rate: Any
    """Degrees a block, in the same form."""
    std: float
    """The angle's standard error, the array's included; on a sphere, along each axis."""
    snr_db: float
    """Of the last bearing that fed it."""


class Tracker:
    """A constant-velocity Kalman filter for each source. Time is counted in blocks.

    Args:
        array: Only its kind matters, so the phases may change from block to block.
        acceleration: The least standard deviation of a rate's change in one block, in degrees a
            block. A track raises its own while its source manoeuvres.
        initial_rate: The standard deviation of a new track's rate, in degrees a block.
        gate: A bearing may join a track within this many standard deviations.
        least_gate: An `ok` bearing may also join one within this many degrees.
        confirm: The bearings that confirm a track.
        coast: The blocks in a row that a confirmed track may miss.
        hold: A track that misses more waits where it was last seen, until this many blocks after
            that. A pulsed source is then one track.
        drift: How far a source may move meanwhile, in degrees times the root of the blocks.
    """

    def __init__(
        self,
        array: Sensor,
        *,
        acceleration: float = _DEFAULTS["acceleration"],
        initial_rate: float = _DEFAULTS["initial_rate"],
        gate: float = _DEFAULTS["gate"],
        least_gate: float = _DEFAULTS["least_gate"],
        confirm: int = _DEFAULTS["confirm"],
        coast: int = _DEFAULTS["coast"],
        hold: float = _DEFAULTS["hold"],
        drift: float = _DEFAULTS["drift"],
    ) -> None:
        self._native = _tracking.Tracker(
            require_sensor(array)._native,
            acceleration=real_number("acceleration", acceleration, 1e-9, 100),
            initial_rate=real_number("initial_rate", initial_rate, 0, 180),
            gate=real_number("gate", gate, 1, 100),
            least_gate=real_number("least_gate", least_gate, 0, 180),
            confirm=whole_number("confirm", confirm),
            coast=whole_number("coast", coast, least=0),
            hold=real_number("hold", hold, 0, LONGEST_GAP**2),
            drift=real_number("drift", drift, 0, 180),
        )

    def update(self, found: Result, elapsed: float = 1.0) -> list[Track]:
        """Feed one block's result, `elapsed` blocks after the last. Gives the tracks by age."""
        if np.ndim(_result(found).count):
            raise TypeError("update takes one block's result: use update_batch for a batch")
        steps = np.array([real_number("elapsed", elapsed, 0, LONGEST_GAP)])
        return self._advance(found, steps)[0]

    def update_batch(self, found: Result, elapsed: ArrayLike = 1.0) -> list[list[Track]]:
        """The tracks after each block of a batch. `elapsed` is one number, or one a block."""
        blocks, steps = np.size(_result(found).count), real_array("elapsed", elapsed)
        if steps.shape not in ((), (blocks,)) or ((steps < 0) | (steps > LONGEST_GAP)).any():
            raise ValueError(f"elapsed must be one number or {blocks}, from 0 to {LONGEST_GAP:g}")
        return self._advance(found, np.full(blocks, steps))

    def _advance(self, found: Result, steps: Any) -> list[list[Track]]:
        return [tracks_of(rows) for rows in self._native.update(found, steps)]


def tracks_of(rows: list[tuple[Any, ...]]) -> list[Track]:
    """From the C tracker's."""
    return [
        Track(number or None, _STATES[state], None if source < 0 else source, *rest)
        for number, state, source, *rest in rows
    ]


def _result(found: object) -> Result:
    if not isinstance(found, Result):
        raise TypeError(f"a tracker takes an estimator's Result, not {type(found).__name__}")
    return found

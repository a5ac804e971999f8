"""From what was heard of a source to its row: its band, its time and its bearings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyh2ad._core import Result
from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.base.status import Reason, Status
from pyh2ad.sensors.sensor import Sensor

_OUTSIDE = 0.005
"""The share of the power on each side of the occupied band, as the ITU defines it."""
_STANDS_OUT = 4.0
"""Standard errors of a bin's power."""
_TONE_BINS = 5
_ENOUGH_ALONE = 0.2
"""If this share of a source's power lies in cells with no other source, only those are used."""
_LIKE = 0.25
"""A response this much like a neighbour's signature may be that neighbour's."""


@dataclass(frozen=True)
class Transmission:
    """One row of a scan. It has the fields of a `Result` too."""

    start: float
    end: float
    """Seconds from the recording's start."""
    offset: float
    """The middle of its band, in hertz from the centre frequency."""
    bandwidth: float
    """The hertz that hold 99% of its power. A tone's are the scan's resolution."""
    frequency: float | None
    """The middle of its band in hertz, if the centre frequency is known."""
    status: Status
    reason: Reason | None
    angles: Reals
    std: Reals
    systematic_std: Reals
    snr_db: Reals
    """In its own cells."""
    polarization: Reals | None
    aliases: Reals
    dead_channels: tuple[int, ...]
    clipped: float
    snapshots: float
    """How many independent ones its cells hold."""
    continues: bool
    """The next row in this band is of the same transmitter."""

    @property
    def count(self) -> int:
        return len(self.angles)


@dataclass(frozen=True)
class Part:
    """One transmission's cells, summed. Places in frequency are in bins."""

    start: float
    end: float
    middle: float
    width: float
    centroid: float
    covariance: Complexes
    frames: float
    """Times bins."""
    clipped: float

    @property
    def tone(self) -> bool:
        return self.width < _TONE_BINS


@dataclass(frozen=True)
class Heard:
    """What the follower has of a source. The arrays have one row a bin, and a second axis for the
    cells that it has alone and those that it shares."""

    label: int
    bins: NDArray[np.int32]
    times: Reals
    """The first and last at which each bin was heard."""
    totals: Reals
    """Frames, power, noise and clipped frames, along a further first axis."""
    covariances: Complexes
    signature: list[complex]
    companions: list[list[complex]]
    """The signatures of the sources in or beside its cells."""
    continues: bool

    def parts(self) -> Iterator[Part]:
        frames, power, noise, _ = self.totals.sum(axis=2)
        heard = self.times[:, 0] <= self.times[:, 1]
        energy = np.where(heard & (power * np.sqrt(frames) > _STANDS_OUT * noise), power, 0)
        if energy.any():
            yield self._part(energy)

    def _part(self, energy: Reals) -> Part:
        shares = np.cumsum(energy) / energy.sum()
        ends = np.searchsorted(shares, [_OUTSIDE, 1 - _OUTSIDE])
        beyond = (shares[ends] - [_OUTSIDE, 1 - _OUTSIDE]) * energy.sum() / energy[ends]
        low, high = self.bins[ends] + 0.5 - beyond
        band = slice(ends[0], ends[1] + 1)
        frames, power, _, clipped = self.totals[:, band]
        used = slice(1 if power[:, 0].sum() > _ENOUGH_ALONE * power.sum() else 2)
        weights = np.maximum(power[:, used].sum(axis=1), 0)
        centroid = float(np.average(self.bins[band], weights=weights))
        times = self.times[band][energy[band] > 0]
        covariance = self.covariances[band, used].sum(axis=(0, 1))
        return Part(
            float(times[:, 0].min()),
            float(times[:, 1].max()),
            centroid if high - low < _TONE_BINS else (low + high) / 2,
            high - low,
            centroid,
            covariance.reshape(2 * (round(len(covariance) ** 0.5),)),
            float(frames[:, used].sum()),
            float(clipped.sum() / frames.sum()),
        )

    def own(self, result: Result, array: Sensor, whitener: Complexes) -> NDArray[np.bool_]:
        """Which bearings are this source's. The others are of neighbours that reach into its cells,
        and have rows of their own."""
        kept = np.ones(result.count, dtype=bool)
        if result.count < 2 or not self.companions:
            return kept
        from scipy.optimize import linear_sum_assignment

        responses = whitener @ _responses(array, result)
        signatures = np.conj([self.signature, *self.companions])
        likeness = np.abs(signatures @ responses) ** 2 / (np.abs(responses) ** 2).sum(axis=0)
        # The source itself must have a bearing, and a neighbour need not.
        gains = np.vstack([likeness[0] + len(likeness), np.maximum(likeness[1:] - _LIKE, 0)])
        owners, bearings = linear_sum_assignment(gains, maximize=True)
        kept[bearings[(owners > 0) & (gains[owners, bearings] > 0)]] = False
        return kept


def _responses(array: Sensor, result: Result) -> Complexes:
    given: list[Any] = [result.angles, *[result.polarization] * array.polarized]
    gains = 1.0 if array.calibration is None else np.array(array.calibration.gains)[:, None]
    return np.asarray(gains * array.steering(*given))

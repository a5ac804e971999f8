"""Estimating from a recording's batches, whatever is wrong with some of their blocks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyh2ad import _recordings
from pyh2ad._core import Result
from pyh2ad.analysis.batch import Batch
from pyh2ad.analysis.clipping import clipped_shares
from pyh2ad.base.checks import Reals, positive_number
from pyh2ad.base.status import Status
from pyh2ad.estimation.estimator import Estimator
from pyh2ad.estimation.tracking import LONGEST_GAP, Track, Tracker
from pyh2ad.recordings.samples import Samples, as_complex, as_pairs
from pyh2ad.sensors.sensor import Sensor

Flags = NDArray[np.bool_]

# In a shorter block any signal is nearly constant.
_LEAST_SNAPSHOTS = 8


@dataclass(frozen=True)
class Bearings:
    """What was found in a batch. Each array has one row a block."""

    batch: Batch
    estimator: Estimator
    noise_bandwidth: float
    """The share of `batch.samples` that counts as independent."""
    result: Result
    invalid: Flags
    """The block holds NaN or infinity, and was estimated as if it were silent."""
    constant: Flags
    """For each bearing: it comes from a constant offset in the samples."""
    clipped: Reals
    tracks: list[list[Track]] | None


class BatchEstimator:
    """Turns one recording's batches, in order, into `Bearings`."""

    def __init__(
        self,
        array: Sensor,
        noise_bandwidth: Callable[[Batch, float | None], float],
        track: bool | Tracker,
        options: dict[str, Any],
    ) -> None:
        if "frequency" in options:
            raise TypeError("give frequency to open_recording, which needs it for the array")
        self._noise_bandwidth, self._options = noise_bandwidth, dict(options)
        self._share = self._options.pop("noise_bandwidth", None)
        if self._share is not None:
            positive_number("noise_bandwidth", self._share, most=1)
        self._tracker = Tracker(array) if track is True else track or None
        self._clock: float | None = None
        self._planned = lru_cache(maxsize=8)(self._plan)

    def _plan(self, array: Sensor, frequency: float | None, share: float) -> Estimator:
        return Estimator(array, frequency=frequency, noise_bandwidth=share, **self._options)

    def __call__(self, batch: Batch) -> Bearings:
        share = self._noise_bandwidth(batch, self._share)
        estimator = self._planned(batch.array, batch.frequency, share)
        result, invalid = _estimate(estimator, batch.samples)
        constant = np.zeros(result.snr_db.shape, dtype=bool)
        if constant.size and _may_hold_constant(batch):
            suspects = _suspects(batch, result, share) & ~invalid
            constant = _from_constant(batch, estimator, result, suspects)
        clipped = result.clipped
        if batch.samples is not batch.raw:
            # Filtering hides clipping from the estimator.
            clipped = clipped_shares(batch.raw, self._options.get("full_scale"))
        tracks = self._tracks(batch, result)
        return Bearings(batch, estimator, share, result, invalid, constant, clipped, tracks)

    def _tracks(self, batch: Batch, result: Result) -> list[list[Track]] | None:
        if self._tracker is None:
            return None
        elapsed = np.diff(
            batch.clock, prepend=batch.clock[0] if self._clock is None else self._clock
        )
        self._clock = batch.clock[-1]
        # A clock that stands still or steps back says nothing of the time between two blocks.
        elapsed = np.where(elapsed > 0, np.minimum(elapsed, LONGEST_GAP), 1.0)
        return self._tracker.update_batch(result, elapsed)


def _estimate(estimator: Estimator, samples: Samples) -> tuple[Result, Flags]:
    """The estimator finds NaN at no cost, so only then are the blocks searched for it."""
    try:
        return estimator(samples), np.zeros(len(samples), dtype=bool)
    except ValueError:
        invalid = np.asarray(~np.isfinite(as_pairs(samples)).all(axis=(1, 2, 3)))
        if not invalid.any():
            raise
    return estimator(np.where(invalid[:, None, None], 0, samples)), invalid


def _may_hold_constant(batch: Batch) -> bool:
    if batch.remove_dc or batch.raw.shape[2] < _LEAST_SNAPSHOTS:
        return False
    return batch.band is None or batch.band.holds_constant


def _suspects(batch: Batch, result: Result, share: float) -> Flags:
    """The blocks whose mean is both more than noise leaves, and enough for their weakest source.
    The factor 0.05 allows for a source that the subarrays' pattern weakens."""
    if batch.band is None:
        # A mean of this many snapshots shows what the covariance of them all can detect.
        head = batch.raw[:, :, : int(12 * np.sqrt(batch.raw.shape[2] / share))]
        offset, power = _recordings.moments(as_pairs(head))
    else:
        head = batch.samples
        offset = _recordings.moments(as_pairs(batch.raw))[0]
        power = _recordings.moments(as_pairs(head))[1]
    snr = 10 ** (result.snr_db / 10)
    noise = power / (1 + np.nansum(snr, axis=1))
    by_chance = (1 + 6 / np.sqrt(batch.array.channels)) / (share * head.shape[2])
    small = offset < noise * np.maximum(by_chance, 0.05 * np.fmin.reduce(snr, axis=1))
    # Single precision may have overflowed.
    return np.asarray((result.status != Status.NO_SIGNAL) & ~(small & np.isfinite(power)))


def _found_again(
    array: Sensor, result: Result, blocks: Flags, again: Result, least_change_db: float
) -> Flags:
    """Which bearings of these blocks a second estimate has too, with that gain in SNR or more."""
    angles, snr_db, std = result.angles[blocks], result.snr_db[blocks], result.std[blocks]
    reach = np.maximum(5 * (std if std.ndim == 2 else std.min(axis=2)), 1.0)[..., None]
    near = array.separation(angles[:, :, None], again.angles[:, None]) <= reach
    to_aliases = array.separation(angles[:, :, None], again.aliases[:, None])
    near |= (to_aliases <= reach).any(axis=2, keepdims=True)
    kept = near & (again.snr_db[:, None] > snr_db[..., None] + least_change_db)
    return np.asarray(kept.any(axis=2) & (again.status != Status.NO_SIGNAL)[:, None])


def _from_constant(batch: Batch, estimator: Estimator, result: Result, suspects: Flags) -> Flags:
    """The bearings that lose their direction, or half their power, along with the mean."""
    constant = np.isfinite(result.snr_db) & suspects[:, None]
    if suspects.any():
        bare = batch.conditioned(batch.raw[suspects], remove_dc=True)
        constant[suspects] &= ~_found_again(batch.array, result, suspects, estimator(bare), -3)
        # An ambiguous bearing may vanish at any small change, so it must also grow with the mean.
        unsure = constant.any(axis=1) & (result.status == Status.AMBIGUOUS)
        if unsure.any():
            doubled = 2 * as_complex(batch.samples[unsure]) - bare[unsure[suspects]]
            constant[unsure] &= _found_again(batch.array, result, unsure, estimator(doubled), 2)
    return constant

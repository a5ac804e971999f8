"""Estimating from a recording's batches, whatever is wrong with some of their blocks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyh2ad._core import Result
from pyh2ad.analysis import lines
from pyh2ad.analysis.batch import Batch
from pyh2ad.base.checks import Reals, positive_number
from pyh2ad.base.samples import Samples, as_complex, as_pairs
from pyh2ad.base.status import Reason, Status
from pyh2ad.estimation.clipping import clipped_shares
from pyh2ad.estimation.estimator import Estimator, methods
from pyh2ad.estimation.slips import SlipWatch, can_slip
from pyh2ad.estimation.tracking import LONGEST_GAP, Track, Tracker
from pyh2ad.sensors.sensor import Sensor

Flags = NDArray[np.bool_]

_CACHED_SAMPLES = 1 << 16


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
    clipped: Reals
    tracks: list[list[Track]] | None

    @property
    def constant(self) -> Flags:
        """For each bearing: it is that of a constant, which may be the receiver's DC."""
        blocks = self.result.reason == Reason.CONSTANT
        return np.asarray(np.isfinite(self.result.snr_db) & blocks[:, None])


class BatchEstimator:
    """Turns one recording's batches, in order, into `Bearings`."""

    def __init__(
        self,
        sample_rate: float | None,
        noise_bandwidth: Callable[[Batch, float | None], float],
        tracker: Tracker | None,
        options: dict[str, Any],
        offset: float | None = None,
    ) -> None:
        """`offset` is the hertz from the centre to the band in use, or None to split no band."""
        for key in options.keys() & {"frequency", "sample_rate"}:
            raise TypeError(f"give {key} to open_recording, which needs it for the array")
        self._offset = offset
        self._noise_bandwidth, self._options = noise_bandwidth, dict(options)
        self._share = self._options.pop("noise_bandwidth", None)
        if self._share is not None:
            positive_number("noise_bandwidth", self._share, most=1)
        self._tracker, self._sample_rate = tracker, sample_rate
        self._clock: float | None = None
        self._planned = lru_cache(maxsize=8)(self._plan)

    def _plan(self, array: Sensor, frequency: float | None, share: float, **band: Any) -> Estimator:
        return Estimator(array, frequency=frequency, noise_bandwidth=share, **self._options | band)

    def _wide_rate(self, batch: Batch) -> float | None:
        """If the band is split, the sample rate that gives its width beside `batch.frequency`."""
        if self._offset is None or self._sample_rate is None or batch.frequency is None:
            return None
        width = self._sample_rate * (1.0 if batch.band is None else batch.band.width)
        centre = batch.frequency + self._offset
        splits = self._options.get("method") in (None, methods(batch.array)[0])
        # A band that reaches below 0 Hz is no band around that frequency.
        wide = splits and batch.array.usable_bandwidth * centre < width < 2 * centre
        return width * batch.frequency / centre if wide else None

    def __call__(self, batch: Batch) -> Bearings:
        if batch.band is not None and batch.band.hides_dc and not self._options.get("keep_dc"):
            batch = replace(batch, remove_dc=True)
        band: dict[str, Any] = {"sample_rate": self._wide_rate(batch)}
        if band["sample_rate"] and batch.band is not None:
            # The band's own 0 Hz is not the receiver's.
            batch = replace(batch, in_time=True, remove_dc=not self._options.get("keep_dc"))
            band["keep_dc"] = True
        share = self._noise_bandwidth(batch, self._share)
        estimator = self._planned(batch.array, batch.frequency, share, **band)
        result, invalid = _estimate(estimator, batch.blocks)
        if not estimator.bandwidth and can_slip(batch.array, batch.frequency, self._sample_rate):
            watch = SlipWatch(
                batch.array, batch.alignment, batch.conditioned, estimator.from_covariance
            )
            result = watch.judged(result, batch.raw, batch.samples)
        if batch.array.schedule is None and not estimator.bandwidth:
            result = _unless_crowded(result, batch)
        clipped = result.clipped
        if batch.samples is not batch.raw:
            # Filtering hides clipping from the estimator.
            clipped = clipped_shares(batch.raw, self._options.get("full_scale"))
            clipped = clipped.reshape(len(batch), -1).mean(axis=1)
        tracks = self._tracks(batch, result)
        return Bearings(batch, estimator, share, result, invalid, clipped, tracks)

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


def _unless_crowded(result: Result, batch: Batch) -> Result:
    """With one channel to spare, any further signal fits the covariance as noise."""
    samples = batch.samples
    channels = samples.shape[1]
    if samples.shape[2] < lines.LEAST_SNAPSHOTS or len(batch.array.apertures) > 1:
        return result
    if result.count.max() + max(map(len, result.dead_channels)) < channels - 1:
        return result
    suspects: dict[tuple[int, ...], list[int]] = {}
    counts, deads = result.count, result.dead_channels
    for block in np.flatnonzero(result.status == Status.OK).tolist():
        if counts[block] + len(deads[block]) == channels - 1:
            suspects.setdefault(deads[block], []).append(block)
    crowded: list[int] = []
    for dead, blocks in suspects.items():
        live = [channel for channel in range(channels) if channel not in dead]
        for some in np.array_split(blocks, -(-len(blocks) * samples[0].size // _CACHED_SAMPLES)):
            if len(some):
                runs = as_complex(samples[some[:, None], live])
                independent = None if batch.band is None else batch.independent
                crowded += some[lines.leaves_lines(runs, independent)].tolist()
    return result._mismatched(crowded, Reason.CROWDED.code) if crowded else result


def _estimate(estimator: Estimator, samples: Samples) -> tuple[Result, Flags]:
    """The estimator finds NaN at no cost, so only then are the blocks searched for it."""
    try:
        return estimator(samples), np.zeros(len(samples), dtype=bool)
    except ValueError:
        invalid = np.asarray(~np.isfinite(as_pairs(samples)).reshape(len(samples), -1).all(axis=1))
        if not invalid.any():
            raise
    return estimator(np.where(invalid, 0, samples.T).T), invalid

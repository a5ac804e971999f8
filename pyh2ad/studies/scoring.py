"""A method's estimates beside the truth, and the sums that they add to its tally."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pyh2ad.base.checks import Reals
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.sensors.sphere import shorter_way
from pyh2ad.studies.methods import Estimates
from pyh2ad.studies.tally import Tally, trial_means
from pyh2ad.vector.scoring import MISSED, assignment


def _missed(errors: Reals) -> Reals:
    """A source with no estimate is wrong by 180°."""
    return np.asarray(np.fmin(errors, MISSED))


class Comparison:
    """Its `angles` and `std` are in the order of the true sources, with NaN for one that has no
    estimate, and then any surplus."""

    def __init__(self, found: Estimates, truth: Reals, array: Sensor) -> None:
        order = np.arange(len(truth))[:, None], assignment(found.angles, truth, array.separation)
        self.found, self.truth, self.array, self.sources = found, truth, array, truth.shape[1]
        self.angles = found.angles[order]
        self.std = None if found.std is None else found.std[order]
        self.distance = None if found.distance is None else found.distance[order]
        self.present = np.isfinite(self._by_axis(self.angles)[..., 0])
        self.surplus = self.present[:, self.sources :].sum(axis=1)
        self.errors = array.separation(self.angles[:, : self.sources], truth)

    def _by_axis(self, angles: Reals) -> Reals:
        return angles.reshape(*angles.shape[:2], len(self.array.axes))

    def _resolved(self) -> int:
        """The trials in which each source, and nothing else, has an estimate within half the way
        to its nearest neighbour."""
        apart = self.array.separation(self.truth[:, :, None], self.truth[:, None])
        nearest = np.where(np.eye(self.sources, dtype=bool), np.inf, apart).min(axis=2)
        return int(((self.errors < nearest / 2).all(axis=1) & (self.surplus == 0)).sum())

    def tally(self, gross_deg: float, **sums: float) -> Tally:
        truth = self._by_axis(self.truth)
        offsets = shorter_way(self._by_axis(self.angles)[:, : self.sources] - truth)
        sums["count_right"] = (self.present.sum(axis=1) == self.sources).sum()
        sums["resolved"], sums["failed"] = self._resolved(), len(self.found.failures)
        if self.std is not None:
            within = np.abs(offsets) <= 2 * self._by_axis(self.std)[:, : self.sources]
            sums["covered"] = within.mean(axis=(1, 2)).sum()
        if len(self.array.axes) == 2:
            for axis, name in enumerate(("mean_azimuth", "mean_elevation")):
                errors = _missed(np.abs(offsets[..., axis]))
                sums[name] = trial_means(errors, self.surplus, MISSED).sum()
            offsets[..., 0] *= np.cos(np.radians(truth[..., 1]))
        for source, totals in enumerate(np.nansum(offsets, axis=0)):
            sums[f"found {source}"] = self.present[:, source].sum()
            sums |= {f"offset {source} {axis}": total for axis, total in enumerate(totals)}
        tally = Tally.of(_missed(self.errors), gross_deg, self.found.believed, self.surplus, **sums)
        if self.found.failures:
            tally.notes["failure"] = self.found.failures[0]
        return tally

    def distance_sums(self, truth: float | None) -> dict[str, float]:
        """The error is that of the distance's inverse, as a share of it. To first order that is the
        distance's own, and it is 1 for a source that is missed or read as far."""
        if truth is None:
            return {}
        if self.distance is None or truth == np.inf:
            return {"near": 1}
        shares = np.nan_to_num(truth / self.distance[:, : self.sources]) - 1
        return {"near": 1, "distance_square": (shares**2).mean(axis=1).sum()}

    def pairs(self) -> Iterator[tuple[Reals, Reals]]:
        """Each trial's estimates and truth."""
        kept = self.present | (np.arange(self.present.shape[1]) < self.sources)
        for angles, keep, truth in zip(self.angles, kept, self.truth, strict=True):
            yield angles[keep], truth.copy()

    def lines(self, first: int) -> Iterator[list[Any]]:
        """The `line_columns` of each source and surplus estimate, for trials from `first` on."""
        trials, width = self.present.shape
        truth, errors = np.full(self.angles.shape, np.nan), np.full((trials, width, 1), MISSED)
        truth[:, : self.sources], errors[:, : self.sources, 0] = self.truth, _missed(self.errors)
        std = np.full(truth.shape, np.nan) if self.std is None else self.std
        table = np.concatenate([*map(self._by_axis, (truth, self.angles, std)), errors], axis=2)
        cells = np.where(np.isnan(table), None, table).tolist()  # type: ignore[call-overload]
        believed = self.found.believed.astype(int).tolist()
        for trial, at in np.argwhere(self.present | (np.arange(width) < self.sources)).tolist():
            source = at if at < self.sources else None
            yield [first + trial, source, *cells[trial][at], believed[trial]]


def line_columns(array: Sensor) -> list[str]:
    angles = [f"{part}_{axis.name}" for part in ("true", "found", "std") for axis in array.axes]
    return ["trial", "source", *angles, "error", "ok"]

"""A source's summed cells before the estimator and its verdict."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyh2ad._core import Result
from pyh2ad.analysis.recording import Recording
from pyh2ad.analysis.scanning import cells, noise
from pyh2ad.analysis.scanning.cells import bin_cycles
from pyh2ad.analysis.scanning.heard import Heard, Part
from pyh2ad.analysis.scanning.rows import Transmission, sizes
from pyh2ad.base.checks import Complexes
from pyh2ad.base.status import Reason, Status
from pyh2ad.estimation.estimator import Estimator
from pyh2ad.estimation.slips import can_slip, slipped_at
from pyh2ad.sensors.sensor import Sensor

_FAINTEST_DB = -3.0
"""Over all antennas. Below this, a wide row or a second bearing is of others' sidelobes."""
_FAINTEST_DOUBTED_DB = 1.0
"""Below this, what is wide and no wavefront is the receiver's own distortion."""
_WEAK_DB = 20.0
_OVERLOADED = 1e-3
"""With this share of the samples clipped, all that is weak may be distortion."""
_LEAST_FRAMES = 80
"""What is weak and has fewer, about one cell's, is the click of another's edge."""


class Grid(NamedTuple):
    """What a source's cells are in terms of."""

    sample_rate: float
    bins: int
    whitener: Complexes

    def offset(self, place: float) -> float:
        return float(bin_cycles(self.bins, place) * self.sample_rate)


class Judge:
    """For one array at one centre frequency."""

    def __init__(
        self, recording: Recording, array: Sensor, frequency: float | None, options: dict[str, Any]
    ) -> None:
        self._recording, self._array, self._frequency = recording, array, frequency
        self._options, self._gain_db = options, 10 * math.log10(array.antennas)
        self.estimator = lru_cache(maxsize=64)(self._plan)

    def _plan(self, offset: float, **changes: Any) -> Estimator:
        """For the array as a transmitter at this offset finds it."""
        array = self._array
        if self._frequency is not None and self._frequency + offset > 0:
            described = self._frequency + self._recording.offset
            array = array.scaled((self._frequency + offset) / described)
        return Estimator(array, frequency=self._frequency, **self._options | changes)

    def row(self, heard: Heard, part: Part, grid: Grid) -> Transmission | None:
        """None if it is no transmission, or is outside the band that is asked for."""
        offset, bandwidth = grid.offset(part.middle), part.width / grid.bins * grid.sample_rate
        wanted = self._recording.bandwidth or math.inf
        if abs(offset - self._recording.offset) > (bandwidth + wanted) / 2:
            return None
        tuned = grid.offset(round(part.centroid, 1))
        estimator, snapshots = self.estimator(tuned), max(part.frames * cells.AMONG, 1)
        result = estimator.from_covariance(part.covariance, snapshots)
        levels = result.snr_db + self._gain_db
        firm = levels >= min(_FAINTEST_DB, levels.max(initial=-np.inf))
        verdict = self._recounted(result, firm, part, snapshots, tuned, grid) or result
        own = firm & heard.own(result, estimator.array, grid.whitener)
        if not self._is_transmission(verdict, levels[own], part, grid):
            return None
        if (fault := self._calibration_fault(estimator, part, snapshots, grid)) is not None:
            verdict = result._mismatched([0], fault.code)
        return Transmission(
            start=part.start,
            end=part.end,
            offset=offset,
            bandwidth=float(bandwidth),
            frequency=None if self._frequency is None else self._frequency + offset,
            status=verdict.status,
            reason=verdict.reason,
            aliases=verdict.aliases,
            dead_channels=result.dead_channels,
            clipped=round(part.clipped, 4),
            snapshots=snapshots,
            continues=heard.continues,
            **{name: _chosen(getattr(result, name), own) for name in Transmission.BY_SOURCE},
        )

    def _is_transmission(self, verdict: Result, levels: Any, part: Part, grid: Grid) -> bool:
        """`levels` are those of its own bearings."""
        if verdict.status == Status.NO_SIGNAL or (verdict.count and not len(levels)):
            return False
        level = levels.max() if len(levels) else math.inf
        if part.frames < _LEAST_FRAMES and level < _WEAK_DB:
            return False
        if verdict.status == Status.OK:
            return bool(part.tone or level >= _FAINTEST_DB)
        # What is left of a DC that wanders is no wavefront, and nor is a crack of noise.
        central = abs(bin_cycles(grid.bins, part.middle)) < 1 / grid.bins
        constant = part.tone and central and not self._options.get("keep_dc")
        crack = part.unsteady and part.width < grid.bins / 4
        distortion = _WEAK_DB if part.clipped > _OVERLOADED else _FAINTEST_DOUBTED_DB
        faintest = _FAINTEST_DB if part.tone else distortion
        return bool(level >= faintest and not (constant or crack))

    def _recounted(
        self,
        result: Result,
        firm: NDArray[np.bool_],
        part: Part,
        snapshots: float,
        offset: float,
        grid: Grid,
    ) -> Result | None:
        """The verdict with the count given, if the only doubt is over sources too faint for a row,
        as neighbours' sidelobes are. The first result's `std` allows for them."""
        least = int(firm.sum())
        if (
            result.status != Status.AMBIGUOUS
            or (result.reason != Reason.COUNT and firm.all())
            or self._options.get("sources") is not None
            or not noise.holds_at_most(part.covariance, grid.whitener, least)
        ):
            return None
        for sources in range(least, result.count + 1):
            estimator = self.estimator(offset, sources=sources)
            counted = estimator.from_covariance(part.covariance, snapshots)
            if counted.status == Status.OK:
                apart = self._array.separation(result.angles[firm, None], counted.angles[None])
                if (apart.min(axis=1) < 2 * sizes(result.std[firm])).all():
                    return counted
        return None

    def _calibration_fault(
        self, estimator: Estimator, part: Part, snapshots: float, grid: Grid
    ) -> Reason | None:
        array, cycles, step = estimator.array, bin_cycles(grid.bins, part.centroid), 1 / grid.bins
        reading = None if array.calibration is None else array.calibration.reading
        if reading is not None and not reading.covers((cycles - step, cycles + step)):
            return Reason.BAND
        watched = can_slip(array, self._frequency, grid.sample_rate)
        if watched and slipped_at(
            cycles, array, part.covariance, snapshots, estimator.from_covariance
        ):
            return Reason.SLIP
        return None


def _chosen(values: Any, own: NDArray[np.bool_]) -> Any:
    return None if values is None else values[own]

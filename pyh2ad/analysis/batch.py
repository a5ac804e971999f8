"""Successive blocks of a recording."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pyh2ad.analysis.conditioning import Band, without_mean
from pyh2ad.base.checks import Reals
from pyh2ad.recordings.samples import Samples
from pyh2ad.sensors.sensor import Sensor


@dataclass(frozen=True)
class Batch:
    """Blocks that share an array and a frequency. The other arrays have one row a block."""

    raw: Samples
    """With the channels in the array's order, but neither filtered nor freed of DC."""
    array: Sensor
    frequency: float | None
    numbers: NDArray[np.int64]
    """From 0. A recording from `live` keeps its numbers, so a gap is a dropped block."""
    starts: NDArray[np.int64]
    """The first snapshot's place in the file."""
    times: Reals | None
    """Seconds from the recording's start to the block's."""
    clock: Reals
    """The same in blocks, for a tracker."""
    truth: Reals | None
    """The sources' directions in the middle of the block."""
    band: Band | None
    remove_dc: bool

    @cached_property
    def samples(self) -> Samples:
        """What an estimator takes. With a band, mixtures of its FFT bins are the snapshots."""
        with np.errstate(invalid="ignore", over="ignore"):
            if self.band is not None:
                return self.band(self.raw, self.remove_dc)
            return without_mean(self.raw) if self.remove_dc else self.raw

    def __len__(self) -> int:
        return len(self.numbers)

"""Successive blocks of a recording."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pyh2ad.analysis.conditioning import Band
from pyh2ad.base.checks import Reals
from pyh2ad.base.samples import Samples, centred
from pyh2ad.estimation.alignment import Alignment
from pyh2ad.sensors.sensor import Sensor


@dataclass(frozen=True)
class Batch:
    """Blocks that share an array and a frequency. The other arrays have one row a block, but with
    a schedule `raw` and `samples` have one a look."""

    raw: Samples
    """With the channels in the array's order, and shifted by their delays' whole samples, but
    neither filtered nor freed of DC."""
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
    alignment: Alignment | None = None
    """What is left to undo in `raw` before `array` describes it."""
    gain_db: float | None = None
    in_time: bool = False
    """With a band, `samples` are its own in time, at the rate of its width."""
    codes: tuple[Sensor, ...] | None = None
    """Each block's array, where their phases differ. `joining` takes such a batch apart or joins
    its looks, so no user sees one."""

    @property
    def blocks(self) -> Samples:
        """`samples`, with an axis of looks if the array has a schedule."""
        if self.array.schedule is None:
            return self.samples
        return self.samples.reshape(len(self), -1, *self.samples.shape[1:])

    @cached_property
    def samples(self) -> Samples:
        """What an estimator takes. With a band, mixtures of its FFT bins are the snapshots."""
        return self.conditioned(self.raw)

    def conditioned(self, raw: Samples) -> Samples:
        """Other blocks of the same length, treated as `samples` are."""
        with np.errstate(invalid="ignore", over="ignore"):
            if self.band is not None:
                return self.band(raw, self.remove_dc, self.alignment, self.in_time)
            if self.alignment is not None:
                raw = self.alignment.filtered(raw)
            return centred(raw) if self.remove_dc else raw

    @property
    def independent(self) -> float:
        """The share of `samples` that counts as independent, if the noise was white."""
        if self.band is not None:
            return self.band.independent
        return 1.0 if self.alignment is None else self.alignment.independent(self.raw.shape[2])

    def __len__(self) -> int:
        return len(self.numbers)

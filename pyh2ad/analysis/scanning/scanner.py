"""A recording's transmissions, as they end."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyh2ad import _scan
from pyh2ad._core import Result
from pyh2ad.analysis.batch import Batch
from pyh2ad.analysis.recording import Recording
from pyh2ad.analysis.scanning import cells, noise
from pyh2ad.analysis.scanning.cells import Chunk, Slicer, bin_cycles
from pyh2ad.analysis.scanning.rows import Heard, Part, Transmission, sizes
from pyh2ad.base.checks import Complexes, positive_number
from pyh2ad.base.status import Reason, Status
from pyh2ad.estimation.estimator import Estimator
from pyh2ad.estimation.slips import can_slip, slipped_at
from pyh2ad.recordings.contents import warn

PIPE_SECONDS = 10.0
_READ_SAMPLES = 1 << 21
_BACKGROUND_SNAPSHOTS = 512
_FAINTEST_DB = -10.0
"""Below this, what is wide is the sum of others' sidelobes, and a second bearing is one's."""
_FAINTEST_DOUBTED_DB = -6.0
"""Below this, what is wide and no wavefront is the receiver's own distortion."""


class Found(NamedTuple):
    """A row, and the label of its cells."""

    row: Transmission
    label: int


@dataclass(frozen=True)
class Step:
    """What a chunk of slices has added. The last of a setting may have no chunk."""

    frequency: float | None
    chunk: Chunk | None
    labels: NDArray[np.int32] | None
    """(slices, bins): the strongest source in each cell, or 0."""
    merged: list[tuple[int, int]] = field(default_factory=list)
    """A label, and the one that it has become."""
    found: list[Found] = field(default_factory=list)


class Scanner:
    """Iterate over it for a recording's transmissions, each as soon as it has ended.

    Args:
        recording: From `open_recording`. With a `bandwidth`, only that band's rows are given.
        longest: End a row after this many seconds, and go on in another. By default only a pipe's
            rows are cut, after 10 seconds.
        options: Those of `Estimator`.
    """

    def __init__(self, recording: Recording, *, longest: float | None = None, **options: Any):
        if not isinstance(recording, Recording):
            kind = type(recording).__name__
            raise TypeError(f"scan takes a recording from open_recording, not a {kind}")
        if recording.sample_rate is None:
            raise ValueError("a scan needs the sample rate: give --sample-rate")
        recording.array.require_one_look("a scan")
        if "frequency" in options:
            raise TypeError("give frequency to open_recording, which needs it for the array")
        if options.get("full_scale") is None:
            options["full_scale"] = recording.full_scale
        self.recording, self.sample_rate, self.options = recording, recording.sample_rate, options
        self.estimator = Estimator(recording.array, frequency=recording.frequency, **options)
        """The first capture's, at its centre frequency."""
        default = PIPE_SECONDS if recording.piped else math.inf
        self.longest = default if longest is None else positive_number("longest", longest)
        self.snapshots = 0
        """Read so far."""

    def __iter__(self) -> Iterator[Transmission]:
        return (found.row for step in self.steps() for found in step.found)

    def steps(self) -> Iterator[Step]:
        recording, stretch = self.recording, None
        scanned = invalid = 0.0
        for batch in recording.runs(max(_READ_SAMPLES // recording.channels, 1)):
            if stretch is None or not stretch.takes(batch):
                if stretch is not None:
                    yield from stretch.finish()
                    scanned, invalid = scanned + stretch.seconds, invalid + stretch.slicer.invalid
                stretch = _Stretch(self, batch)
            self.snapshots += batch.raw.shape[2]
            yield from stretch.add(batch)
        if stretch is not None:
            yield from stretch.finish()
            scanned, invalid = scanned + stretch.seconds, invalid + stretch.slicer.invalid
        if not scanned:
            raise ValueError(f"a scan needs at least {cells.LEAST_SNAPSHOTS} snapshots in a row")
        if math.isclose(invalid, scanned):
            raise ValueError("it holds NaN or infinity throughout")
        if invalid:
            warn(f"{invalid:.3g} s hold NaN or infinity, and are left out")


class _Stretch:
    """The scan of successive captures that share an array and a frequency."""

    def __init__(self, scanner: Scanner, first: Batch) -> None:
        self._scanner, self._array, self._frequency = scanner, first.array, first.frequency
        self._keep_dc = bool(scanner.options.get("keep_dc"))
        full_scale = scanner.options.get("full_scale")
        self.slicer = Slicer(scanner.sample_rate, first.array.channels, self._keep_dc, full_scale)
        self.seconds = 0.0
        self._follower: _scan.Follower | None = None
        self._whitener: Complexes = np.zeros((0, first.array.channels), np.complex128)
        self._estimator = lru_cache(maxsize=64)(self._plan)

    def takes(self, batch: Batch) -> bool:
        return (batch.frequency, batch.array) == (self._frequency, self._array)

    def add(self, batch: Batch) -> Iterator[Step]:
        assert batch.times is not None
        for chunk in self.slicer.add(batch.raw[0], float(batch.times[0])):
            yield from self._follow(chunk)

    def finish(self) -> Iterator[Step]:
        for chunk in self.slicer.finish():
            yield from self._follow(chunk)
        yield from self._close()

    def _close(self) -> Iterator[Step]:
        if self._follower is not None:
            self._follower.finish()
            yield self._harvest(None, None)
            self._follower = None

    def _follow(self, chunk: Chunk) -> Iterator[Step]:
        self.seconds += float((chunk.ends - chunk.starts).sum())
        if (alignment := self._scanner.recording.alignment) is not None and alignment.filters:
            bins = self.slicer.bins
            turns = alignment.correction(bin_cycles(bins, np.arange(bins))).T.astype(np.complex64)
            np.multiply(chunk.cells, turns[:, :, None] * turns[:, None].conj(), out=chunk.cells)
        whitener = noise.whitener(
            chunk.cells, lambda r: self._estimator(0.0).from_covariance(r, _BACKGROUND_SNAPSHOTS)
        )
        # A signature is of the channels that were connected.
        if (whitener.any(axis=0) != self._whitener.any(axis=0)).any():
            yield from self._close()
        self._whitener = whitener
        if not len(whitener):
            yield Step(self._frequency, chunk, np.zeros(chunk.cells.shape[:2], np.int32))
            return
        if self._follower is None:
            sizes = self.slicer.bins, self._array.channels, len(whitener)
            self._follower = _scan.Follower(*sizes, cells.ALONE, cells.AMONG, self._scanner.longest)
        white = noise.whitened(chunk.cells, whitener)
        labels = self._follower.follow(chunk.cells, white, *chunk[1:])
        yield self._harvest(chunk, labels)

    def _harvest(self, chunk: Chunk | None, labels: NDArray[np.int32] | None) -> Step:
        assert self._follower is not None
        finished, merged = self._follower.harvest()
        heard = [
            Found(row, source.label)
            for source in (Heard(**fields) for fields in finished)
            for part in source.parts()
            if (row := self._row(source, part)) is not None
        ]
        # Waveforms that are partly coherent make more signatures than there are transmitters.
        margin = _scan.FRAMES * self.slicer.bins / self._scanner.sample_rate
        found: list[Found] = []
        for each in sorted(heard, key=lambda each: -each.row.snr_db.max(initial=-np.inf)):
            twins = (kept for kept in found if each.row.repeats(kept.row, self._array, margin))
            if (twin := next(twins, None)) is None:
                found.append(each)
            else:
                merged.append((each.label, twin.label))
        found.sort(key=lambda each: _order(each.row))
        return Step(self._frequency, chunk, labels, merged, found)

    def _plan(self, offset: float, **changes: Any) -> Estimator:
        """For the array as a transmitter at this offset finds it."""
        array = self._array
        if self._frequency is not None:
            described = self._frequency + self._scanner.recording.offset
            array = array.scaled(abs(self._frequency + offset) / described)
        return Estimator(array, frequency=self._frequency, **self._scanner.options | changes)

    def _recounted(
        self, result: Result, firm: Any, covariance: Complexes, snapshots: float, offset: float
    ) -> Result | None:
        """The verdict with the count given, if the only doubt is over sources too faint for a row,
        as neighbours' sidelobes are. The first result's `std` allows for them."""
        least = int(firm.sum())
        if (
            result.status != Status.AMBIGUOUS
            or (result.reason != Reason.COUNT and firm.all())
            or self._scanner.estimator.sources is not None
            or not noise.holds_at_most(covariance, self._whitener, least)
        ):
            return None
        for sources in range(least, result.count + 1):
            counted = self._estimator(offset, sources=sources).from_covariance(
                covariance, snapshots
            )
            if counted.status == Status.OK:
                apart = self._array.separation(result.angles[firm, None], counted.angles[None])
                if (apart.min(axis=1) < 2 * sizes(result.std[firm])).all():
                    return counted
        return None

    def _row(self, heard: Heard, part: Part) -> Transmission | None:
        bins, rate, recording = self.slicer.bins, self._scanner.sample_rate, self._scanner.recording
        offset, bandwidth = bin_cycles(bins, part.middle) * rate, part.width / bins * rate
        if abs(offset - recording.offset) > (bandwidth + (recording.bandwidth or math.inf)) / 2:
            return None
        own_offset = bin_cycles(bins, round(part.centroid, 1)) * rate
        estimator, snapshots = self._estimator(own_offset), max(part.frames * cells.AMONG, 1)
        result = estimator.from_covariance(part.covariance, snapshots)
        strongest = result.snr_db.max(initial=-np.inf)
        firm = result.snr_db >= min(_FAINTEST_DB, strongest)
        judged = self._recounted(result, firm, part.covariance, snapshots, own_offset) or result
        if judged.status == Status.NO_SIGNAL:
            return None
        # What is left of a DC that wanders is no wavefront.
        constant = part.tone and abs(offset) < rate / bins and not self._keep_dc
        crack = part.unsteady and part.width < bins / 4
        faintest = _FAINTEST_DB if judged.status == Status.OK else _FAINTEST_DOUBTED_DB
        if ((constant or crack) and judged.status != Status.OK) or (
            not part.tone and result.count and strongest < faintest
        ):
            return None
        own = firm & heard.own(result, estimator.array, self._whitener)
        if result.count and not own.any():
            return None
        if (fault := self._calibration_fault(estimator, part, snapshots)) is not None:
            judged = result._mismatched([0], fault.code)
        return Transmission(
            part.start,
            part.end,
            float(offset),
            float(bandwidth),
            None if self._frequency is None else float(self._frequency + offset),
            judged.status,
            judged.reason,
            result.angles[own],
            result.std[own],
            result.systematic_std[own],
            result.snr_db[own],
            None if result.polarization is None else result.polarization[own],
            judged.aliases,
            result.dead_channels,
            round(part.clipped, 4),
            snapshots,
            heard.continues,
        )

    def _calibration_fault(
        self, estimator: Estimator, part: Part, snapshots: float
    ) -> Reason | None:
        array, bins = estimator.array, self.slicer.bins
        cycles, reading = (
            bin_cycles(bins, part.centroid),
            getattr(array.calibration, "reading", None),
        )
        if reading is not None and not reading.covers((cycles - 1 / bins, cycles + 1 / bins)):
            return Reason.BAND
        watched = can_slip(array, self._frequency, self._scanner.sample_rate)
        if watched and slipped_at(
            cycles, array, part.covariance, snapshots, estimator.from_covariance
        ):
            return Reason.SLIP
        return None


def _order(row: Transmission) -> tuple[float, float]:
    return round(row.start, 2), row.offset


def scan(recording: Recording, **options: Any) -> list[Transmission]:
    """Find every transmission in a recording, with its time, its band and its bearings, in the
    order of their starts. It takes the options of `Scanner`."""
    return sorted(Scanner(recording, **options), key=_order)

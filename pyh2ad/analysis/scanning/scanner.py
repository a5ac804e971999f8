"""A recording's transmissions, as they end."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyh2ad import _scan
from pyh2ad.analysis.batch import Batch
from pyh2ad.analysis.recording import Recording
from pyh2ad.analysis.scanning import cells, noise
from pyh2ad.analysis.scanning.cells import Chunk, Slicer, bin_cycles
from pyh2ad.analysis.scanning.heard import Heard
from pyh2ad.analysis.scanning.judging import Grid, Judge
from pyh2ad.analysis.scanning.rows import Transmission
from pyh2ad.base.checks import Complexes, positive_number
from pyh2ad.estimation.estimator import Estimator
from pyh2ad.recordings.contents import warn
from pyh2ad.sensors.sensor import Sensor

PIPE_SECONDS = 10.0
_READ_SAMPLES = 1 << 20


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
    """(slices, bins): the source that stands out most in each cell, or 0."""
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
        runs = self.recording.runs(max(_READ_SAMPLES // self.recording.channels, 1))
        scanned = invalid = 0.0
        for (frequency, array), batches in groupby(runs, lambda run: (run.frequency, run.array)):
            stretch = _Stretch(self, array, frequency)
            for batch in batches:
                self.snapshots += batch.raw.shape[2]
                yield from stretch.add(batch)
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

    def __init__(self, scanner: Scanner, array: Sensor, frequency: float | None) -> None:
        self._scanner, self._array, self._frequency = scanner, array, frequency
        keep_dc, full_scale = bool(scanner.options.get("keep_dc")), scanner.options["full_scale"]
        self.slicer = Slicer(scanner.sample_rate, array.channels, keep_dc, full_scale)
        self.seconds = 0.0
        self._follower: _scan.Follower | None = None
        self._whitener: Complexes = np.zeros((0, array.channels), np.complex128)
        self._judge = Judge(scanner.recording, array, frequency, scanner.options)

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
        whitener = noise.whitener(chunk.cells, self._judge.estimator)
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
        grid = Grid(self._scanner.sample_rate, self.slicer.bins, self._whitener)
        heard = [
            Found(row, source.label)
            for source in (Heard(**fields) for fields in finished)
            for part in source.parts()
            if (row := self._judge.row(source, part, grid)) is not None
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


def _order(row: Transmission) -> tuple[float, float]:
    return round(row.start, 2), row.offset


def scan(recording: Recording, **options: Any) -> list[Transmission]:
    """Find every transmission in a recording, with its time, its band and its bearings, in the
    order of their starts. It takes the options of `Scanner`."""
    return sorted(Scanner(recording, **options), key=_order)

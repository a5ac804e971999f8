"""A stream of samples as cells: the covariance of each FFT bin over each slice of time."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyh2ad import _scan
from pyh2ad.base import isa
from pyh2ad.base.checks import Reals
from pyh2ad.base.samples import Samples, as_pairs
from pyh2ad.estimation.clipping import INT16_RAIL

BIN_HERTZ = 2400
"""A fifth of a narrow voice channel. A slice then lasts 13 ms."""
CHUNK_SLICES = 8
LEAST_FRAMES = 4
LEAST_SNAPSHOTS = (LEAST_FRAMES + 1) * _scan.LEAST_BINS // 2
_LEAST_WANTED, _MOST_BINS = 64, 1 << 14
_MOST_ENTRIES = 1 << 20
"""Of a slice's covariances, which bounds the memory for an array of many channels."""

# A Hann window, half overlapped, makes cells alike. A frame of noise counts for one over the sum of
# its squared correlations: with its own bin's other frames, or with those of all bins.
ALONE = 1 / (1 + 2 / 36)
AMONG = 9 / 19


def bin_count(sample_rate: float, channels: int, snapshots: float = math.inf) -> int:
    """A power of two. A short recording has fewer, so that it fills a slice."""
    wanted = max(sample_rate / BIN_HERTZ * math.sqrt(2), _LEAST_WANTED)
    most = min(wanted, _MOST_BINS, _MOST_ENTRIES / channels**2, 2 * snapshots / (_scan.FRAMES + 1))
    return 1 << int(math.log2(max(most, _scan.LEAST_BINS)))


def bin_cycles(bins: int, places: Any) -> Any:
    """The frequency, in cycles a snapshot, of these bins or places between them."""
    return (places + 0.5) / bins - 0.5


def _window(bins: int) -> NDArray[np.float32]:
    """Hann's, turned so that the FFT's first point is the lowest bin: real and imaginary."""
    steps = np.arange(bins)
    window = np.sin(np.pi * steps / bins) ** 2 * np.exp(-2j * np.pi * bin_cycles(bins, 0) * steps)
    return np.array([window.real, window.imag], np.float32) / np.float32(math.sqrt(bins))


class Chunk(NamedTuple):
    """Successive slices. Each array has one row a slice."""

    cells: NDArray[np.complex64]
    """(slices, bins, channels, channels), summed over the frames."""
    steps: NDArray[np.float32]
    """(slices, bins, steps): the power in each part of a slice."""
    frames: NDArray[np.int32]
    starts: Reals
    ends: Reals
    clipped: Reals
    steady: Reals
    """The share of the frames that count, where the whole band's level is not steady."""


class _Piece(NamedTuple):
    samples: Samples
    place: int
    time: float

    @property
    def end(self) -> int:
        return self.place + int(self.samples.shape[1])


class Slicer:
    """Takes the samples of one receiver's setting. Captures are joined, whatever lies between them:
    a step in every channel at once keeps each source's signature."""

    def __init__(
        self, sample_rate: float, channels: int, keep_dc: bool, full_scale: float | None
    ) -> None:
        self._full_scale = full_scale
        self._rate, self._channels, self._keep_dc = sample_rate, channels, keep_dc
        self.bins = bin_count(sample_rate, channels)
        self.invalid = 0.0
        """The seconds that held NaN or infinity."""
        self._pieces: deque[_Piece] = deque()
        self._place = self._end = 0
        self._bank: _scan.FilterBank | None = None
        self._scale: float | None = None

    def add(self, samples: Samples, time: float) -> Iterator[Chunk]:
        """`samples` has the channels along its first axis, and starts at `time` seconds."""
        self._pieces.append(_Piece(as_pairs(self._single(samples)), self._end, time))
        self._end = self._pieces[-1].end
        while self._frames_held() >= CHUNK_SLICES * _scan.FRAMES:
            yield self._chunk([_scan.FRAMES] * CHUNK_SLICES)

    def finish(self) -> Iterator[Chunk]:
        if self._bank is None:
            self.bins = bin_count(self._rate, self._channels, self._end)
        whole, rest = divmod(max(self._frames_held(), 0), _scan.FRAMES)
        if frames := [_scan.FRAMES] * whole + [rest] * (rest >= LEAST_FRAMES):
            yield self._chunk(frames)

    def _frames_held(self) -> int:
        return 2 * (self._end - self._place) // self.bins - 1

    def _single(self, samples: Samples) -> Samples:
        """In single precision, at a scale whose squares that holds."""
        if samples.dtype.kind != "c":
            return samples
        if self._scale is None:
            sizes = np.abs(samples[:, :: samples.shape[1] // 256 + 1])
            if largest := float(sizes.max(where=np.isfinite(sizes), initial=0)):
                self._scale = 1.0 if 1e-6 < largest < 1e6 else 1 / largest
        with np.errstate(invalid="ignore", over="ignore"):
            scaled = samples if self._scale in (None, 1.0) else samples * self._scale
            return scaled.astype(np.complex64, copy=False)

    def _take(self, first: int, end: int) -> Samples:
        while self._pieces[0].end <= first:
            self._pieces.popleft()
        parts = []
        for piece in self._pieces:
            if piece.place >= end:
                break
            parts.append(piece.samples[:, max(first - piece.place, 0) : end - piece.place])
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def _time(self, place: int) -> float:
        piece = next(piece for piece in self._pieces if place <= piece.end)
        return piece.time + (place - piece.place) / self._rate

    def _chunk(self, frames: list[int]) -> Chunk:
        bins, channels, hop = self.bins, self._channels, self.bins // 2
        if self._bank is None:
            self._bank = _scan.FilterBank(isa.code(), channels, self._keep_dc, _window(bins))
        cells = np.empty((len(frames), bins, channels, channels), np.complex64)
        steps = np.empty((len(frames), bins, _scan.STEPS), np.float32)
        starts, ends, clipped, steady = np.empty((4, len(frames)))
        for index, count in enumerate(frames):
            first, end = self._place, self._place + (count + 1) * hop
            pairs = self._take(first, end)
            rail = self._full_scale or (INT16_RAIL if pairs.dtype == np.int16 else math.inf)
            rail *= self._scale or 1
            clipped[index], steady[index] = self._bank.cells(
                pairs, rail, cells[index], steps[index]
            )
            starts[index], ends[index] = self._time(first + hop // 2), self._time(end - hop // 2)
            self._place = end - hop
        invalid = ~np.isfinite(steps).all(axis=(1, 2))
        cells[invalid] = steps[invalid] = 0
        steady[invalid] = 1
        self.invalid += float((ends - starts)[invalid].sum())
        return Chunk(cells, steps, np.array(frames, np.int32), starts, ends, clipped, steady)

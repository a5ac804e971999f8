"""Samples in any stored type and order, read as the blocks that estimators take."""

import cmath
import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from pyh2ad.base.samples import Samples, as_complex, as_pairs, cut, end_to_end
from pyh2ad.recordings.side_by_side import mapped_rows
from pyh2ad.recordings.storage import Mapped, Region, Stored


class SampleSource(Protocol):
    @property
    def channels(self) -> int: ...
    def read(self, start: int, blocks: int, snapshots: int, /) -> Samples:
        """Blocks that follow one another from snapshot `start`. The caller checks the range."""


class Axes(NamedTuple):
    """Which axis of a stored array is which; None for one that it lacks."""

    blocks: int | None
    channels: int | None
    snapshots: int | None
    pairs: int | None = None


def _decode_pairs(pairs: NDArray[Any], half_step: bool) -> Samples:
    kind, size = pairs.dtype.kind, pairs.dtype.itemsize
    if kind == "f" or size > 2:
        precision = np.float32 if kind == "f" and size <= 4 else np.float64
        numbers: NDArray[Any] = pairs.astype(precision, copy=False)
        if kind == "u":
            numbers = numbers - 2.0 ** (8 * size - 1)
        if numbers.strides[-1] != numbers.itemsize:
            numbers = np.ascontiguousarray(numbers)
        return numbers.view(f"c{2 * numbers.itemsize}")[..., 0]
    # Left-justified like any ADC's, so that clipping is still seen.
    words = pairs.astype(np.int16, copy=False)
    if size == 1:
        words *= 256
    if kind == "u":
        words ^= np.int16(-0x8000 + 0x80 * half_step)
    return words


def _decode(values: NDArray[Any], half_step: bool) -> Samples:
    """complex64, complex128 or int16 pairs, aligned and in this machine's byte order."""
    if fields := iq_fields(values.dtype):
        part = values.dtype[0]
        if values.dtype == np.dtype([(name, part) for name in fields]):
            values = values[..., None].view(part)
        else:
            values = np.stack([values[name] for name in fields], axis=-1)
    if values.dtype.kind == "c":
        values = values.astype(np.complex64 if values.itemsize == 8 else np.complex128, copy=False)
    else:
        values = _decode_pairs(values, half_step)
    return values if values.flags.aligned else values.copy("K")


def iq_fields(dtype: np.dtype[Any]) -> tuple[str, str] | None:
    """The names of I and Q, if this is a record of two real numbers."""
    names = dtype.names or ()
    if len(names) != 2 or any(dtype[name].kind not in "iuf" for name in names):
        return None
    swapped = names[0].lower() in ("q", "im", "imag") or names[1].lower() == "r"
    return (names[1], names[0]) if swapped else (names[0], names[1])


@dataclass(frozen=True)
class StoredSource:
    """`half_step` puts the zero of unsigned bytes at 127.5, and not at 128."""

    stored: Stored
    axes: Axes
    half_step: bool = False

    def length(self, axis: int | None) -> int:
        return 1 if axis is None else self.stored.shape[axis]

    @property
    def channels(self) -> int:
        return self.length(self.axes.channels)

    def read(self, start: int, blocks: int, snapshots: int) -> Samples:
        count = blocks * snapshots
        if self.axes.blocks is None:
            run: Samples = self._slice(snapshots=slice(start, start + count))[0]
        else:
            own = self.length(self.axes.snapshots)
            whole = self._slice(blocks=slice(start // own, -(-(start + count) // own)))
            if snapshots == own and start % own == 0:
                return whole
            run = end_to_end(whole)[:, start % own :][:, :count]
        return cut(run, blocks)

    def bare_run(self, start: int, like: Samples) -> Region | None:
        """Its bytes from `start`, if the file is just one channel, in the type of `like`."""
        stored = self.stored
        if not isinstance(stored, Mapped) or stored.fortran or self.channels > 1:
            return None
        if self.axes.blocks is not None or stored.dtype not in (like.dtype, like.real.dtype):
            return None
        region = stored.locate().trimmed(start * like[0, 0, 0].nbytes)
        return None if region.offset % like.real.itemsize else region

    def _slice(self, **parts: slice) -> Samples:
        index = [slice(None)] * len(self.stored.shape)
        for name, part in parts.items():
            if (axis := getattr(self.axes, name)) is not None:
                index[axis] = part
        values = self.stored[tuple(index)].transpose([a for a in self.axes if a is not None])
        spread = tuple(None if axis is None else slice(None) for axis in self.axes[:3])
        return _decode(values[spread], self.half_step)


def interleaved(
    region: Region, component: np.dtype[Any], channels: int
) -> tuple[StoredSource, int, int]:
    """I and Q of each channel in turn: the source, its snapshots, and the bytes left over."""
    snapshots, spare = divmod(region.size, 2 * channels * component.itemsize)
    stored = Mapped(lambda: region, (snapshots, channels, 2), component)
    return StoredSource(stored, Axes(None, 1, 0, 2)), snapshots, spare


@dataclass(frozen=True)
class Shifted:
    """A source whose first snapshot is the recording's number `origin`."""

    source: SampleSource
    origin: int

    @property
    def channels(self) -> int:
        return self.source.channels

    def read(self, start: int, blocks: int, snapshots: int) -> Samples:
        return self.source.read(start - self.origin, blocks, snapshots)


def copy_of(source: SampleSource, start: int, snapshots: int) -> SampleSource:
    values = as_pairs(source.read(start, 1, snapshots)[0]).copy()
    return Shifted(StoredSource(values, Axes(None, 0, 1, 2)), start)


@dataclass(frozen=True)
class Joined:
    """Sources one after another. Each serves from its start to the next one's."""

    parts: Sequence[SampleSource]
    starts: Sequence[int]

    @property
    def channels(self) -> int:
        return self.parts[0].channels

    def read(self, start: int, blocks: int, snapshots: int) -> Samples:
        end = start + blocks * snapshots
        first, last = (bisect_right(self.starts, at) - 1 for at in (start, end - 1))
        if first == last:
            return self.parts[first].read(start, blocks, snapshots)
        edges = pairwise([start, *self.starts[first + 1 : last + 1], end])
        pieces = [
            part.read(begin, 1, stop - begin)[0]
            for part, (begin, stop) in zip(self.parts[first : last + 1], edges, strict=True)
        ]
        run = np.concatenate(pieces, axis=1)
        return cut(run, blocks)


@dataclass(frozen=True)
class Stack:
    """The channels of several sources, each turned back by its phase offset in degrees."""

    parts: Sequence[SampleSource]
    phase_offsets: Sequence[float] = ()

    @property
    def channels(self) -> int:
        return sum(part.channels for part in self.parts)

    @cached_property
    def _like(self) -> Samples | None:
        """One sample, if each part is a file of them."""
        if any(self.phase_offsets) or not all(isinstance(p, StoredSource) for p in self.parts):
            return None
        return self.parts[0].read(0, 1, 1).copy()

    def read(self, start: int, blocks: int, snapshots: int) -> Samples:
        if (rows := self._mapped(start, blocks, snapshots)) is not None:
            return rows.swapaxes(0, 1)
        pieces = [self._turned(index, start, blocks, snapshots) for index in range(len(self.parts))]
        if len({piece.dtype for piece in pieces}) > 1:
            raise ValueError("the channels' files differ in their type of sample")
        return np.concatenate([piece.swapaxes(0, 1) for piece in pieces]).swapaxes(0, 1)

    def _mapped(self, start: int, blocks: int, snapshots: int) -> Samples | None:
        if (like := self._like) is None:
            return None
        runs = [cast(StoredSource, part).bare_run(start, like) for part in self.parts]
        regions = [run for run in runs if run is not None]
        size = blocks * snapshots * like[0, 0, 0].nbytes
        if len(regions) < len(runs) or (rows := mapped_rows(regions, size)) is None:
            return None
        return rows.view(like.dtype).reshape(len(runs), blocks, snapshots, *like.shape[3:])

    def _turned(self, index: int, start: int, blocks: int, snapshots: int) -> Samples:
        piece = self.parts[index].read(start, blocks, snapshots)
        if not any(self.phase_offsets):
            return piece
        return as_complex(piece) * cmath.rect(1, -math.radians(self.phase_offsets[index]))

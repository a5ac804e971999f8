"""A recording with its channels' delays undone, as far as they are whole samples."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from pyh2ad.base.samples import Samples, cut, staggered
from pyh2ad.recordings.contents import Capture, Contents, unbroken
from pyh2ad.recordings.samples import SampleSource


@dataclass(frozen=True)
class _Staggered:
    source: SampleSource
    lateness: Sequence[int]

    @property
    def channels(self) -> int:
        return self.source.channels

    def read(self, start: int, blocks: int, snapshots: int) -> Samples:
        whole = self.source.read(start, 1, blocks * snapshots + max(self.lateness))
        return cut(staggered(whole, self.lateness)[0], blocks)


def with_shifts(contents: Contents, channels: Sequence[int], shifts: Sequence[int]) -> Contents:
    """Each of these channels is read that many snapshots later, so every capture ends sooner."""
    lateness = np.zeros(contents.channels, np.intp)
    lateness[list(channels)] = shifts
    if not (span := max(shifts)):
        return contents
    captures: Iterable[Capture] = contents.captures
    if contents.arriving is not None:
        captures = _overlapped(chain(captures, contents.arriving), span, contents.sample_rate)
    shortened = (
        c._replace(source=_Staggered(c.source, lateness.tolist()), snapshots=c.snapshots - span)
        for c in captures
        if c.snapshots > span
    )
    if (first := next(shortened, None)) is None:
        raise ValueError(f"it is no longer than the calibration's delays, {span:,} snapshots")
    if contents.arriving is not None:
        return replace(contents, captures=[first], arriving=shortened)
    kept = [first, *shortened]
    longest = max(capture.snapshots for capture in kept)
    return replace(
        contents,
        captures=kept,
        block_length=contents.block_length and min(contents.block_length, longest),
        declared=contents.declared and contents.declared - span,
    )


def _overlapped(pieces: Iterable[Capture], span: int, rate: float | None) -> Iterator[Capture]:
    """Each piece of a pipe, behind the end of the one that led to it."""
    held: list[Capture] = []
    for piece in pieces:
        joined = unbroken([*held, piece], rate)[-1]
        yield joined
        held = [joined.tail(min(span, joined.snapshots), rate)]

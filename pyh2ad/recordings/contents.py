"""What each format's reader is asked, and what it answers."""

import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from pyh2ad.base.checks import Reals
from pyh2ad.recordings.samples import Joined, SampleSource, copy_of


class RecordingWarning(UserWarning):
    """Part of a recording could not be used, or it is read in a way that may surprise."""


def warn(message: str) -> None:
    warnings.warn(message, RecordingWarning, stacklevel=2)


@contextmanager
def damaged(kind: str, *also: type[Exception]) -> Iterator[None]:
    """Turn a library's complaint about a file into one that says what it means for the user."""
    failures: tuple[type[Exception], ...] = (EOFError, zlib.error, *also)
    try:
        yield
    except failures as error:
        raise ValueError(f"it is damaged, cut short or not {kind} ({error})") from error


@dataclass(frozen=True)
class Request:
    """What the user knows of a file that does not describe itself."""

    channels: int | None = None
    """How many the file should hold."""
    least_channels: int = 0
    """If some are to be selected, the file may hold any number from this one up."""
    variable: str | None = None
    channel_axis: int | None = None
    datatype: str | None = None
    frame_length: int | None = None
    iq: str | None = None
    """The order of I and Q among real columns."""
    noise_source: bool | None = False
    """Read what it has of the receiver's own calibration signal: first of all (True), for want of
    anything else (None), or never (False)."""
    looks: int = 1
    """Of one estimate. A NumPy batch may have an axis of them."""


class RecordedTruth(NamedTuple):
    """The sources' directions at a capture's first snapshot, and their change each snapshot."""

    angles: Reals
    rate: Reals | None = None


class Setting(NamedTuple):
    """What must not change within a block."""

    frequency: float | None = None
    phases_rad: tuple[float, ...] | None = None
    gain_db: float | None = None
    geometry: tuple[tuple[float, float, float], ...] | None = None
    """Each channel's place in metres."""


class Capture(NamedTuple):
    """An unbroken run of snapshots."""

    source: SampleSource
    start: int
    snapshots: int
    setting: Setting = Setting()
    time: float | None = None
    """Seconds after the first capture."""
    number: int | None = None
    """Its first block's, where the recorder counted blocks that it dropped."""
    truth: RecordedTruth | None = None
    bearing: tuple[float, float] | None = None
    """The truth as SigMF's clockwise azimuth and its elevation."""

    @property
    def end(self) -> int:
        return self.start + self.snapshots

    def leads_to(self, other: "Capture", sample_rate: float | None) -> bool:
        """Whether the other goes on from its last snapshot, with nothing changed or lost."""
        if (self.end, self.setting) != (other.start, other.setting):
            return False
        if self.time is None or other.time is None or sample_rate is None:
            return True
        return abs((other.time - self.time) * sample_rate - self.snapshots) < 0.5

    def part(self, first: int, snapshots: int, sample_rate: float | None) -> "Capture":
        time = self.time
        if time is not None and sample_rate is not None:
            time += first / sample_rate
        return self._replace(start=self.start + first, snapshots=snapshots, time=time, truth=None)

    def tail(self, snapshots: int, sample_rate: float | None) -> "Capture":
        """Its last snapshots, in memory of their own."""
        last = self.part(self.snapshots - snapshots, snapshots, sample_rate)
        return last._replace(source=copy_of(self.source, last.start, snapshots))


def unbroken(captures: Iterable[Capture], sample_rate: float | None) -> list[Capture]:
    """Each run of captures that lead to one another, as one."""
    runs: list[list[Capture]] = []
    for capture in captures:
        if runs and runs[-1][-1].leads_to(capture, sample_rate):
            runs[-1].append(capture)
        else:
            runs.append([capture])
    return [
        run[0]._replace(
            source=Joined([part.source for part in run], [part.start for part in run]),
            snapshots=run[-1].end - run[0].start,
        )
        if len(run) > 1
        else run[0]
        for run in runs
    ]


def warn_of_lengths(snapshots: int) -> None:
    warn(f"the channels differ in length, so only the first {snapshots:,} snapshots are read")


def warn_of_spare(snapshots: int) -> None:
    if snapshots:
        warn(f"{snapshots:,} snapshots are left out, since they do not fill a whole block")


def in_blocks(
    pieces: Iterable[Capture], length: int, sample_rate: float | None
) -> Iterator[Capture]:
    """A pipe's pieces, each begun with what the last one's blocks left over. Each holds a block,
    unless it is the only one."""
    held: list[Capture] = []
    spare, filled = 0, False
    for piece in pieces:
        *broken, capture = unbroken([*held, piece], sample_rate)
        spare += sum(part.snapshots for part in broken)
        if capture.snapshots >= length:
            filled = True
            yield capture
        rest = capture.snapshots % length
        held = [capture.tail(rest, sample_rate)] if rest else []
    if filled:
        warn_of_spare(spare + sum(part.snapshots for part in held))
    else:
        yield from held


@dataclass(frozen=True)
class Contents:
    captures: list[Capture]
    description: str
    block_length: int | None = None
    declared: int | None = None
    """The snapshots that a header promises, if the file has fewer or they are yet to come."""
    sample_rate: float | None = None
    array: dict[str, Any] | None = None
    """As an array file's table, without phases."""
    noise_bandwidth: float | None = None
    estimator: dict[str, Any] | None = None
    """The options with which the recorder estimated."""
    noise_source: bool = False
    """The captures are of the receiver's own calibration signal."""
    looks: int | None = None
    """The successive blocks that are the looks of one estimate."""
    narrowband: bool = False
    """A model made the samples, with no delays across the array."""
    arriving: Iterator[Capture] | None = None
    """From a pipe: those that follow `captures`, which are only the first to have come."""
    stop: Callable[[], None] = lambda: None
    """Ends a pipe here."""
    kept: object = None
    """What must last as long as the captures do."""

    @property
    def channels(self) -> int:
        return self.captures[0].source.channels

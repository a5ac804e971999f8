"""What each format's reader is asked, and what it answers."""

import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from pyh2ad.base.checks import Reals
from pyh2ad.recordings.samples import SampleSource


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


@dataclass(frozen=True)
class Contents:
    captures: list[Capture]
    description: str
    block_length: int | None = None
    declared: int | None = None
    """The snapshots that a header promises, if the file has fewer."""
    sample_rate: float | None = None
    array: dict[str, Any] | None = None
    """As an array file's table, without phases."""
    noise_bandwidth: float | None = None
    estimator: dict[str, Any] | None = None
    """The options with which the recorder estimated."""

    @property
    def channels(self) -> int:
        return self.captures[0].source.channels

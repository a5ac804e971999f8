"""Files of bare I and Q, whose type the user or the extension states."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pyh2ad.recordings import misread
from pyh2ad.recordings.contents import Capture, Contents, Request, warn
from pyh2ad.recordings.pipes import Pipe
from pyh2ad.recordings.samples import Axes, Shifted, Stack, StoredSource
from pyh2ad.recordings.storage import Mapped, Region, Stored

# A pipe's samples wait this long for more to join them. The first, from which the noise is
# measured, wait longer.
_PATIENCE_S, _FIRST_PATIENCE_S = 0.05, 0.5
_PIECE_BYTES = 4 << 20

_COMPONENTS = ("f64", "f32", "i32", "i16", "i8", "u32", "u16", "u8")
# What NumPy, GNU Radio, UHD and SoapySDR call SigMF's types.
_OTHER_NAMES = {
    "cf64": ("complex128", "fc64", "float64"),
    "cf32": ("complex64", "fc32", "float32", "cfile"),
    "ci32": ("int32", "cs32", "sc32"),
    "ci16": ("int16", "cs16", "sc16"),
    "ci8": ("int8", "cs8", "sc8"),
    "cu8": ("uint8",),
}
NAMES = {f"c{component}": f"c{component}" for component in _COMPONENTS} | {
    other: name for name, others in _OTHER_NAMES.items() for other in others
}


def component_type(datatype: str) -> np.dtype[Any]:
    """The type of I and of Q. It is little-endian unless the name ends in _be."""
    name, _, order = datatype.lower().partition("_")
    if re.fullmatch(r"r[fiu]\d+", name):
        raise ValueError(f"its samples are real-valued ({datatype}), so they carry no phase")
    if name not in NAMES or order not in ("", "le", "be"):
        known = ", ".join(f"c{component}" for component in _COMPONENTS)
        raise ValueError(f"unknown datatype {datatype!r}: use {known}, with _be if big-endian")
    kind, bits = NAMES[name][1], int(NAMES[name][2:])
    return np.dtype(f"{'>' if order == 'be' else '<'}{kind}{bits // 8}")


def stated_type(path: Path, request: Request) -> str:
    datatype = request.datatype or path.suffix[1:].lower()
    if request.datatype is None and datatype not in NAMES:
        raise ValueError("a raw file does not say its type: give --datatype, such as cf32 or ci16")
    return datatype


class _Layout:
    """How bytes become samples. A unit is one snapshot, or one frame of channel after channel."""

    def __init__(self, path: Path, request: Request, size: int = 0) -> None:
        """`size` is the file's, which is one frame if it is stored channel after channel."""
        self.datatype = stated_type(path, request)
        if request.least_channels or request.channels is None:
            raise ValueError(
                "a raw file does not say how many channels it has: give --file-channels"
            )
        if request.channel_axis not in (None, 0, 1):
            raise ValueError("--channel-axis is 0 for channel after channel, or 1 for interleaved")
        if request.channel_axis == 1 and request.frame_length:
            raise ValueError("--frame-length is for channel after channel, not --channel-axis 1")
        self.channels, self.component = request.channels, component_type(self.datatype)
        self._assumed = request.channel_axis is None and request.frame_length is None
        snapshot = 2 * self.channels * self.component.itemsize
        self.frame = request.frame_length
        self.length = self.frame or 1
        if request.channel_axis == 0 and self.frame is None:
            if size % snapshot:
                raise ValueError(f"its {size:,} bytes are cut short, or they are not {self}")
            self.length = size // snapshot
        self.unit = self.length * snapshot

    def __str__(self) -> str:
        return f"{self.channels} channels of {self.datatype}"

    def source(self, store: Callable[[tuple[int, ...]], Stored], units: int) -> StoredSource:
        shape: tuple[int, ...] = (units, self.channels, 2)
        axes = Axes(None, 1, 0, 2)
        if self.frame is not None:
            shape, axes = (units, self.channels, self.length, 2), Axes(0, 1, 2, 3)
        elif self.length > 1:
            shape, axes = (self.channels, self.length, 2), Axes(None, 0, 1, 2)
        # Raw unsigned bytes come from an RTL-SDR, whose zero lies between two codes.
        return StoredSource(store(shape), axes, half_step=self.component == np.uint8)

    def in_memory(self, data: bytes, units: int) -> StoredSource:
        values = np.frombuffer(data, self.component, units * self.unit // self.component.itemsize)
        return self.source(values.reshape, units)

    def check(self, opening: bytes, size: int, source: StoredSource) -> None:
        if size < self.unit:
            what = "frame" if self.frame else "snapshot"
            raise ValueError(f"its {size} bytes are less than one {what} of {self}")
        misread.check_type(opening, self.component)
        if self._assumed:
            misread.check_interleaved(source, size // self.unit)

    def cut_short(self, name: object) -> None:
        what = "frame" if self.frame else "snapshot"
        warn(f"{name} ends within a {what}: it is cut short, or it is not {self}")

    def contents(self, first: Capture, arriving: Iterator[Capture] | None = None) -> Contents:
        description = f"raw {self.datatype}{', channel after channel' * (self.length > 1)}"
        return Contents([first], description, block_length=self.frame, arriving=arriving)


def read_raw(path: Path, request: Request) -> Contents:
    region = Region.whole(path)
    layout = _Layout(path, request, region.size)
    units, spare = divmod(region.size, layout.unit)
    source = layout.source(lambda shape: Mapped(lambda: region, shape, layout.component), units)
    layout.check(Region(path, 0, misread.OPENING_BYTES).read(), region.size, source)
    if spare:
        layout.cut_short(path)
    return layout.contents(Capture(source, 0, units * layout.length))


def read_raw_pipes(path: Path, pipes: Sequence[Pipe], request: Request) -> Contents:
    """Several pipes hold one channel each."""
    layout = _Layout(path, request)
    captures = _arriving(layout, pipes)
    return layout.contents(next(captures), captures)


def _arriving(layout: _Layout, pipes: Sequence[Pipe]) -> Iterator[Capture]:
    start = 0
    while True:
        patience = _PATIENCE_S if start else _FIRST_PATIENCE_S
        first = pipes[0].gather(layout.unit, _PIECE_BYTES // len(pipes), patience)
        pieces = [first, *(pipe.read(len(first)) for pipe in pipes[1:])]
        size = min(map(len, pieces))
        parts = [layout.in_memory(piece, size // layout.unit) for piece in pieces]
        if not start:
            layout.check(first[: misread.OPENING_BYTES], size, parts[0])
        if not (count := size // layout.unit * layout.length):
            break
        yield Capture(Shifted(Stack(parts) if parts[1:] else parts[0], start), start, count)
        start += count
    if size:
        layout.cut_short("the input")

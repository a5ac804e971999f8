"""A KrakenSDR's frames: a header of 1,024 bytes, and then complex64, channel after channel."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pyh2ad.base.tables import naming
from pyh2ad.recordings.contents import Capture, Contents, Request, Setting, unbroken, warn
from pyh2ad.recordings.pipes import Pipe
from pyh2ad.recordings.samples import Axes, Shifted, StoredSource
from pyh2ad.recordings.storage import Mapped, Region, Stored

DESCRIPTION = "KrakenSDR frames"

_FIELDS = {
    "sync": (0, "<u4"),
    "type": (4, "<u4"),
    "channels": (28, "<u4"),
    "frequency": (40, "<u8"),
    "sample_rate": (56, "<u8"),
    "snapshots": (64, "<u4"),
    "time_ms": (72, "<u8"),
    "index": (84, "<u4"),
    "bits": (100, "<u4"),
    "overdrive": (104, "<u4"),
    "delays_synced": (236, "<u4"),
    "phases_synced": (240, "<u4"),
    "noise_source": (248, "<u4"),
    "version": (1020, "<u4"),
}
_OFFSETS, _TYPES = zip(*_FIELDS.values(), strict=True)
_HEADER = np.dtype({"names": list(_FIELDS), "formats": _TYPES, "offsets": _OFFSETS})
_SYNC, _VERSION = 0x2BF7B95A, 7
_DATA_TYPE, _CALIBRATION_TYPE = 0, 3
_SAMPLE = np.dtype("<c8")
# The host stamps a frame when it gets it. Within this, a stamp does not show that any were lost.
_JITTER_S = 0.002

_DATA, _NOISE = "data", "noise-source"
_LOOSE_DATA, _LOOSE_NOISE = "unsynchronised data", "unsynchronised noise-source"

Header = dict[str, int]
Frame = tuple[Header, Stored]


def _header(data: bytes, place: int) -> Header:
    header = dict(zip(_FIELDS, np.frombuffer(data, _HEADER)[0].item(), strict=True))
    if header["sync"] != _SYNC:
        raise ValueError(f"it is damaged, or not KrakenSDR frames: none starts at byte {place:,}")
    if header["version"] > _VERSION:
        raise ValueError(
            f"its frames are of version {header['version']}, and this pyh2ad reads {_VERSION}"
        )
    if header["snapshots"] and header["bits"] != 32:
        raise ValueError(f"its samples have {header['bits']} bits, and not a KrakenSDR's 32")
    return header


def _frames(
    read: Callable[[int, int], bytes], load: Callable[[int, tuple[int, int]], Stored | None]
) -> Iterator[Frame]:
    """`read` gives bytes from a place, and `load` samples, or None if they are cut short."""
    place = 0
    while len(data := read(place, _HEADER.itemsize)) == _HEADER.itemsize:
        header = _header(data, place)
        shape = header["channels"], header["snapshots"]
        if (samples := load(place + len(data), shape)) is None:
            break
        yield header, samples
        place += len(data) + shape[0] * shape[1] * _SAMPLE.itemsize
    if data:
        warn("it is cut short within a frame, which is left out")


def _in_file(path: Path) -> Iterator[Frame]:
    whole = Region.whole(path)

    def load(place: int, shape: tuple[int, int]) -> Stored | None:
        if place + shape[0] * shape[1] * _SAMPLE.itemsize > whole.size:
            return None
        return Mapped(partial(whole.trimmed, place), shape, _SAMPLE)

    return _frames(lambda place, size: Region(path, place, size).read(), load)


def _in_pipe(pipe: Pipe) -> Iterator[Frame]:
    def load(_: int, shape: tuple[int, int]) -> Any:
        data = pipe.read(size := shape[0] * shape[1] * _SAMPLE.itemsize)
        return np.frombuffer(data, _SAMPLE).reshape(shape) if len(data) == size else None

    return _frames(lambda _, size: pipe.read(size), load)


def _kind(header: Header) -> str | None:
    synced = header["delays_synced"] and header["phases_synced"]
    if not (header["snapshots"] and header["channels"]):
        return None
    if header["type"] == _CALIBRATION_TYPE or header["noise_source"]:
        return _NOISE if synced else _LOOSE_NOISE
    if header["type"] == _DATA_TYPE:
        return _DATA if synced else _LOOSE_DATA
    return None


class _Timeline:
    """Gives each frame of one kind its place and its time, and counts the others."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.first: Header | None = None
        self._left_out: Counter[str] = Counter()
        self._overdriven = 0

    def captures(self, frames: Iterable[Frame]) -> Iterator[Capture]:
        start, time = 0, 0.0
        opening = last = None
        for header, samples in frames:
            opening = opening or header
            time = time if last is None else _time(opening, last, time, header)
            if (kind := _kind(header)) == self.kind:
                self._admit(header)
                source = Shifted(StoredSource(samples, Axes(None, 0, 1)), start)
                setting = Setting(float(header["frequency"]) or None)
                yield Capture(source, start, header["snapshots"], setting, time)
            elif kind is not None:
                self._left_out[kind] += 1
            start, last = start + header["snapshots"], header
        self._report()

    def _admit(self, header: Header) -> None:
        self.first = self.first or header
        for key in ("channels", "sample_rate"):
            if header[key] != self.first[key]:
                raise ValueError(
                    f"its frames differ in their {key.replace('_', ' ')}: {self.first[key]}, and "
                    f"then {header[key]}"
                )
        self._overdriven += bool(header["overdrive"])

    def _report(self) -> None:
        others = " and ".join(f"{count:,} {kind}" for kind, count in self._left_out.items())
        if self.first is None:
            raise ValueError(
                f"it has no synchronised {self.kind} frame{f', only {others}' * bool(others)}"
            )
        if others and self.kind == _DATA:
            warn(f"frames that are left out: {others}")
        if self._overdriven:
            warn(f"the ADC was overdriven in {self._overdriven:,} frames: lower the gain")


def _time(opening: Header, last: Header, last_time: float, header: Header) -> float:
    """Seconds after the opening frame: by the samples, unless frames were lost."""
    length = last["snapshots"] / last["sample_rate"] if last["sample_rate"] else 0.0
    counted = header["index"] - last["index"]
    if counted == 1 and last["snapshots"]:
        return last_time + length
    stamped = (header["time_ms"] - opening["time_ms"]) / 1000 if opening["time_ms"] else 0.0
    if stamped > last_time + length + _JITTER_S:
        return stamped
    return last_time + length * max(counted, 1)


def read_kraken(paths: Sequence[Path], request: Request) -> Contents:
    """Several files follow one another in time, since Kraken's recorder writes one a frame."""
    frames: list[Frame] = []
    for path in paths:
        with naming(path.name if len(paths) > 1 else None):
            frames += _in_file(path)
    if len(paths) > 1:
        frames.sort(key=lambda frame: frame[0]["time_ms"])
    kinds = {_kind(header) for header, _ in frames}
    # The radio moves its delays until it is synchronised, so earlier frames do not describe it.
    wanted = [kind for kind in (_NOISE, _LOOSE_NOISE) if request.noise_source and kind in kinds]
    timeline = _Timeline((*wanted, _DATA)[0])
    if timeline.kind == _LOOSE_NOISE:
        warn("its noise-source frames are unsynchronised, so they describe no synchronised data")
    return _contents(list(timeline.captures(frames)), timeline, None)


def read_kraken_pipe(pipe: Pipe, request: Request) -> Contents:
    timeline = _Timeline(_NOISE if request.noise_source else _DATA)
    captures = timeline.captures(_in_pipe(pipe))
    return _contents([next(captures)], timeline, captures)


def _contents(
    captures: list[Capture], timeline: _Timeline, arriving: Iterator[Capture] | None
) -> Contents:
    assert timeline.first is not None
    rate = float(timeline.first["sample_rate"]) or None
    return Contents(
        unbroken(captures, rate),
        DESCRIPTION,
        declared=None if arriving is None else captures[0].snapshots,
        sample_rate=rate,
        noise_source=timeline.kind != _DATA,
        arriving=arriving,
    )

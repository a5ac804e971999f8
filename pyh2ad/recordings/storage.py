"""Arrays that stay on disk, and are mapped a piece at a time."""

import math
import mmap
import shutil
import struct
import tempfile
import weakref
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from pyh2ad.base.ledger import note_input

_CHUNK_BYTES = 1 << 20
# Smaller members of a zip file are read through even if stored plainly, which checks their CRC.
_CHECKED_BYTES = 64 << 20
# A map may take megabytes around each run of a slice, so one of more runs is copied.
_MOST_MAPPED_RUNS = 8


class Stored(Protocol):
    """What NumPy's arrays, HDF5's datasets and `Mapped` have in common."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def __getitem__(self, index: Any, /) -> NDArray[Any]: ...


@dataclass(frozen=True)
class Region:
    """`size` bytes of a file, from `offset`."""

    file: "Path | _Temporary"
    offset: int
    size: int

    @classmethod
    def whole(cls, path: Path) -> Self:
        note_input(path)
        return cls(path, 0, path.stat().st_size)

    def trimmed(self, head: int, tail: int = 0) -> Self:
        return replace(self, offset=self.offset + head, size=max(self.size - head - tail, 0))

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        file = self.file
        with file.open("rb") if isinstance(file, Path) else nullcontext(file.stream) as stream:
            stream.seek(self.offset)
            yield stream

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read(self.size)

    def fill(self, rows: NDArray[Any], step: int = 0) -> None:
        """Read straight into each row, from places that are `step` bytes apart."""
        with self.open() as stream:
            for count, row in enumerate(rows):
                stream.seek(self.offset + count * step)
                if stream.readinto(row) < row.nbytes:  # type: ignore[attr-defined]
                    raise ValueError("the file was cut short while it was being read")


class _Temporary:
    """A file with no name, which not even a kill leaves behind."""

    def __init__(self) -> None:
        self.stream = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.stream.close)


def spool(chunks: Iterable[bytes]) -> Region:
    """Put what cannot be mapped where it lies in a temporary file, and not in memory."""
    file = _Temporary()
    file.stream.writelines(chunks)
    file.stream.flush()
    return Region(file, 0, file.stream.tell())


def spooled_file(chunks: Iterable[bytes]) -> tuple[Path, Region]:
    """For a reader that needs a name, which holds for as long as the region is kept."""
    region = spool(chunks)
    with region.open() as stream:
        return Path(f"/dev/fd/{stream.fileno()}"), region


def unpacked(stream: IO[bytes], size: int) -> Region:
    """An archive's member, whose header gives its `size`."""
    folder = tempfile.gettempdir()
    if size > shutil.disk_usage(folder).free:
        raise ValueError(f"unpacking needs {size:,} bytes, more than {folder} has: set TMPDIR")
    with stream:
        return spool(iter(partial(stream.read, _CHUNK_BYTES), b""))


def zip_member(path: Path, member: zipfile.ZipInfo) -> Region:
    plain = member.compress_type == zipfile.ZIP_STORED
    if not plain or member.file_size <= _CHECKED_BYTES:
        with zipfile.ZipFile(path) as archive, archive.open(member) as stream:
            if not plain:
                return unpacked(stream, member.file_size)
            while stream.read(_CHUNK_BYTES):
                pass
    # The data follows a local header of 30 bytes, which ends with two further lengths.
    lengths = struct.unpack("<HH", Region(path, member.header_offset + 26, 4).read())
    rest = Region.whole(path).trimmed(member.header_offset + 30 + sum(lengths))
    return replace(rest, size=min(rest.size, member.file_size))


@dataclass(frozen=True)
class Mapped:
    """An array in a region, which may be too short for it. Each slice has a map of its own: its
    pages leave the process when it does, so memory stays flat, and nothing is copied."""

    locate: Callable[[], Region]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    fortran: bool = False

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(
            self.dtype.itemsize * math.prod(self.shape[:i] if self.fortran else self.shape[i + 1 :])
            for i in range(len(self.shape))
        )

    def present(self, axis: int) -> int:
        """How many whole slices along `axis` the region holds."""
        missing = self.dtype.itemsize * math.prod(self.shape) - self.locate().size
        return max(self.shape[axis] - max(-(-missing // self.strides[axis]), 0), 0)

    def __getitem__(self, index: tuple[slice, ...]) -> NDArray[Any]:
        """At most one axis may be cut."""
        region = self.locate()
        spans = [range(length)[part] for length, part in zip(self.shape, index, strict=True)]
        shape, strides = [len(span) for span in spans], self.strides
        first = region.offset + sum(s.start * n for s, n in zip(spans, strides, strict=True))
        size = self.dtype.itemsize + sum((m - 1) * n for m, n in zip(shape, strides, strict=True))
        cut = next((axis for axis, m in enumerate(shape) if m != self.shape[axis]), 0)
        runs = math.prod(shape[cut + 1 :] if self.fortran else shape[:cut])
        if shape[cut] != self.shape[cut] and runs > _MOST_MAPPED_RUNS:
            return self._scattered(region.trimmed(first - region.offset), shape, cut)
        lead = first % mmap.ALLOCATIONGRANULARITY
        with region.open() as stream:
            pages = mmap.mmap(
                stream.fileno(), lead + size, access=mmap.ACCESS_READ, offset=first - lead
            )
        return np.ndarray(shape, self.dtype, pages, lead, strides)

    def _scattered(self, region: Region, shape: list[int], cut: int) -> NDArray[Any]:
        values = np.empty(shape, self.dtype, "F" if self.fortran else "C")
        runs = (values.T if self.fortran else values).reshape(-1).view(np.uint8)
        stride = self.strides[cut]
        region.fill(runs.reshape(-1, shape[cut] * stride), self.shape[cut] * stride)
        return values

"""Which reader a file needs."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pyh2ad.base.ledger import note_input
from pyh2ad.base.tables import naming
from pyh2ad.recordings import raw, sigmf_files
from pyh2ad.recordings.contents import Capture, Contents, Request, warn
from pyh2ad.recordings.matlab import read_mat
from pyh2ad.recordings.numpy_files import read_npy, read_npz
from pyh2ad.recordings.receiver import NO_ARRAY
from pyh2ad.recordings.samples import Stack
from pyh2ad.recordings.sigmf_reader import read_sigmf
from pyh2ad.recordings.text import read_csv

_READERS: dict[str, Callable[[Path, Request], Contents]] = {
    "npy": read_npy,
    "npz": read_npz,
    "mat": read_mat,
    "csv": read_csv,
    "raw": raw.read_raw,
}
_EXTENSIONS = {
    "sigmf": (sigmf_files.META, sigmf_files.DATA, sigmf_files.COLLECTION, *sigmf_files.ARCHIVES),
    "npy": (".npy",),
    "npz": (".npz",),
    "mat": (".mat",),
    "csv": (".csv", ".tsv", ".txt"),
    "raw": tuple(f".{name}" for name in raw.NAMES),
}
# The formats to which each of these applies.
_APPLIES = {
    "variable": ("npz", "mat", "sigmf"),
    "channel_axis": ("npy", "npz", "mat", "csv"),
    "datatype": ("raw",),
}


def existing(path: Path) -> Path:
    """A SigMF pair may be named without its extension."""
    if not path.exists() and (meta := Path(f"{path}{sigmf_files.META}")).exists():
        return meta
    if not path.exists():
        raise FileNotFoundError(f"{path}: there is no such file")
    if not path.is_file():
        raise ValueError(f"{path}: it is not a regular file")
    if not path.stat().st_size:
        raise ValueError(f"{path}: it is empty")
    note_input(path)
    return path


def _format(path: Path, request: Request, several: bool) -> str:
    for name, extensions in _EXTENSIONS.items():
        if path.name.lower().endswith(extensions):
            return name
    if request.datatype is None and not several:
        raise ValueError(
            f"unknown kind of file {path.suffix!r}: for raw I/Q give --datatype, such as cf32 or "
            f"ci16, or else --format ({', '.join(_EXTENSIONS)})"
        )
    return "raw"


def read_contents(paths: list[Path], format: str | None, request: Request) -> Contents:
    formats = {format or _format(path, request, len(paths) > 1) for path in paths}
    if len(formats) > 1:
        raise ValueError(f"the files are of different kinds: {', '.join(sorted(formats))}")
    format = formats.pop()
    if format not in _EXTENSIONS:
        raise ValueError(f"unknown format {format!r}: there are {', '.join(_EXTENSIONS)}")
    for name, formats_of in _APPLIES.items():
        if getattr(request, name) is not None and format not in formats_of:
            raise ValueError(f"--{name.replace('_', '-')} does not apply to a {format} file")
    if request.channels is None and format != "sigmf":
        raise ValueError(NO_ARRAY)
    if len(paths) > 1 and not request.least_channels:
        _check_order(paths)
    if format == "sigmf":
        return read_sigmf(paths, request)
    if len(paths) == 1:
        if format == "raw" and request.least_channels == request.channels:
            # The channels are only reordered.
            request = replace(request, least_channels=0)
        return _READERS[format](paths[0], request)
    return _one_a_channel(paths, format, request)


def _check_order(paths: list[Path]) -> None:
    names = [str(path) for path in paths]
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) for name in names]
    if names == sorted(names) and padded != sorted(padded):
        raise ValueError(
            "the files are in alphabetical order, which puts 10 before 2: list them in the order "
            "of their channels, as the shell does for ch{0..11}, or give --channels"
        )


def _one_a_channel(paths: list[Path], format: str, request: Request) -> Contents:
    parts = []
    for path in paths:
        one = replace(request, channels=1, least_channels=0)
        if format == "raw" and not path.name.lower().endswith(_EXTENSIONS["raw"]):
            # GNU Radio's file sink writes these unless it is told otherwise.
            one = replace(one, datatype=request.datatype or "cf32")
        with naming(path.name):
            parts.append(_READERS[format](path, one))
    captures = [part.captures[0] for part in parts]
    count = min(capture.snapshots for capture in captures)
    if any(capture.snapshots > count for capture in captures):
        warn(f"the channels differ in length, so only the first {count:,} snapshots are read")
    stack = Stack([capture.source for capture in captures])
    return Contents([Capture(stack, 0, count)], f"{len(paths)} files, {parts[0].description}")

"""Which reader a file needs."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pyh2ad.base.checks import require_known
from pyh2ad.base.ledger import note_input
from pyh2ad.base.tables import naming
from pyh2ad.recordings import raw, sigmf_files
from pyh2ad.recordings.contents import Capture, Contents, Request, warn_of_lengths
from pyh2ad.recordings.kraken import read_kraken, read_kraken_pipe
from pyh2ad.recordings.matlab import read_hdf5, read_mat
from pyh2ad.recordings.numpy_files import read_npy, read_npz
from pyh2ad.recordings.pipes import STDIN, Pipe, is_pipe
from pyh2ad.recordings.receiver import NO_ARRAY
from pyh2ad.recordings.samples import Stack
from pyh2ad.recordings.sigmf_reader import read_sigmf
from pyh2ad.recordings.storage import spooled_file
from pyh2ad.recordings.text import read_csv
from pyh2ad.recordings.wav import read_wav

_READERS: dict[str, Callable[[Path, Request], Contents]] = {
    "npy": read_npy,
    "npz": read_npz,
    "mat": read_mat,
    "hdf5": read_hdf5,
    "wav": read_wav,
    "csv": read_csv,
    "raw": raw.read_raw,
}
_EXTENSIONS = {
    "sigmf": (sigmf_files.META, sigmf_files.DATA, sigmf_files.COLLECTION, *sigmf_files.ARCHIVES),
    "iqf": (".iqf",),
    "npy": (".npy",),
    "npz": (".npz",),
    "mat": (".mat",),
    "hdf5": (".h5", ".hdf5", ".hdf", ".he5"),
    "wav": (".wav", ".w64", ".rf64"),
    "csv": (".csv", ".tsv", ".txt"),
    "raw": tuple(f".{name}" for name in raw.NAMES),
}
# The formats to which each of these applies.
_APPLIES = {
    "variable": ("npz", "mat", "hdf5", "sigmf"),
    "channel_axis": ("npy", "npz", "mat", "hdf5", "csv", "raw"),
    "iq": ("npy", "npz", "mat", "hdf5", "wav", "csv"),
    "datatype": ("raw",),
    "frame_length": ("raw",),
}


def existing(path: Path) -> Path:
    """A SigMF pair may be named without its extension."""
    if path == STDIN or (path.exists() and is_pipe(path)):
        return path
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
        what = "input" if is_pipe(path) else f"file {path.suffix!r}"
        raise ValueError(
            f"unknown kind of {what}: for raw I/Q give --datatype, such as cf32 or ci16, or else "
            f"--format ({', '.join(_EXTENSIONS)})"
        )
    return "raw"


def read_contents(paths: list[Path], format: str | None, request: Request) -> Contents:
    formats = {format or _format(path, request, len(paths) > 1) for path in paths}
    if len(formats) > 1:
        raise ValueError(f"the files are of different kinds: {', '.join(sorted(formats))}")
    format = formats.pop()
    require_known("format", format, _EXTENSIONS)
    for name, formats_of in _APPLIES.items():
        if getattr(request, name) is not None and format not in formats_of:
            raise ValueError(f"--{name.replace('_', '-')} does not apply to a {format} file")
    if request.channels is None and format != "sigmf":
        raise ValueError(NO_ARRAY)
    if format == "raw" and request.least_channels == request.channels and len(paths) == 1:
        # The channels are only reordered.
        request = replace(request, least_channels=0)
    if len(paths) > 1 and not request.least_channels and format != "iqf":
        _check_order(paths)
    if any(map(is_pipe, paths)):
        return _read_pipes(paths, format, request)
    return _read_files(paths, format, request)


def _read_files(paths: list[Path], format: str, request: Request) -> Contents:
    if format == "sigmf":
        return read_sigmf(paths, request)
    if format == "iqf":
        return read_kraken(paths, request)
    if len(paths) == 1:
        return _READERS[format](paths[0], request)
    return _one_a_channel(paths, format, request)


def _read_pipes(paths: list[Path], format: str, request: Request) -> Contents:
    if format == "sigmf" or (len(paths) > 1 and format != "raw"):
        raise ValueError(f"{'several ' * (format != 'sigmf')}{format} files cannot be piped in")
    pipes = [Pipe(path) for path in paths]
    if format == "iqf":
        contents = read_kraken_pipe(pipes[0], request)
    elif len(paths) > 1:
        contents = raw.read_raw_pipes(paths[0], pipes, _of_one_channel(paths[0], format, request))
    elif format == "raw" and (request.channel_axis != 0 or request.frame_length):
        contents = raw.read_raw_pipes(paths[0], pipes, request)
    else:
        # No block is whole until nearly all of it has come.
        name, region = spooled_file(pipes[0])
        if not region.size:
            raise ValueError("it is empty")
        if format == "raw":
            request = replace(request, datatype=raw.stated_type(paths[0], request))
        return replace(_READERS[format](name, request), kept=region)

    def stop() -> None:
        for pipe in pipes:
            pipe.stop()

    return replace(contents, stop=stop)


def _check_order(paths: list[Path]) -> None:
    names = [str(path) for path in paths]
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) for name in names]
    if names == sorted(names) and padded != sorted(padded):
        raise ValueError(
            "the files are in alphabetical order, which puts 10 before 2: list them in the order "
            "of their channels, as the shell does for ch{0..11}, or give --channels"
        )


def _of_one_channel(path: Path, format: str, request: Request) -> Request:
    one = replace(request, channels=1, least_channels=0)
    if format == "raw" and not path.name.lower().endswith(_EXTENSIONS["raw"]):
        # GNU Radio's file sink writes these unless it is told otherwise.
        return replace(one, datatype=request.datatype or "cf32")
    return one


def _one_a_channel(paths: list[Path], format: str, request: Request) -> Contents:
    parts = []
    for path in paths:
        with naming(path.name):
            parts.append(_READERS[format](path, _of_one_channel(path, format, request)))
    captures = [part.captures[0] for part in parts]
    count = min(capture.snapshots for capture in captures)
    if any(capture.snapshots > count for capture in captures):
        warn_of_lengths(count)
    if len({part.sample_rate for part in parts}) > 1:
        raise ValueError("the files have different sample rates")
    stack = Stack([capture.source for capture in captures])
    description = f"{len(paths)} files, {parts[0].description}"
    return Contents([Capture(stack, 0, count)], description, sample_rate=parts[0].sample_rate)

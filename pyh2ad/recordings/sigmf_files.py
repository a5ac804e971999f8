"""Finding a SigMF recording's metadata and data: in a folder, or in an archive.

The `sigmf` package refuses a recording that was cut short, unpacks compressed archives in memory
and needs lower-case extensions, so the files are found here and it checks the metadata.
"""

import json
import lzma
import os
import tarfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from gzip import BadGzipFile
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from pyh2ad.recordings.contents import damaged, warn
from pyh2ad.recordings.extension import CLOSING, OPENING
from pyh2ad.recordings.numpy_files import ZIP_ERRORS
from pyh2ad.recordings.storage import Region, unpacked, zip_member

META, DATA, COLLECTION = ".sigmf-meta", ".sigmf-data", ".sigmf-collection"
ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")

_LARGEST_METADATA = 1 << 30

Files = Mapping[str, Callable[[], Region]]
"""By name, with / between folders."""


class Found(NamedTuple):
    """One recording's files."""

    metadata: Any
    data: Region


class _Folder(Files):
    """It is listed only if a name is not there as given, since a sweep may fill it."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __getitem__(self, name: str) -> Callable[[], Region]:
        # A recording must not choose files outside its folder.
        if name in ("", "..") or Path(name).name != name or not os.path.lexists(self._path / name):
            raise KeyError(name)
        return partial(Region.whole, self._path / name)

    def __iter__(self) -> Iterator[str]:
        return (path.name for path in self._path.iterdir())

    def __len__(self) -> int:
        return sum(1 for _ in self)


def find(path: Path, variable: str | None) -> tuple[list[Found], dict[str, Any]]:
    """The recordings that `path` stands for, and their collection's fields."""
    if path.name.lower().endswith(ARCHIVES):
        errors = (tarfile.TarError, lzma.LZMAError, BadGzipFile, *ZIP_ERRORS)
        with damaged("a SigMF archive", *errors):
            if path.name.lower().endswith(".zip"):
                return _in_archive(_zip_files(path), variable)
            with tarfile.open(path) as archive:
                return _in_archive(_tar_files(path, archive), variable)
    files = _Folder(path.parent)
    if path.suffix.lower() == COLLECTION:
        return _collection(files, path.name)
    return [_recording(files, _named(files, path.stem, META))], {}


def _zip_files(path: Path) -> Files:
    with zipfile.ZipFile(path) as archive:
        return {member.filename: partial(zip_member, path, member) for member in archive.infolist()}


def _tar_files(path: Path, archive: tarfile.TarFile) -> Files:
    def locate(member: tarfile.TarInfo) -> Region:
        if _is_plain_tar(path) and not member.issparse():
            return Region(path, member.offset_data, member.size)
        stream = archive.extractfile(member)
        assert stream is not None
        return unpacked(stream, member.size)

    return {member.name: partial(locate, member) for member in archive if member.isfile()}


def _is_plain_tar(path: Path) -> bool:
    return Region(path, 257, 5).read() == b"ustar"


def _in_archive(files: Files, variable: str | None) -> tuple[list[Found], dict[str, Any]]:
    # macOS adds a "._" twin of every file.
    files = {name: files[name] for name in files if not PurePosixPath(name).name.startswith("._")}
    collections = [name for name in files if name.lower().endswith(COLLECTION)]
    if collections and variable is None:
        return _collection(files, collections[0])
    stems = {name: PurePosixPath(name).stem for name in files if name.lower().endswith(META)}
    shared = Counter(stems.values())
    names = {
        stem if shared[stem] == 1 else name[: -len(META)]: name for name, stem in stems.items()
    }
    if not names:
        raise ValueError(f"the archive has no {META} file")
    if variable is None and len(names) == 1:
        (variable,) = names
    if variable not in names:
        within = [key for key, name in names.items() if variable in _other_names(name)]
        variable = within[0] if len(within) == 1 else None
    if variable is None:
        raise ValueError(f"the archive holds {', '.join(map(repr, names))}: choose with --variable")
    return [_recording(files, names[variable])], {}


def _other_names(name: str) -> set[str]:
    """For a recording in an archive: its path and its folder."""
    return {name, name[: -len(META)], str(PurePosixPath(name).parent)}


def _beside(files: Files, name: str) -> Files:
    if isinstance(files, _Folder):
        return files
    folder = PurePosixPath(name).parent
    return {other: files[other] for other in files if PurePosixPath(other).parent == folder}


def _named(files: Files, stem: str, extension: str = "") -> str:
    """The file of this name in any folder, whatever the case of its extension."""
    if stem + extension in files:
        return stem + extension
    wanted = PurePosixPath(stem).name
    bases = {name: PurePosixPath(name).name for name in files}
    found = [
        name
        for name, base in bases.items()
        if base.startswith(wanted) and base[len(wanted) :].lower() == extension
    ]
    if len(found) != 1:
        raise ValueError(f"{wanted + extension!r} is {'there twice' if found else 'missing'}")
    return found[0]


def _json(files: Files, name: str) -> Any:
    region = files[name]()
    if region.size > _LARGEST_METADATA:
        raise ValueError(f"{name!r} has {region.size:,} bytes, too many for SigMF metadata")
    with damaged(f"SigMF: {name!r} is not JSON", ValueError, RecursionError):
        text = region.read().decode("utf-8-sig")
        try:
            return json.loads(text)
        except json.JSONDecodeError:
            if not text.startswith(OPENING):
                raise
            metadata = _mended(text)
            warn(f"{name} is cut short: its last capture may be left out")
            return metadata


def _mended(text: str) -> Any:
    """Our recorder adds one line a capture, and a kill can tear the last."""
    for _ in range(CLOSING.count("\n") - 1):
        text = text.rpartition("\n")[0]
        with suppress(json.JSONDecodeError):
            return json.loads(text + CLOSING)
    return json.loads(text.rpartition("\n")[0] + CLOSING)


def _recording(files: Files, name: str) -> Found:
    metadata = _json(files, name)
    fields = metadata.get("global") if isinstance(metadata, dict) else None
    if not isinstance(fields, dict):
        raise ValueError(f"{name!r} is not SigMF metadata: it has no global object")
    dataset, files = fields.get("core:dataset"), _beside(files, name)
    if fields.get("core:metadata_only") and dataset not in [PurePosixPath(f).name for f in files]:
        raise ValueError(f"{name!r} is metadata only, with no samples")
    data = _named(files, str(dataset)) if dataset else _named(files, name[: -len(META)], DATA)
    return Found(metadata, files[data]())


def _collection(files: Files, name: str) -> tuple[list[Found], dict[str, Any]]:
    metadata = _json(files, name)
    with damaged("a SigMF collection with core:streams", LookupError, TypeError):
        fields = metadata["collection"]
        streams = [s["name"] if isinstance(s, dict) else s[0] for s in fields["core:streams"]]
    if not streams:
        raise ValueError("the collection is empty")
    stems = [str(PurePosixPath(name).parent / str(stream).removesuffix(META)) for stream in streams]
    return [_recording(files, _named(files, stem, META)) for stem in stems], fields

"""Writing files safely, and reading TOML with errors that name the cause."""

import os
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike, force: bool) -> Path:
    """Refuse an output that could not be written, before any long work is spent on it."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise OSError(f"cannot write {path}: it is not a regular file")
    if path.exists() and not force:
        raise FileExistsError(f"{path} exists: use --force (force=True in Python) to overwrite it")
    folder = path.resolve().parent
    if not folder.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {folder}")
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"cannot write {path}: permission denied in {folder}")
    return path


def check_outputs(
    outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None], force: bool
) -> None:
    """As `check_writable`; and even with `force`, no output may be an input or another output."""
    taken = {Path(path).resolve() for path in inputs if path is not None}
    for path in filter(None, outputs):
        if (target := Path(path).resolve()) in taken:
            raise ValueError(f"cannot write {path}: this command already reads or writes it")
        taken.add(target)
        check_writable(path, force)


@contextmanager
def replacing(path: PathLike, force: bool = False) -> Iterator[Path]:
    """A temporary name to write, with the same extension. It becomes `path` only if the block
    ends without an error, so that no reader ever sees half a file."""
    target = check_writable(path, force).resolve()
    temporary = target.with_name(f".{os.urandom(6).hex()}.partial{Path(path).suffix}")
    try:
        yield temporary
        check_writable(path, force)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: PathLike, text: str, force: bool = False) -> None:
    with replacing(path, force) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def write_toml(path: PathLike, table: Mapping[str, Any], force: bool = False) -> None:
    import tomli_w

    write_text(path, tomli_w.dumps(table), force)


@contextmanager
def naming(where: object) -> Iterator[None]:
    """Start the message of any ValueError or TypeError with the file or table that caused it."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise ValueError(f"{where}: {error}") from error


def read_toml(path: PathLike) -> dict[str, Any]:
    with naming(f"{path} is not TOML in UTF-8"):
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))


def check_keys(
    table: object, known: Collection[str], required: Collection[str] = ()
) -> dict[str, Any]:
    """A copy of a table that has every `required` key, and otherwise only `known` ones."""
    if not isinstance(table, Mapping):
        raise TypeError(f"expected a table of keys and values, not {table!r:.60}")
    allowed = list(dict.fromkeys([*required, *known]))
    for key in table:
        if key not in allowed:
            close = get_close_matches(str(key).lower(), allowed, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(allowed)}"
            raise ValueError(f"unknown key {key!r}: {hint}")
    for key in required:
        if key not in table:
            raise ValueError(f"the key {key!r} is missing")
    return dict(table)


def check_version(version: object, newest: int) -> None:
    if isinstance(version, bool) or not isinstance(version, int) or version < 1:
        raise ValueError(f"version must be a whole number from 1, not {version!r}")
    if version > newest:
        raise ValueError(
            f"this is version {version} of the format, and this pyh2ad reads up to {newest}: "
            "upgrade pyh2ad"
        )

"""TOML files and tables of keys, with errors that name the cause."""

import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pyh2ad.base.files import PathLike, write_text


def write_toml(path: PathLike, table: Mapping[str, Any], force: bool = False) -> None:
    import tomli_w

    write_text(path, tomli_w.dumps(table), force)


@contextmanager
def naming(where: object) -> Iterator[None]:
    """Start the message of any ValueError or TypeError with the file or table that caused it,
    unless that is None."""
    try:
        yield
    except (ValueError, TypeError) as error:
        if where is None:
            raise
        raise ValueError(f"{where}: {error}") from error


def read_toml(path: PathLike, newest: int) -> dict[str, Any]:
    """A file's table, less its version, which may be up to `newest`."""
    with naming(f"{path} is not TOML in UTF-8"):
        table = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    with naming(path):
        check_version(table.pop("version", newest), newest)
    return table


def with_whole_numbers(value: Any) -> Any:
    """JSON has one kind of number, and some programs write 200 as 200.0."""
    if isinstance(value, dict):
        return {key: with_whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(with_whole_numbers, value))
    return int(value) if isinstance(value, float) and 0 < value < 2**31 and not value % 1 else value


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

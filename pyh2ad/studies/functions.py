"""The user's own functions in a study: estimators, scenes, metrics and bounds."""

import hashlib
import inspect
import io
import pkgutil
import runpy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import cloudpickle


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _load(reference: str, folder: Path) -> object:
    source, _, name = reference.rpartition(":")
    try:
        if source.endswith(".py"):
            return runpy.run_path(str(folder / source))[name]
        return pkgutil.resolve_name(reference)
    except Exception as error:
        raise ValueError(f"cannot load {reference!r}: {describe(error)}") from error


class _SteadyPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """The same bytes in every process. Otherwise they depend on the order of a set, and on which
    equal strings are one object."""

    def persistent_id(self, value: object) -> str | None:
        if isinstance(value, set | frozenset):
            return f"set {sorted(map(repr, value))}"
        return f"text {value}" if isinstance(value, str) else None


def _digest(function: object) -> str:
    """The pickle covers what a function captures, but only the name of an importable one."""
    try:
        _SteadyPickler(pickled := io.BytesIO()).dump(function)
    except TypeError as error:
        raise TypeError(f"it must pickle, to reach the workers: {error}") from error
    digest = hashlib.sha256(pickled.getvalue())
    if code := getattr(inspect.getmodule(function), "__file__", None):
        digest.update(Path(code).read_bytes() if Path(code).is_file() else b"")
    return digest.hexdigest()


def _keywords(function: Callable[..., Any], fixed: int) -> tuple[str, ...]:
    with suppress(ValueError):  # a compiled function may have no signature
        named = list(inspect.signature(function).parameters.values())
        return tuple(
            one.name
            for index, one in enumerate(named)
            if one.kind == one.KEYWORD_ONLY
            or (one.kind == one.POSITIONAL_OR_KEYWORD and index >= fixed)
        )
    return ()


@dataclass(frozen=True)
class UserFunction:
    name: str
    function: Callable[..., Any] = field(repr=False)
    keywords: tuple[str, ...]
    """Its arguments after the fixed ones. It is given the study's values of these names."""
    digest: str
    """Of its code, so that a changed one is never mistaken for it."""

    @classmethod
    def read(cls, entry: object, folder: Path, fixed: int) -> Self:
        """From "file.py:function", "module:function" or a callable, which has `fixed` arguments
        that it is always given."""
        referred = isinstance(entry, str) and ":" in entry
        function = _load(str(entry), folder) if referred else entry
        if not callable(function):
            raise TypeError(f'expected a function or "file.py:function", not {entry!r:.60}')
        name = str(entry) if referred else getattr(entry, "__name__", type(entry).__name__)
        return cls(name.rpartition(":")[2], function, _keywords(function, fixed), _digest(function))

    def __call__(self, values: Mapping[str, Any], *fixed: Any) -> Any:
        return self.function(*fixed, **{key: values[key] for key in self.keywords if key in values})

    @contextmanager
    def blamed(self, role: str, where: str) -> Iterator[None]:
        """For one without which the study cannot go on."""
        try:
            yield
        except Exception as error:
            raise ValueError(
                f"{role} {self.name!r} failed at {where}: {describe(error)}"
            ) from error

"""The files that one command reads and writes, so that no output is an input or another output.

Inputs are not listed by hand: a recording, a study or the user's own function may lead to any
file. An audit hook (PEP 578) notes each one that Python opens to read.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any


def _same_file(first: Path, second: Path) -> bool:
    """Under any names: through links of either kind, and even if it is yet to be written."""
    try:
        return first.samefile(second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)


@dataclass
class Ledger:
    inputs: set[str] = field(default_factory=set)
    outputs: list[Path] = field(default_factory=list)
    updated: set[Path] = field(default_factory=set)
    """The outputs that are meant to be read back, such as checkpoints."""

    def claim(self, output: Path, update: bool = False) -> None:
        self.protect_inputs(output)
        for other in self.outputs:
            if _same_file(output, other):
                raise ValueError(f"cannot write {output}: this command already writes {other}")
        self.outputs.append(output)
        if update:
            self.updated.add(output)

    def protect_inputs(self, output: Path) -> None:
        if output not in self.updated and (source := self._input_at(output)):
            raise ValueError(f"cannot write {output}: this command already reads it, as {source}")

    def protect_inputs_from_stdout(self) -> None:
        """A shell's `>>` makes an output of a file too."""
        stdout = Path("/dev/stdout")
        if stdout.is_file() and (source := self._input_at(stdout)):
            raise ValueError(f"cannot write to stdout: this command already reads it, as {source}")

    def _input_at(self, path: Path) -> str | None:
        if path.exists():
            for source in list(self.inputs):
                with suppress(OSError):
                    if path.samefile(source):
                        return source
        return None


_KEPT: ContextVar[Ledger | None] = ContextVar("ledger", default=None)


def current() -> Ledger:
    """The running command's. A call from Python has an empty one of its own."""
    return _KEPT.get() or Ledger()


def note_input(path: Path) -> None:
    """For a file that is opened only later, or by compiled code, which the hook cannot see."""
    current().inputs.add(os.fspath(path))


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and (ledger := _KEPT.get()) is not None:
        path, _, flags = arguments
        if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_RDWR):
            ledger.inputs.add(os.fsdecode(path))


@cache
def _listen() -> None:
    sys.addaudithook(_on_event)  # which can never be removed


@contextmanager
def keeping_ledger() -> Iterator[None]:
    """Run one command inside this."""
    _listen()
    token = _KEPT.set(Ledger())
    try:
        yield
    finally:
        _KEPT.reset(token)

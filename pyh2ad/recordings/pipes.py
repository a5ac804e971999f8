"""Standard input and named pipes, which are read once, as their bytes arrive."""

import os
import select
import stat
import time
import weakref
from collections.abc import Iterator
from pathlib import Path

from pyh2ad.base.ledger import note_input

STDIN = Path("-")

_CHUNK_BYTES = 1 << 20


def is_pipe(path: Path) -> bool:
    return path == STDIN or stat.S_ISFIFO(path.stat().st_mode)


class Pipe:
    def __init__(self, path: Path) -> None:
        if path == STDIN and os.isatty(0):
            raise ValueError("standard input is a terminal: pipe the samples into it")
        note_input(Path("/dev/stdin") if path == STDIN else path)
        self._descriptor = os.dup(0) if path == STDIN else os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self._held = bytearray()

    def read(self, size: int) -> bytes:
        """Fewer only at the end."""
        while len(self._held) < size and self._receive(size):
            pass
        with memoryview(self._held) as view:
            data = bytes(view[:size])
        del self._held[:size]
        return data

    def gather(self, unit: int, most: int, patience: float) -> bytes:
        """Whole units: one, and as many of `most` bytes as come within `patience` seconds of it.
        Only at the end is there less than one."""
        while len(self._held) < unit and self._receive(unit):
            pass
        deadline = time.monotonic() + patience
        while len(self._held) < most and (wait := deadline - time.monotonic()) > 0:
            if not (select.select([self._descriptor], [], [], wait)[0] and self._receive(most)):
                break
        return self.read(max(len(self._held) // unit, 1) * unit)

    def _receive(self, wanted: int) -> bool:
        chunk = os.read(self._descriptor, min(wanted - len(self._held), _CHUNK_BYTES))
        self._held += chunk
        return bool(chunk)

    def __iter__(self) -> Iterator[bytes]:
        while chunk := self.read(_CHUNK_BYTES):
            yield chunk

    def stop(self) -> None:
        """Make this its end. A signal's handler may call it, even while a read waits."""
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), self._descriptor, inheritable=False)

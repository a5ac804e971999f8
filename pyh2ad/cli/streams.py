"""Standard streams that may be closed, full, or short of characters."""

import io
import os
import sys
from contextlib import suppress
from pathlib import Path

_STDERR = 2


class _ClosedStdout(io.TextIOBase):
    def write(self, text: str) -> int:
        raise OSError("cannot write the results: stdout is closed")


def prepare() -> None:
    """Python gives None for a stream that was closed at its start."""
    # Otherwise the next file opened would take its number, and get what C libraries print.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= _STDERR:
        os.set_inheritable(spare, True)
    os.close(spare)
    sys.stdout = sys.stdout or _ClosedStdout()
    sys.stderr = sys.stderr or Path(os.devnull).open("w", errors="replace")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every locale has a degree sign


def drain() -> None:
    """Drop what cannot be written, or Python would try again at its exit, and complain."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), stream.fileno())

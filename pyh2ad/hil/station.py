"""A test station's own programs, which flash a board, reset it and turn the source."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pyh2ad.base.checks import positive_number

_NAMES = ("flash", "reset", "turn")


class CommandFailed(OSError):
    """The station is at fault, and not the board."""


@dataclass(frozen=True)
class Commands:
    """Each is a program and its arguments. No shell reads them."""

    flash: tuple[str, ...] | None = None
    reset: tuple[str, ...] | None = None
    turn: tuple[str, ...] | None = None
    """It gets degrees in place of `{angle}`, and of `{elevation}`, and ends once it is there."""
    timeout: float = 120.0

    def __post_init__(self) -> None:
        positive_number("timeout", self.timeout)
        for name in _NAMES:
            if (words := getattr(self, name)) is not None:
                object.__setattr__(self, name, _checked(name, words))
        if self.turn is not None and not any("{angle}" in word for word in self.turn):
            raise ValueError("turn needs {angle} in one of its arguments")

    def prepare(self) -> None:
        """Flash and then reset the board, whose port must be closed."""
        for name in ("flash", "reset"):
            self._run(name, getattr(self, name))

    def turn_to(self, direction: Sequence[float]) -> None:
        angle, elevation = (f"{value:z.3f}" for value in (*direction, 0.0)[:2])
        words = [w.replace("{angle}", angle) for w in self.turn or ()]
        self._run("turn", [w.replace("{elevation}", elevation) for w in words])

    def _run(self, name: str, words: Sequence[str] | None) -> None:
        if not words:
            return
        try:
            done = subprocess.run(
                words,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                timeout=self.timeout,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise CommandFailed(f"the bench's {name} command did not run: {error}") from error
        if done.returncode:
            said = f": {done.stdout.strip()[-400:]!r}" * bool(done.stdout.strip())
            raise CommandFailed(f"the bench's {name} command exited with {done.returncode}{said}")


def _checked(name: str, words: Any) -> tuple[str, ...]:
    if not (isinstance(words, list | tuple) and words and all(isinstance(w, str) for w in words)):
        raise ValueError(f'{name} must be a list of strings, such as ["program", "argument"]')
    return tuple(words)

"""Cleaning up when the process is asked to end."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Ended(BaseException):
    """Like KeyboardInterrupt, it passes `except Exception`."""


@contextmanager
def unwinding(interrupt: bool = False) -> Iterator[None]:
    """A kill or a hang-up first unwinds this block, and then ends the process as it would have.
    With `interrupt` it is a KeyboardInterrupt instead, for a caller that ends in its own way.

    A signal that is already handled, or ignored as under nohup, is left alone.
    """
    received: list[int] = []

    def unwind(number: int, frame: FrameType | None) -> None:
        # A hang-up often follows a kill at once, and must not cut the clean-up short.
        if not received:
            received.append(number)
            raise KeyboardInterrupt if interrupt else _Ended

    on_main = threading.current_thread() is threading.main_thread()
    caught = [n for n in ENDINGS if on_main and signal.getsignal(n) == signal.SIG_DFL]
    try:
        for number in caught:
            signal.signal(number, unwind)
        yield
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)
        if received and not interrupt:
            signal.raise_signal(received[0])

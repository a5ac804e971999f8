"""Blocks that a board sends unasked."""

import math
from collections import deque
from contextlib import suppress
from time import monotonic
from typing import Any, Self

from pyh2ad._abi import lib
from pyh2ad.board.codec import Message, piece_bytes
from pyh2ad.board.errors import BoardError, LinkError, failure
from pyh2ad.board.records import Block
from pyh2ad.board.session import Session

_WAITING_BLOCKS = 256
_QUIET_S = 0.25


class Stream:
    """An endless iterator of blocks, and a context manager that stops it.

    A block is dropped if the board misses its turn, if the link damages it, or if 256 newer ones
    arrive while other requests run. Each is counted, in `dropped` and in the next block's own.
    """

    def __init__(
        self, session: Session, acquisition: dict[str, Any], estimator: dict[str, Any] | None
    ) -> None:
        self.received = self.dropped = 0
        self._session, self._acquisition, self._estimator = session, acquisition, estimator
        self._waiting: deque[tuple[Message, bytearray]] = deque(maxlen=_WAITING_BLOCKS)
        self._pieces, self._pieces_of = bytearray(), -1
        self._generation = -1
        self._expected = self._announced = self._lost = 0
        self._failure: Exception | None = None
        self._open, self._heard = True, 0.0
        session.run(self._start)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Block:
        self._heard = monotonic()
        while self._open:
            if self._generation != self._session.generation:
                self._session.run(self._start)
            if self._waiting:
                if (block := self._take(*self._waiting.popleft())) is not None:
                    return block
            elif self._failure is not None:
                self.close()
                raise self._failure
            elif monotonic() - self._heard < _QUIET_S:
                self._session.run(self._session.link.listen)
            else:
                self._session.run(self._ask)
                self._heard = monotonic()
        raise StopIteration

    def close(self) -> None:
        link = self._session.link
        if self._open and link.on_event == self._collect:
            link.on_event = None
            with suppress(LinkError):
                self._session.run(lambda: link.request(lib.H2AD_STOP_STREAM))
        self._open = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _start(self) -> None:
        link = self._session.link
        # What the last run announced and never delivered.
        self._lost += (self._announced - self._expected) % 2**32
        self._expected = self._announced = 0
        self._waiting.clear()
        self._pieces_of = -1
        if self._estimator is not None:
            self._session.set_estimator(self._estimator)
        # Blocks may come before the reply, if its first copy is lost.
        link.on_event = self._collect
        try:
            self._session.acquire(lib.H2AD_START_STREAM, self._acquisition)
        except BoardError:
            link.on_event = None
            raise
        self._generation = self._session.generation

    def _ask(self) -> None:
        """A quiet board may be slow, or have reset, or have sent a failure that was lost."""
        streaming = self._session.link.request(lib.H2AD_COUNTERS).counters.streaming
        if not streaming and self._generation == self._session.generation:
            self._failure = self._failure or BoardError("the board stopped its stream")

    def _collect(self, message: Message) -> None:
        self._heard = monotonic()
        if message.type == lib.H2AD_FAILURE:
            self._failure = failure(message)
        elif message.type == lib.H2AD_STREAM_SAMPLES:
            piece = message.piece
            self._announced = (piece.sequence + 1) % 2**32
            if piece.offset == 0:
                self._pieces, self._pieces_of = bytearray(), piece.sequence
            if (piece.sequence, piece.offset) == (self._pieces_of, len(self._pieces)):
                self._pieces += piece_bytes(message)
        elif message.type == lib.H2AD_STREAM_BLOCK:
            sequence = message.report.sequence
            self._announced = (sequence + 1) % 2**32
            pieces = self._pieces if sequence == self._pieces_of else bytearray()
            self._waiting.append((message, pieces))

    def _take(self, message: Message, pieces: bytearray) -> Block | None:
        report = message.report
        self._lost += (report.sequence - self._expected) % 2**32
        self._expected = (report.sequence + 1) % 2**32
        settings = self._session.history.get(report.settings_serial)
        with_samples = self._acquisition["send_samples"]
        if settings is None or (
            with_samples and len(pieces) != 4 * report.snapshots * math.prod(settings.rows)
        ):
            self._lost += 1
            return None
        block = Block.read(report, settings)
        block.samples = settings.unpack_samples(pieces) if with_samples else None
        block.dropped, self._lost = self._lost, 0
        self.received += 1
        self.dropped += block.dropped
        return block

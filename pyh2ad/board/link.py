"""Requests and replies over a port that loses and damages bytes."""

import secrets
from collections.abc import Callable, Container
from dataclasses import dataclass
from time import monotonic
from typing import Any, TextIO

from pyh2ad._abi import lib
from pyh2ad.board import codec
from pyh2ad.board.codec import Failure, Message
from pyh2ad.board.errors import LinkError, failure
from pyh2ad.board.port import Port
from pyh2ad.board.timing import BITS_A_BYTE, RetryTimer

DEFAULT_BAUD = 115_200
DEFAULT_TIMEOUT_S = 2.5

_REBUILD = (
    "rebuild its firmware from this pyh2ad's sources, and flash it again. For your own port, run "
    "'cmake -S . -B build -DH2AD_ROOT=/path/to/pyh2ad && cmake --build build' in its folder; for "
    "the supplied one, 'make firmware'"
)

BURST_S = 1.0
"""The most time that a transfer's pieces take on the line between two replies."""

_LOG_VERSION = 1
_MOST_PIECES = 255


@dataclass
class LinkCounters:
    """The host's side of the link."""

    requests: int = 0
    retries: int = 0
    damaged: int = 0
    """Frames that arrived here broken."""
    resets: int = 0
    bytes_sent: int = 0
    bytes_received: int = 0


class Link:
    """Only the last request is retried, and with its own id, so the board never runs it twice."""

    def __init__(
        self,
        name: str,
        baud: int,
        timeout_s: float,
        log: TextIO | None,
        leave_dtr_rts: bool = False,
    ) -> None:
        self._leave_dtr_rts = leave_dtr_rts
        self.name, self.baud, self.timeout_s = name, baud, timeout_s
        self.counters = LinkCounters()
        self.on_event: Callable[[Message], None] | None = None
        """Gets the messages of a stream."""
        self.written = 0, 0
        """From the reply to a WRITE that nobody awaited: its id, and the bytes received."""
        self._log, self._opened = log, monotonic()
        self._port: Port | None = None
        self._down = "the link is closed"
        self._decoder = codec.Decoder()
        self._session = self._id = 0
        self._timer = RetryTimer(baud, timeout_s)
        self._command, self._frame = 0, b""
        self._awaited: Container[int] = ()
        self._reply: Message | None = None
        self._pieces: dict[int, bytes] = {}
        self._trouble = self._echoed = False

    def open(self) -> None:
        self.close()
        # A write may wait behind two bursts, or a few frames, that are still going out.
        queued_s = 2 * BURST_S + 4 * lib.H2AD_MAX_FRAME * BITS_A_BYTE / self.baud
        self._port = Port(self.name, self.baud, self.timeout_s + queued_s, self._leave_dtr_rts)
        self._decoder = codec.Decoder()
        if self._log:
            self._note(
                f"# traffic log version {_LOG_VERSION}: opened {self.name} at {self.baud} baud"
            )

    def close(self, reason: str = "the link is closed") -> None:
        port, self._port, self._down = self._port, None, reason
        if port is not None:
            port.close()

    def hello(self) -> Message:
        """Open a new session, in which no reply to an earlier one can be mistaken for its own."""
        self._session = (self._session + secrets.randbelow(0xFFFE)) % 0xFFFF + 1
        return self.request(lib.H2AD_HELLO)

    def request(self, command: int, ahead_s: float = 0.0, /, **body: Any) -> Message:
        self._id = codec.next_id(self._id)
        self._send(command, codec.encode(command, self._session, self._id, **body))
        return self.reply_to((self._id,), ahead_s)

    def fetch(self, region: int, offset: int, count: int) -> tuple[int, dict[int, bytes]]:
        """A region's size, and by their offsets those of `count` pieces that arrived."""
        place = {"region": region, "offset": offset, "count": count}
        return self.request(lib.H2AD_READ, piece=place).piece.total, self._pieces

    def push(self, region: int, data: bytes, start: int, stop: int, size: int) -> int:
        """Send `data[start:stop]` in pieces of `size`. Returns the id to await."""
        pushes, frame, self._id = codec.encode_burst(
            self._session, self._id, region, data, start, stop, size
        )
        self.written = 0, 0
        self.counters.requests -= (start - stop) // size
        self._send(lib.H2AD_WRITE, frame, pushes)
        return self._id

    def reply_to(self, ids: Container[int], ahead_s: float = 0.0) -> Message:
        """The newest reply to any of these. What went before the last request takes `ahead_s`."""
        timer, self._awaited, self._reply, self._pieces = self._timer, ids, None, {}
        # Whatever a board sent before hello, such as its boot messages, says nothing of the hello.
        prompt, pieces = self._command != lib.H2AD_HELLO, 0
        timer.start(len(self._frame), prompt, ahead_s)
        while True:
            timer.arrived(self.listen())
            if self._reply is not None:
                break
            if pieces < len(self._pieces) <= _MOST_PIECES:
                pieces = len(self._pieces)
                timer.start(len(self._frame), prompt)
            if timer.retry(self._trouble):
                self.counters.retries += 1
                self._write(self._frame)
            elif timer.expired():
                raise self.fail(self._diagnosis(self._command, timer.received))
        timer.answered()
        if self._reply.type == lib.H2AD_FAILURE:
            raise failure(self._reply)
        return self._reply

    def listen(self) -> int:
        """Wait briefly for messages. Returns how many bytes came."""
        try:
            return self._receive()
        except LinkError as error:
            self.close(str(error))
            raise

    def fail(self, reason: str | None = None) -> LinkError:
        """Close the link. By default the reason is damage."""
        self.close(
            reason or f"too many damaged frames on {self.name}: check the cable, or lower the baud"
        )
        return LinkError(self._down)

    def _open_port(self) -> Port:
        if self._port is None:
            raise LinkError(self._down)
        return self._port

    def _send(self, command: int, frame: bytes, pushes: bytes = b"") -> None:
        self._command, self._frame = command, frame
        self.counters.requests += 1
        self._write(pushes + frame)

    def _write(self, frames: bytes) -> None:
        self._trouble = False
        if self._log:
            self._note(f"> {frames.hex()}  {codec.type_name(self._command)} {self._id}")
        try:
            self._open_port().write(frames)
        except LinkError as error:
            self.close(str(error))
            raise
        self.counters.bytes_sent += len(frames)

    def _receive(self) -> int:
        data = self._open_port().read()
        self.counters.bytes_received += len(data)
        if self._log and data:
            self._note(f"< {data.hex()}")
        for flaw, message in self._decoder.feed(data):
            if self._log:
                self._note(
                    f"= {codec.type_name(message.type)} {message.id}" if message else "= damaged"
                )
            if message is None:
                self.counters.damaged += 1
                self._trouble = True
            else:
                self._sort(flaw, message)
        return len(data)

    def _sort(self, flaw: int, message: Message) -> None:
        if flaw == Failure.VERSION:
            remedy = "upgrade pyh2ad" if message.version > codec.PROTOCOL_VERSION else _REBUILD
            raise LinkError(
                f"the board on {self.name} speaks protocol version {message.version}, and this "
                f"pyh2ad version {codec.PROTOCOL_VERSION}: {remedy}"
            )
        if not message.type & lib.H2AD_REPLY:
            self._echoed = True
        elif flaw != Failure.NONE:
            raise LinkError(
                f"the board on {self.name} sent a malformed {codec.type_name(message.type)}: "
                "its firmware does not follow the protocol"
            )
        elif message.type == lib.H2AD_FAILURE and message.failure.code == Failure.DAMAGED:
            self._trouble = True
        elif message.session != self._session:
            return
        elif message.id == 0:
            if self.on_event:
                self.on_event(message)
        elif message.id in self._awaited:
            if message.type == lib.H2AD_PIECE:
                self._pieces[message.piece.offset] = codec.piece_bytes(message)
            elif message.id == self._id or message.type != lib.H2AD_FAILURE:
                self._reply = message  # the last request meets any failure that lasts
        elif message.type == lib.H2AD_REPLY | lib.H2AD_WRITE:
            self.written = message.id, message.received

    def _diagnosis(self, command: int, received: int) -> str | None:
        if self._echoed:
            return f"{self.name} echoes what it is sent: it is a loopback or a console, not a board"
        if command != lib.H2AD_HELLO:
            if received:
                return None
            return (
                f"the board on {self.name} went silent for {self.timeout_s:g} s: it has hung, "
                "lost its power or been unplugged, or needs a longer timeout; or another program "
                "is reading the port"
            )
        if received:
            return (
                f"only garbage came from {self.name}: the baud rate ({self.baud}) is likely "
                "wrong, or this is another device"
            )
        return (
            f"no answer from {self.name}, which is silent: check the board's power and firmware, "
            f"that TX and RX are crossed, the baud rate ({self.baud}), and that no other program "
            "is reading the port"
        )

    def _note(self, line: str) -> None:
        print(f"{monotonic() - self._opened:.6f} {line}", file=self._log)

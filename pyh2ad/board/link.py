"""Requests and replies over a port that loses and damages bytes."""

import secrets
from collections.abc import Callable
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

_LOG_VERSION = 1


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
    """One request at a time. A retry repeats the request's id, so the board never runs it twice."""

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
        self._log, self._opened = log, monotonic()
        self._port: Port | None = None
        self._down = "the link is closed"
        self._decoder = codec.Decoder()
        self._session = self._id = 0
        self._timer = RetryTimer(baud, timeout_s)
        self._reply: Message | None = None
        self._trouble = self._echoed = False

    def open(self) -> None:
        self.close()
        # A write may wait behind a few frames that are still going out.
        queued_s = 4 * lib.H2AD_MAX_FRAME * BITS_A_BYTE / self.baud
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

    def request(self, command: int, /, **body: Any) -> Message:
        self._id = self._id % 0xFFFF + 1
        frame = codec.encode(command, self._session, self._id, **body)
        self.counters.requests += 1
        try:
            reply = self._exchange(command, frame)
        except LinkError as error:
            self.close(str(error))
            raise
        if reply.type == lib.H2AD_FAILURE:
            raise failure(reply)
        return reply

    def listen(self) -> None:
        """Wait briefly for a stream's messages."""
        try:
            self._receive()
        except LinkError as error:
            self.close(str(error))
            raise

    def _exchange(self, command: int, frame: bytes) -> Message:
        timer, self._reply = self._timer, None
        # Whatever a board sent before hello, such as its boot messages, says nothing of the hello.
        timer.start(len(frame), prompt=command != lib.H2AD_HELLO)
        self._send(command, frame)
        while True:
            timer.arrived(self._receive())
            if self._reply is not None:
                timer.answered()
                return self._reply
            if timer.retry(self._trouble):
                self.counters.retries += 1
                self._send(command, frame)
            elif timer.expired():
                raise LinkError(self._diagnosis(command, timer.received))

    def _open_port(self) -> Port:
        if self._port is None:
            raise LinkError(self._down)
        return self._port

    def _send(self, command: int, frame: bytes) -> None:
        self._trouble = False
        if self._log:
            self._note(f"> {frame.hex()}  {codec.type_name(command)} {self._id}")
        self._open_port().write(frame)
        self.counters.bytes_sent += len(frame)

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
        elif message.session == self._session and message.id == self._id:
            self._reply = message
        elif message.session == self._session and message.id == 0 and self.on_event:
            self.on_event(message)

    def _diagnosis(self, command: int, received: int) -> str:
        if self._echoed:
            return f"{self.name} echoes what it is sent: it is a loopback or a console, not a board"
        if command != lib.H2AD_HELLO:
            if received:
                return f"too many damaged frames on {self.name}: check the cable, or lower the baud"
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

"""The firmware's own link codec, called through cffi."""

from collections.abc import Iterator
from enum import IntEnum
from typing import Any

from pyh2ad._abi import ffi, lib

Message = Any
"""An `h2ad_message *`."""

PROTOCOL_VERSION: int = lib.H2AD_PROTOCOL_VERSION
MAX_PIECE: int = lib.H2AD_MAX_PIECE


class Failure(IntEnum):
    NONE = lib.H2AD_FAIL_NONE
    VERSION = lib.H2AD_FAIL_VERSION
    DAMAGED = lib.H2AD_FAIL_DAMAGED
    NO_SESSION = lib.H2AD_FAIL_NO_SESSION
    STALE = lib.H2AD_FAIL_STALE
    MALFORMED = lib.H2AD_FAIL_MALFORMED
    ARGUMENT = lib.H2AD_FAIL_ARGUMENT
    UNSUPPORTED = lib.H2AD_FAIL_UNSUPPORTED
    ORDER = lib.H2AD_FAIL_ORDER
    MEMORY = lib.H2AD_FAIL_MEMORY
    ESTIMATOR = lib.H2AD_FAIL_ESTIMATOR
    HARDWARE = lib.H2AD_FAIL_HARDWARE


_MESSAGE = ffi.typeof("h2ad_message *")
_FRAME = ffi.typeof(f"uint8_t[{lib.H2AD_MAX_FRAME}]")
_allocate = ffi.new_allocator(should_clear_after_alloc=False)
_TYPE_NAMES = ffi.typeof("h2ad_message_type").elements


def type_name(code: int) -> str:
    if code not in _TYPE_NAMES and code - lib.H2AD_REPLY in _TYPE_NAMES:
        return f"{type_name(code - lib.H2AD_REPLY)} reply"
    return str(_TYPE_NAMES.get(code, code)).removeprefix("H2AD_")


def encode(kind: int, session: int, request_id: int, /, **body: Any) -> bytes:
    """The frame of a message. `body` names members of `h2ad_message`."""
    header = {"version": PROTOCOL_VERSION, "type": kind, "session": session, "id": request_id}
    frame = ffi.new(_FRAME)
    length = lib.h2ad_message_frame(ffi.new(_MESSAGE, header | body), frame)
    if length == 0:
        raise ValueError(f"a value is too large for the protocol's {type_name(kind)}")
    return bytes(ffi.buffer(frame, length))


def encode_burst(
    session: int, last_id: int, region: int, data: bytes, start: int, stop: int, size: int
) -> tuple[bytes, bytes, int]:
    """The PUSH frames of `data[start:stop]`, the empty WRITE that ends them, and that one's id."""
    place = {"region": region, "total": len(data), "offset": start}
    header = {"version": PROTOCOL_VERSION, "session": session, "id": last_id}
    message = ffi.new(_MESSAGE, header | {"piece": place})
    frames = _allocate("uint8_t[]", -((start - stop) // size) * lib.H2AD_MAX_FRAME)
    length = lib.h2ad_push_frames(message, data[start:stop], stop - start, size, frames)
    pushes = bytes(ffi.buffer(frames, length))
    message.type, message.id, message.piece.length = lib.H2AD_WRITE, next_id(message.id), 0
    return pushes, bytes(ffi.buffer(frames, lib.h2ad_message_frame(message, frames))), message.id


def next_id(last: int) -> int:
    return last % 0xFFFF + 1


class Decoder:
    """Finds messages in a stream of bytes."""

    def __init__(self) -> None:
        self._deframer = ffi.new("h2ad_deframer *")
        self._taken = ffi.new("size_t *")

    def feed(self, data: bytes) -> Iterator[tuple[int, Message]]:
        """For each frame that ends in `data`, a `Failure` and, unless damaged, its message."""
        start = ffi.from_buffer("uint8_t[]", data)
        at = 0
        while at < len(data):
            event = lib.h2ad_deframe(self._deframer, start + at, len(data) - at, self._taken)
            at += self._taken[0]
            if event == lib.H2AD_FRAME_DAMAGED:
                yield Failure.DAMAGED, None
            elif event == lib.H2AD_FRAME_WHOLE:
                message = ffi.new(_MESSAGE)
                yield lib.h2ad_message_parse(self._deframer, message), message


def piece_bytes(message: Message) -> bytes:
    return bytes(ffi.buffer(message.piece.bytes, message.piece.length))


def text(field: Any) -> str:
    return printable(ffi.string(field))


def printable(raw: bytes) -> str:
    """A board's text, with nothing in it that a terminal would obey."""
    return "".join(c if c.isprintable() else "\ufffd" for c in raw.decode(errors="replace"))

"""Reads and writes of a board's regions, which keep the line busy."""

from time import perf_counter
from typing import Any

from pyh2ad._abi import lib
from pyh2ad.board.codec import MAX_PIECE, Message
from pyh2ad.board.errors import BoardError
from pyh2ad.board.link import BURST_S, Link
from pyh2ad.board.timing import BITS_A_BYTE, PROMPT_RETRIES

# A piece's frame is at most 26 bytes longer, and so is the WRITE that ends a burst.
_FRAMING_BYTES = 32
_BURSTS_IN_FLIGHT = 2
_LONGEST_BURST = 64  # pieces
# A loss wastes all that is in flight, so a burst is this share of the pieces since the last loss.
_CLEAN_PIECES_FOR_ONE = 8


def _pieces(count: int) -> int:
    return -(-count // MAX_PIECE)


class Transfers:
    def __init__(self, link: Link) -> None:
        self._link = link
        self.start(0)

    def start(self, buffer_bytes: int) -> None:
        """Begin anew, with a board that may be sent this much ahead of its replies."""
        room = buffer_bytes // _BURSTS_IN_FLIGHT - _FRAMING_BYTES
        self._size = min(MAX_PIECE, room - _FRAMING_BYTES)  # of a pushed piece
        self._room = room // (self._size + _FRAMING_BYTES) if self._size >= _FRAMING_BYTES else 0
        self._rate = self._link.baud / BITS_A_BYTE  # bytes a second; USB may prove faster
        self._clean_pieces = _CLEAN_PIECES_FOR_ONE * _LONGEST_BURST

    def read(self, region: int) -> bytes:
        """Only pieces that were lost are asked for again."""
        parts, done, stalls, start = [], 0, 0, perf_counter()
        early: dict[int, bytes] = {}
        while stalls <= PROMPT_RETRIES:
            count = _pieces(min(early) - done) if early else self._most_pieces()
            total, pieces = self._link.fetch(region, done, count)
            self._link.counters.retries += len(pieces) < min(count, _pieces(total - done))
            early, stalls = early | pieces, stalls + 1
            while part := early.pop(done, None):
                parts.append(part)
                done, stalls = done + len(part), 0
            if done >= total:
                self._note_rate(done, start)
                return b"".join(parts)
            early = {offset: part for offset, part in early.items() if offset > done}
        raise self._link.fail()

    def write(self, region: int, data: bytes) -> Message:
        """Returns the last reply."""
        if not self._burst_bytes() or len(data) <= self._size:
            return self._write_singly(region, data)
        done, stalls, start = 0, 0, perf_counter()
        while stalls <= PROMPT_RETRIES:
            reply = self._write_until_a_loss(region, data, done)
            if reply.received == len(data):
                self._note_rate(len(data), start)
                return reply
            self._note_loss()
            stalls, done = 0 if reply.received > done else stalls + 1, reply.received
        raise self._link.fail()

    def write_and_request(self, region: int, data: bytes, command: int, **body: Any) -> Message:
        """For a request that does no harm on other data. It follows a single burst at once, and
        its answer counts if that turns out to have arrived."""
        link, start = self._link, perf_counter()
        if len(data) <= self._burst_bytes():
            whole = link.push(region, data, 0, len(data), self._size), len(data)
            try:
                reply = link.request(command, len(data) / self._rate, **body)
                if link.written == whole:
                    self._note_rate(len(data), start)
                    self._clean_pieces += _pieces(len(data))
                    return reply
            except BoardError:
                if link.written == whole:
                    raise
            self._note_loss()
        self.write(region, data)
        return link.request(command, **body)

    def _burst_bytes(self) -> int:
        """0 for no bursts. A board that streams may stop reading until we read."""
        earned = 1 + self._clean_pieces // _CLEAN_PIECES_FOR_ONE
        pieces = 0 if self._link.on_event else min(self._room, self._most_pieces(), earned)
        return pieces * self._size

    def _note_loss(self) -> None:
        self._link.counters.retries += 1
        self._clean_pieces = 0

    def _most_pieces(self) -> int:
        return max(1, min(int(BURST_S * self._rate / MAX_PIECE), _LONGEST_BURST))

    def _note_rate(self, count: int, start: float) -> None:
        self._rate = max(self._rate, count / (perf_counter() - start))

    def _write_singly(self, region: int, data: bytes) -> Message:
        for offset in range(0, len(data) or 1, MAX_PIECE):
            part = data[offset : offset + MAX_PIECE]
            piece = {"region": region, "total": len(data), "offset": offset}
            reply = self._link.request(
                lib.H2AD_WRITE, piece=piece | {"length": len(part), "bytes": part}
            )
        return reply

    def _write_until_a_loss(self, region: int, data: bytes, done: int) -> Message:
        """One burst crosses the line while the reply to the last comes back. When this returns,
        the board has read all that was sent."""
        sent, lost = done, False
        ends: dict[int, int] = {}
        while True:
            while not lost and sent < len(data) and len(ends) < _BURSTS_IN_FLIGHT:
                start, sent = sent, min(len(data), sent + self._burst_bytes())
                ends[self._link.push(region, data, start, sent, self._size)] = sent
            reply = self._link.reply_to(ends, (sent - done) / self._rate)
            end = ends[reply.id]
            ends = {request: later for request, later in ends.items() if later > end}
            lost = reply.received != end
            if not ends and (lost or end == len(data)):
                return reply
            self._clean_pieces += _pieces(end - done)
            done = end

"""Reads and writes of a board's regions, which keep the line busy."""

from time import perf_counter

from pyh2ad._abi import lib
from pyh2ad.board.codec import MAX_PIECE, Message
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
        self._buffer_bytes = buffer_bytes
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
        room = self._buffer_bytes // _BURSTS_IN_FLIGHT - _FRAMING_BYTES
        size = min(MAX_PIECE, room - _FRAMING_BYTES)
        # A board that streams may stop reading until we do.
        if size < _FRAMING_BYTES or len(data) <= size or self._link.on_event:
            return self._write_singly(region, data)
        most = min(self._most_pieces(), room // (size + _FRAMING_BYTES))
        done, stalls, start = 0, 0, perf_counter()
        while stalls <= PROMPT_RETRIES:
            reply = self._write_until_a_loss(region, data, done, size, most)
            if reply.received == len(data):
                self._note_rate(len(data), start)
                return reply
            self._link.counters.retries += 1
            self._clean_pieces = 0
            stalls, done = 0 if reply.received > done else stalls + 1, reply.received
        raise self._link.fail()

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

    def _write_until_a_loss(
        self, region: int, data: bytes, done: int, size: int, most: int
    ) -> Message:
        """One burst crosses the line while the reply to the last comes back. When this returns,
        the board has read all that was sent."""
        sent, lost = done, False
        ends: dict[int, int] = {}
        while True:
            while not lost and sent < len(data) and len(ends) < _BURSTS_IN_FLIGHT:
                pieces = min(most, 1 + self._clean_pieces // _CLEAN_PIECES_FOR_ONE)
                start, sent = sent, min(len(data), sent + pieces * size)
                ends[self._link.push(region, data, start, sent, size)] = sent
            reply = self._link.reply_to(ends, (sent - done) / self._rate)
            end = ends[reply.id]
            ends = {request: later for request, later in ends.items() if later > end}
            lost = reply.received != end
            if not ends and (lost or end == len(data)):
                return reply
            self._clean_pieces += (end - done) // size
            done = end

"""docs/protocol.md against the codec, and against both ports through a second implementation."""

import itertools
import re
import struct
import zlib
from random import Random

import pytest
import serial

from pyh2ad import VectorSensor
from pyh2ad._abi import ffi, lib
from pyh2ad.board import codec
from pyh2ad.board.codec import Failure
from support.boards import PATIENCE_S
from support.paths import ROOT

SESSIONS = itertools.count(1)
SOURCE = {"direction": [41, 0], "std": [0.5, 0], "snr_db": 10, "systematic": 0.75}
REPORT = {
    "block": 7,
    "snapshots": 200,
    "settings_serial": 3,
    "capture_ns": 1000,
    "compute_ns": 2000,
}
RESULT = {"has_result": True, "result": {"count": 1, "sources": [SOURCE]}}
EXAMPLES = [
    (0x01, 1, {}),
    (0x05, 2, {"gain_db": -6}),
    (0x85, 2, {"settings": [3, -6]}),
    (0x0A, 3, {"acquisition": {"snapshots": 200}}),
    (0x8A, 3, {"report": REPORT | RESULT}),
]


def framed(message):
    stuffed = b""
    for part in (message + struct.pack("<I", zlib.crc32(message))).split(b"\0"):
        while len(part) >= 254:
            stuffed, part = stuffed + b"\xff" + part[:254], part[254:]
        stuffed += bytes([len(part) + 1]) + part
    return b"\0" + stuffed + b"\0"


def unframed(stuffed):
    whole = b""
    while stuffed:
        code = stuffed[0]
        whole, stuffed = whole + stuffed[1:code], stuffed[code:]
        whole += b"\0" if stuffed and code != 0xFF else b""
    assert zlib.crc32(whole[:-4]) == struct.unpack("<I", whole[-4:])[0]
    return whole[:-4]


def test_the_documented_examples():
    page = (ROOT / "docs" / "protocol.md").read_text(encoding="utf-8")
    shown = re.findall(r"^message ([\da-f\s]+)^frame ([\da-f\s]+)", page, re.MULTILINE)
    for (kind, request_id, body), texts in zip(EXAMPLES, shown, strict=True):
        message, frame = map(bytes.fromhex, texts)
        assert codec.encode(kind, 0x1234, request_id, **body) == frame == framed(message)
        ((flaw, parsed),) = codec.Decoder().feed(frame)
        again = ffi.new("uint8_t[]", lib.H2AD_MAX_FRAME)
        assert (flaw, ffi.buffer(again, lib.h2ad_message_frame(parsed, again))[:]) == (0, frame)


@pytest.mark.parametrize(
    ("sources", "polarization"), [(lib.H2AD_MAX_SOURCES, 0), (VectorSensor.max_sources, 30)]
)
def test_the_largest_results_cross_whole(sources, polarization):
    source = SOURCE | {"direction": [41, -0.0], "gamma": polarization}
    result = {"status": 1, "reason": lib.H2AD_REASON_LAST}
    result |= {"count": sources, "sources": [source] * sources}
    result |= {"alias_count": lib.H2AD_MAX_ALIASES, "aliases": [[1, 2]] * lib.H2AD_MAX_ALIASES}
    frame = codec.encode(0xF1, 1, 0, report={"has_result": True, "result": result})
    ((flaw, parsed),) = codec.Decoder().feed(frame)
    received = ffi.buffer(ffi.addressof(parsed.report.result))[:]
    assert (flaw, received) == (Failure.NONE, ffi.buffer(ffi.new("h2ad_result *", result))[:])


FILLS = [b"\0", b"\xff", b"ab\0", b"a" * 254 + b"\0", Random(1).randbytes(1520)]


@pytest.mark.parametrize("fill", FILLS, ids=len)
def test_every_length_frames_as_specified(fill):
    frame, deframer = ffi.new("uint8_t[]", lib.H2AD_MAX_FRAME), ffi.new("h2ad_deframer *")
    for length in range(1, lib.H2AD_MAX_MESSAGE + 1):
        message = (fill * length)[:length]
        size = lib.h2ad_frame_encode(message, length, frame)
        assert ffi.buffer(frame, size)[:] == framed(message)
        assert lib.h2ad_deframe(deframer, frame, size, ffi.new("size_t *")) == lib.H2AD_FRAME_WHOLE
        assert ffi.buffer(deframer.bytes, deframer.length)[:] == message
    assert lib.h2ad_frame_encode(bytes(1521), 1521, frame) == 0


def test_no_flipped_bit_or_lost_byte_changes_a_message_or_costs_the_next():
    frame, after = codec.encode(0x8A, 1, 1, report=REPORT | RESULT), codec.encode(1, 1, 2)
    for at in range(1, len(frame) - 1):
        for middle in [b"", *(bytes([frame[at] ^ 1 << bit]) for bit in range(8))]:
            found = codec.Decoder().feed(frame[:at] + middle + frame[at + 1 :] + after)
            assert [message.id for _, message in found if message is not None] == [2]


class Host:
    """Written from the page alone."""

    def __init__(self, line):
        self.line, self.session, self.id = line, next(SESSIONS), 0

    def send(self, kind, body=b"", *, step=1, version=2, session=None):
        self.id += step
        header = struct.pack("<BBHH", version, kind, session or self.session, self.id)
        self.line.write(framed(header + body))

    def receive(self):
        assert self.line.read(1) == b"\0"
        message = unframed(self.line.read_until(b"\0")[:-1])
        assert message[0] == 2
        return message[1], struct.unpack_from("<H", message, 4)[0], message[6:]

    def ask(self, kind, body=b"", **header):
        self.send(kind, body, **header)
        reply, reply_id, answer = self.receive()
        assert reply_id == self.id
        assert reply in (kind | 0x80, 0xFF)
        return Failure(answer[0]) if reply == 0xFF else answer

    def write(self, region, total, offset, data):
        answer = self.ask(0x03, struct.pack("<BII", region, total, offset) + data)
        return answer if isinstance(answer, Failure) else struct.unpack("<IdI", answer)[2]

    def read(self, region, pieces):
        self.send(0x04, struct.pack("<BIB", region, 0, pieces))
        data = b""
        while (message := self.receive())[:2] == (0xF2, self.id):
            assert struct.unpack_from("<II", message[2])[1] == len(data)
            data += message[2][8:]
        assert message[:2] == (0x84, self.id)
        return *struct.unpack("<I", message[2]), data


@pytest.fixture
def host(port):
    with serial.Serial(port, timeout=PATIENCE_S) as line:
        connected = Host(line)
        connected.hello = connected.ask(0x01)
        yield connected


def test_hello_reads_as_documented(host):
    fields = struct.unpack_from("<IdII B?dB6H BHIBI5d", host.hello)
    assert (fields[2], fields[3] & 31, *fields[4:8]) == (
        lib.H2AD_ARITHMETIC_REVISION,
        31,
        0,
        False,
        0.5,
        3,
    )
    assert fields[8:16] == (7, 16, 11, 16, 13, 16, 4, 32752)
    assert (fields[17], *fields[19:]) == (2, 0.0625, -30, 30, 0, 0)
    assert fields[18] >= 2048


def test_a_repeated_request_is_answered_but_not_run(host):
    capture = struct.pack("<I", 4)
    first = host.ask(0x08, capture)
    assert host.ask(0x08, capture, step=0) == first
    assert host.ask(0x08, capture, step=-1) == Failure.STALE
    blocks = [struct.unpack_from("<I", r)[0] for r in (first, host.ask(0x08, capture, step=2))]
    assert blocks[1] == blocks[0] + 1


def test_a_result_reads_as_documented(host):
    host.ask(0x07, struct.pack("<11pBHdd??", b"likelihood", 1, 0, 1, -1, True, False))
    host.write(2, 192, 0, bytes(192))
    report = host.ask(0x0A, struct.pack("<I", 0))
    fields = struct.unpack("<3I3Qd? 5B2? 4d", report)
    assert fields[7:15] == (True, 3, 1, 1, 0, 0, False, False)


def test_the_board_is_in_step_after_garbage(host):
    host.line.write(b"boot banner\r\n" * 130)
    host.send(0x02, b"ping")
    assert host.receive() == (0xFF, 0, bytes([Failure.DAMAGED, 0]))
    assert host.receive() == (0x82, host.id, b"ping")


def test_each_bad_request_gets_its_own_failure(host):
    write = host.write
    assert host.ask(0x01, version=1) == host.ask(0x02, version=3) == Failure.VERSION
    assert host.ask(0x02, session=host.session % 65535 + 1) == Failure.NO_SESSION
    assert host.ask(0x7F) == host.ask(0x08, b"\1") == Failure.MALFORMED
    assert host.ask(0x05, struct.pack("<d", float("nan"))) == Failure.ARGUMENT
    assert (
        host.ask(0x07, struct.pack("<4pBHdd??", b"dnn", 1, 0, 1, -1, 0, 0)) == Failure.UNSUPPORTED
    )
    assert write(0, 496, 496, b"\1") == Failure.ARGUMENT
    assert write(0, 496, 0, bytes(495) + b"\x10") == Failure.ARGUMENT
    assert write(1, 776, 0, bytes(776)) == write(3, 8, 0, bytes(8)) == Failure.ARGUMENT
    assert host.read(0, 1) == (496, bytes(496))


def test_half_a_write_changes_nothing(host):
    assert host.write(0, 496, 0, b"\1" * 400) == 400
    assert host.write(0, 496, 401, b"\1" * 95) == 400
    assert host.read(0, 1) == (496, bytes(496))


def test_a_burst_reads_as_documented(host):
    block = bytes(range(192)) * 7
    for offset in (0, 500, 1000):
        host.send(0x11, struct.pack("<BII", 2, 1344, offset) + block[offset : offset + 500])
    assert host.write(2, 1344, 1344, b"") == 1344
    assert host.read(2, 1) == (1344, block[:1024])
    assert host.read(2, 9) == (1344, block)

"""Write a first corpus for fuzz_board.c, with every command done right: seeds.py FOLDER"""

import struct
import sys
from pathlib import Path

RAW_BYTES, WHOLE_MESSAGE, REPEAT, COMMAND = range(4)
VECTOR, ULA, HYBRID, COHERENT = range(4)


def record(kind: int, body: bytes) -> bytes:
    return struct.pack("<BH", kind, len(body)) + body


def command(number: int, form: str = "", *fields: object) -> bytes:
    return record(COMMAND + number, struct.pack("<" + form, *fields))


def write(region: int, data: bytes, piece: int = 1024) -> bytes:
    """Every piece but the last is pushed."""
    parts = [(at, data[at : at + piece]) for at in range(0, len(data) or 1, piece)]
    return b"".join(
        command(17 if at + piece < len(data) else 3, f"BII{len(p)}s", region, len(data), at, p)
        for at, p in parts
    )


def read(region: int) -> bytes:
    return command(4, "BIB", region, 0, 2)


def estimator(method: str, sources: int = 1, keep_dc: bool = False) -> bytes:
    form = f"{len(method) + 1}pBHdd??"
    return command(7, form, method.encode(), sources, 0, 1, -1, keep_dc, False)


SAMPLES = bytes(range(1, 97))
ESTIMATE, STOP = command(10, "I", 8), command(12)
SEEDS = [
    (HYBRID, record(RAW_BYTES, bytes.fromhex("0002010203000000ff01020300")) + command(13)),
    (HYBRID, record(WHOLE_MESSAGE, bytes([2, 1, 2, 0, 9, 0])) + record(REPEAT, b"")),
    (HYBRID, record(WHOLE_MESSAGE, bytes([1, 1, 2, 0, 9, 0]))),
    (HYBRID, command(2, "4s", b"echo") + record(REPEAT, b"") + command(5, "d", -6)),
    (HYBRID, command(6, "h", 2) + command(8, "I", 48) + read(2)),
    (HYBRID, write(0, bytes(range(15)), piece=8) + read(0) + ESTIMATE),
    (HYBRID, write(1, struct.pack("<13d", *range(13))) + read(1) + write(1, b"")),
    (HYBRID, write(2, SAMPLES * 12) + command(9, "IB", 0, 0) + read(3)),
    (HYBRID, command(9, "IBHH", 8, 2, 1, 2) + read(3)),
    (HYBRID, estimator("crlb-ratio") + write(2, SAMPLES) + command(10, "I", 0)),
    (ULA, estimator("likelihood", 0, keep_dc=True) + ESTIMATE),
    (HYBRID, write(2, bytes([9, 1, 7, 2]) * 288) + command(10, "I", 0)),
    (COHERENT, command(11, "II??", 48, 500, False, True) + write(0, bytes(15)) + STOP),
    (ULA, estimator("root-music", 2) + command(11, "II??", 8, 0, True, False) + STOP),
    (ULA, command(14, "?B7dBII", False, 1, 20, 0, 0.5, 0, 10, 0, 0, 1, 0, 9) + command(8, "I", 4)),
    (
        VECTOR,
        command(14, "?B7dBII", False, 1, 20, 9, 1, 1, 10, 30, 60, 2, 0, 9) + command(8, "I", 4),
    ),
    (VECTOR, estimator("cross-product") + ESTIMATE),
    (VECTOR, command(7, "11pBHdd??4d", b"likelihood", 1, 0, 1, 3, 0, 1, 0, 90, -9, 9) + ESTIMATE),
]

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
for number, (board, records) in enumerate(SEEDS):
    (folder / f"seed-{number}").write_bytes(bytes([board]) + records)

"""Bytes come back as they were sent, fast enough and with few enough retries."""

from dataclasses import replace
from time import perf_counter

import numpy as np

from pyh2ad.board.codec import MAX_PIECE
from pyh2ad.board.timing import BITS_A_BYTE
from pyh2ad.hil.outcome import Finding, Outcome
from pyh2ad.hil.rig import Rig


def check(rig: Rig) -> Outcome:
    board, rng = rig.board, np.random.default_rng(rig.seed)
    # The two ends of COBS, then every value, flow control and line ends among them.
    patterns = [bytes(MAX_PIECE), b"\xff" * MAX_PIECE, bytes(range(256)) * (MAX_PIECE // 256)]
    patterns += [rng.bytes(MAX_PIECE) for _ in range(6)]
    before, times, wrong = replace(board.link), [], 0
    for pattern in rig.steps(patterns):
        start = perf_counter()
        wrong += board.echo(pattern) != pattern
        times.append(perf_counter() - start)
    rate, count = 2 * MAX_PIECE / float(np.median(times)), 2 * MAX_PIECE * len(patterns)
    retries = board.link.retries - before.retries
    least = rig.bench.budget.bytes_per_second or min(1000, board.baud / BITS_A_BYTE / 4)

    findings = []
    if wrong:
        findings.append(
            Finding(f"{wrong} echoes passed their CRC but were wrong: bad firmware or RAM")
        )
    if rate < least:
        findings.append(Finding(f"the link is slower than its budget of {least:,.0f} bytes/s"))
    if retries > rig.tolerances.retries_per_byte * count:
        findings.append(Finding("too many retries: check the cable, or lower the baud rate"))
    summary = f"{rate:,.0f} bytes/s, {retries} retries in {count:,} bytes"
    return Outcome(
        summary, findings, {"bytes_per_second": rate, "bytes": count, "retries": retries}
    )

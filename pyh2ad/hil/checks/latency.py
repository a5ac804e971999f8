"""The time from asking for a bearing to having it."""

from contextlib import suppress
from time import perf_counter

import numpy as np

from pyh2ad.board.timing import BITS_A_BYTE
from pyh2ad.hil.outcome import CannotRun, Finding, Outcome
from pyh2ad.hil.rig import Rig

_TRIES = 11
_DEFAULT_MS, _WIRE_BYTES = 250.0, 128


def check(rig: Rig) -> Outcome:
    board, times = rig.board, []
    with suppress(CannotRun):  # noise alone takes its time too
        rig.stimulate()
    for _ in rig.steps(range(_TRIES)):
        start = perf_counter()
        block = board.estimate(sources=1)
        times.append((perf_counter() - start, block.capture_s, block.compute_s))
    # The median, as a retry or the host's scheduler says nothing of the board.
    total, capture, compute = (1e3 * np.median(times, axis=0)).tolist()
    budget = (
        rig.bench.budget.latency_ms or _DEFAULT_MS + 1e3 * _WIRE_BYTES * BITS_A_BYTE / board.baud
    )
    return Outcome(
        f"{total:.2f} ms of {budget:.4g}: {capture:.2f} to capture, {compute:.2f} to estimate",
        [Finding(f"a bearing takes longer than its budget of {budget:.4g} ms")] * (total > budget),
        {"latency_ms": total, "capture_ms": capture, "estimate_ms": compute, "budget_ms": budget},
    )

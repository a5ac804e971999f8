"""Runs of the tester on simulated boards."""

from dataclasses import replace

from pyh2ad.board import Source
from pyh2ad.hil import Bench, HilRun
from pyh2ad.hil.bench import Budget, Stimulus, Tolerances
from support.boards import patient_board

# No load on the machine can miss these.
UNHURRIED = Bench(
    tolerances=Tolerances(retries_per_byte=1), budget=Budget(latency_ms=1e6, bytes_per_second=1)
)


def run_on(array, *, bench=UNHURRIED, allow_skip=(), seed=0, **options):
    run = HilRun(bench, allow_skip, seed)
    with patient_board(array, seed=seed, **options) as board:
        found = board.array, board.gain_db
        run.test(board)
        assert (board.array, board.gain_db) == found
    return run


def emitter(angle, stated=None, snr_db=10, **more):
    """A board with no test tone, and a source that the host cannot move or turn off."""
    bench = replace(UNHURRIED, stimulus=Stimulus("emitter", stated or angle, **more))
    sources = [Source(angle, snr_db, **more)]
    return {"bench": bench, "sources": sources, "fixed_scene": True, "test_tone": False}


def said(run):
    return "\n".join(line for outcome in run.outcomes.values() for line in outcome.lines)

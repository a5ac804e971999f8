"""A board's link: unpaced against NumPy, and paced against the line's rate."""

from functools import partial
from itertools import cycle
from time import sleep

import pytest

from pyh2ad import HybridArray, simulate
from pyh2ad.board import simulated_board
from support.baseline import numpy_baseline
from support.blocks import to_int16

PAPER = HybridArray((7, 11, 13), 16)
X = simulate(PAPER, [41.0], 5, snapshots=200, seed=1)
BASELINE = partial(numpy_baseline(PAPER), X)
# Two blocks in turn, because the host does not send the same one twice.
SENT = [to_int16(X), to_int16(X.conj())]


@pytest.mark.parametrize("method", ["crlb-ratio", "likelihood"])
@pytest.mark.parametrize(("source", "budget"), [("captured", 4), ("sent", 2)])
def test_an_estimate(race, source, budget, method):
    blocks = cycle(SENT if source == "sent" else [None])
    with simulated_board() as board:
        if source == "sent":
            board.load_calibration(None)  # these samples are not from its own channels
        race(lambda: board.estimate(next(blocks), method=method, sources=1), BASELINE, budget)


def test_fetching_a_block(race):
    with simulated_board() as board:
        race(board.capture, BASELINE, 1.2)


def test_a_stream_of_samples(race):
    with simulated_board() as board, board.stream(samples=True, sources=1) as stream:
        race(partial(next, stream), BASELINE, 1.2)


@pytest.mark.parametrize("way", ["sent", "fetched"])
@pytest.mark.parametrize(("baud", "snapshots"), [(115_200, 40), (921_600, 200), (3_000_000, 200)])
def test_a_paced_line_is_kept_busy(race, baud, snapshots, way):
    """The baseline is the time of the samples alone, at ten bits a byte."""
    blocks = cycle([x[:, :snapshots] for x in SENT])
    with simulated_board(baud=baud) as board:
        ways = {
            "sent": lambda: board.estimate(next(blocks), sources=1),
            "fetched": lambda: board.capture(snapshots),
        }
        race(ways[way], partial(sleep, 10 * next(blocks).nbytes / baud), 0.9)

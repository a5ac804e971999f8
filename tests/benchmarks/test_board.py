"""A board's link."""

from functools import partial
from itertools import cycle

import pytest

from pyh2ad import HybridArray, simulate
from pyh2ad.board import simulated_board
from support.baseline import numpy_baseline
from support.blocks import to_int16

PAPER = HybridArray((7, 11, 13), 16)
X = simulate(PAPER, [41.0], 5, snapshots=200, seed=1)


@pytest.mark.parametrize("method", ["crlb-ratio", "likelihood"])
@pytest.mark.parametrize(("source", "budget"), [("captured", 1), ("sent", 0.15)])
def test_the_serial_link(race, source, budget, method):
    """On an unpaced pseudo-terminal. Sending a block takes 38 acknowledged pieces, and is slower
    than NumPy on samples in memory; that budget only guards the present figure."""
    # Two blocks in turn, because the host does not send the same one twice.
    blocks = cycle([to_int16(X), to_int16(X.conj())] if source == "sent" else [None])
    baseline = partial(numpy_baseline(PAPER), X)
    with simulated_board() as board:
        race(lambda: board.estimate(next(blocks), method=method, sources=1), baseline, budget)

"""What the tests of boards share."""

from functools import partial

from pyh2ad import HybridArray
from pyh2ad.board import simulated_board

PATIENCE_S = 120
"""A timeout that no load on the machine reaches."""

SMALL = HybridArray((2, 3), (4, 5))

patient_board = partial(simulated_board, timeout=PATIENCE_S)


def bits(result):
    """Everything in a result, to compare with ==."""
    arrays = result.angles, result.std, result.systematic_std, result.snr_db, result.aliases
    listed = (a.tobytes() for a in (*arrays, result.polarization) if a is not None)
    return [result.status, result.reason, result.clipped, result.dead_channels, *listed]

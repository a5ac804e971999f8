"""One call from Python, one thread, complex64, beside the NumPy baseline and doa-py."""

from itertools import cycle

import pytest
from doa_py.algorithm import root_music as peer_root_music
from doa_py.arrays import C, UniformLinearArray

from pyh2ad import Estimator, HybridArray, simulate
from support.baseline import numpy_baseline

PAPER = HybridArray((7, 11, 13), 16)
CASES = {
    "paper at 5 dB": (PAPER, "crlb-ratio", [41.0], 5, 70),
    "paper at -10 dB": (PAPER, "crlb-ratio", [41.0], -10, 19),
    "paper weighted": (PAPER, "crlb-weighted", [41.0], 5, 70),
    "8 a group": (HybridArray((5, 7, 9), 8), "crlb-ratio", [-18.0], 5, 22),
    "12 a group": (HybridArray((3, 4), 12), "crlb-ratio", [52.0], 5, 40),
    "16 a group": (HybridArray((11, 13, 17), 16), "crlb-ratio", [-25.0], 5, 70),
    "19 a group": (HybridArray((2, 3, 5, 7), 19), "crlb-ratio", [9.0], 5, 70),
    "32 a group": (HybridArray((5, 7), 32), "crlb-ratio", [-40.0], 5, 100),
    "ULA of 16": (HybridArray.ula(16), "root-music", [23.0], 5, 50),
    "ULA of 64": (HybridArray.ula(64), "root-music", [23.0], 5, 100),
    "three sources": (HybridArray.ula(16), "root-music", [-31.0, 4.0, 47.0], 5, 14),
}


def doa_py(array, sources):
    groups = zip(array.subarrays, array.group_slices, strict=True)
    lines = [(UniformLinearArray(m=channels, dd=0.5), rows) for channels, rows in groups]
    return lambda x: [peer_root_music(x[rows], sources, line, C) for line, rows in lines]


@pytest.mark.parametrize(
    ("array", "method", "angles", "snr_db", "budget"), CASES.values(), ids=CASES
)
def test_one_call(race, array, method, angles, snr_db, budget):
    blocks = simulate(array, angles, snr_db, snapshots=200, seed=1, blocks=4)

    def in_turn(call):
        turns = cycle(list(blocks))
        return lambda: call(next(turns))

    race(
        in_turn(Estimator(array, method, len(angles))),
        in_turn(numpy_baseline(array, len(angles))),
        at_least=budget,
        doa_py=in_turn(doa_py(array, len(angles))),
    )


def test_a_batch(race):
    blocks = simulate(PAPER, [41.0], 5, snapshots=200, seed=2, blocks=500)
    run, baseline = Estimator(PAPER, "crlb-ratio", 1), numpy_baseline(PAPER)
    race(lambda: run(blocks), lambda: [baseline(x) for x in blocks], at_least=55)


def test_two_threads_against_one(race):
    blocks = simulate(PAPER, [41.0], 5, snapshots=200, seed=3, blocks=2000)
    one, two = (Estimator(PAPER, "crlb-ratio", 1, threads=threads) for threads in (1, 2))
    race(lambda: two(blocks), lambda: one(blocks), at_least=1.8)

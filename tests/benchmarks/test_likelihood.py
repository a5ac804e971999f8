"""The likelihood and the spectral methods: one call from Python, beside the NumPy baseline."""

import numpy as np
import pytest

from pyh2ad import Estimator, HybridArray, simulate
from support.baseline import numpy_baseline
from support.line_trials import COHERENT, WIDE, ZERO, directions

ULA = HybridArray.ula
BLOCKS = 8

# The array, how many sources, their SNR, the snapshots, the options, and the budget.
CASES = {
    "zero phases": (ZERO, 1, 0, 200, {"sources": 1}, 50),
    "zero phases, counted": (ZERO, 1, 0, 200, {}, 50),
    "zero phases at 10 dB, counted": (ZERO, 1, 10, 200, {}, 50),
    "zero phases at -10 dB, counted": (ZERO, 1, -10, 200, {}, 45),
    "zero phases at 30 dB, counted": (ZERO, 1, 30, 200, {}, 50),
    "zero phases, coherent": (ZERO.replace(coherent=True), 1, 0, 200, {"sources": 1}, 20),
    "zero phases, 3 sources": (ZERO, 3, 10, 200, {}, 8),
    "zero phases, 7 sources": (ZERO, 7, 10, 200, {}, 1.4),
    "wide code": (WIDE, 1, -15, 200, {"sources": 1}, 25),
    "wide code, counted": (WIDE, 1, 0, 200, {}, 24),
    "wide code, coherent": (COHERENT, 1, 0, 200, {"sources": 1}, 22),
    "wide code, coherent, counted": (COHERENT, 1, 0, 200, {}, 15),
    "wide code, 6 sources": (WIDE, 6, 0, 200, {}, 2),
    "wide code, 12 sources": (WIDE, 12, 10, 200, {}, 1),
    "wide code, 15 sources": (WIDE, 15, 10, 200, {}, 1),
    "wide code, coherent, 15 sources": (COHERENT, 15, 10, 200, {}, 1),
    "ULA of 4": (ULA(4), 1, 5, 200, {}, 5),
    "ULA of 4, 100,000 snapshots": (ULA(4), 1, 5, 100_000, {}, 1),
    "ULA of 17, 16 sources": (ULA(17), 16, 10, 200, {"sources": 16}, 1),
    "ULA of 32, 16 sources": (ULA(32), 16, 10, 200, {}, 1),
    "ULA of 86, one snapshot": (ULA(86), 2, 20, 1, {}, 10),
    "ULA of 256": (ULA(256), 1, 5, 200, {}, 10),
    "music": (ULA(16), 2, 5, 200, {"method": "music"}, 12),
    "capon": (ULA(16), 2, 5, 200, {"method": "capon"}, 11),
    "bartlett": (ULA(16), 2, 5, 200, {"method": "bartlett"}, 12),
    "esprit": (ULA(16), 2, 5, 200, {"method": "esprit"}, 15),
    "music, wide code": (WIDE, 1, 5, 200, {"method": "music"}, 9),
}
# These take their count and status from the likelihood, and so most of their time.
CASES |= {
    f"{method}, {case}": (*CASES[case][:4], {"method": method}, 1)
    for method in ("music", "capon", "bartlett")
    for case in (
        "zero phases, 7 sources",
        "wide code, 15 sources",
        "wide code, coherent, 15 sources",
    )
}
# Slower than the baseline, which only roots each group: these budgets keep them from growing.
CASES |= {
    "zero phases, 10 sources": (ZERO, 10, 10, 200, {}, 0.6),
    "zero phases, 15 sources": (ZERO, 15, 10, 200, {"sources": 15}, 0.04),
}


@pytest.mark.parametrize("case", CASES)
def test_likelihood(case, race):
    array, sources, snr_db, snapshots, options, budget = CASES[case]
    count = BLOCKS if array.channels < 100 else 1
    blocks = simulate(array, directions(1, count, sources, apart=5), snr_db, snapshots, seed=1)
    ours, baseline = Estimator(array, **options), numpy_baseline(array, sources)
    assert snr_db < -5 or np.mean(ours(blocks).count == sources) > 0.8
    race(lambda: [ours(x) for x in blocks], lambda: [baseline(x) for x in blocks], budget)

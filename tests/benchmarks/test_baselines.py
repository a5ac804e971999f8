"""The baselines, each with its verdict, beside the bare method in plain NumPy."""

from itertools import cycle

import numpy as np
import pytest

from pyh2ad import Array, Estimator, HybridArray, simulate
from support import classics

ULA, NESTED = HybridArray.ula(16), [0, 1, 2, 3, 7, 11]
GRID = np.linspace(-90, 90, 1801)
STEERING = classics.line_steering(range(16), np.sin(np.radians(GRID)))
BASELINES = {
    "tls-esprit": lambda sources: lambda x: classics.tls_esprit(x, sources),
    "coarray-music": lambda sources: classics.coarray_music(NESTED, sources),
    "sbl": lambda sources: classics.ula_sbl(16, sources),
    "mdl": lambda _: classics.counted_music(STEERING, GRID, "mdl"),
    "aic": lambda _: classics.counted_music(STEERING, GRID, "aic"),
}
# Where a budget is under 5, the verdict on so many sources alone takes more than a fifth as long as
# NumPy.
BUDGETS = [(method, 1, 5) for method in BASELINES]
BUDGETS += [
    ("coarray-music", 3, 2.6),
    ("sbl", 3, 5),
    ("tls-esprit", 3, 2.8),
    ("mdl", 3, 3.5),
    ("aic", 3, 1.7),
]
BUDGETS += [("coarray-music", 8, 0.25)]


@pytest.mark.parametrize(("method", "sources", "budget"), BUDGETS)
def test_one_call(race, method, sources, budget):
    array = Array.line(NESTED) if method == "coarray-music" else ULA
    shares = np.arange(sources) + np.random.default_rng(1).uniform(0.25, 0.75, (32, sources))
    angles = np.degrees(np.arcsin(1.7 * shares / sources - 0.85))
    blocks = list(simulate(array, angles, 5, snapshots=200, seed=1))
    ours = Estimator(array, method, None if method in ("mdl", "aic") else sources)
    theirs, turns = BASELINES[method](sources), cycle(blocks)
    race(lambda: ours(next(turns)), lambda: theirs(next(turns)), at_least=budget)

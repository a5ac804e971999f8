import pytest

from pyh2ad import Estimator, simulate
from support.baseline import numpy_baseline


@pytest.mark.parametrize("method", ["mbdnn", "mbdnn-paper"])
@pytest.mark.parametrize("snr_db", [-10, 10])
def test_mbdnn_call(race, paper_array, method, snr_db):
    x = simulate(paper_array, [41.0], snr_db, seed=1)
    run, baseline = Estimator(paper_array, method), numpy_baseline(paper_array)
    race(lambda: run(x).angles, lambda: baseline(x), at_least=10)

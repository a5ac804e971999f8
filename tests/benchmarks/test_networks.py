import pytest

from pyh2ad import Estimator, simulate
from support.baseline import numpy_baseline
from support.vector import SHARED, SNAPSHOTS, draw, numpy_music


@pytest.mark.parametrize("method", ["mbdnn", "mbdnn-paper"])
@pytest.mark.parametrize(("snr_db", "budget"), [(-10, 17), (0, 20), (10, 20)])
def test_mbdnn_call(race, paper_array, method, snr_db, budget):
    x = simulate(paper_array, [41.0], snr_db, seed=1)
    run, baseline = Estimator(paper_array, method), numpy_baseline(paper_array)
    race(lambda: run(x).angles, lambda: baseline(x), at_least=budget)


@pytest.mark.parametrize("sources", [1, 2, 3, 4, 5])
def test_dnn_from_covariance(race, sources):
    _, matrices = draw(SHARED, 16, sources, seed=1)
    run, search = Estimator(SHARED, "dnn", sources), numpy_music(sources)
    race(
        lambda: [run.from_covariance(matrix, SNAPSHOTS) for matrix in matrices],
        lambda: [search(matrix) for matrix in matrices],
        at_least=5,
    )

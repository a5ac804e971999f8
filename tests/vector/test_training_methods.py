import numpy as np
import pytest
from scipy.optimize import approx_fprime

from pyh2ad.vector.trainers import TRAINERS, Perceptron
from pyh2ad.vector.training_methods import compare_training_methods


def test_the_perceptrons_derivatives():
    random = np.random.default_rng(1)
    network = Perceptron(random.normal(size=(7, 4)), random.normal(size=(7, 3)))
    weights = 5 * network.first_weights(1)
    jacobian = approx_fprime(weights, network.residuals)
    np.testing.assert_allclose(network.jacobian(weights), jacobian, atol=1e-5)
    gradient = network.loss_and_gradient(weights)[1]
    np.testing.assert_allclose(gradient, jacobian.T @ network.residuals(weights), atol=1e-4)


@pytest.mark.accuracy
def test_every_method_learns_and_none_beats_the_bound(full):
    for library in "sklearn", "xgboost":
        pytest.importorskip(library, reason="the train extra is not installed")
    size = {} if full else {"snr_db": [10], "trials": 300, "examples": 300}
    rows = compare_training_methods(seed=2, **size)
    for row in rows:
        print(*(f"{value:.3g}" if isinstance(value, float) else value for value in row.values()))
    rmse = {row["method"]: row["rmse"] for row in rows if row["snr_db"] == 10}
    assert list(rmse) == [*TRAINERS, "cross-product", "likelihood", "bound"]
    assert rmse["likelihood"] == pytest.approx(rmse["bound"], rel=0.1)
    for method in TRAINERS:
        assert rmse["bound"] < rmse[method] < (5 if method == "xgboost" else 1.5)

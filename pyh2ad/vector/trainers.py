"""The vector-sensor paper's five ways to learn one source's direction.

Each takes features, the unit vectors that they should give, and a seed, and returns the function
that it learned. The three that train a perceptron start from the same weights.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import least_squares, minimize

from pyh2ad.base.checks import Reals

Predictor = Callable[[Reals], Reals]

_HIDDEN = 10
_EPOCHS = 40  # the paper's, for Bayesian regularisation


class Perceptron:
    """One tanh layer and three linear outputs, as a least-squares problem in flat weights."""

    def __init__(self, features: Reals, targets: Reals) -> None:
        self._inputs, self._targets = _with_bias(features), targets
        self._split = self._inputs.shape[1] * _HIDDEN

    def first_weights(self, seed: int) -> Reals:
        size: int = self._split + 3 * (_HIDDEN + 1)
        return np.random.default_rng(seed).normal(0, 0.1, size)

    def predictor(self, weights: Reals) -> Predictor:
        def predict(features: Reals) -> Reals:
            hidden, output = self._layers(weights, _with_bias(features))
            return np.asarray(_with_bias(hidden) @ output)

        return predict

    def residuals(self, weights: Reals) -> Reals:
        hidden, output = self._layers(weights, self._inputs)
        return np.ravel(_with_bias(hidden) @ output - self._targets)

    def jacobian(self, weights: Reals) -> Reals:
        hidden, output = self._layers(weights, self._inputs)
        slopes = (1 - hidden[:, None] ** 2) * output[:-1].T
        by_first = self._inputs[:, None, :, None] * slopes[:, :, None]
        by_second = _with_bias(hidden)[:, None, :, None] * np.eye(3)[:, None]
        return np.hstack([part.reshape(self._targets.size, -1) for part in (by_first, by_second)])

    def loss_and_gradient(self, weights: Reals) -> tuple[float, Reals]:
        """Of half the summed squares, by backpropagation."""
        hidden, output = self._layers(weights, self._inputs)
        errors = _with_bias(hidden) @ output - self._targets
        by_first = self._inputs.T @ (errors @ output[:-1].T * (1 - hidden**2))
        return float(np.sum(errors**2) / 2), np.append(by_first, _with_bias(hidden).T @ errors)

    def _layers(self, weights: Reals, inputs: Reals) -> tuple[Reals, Reals]:
        first, second = np.split(weights, [self._split])
        return np.tanh(inputs @ first.reshape(-1, _HIDDEN)), second.reshape(-1, 3)


def _with_bias(rows: Reals) -> Reals:
    return np.column_stack([rows, np.ones(len(rows))])


def levenberg_marquardt(features: Reals, targets: Reals, seed: int) -> Predictor:
    """MINPACK's."""
    network = Perceptron(features, targets)
    start = network.first_weights(seed)
    fit = least_squares(
        network.residuals, start, network.jacobian, method="lm", x_scale=1.0, max_nfev=_EPOCHS
    )
    return network.predictor(fit.x)


def conjugate_gradient(features: Reals, targets: Reals, seed: int) -> Predictor:
    """Polak and Ribière's, whose line search stands in for the paper's scaling."""
    network = Perceptron(features, targets)
    start = network.first_weights(seed)
    options = {"maxiter": 25 * _EPOCHS}
    fit = minimize(network.loss_and_gradient, start, method="CG", jac=True, options=options)
    return network.predictor(fit.x)


def bayesian(features: Reals, targets: Reals, seed: int) -> Predictor:
    """Levenberg-Marquardt with a weight decay that MacKay's evidence sets after every step."""
    network = Perceptron(features, targets)
    weights = network.first_weights(seed)
    decay, damping = 1e-3, 1.0

    def objective(trial: Reals) -> float:
        return float(np.sum(network.residuals(trial) ** 2) + decay * trial @ trial)

    for _ in range(_EPOCHS):
        jacobian = network.jacobian(weights)
        curvatures, axes = np.linalg.eigh(jacobian.T @ jacobian)
        curvatures = np.maximum(curvatures, 0)
        slope = axes.T @ (jacobian.T @ network.residuals(weights) + decay * weights)
        before = objective(weights)
        while damping < 1e10:
            trial = weights - axes @ (slope / (curvatures + decay + damping))
            if objective(trial) < before:
                weights, damping = trial, damping / 10
                break
            damping *= 10
        determined = np.sum(curvatures / (curvatures + decay))
        variance = np.sum(network.residuals(weights) ** 2) / (targets.size - determined)
        decay = variance * determined / (weights @ weights)
    return network.predictor(weights)


def radial_basis(features: Reals, targets: Reals, seed: int) -> Predictor:
    """Gaussians about k-means centres, and a linear output layer."""
    from sklearn.cluster import KMeans
    from sklearn.linear_model import Ridge
    from sklearn.metrics.pairwise import rbf_kernel

    centres = KMeans(min(200, len(features) // 4), random_state=seed).fit(features).cluster_centers_
    gamma = 0.1 / features.var(axis=0).sum()
    output = Ridge(alpha=1e-5).fit(rbf_kernel(features, centres, gamma), targets)
    return lambda rows: np.asarray(output.predict(rbf_kernel(rows, centres, gamma)))


def xgboost(features: Reals, targets: Reals, seed: int) -> Predictor:
    from xgboost import XGBRegressor

    trees = XGBRegressor(
        n_estimators=200,
        max_depth=5,
        learning_rate=0.08,
        subsample=0.7,
        n_jobs=1,
        random_state=seed,
    )
    trees.fit(features, targets)
    return lambda rows: np.asarray(trees.predict(rows), dtype=np.float64)


TRAINERS: dict[str, Callable[[Reals, Reals, int], Predictor]] = {
    "levenberg-marquardt": levenberg_marquardt,
    "conjugate-gradient": conjugate_gradient,
    "radial-basis": radial_basis,
    "bayesian": bayesian,
    "xgboost": xgboost,
}

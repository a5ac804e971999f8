"""The paper's comparison of training methods for one source, beside the bound."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import ellipe

from pyh2ad.base.checks import Complexes, Reals, real_array, require_extra, whole_number
from pyh2ad.estimation.bound import crlb
from pyh2ad.estimation.estimator import Estimator
from pyh2ad.sensors.polarization import PAPER_POLARIZATION
from pyh2ad.sensors.sphere import directions_of, unit_vectors
from pyh2ad.sensors.vector import VectorSensor
from pyh2ad.simulation import simulate_covariance
from pyh2ad.vector.scenes import random_scenes
from pyh2ad.vector.scoring import axis_errors, scene_errors
from pyh2ad.vector.trainers import TRAINERS

_SENSOR = VectorSensor(polarization=PAPER_POLARIZATION)
# One polarization's covariances span fewer than this many of the 36 dimensions.
_COMPONENTS = 20


def compare_training_methods(
    snr_db: Sequence[float] = (0, 5, 10, 15, 20),
    trials: int = 2000,
    examples: int = 2000,
    snapshots: int = 4000,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """Train each method on the same `examples`, from 0 to 20 dB in the limited view, and test all
    on the same fresh scenes. It needs the `train` extra.

    There is one row for each method and SNR. `rmse` and `mean_error` are great-circle degrees.
    """
    require_extra("train", "comparing training methods", "sklearn", "xgboost")
    levels = np.ravel(real_array("snr_db", snr_db)).tolist()
    whole_number("trials", trials)
    whole_number("examples", examples, least=100)
    random = np.random.default_rng(seed)

    def draw(count: int, level: float | tuple[float, float]) -> tuple[Reals, Complexes]:
        scenes = random_scenes(count, 1, seed=random, snr_db=level)
        noise_seed = int(random.integers(2**63))
        return scenes.angles, simulate_covariance(
            _SENSOR, scenes.angles, scenes.snr_db, snapshots, noise_seed
        )

    angles, matrices = draw(examples, (0.0, 20.0))
    features = _principal_components(matrices)
    learned = {}
    for method, train in TRAINERS.items():
        start = time.perf_counter()
        predict = train(features(matrices), unit_vectors(angles[:, 0]), seed)
        learned[method] = predict, time.perf_counter() - start

    rows = []
    for level in levels:
        truth, matrices = draw(trials, level)
        for method, (predict, seconds) in learned.items():
            found = directions_of(predict(features(matrices)))[:, None]
            rows.append(_row(method, level, _errors(found, truth), seconds))
        for method in ("cross-product", "likelihood"):
            found = Estimator(_SENSOR, method, 1).from_covariance(matrices, snapshots).angles
            rows.append(_row(method, level, _errors(found, truth)))
        rows.append(_row("bound", level, _bound(truth, level, snapshots)))
    return rows


def _principal_components(examples: Complexes) -> Callable[[Complexes], Reals]:
    """Fewer features make Levenberg-Marquardt's Jacobian affordable, and lose only noise."""
    from sklearn.decomposition import PCA

    def entries(matrices: Complexes) -> Reals:
        # Without the mean diagonal, and at unit length, the features do not shrink with the SNR.
        triangles = np.triu(matrices.real) + np.tril(matrices.imag, -1)
        triangles -= np.eye(6) * np.trace(triangles, axis1=1, axis2=2)[:, None, None] / 6
        rows = triangles.reshape(len(matrices), -1)
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))

    components = PCA(_COMPONENTS, svd_solver="full").fit(entries(examples))
    scale = np.sqrt(components.explained_variance_[0])
    return lambda matrices: np.asarray(components.transform(entries(matrices)) / scale)


def _errors(found: Reals, truth: Reals) -> tuple[Reals, Reals, Reals]:
    errors = scene_errors(found, truth)[:, 0]
    return axis_errors(found, truth)[:, 0], errors, errors


def _bound(truth: Reals, snr_db: float, snapshots: int) -> tuple[Reals, Reals, Reals]:
    by_axis = np.concatenate([crlb(_SENSOR, scene, snr_db, snapshots) for scene in truth])
    across = by_axis[:, 0] * np.cos(np.radians(truth[:, 0, 1]))
    minor, major = np.sort([across, by_axis[:, 1]], axis=0)
    # The mean length of a Gaussian error with these two axes.
    mean = np.sqrt(2 / np.pi) * major * ellipe(1 - (minor / major) ** 2)
    return by_axis, np.hypot(minor, major), mean


def _row(
    method: str, snr_db: float, errors: tuple[Reals, Reals, Reals], train_seconds: float = 0.0
) -> dict[str, Any]:
    """`errors` are each scene's: by axis, as a root mean square, and as a mean."""
    by_axis, root_mean_square, mean = errors
    azimuth, elevation = np.sqrt(np.mean(by_axis**2, axis=0)).tolist()
    return {
        "method": method,
        "snr_db": snr_db,
        "rmse_azimuth": azimuth,
        "rmse_elevation": elevation,
        "rmse": float(np.sqrt(np.mean(root_mean_square**2))),
        "mean_error": float(np.mean(mean)),
        "train_seconds": train_seconds,
    }

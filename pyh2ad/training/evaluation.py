"""A model file's accuracy on fresh scenes, through the `Estimator` that users call."""

from typing import Any

import numpy as np

from pyh2ad.base.checks import Reals
from pyh2ad.base.files import PathLike
from pyh2ad.estimation.estimator import Estimator
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.simulation import simulate_covariance
from pyh2ad.simulation.blocks import covariance_batches
from pyh2ad.vector import axis_errors, random_scenes, scene_errors

Row = dict[str, Any]

_STREAM = 2**32 - 1
"""Training draws from streams numbered by epoch, so never from this one."""


def evaluate(
    array: Sensor, method: str, model: PathLike | None = None, trials: int = 2000, seed: int = 0
) -> list[Row]:
    """One row of figures for each condition, from `trials` scenes.

    A hybrid array gets one source uniform in ±60°, and 200 snapshots. A vector sensor gets the
    paper's limited view, powers within ±3 dB of the first, and 4,000 snapshots.
    """
    random = np.random.default_rng([seed, _STREAM])
    if len(array.axes) == 1:
        run = Estimator(array, method, 1, model=model)
        return [_line_row(run, snr_db, trials, random) for snr_db in (-15, -10, -5, 0, 5, 10)]
    return [
        _vector_row(array, method, model, sources, trials, random)
        for sources in range(1, array.max_sources + 1)
    ]


def line_errors(run: Estimator, angles: Reals, snr_db: float, snapshots: int, seed: int) -> Reals:
    """The absolute error in degrees, for one block at each angle."""
    batches = covariance_batches(run.array, angles[:, None], snr_db, snapshots, seed)
    found = [run.from_covariance(r, snapshots).angles[:, 0] for _, r in batches]
    return np.asarray(np.abs(np.concatenate(found) - angles))


def _rounded(value: float | np.floating[Any]) -> float:
    return float(f"{value:.4g}")


def _line_row(run: Estimator, snr_db: float, trials: int, random: np.random.Generator) -> Row:
    angles = random.uniform(-60, 60, trials)
    errors = line_errors(run, angles, snr_db, 200, int(random.integers(2**63)))
    return {
        "snr_db": snr_db,
        "share_over_1_deg": _rounded(np.mean(errors > 1)),
        "median_error_deg": _rounded(np.median(errors)),
        "rmse_deg": _rounded(np.sqrt(np.mean(errors**2))),
    }


def _vector_row(
    sensor: Sensor,
    method: str,
    model: PathLike | None,
    sources: int,
    trials: int,
    random: np.random.Generator,
) -> Row:
    def observed(snr_db: float | tuple[float, float], given: int | None) -> tuple[Any, Any]:
        angles, levels, _ = random_scenes(
            trials, sources, seed=random, snr_db=snr_db, polarization=sensor.polarization
        )
        matrices = simulate_covariance(sensor, angles, levels, 4000, int(random.integers(2**63)))
        return Estimator(sensor, method, given, model=model).from_covariance(matrices, 4000), angles

    found, truth = observed(10.0, sources)
    azimuth, elevation = axis_errors(found.angles, truth).mean(axis=(0, 1))
    return {
        "sources": sources,
        "mean_error_deg": _rounded(scene_errors(found.angles, truth).mean()),
        "azimuth_error_deg": _rounded(azimuth),
        "elevation_error_deg": _rounded(elevation),
        "share_counted": _rounded(np.mean(observed((0.0, 20.0), None)[0].count == sources)),
    }

"""The bound and the threshold SNR of one source, direction by direction."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pyh2ad.base.checks import Reals, positive_number, real_number, whole_number
from pyh2ad.base.progress import progress_bar
from pyh2ad.estimation.bound import crlb
from pyh2ad.estimation.estimator import Estimator
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.simulation.blocks import covariance_batches
from pyh2ad.studies.workers import cores

BLIND_DB = -30.0
"""An array is blind where its channels' gain dips under this."""
OUTLIERS = 0.05
"""The threshold is the SNR at which no more than this share of estimates miss the main lobe."""
_THRESHOLD_RANGE_DB, _BISECTIONS = (-40.0, 40.0), 7
_NEAR_POLE = 90 - 1e-3
"""On a pole an azimuth's bound is infinite, and its arc has no length."""


@dataclass(frozen=True)
class Conditions:
    """One source within `view` degrees of broadside, and the method that must find it. An array
    that has no broadside, or has a view of its own, is judged over all that it sees."""

    snr_db: float = 0.0
    snapshots: int = 200
    view: float = 60.0
    method: str = "likelihood"
    seed: int = 0

    def __post_init__(self) -> None:
        real_number("snr_db", self.snr_db, -100, 100)
        whole_number("snapshots", self.snapshots)
        positive_number("view", self.view, most=90)


def arcs(std: Reals, angles: Reals) -> Reals:
    """Each source's rms error, which for two angles is an arc, from those of its angles."""
    if angles.ndim == 1:
        return std
    return np.asarray(np.hypot(std[:, 0] * np.cos(np.radians(angles[:, 1])), std[:, 1]))


def off_the_poles(angles: Reals) -> Reals:
    if angles.ndim == 1:
        return angles
    return np.clip(angles, (-np.inf, -_NEAR_POLE), (np.inf, _NEAR_POLE))


def bounds(array: Sensor, angles: Reals, conditions: Conditions) -> Reals:
    scene = conditions.snr_db, conditions.snapshots
    return np.array(
        [arcs(crlb(array, one, *scene), one)[0] for one in off_the_poles(angles)[:, None]]
    )


def thresholds(
    array: Sensor,
    angles: Reals,
    lobes: Callable[[Reals, Reals], Reals],
    conditions: Conditions,
    trials: int,
    progress: bool = False,
) -> Reals:
    """Each direction's threshold SNR in dB, by bisection on the method's own errors, which `lobes`
    gives in main lobes. It is infinite where 40 dB is not enough."""
    threads = cores()
    run = Estimator(array, conditions.method, sources=1, threads=threads)
    truth = np.repeat(angles, whole_number("trials", trials), axis=0)
    low, high = (np.full(len(angles), end) for end in _THRESHOLD_RANGE_DB)
    with progress_bar("threshold SNR", _BISECTIONS * len(truth), progress) as bar:
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            levels, found = np.repeat(middle, trials), np.empty_like(truth)
            scenes = truth[:, None], levels[:, None], conditions.snapshots, conditions.seed
            for rows, r in covariance_batches(array, *scenes, threads=threads):
                found[rows] = run.from_covariance(r, conditions.snapshots).angles[:, 0]
                bar.advance(len(r))
            missed = ~(lobes(found, truth) <= 1)
            holds = missed.reshape(-1, trials).mean(axis=1) <= OUTLIERS
            low, high = np.where(holds, low, middle), np.where(holds, middle, high)
    return np.where(high < _THRESHOLD_RANGE_DB[1], high, np.inf)

"""Monte Carlo trials of a line-array estimator."""

from dataclasses import dataclass

import numpy as np

from pyh2ad import Estimator, Flaws, HybridArray, wide_code
from pyh2ad.simulation import simulate_covariance

ZERO = HybridArray((7, 11, 13), 16)
WIDE = ZERO.with_phases(wide_code(ZERO, bits=4))
COHERENT = WIDE.replace(coherent=True)

# Flaws are uniform within plus or minus their figure, which is sqrt(3) times their rms.
ANTENNA_ERRORS = Flaws(antenna_phase_deg=5 * 3**0.5, antenna_gain_db=0.5 * 3**0.5, redraw=True)
UNCALIBRATED = Flaws(channel_phase_deg=180, redraw=True)
UNEQUAL_GAINS = Flaws(channel_gain_db=2, redraw=True)


def directions(seed, blocks, sources=1, apart=2.0, view=(-60.0, 60.0)):
    """(blocks, sources) ascending angles, uniform over all that lie at least `apart`."""
    rng = np.random.default_rng(seed)
    angles = rng.uniform(view[0], view[1] - apart * max(sources - 1, 0), (blocks, sources))
    return np.sort(angles) + apart * np.arange(sources)


@dataclass
class Trials:
    errors: np.ndarray
    """(blocks, sources) degrees; infinite where the count is wrong."""
    std: np.ndarray
    status: np.ndarray
    count: np.ndarray
    stray: np.ndarray
    """(blocks,) degrees from the worst bearing to the source nearest to it."""

    def within(self, degrees):
        return (np.abs(self.errors) <= degrees).all(axis=1) & (self.count == self.errors.shape[1])

    def share(self, status):
        return float(np.mean(self.status == status))


def run(
    array, angles, snr_db, seed, snapshots=200, *, read=None, method=None, sources=None, **scene
):
    """Estimate each row of `angles` as `array` would receive it and `read` describes it."""
    estimator = Estimator(read or array, method, sources)
    snr_db = np.broadcast_to(snr_db, angles.shape)
    errors, std = np.full(angles.shape, np.inf), np.full(angles.shape, np.nan)
    status, count, stray = [], [], []
    for first in range(0, len(angles), 500):
        rows = slice(first, first + 500)
        r = simulate_covariance(
            array, angles[rows], snr_db[rows], snapshots, seed, first_block=first, **scene
        )
        found = estimator.from_covariance(r, snapshots)
        right = found.count == angles.shape[1]
        if right.any():
            errors[rows][right] = found.angles[right, : angles.shape[1]] - angles[rows][right]
            std[rows][right] = found.std[right, : angles.shape[1]]
        status.append(found.status)
        count.append(found.count)
        apart = np.abs(found.angles[:, :, None] - angles[rows, None]).min(axis=2, initial=180)
        stray.append(np.nan_to_num(apart).max(axis=1, initial=0))
    return Trials(errors, std, *map(np.concatenate, (status, count, stray)))

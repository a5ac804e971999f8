"""Random scenes, as the vector-sensor paper draws them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad.base.checks import Complexes, Reals, real_array, real_number, unmasked, whole_number
from pyh2ad.sensors.polarization import checked_polarizations
from pyh2ad.sensors.vector import VectorSensor

FULL_VIEW = ((0.0, 360.0), (-90.0, 90.0))
LIMITED_VIEW = ((30.0, 330.0), (-80.0, 80.0))
"""The paper's: ((azimuth_min, azimuth_max), (elevation_min, elevation_max))."""


class Scenes(NamedTuple):
    angles: Reals
    """(scenes, sources, 2): azimuth and elevation."""
    snr_db: Reals
    """(scenes, sources): each source's power over the noise power in one channel."""
    polarization: Reals
    """(scenes, sources, 2): gamma and eta."""

    def covariance(self, sensor: VectorSensor) -> Complexes:
        """The expected x xᴴ of one snapshot with unit noise power: (scenes, 6, 6)."""
        columns = sensor.steering(self.angles.reshape(-1, 2), self.polarization.reshape(-1, 2))
        rows = columns.T.reshape(*self.snr_db.shape, sensor.channels)
        rows = rows * 10 ** (unmasked("snr_db", self.snr_db)[..., None] / 20)
        return np.asarray(rows.mT @ rows.conj() + np.eye(sensor.channels))


def random_scenes(
    scenes: int,
    sources: int,
    *,
    seed: int | Sequence[int] | np.random.Generator | None = None,
    snr_db: float | tuple[float, float] = 10.0,
    power_spread_db: float = 3.0,
    polarization: ArrayLike | None = None,
    view: Sequence[Sequence[float]] = LIMITED_VIEW,
) -> Scenes:
    """Directions uniform over the view's area, with no least separation.

    Args:
        snr_db: The first source's, or a range to draw it from.
        power_spread_db: The other sources lie uniformly within this of the first.
        polarization: The (gamma, eta) that all share. By default each source's is uniform on the
            Poincaré sphere.
    """
    shape = (whole_number("scenes", scenes), whole_number("sources", sources, least=0))
    spread = real_number("power_spread_db", power_spread_db, least=0)
    (west, east), elevations = real_array("view", view)
    random = np.random.default_rng(seed)

    azimuth = random.uniform(west, east + 360 * (east < west), shape) % 360
    low, high = np.sin(np.radians(elevations))
    elevation = np.degrees(np.arcsin(random.uniform(low, high, shape)))
    offsets = random.uniform(-spread, spread, shape)
    offsets[:, :1] = 0
    lowest, highest = np.broadcast_to(real_array("snr_db", snr_db), 2)
    levels = random.uniform(lowest, highest, (scenes, 1)) + offsets
    if polarization is None:
        gamma = np.degrees(np.arccos(random.uniform(-1, 1, shape))) / 2
        polarizations = np.stack([gamma, random.uniform(-180, 180, shape)], axis=-1)
    else:
        polarizations = np.tile(checked_polarizations(polarization, sources), (scenes, 1, 1))
    return Scenes(np.stack([azimuth, elevation], axis=-1), levels, polarizations)

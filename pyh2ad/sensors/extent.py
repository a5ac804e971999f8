"""Where an array's size tells: in a wide band, and near its source."""

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad.base.checks import Reals, positive_number, unmasked
from pyh2ad.sensors.general import Array
from pyh2ad.sensors.sensor import Sensor


def antennas_of(array: Sensor) -> Array:
    """All of its antennas, whatever their phase references."""
    antennas = array._antenna_array()
    if antennas is None:
        raise ValueError(f"a distance needs the antennas' positions, and this is a {array}")
    return antennas


def wide_band(array: Sensor, frequency: float | None, sample_rate: float | None) -> float:
    """The sample rate over the frequency, or 0 if that is narrow to the array."""
    if sample_rate is None:
        return 0.0
    if frequency is None:
        raise ValueError("a band's width is a share of its centre: give frequency with sample_rate")
    share = positive_number("sample_rate", sample_rate) / positive_number("frequency", frequency)
    if share <= array.usable_bandwidth:
        return 0.0
    if share >= 2:
        raise ValueError("sample_rate must be under twice the frequency: both are in hertz")
    return share


def checked_distances(array: Sensor, distance: ArrayLike) -> Reals:
    """Wavelengths from the array's middle, which may be infinite."""
    distances = unmasked("distance", distance, np.float64)
    nearest = 1.2 * np.linalg.norm(antennas_of(array)._antennas.centred, axis=1).max()
    if not (distances > nearest).all():
        raise ValueError(f"a distance is in wavelengths, and for this array over {nearest:.4g}")
    return distances

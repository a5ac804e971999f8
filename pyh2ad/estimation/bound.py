"""The Cramér-Rao bound."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad.base.checks import Reals, real_array, real_number
from pyh2ad.sensors.sensor import Sensor, require_sensor


def source_snr(snr_db: ArrayLike, sources: int) -> Reals:
    """Each source's SNR as a power ratio, from one figure for all or one each."""
    levels = real_array("snr_db", snr_db)
    if levels.shape not in ((), (1,), (sources,)):
        raise ValueError(f"snr_db must be one number or {sources}, not shape {levels.shape}")
    if (np.abs(levels) > 300).any():
        raise ValueError("snr_db must lie between -300 and 300")
    return np.asarray(10.0 ** (np.broadcast_to(levels, sources) / 10))


def crlb(
    array: Sensor, angles: ArrayLike, snr_db: ArrayLike, snapshots: float, **options: Any
) -> Reals:
    """The least standard deviation, in degrees, of an unbiased estimate of each direction.

    It is the stochastic bound, from the Fisher information (Slepian-Bangs) for uncorrelated
    sources of unknown power in white noise of unknown power. It is infinite where the data cannot
    tell. `snr_db` is one figure for all sources, or one each.
    """
    directions = require_sensor(array)._directions(angles)
    snr = source_snr(snr_db, len(directions))
    return array._bound(directions, snr, real_number("snapshots", snapshots, least=1), **options)

"""A wave's polarization, as (gamma, eta) in degrees."""

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad.base.checks import Reals, real_array

PAPER_POLARIZATION = (30.0, 60.0)


def checked_polarizations(polarization: ArrayLike, sources: int) -> Reals:
    """(sources, 2) degrees, from one (gamma, eta) for all sources or one each."""
    degrees = real_array("polarization", polarization)
    if degrees.shape not in ((2,), (1, 2), (sources, 2)):
        raise ValueError(
            f"polarization must be (gamma, eta), once or for each source, not shape {degrees.shape}"
        )
    gamma, eta = degrees.T
    if (gamma < 0).any() or (gamma > 90).any() or (np.abs(eta) > 360).any():
        raise ValueError("polarization is (gamma, eta) in degrees: 0 to 90, and -360 to 360")
    return np.broadcast_to(degrees, (sources, 2))

"""The angles that make up a direction."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad.base.checks import Reals


class Axis(NamedTuple):
    """One angle, in degrees."""

    name: str
    """As a table's column has it."""
    label: str
    """As a plot's axis has it."""
    span: tuple[float, float]
    view: tuple[float, float]
    """Where random scenes lie, unless a study says otherwise."""
    first: float = -180.0
    """Results lie in the turn that starts here."""

    @property
    def wraps(self) -> bool:
        """Whether its span is the whole circle."""
        return self.span[1] - self.span[0] >= 360

    def wrapped(self, degrees: ArrayLike) -> Reals:
        """As results give them."""
        return np.asarray(degrees - 360 * np.floor(np.subtract(degrees, self.first) / 360))


BROADSIDE = Axis("angle", "Angle from broadside (°)", (-90.0, 90.0), (-60.0, 60.0))
AZIMUTH = Axis("azimuth", "Azimuth (°)", (0.0, 360.0), (0.0, 360.0), 0.0)
ELEVATION = Axis("elevation", "Elevation (°)", (-90.0, 90.0), (-90.0, 90.0))

"""The angles that make up a direction."""

from typing import NamedTuple


class Axis(NamedTuple):
    """One angle, in degrees."""

    name: str
    """As a table's column has it."""
    label: str
    """As a plot's axis has it."""
    span: tuple[float, float]
    view: tuple[float, float]
    """Where random scenes lie, unless a study says otherwise."""


BROADSIDE = Axis("angle", "Angle from broadside (°)", (-90.0, 90.0), (-60.0, 60.0))
AZIMUTH = Axis("azimuth", "Azimuth (°)", (0.0, 360.0), (0.0, 360.0))
ELEVATION = Axis("elevation", "Elevation (°)", (-90.0, 90.0), (-90.0, 90.0))

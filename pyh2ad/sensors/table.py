"""A table of measured responses, as the series that table_fit.py fits to it."""

from dataclasses import dataclass

from pyh2ad.base.checks import Complexes
from pyh2ad.sensors.frozen import Frozen
from pyh2ad.sensors.views import View


@dataclass(frozen=True, eq=False)
class Table(Frozen):
    """The fitted model."""

    pattern: Complexes
    """(channels, terms): the responses have a mean square of about 1."""
    view: View
    aperture: tuple[float, float]
    """The width and height, in wavelengths, of an array with beams as narrow."""
    error: float
    """The rms relative error of predicting a row that was left out."""


def pattern_order(angles: int, terms: int) -> int:
    order = (terms - 1) // 2 if angles == 1 else round(terms**0.5) - 1
    if terms != (2 * order + 1 if angles == 1 else (order + 1) ** 2):
        count = "2 order + 1" if angles == 1 else "(order + 1)²"
        raise ValueError(f"a pattern in {angles} angle(s) has {count} terms, not {terms}")
    return order

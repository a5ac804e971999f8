"""The ways in which a built array departs from its description, as parts of a covariance.

In each, a channel hears some waves through unknown weights, and those weights are series in the
direction up to some order. The order 0 makes them constants: a gain, or a row of a coupling matrix.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pyh2ad import _core
from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.sensors.general import Array
from pyh2ad.sensors.sphere import directions_of, unit_vectors
from pyh2ad.sensors.table import pattern_order


class Carrier(NamedTuple):
    waves: Callable[[Reals], Complexes]
    """(waves, n), for (n, 2) azimuths and elevations."""
    shares: Reals
    """(channels, waves): the variance of each one's weight."""

    def covariance(self, first: Reals, second: Reals) -> Complexes:
        """(channels, first, second)"""
        return np.asarray(
            (self.waves(first).T * self.shares[:, None, :]) @ self.waves(second).conj()
        )

    def variance(self, pairs: Reals) -> Reals:
        """(channels, n)"""
        return np.asarray(self.shares @ np.abs(self.waves(pairs)) ** 2)


class Departure(NamedTuple):
    carrier: str
    order: int


GAINS, COUPLING = Departure("own", 0), Departure("neighbours", 0)


class Departures:
    """Those that an array may have. Responses are in units of `level`, their rms."""

    def __init__(self, array: Array, level: float) -> None:
        self.array, self.level, self.angles = array, level, len(array.axes)
        channels = array.channels
        self.carriers = {
            "own": Carrier(self.described, np.eye(channels)),
            "neighbours": Carrier(self.described, _neighbours(array)),
            "scatter": Carrier(
                lambda pairs: np.ones((1, len(pairs)), complex), np.ones((channels, 1))
            ),
        }
        if array.combiner is not None:
            shares = np.abs(array.combiner.matrix) ** 2
            self.carriers["antennas"] = Carrier(self._antennas, shares / shares.sum() * channels)

    def described(self, pairs: Reals) -> Complexes:
        """(channels, n), in any direction: a series needs those outside the view too."""
        return np.asarray(_core.general_steering(self.array._uncalibrated, pairs).T / self.level)

    def _antennas(self, pairs: Reals) -> Complexes:
        return np.exp(2j * np.pi * self.array._centred_places() @ unit_vectors(pairs).T)

    def of_order(self, order: int) -> list[Departure]:
        """A pattern's: the elements' own, as their neighbours hear them too, and what is scattered
        near the array's middle."""
        return [
            Departure(name, order)
            for name in self.carriers
            if Departure(name, order) not in (GAINS, COUPLING)
        ]

    def likeness(self, order: int, first: Reals, second: Reals) -> Reals:
        """The (first, second) correlation of a series whose terms are all of one size."""
        ours, theirs = (_core.pattern_basis(self.angles, order, pairs) for pairs in (first, second))
        return np.asarray(ours @ theirs.T / ours.shape[1])

    def covariance(
        self, variances: dict[Departure, float], first: Reals, second: Reals
    ) -> Complexes:
        """(channels, first, second)"""
        series: dict[str, Reals] = {}
        likeness = {
            order: self.likeness(order, first, second) for order in {d.order for d in variances}
        }
        for (name, order), variance in variances.items():
            series[name] = series.get(name, 0) + variance * likeness[order]
        return np.asarray(
            sum(self.carriers[name].covariance(first, second) * series[name] for name in series)
        )

    def variance(self, variances: dict[Departure, float], pairs: Reals) -> Reals:
        """(channels, n)"""
        return np.asarray(
            sum(self.carriers[d.carrier].variance(pairs) * each for d, each in variances.items())
        )

    def in_view(self, count: int) -> Reals:
        """(count, 2) directions all over the array's view."""
        return directions_of(self.array.field_of_view.spread(count))

    def whole_series(self, terms: int) -> int:
        """The terms of the shortest series that has at least this many."""
        return terms // 2 * 2 + 1 if self.angles == 1 else int(np.ceil(np.sqrt(terms or 1))) ** 2

    def series_order(self, order: int) -> int:
        """Of one series that holds departures up to this order. Antennas within r wavelengths of
        their middle add 2π r, and the tail of the Bessel functions beyond."""
        if self.array.table:
            return order + pattern_order(self.angles, self.array.table.pattern.shape[1])
        reach = 2 * np.pi * np.linalg.norm(self.array._centred_places(), axis=1).max()
        return order + int(np.ceil(reach + 3 * reach ** (1 / 3)))

    def series(self, function: Callable[[Reals], Complexes], order: int) -> Complexes:
        """The (channels, terms) pattern of a function of that order, by Gauss's quadrature."""
        azimuths = np.arange(2 * order + 1) * 360 / (2 * order + 1)
        heights, weights = np.polynomial.legendre.leggauss(1 if self.angles == 1 else order + 1)
        elevations = np.degrees(np.arcsin(heights))
        if self.angles == 1:
            elevations += self.array.field_of_view.elevation[0]
        rings = (np.stack(np.broadcast_arrays(azimuths, each), axis=-1) for each in elevations)
        return np.asarray(
            sum(
                function(ring) @ _core.pattern_basis(self.angles, order, ring) * weight
                for ring, weight in zip(rings, weights / (2 * len(azimuths)), strict=True)
            )
        )


def _neighbours(array: Array) -> Reals:
    """The power that leaks between channels falls as the square of their distance."""
    shares = 1 - np.eye(array.channels)
    if array.positions is not None:
        centres = array.positions
        if array.combiner is not None:
            centres = array.combiner.averaged(centres)
        # Channels that share their antennas share a centre too.
        shares /= np.sum((centres[:, None] - centres) ** 2, axis=2) + 0.01
    return np.asarray(shares / shares.sum() * array.channels)

"""Where rays cross on the ellipsoid.

Each station is wrong, with a small chance; or else one of its rays points at the transmitter, to
within its own error and an error of heading that all stations have alike. Places and heading errors
are compared by that likelihood, integrated over the place by Laplace's method.
"""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyh2ad.analysis.locating import earth
from pyh2ad.analysis.locating.rays import Ray
from pyh2ad.base.checks import Reals
from pyh2ad.sensors.sphere import directions_of, shorter_way, unit_vectors

_WRONG_DENSITY = 0.1 / 360
# Degrees, each with its prior. Nothing is added unless the stations clearly disagree.
_HEADING_ERRORS = {0.0: 0.8} | dict.fromkeys((0.06, 0.12, 0.25, 0.5, 1.0, 2.0, 4.0), 0.03)
_MOST_PAIRS, _MOST_STARTS, _STEPS = 400, 6, 30
# Rays that are closer to parallel than this cross wherever their headings' errors say.
_LEAST_PARALLAX = np.radians(1.0)
_SAME_PLACE = 13.8
"""Chi-squared of two degrees of freedom at 99.9%."""


class Crossing(NamedTuple):
    latitude: float
    longitude: float
    information: Reals
    """The inverse of its covariance, in metres east and north."""
    heading_std: float
    score: float
    """A log-likelihood."""
    agreeing: NDArray[np.bool_]
    """For each ray: it points here."""
    ranges: Reals
    """Metres from each ray's station."""

    @property
    def place(self) -> tuple[float, float]:
        return self.latitude, self.longitude

    def holds(self, places: Any) -> NDArray[np.bool_]:
        """Whether they cannot be told from it."""
        steps = earth.flattened(self.place, places)
        return np.asarray((steps * (self.information @ steps)).sum(axis=0) < _SAME_PLACE)


class Web:
    """All the stations' rays."""

    def __init__(self, stations: list[list[Ray]], heading_std: float) -> None:
        self.rays = list(chain.from_iterable(stations))
        self.station = np.repeat(np.arange(len(stations)), [len(rays) for rays in stations])
        self._firsts = np.flatnonzero(np.diff(self.station, prepend=-1))
        columns = np.array([(*ray.place, ray.compass, ray.std, ray.weight) for ray in self.rays]).T
        self._places, (self._compass, self._std, self._weight) = columns[:2], columns[2:]
        self._stated = heading_std

    def crossings(self) -> Iterator[Crossing]:
        """The local maxima, under each error of heading."""
        starts = self._pairs()
        if not starts.size:
            return
        misses = self._misses(starts[0, :, None], starts[1, :, None])[0]
        errors = _HEADING_ERRORS if len(self._firsts) > 2 else {0.0: 1.0}
        for extra, prior in errors.items():
            heading_std = float(np.hypot(extra, self._stated))
            variances = self._std**2 + heading_std**2
            left = starts[:, np.argsort(-np.log(self._densities(misses, variances)[1]).sum(axis=1))]
            for _ in range(_MOST_STARTS):
                if not left.size:
                    break
                found, left = self._climb(left[0, 0], left[1, 0], heading_std), left[:, 1:]
                if found is not None:
                    yield found._replace(score=found.score + np.log(prior))
                    left = left[:, ~found.holds(left)]

    def _pairs(self) -> Reals:
        """The latitudes and longitudes at which pairs of rays cross ahead of both, on a sphere."""
        count = len(self.rays)
        if count**2 <= 2 * _MOST_PAIRS:
            first, second = np.triu_indices(count, 1)
        else:
            shares = self._weight / self._weight.sum()
            first, second = np.random.default_rng(0).choice(count, (2, _MOST_PAIRS), p=shares)
        angles = self._places[::-1].T
        places, east = unit_vectors(angles), unit_vectors(angles * (1, 0) + (90, 0))
        eastward, northward = earth.east_north(self._compass)[..., None]
        ahead = eastward * east + northward * np.cross(places, east)
        poles = np.cross(places, ahead)
        points = np.cross(poles[first], poles[second])
        points *= np.sign((points * ahead[first]).sum(axis=1))[:, None]
        near = (points * places[first]).sum(axis=1) > 0
        facing = (points * ahead[second]).sum(axis=1) > 0
        crossed = points[near & facing & (self.station[first] != self.station[second])]
        return shorter_way(directions_of(crossed).T[::-1])

    def _misses(self, latitude: Reals | float, longitude: Reals | float) -> list[Reals]:
        """Each ray's degrees from a place, the way back to its station, and the distance."""
        out, back, distances = earth.between(self._places, (latitude, longitude))
        return [shorter_way(self._compass - out), back, distances]

    def _densities(self, misses: Reals, variances: Reals) -> tuple[Reals, Reals]:
        """Each ray's, and each station's."""
        rays = (
            self._weight * np.exp(-(misses**2) / (2 * variances)) / np.sqrt(2 * np.pi * variances)
        )
        return rays, np.add.reduceat(rays, self._firsts, axis=-1) + _WRONG_DENSITY

    def _climb(self, latitude: float, longitude: float, heading_std: float) -> Crossing | None:
        """Gauss-Newton, with each ray weighed by the chance that it is right."""
        variances = self._std**2 + heading_std**2
        for _ in range(_STEPS):
            misses, back, ranges = self._misses(latitude, longitude)
            rays, stations = self._densities(misses, variances)
            shares = rays / stations[self.station]
            # A step across a ray turns it by the step over the geodesic's reduced length.
            across = earth.east_north(back - 90)
            reduced = earth.RADIUS_M * np.sin(ranges / earth.RADIUS_M)
            slopes = across * np.degrees(1 / np.maximum(reduced, 1.0))
            agreeing = shares > 0.5
            spread = np.linalg.eigvalsh(across[:, agreeing] @ across[:, agreeing].T)
            if spread[0] <= spread[1] * np.tan(_LEAST_PARALLAX / 2) ** 2:
                return None
            information = (slopes * shares / variances) @ slopes.T
            step = np.linalg.solve(information, slopes @ (shares * misses / variances))
            if step @ information @ step < 1e-4:
                break
            heading = np.degrees(np.arctan2(*step))
            latitude, longitude = earth.along((latitude, longitude), heading, np.hypot(*step))
        # The prior is even in the stations' angles, so that a far place gains nothing by its size.
        plain = slopes[:, self._firsts] @ slopes[:, self._firsts].T
        volume = np.linalg.slogdet(plain)[1] - np.linalg.slogdet(information)[1]
        score = float(np.log(stations).sum() + volume / 2)
        return Crossing(latitude, longitude, information, heading_std, score, agreeing, ranges)

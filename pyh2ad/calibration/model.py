"""Some departures fitted to measured responses: their sizes, their values and their error."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.calibration.departures import COUPLING, GAINS, Departure, Departures
from pyh2ad.calibration.regression import Regression, Samples, powers

GAIN_VARIANCE = 0.1
"""Wide enough to leave the gains to the data."""
_FIRST_VARIANCE, _LEAST_VARIANCE = 1e-3, 1e-10
_STEPS = 12
_VIEW_POINTS = 200
_NEGLIGIBLE = 0.1
"""A pattern ends where the rest of its series is this share of the error."""


class Sizes(NamedTuple):
    """Variances, as shares of a response's power."""

    departures: dict[Departure, float]
    roughness: float


def likeliest_sizes(
    kinds: Departures, pairs: Reals, samples: Samples, start: Sizes, added: Sequence[Departure]
) -> Sizes:
    """Of the departures of `start` and those `added`, by MacKay's iteration: each variance is
    scaled by the energy that the fit gives its part, over the energy that it expects."""
    variances = start.departures | dict.fromkeys(added, _FIRST_VARIANCE)
    roughness = max(start.roughness, 1e-6)
    names, orders = sorted({part.carrier for part in variances}), {part.order for part in variances}
    carried = {name: kinds.carriers[name].covariance(pairs, pairs) for name in names}
    likeness = {order: kinds.likeness(order, pairs, pairs) for order in orders}
    for _ in range(_STEPS):
        prior = sum(
            each * sum(v * likeness[d.order] for d, v in variances.items() if d.carrier == name)
            for name, each in carried.items()
        )
        fit = Regression(samples, np.asarray(prior), roughness)
        both = np.array([fit.weights[:, :, None] * fit.weights[:, None].conj(), fit.precision()])
        energy = {
            name: np.einsum("ikbc,kcb->ibc", both, each).real for name, each in carried.items()
        }
        for part in variances.keys() - {GAINS}:
            found, expected = np.sum(energy[part.carrier] * likeness[part.order], axis=(1, 2))
            variances[part] = _scaled(variances[part], found, expected)
        roughness = _scaled(roughness, *np.einsum("ikbb->i", both).real)
    return Sizes(variances, roughness)


def _scaled(variance: float, found: float, expected: float) -> float:
    return float(np.clip(variance * found / max(expected, 1e-30), _LEAST_VARIANCE, 1.0))


class Model:
    """The departures' posterior, for `samples` at (directions, 2) `pairs`."""

    def __init__(self, kinds: Departures, pairs: Reals, samples: Samples, sizes: Sizes) -> None:
        self._kinds, self._pairs, self._samples, self.sizes = kinds, pairs, samples, sizes
        prior = kinds.covariance(sizes.departures, pairs, pairs)
        self._fit = Regression(samples, prior, sizes.roughness)
        self.missed, self.expected = self._fit.left_out()
        self.order = max(part.order for part in sizes.departures)

    @property
    def smooth(self) -> bool:
        """Whether it leaves no more than noise to the roughness, where finer detail would go."""
        return bool(self.sizes.roughness < self._samples.noise.mean())

    def _departure(self, parts: dict[Departure, float], pairs: Reals) -> Complexes:
        shared = self._kinds.covariance(parts, pairs, self._pairs)
        return np.asarray(np.einsum("ktb,kb->kt", shared, self._fit.weights))

    def error_at(self, pairs: Reals) -> float:
        """The rms relative error of the responses there. A direction that is left out leaves a
        double gap, so the posterior says how the misses carry over to the whole fit."""
        parts = self.sizes.departures
        responses = self._kinds.described(pairs) + self._departure(parts, pairs)
        energy = self._fit.uncertainty(
            self._kinds.covariance(parts, pairs, self._pairs),
            self._kinds.variance(parts, pairs),
            responses,
        )
        return relative_error(energy * self.missed.sum() / self.expected.sum(), responses)

    @cached_property
    def error(self) -> float:
        """Over the array's view."""
        return self.error_at(self._kinds.in_view(_VIEW_POINTS))

    def coupling(self) -> Complexes:
        matrix = np.eye(len(self._fit.weights), dtype=np.complex128)
        pull = self._fit.weights @ self._samples.described.conj().T
        for part in GAINS, COUPLING:
            matrix += self.sizes.departures[part] * self._kinds.carriers[part.carrier].shares * pull
        return matrix

    def pattern(self) -> Complexes | None:
        kinds = self._kinds
        parts = {d: v for d, v in self.sizes.departures.items() if d not in (GAINS, COUPLING)}
        if not parts:
            return None
        series = kinds.series(partial(self._departure, parts), kinds.series_order(self.order))
        rest = np.cumsum(np.mean(np.abs(series[:, ::-1]) ** 2, axis=0))[::-1]
        needed = int(np.count_nonzero(rest > (_NEGLIGIBLE * self.error) ** 2))
        return np.asarray(series[:, : kinds.whole_series(needed)] * kinds.level)


def relative_error(energy: Reals, responses: Complexes) -> float:
    """Of errors across the responses, in which lie all but one of their dimensions."""
    share = energy.sum() / powers(responses).sum() / (1 - 1 / len(responses))
    return float(np.sqrt(np.clip(share, 1e-12, 1)))

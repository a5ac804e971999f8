"""Some departures fitted to measured responses: their sizes, their values and their error."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.calibration.departures import COUPLING, GAINS, Departure, Departures
from pyh2ad.calibration.regression import Regression, Samples, powers, unit

GAIN_VARIANCE = 0.1
"""Wide enough to leave the gains to the data."""
_FIRST_VARIANCE, _REVIVED, _LEAST_VARIANCE = 1e-3, 1e-5, 1e-10
_STEPS = 12
_VIEW_POINTS = 200
_STEP_DEG = 1e-3
_NEGLIGIBLE = 0.1
"""A pattern ends where the rest of its series is this share of the error. Slips are dropped
at this share of the noise."""


class Sizes(NamedTuple):
    """Variances, as shares of a response's power."""

    departures: dict[Departure, float]
    roughness: float = _FIRST_VARIANCE
    slip: float = _FIRST_VARIANCE
    """Of the change that the errors of the stated angles make."""


Respond = Callable[[Reals], Complexes]
"""The (channels, n) responses to (n, 2) azimuths and elevations."""


def _slopes(respond: Respond, pairs: Reals, angles: int) -> list[Complexes]:
    """By each angle, across the responses, and with a mean power of 1."""
    here = respond(pairs)
    along = unit(here)
    steps = [respond(pairs - _STEP_DEG * axis) - here for axis in np.eye(2)[:angles]]
    steps = [step - along * np.sum(along.conj() * step, axis=0) for step in steps]
    return [step / np.sqrt(angles * np.mean(np.abs(steps) ** 2) + 1e-300) for step in steps]


def likeliest_sizes(
    kinds: Departures,
    pairs: Reals,
    samples: Samples,
    start: Sizes,
    added: Sequence[Departure],
    respond: Respond,
) -> Sizes:
    """Of the departures of `start` and those `added`, by MacKay's iteration: each variance is
    scaled by the energy that the fit gives its part, over the energy that it expects. `respond`
    is the best that is known so far."""
    variances = start.departures | dict.fromkeys(added, _FIRST_VARIANCE)
    roughness, slip = max(start.roughness, _REVIVED), max(start.slip, _REVIVED)
    slopes = _slopes(respond, pairs, kinds.angles)
    names, orders = sorted({part.carrier for part in variances}), {part.order for part in variances}
    carried = {name: kinds.carriers[name].covariance(pairs, pairs) for name in names}
    likeness = {order: kinds.likeness(order, pairs, pairs) for order in orders}
    for _ in range(_STEPS):
        prior = sum(
            each * sum(v * likeness[d.order] for d, v in variances.items() if d.carrier == name)
            for name, each in carried.items()
        )
        fit = Regression(samples, np.asarray(prior), roughness, [slip**0.5 * s for s in slopes])
        both = np.array([fit.weights[:, :, None] * fit.weights[:, None].conj(), fit.precision()])
        energy = {
            name: np.einsum("ikbc,kcb->ibc", both, each).real for name, each in carried.items()
        }
        for part in variances.keys() - {GAINS}:
            found, expected = np.sum(energy[part.carrier] * likeness[part.order], axis=(1, 2))
            variances[part] = _scaled(variances[part], found, expected)
        roughness = _scaled(roughness, *np.einsum("ikbb->i", both).real)
        slip = _scaled(slip, *fit.slip_energy)
    return Sizes(variances, roughness, slip)


def _scaled(variance: float, found: float, expected: float) -> float:
    return float(np.clip(variance * found / max(expected, 1e-30), _LEAST_VARIANCE, 1.0))


class Model:
    """The departures' posterior, for `samples` at (directions, 2) `pairs`."""

    def __init__(
        self, kinds: Departures, pairs: Reals, samples: Samples, sizes: Sizes, respond: Respond
    ) -> None:
        self._kinds, self._pairs, self._samples, self.sizes = kinds, pairs, samples, sizes
        prior = kinds.covariance(sizes.departures, pairs, pairs)
        slipping = sizes.slip > _NEGLIGIBLE * (sizes.roughness + samples.noise.mean())
        slopes = _slopes(respond, pairs, kinds.angles) if slipping else []
        self._fit = Regression(
            samples, prior, sizes.roughness, [sizes.slip**0.5 * s for s in slopes]
        )
        self.misses = self._fit.left_out()
        self.order = max(part.order for part in sizes.departures)

    @property
    def smooth(self) -> bool:
        """Whether it leaves no more than noise to the roughness, where finer detail would go."""
        return bool(self.sizes.roughness < self._samples.noise.mean())

    def _departure(self, parts: dict[Departure, float], pairs: Reals) -> Complexes:
        shared = self._kinds.covariance(parts, pairs, self._pairs)
        return np.asarray(np.einsum("ktb,kb->kt", shared, self._fit.weights))

    def respond(self, pairs: Reals) -> Complexes:
        return self._kinds.described(pairs) + self._departure(self.sizes.departures, pairs)

    def error_at(self, pairs: Reals) -> float:
        """The rms relative error of the responses there. A direction that is left out leaves a
        double gap, so the posterior says how the misses carry over to the whole fit."""
        kinds, parts, responses = self._kinds, self.sizes.departures, self.respond(pairs)
        whole, (along, *turning) = self._fit.uncertainty(
            kinds.covariance(parts, pairs, self._pairs),
            kinds.variance(parts, pairs),
            [unit(each) for each in (responses, *_slopes(self.respond, pairs, kinds.angles))],
        )
        # The estimator takes the error to be alike in every dimension. Any excess along a slope is
        # an error of angle, and all of that moves a bearing, where half of a complex error does.
        energy = whole - along
        excess = np.mean(turning, axis=0) * (len(responses) - 1) - energy
        energy += 2 * excess * (excess.sum() > 0)
        scale = self.misses.energy.sum() / self.misses.expected.sum()
        return relative_error(energy * scale, responses)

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

"""Gaussian-process regression of responses, each known only up to a complex factor.

With a the described response, direction b gives

    factor[b] measured[b] = a[b] + departure[b] + slip[b] slope[b] + noise[b].

Each channel's departure is an independent process. With the noise it has the covariance K. The
slips are errors in the stated angles. They and the factors, which have a flat prior about a mean of
1, are integrated out. That leaves the precision

    Λ = K⁻¹ - K⁻¹ V F Vᴴ K⁻¹,

where V has a column for each factor and slip, and F is their covariance. The restricted likelihood
of K, and the error of predicting each direction from the others, both follow from Λ.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pyh2ad.base.checks import Complexes, Reals

_LEAST_NOISE = 1e-7
"""Of a response's power. It keeps K's condition within what doubles can invert."""


class Samples(NamedTuple):
    """Each is (channels, directions), on a scale at which `described` has a mean power of 1."""

    described: Complexes
    measured: Complexes
    noise: Reals
    """The variance of `measured`."""


def powers(vectors: Complexes) -> Reals:
    """Of each column; never 0."""
    return np.asarray(np.sum(np.abs(vectors) ** 2, axis=0) + 1e-30)


def unit(vectors: Complexes) -> Complexes:
    """Column by column."""
    return np.asarray(vectors / np.sqrt(powers(vectors)))


class Misses(NamedTuple):
    """Of each direction's prediction from the others, at whatever factor suits it."""

    energy: Reals
    expected: Reals
    """The energy that the prior expects."""
    score: float
    """Minus their log probability, for each complex number. With misses of one size it is the
    logarithm of their energy, plus a constant."""


class Regression:
    """For departures with the (channels, directions, directions) covariance `prior`, plus a part
    of variance `roughness` that no two directions share. Each of the `slips` is the (channels,
    directions) change of the responses for one standard error of an angle."""

    def __init__(
        self, samples: Samples, prior: Complexes, roughness: float, slips: Sequence[Complexes] = ()
    ) -> None:
        count = samples.measured.shape[1]
        self._roughness = roughness
        self._columns = columns = np.stack([samples.measured, *slips], axis=1)
        white = samples.noise + roughness + _LEAST_NOISE
        self._inverse = np.array([*map(_inverse, prior + white[:, :, None] * np.eye(count))])
        self._tied = self._times_columns(self._inverse)
        slipping = np.arange(self._tied.shape[2]) >= count
        gram = np.einsum("kib,kbc->ibc", columns.conj(), self._tied).reshape(len(slipping), -1)
        free = _inverse(gram + np.diag(slipping))
        # Without a fixed mean, factors of 0 would fit any samples.
        size = powers(samples.measured)
        mean = free[:, :count] @ size
        self._nuisance = free - np.outer(mean, mean.conj()) / (size @ mean[:count])
        by_column = self._nuisance.reshape(-1, count, len(slipping))
        self._moved = np.einsum("kib,ibc->kbc", columns, by_column)
        """Each channel's rows of V F."""
        departure = samples.measured - samples.described
        excess = self._nuisance @ np.tensordot(departure.conj(), self._tied, 2).conj()
        left = departure - np.sum(columns * excess.reshape(-1, count), axis=1)
        self.weights: Complexes = np.einsum("kbc,kc->kb", self._inverse, left)
        """Λ times the departures. A prediction is its covariance with the samples times these."""
        self.slip_energy = (
            float(np.sum(np.abs(excess[slipping]) ** 2)),
            float(np.sum(1 - self._nuisance.diagonal()[slipping].real)),
        )
        """That which the fit gives the slips, and that which it expects."""

    def _times_columns(self, rows: Complexes) -> Complexes:
        """Each channel's (n, directions) rows, times its part of V."""
        return np.asarray(rows[:, :, None] * self._columns[:, None]).reshape(*rows.shape[:2], -1)

    def _own_nuisance(self) -> Complexes:
        """Each channel's own (directions, directions) block of V F Vᴴ."""
        by_column = self._moved.reshape(*self._moved.shape[:2], *self._columns.shape[1:])
        return np.asarray(np.einsum("kbic,kic->kbc", by_column, self._columns.conj()))

    def precision(self) -> Complexes:
        """Each channel's own (directions, directions) block of Λ."""
        return np.asarray(self._inverse - self._inverse @ self._own_nuisance() @ self._inverse)

    def left_out(self) -> Misses:
        """Direction b's own block of Λ is the precision of its miss."""
        channels, count = self.weights.shape
        own = self._inverse.diagonal(axis1=1, axis2=2).real.T
        blocks = own[:, :, None] * np.eye(channels)
        spread = self._inverse @ self._moved
        blocks = blocks - spread.swapaxes(0, 1) @ self._tied.transpose(1, 2, 0).conj()
        measured = unit(self._columns[:, 0]).T
        along = measured[:, :, None] * measured[:, None, :].conj()
        across = np.eye(channels) - along
        # It has no inverse along the measurement, so a number of its own size stands in there.
        filler = own.mean(axis=1)
        blocks = across @ blocks @ across + filler[:, None, None] * along
        covariances = across @ np.linalg.inv(blocks)
        missed = np.einsum("bkj,jb->kb", covariances, self.weights)
        volume = np.sum(np.log(filler) - np.linalg.slogdet(blocks).logabsdet)
        score = (np.vdot(missed, self.weights).real + volume) / (count * (channels - 1))
        return Misses(powers(missed), np.einsum("bkk->b", covariances).real, float(score))

    def uncertainty(
        self, shared: Complexes, own: Reals, axes: Sequence[Complexes]
    ) -> tuple[Reals, list[Reals]]:
        """The expected energy of the error in other directions: in all, and along each of the
        (channels, others) unit `axes`. `shared` is the prior's (channels, others, directions)
        covariance with the samples, and `own` its (channels, others) variance."""
        weights = shared @ self._inverse
        alone = own + self._roughness - np.sum(weights * shared.conj(), axis=2).real
        # The error of a factor or a slip reaches every channel.
        reach = self._times_columns(weights)
        return np.sum(alone + _forms(weights, self._own_nuisance()), axis=0), [
            np.sum(alone * np.abs(axis) ** 2, axis=0)
            + _forms(np.einsum("kt,ktb->tb", axis.conj(), reach), self._nuisance)
            for axis in axes
        ]


def _forms(rows: Complexes, matrix: Complexes) -> Reals:
    return np.asarray(np.sum((rows @ matrix) * rows.conj(), axis=-1).real)


def _inverse(matrix: Complexes) -> Complexes:
    """Of a positive definite one, by Cholesky's method, which has 3/8 of the usual work."""
    from scipy.linalg import cholesky, lapack

    # LAPACK reads the transpose without a copy, and fills one triangle.
    half = lapack.zpotri(cholesky(matrix.T, check_finite=False), overwrite_c=True)[0].T
    whole: Complexes = half + half.conj().T
    np.fill_diagonal(whole, half.diagonal())
    return whole

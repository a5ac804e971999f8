"""Gaussian-process regression of responses, each known only up to a complex factor.

With a the described response, direction b gives

    factor[b] measured[b] = a[b] + departure[b] + noise[b].

Each channel's departure is an independent process. With the noise it has the covariance K. The
factors have a flat prior about a mean of 1 and are integrated out, which leaves the precision

    Λ = K⁻¹ - K⁻¹ V F Vᴴ K⁻¹,

where column b of V is measured[b], and F is the factors' covariance. The restricted likelihood of
K, and the error of predicting each direction from the others, both follow from Λ (Rasmussen and
Williams, Gaussian Processes for Machine Learning, section 5.4).
"""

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


class Regression:
    """For departures with the (channels, directions, directions) covariance `prior`, plus a part
    of variance `roughness` that no two directions share."""

    def __init__(self, samples: Samples, prior: Complexes, roughness: float) -> None:
        self._measured = measured = samples.measured
        self._roughness = roughness
        white = samples.noise + roughness + _LEAST_NOISE
        self._inverse = np.linalg.inv(prior + white[:, :, None] * np.eye(prior.shape[1]))
        tied = self._inverse * measured[:, None, :]
        free = np.linalg.inv(np.einsum("kb,kbc->bc", measured.conj(), tied))
        # Without a fixed mean, factors of 0 would fit any samples.
        mean = free @ powers(measured)
        self._factors = free - np.outer(mean, mean.conj()) / (powers(measured) @ mean)
        self._tied, self._spread = tied, tied @ self._factors
        departure = measured - samples.described
        excess = np.einsum("kbc,kb->c", self._spread.conj(), departure)
        self.weights: Complexes = np.einsum(
            "kbc,kc->kb", self._inverse, departure - excess * measured
        )
        """Λ times the departures. A prediction is its covariance with the samples times these."""

    def precision(self) -> Complexes:
        """Each channel's own (directions, directions) block of Λ."""
        return np.asarray(self._inverse - self._spread @ self._tied.conj().mT)

    def left_out(self) -> tuple[Reals, Reals]:
        """The energy by which the others miss each direction, and what the prior expects of it."""
        identity = np.eye(len(self._measured))
        own = self._inverse.diagonal(axis1=1, axis2=2).real.T
        blocks = own[:, :, None] * identity
        blocks = blocks - self._spread.swapaxes(0, 1) @ self._tied.transpose(1, 2, 0).conj()
        unit = (self._measured / np.sqrt(powers(self._measured))).T
        along = unit[:, :, None] * unit[:, None, :].conj()
        across = identity - along
        covariances = across @ np.linalg.inv(
            across @ blocks @ across + own.mean(axis=1)[:, None, None] * along
        )
        missed = np.einsum("bkj,jb->kb", covariances, self.weights)
        return powers(missed), np.einsum("bkk->b", covariances).real

    def uncertainty(self, shared: Complexes, own: Reals, responses: Complexes) -> Reals:
        """The expected energy of the error at other directions, less its part along their
        (channels, others) `responses`. `shared` is the prior's (channels, others, directions)
        covariance with the samples, and `own` its (channels, others) variance."""
        weights = shared @ self._inverse
        alone = own + self._roughness - np.sum(weights * shared.conj(), axis=2).real
        unit = responses / np.sqrt(powers(responses))
        # The factors' own error reaches every channel.
        reach = weights * self._measured[:, None, :]
        reach -= unit[:, :, None] * np.einsum("kt,ktb->tb", unit.conj(), reach)
        through = np.sum((reach @ self._factors) * reach.conj(), axis=(0, 2)).real
        return np.asarray(np.sum(alone * (1 - np.abs(unit) ** 2), axis=0) + through)

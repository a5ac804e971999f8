"""The Cramér-Rao bounds that assume nothing of the sources' correlation (Stoica and Nehorai, 1990).

Each model gives a real matrix J with a column for each unknown, the angles first, whose JᵀJ is one
snapshot's Fisher information. Decomposing J loses half as many digits as inverting that would.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad.base.checks import Complexes, Reals, complex_array
from pyh2ad.sensors.sensor import Sensor

_STEP = 2.0**-10
"""In degrees. With `_STENCIL`, a slope is good to 1e-8 on an array of 1,000 wavelengths."""
_STENCIL = np.array([-1, 9, -45, 0, 45, -9, 1]) / 60
_UNSEEN = 1e-9
"""A slope or a singular value that is this small beside its peers is rounding."""


class Responses(NamedTuple):
    """In white noise of power 1."""

    steering: Complexes
    """(channels, sources)"""
    slopes: Complexes
    """(unknowns a source, channels, sources): by each angle, and then by the polarization."""
    apertures: tuple[slice, ...]


def responses(array: Sensor, places: Reals) -> Responses:
    """For (sources, numbers) `places`: the angles, and then any gamma and eta."""
    sources, numbers = places.shape
    free_polarization = array.polarized and array.polarization is None
    moves = np.eye(numbers)[: len(array.axes) + free_polarization]
    moved = places + _STEP * np.arange(-3, 4)[:, None, None, None] * moves[:, None]
    around = array._white_steering(moved.reshape(-1, numbers))
    around = around.T.reshape(len(_STENCIL), len(moves), sources, -1).swapaxes(2, 3)
    steering, slopes = around[3, 0], np.tensordot(_STENCIL / _STEP, around, 1)
    slopes *= np.linalg.norm(slopes, axis=1, keepdims=True) > _UNSEEN * np.abs(around).max()
    if free_polarization:
        # Gamma's slope is the opposite polarization. Any complex share of it can be added, even
        # where eta has no effect.
        slopes = np.concatenate([slopes, 1j * slopes[-1:]])
    return Responses(steering, slopes, array.apertures)


def waveform_factor(snr: Reals, correlation: ArrayLike) -> Complexes:
    """L, where the waveforms' covariance is L Lᴴ."""
    given, sources = complex_array("correlation", correlation), len(snr)
    if given.shape not in ((), (1,), (sources,), (sources, sources)):
        raise ValueError(
            f"correlation must be one number, {sources}, or a {sources} × {sources} matrix, not "
            f"shape {given.shape}"
        )
    if (np.abs(given) > 1 + 1e-7).any():
        raise ValueError("correlation must be numbers of magnitude 1 or less")
    if given.ndim == 2:
        values, vectors = np.linalg.eigh(given)
        regular = np.allclose(given, given.conj().T) and np.allclose(given.diagonal(), 1)
        if not regular or values[0] < -1e-7:
            raise ValueError(
                "a correlation matrix is Hermitian and positive semidefinite, with a diagonal of 1"
            )
        factor = vectors * np.sqrt(np.maximum(values, 0))
    else:
        shared = np.broadcast_to(given, sources)
        factor = np.diag(np.sqrt(np.maximum(1 - np.abs(shared) ** 2, 0))).astype(np.complex128)
        factor[:, 0] = 1, *shared[1:]
    return np.asarray(np.sqrt(snr)[:, None] * factor)


def _columns(matrices: Complexes) -> Reals:
    flat = matrices.reshape(len(matrices), -1)
    return np.concatenate([flat.real, flat.imag], axis=1).T


def _outer(left: Complexes, right: Complexes) -> Complexes:
    """Column by column: (..., columns, rows, rows)."""
    return np.asarray(np.einsum("...ik,...jk->...kij", left, right.conj()))


def _aperture_columns(steering: Complexes, slopes: Complexes, factor: Complexes) -> Reals:
    """Z ∂R Zᴴ for each unknown, where Z whitens R = I + A L Lᴴ Aᴴ (Slepian-Bangs)."""
    channels, sources = steering.shape
    # Outside the span of the responses and their slopes, R depends on the noise's power alone.
    basis = np.linalg.qr(np.concatenate([steering, *slopes], axis=1))[0]
    turn, gains, mix = np.linalg.svd(basis.conj().T @ steering @ factor)
    size, rank = len(turn), len(gains)
    shrink = np.ones(size)
    shrink[:rank] = 1 / np.hypot(1, gains)
    whiten = shrink[:, None] * (basis @ turn).conj().T
    heard = np.zeros((size, sources), np.complex128)  # Z A L Lᴴ
    heard[:rank] = (gains * shrink[:rank])[:, None] * mix[:rank] @ factor.conj().T
    white, (first, second) = whiten @ steering, np.triu_indices(sources)
    pairs = _outer(white[:, first], white[:, second])
    halves = np.concatenate(
        [
            *_outer(whiten @ slopes, heard),
            pairs,
            1j * pairs[first < second],
            [np.diag(shrink**2) / 2],
        ]
    )
    outside = np.zeros(len(halves))
    outside[-1] = np.sqrt(channels - size)
    return np.vstack([_columns(halves + halves.conj().mT), outside])


def _deviations(columns: Reals, scales: Reals) -> Reals:
    """The roots of the diagonal of (JᵀJ)⁻¹; infinite for an unknown that has a part in a change
    which the data do not show."""
    scales = np.where(scales > 0, scales, 1)
    square = np.linalg.qr(columns / scales, mode="r")
    _, values, changes = np.linalg.svd(square)
    seen = int((values > _UNSEEN).sum())
    deviations = np.linalg.norm(changes[:seen] / values[:seen, None], axis=0) / scales
    return np.where(np.linalg.norm(changes[seen:], axis=0) > 1e-4, np.inf, deviations)


def stochastic(seen: Responses, factor: Complexes) -> Reals:
    """For Gaussian waveforms of unknown covariance. The apertures' information adds."""
    columns = np.vstack(
        [_aperture_columns(seen.steering[at], seen.slopes[:, at], factor) for at in seen.apertures]
    )
    return _deviations(columns, np.linalg.norm(columns, axis=0))


def deterministic(seen: Responses, factor: Complexes) -> Reals:
    """For waveforms whose every sample is unknown. Each aperture has an unknown phase."""
    steering, slopes, apertures = seen
    changes = np.concatenate(_outer(slopes, factor.conj().T))
    for at in apertures[1:]:
        turned = np.zeros_like(changes[:1])
        turned[0, at] = 1j * steering[at] @ factor
        changes = np.concatenate([changes, turned])
    basis, gains, _ = np.linalg.svd(steering, full_matrices=False)
    if len(gains) < len(factor) or gains[-1] <= _UNSEEN * gains[0]:
        return np.full(len(changes), np.inf)
    # What the responses span, other waveforms could have made.
    left = changes - basis @ (basis.conj().T @ changes)
    return _deviations(np.sqrt(2) * _columns(left), np.linalg.norm(changes, axis=(1, 2)))

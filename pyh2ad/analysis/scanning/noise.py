"""The shape of the noise across the channels, which a scan must not take for a signal.

Its level plays no part: each cell is judged against its own. So a receiver's roll-off, and a change
of its gain, need no model."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from pyh2ad.base.checks import Complexes
from pyh2ad.base.status import Reason, Status
from pyh2ad.estimation.estimator import Estimator

_PROBED_BINS = 256
_SNAPSHOTS = 512
"""As many as any test of a cell counts."""
_NOISE_RANGE = 50.0
"""Noise is at most 17 dB stronger in one dimension than in another, as the verdict has it."""
_PLAIN = 1.5
"""Eigenvalues within this ratio hide no source that a scan would find."""
_UNCORRELATED = 1.08
"""Within this one, they add under 2 nats to any test."""
_SILENT = 1e-7
"""Of the strongest channel's power. A channel with less is not connected."""


def _background(cells: NDArray[np.complex64]) -> Complexes:
    """The mean of the quarter of the bins that are nearest the median, each at unit power."""
    bins = cells[:, :: max(cells.shape[1] // _PROBED_BINS, 1)].sum(axis=0).astype(np.complex128)
    powers = np.einsum("bii->b", bins).real
    if not powers.any():
        return np.zeros(bins.shape[1:], np.complex128)
    shapes = (bins[powers > 0] / powers[powers > 0, None, None]).view(np.float64)
    centre = np.partition(shapes, len(shapes) // 2, axis=0)[len(shapes) // 2]
    for _ in range(2):
        nearest = np.square(shapes - centre).sum(axis=(1, 2)).argsort()[: len(shapes) // 4 + 1]
        centre = shapes[nearest].mean(axis=0)
    return np.asarray(centre.view(np.complex128))


def whitener(cells: NDArray[np.complex64], estimator: Callable[[float], Estimator]) -> Complexes:
    """A matrix that makes the noise white, with a row for each channel that has any.

    What most of the band holds is the noise, unless it is a source, as a wide transmission is.
    Then a channel's noise is what the others cannot predict of it. `estimator` gives one for an
    offset."""
    background = _background(cells)
    powers = background.diagonal().real
    live = powers > _SILENT * powers.max()
    if live.sum() < 2:
        return np.zeros((0, len(live)), np.complex128)
    scale = powers[live] ** -0.5
    values, vectors = np.linalg.eigh(background[np.ix_(live, live)] * np.outer(scale, scale))
    values = np.maximum(values, _SILENT)
    spread = values[-1] / values[0]
    if spread > _NOISE_RANGE or (spread > _PLAIN and _is_source(background, estimator(0.0))):
        precision = np.abs(vectors) ** 2 @ (1 / values)
        # Without noise, what is left is rounding.
        matrix = np.diag(np.sqrt(precision) * scale if values[0] > _SILENT else np.ones(len(scale)))
    elif spread < _UNCORRELATED:
        matrix = np.diag(scale)
    else:
        matrix = vectors / np.sqrt(values) @ vectors.conj().T * scale
    full = np.zeros((len(matrix), len(live)), np.complex128)
    full[:, live] = matrix / np.abs(matrix.diagonal()).min()
    return full


def _is_source(background: Complexes, estimator: Estimator) -> bool:
    result = estimator.from_covariance(background, _SNAPSHOTS)
    return result.status in (Status.OK, Status.AMBIGUOUS) or result.reason == Reason.WIRING


def holds_at_most(covariance: Complexes, matrix: Complexes, sources: int) -> bool:
    """Whether what so many sources leave of a covariance is too even to hold one that a scan would
    find."""
    rest = np.linalg.eigvalsh(matrix @ covariance @ matrix.conj().T)[: len(matrix) - sources]
    return sources > 0 and len(rest) > 1 and bool(rest[-1] < _PLAIN * rest[:-1].mean())


def whitened(cells: NDArray[np.complex64], matrix: Complexes) -> NDArray[np.complex64]:
    """W R Wᴴ for each cell R, as two long products."""
    (live, channels), weights = matrix.shape, matrix.astype(np.complex64)
    if live == channels == np.count_nonzero(matrix):
        return np.asarray(cells * np.outer(weights.diagonal(), weights.diagonal().conj()))
    half = (cells.reshape(-1, channels) @ weights.conj().T).reshape(-1, channels, live)
    both = np.conjugate(half.swapaxes(1, 2), order="C").reshape(-1, channels) @ weights.conj().T
    return np.asarray(both.reshape(*cells.shape[:2], live, live))

"""The steps of the hybrid-array estimators, as thin calls into the C that they run.

A group's *phase* is the step from one of its channels to the next: 360·spacing·M·sin θ degrees,
which it measures only modulo 360.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad import _stages
from pyh2ad.base import isa
from pyh2ad.base.checks import Complexes, Reals, positive_number, real_array, unmasked, whole_number
from pyh2ad.estimation.bound import crlb
from pyh2ad.sensors.hybrid import HybridArray, require_line


def covariance(x: ArrayLike) -> Complexes:
    """The unnormalised sums x xᴴ of a block, or of each in a batch. Exact for int16."""
    return _stages.covariance(isa.code(), x)


def eigen(r: ArrayLike, count: int = 1) -> tuple[Reals, Complexes]:
    """A Hermitian matrix's `count` largest eigenvalues, descending, and vectors as columns."""
    matrix = unmasked("the matrix", r, np.complex128)
    if not np.isfinite(matrix).all():
        raise ValueError("the matrix is not finite: it holds NaN or infinity")
    scale = np.ldexp(1.0, max(np.frexp(np.abs(matrix).max(initial=0))[1] - 1, -1022))
    values, vectors = _stages.eigen(isa.code(), matrix / scale, whole_number("count", count))
    return values * scale, vectors.T


def _roots(r: ArrayLike, sources: int, smoothing: int | None, every: bool) -> Complexes:
    window = 0 if smoothing is None else whole_number("smoothing", smoothing)
    matrix = unmasked("the matrix", r)
    return _stages.roots(isa.code(), matrix, whole_number("sources", sources), window, every)


def roots(r: ArrayLike, sources: int = 1, smoothing: int | None = None) -> Complexes:
    """The roots of one group's Root-MUSIC polynomial inside the unit circle, nearest to it first.

    The others are their mirror images, 1 / conj(z).
    """
    return _roots(r, sources, smoothing, every=True)


def root_music(r: ArrayLike, sources: int = 1, smoothing: int | None = None) -> Reals:
    """The phases, in degrees, of the `sources` roots of a group nearest the circle."""
    signal = _roots(r, sources, smoothing, every=False)
    return np.array([_stages.root_phase(root.real, root.imag) for root in signal.tolist()])


def candidates(phase: ArrayLike, subarray_size: int, spacing: float = 0.5) -> Reals:
    """Each visible angle that gives a group this phase, ascending, or else the nearer endfire."""
    degrees = real_array("phase", phase)
    if degrees.size != 1:
        raise ValueError(f"candidates takes one phase, not {degrees.size}")
    size = whole_number("subarray_size", subarray_size, most=16384)
    return _stages.candidates(size * positive_number("spacing", spacing, most=100), degrees.item())


def select(candidates: Iterable[ArrayLike]) -> Reals:
    """One of each group's candidates, with the least sum of squared pairwise distances."""
    sets = [np.sort(real_array("candidates", angles), axis=None) for angles in candidates]
    if any((np.abs(angles) > 360).any() for angles in sets):
        raise ValueError("candidates are angles in degrees, at most 360 in magnitude")
    return _stages.select(sets)


def fuse(angles: ArrayLike, weights: ArrayLike) -> float:
    """The weighted mean of the groups' angles. The weights need not add up to 1."""
    shares = real_array("weights", weights)
    if not shares.sum() > 0:
        raise ValueError("the weights must have a positive sum")
    return _stages.fuse(real_array("angles", angles), shares)


def ratio_weights(array: HybridArray) -> Reals:
    """The weights of `crlb-ratio`: M²·K(K² − 1) for each group."""
    return _stages.ratio_weights(require_line(array, "ratio_weights")._line)


def group_crlb(array: HybridArray, angle: float, snr_db: float, snapshots: float) -> Reals:
    """The bound, in degrees, that each group alone has for one source."""
    require_line(array, "group_crlb")
    bounds, first = [], 0
    for size, subarrays in zip(array.subarray_sizes, array.subarrays, strict=True):
        last = first + size * subarrays
        phases = None if array.phases_rad is None else array.phases_rad[first:last]
        group = HybridArray(size, subarrays, array.spacing, phases) if subarrays > 1 else None
        bounds.append(np.inf if group is None else crlb(group, angle, snr_db, snapshots).item())
        first = last
    return np.array(bounds)

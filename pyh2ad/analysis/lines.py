"""Signals that a block's covariance cannot tell from noise, but its spectrum can.

The weakest eigenvector's output should be noise alone, whatever the array's errors. A receiver's
filter shapes all outputs alike. A signal does not: in its own bins, some mixture of that output
and another is far weaker, and that mixture's power is the noise there.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.base.samples import Samples

LEAST_SNAPSHOTS = 64

_FALSE_ALARM = 1e-4
_LOOKS = 32
"""For each bin. More would find weaker lines, and fewer would tell closer ones apart."""
_MOST_SNAPSHOTS = 16384
_HARMLESS = 0.003
"""Of the weakest source's power. A line that is weaker, as an I/Q image is, turns that source's
response by fewer radians than this."""


class Lines(NamedTuple):
    """Each has one number a bin. They are zero where there is no line."""

    excess: Reals
    """The weakest output's power above the noise."""
    shared: Reals
    """The size of its cross-spectrum with another output."""


def outputs(runs: Samples) -> tuple[Reals, Samples]:
    """The powers and the samples of the eigenvectors of (..., channels, snapshots), weakest
    first."""
    adjoint = runs.conj().swapaxes(-1, -2)
    powers, vectors = np.linalg.eigh((runs @ adjoint).astype(np.complex128) / runs.shape[-1])
    return powers, vectors.conj().swapaxes(-1, -2).astype(runs.dtype) @ runs


def spectra_of(segments: Samples) -> Samples:
    """Along the last axis, under a Hann window. Their mean power is that of the samples."""
    from scipy.fft import fft

    length = segments.shape[-1]
    window = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    return np.asarray(fft(segments * (window / np.linalg.norm(window)).astype(np.float32)))


def lines_in(weak: Complexes, others: Complexes, independent: float = 1.0) -> Lines:
    """From the (..., looks, bins) spectra of one output, and those of the others along one more
    axis before the looks. `independent` is the share of the looks that are."""
    looks, bins = weak.shape[-2:]
    own = (weak.real**2 + weak.imag**2).mean(axis=-2, dtype=np.float64)[..., None, :]
    theirs = (others.real**2 + others.imag**2).mean(axis=-2, dtype=np.float64)
    shared = np.abs((others * weak.conj()[..., None, :, :]).mean(axis=-2)).astype(np.float64)
    floors = (own + theirs) / 2 - np.hypot((own - theirs) / 2, shared)
    chance, freedom = _FALSE_ALARM / (bins * others.shape[-3]), max(looks * independent, 2.0)
    # Coherence shows a line sooner, unless it is in this output alone. Noise's is Beta(1, n - 1).
    coherent = shared**2 > (1 - chance ** (1 / (freedom - 1))) * own * theirs
    found = coherent | (own > _chance_ratio(freedom, chance) * floors)
    return Lines(((own - floors) * found).max(axis=-2), (shared * found).max(axis=-2))


def _chance_ratio(looks: float, chance: float) -> float:
    """Of the two eigenvalues of white noise's sample covariance. The square of their difference
    over their sum is Beta(3/2, looks - 1), whose tail is under 1.2 √looks (1 - x)^(looks - 1)."""
    contrast = np.sqrt(1 - (chance / (1.2 * np.sqrt(looks))) ** (1 / (looks - 1)))
    return float((1 + contrast) / (1 - contrast))


def leaves_lines(blocks: Samples, independent: float | None) -> NDArray[np.bool_]:
    """For complex blocks in which all eigenvectors but one are taken for sources. `independent` is
    None for samples in time, and otherwise the share of a band's FFT bins that are."""
    count = min(blocks.shape[2], _MOST_SNAPSHOTS)
    looks = min(_LOOKS, int(np.sqrt(count)))
    runs = blocks[..., : count // looks * looks]
    runs = runs - runs.mean(axis=2, keepdims=True)
    runs /= np.abs(runs[..., :: looks // 4]).max(axis=(1, 2), keepdims=True) + 1e-37
    powers, runs = outputs(runs)
    if independent is None:
        spectra = spectra_of(runs.reshape(*runs.shape[:2], looks, -1))
    else:
        spectra = runs.reshape(*runs.shape[:2], -1, looks).swapaxes(2, 3)
    lines = lines_in(spectra[:, 0], spectra[:, 1:], independent or 1.0)
    harm = np.maximum(lines.excess, lines.shared / 2).mean(axis=1)
    return np.asarray(harm > _HARMLESS * (powers[:, 1] - powers[:, 0]))

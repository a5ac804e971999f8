"""Phase codes: settings of a hybrid array's shifters, in radians, one an antenna."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pyh2ad.base.checks import Complexes, Reals, real_number, whole_number
from pyh2ad.sensors.hybrid import HybridArray

_MOST_BITS = 16
_ROUNDS = 240
# The search for low false peaks stops after this many terms, so that any array takes a moment.
_PEAK_BUDGET = 6_000_000


def steered_code(array: HybridArray, angle: float, bits: int | None = 4) -> Reals:
    """Point every subarray at `angle` degrees, with shifters of that many bits (None: exact).

    All of a group's subarrays get the same code, so every method can read the result.
    """
    sizes, counts = _line(array).subarray_sizes, array.subarrays
    step = array.spacing * np.sin(np.radians(real_number("angle", angle, -90, 90)))
    turns = step * _places(sizes, counts)
    if bits is not None:
        levels = _levels(bits)
        turns = np.rint(turns * levels) / levels
    return np.asarray(2 * np.pi * (turns % 1.0))


def wide_code(array: HybridArray, bits: int = 4) -> Reals:
    """A code with no blind angle, that shifters of that many bits can set.

    Each group's total gain is even over the whole view, and its false peaks are low. The code
    depends only on the group sizes and `bits`. Subarrays differ, so Root-MUSIC cannot read it.
    """
    levels = _levels(bits)
    groups = zip(_line(array).subarray_sizes, array.subarrays, strict=True)
    steps = [_group_code(size, count, levels, seed) for seed, (size, count) in enumerate(groups)]
    return np.concatenate(steps) * (2 * np.pi / levels)


def _line(array: object) -> HybridArray:
    if not isinstance(array, HybridArray):
        raise TypeError(f"only a HybridArray has phase shifters, not a {type(array).__name__}")
    return array


def _levels(bits: int) -> int:
    return 1 << whole_number("bits", bits, most=_MOST_BITS)


@lru_cache(maxsize=8)
def _places(sizes: Sequence[int], counts: Sequence[int]) -> Reals:
    """Each antenna's place in its subarray."""
    groups = zip(sizes, counts, strict=True)
    return np.concatenate([np.tile(np.arange(float(size)), count) for size, count in groups])


def _uniform(stream: np.random.PCG64, *shape: int) -> Reals:
    # NumPy promises the same raw stream in every release, but not the same distributions.
    return np.asarray(stream.random_raw(shape) / 2.0**64)


@lru_cache(maxsize=64)
def _group_code(size: int, count: int, levels: int, seed: int) -> Reals:
    """Each antenna's shifter step. A recording may name its code and not list it, so every machine
    must arrive at the same one: no choice here may hang on a rounding error."""
    if size == 1:
        return np.zeros(count)
    stream = np.random.PCG64(seed)
    steps = _even_gain(_uniform(stream, count, size), levels)
    return _low_false_peaks(steps, levels, stream).ravel()


def _even_gain(turns: Reals, levels: int) -> Reals:
    """Descend on the ripple of the total gain, and less keenly on that of each subarray. More and
    more shifters are fixed to their nearest steps, while the others make up for it."""
    count, size = turns.shape
    points = 1 << (2 * size - 1).bit_length()
    fixed = np.zeros(turns.shape, dtype=bool)
    for turn in range(_ROUNDS):
        weights = np.exp(2j * np.pi * turns)
        patterns = np.fft.fft(weights, points)
        ripple = np.abs(patterns) ** 2 / size - 1
        pull = np.fft.ifft(patterns * (ripple.mean(axis=0) + 0.1 * ripple / np.sqrt(count)))
        turns = turns - np.where(fixed, 0, 0.06 * (weights.conj() * pull[:, :size]).imag)
        nearest = np.rint(turns * levels) / levels
        fixed |= np.abs(turns - nearest) * levels <= 0.75 * (turn + 1) / _ROUNDS - 0.25
        turns = np.where(fixed, nearest, turns)
    return np.asarray(np.rint(turns * levels) % levels)


def _low_false_peaks(steps: Reals, levels: int, stream: np.random.PCG64) -> Reals:
    """Swap subarrays, which leaves the gain alone, while that lowers the highest correlations
    between the responses of two directions."""
    count, size = steps.shape
    points = 2 * count * size
    tries = min(_PEAK_BUDGET // (3 * size * points), 2 * count**2)
    if count < 3 or tries < 8:
        return steps
    # One direction need only be sampled as finely as a subarray's pattern changes.
    patterns = np.fft.fft(np.exp(2j * np.pi * steps / levels), points)
    first = np.arange(3 * size) * points // (3 * size)
    apart = np.arange(4, points // 2 + 1)
    products = patterns[:, first, None].conj() * patterns[:, (first[:, None] + apart) % points]
    places = np.exp(-2j * np.pi * np.outer(np.arange(count) * size, apart) / points)
    overlap = np.einsum("kfa,ka->fa", products, places)
    order = list(range(count))
    lowest = _peakiness(overlap)
    for a, b in (_uniform(stream, tries, 2) * count).astype(int):
        trial = overlap + (products[order[a]] - products[order[b]]) * (places[b] - places[a])
        if (peakiness := _peakiness(trial)) < lowest * (1 - 1e-6):
            overlap, lowest = trial, peakiness
            order[a], order[b] = order[b], order[a]
    return steps[order]


def _peakiness(overlap: Complexes) -> float:
    """The sum of the 16th powers, which the highest peaks rule."""
    power = overlap.real**2 + overlap.imag**2
    return float(np.square(np.square(np.square(power))).sum())

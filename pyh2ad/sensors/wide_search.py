"""The search for the wide code of one group of a line's subarrays, or of any other array."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.sensors.combiner import Combiner

_ROUNDS = 240
# The search for low false peaks stops after this many terms, so that any array takes a moment.
_PEAK_BUDGET = 6_000_000


def _uniform(stream: "np.random.PCG64", *shape: int) -> Reals:
    # NumPy promises the same raw stream in every release, but not the same distributions.
    return np.asarray(stream.random_raw(shape) / 2.0**64)


@lru_cache(maxsize=64)
def group_code(size: int, count: int, levels: int, seed: int) -> Reals:
    """Each antenna's shifter step. A recording may name its code and not list it, so every machine
    must arrive at the same one: no choice here may hang on a rounding error."""
    if size == 1:
        return np.zeros(count)
    stream = np.random.PCG64(seed)
    steps = _descend(_uniform(stream, count, size), levels, _line_ripple_slope)
    return _low_false_peaks(steps, levels, stream).ravel()


def any_code(hears: Complexes, combiner: Combiner, levels: int) -> Reals:
    """The same for any antennas, which hear directions all over the view as the columns of
    `hears` say."""
    heard = combiner.noise_powers()[:, None]

    def ripple_slope(weights: Complexes) -> Reals:
        patterns = combiner.apply(weights[:, None] * hears)
        ripple = np.abs(patterns) ** 2 / heard - 1
        pull = combiner.apply_adjoint(_weighted(patterns, ripple) / heard) * hears.conj()
        return np.asarray((weights.conj() * pull.mean(axis=1)).imag * share)

    # An antenna has that much less say in a channel of more.
    share = combiner.antennas / combiner.channels
    steps = _descend(_uniform(np.random.PCG64(0), len(hears)), levels, ripple_slope)
    return -steps % levels  # a shifter takes its phase away


def _weighted(patterns: Complexes, ripple: Reals) -> Complexes:
    """By the ripple of the total gain, and less keenly by that of each channel."""
    return np.asarray(patterns * (ripple.mean(axis=0) + 0.1 * ripple / np.sqrt(len(ripple))))


def _line_ripple_slope(weights: Complexes) -> Reals:
    size = weights.shape[1]
    patterns = np.fft.fft(weights, 1 << (2 * size - 1).bit_length())
    pull = np.fft.ifft(_weighted(patterns, np.abs(patterns) ** 2 / size - 1))
    return np.asarray((weights.conj() * pull[:, :size]).imag)


def _descend(turns: Reals, levels: int, slope: Callable[[Complexes], Reals]) -> Reals:
    """Descend on the ripple of the gain. More and more shifters are fixed to their nearest steps,
    while the others make up for it."""
    fixed = np.zeros(turns.shape, dtype=bool)
    for turn in range(_ROUNDS):
        turns = turns - np.where(fixed, 0, 0.06 * slope(np.exp(2j * np.pi * turns)))
        nearest = np.rint(turns * levels) / levels
        fixed |= np.abs(turns - nearest) * levels <= 0.75 * (turn + 1) / _ROUNDS - 0.25
        turns = np.where(fixed, nearest, turns)
    return np.asarray(np.rint(turns * levels) % levels)


def _low_false_peaks(steps: Reals, levels: int, stream: "np.random.PCG64") -> Reals:
    """Swap subarrays, which leaves the gain alone, while that lowers the highest correlations
    between the responses of two directions."""
    count, size = steps.shape
    points = 2 * count * size
    tries = min(_PEAK_BUDGET // (3 * size * points), 2 * count**2)
    if count < 3 or tries < 8:
        return steps
    # One direction need only be sampled as finely as a subarray's pattern changes.
    first = np.arange(3 * size) * points // (3 * size)
    apart = np.arange(4, points // 2 + 1)
    second = (first[:, None] + apart) % points

    # Each is made when it is needed: those of all the subarrays together can take gigabytes.
    def products(subarray: int) -> Complexes:
        pattern = np.fft.fft(np.exp(2j * np.pi * steps[subarray] / levels), points)
        return np.asarray(pattern[first, None].conj() * pattern[second])

    def shift(place: int) -> Complexes:
        return np.asarray(np.exp(-2j * np.pi * (place * size * apart) / points))

    overlap = np.zeros(second.shape, dtype=np.complex128)
    for place in range(count):
        overlap += products(place) * shift(place)
    order = list(range(count))
    lowest = _peakiness(overlap)
    for a, b in (_uniform(stream, tries, 2) * count).astype(int):
        trial = overlap + (products(order[a]) - products(order[b])) * (shift(b) - shift(a))
        if (peakiness := _peakiness(trial)) < lowest * (1 - 1e-6):
            overlap, lowest = trial, peakiness
            order[a], order[b] = order[b], order[a]
    return steps[order]


def _peakiness(overlap: Complexes) -> float:
    """The sum of the 16th powers, which the highest peaks rule."""
    power = overlap.real**2 + overlap.imag**2
    return float(np.square(np.square(np.square(power))).sum())

"""The search for the wide code of one group of a line's subarrays, or of any other array."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.base.draws import Draws
from pyh2ad.sensors.combiner import Combiner
from pyh2ad.sensors.geometry import Geometry
from pyh2ad.sensors.views import View

_ROUNDS = 240
# The search for low false peaks stops after this many terms, so that any array takes a moment.
_PEAK_BUDGET = 6_000_000
_RIPPLE_BUDGET = 500_000
"""Antennas times directions, in each round."""


@lru_cache(maxsize=64)
def group_code(size: int, count: int, levels: int, seed: int) -> Reals:
    """Each antenna's shifter step. A recording may name its code and not list it, so every machine
    must arrive at the same one: no choice here may hang on a rounding error."""
    if size == 1:
        return np.zeros(count)
    draws = Draws(seed)
    steps = _descend(draws.uniform(count, size), levels, _line_ripple_slope)
    return _low_false_peaks(steps, levels, draws).ravel()


@lru_cache(maxsize=16)
def any_code(antennas: Geometry, view: View, combiner: Combiner, levels: int) -> Reals:
    """The same for any antennas, over all of a view."""
    # A channel's gain has about four independent values for each of its antennas.
    wanted = min(12 * max(combiner.antennas_per_channel()), _RIPPLE_BUDGET // combiner.antennas)
    hears = np.exp(2j * np.pi * antennas.positions @ view.spread(max(wanted, 128)).T)
    heard = combiner.noise_powers()[:, None]
    stacks = [(rows, columns, w, hears[columns]) for rows, columns, w in combiner.stacks()]
    patterns = np.empty((combiner.channels, hears.shape[1]), np.complex128)
    # An antenna has that much less say in a channel of more.
    share = combiner.antennas / combiner.channels / hears.shape[1]

    def ripple_slope(weights: Complexes) -> Reals:
        for rows, columns, w, signals in stacks:
            patterns[rows] = (w * weights[columns][:, None]) @ signals
        wanted = (_weighted(patterns, np.abs(patterns) ** 2 / heard - 1) / heard).conj()
        pull = np.empty_like(weights)
        for rows, columns, w, signals in stacks:
            pull[columns] = np.sum(w * (wanted[rows] @ signals.mT), axis=1)
        return np.asarray(-(weights * pull).imag * share)

    steps = _descend(Draws().uniform(len(hears)), levels, ripple_slope)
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


def _low_false_peaks(steps: Reals, levels: int, draws: Draws) -> Reals:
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
    for a, b in (draws.uniform(tries, 2) * count).astype(int):
        trial = overlap + (products(order[a]) - products(order[b])) * (shift(b) - shift(a))
        if (peakiness := _peakiness(trial)) < lowest * (1 - 1e-6):
            overlap, lowest = trial, peakiness
            order[a], order[b] = order[b], order[a]
    return steps[order]


def _peakiness(overlap: Complexes) -> float:
    """The sum of the 16th powers, which the highest peaks rule."""
    power = overlap.real**2 + overlap.imag**2
    return float(np.square(np.square(np.square(power))).sum())

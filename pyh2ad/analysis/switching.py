"""One receiver that is switched from antenna to antenna."""

import warnings
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyh2ad.base.checks import (
    Complexes,
    Reals,
    complex_array,
    flag,
    positive_number,
    real_array,
    real_number,
)
from pyh2ad.base.samples import as_complex

_TICKS = 8
"""To the shortest gap between one antenna's samples, on the grid that the coarse scan uses."""
_MOST_TICKS, _CACHED_TICKS = 1 << 22, 1 << 16
_NEAR_THE_TOP, _MOST_PEAKS, _NEWTON_STEPS = 0.8, 64, 6
_ODDS, _LEAST_FREEDOM = 100.0, 3.0
"""An offset must be this many times likelier than any rival."""
_MOST_INFLATION = 10.0
"""Of a bearing's variance, by an offset that is measured within single visits."""


class _Schedule:
    """Samples by antenna, and then by time."""

    def __init__(self, pattern: NDArray[np.intp], times: Reals) -> None:
        self.order = np.lexsort((times, pattern))
        self.antennas, self.times = pattern[self.order], times[self.order] - times.min()
        self.counts = np.bincount(pattern)
        self.starts = np.cumsum(self.counts) - self.counts
        means = self._sums(self.times) / self.counts
        self.own = self.times - means[self.antennas]
        """From the middle of the antenna's samples."""
        gaps = np.diff(self.times)[np.diff(self.antennas) == 0]
        if not gaps.all():
            raise ValueError("an antenna has two samples at one time")
        self.snapshots = int(self.counts.min())
        self.padded = self.snapshots == 1 and len(times) - len(self.counts) > _LEAST_FREEDOM
        """One snapshot has no scatter, so that of a reference period goes in a second."""
        ramp = self.snapshots * np.sum((means - means.mean()) ** 2)
        self.inflation = 1 + ramp / (self.own @ self.own) if len(gaps) else np.inf
        """The most by which the offset's own error raises a bearing's variance."""
        ranks = np.unique(self.times, return_inverse=True)[1]
        returns = (np.diff(ranks)[np.diff(self.antennas) == 0] > 1).any()
        if not returns and self.inflation > _MOST_INFLATION:
            raise ValueError(
                "no antenna is visited twice, so a frequency offset cannot be told from a "
                "direction: end the pattern with its first antenna again"
            )
        self.gap = float(gaps.min())
        ticks = np.round((self.times - self.times[self.starts][self.antennas]) * _TICKS / self.gap)
        if ticks.max() * len(self.counts) > _MOST_TICKS:
            raise ValueError("the times span too many of their shortest gaps: give one packet's")
        self._ticks = ticks.astype(np.intp)
        self._points = 2 * _TICKS * (2 * int(ticks.max()) // _TICKS + 4)
        self.at_once = max(_CACHED_TICKS // (self._points * len(self.counts)), 1)
        """Packets."""

    def _sums(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.add.reduceat(values, self.starts, axis=-1)

    def _power(self, x: Complexes, offsets: NDArray[Any]) -> tuple[Reals, Reals, Reals]:
        """What a tone at each row's offset explains, with any amplitude on each antenna; and its
        first and second derivatives."""
        rates = -2j * np.pi * self.own
        turned = x * np.exp(offsets[:, None] * rates)
        sums, slopes, bends = map(self._sums, (turned, turned * rates, turned * (rates * rates)))
        weights = 1 / self.counts
        return (
            np.abs(sums) ** 2 @ weights,
            2 * (sums.conj() * slopes).real @ weights,
            2 * (np.abs(slopes) ** 2 + (sums.conj() * bends).real) @ weights,
        )

    def offsets(self, packets: Complexes, most: float) -> Reals:
        """Each one's likeliest, up to about `most` hertz; NaN if another is nearly as likely."""
        sizes = np.abs(packets).max(axis=1)
        x = packets / np.where(sizes > 0, sizes, 1)[:, None]
        step = _TICKS / self._points / self.gap
        half = int(min(self._points // _TICKS // 2, np.ceil(most / step) + 1))
        peaks, chosen = self._peaks(x, np.arange(-half, half + 1))
        x_of, tried = x[chosen.nonzero()[0]], peaks[chosen] * step
        for _ in range(_NEWTON_STEPS):
            _, slope, bend = self._power(x_of, tried)
            moves = np.clip(slope / (np.abs(bend) + 1e-300), -step, step)
            tried = np.clip(tried + moves, -half * step, half * step)
        energy = np.vecdot(x_of, x_of).real
        offsets, left = np.zeros(chosen.shape), np.full(chosen.shape, np.inf)
        offsets[chosen] = tried
        left[chosen] = np.maximum(energy - self._power(x_of, tried)[0], 1e-12 * energy)
        best = offsets[np.arange(len(x)), left.argmin(axis=1)]
        rival = left.min(axis=1, where=np.abs(offsets - best[:, None]) > step, initial=np.inf)
        freedom = max(x.shape[1] - len(self.counts) - 0.5, _LEAST_FREEDOM)
        clear = rival > left.min(axis=1) * _ODDS ** (1 / freedom)
        return np.where(clear & (sizes > 0), best, np.nan)

    def _peaks(self, x: Complexes, steps: NDArray[np.intp]) -> tuple[Any, NDArray[np.bool_]]:
        """The steps of each packet's highest coarse peaks, and which are worth refining."""
        grid = np.zeros((len(x), len(self.counts), self._points), np.complex128)
        grid[:, self.antennas, self._ticks] = x
        coarse = 1 / self.counts @ np.abs(np.fft.fft(grid)[..., steps]) ** 2
        tops = coarse.copy()
        tops[:, 1:][coarse[:, 1:] < coarse[:, :-1]] = -1
        tops[:, :-1][coarse[:, :-1] <= coarse[:, 1:]] = -1
        order = np.argsort(-tops, axis=1)[:, :_MOST_PEAKS]
        tops = np.take_along_axis(tops, order, axis=1)
        near = (tops > _NEAR_THE_TOP * tops[:, :1]) | (np.arange(tops.shape[1]) < 2)
        return steps[order], near & (tops >= 0)

    def blocks(self, packets: Complexes, offsets: Reals) -> Complexes:
        """An antenna with more samples than the others has the means of runs of them."""
        count, antennas, samples = self.snapshots, len(self.counts), len(self.times)
        steady = packets * np.exp(-2j * np.pi * offsets[:, None] * self.times)
        firsts = (self.starts[:, None] + self.counts[:, None] * np.arange(count) // count).ravel()
        runs = np.add.reduceat(steady, firsts, axis=1) / np.diff(firsts, append=samples)
        if self.padded:
            repeated = np.flatnonzero(self.counts[self.antennas] > 1)
            scale = np.sqrt((2 * self.inflation - 1) * len(repeated) / (samples - antennas))
            scatter = (steady - runs[:, self.antennas])[:, np.resize(repeated, antennas)]
            return np.stack([runs, scale * scatter], axis=2)
        runs = runs.reshape(-1, antennas, count)
        # An estimator takes its errors from the scatter, which so must hold the offset's too.
        mean = runs.mean(axis=2, keepdims=True)
        spread = np.sqrt(1 + (self.inflation - 1) * count / max(count - 1, 1))
        # Nor may the tone be a constant, which would be taken for DC.
        turns = np.exp(2j * np.pi * np.arange(count) / count)
        return np.asarray((mean + spread * (runs - mean)) * turns)


@overload
def deswitch(
    x: ArrayLike,
    pattern: ArrayLike,
    times: ArrayLike,
    *,
    tone: float = ...,
    within: float | None = ...,
    return_offset: Literal[False] = ...,
) -> Complexes: ...
@overload
def deswitch(
    x: ArrayLike,
    pattern: ArrayLike,
    times: ArrayLike,
    *,
    tone: float = ...,
    within: float | None = ...,
    return_offset: Literal[True],
) -> tuple[Complexes, Reals]: ...
def deswitch(
    x: ArrayLike,
    pattern: ArrayLike,
    times: ArrayLike,
    *,
    tone: float = 0.0,
    within: float | None = None,
    return_offset: bool = False,
) -> Complexes | tuple[Complexes, Reals]:
    """A tone's samples, taken antenna by antenna, as an ordinary (antennas, snapshots) block.

    The tone's frequency is measured where an antenna is visited twice, and taken out. A packet
    whose frequency cannot be told gives a silent block, with a warning.

    Args:
        x: Complex samples, or int16 with a last axis for I and Q. Leading axes make a batch.
        pattern: Each sample's antenna, from 0; or -1 for one to leave out, as in a switch slot.
        times: Each sample's time in seconds, or one number: the time between samples.
        tone: Its nominal frequency in hertz.
        within: The most hertz by which the true one may differ. By default, and at most, that is
            half a turn in the shortest time between two samples of one antenna.
        return_offset: Return the measured frequency too, in hertz.
    """
    tone, return_offset = real_number("tone", tone), flag("return_offset", return_offset)
    antennas, moments = _checked(pattern, times)
    samples = _samples(x)
    if samples.shape[-antennas.ndim :] != antennas.shape:
        raise ValueError(
            f"pattern must give the antenna of each sample, but it has shape {antennas.shape}, and "
            f"x has {samples.shape}: np.resize repeats a pattern, and np.repeat holds each antenna"
        )
    kept = antennas >= 0
    schedule = _Schedule(antennas[kept], moments[kept])
    most = np.inf if within is None else positive_number("within", within)
    if within is not None and most * schedule.gap > 0.5:
        raise ValueError(
            f"an antenna is sampled again only after {schedule.gap:.3g} s, which tells offsets "
            f"apart within ±{0.5 / schedule.gap:.4g} Hz, and not ±{most:.4g}"
        )
    packets = samples[..., kept][..., schedule.order] * np.exp(-2j * np.pi * tone * schedule.times)
    lead, packets = packets.shape[:-1], packets.reshape(-1, packets.shape[-1])
    shape = len(schedule.counts), schedule.snapshots + schedule.padded
    blocks, offsets = np.zeros((len(packets), *shape), complex), np.zeros(len(packets))
    for first in range(0, len(packets), schedule.at_once):
        some = slice(first, first + schedule.at_once)
        offsets[some] = schedule.offsets(packets[some], most)
        blocks[some] = schedule.blocks(packets[some], np.nan_to_num(offsets[some]))
    blocks[np.isnan(offsets)] = 0
    blocks, offsets = blocks.reshape(*lead, *shape), offsets.reshape(lead)
    if unclear := np.isnan(offsets).sum():
        warnings.warn(
            f"{unclear:,} of {offsets.size:,} packets are left silent, since more than one "
            "frequency fits them: check the times, the pattern and tone=, or narrow within=",
            stacklevel=2,
        )
    return (blocks, (offsets + tone)[()]) if return_offset else blocks


def _samples(x: ArrayLike) -> Complexes:
    if isinstance(x, np.ndarray) and x.dtype == np.int16 and x.shape[-1:] == (2,):
        return np.asarray(complex_array("x", as_complex(x)))
    samples = complex_array("x", x)
    if not np.iscomplexobj(x):
        raise TypeError("x must be complex, or int16 with a last axis for I and Q")
    return samples


def _checked(pattern: ArrayLike, times: ArrayLike) -> tuple[NDArray[np.intp], Reals]:
    numbers, moments = real_array("pattern", pattern), real_array("times", times)
    used = np.unique(numbers[numbers != -1])
    if len(used) < 2 or (used != np.arange(len(used))).any():
        listed = ", ".join(f"{number:g}" for number in used[:16])
        raise ValueError(f"pattern must use two antennas or more, from 0 with no gap: {listed}")
    if moments.ndim == 0:
        steps = np.arange(numbers.shape[-1], dtype=np.float64)
        moments = real_number("times", float(moments), least=0) * steps
    try:
        numbers, moments = np.broadcast_arrays(numbers, moments)
    except ValueError:
        raise ValueError(
            f"pattern and times each need one entry a sample, but have shapes {numbers.shape} and "
            f"{moments.shape}: np.resize repeats a pattern, and np.repeat holds each antenna"
        ) from None
    return numbers.astype(np.intp), moments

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
_MOST_TICKS = 1 << 22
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

    def _sums(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.add.reduceat(values, self.starts, axis=-1)

    def _power(self, x: Complexes, offsets: NDArray[Any]) -> tuple[Reals, Reals, Reals]:
        """What a tone at each offset explains, with any amplitude on each antenna; and its first
        and second derivatives."""
        rates = -2j * np.pi * self.own
        turned = x * np.exp(offsets[:, None] * rates)
        sums, slopes, bends = (self._sums(turned * rates**order) for order in range(3))
        weights = 1 / self.counts
        return (
            np.abs(sums) ** 2 @ weights,
            2 * (sums.conj() * slopes).real @ weights,
            2 * (np.abs(slopes) ** 2 + (sums.conj() * bends).real) @ weights,
        )

    def offset(self, x: Complexes, most: float) -> float:
        """The likeliest, up to about `most` hertz; NaN if another is nearly as likely."""
        from scipy.fft import fft

        half = 2 * int(self._ticks.max()) // _TICKS + 4
        grid = np.zeros((len(self.counts), 2 * half * _TICKS), np.complex128)
        grid[self.antennas, self._ticks] = x
        step = 0.5 / half / self.gap
        half = int(min(half, np.ceil(most / step) + 1))
        steps = np.arange(-half, half + 1)
        coarse = 1 / self.counts @ np.abs(fft(grid)[:, steps]) ** 2
        bordered = np.pad(coarse, 1, constant_values=-1)
        peaks = np.flatnonzero((coarse >= bordered[:-2]) & (coarse > bordered[2:]))
        peaks = peaks[np.argsort(-coarse[peaks])[:_MOST_PEAKS]]
        peaks = peaks[: max(np.count_nonzero(coarse[peaks] > _NEAR_THE_TOP * coarse.max()), 2)]
        offsets = steps[peaks] * step
        for _ in range(_NEWTON_STEPS):
            _, slope, bend = self._power(x, offsets)
            moves = np.clip(slope / (np.abs(bend) + 1e-300), -step, step)
            offsets = np.clip(offsets + moves, -half * step, half * step)
        energy = np.vdot(x, x).real
        left = np.maximum(energy - self._power(x, offsets)[0], 1e-12 * energy)
        best = int(left.argmin())
        rivals = left[np.abs(offsets - offsets[best]) > step]
        freedom = max(len(x) - len(self.counts) - 0.5, _LEAST_FREEDOM)
        clear = (rivals > left[best] * _ODDS ** (1 / freedom)).all()
        return float(offsets[best]) if clear else np.nan

    def block(self, x: Complexes, offset: float) -> Complexes:
        """An antenna with more samples than the others has the means of runs of them."""
        count, steady = self.snapshots, x * np.exp(-2j * np.pi * offset * self.times)
        firsts = self.starts[:, None] + self.counts[:, None] * np.arange(count) // count
        runs = np.add.reduceat(steady, firsts.ravel()) / np.diff(firsts.ravel(), append=len(x))
        runs = runs.reshape(-1, count)
        if self.padded:
            scatter = (steady - runs[self.antennas, 0])[self.counts[self.antennas] > 1]
            scale = np.sqrt((2 * self.inflation - 1) * len(scatter) / (len(x) - len(runs)))
            return np.column_stack([runs, scale * np.resize(scatter, len(runs))])
        # An estimator takes its errors from the scatter, which so must hold the offset's too.
        mean = runs.mean(axis=1, keepdims=True)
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
    snapshots = schedule.snapshots + schedule.padded
    blocks = np.zeros((*packets.shape[:-1], len(schedule.counts), snapshots), complex)
    offsets = np.full(packets.shape[:-1], np.nan)
    for index in np.ndindex(offsets.shape):
        if peak := np.abs(packets[index]).max():
            offsets[index] = schedule.offset(packets[index] / peak, most)
        if np.isfinite(offsets[index]):
            blocks[index] = schedule.block(packets[index], float(offsets[index]))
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

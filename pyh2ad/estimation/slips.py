"""Finding a channel that has gained or lost samples since it was calibrated.

A narrow signal shows a slip only as a phase, so the estimator is asked whether one sample's shift
of one channel mends the block. A wide one shows it at any lag, at which the other channels predict
that one better. An echo can do the same, so the estimator must agree there too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyh2ad._core import Result
from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.base.samples import centred
from pyh2ad.base.status import Reason, Status
from pyh2ad.estimation.alignment import Alignment, complex_blocks, levelled
from pyh2ad.sensors.sensor import Sensor

Move = tuple[int, int]
"""A channel, and how many samples later it is read."""

_MOST_CHANNELS = 16
_LEAST_SNAPSHOTS, _MOST_SNAPSHOTS = 64, 4096
_MOST_CROSSING = 0.3
"""Samples that a wave takes to cross the array. Beyond this a lag may be the wave's own."""
_LAGS = 32
_EVIDENCE, _DEVIATIONS = 40.0, 6.0
"""Another lag must be likelier by this many nats, and by this many standard deviations: a narrow
signal fits every lag, and chance then moves the residual's logarithm by up to 1 / √snapshots."""
_LEAST_RESIDUAL = 1e-4
"""Of a channel's power. Below it lie the errors of the window and of the calibration."""
_SHARPER, _SHARPER_WITH_FEWER = 4.0, 2.0
"""How many times a shift must cut a bearing's error, if nothing else speaks for it."""
_NO_WORSE = 2.0
"""And how many times a lag that the samples show may raise it, as a flawed channel returns."""
_SOUND, _HARMLESS = 0.02, 0.004
"""Of a beam. A shift ends a mismatch if it leaves the array an error of under the first, and none
is tried on a block whose error is under the second."""
_UNEVEN = 1.05
_SCRAMBLED = 0.2
"""A shift that adds this much to the logarithm of the determinant breaks up a wide signal."""


def can_slip(array: Sensor, frequency: float | None, sample_rate: float | None) -> bool:
    """Whether its channels are known to have been aligned, and are worth watching."""
    return (
        array.calibration is not None
        and array.schedule is None
        and 1 < array.channels <= _MOST_CHANNELS
        and array.crossing(frequency, sample_rate) < _MOST_CROSSING
    )


@dataclass(frozen=True)
class SlipWatch:
    array: Sensor
    alignment: Alignment | None
    condition: Callable[[Complexes], Complexes]
    """From a batch of shifted samples to the estimator's snapshots."""
    from_covariance: Callable[[Complexes, float], Result]

    def judged(self, result: Result, blocks: NDArray[Any], samples: NDArray[Any]) -> Result:
        """`result`, with each block that has slipped a mismatch. It is of a batch of shifted
        `blocks`, which `condition` made into `samples`. A slip lasts, so all are tried only if one
        of the likeliest few has."""
        status, reason = np.array([result.status, result.reason], dtype=object).reshape(2, -1)
        heard = np.flatnonzero((status != Status.NO_SIGNAL) & (reason != Reason.CONSTANT))
        if not len(heard) or blocks.shape[2] < _LEAST_SNAPSHOTS:
            return result
        flaws = np.nan_to_num(_least(result.systematic_std, len(status)))
        odd = (status != Status.OK) | (result.count > 1) | (flaws > _HARMLESS * _beam(self.array))

        def slipped(index: int) -> bool:
            block = complex_blocks(blocks[index], self.array.channels)
            uneven = self._uneven(complex_blocks(samples[index], self.array.channels))
            late = self._lagging(block[:, :_MOST_SNAPSHOTS]) if uneven else []
            moves = [(k, lag) for k in range(len(block)) for lag in (-1, 1) if odd[index]]
            return bool(late or moves) and self._mended_by(block, late, moves)

        doubted = heard[status[heard] == Status.MISMATCH]
        widest = heard[np.nan_to_num(_least(result.std, len(status)))[heard].argmax()]
        if not any(map(slipped, {heard[-1], *doubted[-1:], widest})):
            return result
        return result._mismatched(list(filter(slipped, heard.tolist())), Reason.SLIP.code)

    def _uneven(self, samples: Complexes) -> bool:
        """Whether the others may predict some channel worse than its noise explains."""
        assert self.array.calibration is not None
        rows = centred(samples) / np.array(self.array.calibration.gains)[:, None]
        sums = rows @ rows.conj().T
        precision = np.linalg.inv(sums + (1e-9 * sums.trace() + 1e-300) * np.eye(len(sums)))
        left = 1 / precision.diagonal().real
        return len(left) == 2 or bool(
            left.max() > (_UNEVEN + 5 / rows.shape[1] ** 0.5) * np.median(left)
        )

    def _mended_by(self, samples: Complexes, late: list[Move], others: list[Move]) -> bool:
        moves = [(0, 0), *late, *others]
        lags, channels = sorted({lag for _, lag in moves}), len(samples)
        versions = self.condition(np.array([np.roll(samples, -lag, axis=1) for lag in lags]))
        rows = centred(versions.reshape(len(lags) * channels, -1).astype(np.complex128))
        picks = np.full((len(moves), channels), lags.index(0))
        for row, (channel, lag) in zip(picks, moves, strict=True):
            row[channel] = lags.index(lag)
        picks = picks * channels + np.arange(channels)
        sums = (rows @ rows.conj().T)[picks[:, :, None], picks[:, None]]
        volumes = np.linalg.slogdet(sums).logabsdet
        kept = (volumes < volumes[0] + _SCRAMBLED) | (np.arange(len(moves)) <= len(late))
        return _mended(self.from_covariance(sums[kept], rows.shape[1]), len(late), self.array)

    def _lagging(self, samples: Complexes) -> list[Move]:
        """Each channel that the others predict better at some lag, and that lag."""
        from scipy.fft import fft, ifft

        channels, count = samples.shape
        spectra = fft(levelled(samples) * np.hanning(count).astype(np.float32))
        if self.alignment is not None:
            spectra *= self.alignment.correction(np.fft.fftfreq(count)).astype(np.complex64)
        spectra /= np.linalg.norm(spectra, axis=1, keepdims=True) + 1e-30
        reach = min(_LAGS, count // 16)
        lags = np.arange(-reach, reach + 1)
        # [k, j, n] is the correlation of channel k, n samples later, with channel j.
        shared = np.empty((channels, channels, len(lags)), np.complex128)
        for k in range(channels):
            shared[k, k:] = ifft(spectra[k] * spectra[k:].conj(), norm="forward")[:, lags]
            shared[k:, k] = shared[k, k:, ::-1].conj()
        floor = max(_LEAST_RESIDUAL, (10 / count) ** 2)
        late = []
        for k in range(channels):
            others = np.arange(channels) != k
            gram = shared[others][:, others, reach] + floor * np.eye(channels - 1)
            weights = np.linalg.solve(gram, shared[k, others].conj())
            left = 1 + floor - np.sum(shared[k, others] * weights, axis=0).real
            gain = np.log(left[reach] / max(left.min(), floor))
            if _beyond_chance(gain, count):
                # A residual of a few tones has few independent snapshots.
                power = np.abs(spectra[k] - weights[:, reach].conj() @ spectra[others]) ** 2
                if _beyond_chance(gain, power.sum() ** 2 / (power @ power + 1e-30)):
                    late.append((k, int(lags[left.argmin()])))
        return late


def slipped_at(
    cycles: float,
    array: Sensor,
    sums: Complexes,
    snapshots: float,
    from_covariance: Callable[[Complexes, float], Result],
) -> bool:
    """For the covariance of a narrow band at this share of the sample rate."""
    moves = np.vstack([np.zeros(len(sums)), np.eye(len(sums)), -np.eye(len(sums))])
    turns = np.exp(2j * np.pi * cycles * moves)
    moved = sums * turns[:, :, None] * turns[:, None].conj()
    return _mended(from_covariance(moved, snapshots), 0, array)


def _mended(found: Result, late: int, array: Sensor) -> bool:
    """From the results of a block as it is, then with each of the `late` lags that its samples
    show undone, and then with other shifts."""
    counts, status = np.asarray(found.count), np.asarray(found.status)
    errors, shown = _least(found.std, len(counts)), slice(1, 1 + late)
    factors = np.where(counts < counts[0], _SHARPER_WITH_FEWER, _SHARPER)
    factors[counts > 1] = np.inf
    factors[shown] = 1 / _NO_WORSE
    better = errors * factors < errors[0]
    if status[0] == Status.MISMATCH:
        better |= _least(found.systematic_std, len(counts)) < _SOUND * _beam(array)
    if status[0] == Status.MISMATCH or found.dead_channels[0]:
        better[shown] = True
    return bool((better & (status == Status.OK) & (counts <= max(counts[0], 1))).any())


def _beam(array: Sensor) -> float:
    return float(np.degrees(1 / max(array.size, 0.5)))


def _beyond_chance(gain: float, snapshots: float) -> bool:
    return bool(gain * snapshots > max(_EVIDENCE, _DEVIATIONS * np.sqrt(snapshots)))


def _least(errors: Reals, blocks: int) -> Reals:
    """Of each block's bearings; NaN if it has none."""
    return np.asarray(np.fmin.reduce(errors.reshape(blocks, -1), axis=1, initial=np.nan))

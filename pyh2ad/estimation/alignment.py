"""Undoing a calibration's delays and passband, so that its gains hold at every frequency."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyh2ad import _scan
from pyh2ad.base import isa
from pyh2ad.base.checks import Complexes
from pyh2ad.base.samples import Samples, as_complex, as_pairs, centred, staggered
from pyh2ad.sensors.gains import Calibration
from pyh2ad.sensors.sensor import Sensor

_LEAST_SNAPSHOTS = 32
_SEGMENT_REACHES = 16
_EDGE = 0.45
"""The standard deviation of the filter's edge in cycles a snapshot, times its reach in snapshots.
Its impulse response has then fallen by a further exp(-2 π² 0.45²), or 35 dB, at that reach."""


def complex_blocks(x: ArrayLike, channels: int) -> Complexes:
    """(..., channels, snapshots), from any form that an estimator has accepted."""
    samples = np.asarray(x)
    if samples.dtype.kind == "i":
        samples = as_complex(samples)
    return samples if samples.shape[-2] == channels else samples.swapaxes(-1, -2)


def levelled(samples: Complexes) -> Complexes:
    """`centred`, in single precision, with each row's peak at 1 unless it is silent."""
    varying = centred(samples)
    peaks = np.abs(varying).max(axis=-1, keepdims=True)
    return np.asarray(varying / np.where(peaks > 0, peaks, 1), np.complex64)


class Alignment:
    """Whole samples are undone by `shifted`, and the rest by `correction` in a spectrum, or by
    `filtered` in time. Each block stands alone, and so loses a few snapshots."""

    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration
        delays = np.array(calibration.delays or [0.0] * len(calibration.gains))
        self._whole = np.round(delays).astype(np.intp)
        self.shifts: list[int] = (self._whole - self._whole.min()).tolist()
        self.span = max(self.shifts)
        """The snapshots that `shifted` loses."""
        self.filters = calibration.passband is not None or bool((delays != self._whole).any())
        """Whole samples are not all that there is to undo."""
        self._filter = lru_cache(maxsize=4)(self._design)

    @classmethod
    def split(cls, array: Sensor) -> tuple[Sensor, "Alignment | None"]:
        """The array as it is after its alignment, and that alignment if it needs one."""
        calibration = array.calibration
        if calibration is None or not calibration.varies_in_band:
            return array, None
        return array.with_calibration(calibration.at(0.0)), cls(calibration)

    def shifted(self, blocks: NDArray[Any]) -> NDArray[Any]:
        self._require(blocks.shape[2], self.span + 1)
        return staggered(blocks, self.shifts) if self.span else blocks

    def correction(self, cycles: NDArray[Any]) -> Complexes:
        """What to multiply the (channels, bins) spectra of `shifted` samples by, for bins at these
        cycles a snapshot."""
        undone = np.exp(-2j * np.pi * np.outer(self._whole, cycles))
        response = self._calibration.response
        return np.asarray(undone * response([0.0]) / response(cycles))

    def filtered(self, blocks: Samples) -> Samples:
        """`correction` applied to a batch's samples in time."""
        if not self.filters:
            return blocks
        filters, _ = self._filter(blocks.shape[2])
        if blocks.dtype in (np.int16, np.complex64):
            return filters.apply(as_pairs(blocks))
        # The filter's own errors are far above those of single precision, but not its range.
        _, exponents = np.frexp(np.abs(as_pairs(blocks)).max(axis=(1, 2, 3)))
        scales = np.ldexp(0.5, exponents.clip(-1000))[:, None, None]
        with np.errstate(invalid="ignore", over="ignore"):
            single = (blocks / scales).astype(np.complex64)
            return np.asarray(filters.apply(as_pairs(single)) * scales)

    def independent(self, snapshots: int) -> float:
        """The share of what `filtered` leaves of so many snapshots that counts as independent."""
        return self._filter(snapshots)[1] if self.filters else 1.0

    def _design(self, snapshots: int) -> tuple[_scan.Filters, float]:
        """A fraction of a sample turns the two ends of the band opposite ways, which no short
        filter can. So every channel loses those ends alike. A reach of √N loses about as much of
        the band as of the block."""
        self._require(snapshots + self.span, _LEAST_SNAPSHOTS + self.span)
        reach = math.isqrt(snapshots)
        points = 1 << (min(snapshots, 2 * _SEGMENT_REACHES * reach - 1).bit_length() - 1)
        cycles = np.fft.fftfreq(points)
        deviates = (0.5 - np.abs(cycles)) * reach / _EDGE - 3
        edge = np.array([math.erfc(-x / math.sqrt(2)) / 2 for x in deviates.tolist()])
        response = edge * self.correction(cycles) / points
        parts = np.stack([response.real, response.imag], axis=1).astype(np.float32)
        share = float(np.mean(edge**2) ** 2 / np.mean(edge**4))
        return _scan.Filters(isa.code(), parts, reach), share

    @staticmethod
    def _require(snapshots: int, least: int) -> None:
        if snapshots < least:
            raise ValueError(
                f"the calibration's delays need blocks of at least {least:,} snapshots, not "
                f"{snapshots:,}"
            )

"""The sources of simulated blocks, and the random numbers to draw them with."""

import copy
import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyh2ad import _core, _frontend
from pyh2ad.base.checks import Reals, real_array, real_number, require_known, unmasked, whole_number
from pyh2ad.sensors.polarization import checked_polarizations
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.simulation.flaws import LAST_BLOCK, LAST_SEED

SIGNALS = ("gaussian", "tone", "qpsk", "16qam", "qpsk-rrc", "fm")
"""In the order of the C model's `h2ad_waveform`."""

# The columns that bindings/frontend.cpp reads for each source.
_DIRECTION, _TRAVEL, _SNR_DB, _POLARIZATION = slice(0, 2), slice(2, 4), 4, slice(5, 7)
_CORRELATION_RE, _CORRELATION_IM, _WAVEFORM, _FREQUENCY, _INJECTED, _COLUMNS = range(7, 13)

# Steps of the golden ratio keep any number of tones apart, and so uncorrelated.
_TONE_FREQUENCIES = (0.1 + 0.381966 * np.arange(_core.MAX_SOURCES) + 0.5) % 1 - 0.5
_TEST_TONE_FREQUENCY = 0.0625
_SEED_STEP = 0x9E3779B97F4A7C15
"""From look to look: far from any step between the seeds that people choose."""


def _spread(name: str, values: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    try:
        return np.broadcast_to(values, shape)
    except ValueError:
        raise ValueError(
            f"{name} has shape {values.shape}, which does not fit {shape[1]} sources in "
            f"{shape[0]} blocks: give one for all, one a source, or {shape}"
        ) from None


def _key(seed: int, blocks: int, first_block: int) -> tuple[int, int, int]:
    blocks = whole_number("blocks", blocks, least=0)
    first_block = whole_number("first_block", first_block, 0, LAST_BLOCK - blocks)
    return whole_number("seed", seed, 0, LAST_SEED), first_block, blocks


def scene_uniform(count: int, seed: int, blocks: int, first_block: int = 0) -> Reals:
    """(blocks, count) numbers in (0, 1) to draw scenes with. Like a block's noise, of which they
    are independent, they depend only on the seed and the block's index."""
    return _frontend.uniform(*_key(seed, blocks, first_block), whole_number("count", count, 0))


def random_polarization(sources: int, seed: int, blocks: int, first_block: int = 0) -> Reals:
    """The (blocks, sources, 2) gamma and eta that `simulate` draws where none is known."""
    sources = whole_number("sources", sources, 0, _core.MAX_SOURCES)
    return _frontend.polarization(*_key(seed, blocks, first_block), sources)


class SceneTable:
    """A checked table of every block's sources."""

    def __init__(
        self, array: Sensor, angles: ArrayLike, seed: int | None, blocks: int | None, first: int
    ) -> None:
        self.array = array
        self.width = len(array.axes)
        directions = self._shaped(real_array("angles", angles))
        given = len(directions) if directions.ndim == 3 else None
        if blocks is not None and given is not None and given != blocks:
            raise ValueError(f"blocks is {blocks}, but angles has {given} blocks")
        blocks = given if blocks is None else blocks
        self.batch = blocks is not None
        self.seed, self.first_block, count = _key(
            int.from_bytes(os.urandom(8)) if seed is None else seed,
            1 if blocks is None else blocks,
            first,
        )
        self.shape = count, directions.shape[-2]
        if self.shape[1] > _core.MAX_SOURCES:
            raise ValueError(
                f"the limit is {_core.MAX_SOURCES} sources, not {self.shape[1]}; "
                "for a batch, give angles a leading axis"
            )
        self._check_view(directions)
        self.table = np.zeros((*self.shape, _COLUMNS))
        self.table[..., _DIRECTION][..., : self.width] = directions

    def _shaped(self, angles: Reals) -> Reals:
        """As (sources, width), or (blocks, sources, width)."""
        if angles.shape == (0,):
            return angles.reshape(0, self.width)
        shaped = np.atleast_2d(angles[..., None] if self.width == 1 else angles)
        if shaped.ndim > 3 or shaped.shape[-1] != self.width:
            one = "(sources,)" if self.width == 1 else "(sources, 2), as azimuth and elevation,"
            raise ValueError(f"angles must be {one} or a batch of those, not shape {angles.shape}")
        return shaped

    def _check_view(self, directions: Reals) -> None:
        if directions.size:
            self.array._directions(directions.reshape((-1, 2) if self.width == 2 else -1))

    def set_levels(self, snr_db: ArrayLike) -> None:
        levels = unmasked("snr_db", snr_db)
        if levels.dtype.kind not in "iuf":
            raise TypeError(f"snr_db must be real numbers, not {levels.dtype}")
        if not (np.isinf(levels) | (np.abs(levels) <= 300)).all():
            raise ValueError("snr_db must lie between -300 and 300, or be infinite")
        self.table[..., _SNR_DB] = spread = _spread("snr_db", levels, self.shape)
        if (levels == np.inf).any() and (
            (spread == np.inf).any(axis=1) & np.isfinite(spread).any(axis=1)
        ).any():
            raise ValueError("snr_db=inf removes the noise, so it must hold for all the sources")

    def set_correlation(self, correlation: ArrayLike) -> None:
        values = unmasked("correlation", correlation)
        if values.dtype.kind not in "iufc" or not (np.abs(values) <= 1 + 1e-7).all():
            raise ValueError("correlation must be numbers of magnitude 1 or less")
        if values.any():
            spread = _spread("correlation", values, self.shape)
            self.table[..., _CORRELATION_RE] = spread.real
            self.table[..., _CORRELATION_IM] = spread.imag

    def set_polarization(self, polarization: ArrayLike | None) -> None:
        if not self.array.polarized:
            if polarization is not None:
                raise ValueError("only a vector sensor sees polarization")
            return
        if polarization is None:
            polarization = self.array.polarization
        blocks, sources = self.shape
        if polarization is None:
            pairs = random_polarization(sources, self.seed, blocks, self.first_block)
        else:
            pairs = real_array("polarization", polarization)
            if pairs.shape[-1:] != (2,):
                raise ValueError("polarization must be (gamma, eta) in degrees, or one a source")
            checked_polarizations(pairs.reshape(-1, 2), pairs.size // 2)
        self.table[..., _POLARIZATION] = _spread("polarization", pairs, (*self.shape, 2))

    def set_signals(self, signal: str | Sequence[str], frequency: ArrayLike | None) -> None:
        names = unmasked("signal", signal).ravel().tolist()
        for name in names:
            require_known("signal", name, SIGNALS)
        codes = np.array([SIGNALS.index(name) for name in names])
        self.table[..., _WAVEFORM] = _spread("signal", codes, self.shape)
        if frequency is None:
            self.table[..., _FREQUENCY] = _TONE_FREQUENCIES[: self.shape[1]]
            return
        cycles = real_array("tone_frequency", frequency)
        if "tone" not in names or (np.abs(cycles) > 0.5).any():
            raise ValueError(
                'tone_frequency is for signal="tone", from -0.5 to 0.5 cycles a snapshot'
            )
        self.table[..., _FREQUENCY] = _spread("tone_frequency", cycles, self.shape)

    def set_motion(self, rate: ArrayLike) -> None:
        rates = real_array("rate", rate)
        if not rates.any():
            return
        if self.width == 2 and rates.shape[-1:] != (2,):
            raise ValueError("with two angles, a rate is (azimuth, elevation) degrees a block")
        rates = rates[..., None] if self.width == 1 else rates
        travel = _spread("rate", rates, (*self.shape, self.width))
        index = self.first_block + np.arange(self.shape[0])
        directions = self.table[..., _DIRECTION][..., : self.width]
        directions += travel * index[:, None, None]
        least, most = self.array.axes[-1].span
        if (
            most - least < 360
            and ((directions[..., -1] < least) | (directions[..., -1] > most)).any()
        ):
            raise ValueError(
                f"at this rate a source moves past {most:g} degrees or {least:g}, out of the view"
            )
        self.table[..., _TRAVEL][..., : self.width] = travel

    def add_test_tone(self, level_db: float) -> None:
        if self.shape[1] == _core.MAX_SOURCES:
            raise ValueError(f"the limit is {_core.MAX_SOURCES} sources, the test tone included")
        tone = np.zeros((self.shape[0], 1, _COLUMNS))
        tone[..., _SNR_DB] = real_number("test_tone_db", level_db, -300, 300)
        tone[..., _WAVEFORM] = SIGNALS.index("tone")
        tone[..., _FREQUENCY] = _TEST_TONE_FREQUENCY
        tone[..., _INJECTED] = True
        self.table = np.concatenate([self.table, tone], axis=1)

    def in_look(self, look: int, looks: int) -> Self:
        """During one of a block's looks, which has waveforms and noise of its own."""
        part = self._copy()
        part.seed = (self.seed + look * _SEED_STEP) % (LAST_SEED + 1)
        part.table[..., _DIRECTION] += self.table[..., _TRAVEL] * ((look + 0.5) / looks - 0.5)
        part.table[..., _TRAVEL] /= looks
        return part

    def silenced(self) -> Self:
        """Only noise, and its test tone."""
        part = self._copy()
        part.table[:, : self.shape[1], _SNR_DB] = -np.inf
        return part

    def alone(self, source: int) -> Self:
        """Only one source's waveform, of power 1, from broadside."""
        part = self._copy()
        part.table[..., _DIRECTION] = part.table[..., _TRAVEL] = 0.0
        part.table[..., _SNR_DB] = -np.inf
        part.table[:, source, _SNR_DB] = np.inf
        return part

    def directions(self, source: int) -> Reals:
        return self.table[:, source, _DIRECTION][:, 0 if self.width == 1 else slice(None)]

    def amplitudes(self) -> Reals:
        levels = self.table[..., _SNR_DB]
        return np.asarray(10 ** (np.where(levels == np.inf, 0.0, levels) / 20))

    def noisy(self) -> NDArray[np.bool_]:
        return np.asarray((self.table[..., _SNR_DB] != np.inf).all(axis=1))

    def for_each_source(self, name: str, values: Reals) -> Reals:
        return _spread(name, values, self.shape)

    def _copy(self) -> Self:
        part = copy.copy(self)
        part.table = self.table.copy()
        return part

    def native(self, gain_db: ArrayLike | None) -> _frontend.Scenes:
        """With one gain for all blocks or one each, or None for an automatic one."""
        gains = [] if gain_db is None else np.ravel(gain_db).tolist()
        return _frontend.Scenes(self.table, self.seed, self.first_block, gains)

"""The analog network between an array's antennas and its channels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyh2ad.base.checks import Complexes, Reals, complex_array
from pyh2ad.sensors.frozen import Frozen

Noise = Literal["antennas", "channels"]

_LEAST_INDEPENDENCE = 1e-10
"""Rows are dependent if an eigenvalue of their correlations is below this."""


@dataclass(frozen=True, eq=False)
class Combiner(Frozen):
    """channels = w @ antennas. Where no two rows share an antenna, as with tiles, only each
    antenna's channel and weight are kept."""

    channels: int
    weights: Complexes
    """(antennas,) beside `channel_of`, or else all of w."""
    channel_of: NDArray[np.intc] | None = None
    noise: Noise = "antennas"
    """Where the noise arises, and so is white."""

    def __post_init__(self) -> None:
        if self.noise not in ("antennas", "channels"):
            raise ValueError(
                f'noise arises in the "antennas" or the "channels", not {self.noise!r}'
            )
        super().__post_init__()

    @classmethod
    def of(cls, w: ArrayLike, antennas: int, noise: Noise = "antennas") -> Self:
        matrix = complex_array("the combiner", w)
        if matrix.ndim != 2 or matrix.shape[1] != antennas:
            raise ValueError(
                f"the array has {antennas} antennas, so its combiner must be (channels, "
                f"{antennas}), with a column for each, not {matrix.shape}"
            )
        used = matrix != 0
        if not used.any(axis=1).all():
            raise ValueError(f"row {used.any(axis=1).argmin()} of the combiner is all zeros")
        if len(matrix) and (used.sum(axis=0) <= 1).all():
            return cls(len(matrix), matrix.sum(axis=0), used.argmax(axis=0).astype(np.intc), noise)
        _require_independent(matrix)
        return cls(len(matrix), matrix, None, noise)

    @classmethod
    def tiles(cls, channel_of: NDArray[np.int_]) -> Self:
        """Each channel is the sum of its antennas, over the square root of their number."""
        sizes = np.bincount(channel_of)
        weights = (1 / np.sqrt(sizes))[channel_of].astype(np.complex128)
        return cls(len(sizes), weights, channel_of.astype(np.intc))

    @property
    def antennas(self) -> int:
        return int(self.weights.shape[-1])

    @property
    def matrix(self) -> Complexes:
        if self.channel_of is None:
            return self.weights
        return np.where(self.channel_of == np.arange(self.channels)[:, None], self.weights, 0)

    def antennas_per_channel(self) -> tuple[int, ...]:
        if self.channel_of is None:
            return tuple(np.count_nonzero(self.weights, axis=1).tolist())
        return tuple(np.bincount(self.channel_of[self.weights != 0]).tolist())

    def first_antennas(self) -> NDArray[np.intp]:
        """For each antenna, the first of its channel, or where channels share them, of all."""
        if self.channel_of is None:
            return np.zeros(self.antennas, dtype=np.intp)
        order, starts = self._runs
        return np.asarray(order[starts][self.channel_of])

    def noise_powers(self) -> Reals:
        """Of the channels, for antennas whose noise has power 1."""
        powers = np.abs(self.weights) ** 2
        if self.channel_of is None:
            return np.asarray(powers.sum(axis=1))
        return np.asarray(np.bincount(self.channel_of, powers), dtype=np.float64)

    def averaged(self, values: Reals) -> Reals:
        """Each channel's mean of (antennas, n) values, weighed by the antennas' power in it."""
        powers = replace(self, weights=np.abs(self.weights) ** 2)
        return np.asarray(powers.apply(values.astype(complex)).real / self.noise_powers()[:, None])

    def greatest_gain(self) -> float:
        """Of any channel, in amplitude: with all its antennas in phase."""
        sizes = replace(self, weights=np.abs(self.weights))
        return float(sizes.apply(np.ones((self.antennas, 1), complex)).real.max())

    def whitened(self, channels: Complexes) -> Complexes:
        """In a basis in which the noise is white, and of power 1."""
        if self.noise == "channels":
            return channels
        if self.channel_of is not None:
            return np.asarray(channels / np.sqrt(self.noise_powers())[:, None])
        factor = np.linalg.cholesky(self.weights @ self.weights.conj().T)
        return np.asarray(np.linalg.solve(factor, channels), dtype=np.complex128)

    def apply(self, signals: Complexes) -> Complexes:
        """w @ signals"""
        if self.channel_of is None:
            return self.weights @ signals
        order, starts = self._runs
        return np.asarray(np.add.reduceat((self.weights[:, None] * signals)[order], starts))

    def stacks(self) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp], Complexes]]:
        """Its dense blocks, with those of one shape stacked: (blocks, rows) channels, (blocks,
        columns) antennas and (blocks, rows, columns) weights."""
        if self.channel_of is None:
            yield np.arange(self.channels)[None], np.arange(self.antennas)[None], self.weights[None]
            return
        (order, starts), sizes = self._runs, np.bincount(self.channel_of)
        for size in set(sizes.tolist()):
            rows = np.flatnonzero(sizes == size)[:, None]
            columns = order[starts[rows] + np.arange(size)]
            yield rows, columns, self.weights[columns][:, None]

    @cached_property
    def _runs(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The antennas by channel, and where each channel's start among them."""
        channel_of = np.asarray(self.channel_of)
        order = np.argsort(channel_of, kind="stable")
        return order, np.searchsorted(channel_of[order], np.arange(self.channels))


def _require_independent(matrix: Complexes) -> None:
    rows = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    if len(rows) > rows.shape[1] or (
        np.linalg.eigvalsh(rows @ rows.conj().T).min(initial=1) < _LEAST_INDEPENDENCE
    ):
        raise ValueError(
            "the combiner's rows must be independent: some channel is a sum of the others, so "
            "leave it out"
        )

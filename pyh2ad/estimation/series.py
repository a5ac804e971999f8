"""One estimate from a series of looks: a schedule's codes, a wide band's bins, or a near field."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyh2ad import _core
from pyh2ad._core import Result
from pyh2ad.base.checks import Reals, whole_number
from pyh2ad.base.options import host_options
from pyh2ad.sensors.extent import antennas_of, checked_distances
from pyh2ad.sensors.schedule import by_look
from pyh2ad.sensors.sensor import Sensor


class Engine(Protocol):
    """A planned method: the C core's, or a network."""

    def estimate(self, x: ArrayLike, /) -> Result: ...
    def from_covariance(self, matrices: ArrayLike, snapshots: float, /) -> Result: ...
    def spectrum(self, x: ArrayLike, angles: Reals, /) -> Reals: ...


def plan_series(
    array: Sensor, bandwidth: float, near_field: bool, options: _core.Options, threads: int = 1
) -> _core.Series:
    antennas_of(array)
    return _core.Series(*array._series_parts(), bandwidth, near_field, options, threads)


def pairs_of(array: Sensor, directions: Reals) -> Reals:
    """As (n, 2) azimuths and elevations."""
    rows = directions.reshape(-1, len(array.axes))
    return np.pad(rows, ((0, 0), (0, 2 - len(array.axes))))


def series_bound(
    array: Sensor,
    directions: Reals,
    snr: Reals,
    snapshots: float,
    bandwidth: float,
    distance: ArrayLike | None,
) -> Reals:
    """Shaped as the directions; with a `distance`, each source's has that one's after it."""
    options = host_options(sources=whole_number("the number of sources", len(snr)))
    series = plan_series(array, bandwidth, distance is not None, options)
    distances = checked_distances(array, np.inf if distance is None else distance)
    if distances.shape not in ((), (1,), snr.shape):
        raise ValueError(f"distance must be one number or {len(snr)}, not shape {distances.shape}")
    errors = series.bound(pairs_of(array, directions), distances + 0 * snr, snr, snapshots)
    if distance is None:
        return errors[:, : len(array.axes)].reshape(directions.shape).copy()
    return errors[:, [*range(len(array.axes)), 2]]


class SeriesEngine:
    def __init__(self, array: Sensor, series: _core.Series) -> None:
        self._array, self._series = array, series
        self._block = array.schedule and (array.looks, array.channels)

    def _flat(self, x: ArrayLike, noun: str = "snapshots") -> tuple[NDArray[Any], bool]:
        values, batch = by_look(self._array, x, noun)
        shape = values.shape
        return values.reshape(shape[0] * shape[1], *shape[2:]), batch

    def estimate(self, x: ArrayLike, /) -> Result:
        if type(x) is np.ndarray and x.shape[:-1] == self._block and x.dtype.kind == "c":
            return self._series.estimate(x, False)
        return self._series.estimate(*self._flat(x))

    def from_covariance(self, matrices: ArrayLike, snapshots: float, /) -> Result:
        values, batch = self._flat(matrices, str(self._array.channels))
        return self._series.from_covariance(values, snapshots, batch)

    def spectrum(self, x: ArrayLike, angles: Reals, /) -> Reals:
        values, batch = self._flat(x)
        levels = self._series.spectrum(values, batch, pairs_of(self._array, angles))
        shape = angles.shape[: angles.ndim - len(self._array.direction_shape)]
        return levels.reshape((len(levels), *shape) if batch else shape)


class JoinedEngine:
    """Looks that are all alike are one long look."""

    def __init__(self, array: Sensor, engine: Engine) -> None:
        self._array, self._engine = array, engine

    def _joined(self, x: ArrayLike) -> NDArray[Any]:
        values, batch = by_look(self._array, x, "snapshots")
        along = 1 if values.shape[2] != self._array.channels == values.shape[3] else 2
        join = np.ma.concatenate if np.ma.is_masked(values) else np.concatenate
        joined: NDArray[Any] = join(list(values.swapaxes(0, 1)), axis=along)
        return joined if batch else joined[0]

    def estimate(self, x: ArrayLike, /) -> Result:
        return self._engine.estimate(self._joined(x))

    def from_covariance(self, matrices: ArrayLike, snapshots: float, /) -> Result:
        values, batch = by_look(self._array, matrices, str(self._array.channels))
        summed = values.sum(axis=1)
        return self._engine.from_covariance(
            summed if batch else summed[0], snapshots * self._array.looks
        )

    def spectrum(self, x: ArrayLike, angles: Reals, /) -> Reals:
        return self._engine.spectrum(self._joined(x), angles)

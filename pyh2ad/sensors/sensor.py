"""What the estimators, the simulator and the bound need of any kind of sensor."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad import _core
from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.sensors.gains import Calibration


class Sensor(ABC):
    """An immutable, hashable description of a receiver. `str()` gives it in one line."""

    calibration: Calibration | None
    networks: tuple[str, ...] = ()
    """The neural methods that serve it, the best first."""
    _native: _core.Array

    @property
    @abstractmethod
    def channels(self) -> int: ...

    @abstractmethod
    def steering(self, angles: ArrayLike) -> Complexes:
        """Each channel's response to a unit source: (channels,), or (channels, n) for n."""

    @abstractmethod
    def _arguments(self) -> dict[str, Any]:
        """The constructor's arguments, in its order, as hashable values."""

    @abstractmethod
    def _directions(self, angles: ArrayLike) -> Reals:
        """Checked degrees, with one direction along the first axis."""

    @abstractmethod
    def _scan(self) -> Reals:
        """The directions of a spectrum, unless the caller gives others."""

    @abstractmethod
    def _bound(self, angles: Reals, snr: Reals, snapshots: float, **options: Any) -> Reals:
        """The Cramér-Rao bound, for `_directions` and each one's SNR as a power ratio."""

    def replace(self, **changes: Any) -> Self:
        """A copy with some of the constructor's arguments changed."""
        return type(self)(**self._arguments() | changes)

    def with_calibration(self, calibration: Calibration | None) -> Self:
        return self.replace(calibration=calibration)

    def _freeze(self, **fields: object) -> None:
        self.__dict__.update(fields)

    @staticmethod
    def _gains(calibration: Calibration | None) -> Complexes | None:
        if calibration is None:
            return None
        if not isinstance(calibration, Calibration):
            raise TypeError(f"calibration must be a Calibration, not {type(calibration).__name__}")
        return np.array(calibration.gains)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} is immutable: use replace({name}=...)")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._arguments() == other._arguments()

    def __hash__(self) -> int:
        if "_hash" not in self.__dict__:
            self._freeze(_hash=hash(tuple(self._arguments().values())))
        return int(self.__dict__["_hash"])

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), tuple(self._arguments().values())


def require_sensor(array: object) -> Sensor:
    if not isinstance(array, Sensor):
        raise TypeError(
            f"array must be a HybridArray or a VectorSensor, not {type(array).__name__}"
        )
    return array

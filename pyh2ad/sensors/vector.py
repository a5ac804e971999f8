"""Six collocated antennas that measure the electric and the magnetic field."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad import _core, _vector
from pyh2ad.base.checks import Complexes, Reals, flag, real_number
from pyh2ad.sensors.axes import AZIMUTH, ELEVATION
from pyh2ad.sensors.gains import Calibration
from pyh2ad.sensors.polarization import checked_polarizations
from pyh2ad.sensors.sensor import Sensor

CHANNELS = ("Ex", "Ey", "Ez", "Hx", "Hy", "Hz")
MAX_SOURCES = _vector.MAX_SOURCES


def _checked_fields(channels: Sequence[str] | None) -> tuple[str, ...]:
    if channels is None:
        return CHANNELS
    if not np.iterable(channels) or isinstance(channels, str | set | frozenset):
        raise TypeError('channels must be a sequence of names, such as ("Ex", "Ey", "Ez")')
    names = tuple(str(name).capitalize() for name in channels)
    if len(names) < 3 or len(set(names) & set(CHANNELS)) != len(names):
        raise ValueError(f"channels must be three or more of {', '.join(CHANNELS)}, not {channels}")
    return names


class VectorSensor(Sensor):
    """Channels Ex, Ey, Ez, Hx, Hy, Hz. A direction is (azimuth, elevation) in degrees: azimuth from
    +x toward +y, and elevation above the x-y plane.

    `polarization` is (gamma, eta) in degrees where all sources share a known one; by default each
    source's is estimated. `physical_h` says that E × H* points away from the source, as the power
    flows; in the literature, and by default, it points at the source. `channels` names the fields
    that it has, three or more, in the order of the samples' rows.
    """

    polarization: tuple[float, float] | None
    physical_h: bool
    fields: tuple[str, ...]
    """Each channel's name."""

    kind = "vector-sensor"
    axes = (AZIMUTH, ELEVATION)
    angle_convention = "azimuth from +x toward +y, and elevation above the x-y plane"
    max_sources = MAX_SOURCES
    networks = ("dnn", "dnn-paper")
    collocated = True
    polarized = True
    _struct_kind = "H2AD_VECTOR_SENSOR"

    def __init__(
        self,
        polarization: ArrayLike | None = None,
        physical_h: bool = False,
        calibration: Calibration | None = None,
        channels: Sequence[str] | None = None,
    ) -> None:
        fields = _checked_fields(channels)
        numbers = [] if fields == CHANNELS else [CHANNELS.index(name) for name in fields]
        shared = None
        if polarization is not None:
            gamma, eta = checked_polarizations(polarization, 1)[0].tolist()
            shared = (gamma, eta)
        physical_h = flag("physical_h", physical_h)
        self._freeze(
            polarization=shared,
            physical_h=physical_h,
            calibration=calibration,
            fields=fields,
            max_sources=len(fields) - 1,
            networks=() if numbers else self.networks,
            _native=_core.Array.vector(
                shared, physical_h, numbers, *self._corrections(calibration)
            ),
        )

    @property
    def channels(self) -> int:
        return len(self.fields)

    def steering(self, angles: ArrayLike, polarization: ArrayLike | None = None) -> Complexes:
        """Each channel's response to a unit source, without calibration: (channels,) for one
        direction, (channels, n) for n. `polarization` is (gamma, eta), once or for each; by default
        the sensor's."""
        directions = self._directions(angles)
        polarizations = self._polarizations(polarization, len(directions))
        rows = _vector.steering(self._native, directions, polarizations)
        return rows[0] if np.ndim(angles) == 1 else rows.T

    def _white_steering(self, places: Reals) -> Complexes:
        return _vector.steering(self._native, places[:, :2], places[:, 2:]).T

    def _arguments(self) -> dict[str, Any]:
        return {
            "polarization": self.polarization,
            "physical_h": self.physical_h,
            "calibration": self.calibration,
            "channels": None if self.fields == CHANNELS else self.fields,
        }

    def _method_refusal(self, method: str) -> str | None:
        if method in type(self).networks:
            return f"{method} needs all six channels, in the usual order"
        return None

    def _scan(self) -> Reals:
        """Every degree: (elevations, azimuths, 2)."""
        return np.stack(np.meshgrid(np.arange(361.0), np.arange(-90.0, 91.0)), axis=-1)

    def _bound(
        self,
        angles: Reals,
        snr: Reals,
        snapshots: float,
        polarization: ArrayLike | None = None,
        power_spread_db: float | None = None,
    ) -> Reals:
        polarizations, spread = self._polarizations(polarization, len(angles)), -1.0
        if power_spread_db is not None:
            spread = real_number("power_spread_db", power_spread_db, least=0)
        snr_db = 10 * np.log10(snr)
        return _vector.bound(self._native, angles, polarizations, snr_db, snapshots, spread)

    def _to_struct(self) -> dict[str, Any]:
        if self.fields != CHANNELS:
            raise ValueError("a board takes a vector sensor's six channels, in the usual order")
        known = self.polarization is not None
        return {"vector": [known, *(self.polarization or (0, 0)), self.physical_h]}

    @classmethod
    def _from_struct(cls, struct: Any) -> Self:
        vector = struct.vector
        polarization = (vector.gamma, vector.eta) if vector.polarization_known else None
        return cls(polarization, vector.physical_h)

    def _network_fit(self) -> dict[str, Any]:
        return {"polarization": list(self.polarization or ())}

    def _command_options(self) -> str:
        known = ",".join(map(repr, self.polarization or ()))
        return "--vector-sensor" + f" --polarization {known}" * bool(known)

    def __str__(self) -> str:
        parts = ["vector sensor", "polarization unknown"]
        if self.polarization is not None:
            parts[1] = "polarization γ = {:g}°, η = {:g}°".format(*self.polarization)
        parts += [" ".join(self.fields)] * (self.fields != CHANNELS)
        parts += ["physical H"] * self.physical_h + ["calibrated"] * (self.calibration is not None)
        return ", ".join(parts)

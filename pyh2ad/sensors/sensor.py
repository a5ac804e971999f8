"""What the estimators, the simulator and the bound need of any kind of sensor."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad import _core
from pyh2ad.base.checks import Complexes, Reals, real_array, unmasked
from pyh2ad.sensors.axes import BROADSIDE, Axis
from pyh2ad.sensors.gains import Calibration
from pyh2ad.sensors.polarization import checked_polarizations
from pyh2ad.sensors.sphere import great_circle

if TYPE_CHECKING:
    from pyh2ad.sensors.general import Array

SPEED_OF_LIGHT = 299_792_458.0


class Sensor(ABC):
    """An immutable, hashable description of a receiver. `str()` gives it in one line.

    Other code asks it what it can do, and never what class it is. A new kind overrides what
    differs from these defaults, and has a form in `array_files`.
    """

    kind: ClassVar[str]
    """Its name in an array file."""
    axes: tuple[Axis, ...]
    """The one or two angles of a direction."""
    angle_convention: str
    """Where those are measured from, in words."""
    max_sources: int = _core.MAX_SOURCES
    networks: tuple[str, ...] = ()
    """The neural methods that serve it, the best first."""
    collocated: bool = False
    """Its antennas share one place, so that no path difference sharpens a bearing."""
    polarized: bool = False
    """Its response depends on a source's polarization, which `steering` and `crlb` then take."""
    takes_patterns: ClassVar[bool] = False
    """Its calibration may have a coupling and a pattern."""
    polarization: tuple[float, float] | None = None
    """The (gamma, eta) that it assumes of every source."""
    phases_rad: Reals | None = None
    """Its shifters' phases, or a row of them for each look; None is zeros."""
    schedule: tuple[Self, ...] | None = None
    """If its phases or its combiner change over a block, the array that it is in each look."""
    splitter_direction: tuple[float, ...] | None = None
    """Where a source reaches all antennas in phase, as a splitter's signal does."""
    calibration: Calibration | None

    _native: _core.Array
    _struct_kind: ClassVar[str]
    """The name of its `h2ad_array.kind`."""

    @property
    @abstractmethod
    def channels(self) -> int: ...

    @property
    def looks(self) -> int:
        """In time, in one block."""
        return len(self.schedule or (self,))

    @cached_property
    def usable_bandwidth(self) -> float:
        """The widest band, as a share of its centre frequency, that is still narrow to it."""
        arrays, lines = self._series_parts()
        return _core.narrow_band(arrays, lines) if arrays else np.inf

    @property
    def far_field(self) -> float | None:
        """Where that begins, in wavelengths: twice the square of its size. None if unknown."""
        antennas = self._antenna_array()
        return None if antennas is None else 2 * antennas.size**2

    @property
    def antennas_per_channel(self) -> tuple[int, ...]:
        return (1,) * self.channels

    @property
    def antennas(self) -> int:
        return sum(self.antennas_per_channel)

    @property
    def shifters(self) -> int:
        """How many phases a code has; 0 if it takes none."""
        return 0

    @property
    def channel_positions(self) -> Reals | None:
        """(channels, 3) in wavelengths, if each channel is one antenna at a place of its own."""
        return None

    @property
    def size(self) -> float:
        """Wavelengths across."""
        return 0.0

    def crossing(self, frequency: float | None, sample_rate: float | None) -> float:
        """The samples that a wave takes to cross it; 0 for unknown."""
        return self.size * sample_rate / frequency if frequency and sample_rate else 0.0

    @property
    def apertures(self) -> tuple[slice, ...]:
        """The runs of channels that share a phase reference."""
        return (slice(0, self.channels),)

    @property
    def direction_shape(self) -> tuple[int, ...]:
        """That of one direction in an array of them: () for one angle, and (2,) for two."""
        return () if len(self.axes) == 1 else (len(self.axes),)

    @property
    def from_broadside(self) -> bool:
        """Whether its one angle is a line's, and no azimuth."""
        return self.axes[0].name == BROADSIDE.name

    @property
    def label(self) -> str:
        """A short name, for a table or a legend."""
        return str(self)

    @abstractmethod
    def steering(self, angles: ArrayLike) -> Complexes:
        """Each channel's response to a unit source: (channels,), or (channels, n) for n."""

    def separation(self, first: ArrayLike, second: ArrayLike) -> Reals:
        """The degrees between directions, which broadcast. It is NaN where one of them is."""
        if self.direction_shape:
            return great_circle(first, second)
        apart = np.abs(unmasked("directions", first) - unmasked("directions", second)) % 360
        return np.asarray(np.minimum(apart, 360 - apart))

    def splitter_response(self) -> Complexes:
        """Each channel's response to the same signal at every antenna's port."""
        if self.splitter_direction is None:
            return np.ones(self.channels, dtype=np.complex128)
        return self.steering(self.splitter_direction).ravel()

    @abstractmethod
    def _arguments(self) -> dict[str, Any]:
        """The constructor's arguments, in its order, as hashable values."""

    def _directions(self, angles: ArrayLike) -> Reals:
        """Checked degrees, with one direction along the first axis."""
        degrees, shape = real_array("angles", angles), self.direction_shape
        if degrees.shape in ((0,), shape):
            degrees = degrees.reshape(-1, *shape)
        if degrees.ndim == 0 or degrees.shape[1:] != shape:
            takes = "(azimuth, elevation) pairs" if shape else "a flat list of angles"
            raise ValueError(f"this array takes {takes}, not shape {degrees.shape}")
        if self.from_broadside and (np.abs(degrees) > 90).any():
            raise ValueError("angles are degrees from broadside, from -90 to 90")
        if not self.from_broadside and (np.abs(degrees) > ((720, 90) if shape else 720)).any():
            raise ValueError("azimuth lies from -720 to 720 degrees, and elevation from -90 to 90")
        return degrees

    @abstractmethod
    def _scan(self) -> Reals:
        """The directions of a spectrum, unless the caller gives others."""

    @abstractmethod
    def _bound(self, angles: Reals, snr: Reals, snapshots: float) -> Reals:
        """The Cramér-Rao bound, for `_directions` and each one's SNR as a power ratio."""

    @abstractmethod
    def _white_steering(self, places: Reals) -> Complexes:
        """The (channels, n) responses that `simulate` uses, once the noise is made white. A row of
        `places` has the angles, and then any gamma and eta, and may lie just out of range."""

    def _polarizations(self, polarization: ArrayLike | None, sources: int) -> Reals:
        given = self.polarization if polarization is None else polarization
        if given is None:
            raise ValueError("this sensor assumes no polarization: give polarization=(gamma, eta)")
        return checked_polarizations(given, sources)

    @abstractmethod
    def _to_struct(self) -> dict[str, Any]:
        """Its own members of the `h2ad_array` that a board is given."""

    @classmethod
    @abstractmethod
    def _from_struct(cls, struct: Any) -> Self:
        """From the `h2ad_array` that a board reports."""

    def _steered_turns(self, angle: Any) -> Reals:
        """The shifters' exact phases, in turns, that point every channel at a direction."""
        raise self._no_shifters()

    def _beam_turns(self, angle: Any) -> Reals:
        """Likewise, as one ramp along the whole array."""
        raise self._no_shifters()

    def _wide_steps(self, levels: int) -> Reals:
        """Each shifter's step, of `levels` in a turn, in a code with no blind direction."""
        raise self._no_shifters()

    def _no_shifters(self) -> TypeError:
        return TypeError(
            "only a HybridArray or an Array of antennas has phase shifters, "
            f"not this {type(self).__name__}"
        )

    def _looking(self, view: Any) -> Self | None:
        """A copy that looks only there; None where a view is the estimator's own option."""
        return None

    def _as_array(self) -> "Array | None":
        """The `Array` through which it takes a coupling and a pattern, if it does."""
        return None

    def _antenna_array(self) -> "Array | None":
        """All of its antennas as one `Array`, whatever their phase references; None if their
        positions are unknown."""
        return None

    def _series_parts(self) -> tuple[list[_core.Array], list[_core.Array]]:
        """Each look's `arrays` and `lines`, as `_core.Series` takes them."""
        looks = [look._antenna_array() for look in self.schedule or (self,)]
        return [look._native for look in looks if look is not None], []

    def require_one_look(self, user: str) -> None:
        if self.schedule is not None:
            raise ValueError(f"{user} takes one code, and this array has a schedule of them")

    def _method_refusal(self, method: str) -> str | None:
        """Why it lacks a method that another kind of sensor has."""
        return None

    def _network_fit(self) -> dict[str, Any]:
        """All of it that one of its `networks` depends on, as a model's metadata holds it."""
        return {}

    def _command_options(self) -> str:
        """The options with which `pyh2ad train` makes a network for it."""
        return "--array array.toml"

    def replace(self, **changes: Any) -> Self:
        """A copy with some of the constructor's arguments changed."""
        return type(self)(**self._arguments() | changes)

    def scaled(self, ratio: float) -> Self:
        """As a wave of `ratio` times the frequency finds it. What was measured stays as it is."""
        return self

    def with_calibration(self, calibration: Calibration | None) -> Self:
        return self.replace(calibration=calibration)

    def _freeze(self, **fields: object) -> None:
        self.__dict__.update(fields)

    @classmethod
    def _corrections(cls, calibration: Calibration | None) -> tuple[Complexes | None, float]:
        """The gains and the error, as the C core takes them."""
        if calibration is None:
            return None, 0.0
        if not isinstance(calibration, Calibration):
            raise TypeError(f"calibration must be a Calibration, not {type(calibration).__name__}")
        if calibration.shapes_response and not cls.takes_patterns:
            raise ValueError(calibration.refusal(f"a {cls.__name__}"))
        return np.array(calibration.gains), calibration.error

    def _follow(self, looks: list[Self], **differences: object) -> None:
        """Be the first of these looks, but for its schedule and the `differences`."""
        self._freeze(**vars(looks[0]) | {"schedule": tuple(looks), "networks": ()} | differences)
        for name in vars(looks[0]):
            if isinstance(getattr(type(self), name, None), cached_property):
                del vars(self)[name]

    def _schedule_words(self) -> list[str]:
        return [f"{self.looks} looks"] * (self.schedule is not None)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} is immutable: use replace({name}=...)")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._arguments() == other._arguments()

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(tuple(self._arguments().values()))

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), tuple(self._arguments().values())


def require_sensor(array: object) -> Sensor:
    if not isinstance(array, Sensor):
        raise TypeError(
            f"array must be an Array, a HybridArray or a VectorSensor, not {type(array).__name__}"
        )
    return array

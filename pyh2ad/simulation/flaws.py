"""How a simulated receiver departs from its description."""

from dataclasses import dataclass, fields, replace
from functools import lru_cache

from pyh2ad import _frontend
from pyh2ad.base import isa
from pyh2ad.base.checks import Complexes, flag, real_number, whole_number
from pyh2ad.sensors.sensor import Sensor, require_sensor

LAST_SEED = 2**64 - 1
LAST_BLOCK = 2**48 - 1
_LARGEST_ERROR = {"db": 20.0, "deg": 180.0, "offset": 1.0, "coupling": 1.0, "correlation": 0.99}
_WHOLE_RANGES = {
    "shifter_bits": (1, 16),
    "adc_bits": (1, 16),
    "dead_channel": (0, 2**31 - 1),
    "stuck_shifter": (0, 2**31 - 1),
}


@dataclass(frozen=True, kw_only=True)
class Flaws:
    """One piece of hardware. Each error is drawn uniformly within plus or minus its figure, from
    `seed` alone, so that a calibration run and a later run meet the same hardware."""

    seed: int = 0
    redraw: bool = False
    """Draw new hardware for every block, to average over it."""
    antenna_gain_db: float = 0.0
    antenna_phase_deg: float = 0.0
    pattern_gain_db: float = 0.0
    """Like `pattern_phase_deg`, an antenna's error that changes with the direction."""
    pattern_phase_deg: float = 0.0
    coupling: float = 0.0
    """The share of an antenna's signal, in amplitude, that the nearest one hears too."""
    shifter_bits: int | None = None
    """Each phase is rounded to the nearest of 2**bits codes."""
    shifter_gain_db: float = 0.0
    """Like `shifter_phase_deg`, it differs from code to code."""
    shifter_phase_deg: float = 0.0
    group_phase_deg: float = 0.0
    """Each group's local oscillator; 180 for groups with no common reference."""
    channel_gain_db: float = 0.0
    """It acts on signal and noise alike."""
    channel_phase_deg: float = 0.0
    noise_db: float = 0.0
    """Each channel's noise power, which the signal does not share."""
    noise_correlation: float = 0.0
    """Between neighbouring channels' noise, and to the power k between those k apart."""
    adc_bits: int | None = None
    """With an ADC, samples are left-justified int16 pairs. One bit gives ±32767."""
    dc_offset: float = 0.0
    """Of I and of Q, as a share of full scale."""
    iq_gain_db: float = 0.0
    iq_phase_deg: float = 0.0
    dead_channel: int | None = None
    """This channel passes neither signal nor noise."""
    stuck_shifter: int | None = None
    """This antenna's shifter stays at zero."""
    swap_channels: tuple[int, int] | None = None
    """These two channels' cables are exchanged."""

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, _checked(field.name, getattr(self, field.name)))

    def channel_gains(self, array: Sensor, block: int = 0) -> Complexes:
        """Each channel's true complex gain, antennas and shifters aside."""
        table = frontend(array, self).receivers(whole_number("block", block, 0, LAST_BLOCK))
        return table[:, 0] + 1j * table[:, 1]


def _checked(name: str, value: object) -> object:
    if name == "seed":
        return whole_number(name, value, 0, LAST_SEED)
    if name == "redraw":
        return flag(name, value)
    if largest := _LARGEST_ERROR.get(name.rpartition("_")[2]):
        return real_number(name, value, 0, largest)
    if value is None:
        return None
    if name in _WHOLE_RANGES:
        return whole_number(name, value, *_WHOLE_RANGES[name])
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise TypeError(f"{name} must be a pair of channels, not {value!r}")
    return tuple(whole_number(name, channel, 0) for channel in value)


_PERFECT = Flaws()


@lru_cache(maxsize=16)
def _built(array: Sensor, flaws: Flaws, isa_code: int) -> _frontend.Frontend:
    if flaws.adc_bits == 1:  # it has no code for zero, so `simulate` keeps a finer one's sign
        flaws = replace(flaws, adc_bits=16)
    if array.calibration is not None:
        array.calibration.require_flat("a simulation")
    return _frontend.Frontend(array._native, flaws, isa_code)


def frontend(array: Sensor, flaws: Flaws | None) -> _frontend.Frontend:
    """The C model of this array with these flaws."""
    if flaws is not None and not isinstance(flaws, Flaws):
        raise TypeError(f"flaws must be a Flaws, not {type(flaws).__name__}")
    return _built(require_sensor(array), flaws or _PERFECT, isa.code())

"""A bench file: the stimulus that a board gets, and the limits that it must meet."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

from pyh2ad.base.checks import positive_number, real_array, real_number
from pyh2ad.base.files import PathLike
from pyh2ad.base.tables import check_keys, naming, read_toml
from pyh2ad.hil.station import Commands

VERSION = 1


@dataclass(frozen=True)
class Stimulus:
    kind: str
    """ "test-tone", or "emitter"."""
    angle: tuple[float, ...] | None = None
    polarization: tuple[float, ...] | None = None
    gain_db: float | None = None
    """The receiver's; by default one that suits the level."""

    def __post_init__(self) -> None:
        if self.kind not in ("test-tone", "emitter"):
            raise ValueError(f'kind must be "test-tone" or "emitter", not {self.kind!r}')
        if self.kind == "emitter" and self.angle is None:
            raise ValueError("an emitter needs its angle")
        for name in ("angle", "polarization"):
            if (value := getattr(self, name)) is not None:
                if self.kind != "emitter":
                    raise ValueError(f"the test tone has no {name}")
                object.__setattr__(self, name, tuple(real_array(name, value).ravel().tolist()))
        if self.gain_db is not None:
            real_number("gain_db", self.gain_db)


@dataclass(frozen=True)
class _Limits:
    def __post_init__(self) -> None:
        for limit in fields(self):
            if (value := getattr(self, limit.name)) is not None:
                positive_number(limit.name, value)


@dataclass(frozen=True)
class Tolerances(_Limits):
    noise_db: float = 4.0
    """A channel's noise, either side of the median channel's."""
    gain_db: float = 3.0
    """A channel's or an antenna's gain, either side of the median; and a step of the gain."""
    shifter_deg: float = 10.0
    bound_ratio: float = 2.0
    """The bearings' RMS error over the Cramér-Rao bound."""
    bearing_deg: float = 0.5
    """On a real bench, the error allowed beyond that."""
    placing_deg: float = 1.5
    """How far an emitter may be from its stated angle, if that is more."""
    antenna_deg: float = 5.0
    """Each antenna's own error of phase, which the bearings are allowed as they are the noise."""
    phase_deg: float = 45.0
    """The arc that holds the channels' phases, with the board's calibration or with none."""
    dc_share: float = 0.01
    iq_db: float = 1.0
    isolation_db: float = 18.0
    arithmetic_deg: float = 0.001
    """Between the host and firmware of another arithmetic revision."""
    retries_per_byte: float = 0.002


@dataclass(frozen=True)
class Budget(_Limits):
    latency_ms: float | None = None
    """From asking for a bearing to having it. By default 250, plus the time on the wire."""
    bytes_per_second: float | None = None
    """By default 1,000, or a quarter of the line's rate if that is less."""


@dataclass(frozen=True)
class Bench:
    """With no stimulus, the board's test tone is used, and its simulated scene if it has one."""

    stimulus: Stimulus | None = None
    tolerances: Tolerances = field(default_factory=Tolerances)
    budget: Budget = field(default_factory=Budget)
    commands: Commands = field(default_factory=Commands)

    def __post_init__(self) -> None:
        if self.commands.turn and (self.stimulus is None or self.stimulus.kind != "emitter"):
            raise ValueError("a command that turns the source needs an emitter as the [stimulus]")

    @classmethod
    def from_dict(cls, table: object) -> Self:
        kinds = {
            "stimulus": Stimulus,
            "tolerances": Tolerances,
            "budget": Budget,
            "commands": Commands,
        }
        parts: dict[str, Any] = {}
        for name, part in check_keys(table, kinds).items():
            known = [key.name for key in fields(kinds[name])]
            with naming(f"[{name}]"):
                parts[name] = kinds[name](**check_keys(part, known, ["kind"] * ("kind" in known)))
        return cls(**parts)


def load_bench(path: PathLike) -> Bench:
    table = read_toml(path, VERSION)
    with naming(path):
        if not table:
            raise ValueError(
                "it is empty: give a [stimulus], [tolerances], a [budget] or [commands]"
            )
        return Bench.from_dict(table)

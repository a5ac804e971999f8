"""The faults that a simulated board can be given, by their names on the command line."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from pyh2ad._abi import ffi, lib
from pyh2ad.base.checks import positive_number, real_number, whole_number
from pyh2ad.simulation.flaws import Flaws


def _index(value: str) -> int:
    return whole_number("it", int(value), 0)


def _pair(value: str) -> tuple[int, int]:
    first, second = map(_index, value.split(","))
    return first, second


def _share(value: str) -> float:
    return real_number("it", float(value), 0, 1)


def _count(value: str) -> int:
    return whole_number("it", int(value))


def _skew(value: str) -> tuple[int, int]:
    channel, samples = value.split(",")
    most = lib.H2AD_MOST_SKEW
    return _index(channel), whole_number("it", int(samples), -most, most)


def _flag(value: str) -> bool:
    if value:
        raise ValueError("it takes no value")
    return True


# Each name, with _ for -, is a field of Flaws, h2ad_radio_faults or h2ad_line_faults.
_FAULTS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "dead-channel": ("=N", _index),
    "stuck-shifter": ("=ANTENNA", _index),
    "swap-channels": ("=A,B", _pair),
    "conjugate": ("", _flag),
    "skew": ("=CHANNEL,SAMPLES", _skew),
    "iq-imbalance": ("=DB", lambda value: real_number("it", float(value), -40, 40)),
    "crosstalk": ("=DB", lambda value: -positive_number("it", abs(float(value)), most=200)),
    "dc": ("=SHARE", _share),
    "offset-binary": ("", _flag),
    "stopped-adc": ("", _flag),
    "reversed-shifters": ("", _flag),
    "uncalibrated": ("", _flag),
    "stopped-clock": ("", _flag),
    "bit-errors": ("=SHARE", _share),
    "lost-bytes": ("=SHARE", _share),
    "delay": ("=SECONDS", lambda value: real_number("it", float(value), 0, 3600)),
    "reset": ("=FRAME", _count),
    "unplug": ("=FRAME", _count),
    "silent": ("", _flag),
    "arithmetic": ("", _flag),
    "revision": ("=N", _count),
    "protocol": ("=N", lambda value: whole_number("it", int(value), most=255)),
}
_RADIO_FAULTS = dict(ffi.typeof("h2ad_radio_faults").fields)
USAGE = ", ".join(name + form for name, (form, _) in _FAULTS.items())


def with_faults(
    flaws: Flaws, faults: Iterable[str]
) -> tuple[Flaws, dict[str, Any], dict[str, Any]]:
    """The flaws with the analog faults added, the radio's digital faults, and the line's."""
    found: dict[str, Any] = {}
    for fault in [faults] if isinstance(faults, str) else faults:
        name, _, value = fault.partition("=")
        field = name.replace("-", "_")
        if name not in _FAULTS:
            raise ValueError(f"unknown fault {name!r}: there are {USAGE}")
        if field in found:
            raise ValueError(f"the fault {name} can be given only once")
        form, parse = _FAULTS[name]
        try:
            found[field] = parse(value)
        except ValueError as error:
            raise ValueError(f"the fault {fault!r} is not a valid {name}{form}") from error
    analog = {field: found.pop(field) for field in list(found) if hasattr(flaws, field)}
    radio = {field: found.pop(field) for field in list(found) if field in _RADIO_FAULTS}
    return replace(flaws, **analog), radio, found

"""The array that made a capture, from what the file and its user each say of it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pyh2ad.array_files import HOW_TO_GIVE, SHAPE_KEYS, array_from_dict, overridden
from pyh2ad.recordings.contents import Contents, Setting
from pyh2ad.recordings.spatial import Line, uniform_line
from pyh2ad.sensors.sensor import Sensor

NO_ARRAY = f"it does not describe its array: {HOW_TO_GIVE}"

_SPACING_KEYS = {"spacing", "spacing_m"}
_PHASE_KEYS = {"phases_rad", "code", "steer"}


class Receiver(NamedTuple):
    array: Sensor
    channels: list[int] | None
    """The file's channel for each of the array's; None for all, in order."""
    line: Line | None


def stated_channels(stated: Mapping[str, Any]) -> int | None:
    """How many channels the user's array has, if the user gave a whole one."""
    if not stated.keys() & SHAPE_KEYS:
        return None
    return _bare(stated).channels


def _bare(table: Mapping[str, Any]) -> Sensor:
    return array_from_dict({key: table[key] for key in table.keys() & SHAPE_KEYS})


def receiver(
    contents: Contents,
    setting: Setting,
    stated: Mapping[str, Any],
    selected: Sequence[int] | None,
    frequency: float | None,
) -> Receiver:
    """`stated` wins over the file. `frequency` is the transmitter's, for a spacing in metres."""
    channels = list(range(contents.channels) if selected is None else selected)
    if max(channels) >= contents.channels:
        raise ValueError(
            f"there is no channel {max(channels)}: its {contents.channels} are numbered from 0"
        )
    if stated.keys() & SHAPE_KEYS:
        table = {key: stated[key] for key in stated.keys() & SHAPE_KEYS}
    elif contents.array is not None:
        table = dict(contents.array)
    elif setting.geometry is not None:
        table = {"ula": len(channels)}
    else:
        raise ValueError(NO_ARRAY)
    bare, line = _bare(table), None
    if bare.channels != len(channels):
        has = "the recording has" if selected is None else "--channels selects"
        raise ValueError(f"the array has {bare.channels} channels, but {has} {len(channels)}")
    antennas = bare.antennas
    if not bare.collocated:
        if contents.array is not None and "spacing" in contents.array:
            table["spacing"] = contents.array["spacing"]
        elif setting.geometry is not None and antennas == bare.channels:
            # Reordering mends the wiring, so the places keep their order.
            line = uniform_line([setting.geometry[channel] for channel in sorted(channels)])
            channels = [channels[place] for place in line.order]
            table["spacing_m"] = line.spacing_m
        if setting.frequency is not None and not (table.keys() | stated.keys()) & _SPACING_KEYS:
            raise ValueError(
                f"it was recorded at {setting.frequency / 1e6:.10g} MHz but has no geometry: state "
                "the antennas' spacing with --spacing-m METRES or --spacing WAVELENGTHS"
            )
        if setting.phases_rad is not None and not stated.keys() & _PHASE_KEYS:
            if len(setting.phases_rad) != antennas:
                raise ValueError(
                    f"it has phases for {len(setting.phases_rad)} antennas, but the array has "
                    f"{antennas}: state the phases with --code or in an array file"
                )
            table["phases_rad"] = setting.phases_rad
    array = array_from_dict(overridden(table, stated), frequency)
    return Receiver(array, None if channels == list(range(contents.channels)) else channels, line)

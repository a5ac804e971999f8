"""The array that made a capture, from what the file and its user each say of it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pyh2ad.array_files import (
    HOW_TO_GIVE,
    PHASE_KEYS,
    SHAPE_KEYS,
    array_from_dict,
    array_to_dict,
    outline,
    overridden,
)
from pyh2ad.recordings.contents import Contents, Setting
from pyh2ad.recordings.spatial import Line, Points, direction, shape_of, uniform_line
from pyh2ad.sensors.sensor import Sensor

NO_ARRAY = f"it does not describe its array: {HOW_TO_GIVE}"

_SPACING_KEYS = {"spacing", "spacing_m"}
_LINE_KEYS = {"ula", "subarray_sizes"}
_SPACED_KEYS = {*_LINE_KEYS, "grid", "line"}


class Receiver(NamedTuple):
    array: Sensor
    channels: list[int] | None
    """The file's channel for each of the array's; None for all, in order."""
    line: Line | None
    placed: bool
    """The array's positions are those of the file's `spatial` geometry."""

    def truth(self, bearing: tuple[float, float]) -> Any:
        """A SigMF bearing in the array's own angles; None unless the two share their axes."""
        if self.line is not None:
            return self.line.angle(*bearing)
        return direction(self.array, *bearing) if self.placed else None


def stated_channels(stated: Mapping[str, Any]) -> int | None:
    """How many channels the user's array has, if the user gave a whole one."""
    return outline(stated).channels if stated.keys() & SHAPE_KEYS else None


def stated_looks(stated: Mapping[str, Any]) -> int:
    """Those of the user's array, if the user gave a whole one."""
    return outline(stated, coded=True).looks if stated.keys() & SHAPE_KEYS else 1


def receiver(
    contents: Contents,
    setting: Setting,
    stated: Mapping[str, Any],
    selected: Sequence[int] | None,
    frequency: float | None,
) -> Receiver:
    """`stated` wins over the file. `frequency` is the transmitter's, for a size in metres."""
    channels = list(range(contents.channels) if selected is None else selected)
    if max(channels) >= contents.channels:
        raise ValueError(
            f"there is no channel {max(channels)}: its {contents.channels} are numbered from 0"
        )
    subset = len(channels) < contents.channels
    if subset and _describes_file(contents, stated):
        return _selected(contents, setting, stated, channels, frequency)
    # Reordering mends the wiring, so the places keep their order.
    places = setting.geometry and tuple(setting.geometry[channel] for channel in sorted(channels))
    table = _described(contents, places, stated)
    bare, line = outline(overridden(table, stated)), None
    if bare.channels != len(channels):
        has = "the recording has" if selected is None else "--channels selects"
        raise ValueError(f"the array has {bare.channels} channels, but {has} {len(channels)}")
    if table.keys() & _LINE_KEYS:
        if contents.array is not None and "spacing" in contents.array:
            table["spacing"] = contents.array["spacing"]
            if subset and not stated.keys() & _SPACING_KEYS:
                table["spacing"] *= _stride(channels, bare.antennas == bare.channels)
        elif places is not None and bare.antennas == bare.channels:
            line = _line(places)
            channels = [channels[place] for place in line.order]
            table["spacing_m"] = line.spacing_m
    spaced = (table.keys() | stated.keys()) & _SPACING_KEYS
    if setting.frequency is not None and table.keys() & _SPACED_KEYS and not spaced:
        raise ValueError(
            f"it was recorded at {setting.frequency / 1e6:.10g} MHz"
            f"{' but has no geometry' * (places is None)}: state the antennas' spacing with "
            "--spacing-m METRES or --spacing WAVELENGTHS"
        )
    if bare.shifters and setting.phases_rad is not None and not stated.keys() & PHASE_KEYS:
        if len(setting.phases_rad) != bare.antennas:
            raise ValueError(
                f"it has phases for {len(setting.phases_rad)} antennas, but the array has "
                f"{bare.antennas}: state the phases with --code or in an array file"
            )
        table["phases_rad"] = setting.phases_rad
    array = array_from_dict(overridden(table, stated), frequency)
    order = None if channels == list(range(contents.channels)) else channels
    placed = places is not None and table.get("positions_m") is places and "combiner" not in stated
    return Receiver(array, order, line, placed)


def _describes_file(contents: Contents, stated: Mapping[str, Any]) -> bool:
    """Whether the array has all the file's channels, and not only those that are selected."""
    if stated.keys() & SHAPE_KEYS:
        return stated_channels(stated) == contents.channels
    return contents.array is not None


def _stride(channels: list[int], digital: bool) -> int:
    """Of those that are selected from a uniform line."""
    strides = set(np.diff(sorted(channels)).tolist()) or {1}
    if len(strides) > 1 or (strides != {1} and not digital):
        raise ValueError(
            "the channels selected are no uniform line: give no array, and they keep their places"
        )
    return int(strides.pop())


def _selected(
    contents: Contents,
    setting: Setting,
    stated: Mapping[str, Any],
    channels: list[int],
    frequency: float | None,
) -> Receiver:
    """Some antennas of the file's array, each in its place."""
    uncalibrated = {key: value for key, value in stated.items() if key != "calibration"}
    whole = receiver(contents, setting, uncalibrated, None, frequency)
    if (places := whole.array.channel_positions) is None:
        raise ValueError(
            f"--channels selects {len(channels)} of the array's {contents.channels}, which are not "
            "single antennas: describe the array of those that are selected"
        )
    wiring = whole.channels or range(contents.channels)
    kept = [antenna for antenna, channel in enumerate(wiring) if channel in channels]
    own = array_to_dict(whole.array)
    table = {key: own[key] for key in own.keys() & {"elevation", "view"}}
    if "spacing" in own and len(strides := set(np.diff(kept).tolist())) == 1:
        table |= {"ula": len(kept), "spacing": own["spacing"] * strides.pop()}
    else:
        table["positions"] = places[kept].tolist()
    if whole.array.phases_rad is not None:
        table["phases_rad"] = whole.array.phases_rad[..., kept].tolist()
    if (calibration := stated.get("calibration", own.get("calibration"))) is not None:
        table["calibration"] = calibration
    order = channels if whole.channels is None else [wiring[antenna] for antenna in kept]
    return whole._replace(array=array_from_dict(table), channels=order)


def _described(
    contents: Contents, places: Points | None, stated: Mapping[str, Any]
) -> dict[str, Any]:
    """The array's shape, from the first of the user, our own extension and `spatial` to give it."""
    if stated.keys() & SHAPE_KEYS:
        return {key: stated[key] for key in stated.keys() & SHAPE_KEYS}
    if contents.array is not None:
        return dict(contents.array)
    if places is None:
        raise ValueError(NO_ARRAY)
    # Only a HybridArray has the rooting methods, and only an Array takes an elevation.
    if uniform_line(places) is not None and "elevation" not in stated:
        return {"ula": len(places)}
    return {"positions_m": places}


def _line(places: Points) -> Line:
    if (line := uniform_line(places)) is None:
        raise ValueError(
            f"its geometry is {shape_of(places)}, not a uniform line: give no array, to use that "
            "geometry, or select a line from it with --channels"
        )
    return line

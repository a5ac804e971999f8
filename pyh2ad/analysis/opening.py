"""From file names to a recording."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pyh2ad.analysis.recording import Recording, Tuning
from pyh2ad.array_files import array_to_dict
from pyh2ad.base.checks import flag, positive_number, real_number, whole_number
from pyh2ad.base.files import PathLike
from pyh2ad.base.tables import naming
from pyh2ad.recordings.contents import Request
from pyh2ad.recordings.formats import existing, read_contents
from pyh2ad.recordings.receiver import stated_channels
from pyh2ad.sensors.sensor import Sensor


def open_recording(
    path: PathLike | Sequence[PathLike],
    array: Sensor | Mapping[str, Any] | None = None,
    *,
    format: str | None = None,
    variable: str | None = None,
    channel_axis: int | None = None,
    datatype: str | None = None,
    file_channels: int | None = None,
    channels: Sequence[int] | None = None,
    conjugate: bool = False,
    remove_dc: bool = False,
    frequency: float | None = None,
    sample_rate: float | None = None,
    offset: float = 0.0,
    bandwidth: float | None = None,
) -> Recording:
    """Open SigMF, NumPy, MATLAB, CSV or raw samples, to be read a few megabytes at a time.

    Args:
        path: One file, or one for each channel.
        array: The receiver, or some keys of an array file that change the recording's own. Phases
            that the file records apply unless this has some.
        format: "sigmf", "npy", "npz", "mat", "csv" or "raw"; by default from the extension.
        variable: Which of a file's variables, or of an archive's recordings, to read.
        channel_axis: The axis of the channels, where more than one would fit.
        datatype: Of a raw file, as SigMF names it: "cf32", "ci16_be", "cu8" and so on.
        file_channels: How many channels the file has, if the array does not use all.
        channels: The file's channel, from 0, for each of the array's.
        conjugate: For a receiver that swaps I and Q.
        remove_dc: Subtract each channel's mean from each block.
        frequency: The centre frequency in hertz, in place of the recording's.
        sample_rate: In hertz, in place of the recording's.
        offset: The transmitter's distance from the centre frequency, in hertz.
        bandwidth: Use only this many hertz around `offset`.
    """
    paths = [existing(Path(p)) for p in ([path] if isinstance(path, str | os.PathLike) else path)]
    if not paths:
        raise ValueError("no file is given")
    stated = (
        dict(array) if isinstance(array, Mapping) else {} if array is None else array_to_dict(array)
    )
    selected = None if channels is None else _selection(channels)
    tuning = Tuning(
        _optional(positive_number, "frequency", frequency),
        _optional(positive_number, "sample_rate", sample_rate),
        real_number("offset", offset),
        _optional(positive_number, "bandwidth", bandwidth),
        flag("conjugate", conjugate),
        flag("remove_dc", remove_dc),
    )
    request = Request(
        _optional(whole_number, "file_channels", file_channels) or stated_channels(stated),
        max(selected) + 1 if selected and file_channels is None else 0,
        variable,
        None if channel_axis is None else whole_number("channel_axis", channel_axis, 0, 2),
        datatype,
    )
    with naming(paths[0] if len(paths) == 1 else f"{paths[0]} to {paths[-1]}"):
        contents = read_contents(paths, format, request)
        if file_channels not in (None, contents.channels):
            raise ValueError(f"it has {contents.channels} channels, not {file_channels}")
        return Recording(contents, stated, selected, tuning)


def _optional(check: Callable[[str, object], Any], name: str, value: object) -> Any:
    return None if value is None else check(name, value)


def _selection(channels: Sequence[int]) -> list[int]:
    selected = [whole_number("a channel", channel, least=0) for channel in channels]
    if not selected or len(set(selected)) < len(selected):
        raise ValueError(f"channels must name each channel once, not {selected}")
    return selected

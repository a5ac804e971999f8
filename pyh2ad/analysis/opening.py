"""From file names to a recording."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pyh2ad._core import MAX_LOOKS
from pyh2ad.analysis.recording import Recording, Tuning
from pyh2ad.array_files import array_to_dict
from pyh2ad.base.checks import flag, positive_number, real_number, whole_number
from pyh2ad.base.files import PathLike
from pyh2ad.base.tables import naming
from pyh2ad.recordings import kraken
from pyh2ad.recordings.components import ORDERS
from pyh2ad.recordings.contents import Request, warn
from pyh2ad.recordings.formats import existing, read_contents
from pyh2ad.recordings.receiver import stated_channels, stated_looks
from pyh2ad.sensors.sensor import Sensor


def open_recording(
    path: PathLike | Sequence[PathLike],
    array: Sensor | Mapping[str, Any] | None = None,
    *,
    format: str | None = None,
    variable: str | None = None,
    channel_axis: int | None = None,
    datatype: str | None = None,
    frame_length: int | None = None,
    iq: str | None = None,
    file_channels: int | None = None,
    channels: Sequence[int] | None = None,
    conjugate: bool = False,
    remove_dc: bool = False,
    frequency: float | None = None,
    sample_rate: float | None = None,
    offset: float = 0.0,
    bandwidth: float | None = None,
    noise_source: bool | None = False,
    looks: int | None = None,
    narrowband: bool = False,
) -> Recording:
    """Open a radio's samples, to be read a few megabytes at a time.

    Args:
        path: One file, or one for each channel. "-" is standard input.
        array: The receiver, or some keys of an array file that change the recording's own. Phases
            that the file records apply unless this has some.
        format: "sigmf", "iqf", "npy", "npz", "mat", "hdf5", "wav", "csv" or "raw"; by default from
            the extension.
        variable: Which of a file's variables, or of an archive's recordings, to read. "x,y"
            names I and Q.
        channel_axis: The axis of the channels, where more than one would fit. In a raw file, 0 is
            channel after channel.
        datatype: Of a raw file, as SigMF names it: "cf32", "ci16_be", "cu8" and so on.
        frame_length: A raw file is frames of this many snapshots, each channel after channel.
        iq: Real columns are I, Q, I, Q ("pairs"), or I, I, Q, Q ("halves").
        file_channels: How many channels the file has, if the array does not use all.
        channels: The file's channel, from 0, for each of the array's.
        conjugate: For a receiver that swaps I and Q.
        remove_dc: Subtract each channel's mean from each block.
        frequency: The centre frequency in hertz, in place of the recording's.
        sample_rate: In hertz, in place of the recording's.
        offset: The transmitter's distance from the centre frequency, in hertz.
        bandwidth: Use only this many hertz around `offset`.
        noise_source: Read the receiver's own calibration signal, if the file has any, in place of
            the antennas'. With None, a SigMF recording of nothing else is read too.
        looks: Estimate each this many successive blocks together, each with its own phases.
        narrowband: Do not split the band, however wide it is to the array.
    """
    paths = [existing(Path(p)) for p in ([path] if isinstance(path, str | os.PathLike) else path)]
    if not paths:
        raise ValueError("no file is given")
    stated = (
        dict(array) if isinstance(array, Mapping) else {} if array is None else array_to_dict(array)
    )
    selected = None if channels is None else _selection(channels)
    if iq not in (None, *ORDERS):
        raise ValueError(f"iq must be {' or '.join(map(repr, ORDERS))}, not {iq!r}")
    tuning = Tuning(
        _optional(positive_number, "frequency", frequency),
        _optional(positive_number, "sample_rate", sample_rate),
        real_number("offset", offset),
        _optional(positive_number, "bandwidth", bandwidth),
        flag("conjugate", conjugate),
        flag("remove_dc", remove_dc),
        None if looks is None else whole_number("looks", looks, most=MAX_LOOKS),
        flag("narrowband", narrowband),
    )
    held = _optional(whole_number, "file_channels", file_channels) or stated_channels(stated)
    # An array of more channels than are selected is the whole file's.
    known = not selected or file_channels is not None or (held or 0) > len(selected)
    request = Request(
        held,
        0 if known else max(selected or ()) + 1,
        variable,
        None if channel_axis is None else whole_number("channel_axis", channel_axis, 0, 2),
        datatype,
        _optional(whole_number, "frame_length", frame_length),
        iq,
        _optional(flag, "noise_source", noise_source),
        tuning.looks or stated_looks(stated),
    )
    with naming(paths[0] if len(paths) == 1 else f"{paths[0]} to {paths[-1]}"):
        contents = read_contents(paths, format, request)
        if file_channels not in (None, contents.channels):
            raise ValueError(f"it has {contents.channels} channels, not {file_channels}")
        if contents.description == kraken.DESCRIPTION and _is_bare_ring(stated, noise_source):
            warn(
                "the ring is taken to run counter-clockwise, but a KrakenSDR's own software "
                "numbers it clockwise: if yours is wired so, give --clockwise"
            )
        return Recording(contents, stated, selected, tuning)


def _is_bare_ring(stated: Mapping[str, Any], noise_source: bool | None) -> bool:
    return "circle" in stated and "clockwise" not in stated and not noise_source


def _optional(check: Callable[[str, object], Any], name: str, value: object) -> Any:
    return None if value is None else check(name, value)


def _selection(channels: Sequence[int]) -> list[int]:
    selected = [whole_number("a channel", channel, least=0) for channel in channels]
    if not selected or len(set(selected)) < len(selected):
        raise ValueError(f"channels must name each channel once, not {selected}")
    return selected

"""The options of commands that read recordings."""

import signal
import sys
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pyh2ad.cli.options import ArrayOptions, option, option_group

if TYPE_CHECKING:
    from pyh2ad.analysis.recording import Recording

_MOST_CHANNELS = 1 << 16


class _Channels(click.ParamType):  # type: ignore[type-arg]  # older clicks take none
    """Channels and ranges of them, such as 0-3,7 or 3-0."""

    name = "channels"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> list[int]:
        channels: list[int] = []
        for part in str(value).split(","):
            ends = [end.strip() for end in part.split("-")]
            if len(ends) > 2 or not all(e.isdecimal() and int(e) < _MOST_CHANNELS for e in ends):
                self.fail(f"{value!r} is not a list of channels such as 0,2,1 or 0-3", param, ctx)
            first, last = int(ends[0]), int(ends[-1])
            channels += range(first, last + 1) if first <= last else range(first, last - 1, -1)
        return channels


_FORMATS = click.Choice(
    ["sigmf", "iqf", "npy", "npz", "mat", "hdf5", "wav", "csv", "raw"], case_sensitive=False
)

reading_options = option_group(
    "reading",
    dict,
    option("--format", _FORMATS, "KIND", f"{', '.join(_FORMATS.choices)}.  [default: by name]"),
    option("--datatype", str, "TYPE", "Of raw I/Q: cf32, cf64, ci16, ci8, cu8, ci16_be, ..."),
    option("--variable", str, "NAME", "The variable, I,Q for two, or the archive's recording."),
    option(
        "--channel-axis",
        int,
        "N",
        "0 if the rows are channels, or a raw file is channel after channel; 1 if the columns are.",
    ),
    option("--frame-length", int, "N", "Raw frames of N snapshots, each channel after channel."),
    option("--iq", click.Choice(["pairs", "halves"]), None, "Real columns: I,Q,I,Q or I,I,Q,Q."),
    option("--channels", _Channels(), "LIST", "Select and order the file's channels, from 0."),
    option("--file-channels", int, "N", "The file's channels, if the array does not use all."),
    option("--conjugate", bool, None, "The receiver swaps I and Q."),
    option("--remove-dc", bool, None, "Subtract each block's mean, however small it is."),
    option("--sample-rate", float, "HZ", "In place of the recording's."),
    option("--offset", float, "HZ", "The transmitter's distance from the centre frequency."),
    option("--bandwidth", float, "HZ", "Use only this band around --offset."),
    option("--narrowband", bool, None, "Do not split a band that is wide to the array."),
)
"""Hands the command `reading: dict`, the given keywords of `open_recording`."""


def _show(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def open_with(paths: Sequence[Path], array: ArrayOptions, reading: dict[str, Any]) -> "Recording":
    """The recording that a command's options describe. Its warnings become one line each."""
    from pyh2ad.analysis.opening import open_recording
    from pyh2ad.recordings import RecordingWarning
    from pyh2ad.sensors.sensor import SPEED_OF_LIGHT

    warnings.showwarning = _show
    warnings.simplefilter("always", RecordingWarning)
    if array.given:
        # A mistake here must not be laid on the recording, whose frequency is not yet known.
        # Nor then is the size in wavelengths, by which a pattern knows its array.
        table = array.stated()
        if isinstance(table.get("calibration"), dict):
            table["calibration"] = {
                k: v for k, v in table["calibration"].items() if k != "signature"
            }
        replace(array, keys=table, calibration=None).resolve(frequency=SPEED_OF_LIGHT)
    recording = open_recording(paths, array.stated(), frequency=array.frequency, **reading)
    if recording.piped:
        _stop_on_interrupt(recording)
    return recording


def _stop_on_interrupt(recording: "Recording") -> None:
    """A running radio has no other end, so the first Ctrl-C finishes the results."""
    if (before := signal.getsignal(signal.SIGINT)) == signal.SIG_IGN:
        return

    def stop(*_: Any) -> None:
        signal.signal(signal.SIGINT, before)
        recording.stop()

    signal.signal(signal.SIGINT, stop)
    click.get_current_context().call_on_close(lambda: signal.signal(signal.SIGINT, before))

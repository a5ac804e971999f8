import cmath
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pyh2ad.cli.options import INPUT, OUTPUT, ArrayOptions, Numbers, array_options, force_option
from pyh2ad.cli.reading import open_with, reading_options

if TYPE_CHECKING:
    from pyh2ad.calibration.selection import Findings

Angle = tuple[float, ...]


def _print_gains(found: "Findings") -> None:
    gains, delays = found.calibration.gains, found.calibration.delays
    print("channel  gain (dB)  phase (°)  phase std (°)" + "  delay (samples)" * bool(delays))
    for channel, (gain, error) in enumerate(zip(gains, found.gain_errors, strict=True)):
        spread = math.degrees(error / math.sqrt(2))
        delay = f"  {delays[channel]:z15.3f}" if delays else ""
        print(f"{channel:7}  {_polar(gain)}  {spread:13.2f}{delay}")
    if found.calibration.antennas is not None:
        print("antenna  gain (dB)  phase (°)")
        for antenna, gain in enumerate(found.calibration.antennas):
            print(f"{antenna:7}  {_polar(gain)}")


def _polar(gain: complex) -> str:
    return f"{20 * math.log10(abs(gain)):z9.2f}  {math.degrees(cmath.phase(gain)):z9.1f}"


def _tell_errors(found: "Findings") -> None:
    from pyh2ad.sensors.reading import in_words

    lines = [f"Learnt the gains alone: {found.limit}."] if found.limit else []
    if found.held_out:
        misses = ", ".join(f"{error:.2%} with the {kind}" for kind, error in found.held_out.items())
        lines.insert(0, f"Each of {found.directions} directions, left out, is missed by {misses}.")
        learnt = "" if found.limit else f"Learnt the {found.calibration.kind}. "
        lines.append(f"{learnt}The error that is left is {found.calibration.error:.2%}.")
    calibration = found.calibration
    if found.error_of_gains is not None:
        alone = f", against {found.error_of_gains:.2%} with gains alone" * bool(
            calibration.antennas
        )
        lines.append(
            f"Learnt the {calibration.kind} from {found.directions} looks. The error that is left "
            f"is {calibration.error:.2%}{alone}."
        )
    if calibration.passband is not None:
        lines.append("The channels' filters differ, so each one's passband is kept too.")
    if calibration.reading is not None and calibration.reading.band is not None:
        band = in_words(calibration.reading.band, calibration.sample_rate)
        lines.append(f"It holds from {band}. For the whole band, see --delays.")
    click.echo("\n".join(lines), err=True)


def _shared(files: Sequence[Path], count: int) -> list[Sequence[Path]]:
    if len(files) % count:
        raise click.UsageError(f"{len(files)} files cannot be shared between {count} angles")
    each = len(files) // count
    return [files[first : first + each] for first in range(0, len(files), each)]


@click.command()
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@click.option("-o", "--output", type=OUTPUT, required=True, help="The calibration file (TOML).")
@click.option(
    "--angle",
    "angles",
    type=Numbers(float),
    multiple=True,
    metavar="DEGREES",
    help="Where the source was (AZ,EL for two angles): once for each recording.  "
    "[default: the truth that the recordings carry]",
)
@click.option(
    "--sweep",
    type=Numbers(float, 2),
    metavar="FIRST,STEP",
    help="The source's angle in the first file, and its step from each file to the next.",
)
@click.option(
    "--list",
    "listing",
    type=INPUT,
    metavar="FILE",
    help="In place of FILES. CSV: a row with each recording's name and the source's angles.",
)
@click.option("--splitter", is_flag=True, help="The same signal went into every antenna port.")
@click.option(
    "--learn",
    type=click.Choice(["gains", "coupling", "pattern", "antennas"]),
    help="[default: whichever the recordings support best]",
)
@click.option("--keep-dc", is_flag=True, help="The signal is a tone at 0 Hz, and not the DC.")
@click.option(
    "--delays",
    type=INPUT,
    metavar="FILE",
    help="Keep the delays of this calibration from a noise source, and so hold across its band.",
)
@array_options
@reading_options
@force_option
def command(
    files: tuple[Path, ...],
    output: Path,
    angles: Sequence[Angle],
    sweep: Angle | None,
    listing: Path | None,
    splitter: bool,
    learn: str | None,
    keep_dc: bool,
    delays: Path | None,
    array: ArrayOptions,
    reading: dict[str, Any],
    force: bool,
) -> None:
    """Measure an array's gains, coupling or pattern, from recordings of one source.

    One direction gives each channel's gain and phase. Four or more, as from a turntable, give as
    much as they support, and the error that is left. A wide signal, as from a noise source, gives
    each channel's delay too.

    FILES are shared evenly between the --angle options, so a recording is one file, or one file
    for each channel. Give the result to other commands with --calibration.
    """
    from pyh2ad.array_files import load_calibration, save_calibration
    from pyh2ad.array_files.sheets import read_sweep
    from pyh2ad.base.files import claim_outputs
    from pyh2ad.calibration.from_recordings import calibrate_recordings

    ways = {"--angle": angles, "--sweep": sweep, "--list": listing, "--splitter": splitter}
    if len(given := [name for name, value in ways.items() if value]) > 1:
        raise click.UsageError(f"give either {' or '.join(given)}")
    if bool(files) == bool(listing):
        raise click.UsageError("give either the recordings, or a --list of them")
    runs: Sequence[Sequence[Path]]
    if listing is not None:
        runs, angles = zip(*read_sweep(listing), strict=True)
    else:
        if sweep is not None:
            angles = [(sweep[0] + index * sweep[1],) for index in range(len(files))]
        runs = _shared(files, 1 if splitter else len(angles) or len(files))
    # The old calibration plays no part, and may well be from another frequency.
    stated = array.stated()
    if stated.pop("calibration", None) is not None:
        array = replace(array, file=None, keys=stated, calibration=None)
    reading = reading | {"noise_source": splitter or None}
    first = open_with(runs[0], array, reading)
    earlier = None if delays is None else load_calibration(delays)
    claim_outputs([output], force)
    click.echo(f"Array: {first.array.with_calibration(None)}", err=True)
    # A long sweep has more files than a process may keep open.
    recordings = (
        (str(run[0]), open_with(run, array, reading) if index else first)
        for index, run in enumerate(runs)
    )
    found = calibrate_recordings(recordings, angles, splitter, learn, keep_dc, earlier)
    save_calibration(found.calibration, output, force)
    _print_gains(found)
    _tell_errors(found)

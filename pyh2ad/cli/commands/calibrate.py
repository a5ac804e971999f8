import cmath
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from pyh2ad.cli.options import OUTPUT, ArrayOptions, Numbers, array_options, force_option
from pyh2ad.cli.reading import open_with, reading_options


def _print_gains(gains: Sequence[complex], errors: Sequence[float]) -> None:
    print("channel  gain (dB)  phase (°)  phase std (°)")
    for channel, (gain, error) in enumerate(zip(gains, errors, strict=True)):
        level, phase = 20 * math.log10(abs(gain)), math.degrees(cmath.phase(gain))
        spread = math.degrees(error / math.sqrt(2))
        print(f"{channel:7}  {level:z9.2f}  {phase:z9.1f}  {spread:13.2f}")


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("-o", "--output", type=OUTPUT, required=True, help="The calibration file (TOML).")
@click.option(
    "--angle",
    "angles",
    type=Numbers(float),
    multiple=True,
    metavar="DEGREES",
    help="Where the source was (AZ,EL for a vector sensor): once for each recording.  "
    "[default: the truth that the recordings carry]",
)
@click.option("--splitter", is_flag=True, help="The same signal went into every antenna port.")
@array_options
@reading_options
@force_option
def command(
    files: tuple[Path, ...],
    output: Path,
    angles: tuple[tuple[float, ...], ...],
    splitter: bool,
    array: ArrayOptions,
    reading: dict[str, Any],
    force: bool,
) -> None:
    """Measure each channel's gain and phase, from recordings of one source.

    FILES are shared evenly between the --angle options, so a recording is one file, or one file
    for each channel. Give the result to other commands with --calibration.
    """
    from pyh2ad.array_files import save_calibration
    from pyh2ad.base.files import claim_outputs
    from pyh2ad.calibration.from_recordings import calibrate_recordings

    if splitter and angles:
        raise click.UsageError("give either --angle or --splitter")
    count = 1 if splitter else len(angles) or len(files)
    if len(files) % count:
        raise click.UsageError(f"{len(files)} files cannot be shared between {count} angles")
    # The old calibration plays no part, and may well be from another frequency.
    stated = array.stated()
    if stated.pop("calibration", None) is not None:
        array = replace(array, file=None, keys=stated, calibration=None)
    each = len(files) // count
    runs = [files[first : first + each] for first in range(0, len(files), each)]
    recordings = [(str(run[0]), open_with(run, array, reading)) for run in runs]
    claim_outputs([output], force)
    click.echo(f"Array: {recordings[0][1].array.with_calibration(None)}", err=True)
    calibration, errors = calibrate_recordings(recordings, angles, splitter)
    save_calibration(calibration, output, force)
    _print_gains(calibration.gains, errors.tolist())

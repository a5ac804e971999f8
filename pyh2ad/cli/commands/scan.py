from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pyh2ad.cli.options import ArrayOptions, array_options, estimator_options, station_options
from pyh2ad.cli.output import Output, output_options
from pyh2ad.cli.reading import open_with, reading_options

if TYPE_CHECKING:
    from pyh2ad.analysis.station import Station


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@array_options
@estimator_options
@reading_options
@station_options
@click.option(
    "--longest",
    type=float,
    metavar="SECONDS",
    help="Go on in a new row after this long.  [default: never, or 10 for a pipe]",
)
@output_options("transmission", "Draw the spectrogram, coloured by bearing.")
def command(
    files: tuple[Path, ...],
    array: ArrayOptions,
    estimator: dict[str, Any],
    reading: dict[str, Any],
    station: "Station | None",
    longest: float | None,
    output: Output,
) -> None:
    """Find every transmission in a recording, with its time, its band and its bearings.

    FILES is as for estimate. Each row is printed when its transmission ends.
    """
    from pyh2ad.analysis.scanning.scanner import Scanner
    from pyh2ad.cli.scanning import report

    scanner = Scanner(open_with(files, array, reading), longest=longest, **estimator)
    output.claim()
    if output.plot is None:
        report(scanner, station, output, None)
        return

    from pyh2ad.plots import save
    from pyh2ad.plots.spectrogram import Spectrogram

    drawing = Spectrogram(scanner)
    report(scanner, station, output, drawing.add)
    save(drawing.figure(files[0].name), output.plot, output.force)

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
    "--snapshots",
    type=click.IntRange(1),
    metavar="N",
    help="The block length.  [default: the recording's own, or up to 4096]",
)
@click.option("--looks", type=int, metavar="N", help="Estimate each N successive blocks together.")
@click.option("--near-field", is_flag=True, help="Find each source's distance too.")
@click.option("--track", is_flag=True, help="Follow the sources with Kalman filters.")
@click.option(
    "--coast", type=float, metavar="SECONDS", help="How long a track waits.  [default: 5]"
)
@output_options("block", "Draw bearing against time, or one block's spectrum.")
@click.option("--plot-block", type=int, metavar="N", help="Have --plot draw this block's spectrum.")
def command(
    files: tuple[Path, ...],
    array: ArrayOptions,
    estimator: dict[str, Any],
    reading: dict[str, Any],
    snapshots: int | None,
    station: "Station | None",
    looks: int | None,
    near_field: bool,
    track: bool,
    coast: float | None,
    output: Output,
    plot_block: int | None,
) -> None:
    """Find the bearings in a recording, block by block.

    FILES is one SigMF, KrakenSDR, NumPy, MATLAB, HDF5, WAV, CSV or raw I/Q file, or one file for
    each channel. With -, the samples come from standard input, until Ctrl-C.
    """
    from pyh2ad.cli.estimating import report

    if plot_block is not None and output.plot is None:
        raise click.UsageError("--plot-block needs --plot")
    recording = open_with(files, array, reading | {"looks": looks})
    estimator |= {"near_field": True} if near_field else {}
    found = recording.estimate(snapshots, track=track, coast=coast, **estimator)
    output.claim()
    if output.plot is None:
        report(recording, found, snapshots, station, output, None)
        return

    from pyh2ad.plots import save
    from pyh2ad.plots.bearings import BlockPlot, History

    single = plot_block is not None or (
        recording.block_count(snapshots) // recording.looks == 1 and not recording.piped
    )
    drawing = BlockPlot(plot_block) if single else History()
    report(recording, found, snapshots, station, output, drawing.add)
    save(drawing.figure(files[0].name), output.plot, output.force)

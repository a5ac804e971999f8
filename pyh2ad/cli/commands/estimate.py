from pathlib import Path
from typing import Any

import click

from pyh2ad.cli.options import OUTPUT, ArrayOptions, array_options, estimator_options, force_option
from pyh2ad.cli.reading import open_with, reading_options

_FORMS = {".json": "json", ".jsonl": "json", ".ndjson": "json", ".csv": "csv"}


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@array_options
@estimator_options
@reading_options
@click.option(
    "--snapshots",
    type=click.IntRange(1),
    metavar="N",
    help="The block length.  [default: the recording's own, or up to 4096]",
)
@click.option("--track", is_flag=True, help="Follow the sources with Kalman filters.")
@click.option("--json", "as_json", is_flag=True, help="JSON Lines: one object a block.")
@click.option("--csv", "as_csv", is_flag=True, help="CSV: one row a bearing.")
@click.option("-o", "--output", type=OUTPUT, help="Write the results here, and not to stdout.")
@click.option("--plot", type=OUTPUT, help="Draw bearing against time, or one block's spectrum.")
@click.option("--plot-block", type=int, metavar="N", help="Have --plot draw this block's spectrum.")
@force_option
def command(
    files: tuple[Path, ...],
    array: ArrayOptions,
    estimator: dict[str, Any],
    reading: dict[str, Any],
    snapshots: int | None,
    track: bool,
    as_json: bool,
    as_csv: bool,
    output: Path | None,
    plot: Path | None,
    plot_block: int | None,
    force: bool,
) -> None:
    """Find the bearings in a recording, block by block.

    FILES is one SigMF, KrakenSDR, NumPy, MATLAB, CSV or raw I/Q file, or one file for each
    channel. With -, the samples come from standard input, until Ctrl-C.
    """
    from pyh2ad.base.files import claim_outputs
    from pyh2ad.cli.estimating import report

    if as_json and as_csv:
        raise click.UsageError("give only one of --json and --csv")
    if plot_block is not None and plot is None:
        raise click.UsageError("--plot-block needs --plot")
    implied = "table" if output is None else _FORMS.get(output.suffix.lower(), "table")
    form = "json" if as_json else "csv" if as_csv else implied
    recording = open_with(files, array, reading)
    found = recording.estimate(snapshots, track=track, **estimator)
    claim_outputs([output, plot], force)
    if plot is None:
        report(recording, found, snapshots, form, output, force, None)
        return

    from pyh2ad.plots import check_plot_path, save
    from pyh2ad.plots.bearings import BlockPlot, History

    check_plot_path(plot, force)
    single = plot_block is not None or (
        recording.block_count(snapshots) == 1 and not recording.piped
    )
    drawing = BlockPlot(plot_block) if single else History()
    report(recording, found, snapshots, form, output, force, drawing.add)
    save(drawing.figure(files[0].name), plot, force)

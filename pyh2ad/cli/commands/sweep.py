"""pyh2ad sweep."""

from pathlib import Path
from typing import Any

import click

from pyh2ad.cli.options import INPUT, OUTPUT, force_option
from pyh2ad.cli.output import Output
from pyh2ad.cli.studies import (
    json_option,
    print_json,
    print_table,
    resumable,
    size_option,
    worker_options,
)


@click.command("sweep")
@click.argument("study_file", metavar="STUDY.toml", type=INPUT)
@click.option("--out", type=OUTPUT, metavar="FILE", help="The results.  [default: STUDY.csv]")
@click.option(
    "--plot",
    type=OUTPUT,
    metavar="FILE",
    help="The plot.  [default: OUT as .png, or the study's format]",
)
@click.option("--save-trials", type=OUTPUT, metavar="FILE", help="Every trial's estimates, as CSV.")
@click.option(
    "--panels",
    metavar="A,B",
    callback=lambda _, __, names: names and names.split(","),
    help="The columns to plot, such as resolved,rmse.",
)
@size_option
@click.option("--trials", type=int, metavar="N", help="In place of the study's own.")
@click.option("--seed", type=int, metavar="N", help="In place of the study's own.")
@worker_options
@json_option
@force_option
def command(
    study_file: Path,
    out: Path | None,
    plot: Path | None,
    save_trials: Path | None,
    workers: dict[str, Any],
    as_json: bool,
    force: bool,
    **changes: Any,
) -> None:
    """Run a Monte Carlo study, and write its results and their plot.

    If it is interrupted, the same command resumes it. A study may name Python files, and runs them.
    """
    from pyh2ad.studies import Study
    from pyh2ad.studies.checkpoint import discard
    from pyh2ad.studies.runner import run_study
    from pyh2ad.studies.workers import Workers

    study = Study.load(study_file, **{k: v for k, v in changes.items() if v is not None})
    out = out or study_file.with_suffix(".csv")
    plot = plot or out.with_suffix(f".{study.format}")
    Output("csv", out, plot, force).claim()
    checkpoint = out.with_name(f"{out.name}.resume")
    for name in dict.fromkeys(str(point.array) for point in study.points):
        click.echo(name, err=True)
    with resumable(lambda: "the same command resumes the sweep."), Workers(**workers) as pool:
        results = run_study(study, pool, checkpoint, True, save_trials, force)
    results.to_csv(out, force)
    results.plot(plot, force)
    discard(checkpoint)
    if as_json:
        for row in results:
            print_json(row)
    else:
        own = [*study.panels, *(metric.name for metric in study.metrics)]
        shown = dict.fromkeys(["method", "rmse", "bound", "median", "gross", *own, "us_per_call"])
        print_table(results.rows, [*study.swept, *shown])
    for failure in results.failures():
        click.echo(f"Warning: {failure}", err=True)
    click.echo(
        f"Wrote {', '.join(map(str, filter(None, [out, save_trials])))} and {plot}", err=True
    )

"""pyh2ad sweep."""

from pathlib import Path
from typing import Any

import click

from pyh2ad.cli.options import INPUT, OUTPUT, force_option
from pyh2ad.cli.studies import json_option, print_json, print_table, worker_options


@click.command("sweep")
@click.argument("study_file", metavar="STUDY.toml", type=INPUT)
@click.option("--out", type=OUTPUT, metavar="FILE", help="The results.  [default: STUDY.csv]")
@click.option("--plot", type=OUTPUT, metavar="FILE", help="The plot.  [default: OUT as .png]")
@click.option("--trials", type=int, metavar="N", help="In place of the study's own.")
@click.option("--seed", type=int, metavar="N", help="In place of the study's own.")
@worker_options
@json_option
@force_option
def command(
    study_file: Path,
    out: Path | None,
    plot: Path | None,
    workers: dict[str, Any],
    as_json: bool,
    force: bool,
    **changes: int | None,
) -> None:
    """Run a Monte Carlo study, and write its results and their plot.

    If it is interrupted, the same command resumes it. A study may name Python files, and runs them.
    """
    from pyh2ad import plots
    from pyh2ad.base.files import claim_outputs
    from pyh2ad.studies import Study, sweep

    study = Study.load(study_file, **{k: v for k, v in changes.items() if v is not None})
    out = out or study_file.with_suffix(".csv")
    plot = plot or out.with_suffix(".png")
    claim_outputs([out, plot], force)
    plots.check_plot_path(plot, force)
    checkpoint = out.with_name(f"{out.name}.resume")
    for name in dict.fromkeys(str(point.array) for point in study.points):
        click.echo(name, err=True)
    try:
        results = sweep(study, checkpoint=checkpoint, **workers)
    except KeyboardInterrupt:
        click.echo("Interrupted: the same command resumes the sweep.", err=True)
        raise SystemExit(130) from None
    results.to_csv(out, force)
    results.plot(plot, force)
    checkpoint.unlink(missing_ok=True)
    if as_json:
        for row in results:
            print_json(row)
    else:
        shown = ("method", "rmse", "bound", "median", "gross", "us_per_call")
        print_table(results.rows, [*study.swept, *shown])
    click.echo(f"Wrote {out} and {plot}", err=True)

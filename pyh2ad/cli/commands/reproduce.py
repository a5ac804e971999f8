"""pyh2ad reproduce."""

from pathlib import Path
from typing import Any

import click

from pyh2ad.base.files import PLOT_FORMATS
from pyh2ad.cli.options import force_option
from pyh2ad.cli.studies import resumable, size_option, worker_options


@click.command("reproduce")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    metavar="DIR",
    help="The folder for each plot and its NAME.csv.",
)
@click.option("--trials", type=int, metavar="N", help="In place of each figure's own number.")
@click.option("--seed", default=0, show_default=True, help="For the scenes and the noise.")
@click.option(
    "--format",
    type=click.Choice(PLOT_FORMATS),
    default="png",
    show_default=True,
    help="Of the plots.",
)
@size_option
@worker_options
@force_option
def command(names: tuple[str, ...], out: Path, workers: dict[str, Any], **options: Any) -> None:
    """Draw the papers' figures, with the default method beside theirs.

    NAME is h2ad-5 to h2ad-9 or vector-2 to vector-10; h2ad or vector for one paper's; or nothing
    for all.
    """
    from pyh2ad.studies.figures import chosen_figures, reproduce_each

    left = chosen_figures(names)
    with resumable(lambda: f"to resume, name what is left: {' '.join(left)}"):
        for name in reproduce_each(names, out, **workers, **options):
            left.remove(name)
            click.echo(f"{out / name}.{options['format']}")

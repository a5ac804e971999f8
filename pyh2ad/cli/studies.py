"""What the commands that run studies share."""

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click

from pyh2ad.cli.options import Numbers, option, option_group

worker_options = option_group(
    "workers",
    dict,
    option("--workers", int, "N", "Processes to run on.  [default: one a core]"),
    option("--scheduler", str, "ADDRESS", "Run on this Dask scheduler's workers instead."),
)
"""Hands the command `workers: dict`, the keywords of `studies.workers.Workers`."""

size_option = click.option(
    "--size", type=Numbers(float, 2), metavar="W,H", help="Of a plot, in inches."
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")

_SHARES = ("gross", "ok", "ok_gross", "count_right", "resolved", "covered", "failed")
_HEADINGS = {
    **{name: f"{name} (°)" for name in ("rmse", "bound", "median", "mean", "p99", "bias")},
    **{name: f"{name} (%)" for name in _SHARES},
    "us_per_call": "µs a call",
}


@contextmanager
def resumable(advice: Callable[[], str]) -> Iterator[None]:
    """Say how to go on, after Ctrl-C or the loss of the workers."""
    from pyh2ad.studies.cluster import WorkersLost

    try:
        yield
    except KeyboardInterrupt:
        click.echo(f"Interrupted: {advice()}", err=True)
        raise SystemExit(130) from None
    except WorkersLost as error:
        raise WorkersLost(f"{error}\nThe work so far is kept: {advice()}") from error


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(row: Mapping[str, Any]) -> None:
    """JSON has no infinity, so that is null."""
    click.echo(json.dumps(_plain(row)))


def print_table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> None:
    def text(column: str, value: Any) -> str:
        if value is None:
            return "-"
        if column in _SHARES:
            return f"{100 * value:.1f}"
        if column == "us_per_call":
            return f"{value:,.1f}"
        digits = 3 if column in _HEADINGS else 10
        return f"{value:.{digits}g}" if isinstance(value, float) else str(value)

    lines = [[_HEADINGS.get(column, column) for column in columns]]
    lines += [[text(column, row[column]) for column in columns] for row in rows]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    for cells in lines:
        click.echo("  ".join(cell.rjust(width) for cell, width in zip(cells, widths, strict=True)))

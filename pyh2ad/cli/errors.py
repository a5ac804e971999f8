"""How every command line ends on bad input."""

import io
import sys

import click


def run(command: click.Command) -> None:
    """Run a command; bad input or a dead link exits 2 with a short message and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every locale has a degree sign
    try:
        command()
    except (ValueError, TypeError, OSError, MemoryError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)

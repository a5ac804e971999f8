"""How every command line starts and ends."""

import sys
from contextlib import suppress

import click

from pyh2ad.base.ledger import keeping_ledger
from pyh2ad.base.signals import unwinding
from pyh2ad.cli import streams

_BROKEN_PIPE = 141
"""What a shell reports of any program whose reader has gone."""


def run(command: click.Command, interrupt: bool = False) -> None:
    """Run a command; bad input or a dead link exits 2 with a short message and no traceback.
    With `interrupt`, a kill or a hang-up reaches the command as Ctrl-C does."""
    streams.prepare()
    try:
        with unwinding(interrupt), keeping_ledger():
            _to_the_end(command)
    except BrokenPipeError:
        sys.exit(_BROKEN_PIPE)
    except (ValueError, TypeError, OSError, MemoryError) as error:
        with suppress(OSError):
            click.echo(f"Error: {error}", err=True)
        sys.exit(2)
    finally:
        streams.drain()


def _to_the_end(command: click.Command) -> None:
    stdout, stderr = sys.stdout, sys.stderr
    try:
        command()
    except SystemExit as ending:
        # click and rich turn a broken pipe into exit 1, which here means a board that failed.
        # click leaves no trace of it but a wrapper around each stream.
        if sys.stdout is not stdout or isinstance(ending.__context__, BrokenPipeError):
            sys.stdout, sys.stderr = stdout, stderr
            raise BrokenPipeError from None
        stdout.flush()
        raise

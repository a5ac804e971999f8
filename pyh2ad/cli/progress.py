"""A progress bar over blocks, on a terminal's stderr."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(
    total: int, wanted: bool = True, eager: bool = False
) -> Iterator[Callable[[int], None]]:
    """Gives the function to call with each number of blocks done. An `eager` bar is redrawn
    at every call, for a caller whose own output wipes it."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda blocks: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True, markup=False, highlight=False)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Blocks", total=total)
        yield lambda blocks: bar.update(task, advance=blocks, refresh=eager)

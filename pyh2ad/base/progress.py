"""A progress bar on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float], None]


@contextmanager
def progress_bar(title: str, total: float, shown: bool, done: float = 0) -> Iterator[Advance]:
    """Gives a function to call with each amount of work done. Where stderr is not a terminal, as
    in a cluster's log, it prints a line for each quarter instead."""
    if not shown:
        yield lambda amount: None
        return
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    live = console.is_terminal or console.is_jupyter
    with progress.Progress(*columns, console=console, disable=not live) as bar:
        task = bar.add_task(title, total=total, completed=int(done))

        def advance(amount: float) -> None:
            nonlocal done
            before, done = done, done + amount
            bar.advance(task, amount)
            if not live and 4 * done // total > 4 * before // total:
                console.print(f"{title}: {done / total:.0%}")

        yield advance

"""The progress bar, on stderr."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress


class Bar:
    """One task's progress. Without a `display` it shows nothing."""

    def __init__(self, display: "Progress | None", title: str, total: float, done: float) -> None:
        self._display, self._title, self._total, self._done = display, title, total, done
        if display is not None:
            self._task = display.add_task(title, total=total, completed=int(done), note="")

    def advance(self, amount: float, redraw: bool = False) -> None:
        """`redraw` is for a caller whose own output has wiped the bar."""
        self.update(self._title, self._done + amount, self._total, redraw=redraw)

    def update(
        self, title: str, done: float, total: float, note: str = "", redraw: bool = False
    ) -> None:
        """The title and the total may change, as a task goes from stage to stage."""
        before = 4 * self._done // self._total if title == self._title else 0
        display = self._display
        if display is not None:
            if done < self._done:
                display.reset(self._task)
            display.update(
                self._task,
                description=title,
                completed=done,
                total=total,
                note=note,
                refresh=redraw,
            )
            if display.disable and 4 * done // total > before:
                display.console.print(f"{title}: {done / total:.0%} {note}".rstrip())
        self._title, self._done, self._total = title, done, total


@contextmanager
def progress_bar(
    title: str, total: float, shown: bool = True, done: float = 0, transient: bool = False
) -> Iterator[Bar]:
    """Where stderr is not a terminal, as in a cluster's log, it prints a line for each quarter
    instead. A `transient` bar leaves no trace, on a terminal or in a log."""
    if not shown or sys.stderr is None or (transient and not sys.stderr.isatty()):
        yield Bar(None, title, total, done)
        return
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        progress.TextColumn("{task.fields[note]}", markup=False),
        console=console,
        transient=transient,
        redirect_stdout=False,
        disable=not (console.is_terminal or console.is_jupyter),
    ) as display:
        yield Bar(display, title, total, done)

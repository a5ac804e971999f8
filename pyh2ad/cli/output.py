"""What commands that print a recording's bearings share: where the rows go, and in what form."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pyh2ad.cli.options import OUTPUT, Decorator, option, option_group

if TYPE_CHECKING:
    from pyh2ad.analysis.recording import Recording
    from pyh2ad.analysis.station import Station
    from pyh2ad.base.progress import Bar
    from pyh2ad.estimation.estimator import Estimator

_FORMS = {
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".csv": "csv",
    ".geojson": "geojson",
}


def say(text: str) -> None:
    click.echo(text, err=True)


class _AboveBar:
    """Where rows and the progress bar share a terminal, each write first wipes the bar."""

    def write(self, text: str) -> None:
        sys.stdout.write(f"\r\x1b[2K{text}")
        sys.stdout.flush()


@dataclass(frozen=True)
class Rows:
    """The stream for a command's rows, and its progress."""

    stream: Any
    _bar: "Bar"
    _piped: bool

    def advance(self, amount: float) -> None:
        if self._piped:
            self.stream.flush()
        self._bar.advance(amount, redraw=isinstance(self.stream, _AboveBar))


@dataclass(frozen=True)
class Output:
    form: str
    """Such as "table", "json" or "csv"."""
    path: Path | None
    plot: Path | None
    force: bool

    def claim(self) -> None:
        """Call it once the inputs are open, and before any long work."""
        from pyh2ad.base.files import claim_outputs

        claim_outputs([self.path, self.plot], self.force)
        if self.plot is not None:
            from pyh2ad.plots import check_plot_path

            check_plot_path(self.plot, self.force)

    @contextmanager
    def rows(self, recording: "Recording", title: str, total: int, long: bool) -> Iterator[Rows]:
        """A file appears only if the block ends without an error. A `long` run shows progress."""
        from pyh2ad.base.files import replacing
        from pyh2ad.base.progress import progress_bar

        shown = sys.stderr.isatty() and long and not recording.piped
        with ExitStack() as stack:
            stream: Any = _AboveBar() if shown and sys.stdout.isatty() else sys.stdout
            if self.path is not None:
                temporary = stack.enter_context(replacing(self.path, self.force))
                stream = stack.enter_context(temporary.open("w", encoding="utf-8"))
            bar = stack.enter_context(progress_bar(title, total, shown, transient=True))
            yield Rows(stream, bar, recording.piped)
            sys.stdout.flush()


def form_of(path: Path | None, **flags: bool) -> str:
    """The form whose flag is given, or else the one that the file's name says."""
    if len(given := [form for form, flag in flags.items() if flag]) > 1:
        raise click.UsageError(f"give only one of --{' and --'.join(given)}")
    implied = None if path is None else _FORMS.get(path.suffix.lower())
    if not given and implied not in (None, *flags):
        raise click.UsageError(
            f"this command writes no {implied}: it has --{' and --'.join(flags)}"
        )
    return given[0] if given else implied or "table"


def _output(
    json: bool = False,
    csv: bool = False,
    output: Path | None = None,
    plot: Path | None = None,
    force: bool = False,
) -> Output:
    return Output(form_of(output, json=json, csv=csv), output, plot, force)


def output_options(record: str, plot: str) -> Decorator:
    """Hands the command `output: Output`. `record` is what a line of JSON stands for."""
    return option_group(
        "output",
        _output,
        option("--json", bool, None, f"JSON Lines: one object a {record}."),
        option("--csv", bool, None, "CSV: one row a bearing."),
        click.Option(
            ["-o", "--output"], type=OUTPUT, help="Write the results here, and not to stdout."
        ),
        option("--plot", OUTPUT, None, plot),
        option("--force", bool, None, "Overwrite files that exist."),
    )


def describe(
    recording: "Recording",
    length: str,
    estimator: "Estimator",
    station: "Station | None",
    *more: str,
) -> None:
    """Say what is assumed. `length` is how much there is, and `more` are lines of the command's."""
    from pyh2ad.base import isa

    facts = [recording.format, f"{recording.channels} channels", length]
    if recording.sample_rate is not None:
        facts.append(f"{recording.sample_rate / 1e6:.10g} MS/s")
    if recording.frequency is not None:
        facts.append(f"at {recording.frequency / 1e6:.10g} MHz")
    count = "sources counted" if estimator.sources is None else f"{estimator.sources} sought"
    say(f"Recording: {', '.join(facts)}")
    say(f"Array:     {estimator.array}")
    say(f"Method:    {estimator.method}, {count}, on {isa.name()}")
    for line in more:
        say(line)
    if recording.line is None:
        say(f"Angles:    {recording.array.angle_convention}")
    elif recording.line.axis[1] > 0.999:
        say("Angles:    from broadside, positive toward +Y; SigMF's azimuth has the other sign")
    else:
        axis = ", ".join(f"{part:z.2g}" for part in recording.line.axis.round(3))
        say(f"Angles:    from broadside, positive toward (x, y, z) = ({axis})")
    if station is not None:
        station.check(recording.array)
        say(f"Compass:   {station}")

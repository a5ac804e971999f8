"""What `pyh2ad estimate` does once its recording is open."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import click

from pyh2ad.analysis.bearings import Bearings
from pyh2ad.analysis.recording import Recording
from pyh2ad.base import isa
from pyh2ad.base.files import replacing
from pyh2ad.base.progress import progress_bar
from pyh2ad.base.status import Reason
from pyh2ad.cli import results


def _say(text: str) -> None:
    click.echo(text, err=True)


def _describe(recording: Recording, first: Bearings, snapshots: int | None) -> None:
    blocks, length = recording.block_count(snapshots), recording.block_length(snapshots)
    facts = [recording.format, f"{recording.channels} channels"]
    count = "piped in blocks" if recording.piped else f"{blocks:,} block{'s' * (blocks > 1)}"
    facts.append(f"{count} of {length:,} snapshot{'s' * (length > 1)}")
    if recording.sample_rate is not None:
        facts.append(f"{recording.sample_rate / 1e6:.10g} MS/s")
    if recording.frequency is not None:
        facts.append(f"at {recording.frequency / 1e6:.10g} MHz")
    estimator = first.estimator
    count = "sources counted" if estimator.sources is None else f"{estimator.sources} sought"
    _say(f"Recording: {', '.join(facts)}")
    _say(f"Array:     {estimator.array}")
    _say(f"Method:    {estimator.method}, {count}, on {isa.name()}")
    if first.noise_bandwidth < 1:
        total = first.batch.raw.shape[2]
        independent = first.noise_bandwidth * first.batch.samples.shape[2]
        _say(f"Noise:     filtered; {independent:,.0f} of {total:,} snapshots count as independent")
    if recording.line is None:
        _say(f"Angles:    {recording.array.angle_convention}")
    elif recording.line.axis[1] > 0.999:
        _say("Angles:    from broadside, positive toward +Y; SigMF's azimuth has the other sign")
    else:
        axis = ", ".join(f"{part:z.2g}" for part in recording.line.axis.round(3))
        _say(f"Angles:    from broadside, positive toward (x, y, z) = ({axis})")


class _AboveBar:
    """Where rows and the progress bar share a terminal, each write first wipes the bar."""

    def write(self, text: str) -> None:
        sys.stdout.write(f"\r\x1b[2K{text}")
        sys.stdout.flush()


def _writer(form: str, stream: TextIO, first: Bearings) -> Any:
    array, tracking = first.batch.array, first.tracks is not None
    if form == "json":
        return results.JsonLines(stream)
    if form == "csv":
        return results.Csv(stream, array, tracking)
    return results.Table(stream, array, tracking, timed=first.batch.times is not None)


class _Tally:
    def __init__(self) -> None:
        self.statuses: Counter[str] = Counter()
        self.reasons: Counter[Reason | None] = Counter()
        self.dead: Counter[int] = Counter()
        self.clipped = 0

    def add(self, found: Bearings, blocks: list[results.Record]) -> None:
        self.statuses.update(block["status"] for block in blocks)
        self.reasons.update(block["reason"] for block in blocks)
        self.dead.update(chain.from_iterable(block["dead_channels"] for block in blocks))
        self.clipped += int((found.clipped > 0.01).sum())

    def report(self) -> None:
        total, invalid = self.statuses.total(), self.statuses[results.INVALID]
        if invalid == total:
            raise ValueError("every block holds NaN or infinity")
        if total > 1:
            counts = ", ".join(f"{n:,} {status}" for status, n in self.statuses.most_common())
            _say(f"{total:,} blocks: {counts}")
        for line in results.advice(self.reasons):
            _say(line)
        for count, text in (
            (invalid, "hold NaN or infinity, and give no bearing"),
            (self.clipped, "are more than 1% clipped: lower the receiver's gain"),
            *(
                (count, f"leave out the array's channel {channel}, which hears no source")
                for channel, count in sorted(self.dead.items())
            ),
        ):
            if count:
                _say(f"Warning: {count:,} of {total:,} blocks {text}")


def report(
    recording: Recording,
    found: Iterator[Bearings],
    snapshots: int | None,
    form: str,
    output: Path | None,
    force: bool,
    watch: Callable[[Bearings], None] | None,
) -> None:
    """Write every batch's bearings, and show each batch to `watch`."""
    first, tally = next(found), _Tally()
    _describe(recording, first, snapshots)
    total = recording.block_count(snapshots)
    shown = sys.stderr.isatty() and total > len(first.batch) and not recording.piped
    with ExitStack() as stack:
        shared = shown and output is None and sys.stdout.isatty()
        stream: Any = _AboveBar() if shared else sys.stdout
        if output is not None:
            temporary = stack.enter_context(replacing(output, force))
            stream = stack.enter_context(temporary.open("w", encoding="utf-8"))
        writer = _writer(form, stream, first)
        with progress_bar("Blocks", total, shown, transient=True) as bar:
            for bearings in chain([first], found):
                blocks = results.records(bearings)
                writer.write(blocks)
                if recording.piped:
                    stream.flush()
                tally.add(bearings, blocks)
                if watch is not None:
                    watch(bearings)
                bar.advance(len(blocks), redraw=shared)
        sys.stdout.flush()
        tally.report()

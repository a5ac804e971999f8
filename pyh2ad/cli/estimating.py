"""What `pyh2ad estimate` does once its recording is open."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, TextIO

from pyh2ad.analysis.bearings import Bearings
from pyh2ad.analysis.recording import Recording
from pyh2ad.analysis.station import Station
from pyh2ad.base.status import INVALID
from pyh2ad.base.words import counted
from pyh2ad.cli import results
from pyh2ad.cli.folding import FoldingTable
from pyh2ad.cli.output import Output, describe, say
from pyh2ad.cli.summary import TrackSummary
from pyh2ad.cli.tally import Tally


def _describe(
    recording: Recording, first: Bearings, snapshots: int | None, station: Station | None
) -> None:
    blocks, length = (
        recording.block_count(snapshots) // recording.looks,
        recording.block_length(snapshots),
    )
    count = "piped in blocks" if recording.piped else counted(blocks, "block")
    total = first.batch.raw.shape[2]
    independent = first.noise_bandwidth * first.batch.samples.shape[2]
    noise = f"Noise:     filtered; {independent:,.0f} of {total:,} snapshots count as independent"
    looks = f"{recording.looks} looks of " * (recording.looks > 1)
    size = f"{count} of {looks}{counted(length, 'snapshot')}"
    width = first.estimator.bandwidth
    band = f"Band:      {width:.2%} of the frequency, which is wide to this array and is split"
    more = [noise] * (first.noise_bandwidth < 1) + [band] * bool(width)
    describe(recording, size, first.estimator, station, *more)


def _writer(form: str, stream: TextIO, first: Bearings, compass: bool) -> Any:
    array, tracking = first.batch.array, first.tracks is not None
    if form == "json":
        return results.JsonLines(stream)
    if form == "csv":
        return results.Csv(stream, array, tracking, compass, near=first.result.distance is not None)
    when = ("sample", "    sample", "d")
    if first.batch.times is not None:
        when = "time", "    time (s)", ".6f"
    return FoldingTable(stream, array, tracking, compass, [("block", " block", "d"), when])


def report(
    recording: Recording,
    found: Iterator[Bearings],
    snapshots: int | None,
    station: Station | None,
    output: Output,
    watch: Callable[[Bearings], None] | None,
) -> None:
    """Write every batch's bearings, and show each batch to `watch`."""
    first, tally = next(found), Tally("block")
    _describe(recording, first, snapshots, station)
    summary = TrackSummary(first.batch.array, first.batch.times is not None, station)
    total = recording.block_count(snapshots) // recording.looks
    with output.rows(recording, "Blocks", total, total > len(first.batch)) as rows:
        writer = _writer(output.form, rows.stream, first, station is not None)
        for bearings in chain([first], found):
            blocks = results.records(bearings)
            if station is not None:
                station.add_to(blocks, bearings.batch.array)
            writer.write(blocks)
            if bearings.tracks is not None:
                summary.add(blocks)
            tally.add(blocks)
            if watch is not None:
                watch(bearings)
            rows.advance(len(blocks))
        if tally.statuses[INVALID] == tally.statuses.total():
            raise ValueError("every block holds NaN or infinity")
        ending = "" if first.tracks is None else "\n".join(summary.lines())
        if output.form == "table":
            writer.finish(ending and f"\n{ending}\n")
    if ending and output.form != "table":
        say(ending)
    if (total := tally.statuses.total()) > 1:
        say(f"{total:,} blocks: {tally}")
    tally.advise()

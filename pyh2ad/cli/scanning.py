"""What `pyh2ad scan` does once its recording is open."""

from collections.abc import Callable
from itertools import chain
from typing import Any, TextIO

from pyh2ad.analysis.scanning.rows import Transmission
from pyh2ad.analysis.scanning.scanner import Scanner, Step
from pyh2ad.analysis.station import Station
from pyh2ad.base.status import RESULTS_VERSION
from pyh2ad.base.words import counted
from pyh2ad.cli import results
from pyh2ad.cli.output import Output, describe, say
from pyh2ad.cli.tally import Tally

_TIME = [("start", "start (s)", ".3f"), ("end", "  end (s)", ".3f")]
_BAND = [("offset", "offset (Hz)", "z,.0f"), ("bandwidth", "bandwidth (Hz)", ",.0f")]
_TUNED = ("frequency", "frequency (Hz)", ",.0f")


def record(row: Transmission) -> results.Record:
    fields = {
        "version": RESULTS_VERSION,
        "start": round(row.start, 9),
        "end": round(row.end, 9),
        "offset": row.offset,
        "bandwidth": row.bandwidth,
        "frequency": row.frequency,
    }
    fields |= results.result_fields(row)
    return fields | {"snapshots": round(row.snapshots), "continues": row.continues}


def _writer(form: str, stream: TextIO, scanner: Scanner, compass: bool) -> Any:
    array, tuned = scanner.recording.array, scanner.recording.frequency is not None
    if form == "json":
        return results.JsonLines(stream)
    if form == "csv":
        lead = [key for key, *_ in (*_TIME, *_BAND, _TUNED)]
        near = bool(scanner.options.get("near_field"))
        return results.Csv(stream, array, False, compass, lead, near=near)
    return results.Table(stream, array, False, compass, [*_TIME, *[_TUNED] * tuned, *_BAND])


def report(
    scanner: Scanner, station: Station | None, output: Output, watch: Callable[[Step], None] | None
) -> None:
    """Write every transmission, and show each step to `watch`."""
    recording, steps = scanner.recording, scanner.steps()
    first = next(steps)
    assert first.chunk is not None
    rate, bins, total = scanner.sample_rate, first.chunk.cells.shape[1], recording.snapshots
    milliseconds = 1e3 * first.chunk.frames[0] * bins / 2 / rate
    describe(
        recording,
        "piped in" if recording.piped else f"{total / rate:.4g} s",
        scanner.estimator,
        station,
        f"Cells:     {rate / bins:,.5g} Hz by {milliseconds:.3g} ms",
    )
    tally, done = Tally("row"), 0
    with output.rows(recording, "Scanning", total, total > scanner.snapshots) as rows:
        writer = _writer(output.form, rows.stream, scanner, station is not None)
        for step in chain([first], steps):
            if records := [record(row) for row, _ in step.found]:
                if station is not None:
                    station.add_to(records, recording.array)
                writer.write(records)
                tally.add(records)
            if watch is not None:
                watch(step)
            rows.advance(scanner.snapshots - done)
            done = scanner.snapshots
    count = tally.statuses.total()
    say(f"{counted(count, 'transmission')}: {tally}" if count else "No transmission")
    tally.advise()

"""A calibration from recordings."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, takewhile

import numpy as np

from pyh2ad.analysis.batch import Batch
from pyh2ad.analysis.recording import Recording
from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.base.samples import as_complex, cut, end_to_end
from pyh2ad.base.tables import naming
from pyh2ad.calibration.delays import Timing, probe_length, source_timing
from pyh2ad.calibration.fit import Measurement, signal_sums, sources
from pyh2ad.calibration.selection import Findings, findings
from pyh2ad.estimation.alignment import Alignment
from pyh2ad.sensors.gains import Calibration
from pyh2ad.sensors.reading import WHOLE_BAND, Reading
from pyh2ad.sensors.sensor import Sensor

_RETUNED = "the recordings are not all at one frequency"
_MOST_ENTRIES, _MOST_MEASUREMENTS = 2**24, (256, 4096)
"""Each of a recording's measurements holds a whole covariance, so small arrays may have more."""


def calibrate_recordings(
    recordings: Iterable[tuple[str, Recording]],
    angles: Sequence[Sequence[float]],
    splitter: bool,
    learn: str | None = None,
    keep_dc: bool = False,
    delays: Calibration | None = None,
) -> Findings:
    """From named recordings: at one of the `angles` each, through a splitter, or else at the
    directions that they carry. `delays` is an earlier calibration, whose delays are kept."""
    first, timing = None, Timing()
    measurements: list[Measurement] = []
    for index, (name, recording) in enumerate(recordings):
        with naming(name):
            angle = angles[index] if angles else None
            batches = recording.batches()
            if first is None:
                first, opening = recording, _opening(batches)
                direction = _sources(opening[0], angle, splitter)[0][1]
                timing = _kept(delays, first) if delays else _timing(first, opening, direction)
                batches = chain(opening, batches)
            _require_alike(recording, first)
            if (alignment := timing.alignment()) is not None:
                batches = (_aligned(batch, alignment) for batch in batches)
            measured = _measure(name, recording, batches, angle, splitter, keep_dc)
            measurements += (replace(each, recording=index) for each in measured)
    if first is None:
        raise ValueError("there are no recordings to calibrate from")
    found = findings(measurements, first.array, first.frequency, learn)
    calibration = timing.added_to(found.calibration, first.reading, first.sample_rate)
    if first.frequency is None:
        warnings.warn(
            "no frequency is known, so the calibration cannot refuse another: give --frequency",
            stacklevel=1,
        )
    return found._replace(calibration=calibration)


def _require_alike(recording: Recording, first: Recording) -> None:
    if recording.array.channels != first.array.channels:
        raise ValueError(f"it has not the first recording's {first.array.channels} channels")
    if recording.reading.channels != first.reading.channels:
        raise ValueError("its channels are not in the first recording's order")
    if recording.frequency != first.frequency:
        raise ValueError(_RETUNED)


def _opening(batches: Iterator[Batch]) -> list[Batch]:
    """The first, and as many more as it takes to measure delays."""
    opening = [next(batches)]
    wanted = probe_length(opening[0].array.channels)
    while sum(len(b) * b.raw.shape[2] for b in opening) < wanted and (more := next(batches, None)):
        opening.append(more)
    return opening


def _run(batch: Batch) -> Complexes:
    """Its (channels, snapshots), end to end."""
    return end_to_end(as_complex(batch.raw))


def _timing(recording: Recording, opening: list[Batch], direction: Reals | None) -> Timing:
    array = opening[0].array
    same = takewhile(lambda batch: batch.array == array, opening)
    crossing = array.crossing(recording.frequency, recording.sample_rate)
    within = recording.reading.band or WHOLE_BAND
    return source_timing(np.hstack([_run(b) for b in same]), array, direction, within, crossing)


def _kept(earlier: Calibration, recording: Recording) -> Timing:
    reading = earlier.reading or Reading()
    if reading.band is not None and not earlier.varies_in_band:
        raise ValueError("the calibration given for its delays had too narrow a signal to show any")
    earlier.check_recording(recording.reading, recording.frequency, recording.sample_rate)
    if len(earlier.gains) != recording.array.channels:
        raise ValueError(f"the delays are of {len(earlier.gains)} channels")
    delays, passband = (part and np.array(part) for part in (earlier.delays, earlier.passband))
    return Timing(reading.band, True, delays, passband)  # type: ignore[arg-type]  # neither is ()


def _aligned(batch: Batch, alignment: Alignment) -> Batch:
    """The same blocks, with the mean standing in for the snapshots that the shifts lose."""
    run = alignment.shifted(_run(batch)[None])[0]
    run = np.pad(run, ((0, 0), (0, alignment.span)), "mean")
    return replace(batch, raw=cut(run, len(batch)), alignment=alignment)


def _measure(
    name: str,
    recording: Recording,
    batches: Iterable[Batch],
    angle: Sequence[float] | None,
    splitter: bool,
    keep_dc: bool,
) -> Iterator[Measurement]:
    """One measurement for each direction and phase code."""
    found: dict[tuple[bytes, Sensor], Measurement] = {}
    most = int(np.clip(_MOST_ENTRIES // recording.array.channels**2, *_MOST_MEASUREMENTS))
    for batch in batches:
        if batch.frequency != recording.frequency:
            raise ValueError(_RETUNED)
        snapshots = batch.samples.shape[2] * recording.noise_bandwidth(batch)
        for block, source in zip(batch.samples, _sources(batch, angle, splitter), strict=True):
            key = source[0].tobytes(), batch.array
            new = Measurement(name, signal_sums(block, keep_dc), snapshots, *source, batch.array)
            if old := found.get(key):
                new = replace(old, sums=old.sums + new.sums, snapshots=old.snapshots + snapshots)
            found[key] = new
            if len(found) > most:
                raise ValueError(f"the limit is {most:,} directions or phase codes")
    if len(found) > 1 and angle is None and not splitter:
        return (replace(m, name=f"{name} at {_degrees(m.direction)}") for m in found.values())
    return iter(found.values())


def _degrees(direction: Reals | None) -> str:
    return ", ".join(f"{angle:g}°" for angle in (() if direction is None else direction))


def _sources(
    batch: Batch, angle: Sequence[float] | None, splitter: bool
) -> list[tuple[Complexes, Reals | None]]:
    if splitter or angle is not None:
        if angle is not None and len(batch.array._directions(angle)) != 1:
            raise ValueError("give an angle for each recording, with one direction in each")
        return sources(batch.array, angle, len(batch))
    if batch.truth is None:
        raise ValueError("it does not say where the source was: give --angle or --splitter")
    if batch.truth.shape[1] != 1:
        raise ValueError(f"it has {batch.truth.shape[1]} sources, and calibration needs one")
    return sources(batch.array, batch.truth[:, 0], len(batch))

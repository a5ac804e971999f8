"""A calibration from recordings."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pyh2ad import stages
from pyh2ad.analysis.batch import Batch
from pyh2ad.analysis.recording import Recording
from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.base.tables import naming
from pyh2ad.calibration.fit import Measurement, sources
from pyh2ad.calibration.selection import Findings, findings

_MOST_ENTRIES, _MOST_MEASUREMENTS = 2**24, (256, 4096)
"""Each of a recording's measurements holds a whole covariance, so small arrays may have more."""


def calibrate_recordings(
    recordings: Iterable[tuple[str, Recording]],
    angles: Sequence[Sequence[float]],
    splitter: bool,
    learn: str | None = None,
) -> Findings:
    """From named recordings: at one of the `angles` each, through a splitter, or else at the
    directions that they carry."""
    first = None
    measurements: list[Measurement] = []
    for index, (name, recording) in enumerate(recordings):
        first = first or recording
        with naming(name):
            if recording.array.channels != first.array.channels:
                raise ValueError(
                    f"it has not the first recording's {first.array.channels} channels"
                )
            angle = angles[index] if angles else None
            measurements += _measure(name, recording, angle, splitter, first.frequency)
    if first is None:
        raise ValueError("there are no recordings to calibrate from")
    found = findings(measurements, first.array, first.frequency, learn)
    if first.frequency is None:
        warnings.warn(
            "no frequency is known, so the calibration cannot refuse another: give --frequency",
            stacklevel=1,
        )
    return found


def _measure(
    name: str,
    recording: Recording,
    angle: Sequence[float] | None,
    splitter: bool,
    frequency: float | None,
) -> Iterator[Measurement]:
    """One measurement for each direction and phase code."""
    found: dict[bytes, Measurement] = {}
    most = int(np.clip(_MOST_ENTRIES // recording.array.channels**2, *_MOST_MEASUREMENTS))
    for batch in recording.batches():
        if batch.frequency != frequency:
            raise ValueError("the recordings are not all at one frequency")
        snapshots = batch.samples.shape[2] * recording.noise_bandwidth(batch)
        for block, source in zip(batch.samples, _sources(batch, angle, splitter), strict=True):
            key = source[0].tobytes()
            new = Measurement(name, stages.covariance(block), snapshots, *source)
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

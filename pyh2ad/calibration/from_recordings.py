"""A calibration from recordings."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pyh2ad import stages
from pyh2ad.analysis.batch import Batch
from pyh2ad.analysis.recording import Recording
from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.base.tables import naming
from pyh2ad.calibration.fit import Measurement, fit_gains, responses
from pyh2ad.sensors.gains import Calibration

# Each measurement holds a whole covariance.
_MOST_MEASUREMENTS = 256


def calibrate_recordings(
    recordings: Sequence[tuple[str, Recording]], angles: Sequence[Sequence[float]], splitter: bool
) -> tuple[Calibration, Reals]:
    """The calibration and its errors, from named recordings: at one of the `angles` each, through
    a splitter, or else at the directions that they carry."""
    _, first = recordings[0]
    measurements: list[Measurement] = []
    for index, (name, recording) in enumerate(recordings):
        with naming(name):
            if recording.array.channels != first.array.channels:
                raise ValueError(
                    f"it has not the first recording's {first.array.channels} channels"
                )
            angle = angles[index] if angles else None
            measurements += _measure(name, recording, angle, splitter, first.frequency)
    gains, errors = fit_gains(measurements, first.array)
    if first.frequency is None:
        warnings.warn(
            "no frequency is known, so the calibration cannot refuse another: give --frequency",
            stacklevel=1,
        )
    return Calibration(gains, first.frequency), errors


def _measure(
    name: str,
    recording: Recording,
    angle: Sequence[float] | None,
    splitter: bool,
    frequency: float | None,
) -> Iterator[Measurement]:
    """One measurement for each direction and phase code."""
    found: dict[bytes, Measurement] = {}
    for batch in recording.batches():
        if batch.frequency != frequency:
            raise ValueError("the recordings are not all at one frequency")
        snapshots = batch.samples.shape[2] * recording.noise_bandwidth(batch)
        for block, response in zip(batch.samples, _responses(batch, angle, splitter), strict=True):
            key, new = (
                response.tobytes(),
                Measurement(name, stages.covariance(block), snapshots, response),
            )
            if old := found.get(key):
                new = replace(old, sums=old.sums + new.sums, snapshots=old.snapshots + snapshots)
            found[key] = new
            if len(found) > _MOST_MEASUREMENTS:
                raise ValueError(f"the limit is {_MOST_MEASUREMENTS} directions or phase codes")
    return iter(found.values())


def _responses(batch: Batch, angle: Sequence[float] | None, splitter: bool) -> Complexes:
    if splitter or angle is not None:
        if angle is not None and len(batch.array._directions(angle)) != 1:
            raise ValueError("give --angle once for each recording, with one direction in each")
        return responses(batch.array, angle, len(batch))
    if batch.truth is None:
        raise ValueError("it does not say where the source was: give --angle or --splitter")
    if batch.truth.shape[1] != 1:
        raise ValueError(f"it has {batch.truth.shape[1]} sources, and calibration needs one")
    return responses(batch.array, batch.truth[:, 0], len(batch))

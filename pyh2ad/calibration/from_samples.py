"""A calibration from blocks in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyh2ad import stages
from pyh2ad.base.checks import flag, positive_number, unmasked
from pyh2ad.base.tables import naming
from pyh2ad.calibration.delays import source_timing
from pyh2ad.calibration.fit import Measurement, signal_sums, sources
from pyh2ad.calibration.selection import findings
from pyh2ad.estimation.alignment import complex_blocks
from pyh2ad.sensors.gains import Calibration
from pyh2ad.sensors.reading import WHOLE_BAND, Reading
from pyh2ad.sensors.schedule import by_look
from pyh2ad.sensors.sensor import Sensor, require_sensor


def calibrate(
    x: ArrayLike | Sequence[ArrayLike],
    array: Sensor,
    angles: ArrayLike | None = None,
    *,
    splitter: bool = False,
    frequency: float | None = None,
    polarization: ArrayLike | None = None,
    learn: str | None = None,
    sample_rate: float | None = None,
    keep_dc: bool = False,
) -> Calibration:
    """As much of the array as the recordings show, for `array.with_calibration`: each channel's
    gain and phase, and from four directions on, perhaps their coupling or their whole pattern.
    A schedule of codes shows each antenna behind the combiner, even from one direction.
    A wide signal in the first block, of 1,024 snapshots or more, gives their delays too.

    Args:
        x: Raw samples of one source: a block, a batch, or a list of blocks of any lengths.
        array: The receiver, with the phases that were set. Any calibration it has is ignored.
        angles: Where the source was: one direction for all blocks, or one each.
        splitter: In place of `angles`: the same signal went into every antenna's port.
        frequency: The centre frequency in hertz. Estimators refuse the calibration at another.
        polarization: Vector sensor: the source's (gamma, eta), once or for each block, if the
            sensor does not state it.
        learn: "gains", "coupling", "pattern" or "antennas". By default the one that the
            recordings support best.
        sample_rate: In hertz. Recordings at another then refuse the calibration's delays.
        keep_dc: The signal is a tone at 0 Hz. By default a constant is the receiver's DC.
    """
    if flag("splitter", splitter) == (angles is not None):
        raise ValueError("give either the source's angles or splitter=True")
    blocks = _blocks(x, require_sensor(array))
    flag("keep_dc", keep_dc)
    for name, hertz in ("frequency", frequency), ("sample_rate", sample_rate):
        if hertz is not None:
            positive_number(name, hertz)
    looks = array.schedule or (array,)
    known = [sources(look, angles, len(blocks), polarization) for look in looks]
    with naming("block 0"):
        stages.covariance(blocks[0][0])
        first = complex_blocks(blocks[0][0], array.channels)
        crossing = array.crossing(frequency, sample_rate)
        timing = source_timing(first, looks[0], known[0][0][1], WHOLE_BAND, crossing)
    alignment, measurements = timing.alignment(), []
    for index, place in np.ndindex(len(blocks), len(looks)):
        with naming(name := f"block {index}" + f", look {place}" * (len(looks) > 1)):
            samples, share = blocks[index][place], 1.0
            if alignment is not None:
                shifted = alignment.shifted(complex_blocks(samples, array.channels)[None])
                samples, share = (
                    alignment.filtered(shifted)[0],
                    alignment.independent(len(shifted.T)),
                )
            heard = signal_sums(samples, keep_dc), share * samples.shape[1]
        measurements.append(Measurement(name, *heard, *known[place][index], looks[place], index))
    calibration = findings(measurements, array, frequency, learn).calibration
    return timing.added_to(calibration, Reading(), sample_rate)


def _blocks(x: ArrayLike | Sequence[ArrayLike], array: Sensor) -> list[list[NDArray[Any]]]:
    """Each one's looks, as (channels, snapshots), or for int16 (channels, snapshots, 2)."""
    axes, channels = 2 + (array.schedule is not None), array.channels
    listed = isinstance(x, Sequence) and all(np.ndim(part) >= axes for part in x)
    blocks: list[list[NDArray[Any]]] = []
    parts: Any = x if listed else [x]
    for part in parts:
        batch, _ = by_look(array, unmasked("samples", part))
        if batch.ndim < 4 or channels not in batch.shape[2:4]:
            raise ValueError(
                f"samples of shape {np.shape(part)} do not have the array's {channels} channels"
            )
        blocks += map(list, batch if batch.shape[2] == channels else batch.swapaxes(2, 3))
    if not blocks:
        raise ValueError("there are no samples to calibrate from")
    return blocks

"""A calibration from blocks in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyh2ad import stages
from pyh2ad.base.checks import flag, unmasked
from pyh2ad.base.tables import naming
from pyh2ad.calibration.fit import Measurement, sources
from pyh2ad.calibration.selection import findings
from pyh2ad.sensors.gains import Calibration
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
) -> Calibration:
    """As much of the array as the recordings show, for `array.with_calibration`: each channel's
    gain and phase, and from four directions on, perhaps their coupling or their whole pattern.

    Args:
        x: Raw samples of one source: a block, a batch, or a list of blocks of any lengths.
        array: The receiver, with the phases that were set. Any calibration it has is ignored.
        angles: Where the source was: one direction for all blocks, or one each.
        splitter: In place of `angles`: the same signal went into every antenna's port.
        frequency: The centre frequency in hertz. Estimators refuse the calibration at another.
        polarization: Vector sensor: the source's (gamma, eta), once or for each block, if the
            sensor does not state it.
        learn: "gains", "coupling" or "pattern". By default the one that best predicts directions
            that are left out.
    """
    if flag("splitter", splitter) == (angles is not None):
        raise ValueError("give either the source's angles or splitter=True")
    blocks = _blocks(x, require_sensor(array).channels)
    measurements = []
    for index, source in enumerate(sources(array, angles, len(blocks), polarization)):
        block, name = blocks[index], f"block {index}"
        with naming(name):
            measurements.append(
                Measurement(name, stages.covariance(block), block.shape[1], *source)
            )
    return findings(measurements, array, frequency, learn).calibration


def _blocks(x: ArrayLike | Sequence[ArrayLike], channels: int) -> list[NDArray[Any]]:
    """Each as (channels, snapshots), or for int16 (channels, snapshots, 2)."""
    listed = isinstance(x, Sequence) and all(np.ndim(part) >= 2 for part in x)
    blocks = []
    parts: Any = x if listed else [x]
    for part in parts:
        samples = unmasked("samples", part)
        batch = samples.ndim - (samples.dtype == np.int16) == 3
        for block in samples if batch else [samples]:
            if block.ndim < 2 or channels not in block.shape[:2]:
                raise ValueError(
                    f"samples of shape {block.shape} do not have the array's {channels} channels"
                )
            blocks.append(block if len(block) == channels else block.swapaxes(0, 1))
    if not blocks:
        raise ValueError("there are no samples to calibrate from")
    return blocks

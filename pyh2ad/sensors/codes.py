"""Phase codes: settings of an array's shifters, in radians, one an antenna."""

import numpy as np

from pyh2ad.base.checks import Reals, whole_number
from pyh2ad.sensors.sensor import Sensor, require_sensor

_MOST_BITS = 16


def steered_code(array: Sensor, angle: float, bits: int | None = 4) -> Reals:
    """Point every subarray at `angle` degrees, with shifters of that many bits (None: exact).

    All of a group's subarrays get the same code, so every method can read the result.
    """
    turns = require_sensor(array)._steered_turns(angle)
    if bits is not None:
        levels = _levels(bits)
        turns = np.rint(turns * levels) / levels
    return np.asarray(2 * np.pi * (turns % 1.0))


def wide_code(array: Sensor, bits: int = 4) -> Reals:
    """A code with no blind angle, that shifters of that many bits can set.

    Each group's total gain is even over the whole view, and its false peaks are low. The code
    depends only on the group sizes and `bits`. Subarrays differ, so Root-MUSIC cannot read it.
    """
    levels = _levels(bits)
    return require_sensor(array)._wide_steps(levels) * (2 * np.pi / levels)


def _levels(bits: int) -> int:
    return 1 << whole_number("bits", bits, most=_MOST_BITS)

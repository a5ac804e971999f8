"""Phase codes: settings of an array's shifters, in radians, one an antenna."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad.base.checks import Reals, whole_number
from pyh2ad.sensors.extent import antennas_of
from pyh2ad.sensors.schedule import require_few_looks
from pyh2ad.sensors.schedule_search import scene_of, search_steps
from pyh2ad.sensors.sensor import Sensor, require_sensor

_MOST_BITS = 16


def steered_code(array: Sensor, angle: ArrayLike, bits: int | None = 4) -> Reals:
    """Point every subarray at `angle` degrees, with shifters of that many bits (None: exact).

    The ramp restarts in each subarray or tile, so all of a group's get the same code, and every
    method can read the result. A panel's `angle` is (azimuth, elevation).
    """
    return _rounded(require_sensor(array)._steered_turns(angle), bits)


def beam_code(array: Sensor, angle: ArrayLike, bits: int | None = 7) -> Reals:
    """One ramp along the whole array, from its first antenna on, as a phased array's driver sets
    it: a source at `angle` reaches all channels in phase."""
    return _rounded(require_sensor(array)._beam_turns(angle), bits)


def wide_code(array: Sensor, bits: int = 4) -> Reals:
    """A code with no blind angle, that shifters of that many bits can set.

    Each group's total gain is even over the whole view, and its false peaks are low. The code
    depends only on the group sizes, or an `Array`'s antennas and channels, and on `bits`.
    Subarrays differ, so Root-MUSIC cannot read it.
    """
    levels = _levels(bits)
    return require_sensor(array)._wide_steps(levels) * (2 * np.pi / levels)


def search_codes(array: Sensor, looks: int = 4, bits: int = 7) -> Reals:
    """A schedule of (looks, antennas) phases for `with_phases`, with shifters of that many bits.

    It lowers the bound at 0 dB over the view, most within 60° of broadside, while no direction can
    pass for another: with two channels or more, even if the source fades. It takes a few seconds.
    """
    bare = require_sensor(array)
    if not bare.shifters:
        raise bare._no_shifters()
    bare = bare.replace(phases_rad=None, calibration=None)
    require_few_looks(looks := whole_number("looks", looks))
    if bare.schedule is not None and bare.looks != looks:
        raise ValueError(f"the combiner has {bare.looks} looks, so looks cannot be {looks}")
    levels = _levels(bits)
    return _searched(bare, looks, levels) * (2 * np.pi / levels)


@lru_cache(maxsize=16)
def _searched(array: Sensor, looks: int, levels: int) -> Reals:
    antennas = antennas_of(array)
    each = [look.combiner for look in antennas.schedule or (antennas,) * looks]
    combiners = [combiner.matrix for combiner in each if combiner is not None]
    if not combiners:
        return np.zeros((looks, array.antennas))
    steps = search_steps(scene_of(antennas), combiners, array.apertures, levels)
    return steps.astype(np.float64)


def _levels(bits: int) -> int:
    return 1 << whole_number("bits", bits, most=_MOST_BITS)


def _rounded(turns: Reals, bits: int | None) -> Reals:
    if bits is not None:
        levels = _levels(bits)
        turns = np.rint(turns * levels) / levels
    return np.asarray(2 * np.pi * (turns % 1.0))

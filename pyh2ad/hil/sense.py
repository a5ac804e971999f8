"""Which way round a board is. Swapped I and Q, and shifters that count backward, both turn a
channel the wrong way; only the shifters also point the beam at the mirror image."""

from typing import NamedTuple

import numpy as np

from pyh2ad.base.checks import Reals
from pyh2ad.hil.rig import Rig, decibels

# Over the wander of a Gaussian emitter's power from block to block, five times or more.
_CLEAR_DB = 1.5
_FADE_DB = 4.0
REVERSED = "the shifters turn the wrong way: code k is exp(-2πjk / 2^bits)"


class Sense(NamedTuple):
    turns_backward: bool
    mirror_db: float
    """How much stronger the stimulus is with the beam at its mirror image."""

    @property
    def points_backward(self) -> bool | None:
        """None if the beam's two places are too near to tell."""
        return None if abs(self.mirror_db) < _CLEAR_DB else self.mirror_db > 0


def measure(rig: Rig) -> Sense:
    beams = rig.aim(), -rig.aim()
    powers = [rig.powers_with(beam) for beam in beams]
    mirror_db = float(decibels(powers[1].sum()) - decibels(powers[0].sum()))
    better = int(mirror_db > 0)
    backward = _turns_backward(rig, beams[better], powers[better])
    rig.board.set_phases(beams[0])
    return Sense(backward, mirror_db)


def _turns_backward(rig: Rig, beam: Reals, power: Reals) -> bool:
    """Delay the first subarray by a quarter turn, and watch the channel that carries it."""
    if rig.info.shifter_bits < 2 or rig.channel_of is None:
        return False
    first, channel = np.arange(len(power)) == 0, 0
    if rig.can_null:
        fades = decibels(power) - decibels(rig.powers_with(beam + rig.nulls(first)))
        channel = int(np.argmax(fades))
        if fades[channel] < _FADE_DB:
            return False
    references = [run.start for run in rig.info.apertures]
    for index, run in enumerate(rig.info.apertures):
        if run.start <= channel < run.stop:
            others = np.where(np.arange(len(power)) == channel, 0, power)[run]
            references[index] = run.start + int(np.argmax(others))
    readings = []
    for turn in (0, np.pi / 2):
        rig.board.set_phases(beam + turn * first[rig.channel_of])
        levels, products = rig.correlate(references)
        readings.append(products[channel] / np.sqrt(max(levels[channel] * levels.max(), 1e-9)))
    return bool((readings[1] * readings[0].conj()).imag > 0.1)

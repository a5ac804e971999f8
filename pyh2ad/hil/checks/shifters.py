"""Every bit of every phase shifter.

Against a reference channel that stays as it is, a subarray reads r, the sum of its antennas' g.
Toggling a bit that turns one antenna by p changes r by g (exp(-jp) - 1). The top bit gives g, and
the others then give p. All other subarrays are measured at once, and then the reference.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.base.words import channel_list
from pyh2ad.board.records import nearest_codes
from pyh2ad.hil.outcome import CannotRun, Finding, Outcome
from pyh2ad.hil.rig import Rig, decibels, upper_median
from pyh2ad.hil.sense import REVERSED

# A change's standard error, as a share of one antenna's g, and how many blocks may bring it there.
_WANTED_ERROR, _MOST_REPEATS = 0.05, 16
_STUCK = 0.3
_NOISE_MARGIN = 3.5  # standard errors: passed once in 200,000 readings


@dataclass
class _Readings:
    """By antenna."""

    changes: Complexes
    """(antennas, bits)"""
    share: Reals
    """Its subarray's reading over the number of antennas."""
    error: Reals
    """The standard error of a change; infinite where it was not measured."""


class _Meter:
    def __init__(self, rig: Rig) -> None:
        self.rig, self.bits = rig, rig.info.shifter_bits
        self.sizes = np.array(rig.info.array.antennas_per_channel)
        if rig.channel_of is None:
            raise CannotRun("it needs each antenna to feed one channel, with an equal weight")
        self.channel_of, self.place_of = rig.channel_of, rig.places()
        self.codes = nearest_codes(rig.aim(), self.bits)

    def read(
        self, toggles: ArrayLike, references: list[int], repeats: int
    ) -> tuple[Complexes, Reals]:
        """Each channel over its reference, and the standard error of a difference of two."""
        rig = self.rig
        rig.board.set_phases(rig.info.phases_of(np.bitwise_xor(self.codes, toggles)))
        power, correlation = rig.correlate(references, repeats)
        scale = np.maximum(rig.spread(power[references]), 1e-9)
        ratio = correlation / scale
        variance = np.maximum(power / scale - np.abs(ratio) ** 2, 1e-18)
        return ratio, np.sqrt(2 * variance / (repeats * rig.snapshots))

    def passes(self) -> list[tuple[list[int], NDArray[np.bool_]]]:
        """Twice, the references and the channels to measure against them."""
        power = self.rig.powers()
        usable = ~np.isin(np.arange(len(power)), list(self.rig.miswired))
        power[~usable | np.isin(np.arange(len(power)), list(self.rig.deaf))] = 0
        first, second = [], []
        for run in self.rig.info.apertures:
            ranked = (run.start + np.argsort(-power[run])).tolist()
            first.append(ranked[0])
            second.append(ranked[:2][-1])
            usable[run] &= np.count_nonzero(power[run]) > 1
        is_first = np.isin(np.arange(len(power)), first)
        return [(first, usable & ~is_first), (second, usable & is_first)]

    def repeats(self, references: list[int], channels: NDArray[np.bool_]) -> int:
        ratio, error = self.read(0, references, 1)
        relative = np.median((error * self.sizes / np.maximum(np.abs(ratio), 1e-9))[channels])
        needed = int(np.ceil((relative / _WANTED_ERROR) ** 2))
        if needed > _MOST_REPEATS:
            more = float(decibels(needed / _MOST_REPEATS))
            raise CannotRun(f"the stimulus is too weak to show one antenna: raise it {more:.0f} dB")
        return max(needed, 1)

    def measure(self) -> _Readings:
        antennas = len(self.codes)
        found = _Readings(
            np.zeros((antennas, self.bits), complex), np.zeros(antennas), np.full(antennas, np.inf)
        )
        passes = [
            (references, channels) for references, channels in self.passes() if channels.any()
        ]
        steps = product(passes, range(self.sizes.max()), range(self.bits))
        for (references, channels), place, bit in self.rig.steps(steps):
            measured = channels[self.channel_of]
            if place == bit == 0:
                repeats = self.repeats(references, channels)
                base, error = self.read(0, references, repeats)
                found.share[measured] = (np.abs(base) / self.sizes)[self.channel_of[measured]]
                found.error[measured] = error[self.channel_of[measured]]
            toggled = measured & (self.place_of == place)
            if toggled.any():
                ratio, _ = self.read(toggled << bit, references, repeats)
                found.changes[toggled, bit] = (ratio - base)[self.channel_of[toggled]]
        return found

    def expected(self) -> Complexes:
        """exp(-jp) for each antenna and bit."""
        toggled = self.codes[:, None] ^ (1 << np.arange(self.bits))
        return np.asarray(np.exp(-1j * self.rig.info.phases_of(toggled - self.codes[:, None])))


def _fault(
    rig: Rig, level: float, turns: Complexes, expected: Complexes, error: float
) -> str | None:
    """`level` and `error` are shares of the g that the antenna should have."""
    slack, limit = _NOISE_MARGIN * error, 10 ** (rig.tolerances.gain_db / 20)
    if level < _STUCK:
        return "does not respond: its shifter is stuck, or it is disconnected"
    if not 1 / limit - slack <= level <= limit + slack:
        return f"has a gain {20 * np.log10(level):+.1f} dB from its neighbours'"
    misses = np.abs(turns - expected)
    bit = int(np.argmax(misses))
    if misses[bit] > 2 * np.sin(np.radians(min(rig.tolerances.shifter_deg, 180)) / 2) + slack:
        got, wanted = -np.angle([turns[bit], expected[bit]], deg=True)
        return f"has a shifter whose bit {bit} turns it by {got:.0f}°, not {wanted:.0f}°"
    return None


def check(rig: Rig) -> Outcome:
    if not rig.info.shifter_bits:
        return Outcome("the board has no phase shifters", absent=True)
    if rig.reversed_shifters:
        return Outcome("", [Finding(rig.reversed_shifters)])
    rig.stimulate()
    meter = _Meter(rig)
    found, expected = meter.measure(), meter.expected()
    g = -found.changes[:, -1] / 2
    turns = 1 + found.changes / np.where(g == 0, 1, g)[:, None]

    findings, untested, tested = [], [], []
    for channel in range(len(meter.sizes)):
        antennas = np.flatnonzero(meter.channel_of == channel).tolist()
        sizes, error = np.abs(g[antennas]), found.error[antennas[0]]
        # Two antennas in opposition look like a dead channel, but one of them still responds.
        if np.isinf(error) or (channel in rig.deaf and sizes.max() < 2 * _NOISE_MARGIN * error):
            untested.append(channel)
            continue
        scale = max(found.share[antennas[0]], upper_median(sizes), 1e-12)
        for antenna in antennas:
            level = abs(g[antenna]) / scale
            if text := _fault(rig, level, turns[antenna], expected[antenna], error / scale):
                place = f"antenna {antenna} (on channel {channel})"
                findings.append(Finding(f"{place} {text}", (channel,), (antenna,)))
            if level >= _STUCK:
                tested.append(antenna)
    reason = f"no sound signal to test those of {channel_list(untested)}" if untested else None
    if not tested:
        return Outcome("", findings, untested=reason)

    errors = np.abs(np.angle(turns[tested] / expected[tested], deg=True))
    if np.abs(np.angle(turns[tested] * expected[tested], deg=True)).mean() < errors.mean() / 2:
        findings = [Finding(REVERSED)]
    return Outcome(
        f"{len(tested)} shifters of {meter.bits} bits respond, at worst {errors.max():.1f}° off",
        findings,
        {"responding": len(tested), "worst_error_deg": float(errors.max())},
        untested=reason,
    )

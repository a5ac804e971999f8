"""What one channel hears of another. It follows the wiring, once that is known to be right."""

import itertools
from collections.abc import Iterator

import numpy as np

from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.hil.outcome import Finding, Outcome
from pyh2ad.hil.rig import Rig, decibels

_NOISE_MARGIN = 4.0  # standard errors


def _readings(rig: Rig, references: list[int], routed: bool) -> Iterator[tuple[Reals, Complexes]]:
    """While the references have the stimulus, and the rest of their apertures do not."""
    live = np.isin(np.arange(rig.info.array.channels), references)
    if routed:
        for index, channel in enumerate(references):
            rig.board.set_test_tone(True, channel)
            own = rig.spread(np.arange(len(references)) == index)
            power, product = rig.correlate(references)
            yield power * own, product * own
        return
    # Half a turn of either side reverses what a null leaves, even with a stuck shifter on the
    # other side. A leak stays as it is.
    for turns in itertools.product((0, np.pi), repeat=2):
        rig.board.set_phases(rig.aim() + rig.nulls(~live) + np.where(live, *turns)[rig.channel_of])
        yield rig.correlate(references)


def _leaks(rig: Rig, routed: bool) -> Reals:
    """[to, from]"""
    apertures, numbers = rig.info.apertures, np.arange(rig.info.array.channels)
    leaks = np.zeros((len(numbers),) * 2)
    for index in rig.steps(range(max(run.stop - run.start for run in apertures))):
        references = [min(run.start + index, run.stop - 1) for run in apertures]
        power, product = np.sum(list(_readings(rig, references, routed)), axis=0)
        scale = np.maximum(rig.spread(power.real[references]), 1e-9)
        size, error = np.abs(product) / scale, np.sqrt(power.real / scale / (2 * rig.snapshots))
        leaks[numbers, rig.spread(references)] = np.where(size > _NOISE_MARGIN * error, size, 0)
    return leaks


def _shared_noise(rig: Rig) -> Reals:
    """A leak each way gives two channels' noise twice its own size of correlation."""
    blocks = [rig.board.covariance(snapshots=rig.snapshots) for _ in range(4)]
    sums = np.sum([block.covariance for block in blocks if block.covariance is not None], axis=0)
    count = len(blocks) * rig.snapshots
    noise = sums / count - np.outer(rig.offset, rig.offset.conj())
    size = np.sqrt(np.maximum(noise.diagonal().real, 1e-9))
    alike = np.abs(noise) / np.outer(size, size)
    return np.where(alike > _NOISE_MARGIN / np.sqrt(count), alike / 2, 0)


def check(rig: Rig, outcome: Outcome) -> None:
    rig.stimulate()
    routed = rig.uses_tone and rig.info.routes_test_tone
    if routed or rig.can_null:
        leaks = _leaks(rig, routed)
    elif rig.silence():
        leaks = _shared_noise(rig)
    else:
        outcome.notes.append("crosstalk was not tested: it needs the test tone, or subarrays")
        return
    np.fill_diagonal(leaks, 0)
    levels = decibels(np.maximum(leaks, leaks.T) ** 2)
    outcome.measured["crosstalk_db"] = float(levels.max())
    for first, second in np.argwhere(np.triu(levels > -rig.tolerances.isolation_db, 1)).tolist():
        text = f"channel {first} and channel {second} have {levels[first, second]:.0f} dB"
        outcome.findings.append(Finding(f"{text} of crosstalk", (first, second)))
        rig.unfit = "first mend the crosstalk"

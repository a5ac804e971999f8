"""Each channel carries its own antennas."""

import numpy as np
from numpy.typing import NDArray

from pyh2ad.base.checks import Complexes
from pyh2ad.base.words import channel_list
from pyh2ad.hil.checks import crosstalk
from pyh2ad.hil.outcome import CannotRun, Finding, Outcome
from pyh2ad.hil.rig import Rig, decibels, gains_of

Sources = NDArray[np.int_]
"""For each channel, whose antennas it carries."""
_UNKNOWN = -1

_CONTRAST_DB = 6.0
# How far a response may lie from the expected one, as a share of it: 0.5 is 29° of phase. Along a
# line, an emitter placed a degree off uses much of that; a vector sensor has no length.
_SPREAD_MISFIT, _COLLOCATED_MISFIT = 0.5, 0.2
_MIRRORED = (
    "every bearing is mirrored: I and Q are swapped, or else the channels are in reverse order, or "
    "the emitter's angle has the wrong sign"
)


def _by_nulls(rig: Rig) -> Sources:
    """For each bit of a channel's number, null the subarrays that have it and see which fade."""
    aim, numbers = rig.aim(), np.arange(rig.info.array.channels)
    bits = range((len(numbers) - 1).bit_length())
    nulled = [0 * numbers, 0 * numbers + 1, *(numbers >> bit & 1 for bit in bits)]
    full, faded, *patterns = (
        decibels(rig.powers_with(aim + rig.nulls(channels))) for channels in rig.steps(nulled)
    )
    # Crosstalk fills a null, so a channel need not fade all the way.
    line = full - np.minimum((full - faded) / 2, _CONTRAST_DB)
    found = sum((patterns[bit] < line) << bit for bit in bits)
    return np.where(np.abs(full - faded) > _CONTRAST_DB, found, _UNKNOWN)


def _by_routing(rig: Rig) -> Sources:
    """Feed the tone to one channel's antennas at a time."""
    levels = []
    for channel in rig.steps(range(rig.info.array.channels)):
        rig.board.set_test_tone(True, channel)
        levels.append(decibels(rig.powers()))
    contrast = np.ptp(levels, axis=0)
    return np.where(contrast > _CONTRAST_DB, np.argmax(levels, axis=0), _UNKNOWN)


def _by_geometry(rig: Rig, outcome: Outcome) -> Sources:
    """Match what each channel makes of the emitter with what each should."""
    if rig.uses_tone or rig.gains is None:
        raise CannotRun(
            "without shifters or a test tone for each channel, this needs an emitter that "
            "reaches every channel: describe one in a --bench file"
        )
    expected, gains = rig.response(rig.board.array), rig.gains / gains_of(rig.found_array)
    limit = _COLLOCATED_MISFIT if rig.info.array.collocated else _SPREAD_MISFIT
    sources = np.arange(len(gains))
    for run in rig.info.apertures:
        # The gain that most channels share is the one nearest to all the others.
        common = gains[run][np.argmin(np.abs(gains[run, None] - gains[run]).sum(axis=1))]
        seen = gains[run] * expected[run] / (common or 1)
        misfit = np.abs(seen[:, None] - expected[run]) / np.maximum(np.abs(expected[run]), 1e-6)
        nearest = np.where(misfit.min(axis=1) < limit, run.start + misfit.argmin(axis=1), _UNKNOWN)
        sources[run] = np.where(misfit.diagonal() < limit, sources[run], nearest)
    wrong = set(np.flatnonzero(sources != np.arange(len(gains))).tolist()) - rig.deaf
    if wrong and rig.found_array.calibration is None:
        raise CannotRun(
            f"{channel_list(wrong)} may be miswired or merely uncalibrated: load a calibration"
        )
    if wrong and _mirrored(rig, rig.gains * expected, expected, limit):
        outcome.findings.append(Finding(_MIRRORED, tuple(sorted(wrong))))
    elif not wrong:
        outcome.notes += _lookalikes(expected, 1.4 * limit)
    return sources


def _mirrored(rig: Rig, raw: Complexes, expected: Complexes, limit: float) -> bool:
    """Whether the conjugate of what the channels give is what they should."""
    seen = raw.conj() / gains_of(rig.found_array)
    misfits = []
    for run in rig.info.apertures:
        fitted = (
            expected[run] * (expected[run].conj() @ seen[run]) / np.sum(np.abs(expected[run]) ** 2)
        )
        misfits.append(np.linalg.norm(seen[run] - fitted) / np.linalg.norm(seen[run]))
    return bool(max(misfits) < limit / 2)


def _lookalikes(expected: Complexes, apart: float) -> list[str]:
    weaker = np.minimum.outer(np.abs(expected), np.abs(expected))
    alike = np.triu(np.abs(expected[:, None] - expected) < apart * weaker, 1)
    pairs = [f"{first} and {second}" for first, second in np.argwhere(alike)]
    shown = ", or ".join(pairs[:3]) + f", or {len(pairs) - 3} more pairs" * (len(pairs) > 3)
    text = f"a swap of channels {shown} was not tested: the emitter looks alike to them, so move it"
    return [text] * bool(pairs)


def _findings(sources: Sources, deaf: set[int]) -> list[Finding]:
    findings = []
    for channel, source in enumerate(sources.tolist()):
        if source == channel or channel in deaf:
            continue
        if not 0 <= source < len(sources):
            text = f"channel {channel} cannot be traced to any antennas"
            findings.append(Finding(text, (channel,)))
        elif sources[source] != channel:
            text = f"channel {channel} carries the antennas of channel {source}"
            findings.append(Finding(text, (channel, source)))
        elif channel < source:
            text = f"channel {channel} and channel {source} are swapped"
            findings.append(Finding(text, (channel, source)))
    return findings


def check(rig: Rig) -> Outcome:
    rig.stimulate()
    outcome = Outcome("")
    if rig.can_null:
        how, sources = "by nulling their subarrays", _by_nulls(rig)
    elif rig.uses_tone and rig.info.routes_test_tone:
        how, sources = "with the test tone", _by_routing(rig)
    else:
        how, sources = "by the emitter's wavefront", _by_geometry(rig, outcome)
    if (sources == _UNKNOWN).all():
        raise CannotRun(f"no channel can be traced {how}: is the stimulus strong enough?")
    outcome.findings = outcome.findings or _findings(sources, rig.deaf)
    traced = [finding for finding in outcome.findings if len(finding.channels) > 1]
    rig.miswired = {channel for finding in traced for channel in finding.channels}
    outcome.summary = f"{len(sources) - len(rig.deaf)} channels traced {how}"
    outcome.measured["sources"] = sources.tolist()
    if rig.deaf:
        outcome.untested = f"no signal to trace on {channel_list(rig.deaf)}"
    elif not outcome.findings:
        crosstalk.check(rig, outcome)
    return outcome

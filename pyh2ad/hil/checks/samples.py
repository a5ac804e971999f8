"""The samples themselves: their coding, DC, the balance of I and Q, their sense and their timing.

A fault here would mislead the checks that follow, so they then do not run.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.base.words import channel_list
from pyh2ad.board.records import Samples
from pyh2ad.hil import sense
from pyh2ad.hil.checks import skew
from pyh2ad.hil.outcome import Finding, Outcome
from pyh2ad.hil.rig import Rig, complex_samples

_NOISE_MARGIN = 3.5  # standard errors
_CONJUGATE = "I and Q are swapped, or Q is inverted, which mirrors every bearing"


def _about(channels: NDArray[np.bool_], text: str) -> Iterator[Finding]:
    if numbers := tuple(np.flatnonzero(channels).tolist()):
        yield Finding(f"{channel_list(numbers)}: {text}", numbers)


def _coding(rig: Rig, x: Samples) -> Iterator[Finding]:
    """`x` is (blocks, channels, snapshots, 2)."""
    rows = x.swapaxes(0, 1).reshape(x.shape[1], -1).astype(np.int32)
    flipped = np.where(rows < 0, rows + 2**15, rows - 2**15)
    railed = np.mean(np.abs(rows) >= rig.info.full_scale, axis=1) > 0.5
    wraps = (np.abs(flipped).mean(axis=1) < np.abs(rows).mean(axis=1) / 3) & ~railed
    middle = rows.mean(axis=1) / rig.info.full_scale
    unsigned = (rows.min(axis=1) >= 0) & (np.abs(middle - np.rint(2 * middle).clip(1) / 2) < 0.05)
    if (wraps | unsigned).any():
        yield from _about(wraps | unsigned, "the samples are offset binary: subtract mid-scale")
    elif x.any() and (x == x[:, :, :1]).all():
        yield Finding("the samples never change: the ADC's clock has stopped")
    elif x.any() and (x == x[:1]).all():
        yield Finding("every capture gives the same block: check the DMA and the data cache")


def _beyond(terms: Complexes, limit: float) -> tuple[NDArray[np.bool_], Complexes]:
    """Each channel's mean of (blocks, channels, snapshots) terms, and whether that clearly passes
    the limit. An emitter's own share differs from block to block, and so counts as noise."""
    mean, blocks = terms.mean(axis=(0, 2)), len(terms)
    within = terms.var(axis=2).mean(axis=0) / terms.shape[2]
    between = terms.mean(axis=2).var(axis=0, ddof=1)
    error = np.sqrt(np.maximum(within, between) / (2 * blocks))
    return np.abs(mean) > limit + _NOISE_MARGIN * error, mean


def _imbalance(circularity: Reals) -> Reals:
    """|E z²| / E |z|² as the ratio of the gains that gives it, in dB."""
    share = np.minimum(circularity, 0.9999)
    return np.asarray(10 * np.log10((1 + share) / (1 - share)))


def _offsets(rig: Rig, z: Complexes) -> tuple[list[Finding], Reals]:
    large, mean = _beyond(z / rig.info.full_scale, rig.tolerances.dc_share)
    share = np.maximum(np.abs(mean.real), np.abs(mean.imag))
    return list(_about(large, f"a DC offset of up to {share.max():.1%} of full scale")), share


def _balance(rig: Rig, z: Complexes) -> tuple[list[Finding], Reals]:
    power = np.maximum(np.mean(np.abs(z) ** 2, axis=(0, 2)), 1e-9)
    limit = np.tanh(rig.tolerances.iq_db * np.log(10) / 20)
    uneven, mean = _beyond(z**2 / power[:, None], limit)
    levels = _imbalance(np.abs(mean))
    text = f"an I/Q imbalance of up to {levels.max():.1f} dB, in gain or in phase"
    return list(_about(uneven, text)), levels


def _sense(rig: Rig, z: Complexes, outcome: Outcome) -> None:
    declared = rig.info.tone_frequency if rig.uses_tone else None
    if declared is not None:
        turning = skew.rotation(z).imag * np.sign(declared)
        wrong = turning < -abs(np.sin(2 * np.pi * declared)) / 4
        outcome.findings += _about(wrong, f"the test tone turns the wrong way: {_CONJUGATE}")
    elif rig.uses_tone:
        outcome.notes.append("a swap of I and Q was not tested: declare the board's tone_frequency")
    if outcome.findings or not rig.info.shifter_bits:
        return
    found = sense.measure(rig)
    if found.turns_backward and (declared is not None or found.points_backward):
        rig.reversed_shifters = sense.REVERSED
    elif found.turns_backward and found.points_backward is None:
        rig.reversed_shifters = f"{sense.REVERSED}; or else {_CONJUGATE}"
    elif found.turns_backward:
        outcome.findings.append(Finding(_CONJUGATE))
    elif found.points_backward and not rig.uses_tone:
        text = "the emitter is stronger at the mirror image of its angle: check that angle's sign"
        outcome.findings.append(Finding(f"{text}, and the order of the antennas"))


def _examine(rig: Rig) -> Outcome:
    rig.stimulate(ranged=False)
    silent = rig.silence()
    x = rig.samples()
    if findings := list(_coding(rig, x)):
        return Outcome("", findings)
    quiet = complex_samples(x)
    findings, dc = _offsets(rig, quiet)
    gain_db = rig.board.gain_db
    rig.stimulate()
    z = complex_samples(rig.samples()) if silent or gain_db != rig.board.gain_db else quiet
    z = z - z.mean(axis=(0, 2), keepdims=True)
    uneven, iq_db = _balance(rig, z)
    outcome = Outcome(
        f"DC {dc.max():.2%} of full scale, I and Q within {iq_db.max():.1f} dB",
        findings + uneven,
        {"dc_share": dc.tolist(), "iq_db": iq_db.tolist()},
    )
    _sense(rig, z, outcome)
    if not outcome.findings:
        skew.check(rig, z, outcome)
    return outcome


def check(rig: Rig) -> Outcome:
    outcome = _examine(rig)
    if outcome.findings or rig.reversed_shifters:
        rig.unfit = f"first mend what {'samples' if outcome.findings else 'shifters'} found"
    return outcome

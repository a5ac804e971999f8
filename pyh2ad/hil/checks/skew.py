"""Channels that are whole samples apart. On one tone that is only a phase, as of a longer cable."""

from collections.abc import Iterator

import numpy as np

from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.base.words import counted
from pyh2ad.hil.outcome import Finding, Outcome
from pyh2ad.hil.rig import Rig, complex_samples

_NOISE_MARGIN = 4.0  # standard errors
_MOST_SKEW = 0.5  # samples
_MOST_LAG = 16
# A signal is wide if it keeps less than this correlation from one sample to the next.
_WIDE = 0.9


def rotation(z: Complexes) -> Complexes:
    """Each channel's correlation with its last sample, from (blocks, channels, snapshots)."""
    power = np.maximum(np.mean(np.abs(z) ** 2, axis=(0, 2)), 1e-9)
    return np.asarray(np.mean(z[..., 1:] * z[..., :-1].conj(), axis=(0, 2)) / power)


def _references(rig: Rig, z: Complexes) -> list[int]:
    power = np.mean(np.abs(z) ** 2, axis=(0, 2))
    return [run.start + int(np.argmax(power[run])) for run in rig.info.apertures]


def _against(rig: Rig, references: list[int], repeats: int) -> tuple[Complexes, Reals]:
    """Each channel's product with its reference, and the variance of that one's phase."""
    power, product = rig.correlate(references, repeats)
    both = np.maximum(power * rig.spread(power[references]), 1e-9)
    coherence = np.clip(np.abs(product) ** 2 / both, 1e-9, 1)
    return product, (1 / coherence - 1) / (2 * repeats * rig.snapshots)


def _by_tones(rig: Rig, z: Complexes) -> Reals | None:
    references, repeats = _references(rig, z), -(-2048 // rig.snapshots)
    first, first_variance = _against(rig, references, repeats)
    rig.board.tune_test_tone(True)
    try:
        second, second_variance = _against(rig, references, repeats)
        other = complex_samples(rig.samples(blocks=2))
    finally:
        rig.board.tune_test_tone(False)
    moved = rotation(other - other.mean(axis=(0, 2), keepdims=True)).sum()
    step = float(np.angle(moved * rotation(z).sum().conj()))
    error = np.sqrt(first_variance + second_variance) / max(abs(step), 1e-9)
    sure = _NOISE_MARGIN * error < _MOST_SKEW
    if np.count_nonzero(sure) <= len(references):
        return None
    return np.where(sure, -np.angle(second * first.conj()) / step, np.nan)


def _by_correlation(rig: Rig, z: Complexes) -> Reals | None:
    references, count = _references(rig, z), z.shape[2]
    if np.abs(rotation(z)[references]).min() > _WIDE:
        return None
    spectra = np.fft.fft(z, 2 * count)
    lags = np.arange(-(most := min(_MOST_LAG, count // 4)), most + 1)
    crossed = np.fft.ifft((spectra * spectra[:, rig.spread(references)].conj()).sum(axis=0))
    power = np.sum(np.abs(z) ** 2, axis=(0, 2))
    both = np.maximum(power * rig.spread(power[references]), 1)
    alike = np.abs(crossed[:, lags]) / np.sqrt(both)[:, None]
    noise = _NOISE_MARGIN / np.sqrt(len(z) * count)
    # A narrow signal in noise is as alike at every lag.
    sure = alike.max(axis=1) > np.median(alike, axis=1) + noise
    if np.count_nonzero(sure) <= len(references):
        return None
    return np.where(sure, lags[alike.argmax(axis=1)], np.nan)


def _findings(rig: Rig, late: Reals) -> Iterator[Finding]:
    for run in rig.info.apertures:
        known = run.start + np.flatnonzero(np.isfinite(late[run]))
        if len(known) < 2:
            continue
        apart = late[known] - np.quantile(late[known], 0.5, method="lower")
        usual = int(known[np.abs(apart).argmin()])
        for channel, by in zip(known.tolist(), apart.tolist(), strict=True):
            if abs(by) > _MOST_SKEW:
                count = max(round(abs(by)), 1)
                way = f"{counted(count, 'sample')} {'behind' if by > 0 else 'ahead of'}"
                text = f"channel {channel} has a skew: it is {way} channel {usual}"
                yield Finding(text, (channel, usual) if len(known) == 2 else (channel,))


def check(rig: Rig, z: Complexes, outcome: Outcome) -> None:
    """`z` is of the stimulus, which is on."""
    if not rig.uses_tone:
        late = _by_correlation(rig, z)
    else:
        late = _by_tones(rig, z) if rig.info.has_second_tone else None
    if late is None:
        need = "a second frequency of the test tone, or an emitter that is wide and strong"
        outcome.notes.append(f"skew was not tested: it needs {need}")
    else:
        outcome.findings += _findings(rig, late)
        outcome.measured["skew_samples"] = np.where(np.isnan(late), None, late).tolist()  # type: ignore[call-overload]

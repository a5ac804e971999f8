"""What was heard of a source: its band, its time, its cells and which bearings are its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyh2ad._core import Result
from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.sensors.sensor import Sensor

_OUTSIDE = 0.005
"""The share of the power on each side of the occupied band, as the ITU defines it."""
_STANDS_OUT = 4.0
"""Standard errors of a bin's power."""
_TONE_BINS = 5
_VALLEY = 0.03
"""Of the lower of two peaks. A sidelobe's null is that deep over an eighth of its width."""
_NULL_WIDTH = 0.25
_COMB = 3
"""So many valleys are between the lines, or the sidelobes, of one signal."""
_ENOUGH_ALONE = 0.2
"""If this share of a source's power lies in cells with no other source, only those are used."""
_UNSTEADY = 0.15
_SPENT = 0.003
"""A unit vector with less than this squared length left lay in the span taken out of it."""
_SAME = 0.995
"""A response this much like the signature of a source that covers it is that source's."""
_LIKE = 0.7
"""A response this much like a neighbour's signature may be that neighbour's."""


@dataclass(frozen=True)
class Part:
    """One transmission's cells, summed. Places in frequency are in bins."""

    start: float
    end: float
    middle: float
    width: float
    centroid: float
    covariance: Complexes
    frames: float
    """Times bins, and fewer by Kish's formula where their noise is uneven."""
    unsteady: bool
    """That leaves few of them, as it does of a crack of noise."""
    clipped: float

    @property
    def tone(self) -> bool:
        return self.width < _TONE_BINS


@dataclass(frozen=True)
class Heard:
    """What the follower has of a source. The arrays have one row a bin, and a second axis for the
    cells that it has alone and those that it shares."""

    label: int
    bins: NDArray[np.int32]
    times: Reals
    """The first and last at which each bin was heard."""
    totals: Reals
    """Frames, power, noise, its variance and clipped frames, along a further first axis."""
    covariances: Complexes
    signature: list[complex]
    companions: list[list[complex]]
    """The signatures of the sources in or beside its cells."""
    companion_snrs: list[float]
    covered: list[bool]
    """By each companion: that was there first, and has all of its band."""
    sweeps: bool
    """No bin was among its strongest throughout."""
    continues: bool

    def parts(self) -> list[Part]:
        """Transmitters on one mast have one signature, so only a valley between them parts them."""
        _, power, _, variance, _ = self.totals.sum(axis=2)
        floor = _STANDS_OUT * np.sqrt(variance)
        energy = np.where((self.times[:, 0] <= self.times[:, 1]) & (power > floor), power, 0)
        if not energy.any():
            return []
        # A bin that it lacks may have been hidden by another source.
        spectrum = np.interp(
            np.arange(self.bins[0], self.bins[-1] + 1), self.bins, np.maximum(energy, floor)
        )
        valleys = _valleys(spectrum)
        places = np.searchsorted(valleys, self.bins - self.bins[0])
        humps = [np.where(places == place, energy, 0) for place in np.unique(places[energy > 0])]
        # A chirp that did not finish its sweep has a valley too.
        return list(map(self._part, [energy] if self.sweeps else humps))

    def _part(self, energy: Reals) -> Part:
        shares = np.cumsum(energy) / energy.sum()
        ends = np.searchsorted(shares, [_OUTSIDE, 1 - _OUTSIDE])
        beyond = (shares[ends] - [_OUTSIDE, 1 - _OUTSIDE]) * energy.sum() / energy[ends]
        low, high = self.bins[ends] + 0.5 - beyond
        band = slice(ends[0], ends[1] + 1)
        frames, power, noise, variance, clipped = self.totals[:, band]
        used = slice(1 if power[:, 0].sum() > _ENOUGH_ALONE * power.sum() else 2)
        weights = np.maximum(power[:, used].sum(axis=1), 0)
        centroid = float(np.average(self.bins[band], weights=weights))
        times = self.times[band][energy[band] > 0]
        covariance = self.covariances[band, used].sum(axis=(0, 1))
        spread, total = variance[:, used].sum(), float(frames[:, used].sum())
        counted = float(noise[:, used].sum() ** 2 / spread) if spread else total
        return Part(
            float(times[:, 0].min()),
            float(times[:, 1].max()),
            centroid if high - low < _TONE_BINS else (low + high) / 2,
            high - low,
            centroid,
            covariance.reshape(2 * (round(len(covariance) ** 0.5),)),
            counted,
            counted < _UNSTEADY * total,
            float(clipped.sum() / frames.sum()),
        )

    def own(self, result: Result, array: Sensor, whitener: Complexes) -> NDArray[np.bool_]:
        """Which bearings are this source's. Others are of neighbours that reach into its cells, and
        have rows of their own. It has none if it was only a flaw in a neighbour's signal.

        The likest signature and response are paired first, and taken out of all the others: a
        source that was never alone may have any amount of its neighbour in its signature."""
        kept = np.ones(result.count, dtype=bool)
        if not (self.companions and result.count):
            return kept
        responses = whitener @ _responses(array, result)
        responses /= np.linalg.norm(responses, axis=0)
        signatures = np.transpose([self.signature, *self.companions])
        covering = signatures[:, 1:][:, self.covered].conj().T
        repeated = (np.abs(covering @ responses) ** 2 > _SAME).any(axis=0)
        served = False
        # A neighbour cannot be stronger here than in its own cells.
        able = np.array([np.inf, *self.companion_snrs])[:, None] > 10 ** (result.snr_db / 10) / 2
        power = self.totals[1].sum(axis=0)
        for left in range(result.count, 0, -1):
            if left == 1 and not served and power[1] < _ENOUGH_ALONE * power.sum():
                break
            lengths = [(np.abs(each) ** 2).sum(axis=0) for each in (signatures, responses)]
            # What is left of a vector that has been paired is no direction.
            lengths = [np.where(each > _SPENT, each, np.inf) for each in lengths]
            likeness = able * np.abs(signatures.conj().T @ responses) ** 2 / np.outer(*lengths)
            owner, bearing = np.unravel_index(likeness.argmax(), likeness.shape)
            if likeness[owner, bearing] < _LIKE:
                break
            served, kept[bearing] = served or owner == 0, owner == 0
            paired = responses[:, [bearing]] / np.sqrt(lengths[1][bearing])
            signatures[:, owner] = 0
            signatures = signatures - paired @ (paired.conj().T @ signatures)
            responses = responses - paired @ (paired.conj().T @ responses)
        return np.asarray(kept & ~repeated)


def _valleys(spectrum: Reals) -> list[int]:
    """The places of those that are deep, and wider than the nulls between sidelobes."""
    left, right = np.maximum.accumulate(spectrum), np.maximum.accumulate(spectrum[::-1])[::-1]
    deep = spectrum < _VALLEY * np.minimum(left, right)
    edges = np.flatnonzero(np.diff(deep)) + 1
    if len(edges) >= 2 * _COMB:
        return []
    found = []
    for index in range(0, len(edges), 2):
        first, end = edges[index : index + 2]
        before, after = [0, *edges][index], [*edges, len(spectrum)][index + 2]
        humps = spectrum[before:first], spectrum[end:after]
        width = min(np.count_nonzero(hump > _VALLEY * hump.max()) for hump in humps)
        if end - first > max(_NULL_WIDTH * width, 1):
            found.append(int(first + spectrum[first:end].argmin()))
    return found


def _responses(array: Sensor, result: Result) -> Complexes:
    given: list[Any] = [result.angles, *[result.polarization] * array.polarized]
    gains = 1.0 if array.calibration is None else np.array(array.calibration.gains)[:, None]
    return np.asarray(gains * array.steering(*given))

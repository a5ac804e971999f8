"""Recordings as a table of responses, with one for each direction."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.calibration.fit import MOST_MISFIT, Disagreement, Measurement
from pyh2ad.calibration.regression import Samples, powers
from pyh2ad.sensors.general import Array
from pyh2ad.sensors.sphere import directions_of, unit_vectors


def distinct(measurements: Sequence[Measurement]) -> list[list[Measurement]]:
    """Grouped by direction and phase code, since a repeat would predict one that is left out."""
    groups: dict[bytes, list[Measurement]] = {}
    for each in measurements:
        toward = () if each.direction is None else unit_vectors(np.append(each.direction, 0)[:2])
        key = np.round(np.append(each.response, toward), 6) + 0
        groups.setdefault(key.tobytes(), []).append(each)
    return list(groups.values())


class Sweep(NamedTuple):
    names: list[str]
    pairs: Reals
    """(directions, 2) azimuths and elevations."""
    samples: Samples
    """With the gains divided out."""
    level: float
    """The rms of the described responses, which is the samples' unit."""

    @classmethod
    def of(
        cls, groups: Sequence[Sequence[Measurement]], gains: Complexes, array: Array | None = None
    ) -> Self:
        """With an `array`, the phase reference is its middle. Without, there are no `pairs`."""
        described = np.array([group[0].response for group in groups]).T
        pairs = np.zeros((len(groups), 2))
        if array is not None:
            directions = np.array([group[0].direction for group in groups])
            pairs = array.field_of_view.pairs(directions)
            described = array.centred_steering(directions.reshape(-1, *array.direction_shape))
        level = float(np.sqrt(np.mean(np.abs(described) ** 2)))
        described = described / level
        measured, noise = (
            np.array(part).T for part in zip(*(_mean(g, gains) for g in groups), strict=True)
        )
        turns = np.exp(1j * np.angle(np.sum(measured.conj() * described, axis=0)))
        size = powers(described)
        samples = Samples(described, measured * turns * np.sqrt(size), noise * size)
        return cls([group[0].name for group in groups], pairs, samples, level)

    def spread(self, count: int) -> Self:
        """At most `count` of its directions, from all parts of it."""
        if count >= len(self.names):
            return self
        # A plain stride could take one azimuth of every ring.
        kept = np.argsort(np.arange(len(self.names)) * np.sqrt(2.0) % 1)[:count]
        described, measured, noise = self.samples
        samples = Samples(described[:, kept], measured[:, kept], noise[:, kept])
        return type(self)([self.names[i] for i in kept], self.pairs[kept], samples, self.level)

    def between(self) -> Reals:
        """The directions halfway from each to its nearest."""
        units = unit_vectors(self.pairs)
        nearest = (units @ units.T - 3 * np.eye(len(units))).argmax(axis=1)
        middles = units + units[nearest]
        return directions_of(middles / np.linalg.norm(middles, axis=1, keepdims=True))


def _mean(repeats: Sequence[Measurement], gains: Complexes) -> tuple[Complexes, Reals]:
    """The response that they share, at unit length, and its variance."""
    rows: Complexes = np.array([m.signal[0] / gains for m in repeats]).T
    noise = np.array([m.signal[1] / m.snapshots / np.abs(gains) ** 2 for m in repeats]).T
    rows, noise = rows / np.sqrt(powers(rows)), noise / powers(rows)
    weights = 1 / noise.sum(axis=0)
    shared = rows.conj().T @ np.linalg.svd(rows * np.sqrt(weights), full_matrices=False)[0][:, 0]
    missed = 1 - np.abs(shared) ** 2 - 4 / weights
    if missed.max() > MOST_MISFIT:
        raise Disagreement(repeats[int(missed.argmax())].name)
    weights /= weights.sum()
    return rows @ (weights * np.exp(1j * np.angle(shared))), noise @ weights**2

"""Recordings as a table of responses, with one for each direction."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.calibration.fit import Disagreement, Measurement
from pyh2ad.calibration.regression import Samples, powers, unit
from pyh2ad.sensors.general import Array
from pyh2ad.sensors.sphere import directions_of, scattered, unit_vectors

_UNLIKE = 0.1
"""The sine of the angle between responses: about a twentieth of a beam."""
_MOST_DRIFT = 0.02
"""The share of a response's energy by which repeats of one direction may differ."""


def distinct(measurements: Sequence[Measurement]) -> list[list[Measurement]]:
    """Grouped by direction and phase code, since a repeat would predict one that is left out."""
    groups: dict[bytes, list[Measurement]] = {}
    for each in measurements:
        toward = () if each.direction is None else unit_vectors(np.append(each.direction, 0)[:2])
        key = np.round(np.append(each.response, toward), 6) + 0
        groups.setdefault(key.tobytes(), []).append(each)
    return list(groups.values())


def told_apart(groups: Sequence[Sequence[Measurement]], most: int) -> int:
    """How many of their responses are clearly unlike each other, up to `most`."""
    left = unit(np.array([group[0].response for group in groups]).T)
    for count in range(most):
        if not left.size:
            return count
        left = left[:, 1:][:, 1 - np.abs(left[:, 0].conj() @ left[:, 1:]) ** 2 > _UNLIKE**2]
    return most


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
        kept = np.argsort(scattered(len(self.names)))[:count]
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
    rows, noise = unit(rows), noise / powers(rows)
    weights = 1 / noise.sum(axis=0)
    shared = rows.conj().T @ np.linalg.svd(rows * np.sqrt(weights), full_matrices=False)[0][:, 0]
    missed = 1 - np.abs(shared) ** 2 - 4 / weights
    if missed.max() > _MOST_DRIFT:
        raise Disagreement(repeats[int(missed.argmax())].name)
    weights /= weights.sum()
    return rows @ (weights * np.exp(1j * np.angle(shared))), noise @ weights**2

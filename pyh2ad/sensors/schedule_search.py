"""The search for a schedule of codes that places a source finely, and hears no two alike."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.base.draws import Draws
from pyh2ad.sensors.general import Array

_MOST_TRIES = 12_000
_BUDGET = 1.5e9
"""Products in the whole search, so that any array takes a few seconds at most."""
_OTHER_PEAK = 0.3
"""Directions whose antennas' signals share less of their energy than this are on other peaks."""
_SAFE_MISFIT = 0.1
"""The share of a source that every other peak should leave unexplained: 9 times what ordinary
hardware's errors leave."""
_MOST_DIRECTIONS = 384


class Scene(NamedTuple):
    """What the antennas hear of directions all over the view."""

    hears: Complexes
    """(1 + axes, antennas, directions): the signals, then their slopes along each angle."""
    weights: Reals
    """How much each direction's variance counts."""


def scene_of(array: Array) -> Scene:
    places = array._centred_places()
    beams = (2 * array.size + 1) ** len(array.axes)
    toward = array.field_of_view.spread(int(np.clip(5 * beams, 48, _MOST_DIRECTIONS)))
    east = np.cross((0, 0, 1), toward) + np.array([1e-9, 0, 0])
    east /= np.linalg.norm(east, axis=1, keepdims=True)
    tangents = np.array([east, np.cross(toward, east)][: len(array.axes)])
    rates = 2 * np.pi * places @ tangents.swapaxes(1, 2)
    signals = np.exp(2j * np.pi * places @ toward.T)
    # Past 60° from broadside a flat array's beams widen fast, and few users look there.
    facing = np.square(rates).sum(axis=1).min(axis=0)
    facing = np.sqrt(facing / facing.max()) + 1e-9
    weights = np.where(facing >= 0.48, 1 / facing, 1.5 * facing**2)
    return Scene(np.concatenate([signals[None], 1j * rates * signals]), weights)


class _Look(NamedTuple):
    """One look's part in the sums that judge a schedule. A source has 0 dB."""

    information: Reals
    """(axes, directions), of the angles."""
    shared: Reals
    """(axes, directions): that which each angle has in common with the source's power."""
    power: Reals
    gain: Reals
    alike: Reals
    """For each pair of directions: the energy of one that the other could explain."""


def _total(looks: list[_Look]) -> _Look:
    return _Look(*(reduce(np.add, parts) for parts in zip(*looks, strict=True)))


class _Search:
    def __init__(self, scene: Scene, combiners: list[Complexes], apertures: tuple[slice, ...]):
        self.scene, self.apertures = scene, apertures
        self.combiners = [w / np.linalg.norm(w, axis=1, keepdims=True) for w in combiners]
        signals = scene.hears[0]
        self.others = np.abs(signals.conj().T @ signals) ** 2 < _OTHER_PEAK * len(signals) ** 2
        # With one channel only the looks' levels tell, and they must be compared as a whole.
        self.by_levels = all(part.stop - part.start == 1 for part in apertures)

    def look(self, index: int, turns: Reals) -> _Look:
        heard = self.combiners[index] * np.exp(-2j * np.pi * turns) @ self.scene.hears
        parts = [self._aperture(heard[0, part], heard[1:, part]) for part in self.apertures]
        return _total(parts)

    def _aperture(self, a: Complexes, slopes: Complexes) -> _Look:
        gain = (a.real**2 + a.imag**2).sum(axis=0) + 1e-12
        along = (a.conj() * slopes).sum(axis=1)
        across = gain * (slopes.real**2 + slopes.imag**2).sum(axis=1) - np.abs(along) ** 2
        rise, share = 2 * along.real / (1 + gain), gain / (1 + gain)
        overlap = np.abs(a.conj().T @ a)
        alike = overlap if self.by_levels else overlap * overlap / gain
        return _Look(2 * across / (1 + gain) + rise**2, rise * share, share**2, gain, alike)

    def cost(self, sums: _Look) -> float:
        """The log of the mean variance, and a price for aliases."""
        information = np.maximum(sums.information - sums.shared**2 / sums.power, 1e-12)
        if self.by_levels:
            likeness = sums.alike**2 / np.outer(sums.gain, sums.gain)
        else:
            likeness = sums.alike / sums.gain[:, None]
        danger = np.square(np.square(_SAFE_MISFIT / (1 + 1e-3 - likeness[self.others])))
        aliases = np.log1p(danger.sum() / len(sums.gain))
        return float(np.log((self.scene.weights / information).mean()) + 0.5 * aliases)


def search_steps(
    scene: Scene, combiners: list[Complexes], apertures: tuple[slice, ...], levels: int
) -> NDArray[np.int_]:
    """Each shifter's step, of `levels` in a turn, in each look. It anneals: a move turns one
    shifter, or steers one channel at some direction."""
    search = _Search(scene, combiners, apertures)
    channels, antennas = combiners[0].shape
    directions = len(scene.weights)
    work = directions * (channels * (scene.hears.shape[0] * antennas + directions) + 8 * directions)
    tries = int(min(_MOST_TRIES, _BUDGET / work))
    draws = Draws().uniform(len(combiners) * antennas + 5 * tries)
    steps = (draws[5 * tries :].reshape(-1, antennas) * levels).astype(int)
    looks = [search.look(index, row / levels) for index, row in enumerate(steps)]
    sums = _total(looks)
    cost = search.cost(sums)
    for done, (which, antenna, size, kind, luck) in enumerate(draws[: 5 * tries].reshape(-1, 5)):
        index, antenna, left = int(which * len(looks)), int(antenna * antennas), 1 - done / tries
        row = steps[index].copy()
        if kind < 0.15 * left:
            fed = combiners[index][np.abs(combiners[index][:, antenna]).argmax()] != 0
            toward = np.angle(scene.hears[0, fed, int(size * directions)]) / (2 * np.pi)
            row[fed] = np.rint(toward * levels)
        else:
            reach = max(levels * (0.05 + 0.45 * left**2), 1)
            row[antenna] += int(np.copysign(np.ceil(abs(2 * size - 1) * reach), size - 0.5))
        look = search.look(index, row / levels)
        trial = _Look(
            *(s - old + new for s, old, new in zip(sums, looks[index], look, strict=True))
        )
        warmth = 0.3 * left**3 / (len(looks) * antennas)
        if (lower := search.cost(trial)) < cost - warmth * np.log(luck + 1e-300) - 1e-9:
            steps[index], looks[index], sums, cost = row, look, trial, lower
    return np.asarray(steps % levels)

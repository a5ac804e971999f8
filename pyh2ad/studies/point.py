"""One point of a sweep: its scenes, its blocks and its bound."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyh2ad.base.checks import Reals
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.simulation import Flaws, random_polarization, scene_uniform, simulate
from pyh2ad.studies.limits import arc_bounds
from pyh2ad.vector import random_scenes

GROUP = 50
"""Random scenes are drawn this many at a time, so work is shared out in multiples of it."""


class TrueScenes(NamedTuple):
    angles: Reals
    snr_db: Reals
    polarization: Reals | None


@dataclass(frozen=True)
class Point:
    labels: dict[str, Any]
    """Its value on each axis, as the results show it."""
    array: Sensor
    flaws: Flaws | None
    snr_db: float
    snapshots: int
    sources: int
    angles: Reals | None
    """None for random ones."""
    signal: str
    correlation: float
    view: Reals
    separation: float
    power_spread_db: float
    polarization: Reals | None
    seed: int

    def truth(self, first: int, trials: int) -> TrueScenes:
        """The scenes of these trials, from a multiple of GROUP. Every point has the same seed, so
        curves differ by their settings and not by their luck."""
        uniform = scene_uniform(2 * self.sources, self.seed, trials, first)
        offsets = self.power_spread_db * (2 * uniform[:, : self.sources] - 1)
        offsets[:, 0] = 0
        if self.angles is not None:
            angles = np.broadcast_to(self.angles, (trials, *self.angles.shape))
        elif self.all_around:
            angles = self._ring_angles(uniform[:, self.sources :])
        elif len(self.array.axes) == 1:
            angles = self._line_angles(uniform[:, self.sources :])
        else:
            angles = self._directions(first, trials)
        return TrueScenes(angles, self.snr_db + offsets, self._polarization(first, trials))

    def _line_angles(self, uniform: Reals) -> Reals:
        """Uniform over the scenes that keep the separation: shrink the view, then open the gaps."""
        lowest, highest = self.view
        room = highest - lowest - self.separation * (self.sources - 1)
        rank = uniform.argsort(axis=1).argsort(axis=1)
        return np.asarray(lowest + room * uniform + self.separation * rank)

    @property
    def all_around(self) -> bool:
        """Whether random sources lie on a whole circle, where the last is beside the first."""
        return self.view.ndim == 1 and bool(np.ptp(self.view) >= 360)

    def _ring_angles(self, uniform: Reals) -> Reals:
        """The first lies anywhere, and the others on the rest of the circle as on a line."""
        shares = uniform * (np.arange(self.sources) > 0)
        rank = shares.argsort(axis=1).argsort(axis=1)
        ahead = (360 - self.separation * self.sources) * shares + self.separation * rank
        return np.asarray(self.view[0] + (360 * uniform[:, :1] + ahead) % 360)

    def _directions(self, first: int, trials: int) -> Reals:
        groups = [
            random_scenes(GROUP, self.sources, seed=(self.seed, at), view=self.view.tolist()).angles
            for at in range(first, first + trials, GROUP)
        ]
        return np.concatenate(groups)[:trials]

    def _polarization(self, first: int, trials: int) -> Reals | None:
        if not self.array.polarized:
            return None
        shared = self.array.polarization if self.polarization is None else self.polarization
        if shared is None:
            return random_polarization(self.sources, self.seed, trials, first)
        return np.broadcast_to(shared, (trials, self.sources, 2))

    def blocks(self, truth: TrueScenes, first: int, part: slice) -> NDArray[Any]:
        """The samples of part of `truth`, whose first trial is `first`."""
        return simulate(
            self.array,
            truth.angles[part],
            truth.snr_db[part],
            self.snapshots,
            self.seed,
            first_block=first + part.start,
            flaws=self.flaws,
            signal=self.signal,
            correlation=self.correlation,
            polarization=None if truth.polarization is None else truth.polarization[part],
        )

    @property
    def fixed(self) -> bool:
        """Whether every trial has the same scene."""
        known = not self.array.polarized or not (
            self.polarization is None and self.array.polarization is None
        )
        return self.angles is not None and self.power_spread_db == 0 and known

    def bound_square(self, truth: TrueScenes, trial: int) -> float:
        """The Cramér-Rao bound on one trial's mean squared error, for flawless hardware and
        uncorrelated sources."""
        if self.snr_db == np.inf:
            return 0.0
        angles, snr_db = truth.angles[trial], truth.snr_db[trial]
        options = {} if truth.polarization is None else {"polarization": truth.polarization[trial]}
        return float(
            np.mean(arc_bounds(self.array, angles, snr_db, self.snapshots, **options) ** 2)
        )

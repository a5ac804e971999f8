"""Where the sources of a study's scenes lie."""

from dataclasses import dataclass

import numpy as np

from pyh2ad.base.checks import Reals
from pyh2ad.sensors.sphere import directions_of, unit_vectors
from pyh2ad.vector import random_scenes

GROUP = 50
"""Random scenes are drawn this many at a time, so work is shared out in multiples of it."""


@dataclass(frozen=True)
class Placement:
    angles: Reals | None
    """None for random ones. Of a pair, this is its middle."""
    pair_separation: float | None
    view: Reals
    separation: float
    """The least, between random sources."""

    @property
    def all_around(self) -> bool:
        """Whether random sources lie on a whole circle, where the last is beside the first."""
        return self.view.ndim == 1 and bool(np.ptp(self.view) >= 360)

    def check(self, sources: int) -> None:
        if self.separation * (sources - (not self.all_around)) > np.ptp(self.view):
            raise ValueError(f"{sources} sources at this separation overflow the view")
        random_line = self.angles is None and self.view.ndim == 1
        if random_line and (self.pair_separation or 0) > np.ptp(self.view):
            raise ValueError(f"a pair_separation of {self.pair_separation:g} overflows the view")

    def draw(self, uniform: Reals, seed: int, first: int) -> Reals:
        """From (trials, sources) `uniform` numbers, for trials from a multiple of GROUP."""
        if self.pair_separation is None:
            return self._sources(uniform, seed, first, 0.0)
        half = self.pair_separation / 2
        middle = self._sources(uniform[:, :1], seed, first, half)
        if middle.ndim == 2:
            return np.asarray(middle + np.array([-half, half]))
        # Along the great circle that is level at the middle.
        east = unit_vectors(middle * (1, 0) + (90, 0))
        turns = np.radians([[-half], [half]])
        return directions_of(np.cos(turns) * unit_vectors(middle) + np.sin(turns) * east)

    def _sources(self, uniform: Reals, seed: int, first: int, margin: float) -> Reals:
        trials, sources = uniform.shape
        if self.angles is not None:
            return np.broadcast_to(self.angles, (trials, *self.angles.shape))
        if self.all_around:
            return self._on_a_ring(uniform)
        if self.view.ndim == 1:
            return self._on_a_line(uniform, margin)
        groups = [
            random_scenes(GROUP, sources, seed=(seed, at), view=self.view.tolist()).angles
            for at in range(first, first + trials, GROUP)
        ]
        return np.concatenate(groups)[:trials]

    def _on_a_line(self, uniform: Reals, margin: float) -> Reals:
        """Uniform over the scenes that keep the separation: shrink the view, then open the gaps."""
        lowest, highest = self.view[0] + margin, self.view[1] - margin
        room = highest - lowest - self.separation * (uniform.shape[1] - 1)
        rank = uniform.argsort(axis=1).argsort(axis=1)
        return np.asarray(lowest + room * uniform + self.separation * rank)

    def _on_a_ring(self, uniform: Reals) -> Reals:
        """The first lies anywhere, and the others on the rest of the circle as on a line."""
        sources = uniform.shape[1]
        shares = uniform * (np.arange(sources) > 0)
        rank = shares.argsort(axis=1).argsort(axis=1)
        ahead = (360 - self.separation * sources) * shares + self.separation * rank
        return np.asarray(self.view[0] + (360 * uniform[:, :1] + ahead) % 360)

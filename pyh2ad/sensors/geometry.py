"""The places of an array's antennas, and the shape that they make."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad.base.checks import Reals, real_array
from pyh2ad.sensors.frozen import Frozen

MOST_ANTENNAS = 16_384

_SAME_PLACE = 1e-6
"""In wavelengths."""
_EXACT = 1e-3
"""Antennas within this many wavelengths of a line or a plane are on it: under 1° of phase."""
_FLAT = 0.02
"""An array is flat if it is no thicker than this share of its width. That is a slope of 1°."""


@dataclass(frozen=True, eq=False)
class Geometry(Frozen):
    positions: Reals
    """(antennas, 3), in wavelengths."""

    @classmethod
    def of(cls, positions: ArrayLike) -> Self:
        places = real_array("positions", positions)
        if places.ndim != 2 or places.shape[1] not in (2, 3):
            raise ValueError(
                "positions must be (antennas, 2) or (antennas, 3), with columns x, y and z in "
                f"wavelengths, not shape {places.shape}"
            )
        if len(places) < 2:
            raise ValueError("an array needs at least 2 antennas to find a direction")
        require_few_enough(len(places))
        if np.abs(places).max() > 1e9:
            raise ValueError("positions are in wavelengths, and at most 1e9 in magnitude")
        places = np.pad(places, ((0, 0), (0, 3 - places.shape[1])))
        _require_apart(places)
        return cls(places)

    @cached_property
    def centred(self) -> Reals:
        return np.asarray(self.positions - self.positions.mean(axis=0))

    @cached_property
    def size(self) -> float:
        """Its extent along its longest axis, or its diameter if that is more."""
        furthest = self.centred[np.linalg.norm(self.centred, axis=1).argmax()]
        return float(np.linalg.norm(self.centred - furthest, axis=1).max())

    @cached_property
    def line(self) -> Reals | None:
        """If it is a line, the way in which its angles rise: +y for one along y, or else toward
        its last antenna."""
        axes, extents = _principal(self.centred)
        if extents[1] > min(_EXACT, _FLAT * extents[0]):
            return None
        way = axes[0]
        ahead = way[1] if abs(way[1]) == 1 else (self.centred[-1] - self.centred[0]) @ way
        return np.asarray(way if ahead > 0 else -way)

    def plane(self, horizontal: bool = False) -> tuple[Reals | None, bool]:
        """If it is flat, the normal of its side toward +z, or +x if it stands upright, or else +y;
        and whether it is so flat that both sides sound the same. `horizontal` asks this of its
        shadow on the ground, which is all that an azimuth depends on."""
        dimensions = 2 if horizontal else 3
        axes, extents = _principal(self.centred[:, :dimensions])
        if extents[-1] > _FLAT * extents[-2] and (extents[-1] > _EXACT or extents[-2] < 0.05):
            return None, False
        normal = np.pad(axes[-1], (0, 3 - dimensions))
        lead = next(part for part in normal[[2, 0, 1]] if abs(part) > _FLAT)
        return normal * np.sign(lead) + 0.0, bool(extents[-1] <= _EXACT)


def require_few_enough(antennas: int) -> None:
    if antennas > MOST_ANTENNAS:
        raise ValueError(f"the limit is {MOST_ANTENNAS:,} antennas, not {antennas:,}")


def _principal(centred: Reals) -> tuple[Reals, Reals]:
    """The principal axes as rows, the longest first, and the extents along them."""
    axes = np.linalg.eigh(centred.T @ centred)[1].T[::-1]
    # Machines round eigenvectors differently, and a plan must not depend on that.
    axes = np.round(axes, 9)
    axes /= np.sqrt(np.square(axes).sum(axis=1, keepdims=True))
    return axes, np.ptp(centred @ axes.T, axis=0)


def _require_apart(places: Reals) -> None:
    # Sorted along a line that no lattice follows, coincident antennas are neighbours.
    order = np.argsort(places @ np.sqrt([2.0, 3.0, 5.0]), kind="stable")
    close = np.linalg.norm(np.diff(places[order], axis=0), axis=1) < _SAME_PLACE
    if close.any():
        first, second = sorted(order[close.argmax() :][:2])
        raise ValueError(
            f"antennas {first} and {second} are coincident: each needs a position of its own"
        )

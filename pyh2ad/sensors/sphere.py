"""Directions on the sphere: (azimuth, elevation) in degrees, along the last axis."""

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad.base.checks import Reals, unmasked

GOLDEN = (np.sqrt(5.0) - 1) / 2
"""Steps of this share of a turn spread any number of points evenly."""


def scattered(count: int) -> Reals:
    """A number from 0 to 1 for each row of a table. The rows with the least lie all over it, where
    a plain stride could take one azimuth of every ring."""
    return np.asarray(np.arange(count) * (np.sqrt(2.0) % 1) % 1)


def shorter_way(degrees: ArrayLike) -> Reals:
    """The same turn, from -180 to 180."""
    return np.asarray(np.add(degrees, 180) % 360 - 180)


def unit_vectors(directions: ArrayLike) -> Reals:
    azimuth, elevation = np.moveaxis(np.radians(unmasked("directions", directions, float)), -1, 0)
    level = np.cos(elevation)
    return np.stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)], axis=-1)


def directions_of(vectors: ArrayLike) -> Reals:
    """The inverse of `unit_vectors`, for vectors of any length."""
    x, y, z = np.moveaxis(unmasked("vectors", vectors, float), -1, 0)
    azimuth, elevation = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    return np.stack([azimuth % 360, elevation], axis=-1)


def great_circle(first: ArrayLike, second: ArrayLike) -> Reals:
    """The angle between directions, in degrees."""
    a, b = unit_vectors(first), unit_vectors(second)
    half = np.arctan2(np.linalg.norm(a - b, axis=-1), np.linalg.norm(a + b, axis=-1))
    return np.asarray(np.degrees(2 * half))

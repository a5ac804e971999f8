"""Trying out a vector sensor: random scenes, and the scoring of results."""

from pyh2ad.sensors.sphere import directions_of, great_circle, unit_vectors
from pyh2ad.sensors.vector import CHANNELS, MAX_SOURCES, VectorSensor
from pyh2ad.vector.scenes import FULL_VIEW, LIMITED_VIEW, Scenes, random_scenes
from pyh2ad.vector.scoring import assign, axis_errors, scene_errors

__all__ = [
    "CHANNELS",
    "FULL_VIEW",
    "LIMITED_VIEW",
    "MAX_SOURCES",
    "Scenes",
    "VectorSensor",
    "assign",
    "axis_errors",
    "directions_of",
    "great_circle",
    "random_scenes",
    "scene_errors",
    "unit_vectors",
]

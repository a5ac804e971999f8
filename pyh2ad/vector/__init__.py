"""The electromagnetic vector sensor, with random scenes to try it on and the scoring of results."""

from pyh2ad.vector.scenes import FULL_VIEW, LIMITED_VIEW, Scenes, random_scenes
from pyh2ad.vector.scoring import (
    assign,
    axis_errors,
    directions_of,
    great_circle,
    scene_errors,
    unit_vectors,
)
from pyh2ad.vector.sensor import CHANNELS, MAX_SOURCES, VectorSensor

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

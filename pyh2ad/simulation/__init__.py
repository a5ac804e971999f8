"""The front-end model: scenes, flawed hardware, and the samples that they make."""

from pyh2ad.simulation.blocks import simulate, simulate_covariance
from pyh2ad.simulation.flaws import Flaws
from pyh2ad.simulation.scenes import SIGNALS, random_polarization, scene_uniform

__all__ = [
    "SIGNALS",
    "Flaws",
    "random_polarization",
    "scene_uniform",
    "simulate",
    "simulate_covariance",
]

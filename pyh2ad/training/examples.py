"""Labelled features from the front-end model. This module needs no PyTorch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyh2ad import networks
from pyh2ad.base.checks import Reals
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.simulation import Flaws
from pyh2ad.simulation.blocks import covariance_batches


class Examples(NamedTuple):
    features: NDArray[np.float32]
    """(examples, width): the network's input."""
    labels: NDArray[Any]
    """What docs/models.md says that the network should learn."""
    angles: Reals
    """The truth in degrees; NaN pads scenes with fewer sources."""
    snr_db: Reals
    snapshots: NDArray[np.int64]


def shares(count: int, weights: Sequence[float]) -> list[int]:
    ends = np.rint(count * np.cumsum(weights) / sum(weights)).astype(int)
    return list(np.diff(ends, prepend=0).tolist())


def joined(pieces: Sequence[Examples]) -> Examples:
    return Examples(*(np.concatenate(column) for column in zip(*pieces, strict=True)))


def log_uniform(random: np.random.Generator, ends: Sequence[int], count: int) -> NDArray[np.int64]:
    low, high = np.log(ends)
    return np.asarray(np.rint(np.exp(random.uniform(low, high, count))), np.int64)


def observe(
    array: Sensor,
    method: str,
    scenes: tuple[Reals, Reals, NDArray[np.int64]],
    flaws: dict[str, Any],
    random: np.random.Generator,
) -> NDArray[np.float32]:
    """The features of one covariance for each scene's angles, SNRs and snapshot count."""
    native = networks.halves(array, method)
    noise_seed, flaw_seed = random.integers(2**63, size=2).tolist()
    hardware = Flaws(seed=flaw_seed, redraw=True, **flaws) if flaws else None
    features = np.empty((len(scenes[0]), native.width), np.float32)
    for rows, matrices in covariance_batches(array, *scenes, noise_seed, flaws=hardware):
        features[rows] = native.features(matrices, scenes[2][rows])
    return features

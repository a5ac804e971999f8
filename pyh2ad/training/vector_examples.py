"""The scenes that the vector sensor's networks learn from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyh2ad.base.checks import Reals
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.training.examples import Examples, joined, log_uniform, observe, shares
from pyh2ad.vector import FULL_VIEW, MAX_SOURCES, random_scenes, unit_vectors


class _Conditions(NamedTuple):
    weight: float
    snr_db: tuple[float, float]
    snapshots: tuple[int, int]
    power_spread_db: float
    flaws: dict[str, Any]


def _conditions(method: str, sources: int) -> list[_Conditions]:
    if method == "dnn-paper":
        return [_Conditions(1, (0, 20), (4000, 4000), 3, {})]
    # Four or five sources can be told apart only through what is known of their powers.
    spread = {2: 22, 3: 10}.get(sources, 3)
    flaws = {"channel_gain_db": 0.1, "channel_phase_deg": 0.5}
    return [
        _Conditions(7, (0, 20), (1000, 16000), 3, {}),
        _Conditions(0.5, (-5, 40), (20, 16000), spread, {}),
        _Conditions(0.5, (-5, 40), (20, 16000), spread, flaws),
    ]


def locating(
    sensor: Sensor, method: str, count: int, random: np.random.Generator, sources: int
) -> Examples:
    mix = _conditions(method, sources)
    pieces = []
    for size, conditions in zip(shares(count, [c.weight for c in mix]), mix, strict=True):
        angles, snr_db, _ = random_scenes(
            max(size, 1),
            sources,
            seed=random,
            snr_db=conditions.snr_db,
            power_spread_db=conditions.power_spread_db,
            polarization=sensor.polarization,
            view=FULL_VIEW,
        )
        scenes = angles[:size], snr_db[:size], log_uniform(random, conditions.snapshots, size)
        features = observe(sensor, method, scenes, conditions.flaws, random)
        labels = _in_frame(scenes[0], features) if method == "dnn" else by_elevation(scenes[0])
        pieces.append(Examples(features, labels.astype(np.float32), *scenes))
    return joined(pieces)


def _in_frame(angles: Reals, features: NDArray[np.float32]) -> Reals:
    """Unit vectors in the frame that the last four features give."""
    cosine, sine, y_sign, z_sign = features.T[-4:, :, None]
    x, y, z = np.moveaxis(unit_vectors(angles), -1, 0)
    return np.stack([cosine * x + sine * y, y_sign * (cosine * y - sine * x), z_sign * z], axis=-1)


def by_elevation(angles: Reals) -> Reals:
    return np.take_along_axis(angles, angles[..., 1:].argsort(axis=1), axis=1)


def counting(sensor: Sensor, method: str, count: int, random: np.random.Generator) -> Examples:
    pieces = []
    for n, size in enumerate(shares(count, [1] * MAX_SOURCES), 1):
        features, _, angles, snr_db, snapshots = locating(sensor, method, size, random, n)
        pieces.append(
            Examples(features, np.full(size, n), _padded(angles), _padded(snr_db), snapshots)
        )
    return joined(pieces)


def _padded(values: Reals) -> Reals:
    widths = [(0, (MAX_SOURCES - n) * (axis == 1)) for axis, n in enumerate(values.shape)]
    return np.pad(values, widths, constant_values=np.nan)

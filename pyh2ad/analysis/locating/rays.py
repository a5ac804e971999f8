"""Each station's bearings, gathered into the few directions that they agree on."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyh2ad.analysis.locating.sightings import Sighting
from pyh2ad.base.checks import Reals
from pyh2ad.sensors.sphere import shorter_way

_LEAST_STD = 1e-3
# A bearing this many standard errors off is likelier to be one of a fifth that are wrong.
_GATE = 3.0
_GATED_VARIANCE = 1.03
"""What leaving out the good bearings beyond the gate adds to their mean's."""
# The scatter of real bearings can be far more than their std. It is looked for within this.
_WIDE_GATE_DEGREES = 5.0
_MAD_TO_STD = 1.4826
_MOST_RAYS, _STEPS = 12, 8
# A ray's weight is this power of its bearings over the station's best ray's: a reflection with a
# quarter as many then counts for 0.4%, and a second transmitter or an alias with as many in full.
_SHARPNESS = 4
_LEAST_WEIGHT = 1e-3
_BEHIND_WEIGHT = 0.02
"""A line array is meant to face its transmitter."""


class Ray(NamedTuple):
    """A direction from a station, in degrees."""

    place: tuple[float, float]
    compass: float
    std: float
    bearings: int
    weight: float
    """Against 1 for the station's likeliest."""


def rays_of(sightings: list[Sighting]) -> list[list[Ray]]:
    """A list for each station."""
    stations: dict[tuple[float, float], list[Sighting]] = defaultdict(list)
    for sighting in sightings:
        stations[sighting.place].append(sighting)
    # Any two rays may cross by chance, so only a third can show that a source is behind a line.
    sides = (False, True) if len(stations) > 2 else (False,)
    found = []
    for seen in stations.values():
        rays = [
            ray._replace(weight=_BEHIND_WEIGHT if behind else 1.0)
            for behind in sides
            for ray in _gathered([sighting for sighting in seen if sighting.behind == behind])
        ]
        most = max(ray.bearings for ray in rays)
        rays = [r._replace(weight=r.weight * (r.bearings / most) ** _SHARPNESS) for r in rays]
        found.append([ray for ray in rays if ray.weight >= _LEAST_WEIGHT])
    return found


def _gathered(sightings: list[Sighting]) -> Iterator[Ray]:
    if len(sightings) < 2:
        # A receiver on the move has a place for every bearing.
        for place, compass, random, systematic, *_ in sightings:
            variance = _GATED_VARIANCE * max(random, _LEAST_STD) ** 2 + systematic**2
            yield Ray(place, compass, variance**0.5, 1, 1.0)
        return
    rows = np.array([sighting[1:4] for sighting in sightings])
    for _ in range(_MOST_RAYS):
        if not len(rows):
            return
        mean, variance, inside = _densest(rows[:, 0], np.maximum(rows[:, 1], _LEAST_STD))
        std = float(np.sqrt(variance + np.median(rows[inside, 2]) ** 2))
        yield Ray(sightings[0].place, mean % 360, std, int(inside.sum()), 1.0)
        rows = rows[~inside]


def _densest(compass: Reals, stds: Reals) -> tuple[float, float, NDArray[np.bool_]]:
    """The mean of the largest cluster, that mean's variance, and its members."""
    ordered = np.sort(compass)
    around = np.concatenate([ordered - 360, ordered, ordered + 360])
    reach = max(2 * float(np.median(stds)), _WIDE_GATE_DEGREES / 2)
    lows, highs = (
        around.searchsorted(ordered - reach),
        around.searchsorted(ordered + reach, "right"),
    )
    best = (highs - lows).argmax()
    mean = float(around[(lows[best] + highs[best]) // 2])
    gates = np.maximum(_GATE * stds, _WIDE_GATE_DEGREES)
    for _ in range(_STEPS):
        misses = shorter_way(compass - mean)
        near = np.abs(misses) <= np.maximum(gates, _WIDE_GATE_DEGREES)
        variances = stds**2 + _excess(misses[near], stds[near])
        gates = _GATE * np.sqrt(variances)
        inside = np.abs(misses) <= np.maximum(gates, np.abs(misses).min())
        step = float(np.average(misses[inside], weights=1 / variances[inside]))
        mean += step
        if abs(step) < _LEAST_STD / 10:
            break
    weights, freedom = 1 / variances[inside], inside.sum() - 1
    squares = float(weights @ (misses[inside] - step) ** 2)
    understated = freedom and squares > freedom + 3 * np.sqrt(2 * freedom)
    return mean, (squares / freedom if understated else _GATED_VARIANCE) / weights.sum(), inside


def _excess(misses: Reals, stds: Reals) -> float:
    """The variance that bearings have beyond their own, if that is three standard errors clear."""
    centred = np.abs(misses - np.median(misses))
    if _MAD_TO_STD * np.median(centred / stds) < 1 + 3.5 / np.sqrt(len(misses)):
        return 0.0
    return max(float((_MAD_TO_STD * np.median(centred)) ** 2 - np.median(stds) ** 2), 0.0)

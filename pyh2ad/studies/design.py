"""What an array can and cannot see, and the best line array for a budget."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from pyh2ad.array_files import array_from_dict
from pyh2ad.base.checks import Reals, whole_number
from pyh2ad.estimation.estimator import Estimator
from pyh2ad.sensors.hybrid import HybridArray, require_line
from pyh2ad.sensors.sensor import Sensor, require_sensor
from pyh2ad.simulation import scene_uniform
from pyh2ad.studies.limits import BLIND_DB, bounds, thresholds
from pyh2ad.studies.limits import Conditions as Conditions
from pyh2ad.studies.rows import Row
from pyh2ad.studies.runner import sweep
from pyh2ad.studies.survey import Survey, survey

_MOST_SCREENED, _SHORTLIST = 120, 5


def _arcsin(sines: Reals) -> Reals:
    return np.asarray(np.degrees(np.arcsin(np.clip(sines, -1, 1))))


def group_gains_db(array: HybridArray, angles: Reals) -> Reals:
    """(groups, angles): the mean power gain of a group's subarrays, over that of one antenna."""
    power = np.square(np.abs(array.steering(angles))).reshape(array.looks, array.channels, -1)
    power = power.mean(axis=0)
    means = np.array([power[channels].mean(axis=0) for channels in array.group_slices])
    return np.asarray(10 * np.log10(np.maximum(means, 1e-30)))


def blind_angles(array: HybridArray) -> list[Reals]:
    """For each group, the angles at which all its subarrays have a null."""
    blind = []
    for group, size in enumerate(array.subarray_sizes):
        grid = np.linspace(-1, 1, 2 * math.ceil(4 * size * array.spacing) + 3)
        level = np.pad(group_gains_db(array, _arcsin(grid))[group], 1, constant_values=np.inf)
        dips = grid[(level[1:-1] < level[:-2] - 1e-9) & (level[1:-1] <= level[2:] + 1e-9)]
        for reach in (grid[1] - grid[0]) * 0.25 ** np.arange(16):
            near = np.clip(dips[:, None] + reach * np.linspace(-1, 1, 9), -1, 1)
            levels = group_gains_db(array, _arcsin(near.ravel()))[group].reshape(near.shape)
            dips = near[np.arange(len(near)), levels.argmin(axis=1)]
        blind.append(_arcsin(dips[levels.min(axis=1) < BLIND_DB]))
    return blind


def phase_period(array: HybridArray) -> float:
    """The step in sin θ after which every group measures the same phase again. The paper's methods
    see nothing else, so they are unambiguous only if it is at least 2."""
    groups = zip(array.subarray_sizes, array.subarrays, strict=True)
    sizes = [size for size, count in groups if count > 1] or array.subarray_sizes
    return 1 / (array.spacing * math.gcd(*sizes))


def alias_period(array: HybridArray) -> float:
    """The least step in sin θ that leaves the covariance the same but for the source's power, or
    infinity if that is 2 or more. Unequal gains and phase codes make it longer than the phases'."""
    apertures = array.apertures

    def shape(sine: float) -> Reals:
        looks = array.steering(_arcsin(np.array([sine]))).reshape(array.looks, -1)
        products = [np.outer(a[part], a[part].conj()) for a in looks for part in apertures]
        entries = np.concatenate([product.ravel() for product in products])
        return np.asarray(entries / max(float(np.linalg.norm(entries)), 1e-300))

    period = phase_period(array)
    for step in period * np.arange(1, math.ceil(2 / period - 1e-9)):
        sines = -1 + (2 - step) * np.array([0.1373, 0.4591, 0.8317])  # at no null of any array
        if all(np.linalg.norm(shape(u) - shape(u + step)) < 1e-6 for u in sines):
            return float(step)
    return math.inf


def _lobes(array: HybridArray, found: Reals, truth: Reals) -> Reals:
    """Errors in main lobes of the longest coherent aperture."""
    longest = max(sum(array.antennas_per_channel[channels]) for channels in array.apertures)
    step = np.abs(np.sin(np.radians(found)) - np.sin(np.radians(truth)))
    return np.asarray(step * max(array.spacing * longest, 2))


@dataclass(frozen=True)
class ArrayAnalysis:
    array: HybridArray
    conditions: Conditions
    blind_angles: list[Reals]
    phase_period: float
    alias_period: float
    angles: Reals
    bound: Reals
    """Degrees, at each of `angles`."""
    threshold_db: Reals

    @property
    def unambiguous(self) -> bool:
        """Whether every direction has its own covariance, +90° and -90° aside."""
        return self.array.channels * self.array.looks > 1 and self.alias_period == math.inf


def analyse(
    array: Sensor,
    conditions: Conditions | None = None,
    trials: int = 100,
    points: int = 121,
    progress: bool = False,
) -> ArrayAnalysis | Survey:
    """Blind angles and aliases, and the bound and threshold in `points` directions across the
    view. A `HybridArray`'s are known in closed form, and an `Array`'s are surveyed."""
    conditions, points = conditions or Conditions(), whole_number("points", points, 2)
    # A schedule's aliases have no period, so it is surveyed too if it is one aperture.
    if not isinstance(array, HybridArray) or (array.schedule and len(array.apertures) == 1):
        if (antennas := require_sensor(array)._antenna_array() or array._as_array()) is None:
            raise TypeError(f"design is for arrays of antennas, not a {type(array).__name__}")
        return survey(antennas, conditions, trials, points, progress)
    angles = np.linspace(-conditions.view, conditions.view, points)
    return ArrayAnalysis(
        array,
        conditions,
        blind_angles(array),
        phase_period(array),
        alias_period(array),
        angles,
        bounds(array, angles, conditions),
        thresholds(array, angles, partial(_lobes, array), conditions, trials, progress),
    )


def _size_sets(antennas: int, counts: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """Rising, pairwise coprime sizes, the last of them as large as the budget allows."""
    mean = antennas // sum(counts)
    near = range(max(1, mean - 8), mean + 9)
    spread = np.geomspace(1, 1.5 * mean, 12).astype(int).tolist()
    for first in combinations(sorted({*near, *spread}), len(counts) - 1):
        if math.lcm(*first) == math.prod(first):
            left = antennas - sum(m * k for m, k in zip(first, counts, strict=False))
            lasts = range(left // counts[-1], max(first, default=0), -1)
            last = next((m for m in lasts if math.gcd(m, math.prod(first)) == 1), None)
            if last is not None:
                yield (*first, last)


def _shortlist(
    antennas: int, counts: Sequence[int], keys: Mapping[str, Any], conditions: Conditions
) -> list[HybridArray]:
    """The unambiguous arrays whose bound is best at all but their worst few angles."""
    sets = list(_size_sets(antennas, counts))
    sets.sort(key=lambda sizes: -int(np.dot(sizes, counts)))
    angles = conditions.view * (2 * scene_uniform(96, seed=0, blocks=1)[0] - 1)
    arrays: dict[HybridArray, float] = {}
    for sizes in sets[:_MOST_SCREENED]:
        table = {**keys, "subarray_sizes": sizes, "subarrays": counts}
        array = require_line(array_from_dict(table), "design")
        if alias_period(array) >= 2 * math.sin(math.radians(conditions.view)):
            arrays[array] = float(np.sort(bounds(array, angles, conditions))[-3])
    return sorted(arrays, key=arrays.__getitem__)[:_SHORTLIST]


def _accepts(array: HybridArray, method: str, refusals: list[ValueError]) -> bool:
    try:
        Estimator(array, method, sources=1)
    except ValueError as error:
        refusals.append(error)
        return False
    return True


def best_arrays(
    antennas: int,
    channels: int,
    conditions: Conditions | None = None,
    groups: int | None = None,
    keys: Mapping[str, Any] | None = None,
    trials: int = 2000,
    workers: int | None = None,
    progress: bool = False,
) -> list[tuple[HybridArray, Row]]:
    """Arrays within a budget, each with its sweep's row, the best first: that with the least error
    that 99% of trials stay within, which counts outliers as well as precision.

    The channels are split evenly among `groups`, by default 1 to 4. `keys` are further keys of an
    array file, such as `spacing` and `code`.
    """
    channels = whole_number("channels", channels, 2, 1024)
    antennas = whole_number("antennas", antennas, channels, 16384)
    conditions = conditions or Conditions()
    fewest = math.ceil(channels / 256)
    tried = range(fewest, 5) if groups is None else [whole_number("groups", groups, fewest, 6)]
    refusals: list[ValueError] = []
    arrays = [
        array
        for q in tried
        if channels >= 2 * q
        for array in _shortlist(
            antennas, [(channels + k) // q for k in range(q)], keys or {}, conditions
        )
        if _accepts(array, conditions.method, refusals)
    ]
    if refusals and not arrays:
        raise refusals[0]
    if not arrays:
        raise ValueError(
            f"no array of {antennas} antennas on {channels} channels is unambiguous within "
            f"±{conditions.view:g}°: allow other groups, a phase code or a narrower view"
        )
    results = sweep(
        title="candidate arrays",
        array=arrays,
        method=conditions.method,
        snr_db=conditions.snr_db,
        snapshots=conditions.snapshots,
        view=[-conditions.view, conditions.view],
        trials=trials,
        seed=conditions.seed,
        workers=workers,
        progress=progress,
    )
    return sorted(zip(arrays, results, strict=True), key=lambda p: (p[1]["p99"], p[1]["rmse"]))

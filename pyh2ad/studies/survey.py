"""What an `Array` can and cannot see."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pyh2ad.base.checks import Reals
from pyh2ad.estimation.estimator import Estimator
from pyh2ad.sensors.general import Array
from pyh2ad.sensors.sphere import directions_of, unit_vectors
from pyh2ad.simulation import simulate_covariance
from pyh2ad.studies.limits import BLIND_DB, Conditions, bounds, thresholds

GAIN_DIRECTIONS = 5000
_CLEAN = 40.0, 1_000_000
"""An SNR in dB and snapshots at which what still looks alike does so at any."""


@dataclass(frozen=True)
class Survey:
    array: Array
    conditions: Conditions
    angles: Reals
    """The directions that were tried: (n,), or (n, 2)."""
    aliases: Reals
    """For each, another in the array's view that the likelihood cannot tell from it, or NaN."""
    blind_share: float
    """Of the directions in view."""
    least_gain_db: float
    bound: Reals
    """Degrees; of arc, for two angles."""
    threshold_db: Reals

    @property
    def aliased(self) -> np.ndarray[tuple[int], np.dtype[np.bool_]]:
        return np.asarray(np.isfinite(self.aliases).reshape(len(self.angles), -1)[:, 0])

    @property
    def unambiguous(self) -> bool:
        return not self.aliased.any()

    @property
    def coverage(self) -> str:
        """The directions that were tried, in words."""
        field = self.array.field_of_view
        return f"within {self.conditions.view:g}° of broadside" if field.one_side else f"at {field}"


def directions(array: Array, conditions: Conditions, count: int) -> Reals:
    """Spread over the view: for one angle in order, and for two evenly in area."""
    field, first = array.field_of_view, array.axes[0]
    if not array.direction_shape:
        reach = conditions.view * np.array([-1, 1])
        ends = np.mean(first.span) + reach if field.one_side else first.span
        return np.linspace(ends[0], ends[1], count)
    vectors = field.spread(count)
    if field.one_side:
        # Each keeps its way from the normal, and its share of the side's area.
        normal = np.array(field.normal)
        cosines = vectors @ normal
        sideways = vectors - np.outer(cosines, normal)
        heights = 1 - (1 - cosines**2) * (1 - np.cos(np.radians(conditions.view)))
        stretch = np.sqrt((1 - heights**2) / (1 - cosines**2))
        vectors = sideways * stretch[:, None] + np.outer(heights, normal)
    pairs = directions_of(vectors)
    return np.column_stack([first.wrapped(pairs[:, 0]), pairs[:, 1]])


def gains_db(array: Array, angles: Reals) -> Reals:
    """The channels' mean power gain, over that of one antenna."""
    mean = 0.0
    for look in array.schedule or (array,):
        power = np.abs(look.steering(angles)) ** 2
        if look.combiner is not None and look.combiner.noise == "antennas":
            power /= look.combiner.noise_powers()[:, None]
        mean += power.mean(axis=0) / array.looks
    return np.asarray(10 * np.log10(np.maximum(mean, 1e-30)))


def _lobes(array: Array, found: Reals, truth: Reals) -> Reals:
    """A flat array's main lobe has one width in the direction cosines along its plane."""
    field = array.field_of_view
    step = unit_vectors(field.pairs(found)) - unit_vectors(field.pairs(truth))
    if field.one_side:
        step -= np.outer(step @ field.normal, field.normal)
    return np.asarray(np.linalg.norm(step, axis=1) * max(array.size, 2))


def _aliases(array: Array, angles: Reals, seed: int) -> Reals:
    r = simulate_covariance(array, angles[:, None], *_CLEAN, seed)
    found = Estimator(array, sources=1).from_covariance(r, _CLEAN[1])
    aliases = np.full_like(angles, np.nan)
    for index, (truth, result) in enumerate(zip(angles, found, strict=True)):
        if len(result.aliases):
            rivals = np.concatenate([result.angles, result.aliases])
            aliases[index] = rivals[array.separation(rivals, truth).argmax()]
    return aliases


def survey(
    array: Array, conditions: Conditions, trials: int, points: int, progress: bool
) -> Survey:
    angles = directions(array, conditions, points)
    gains = gains_db(array, directions(array, conditions, GAIN_DIRECTIONS))
    return Survey(
        array,
        conditions,
        angles,
        _aliases(array, angles, conditions.seed),
        float(np.mean(gains < BLIND_DB)),
        float(gains.min()),
        bounds(array, angles, conditions),
        thresholds(array, angles, partial(_lobes, array), conditions, trials, progress),
    )

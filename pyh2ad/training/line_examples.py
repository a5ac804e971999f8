"""The scenes that the hybrid array's networks learn from."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from pyh2ad.base.checks import Reals
from pyh2ad.sensors.hybrid import HybridArray
from pyh2ad.training.examples import Examples, joined, log_uniform, observe, shares

BRANCH_COLUMNS, SHARED_COLUMNS = 11, 5
"""In each candidate's row of features: for each group, and then once."""

_PAPER_ANGLES, _PAPER_SNR_DB = np.arange(-90.0, 91.0), np.arange(-15.0, 16.0, 5.0)
PAPER_EXAMPLES = len(_PAPER_ANGLES) * len(_PAPER_SNR_DB) * 200

_OWN_WEIGHT = 24
_SUBARRAY_WEIGHTS = {2: 1, 4: 3, 8: 6, 32: 4, 64: 1}
_FLAWS = {
    "antenna_gain_db": 0.5,
    "antenna_phase_deg": 5.0,
    "group_phase_deg": 180.0,
    "channel_gain_db": 0.5,
    "channel_phase_deg": 3.0,
}


def paper(array: HybridArray, count: int, random: np.random.Generator) -> Examples:
    """Table I: every whole degree at every SNR, equally often, with 200 snapshots."""
    grid = np.stack(np.meshgrid(_PAPER_ANGLES, _PAPER_SNR_DB), axis=-1).reshape(-1, 2)
    angles, snr_db = np.hsplit(np.resize(random.permutation(grid), (count, 2)), 2)
    scenes = angles, snr_db, np.full(count, 200)
    features = observe(array, "mbdnn-paper", scenes, {}, random)
    return Examples(features, angles.astype(np.float32), *scenes)


def scoring(array: HybridArray, count: int, random: np.random.Generator) -> Examples:
    """The array with its own and other numbers of subarrays; a quarter has flawed hardware."""
    variants = [(array, _OWN_WEIGHT)]
    for subarrays, weight in _SUBARRAY_WEIGHTS.items():
        with suppress(ValueError):  # past the limit on antennas
            variants.append((_with_subarrays(array, subarrays), weight))
    pieces = []
    for size, (variant, _) in zip(shares(count, [w for _, w in variants]), variants, strict=True):
        for part, flaws in zip(shares(size, [3, 1]), [{}, _FLAWS], strict=True):
            scenes = _scenes(variant, part, random)
            features = observe(variant, "mbdnn", scenes, flaws, random)
            pieces.append(Examples(features, _nearness(variant, scenes[0], features), *scenes))
    return joined(pieces)


def _with_subarrays(array: HybridArray, subarrays: int) -> HybridArray:
    phases = None
    if array.phases_rad is not None:
        phases = np.concatenate([np.tile(code, subarrays) for code in array.subarray_codes()])
    return array.replace(subarrays=subarrays, phases_rad=phases)


def _scenes(
    array: HybridArray, count: int, random: np.random.Generator
) -> tuple[Reals, Reals, NDArray[np.int64]]:
    """Mostly near the SNR at which the choice is hard, which falls as the data grows."""
    snapshots = log_uniform(random, (1, 10_000), count)
    strong = random.random(count) < 0.2
    snr_db = np.where(strong, random.uniform(5, 50, count), random.uniform(-16, 5, count))
    snr_db -= 5 * np.log10(snapshots / 200) + 10 * np.log10(np.mean(array.subarrays) / 16)
    return random.uniform(-90, 90, (count, 1)), snr_db[:, None], snapshots


def _nearness(
    array: HybridArray, angles: Reals, features: NDArray[np.float32]
) -> NDArray[np.float32]:
    """1 for a candidate at the truth, falling as a Gaussian whose deviation is half the beam."""
    pitches = array.spacing * np.array(array.subarray_sizes)
    apertures = np.repeat(pitches * array.subarrays, (2 * pitches).astype(int) + 1)
    columns = array.groups * BRANCH_COLUMNS + SHARED_COLUMNS
    sine, present = features.reshape(len(features), len(apertures), columns).T[-2:]
    turns = array.spacing * (sine.T - np.sin(np.radians(angles)))
    beams = (turns - np.rint(turns)) / array.spacing * apertures
    return np.asarray(present.T * np.exp(-2 * np.minimum(beams**2, 25)), np.float32)

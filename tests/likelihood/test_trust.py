"""`ok` can be believed, on hardware and in surroundings that are not ideal.

A block is *right* if it is `ok`, has the true count, and each bearing is within four `std` of its
source. Any other `ok` block *misleads*. With --full, the table and the random arrays are
made of samples; otherwise, where they can be, of covariances.
"""

from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from itertools import product

import numpy as np
import pytest

from pyh2ad import Estimator
from pyh2ad.estimation.estimator import methods
from support.real_world import Scene, draw, random_scene
from support.trust_table import ROWS

pytestmark = pytest.mark.accuracy

RIGHT_ON_FLAWLESS_ARRAYS = 0.456
"""The share of random scenes that release 0.1.0 gets right, over 10,000 of them."""

planned = lru_cache(maxsize=256)(Estimator)


def pytest_generate_tests(metafunc):
    """`rows` is one row with --full, and otherwise all that share a limit, to be pooled."""
    if "rows" in metafunc.fixturenames:
        full, groups = metafunc.config.getoption("--full"), defaultdict(list)
        for row in ROWS:
            groups[row.name if full else f"at most {row.misleads:.1%}"].append(row)
        metafunc.parametrize("rows", groups.values(), ids=groups.keys())


def compared(found, truth):
    """Which blocks have the true count, and those blocks' errors and `std`."""
    sources = truth.shape[1]
    counted = (found.count == sources) & (sources > 0)
    if not counted.any():
        return counted, truth[:0], truth[:0]
    errors = np.abs(found.angles[counted, :sources] - truth[counted])
    return counted, errors, found.std[counted, :sources]


def judged(row, found, truth):
    """The blocks that are right, and those that mislead."""
    good, errors, std = compared(found, truth)
    good[good] = (errors <= (4 * std if row.slack is None else row.slack)).all(axis=1)
    ok = found.status == "ok"
    return ok & good, ok & ~good


def rest_of(share):
    return round(1 - share, 9)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_the_default(row, gate):
    for count, rng in gate.generators():
        for blocks in draw(row.scene, rng, count, samples=gate.full):
            found = blocks.read_by(planned(blocks.array))
            right, misleads = judged(row, found, blocks.truth)
            counted, errors, std = compared(found, blocks.truth)
            gate.share("misleads", misleads, row.misleads)
            if row.right:
                gate.share("not right", ~right, rest_of(row.right))
            if row.quiet:
                gate.share("not no-signal", found.status != "no-signal", rest_of(row.quiet))
            if row.rmse:
                gate.rms("RMSE", errors, row.rmse)
            if row.right and row.slack is None:
                # An honest std is not too small, and not padded for safety either.
                ratios = (errors / std)[found.status[counted] == "ok"]
                gate.share("beyond 2 std", ratios >= 2, 0.12)
                gate.share("within 0.35 std", ratios < 0.35, 0.5)


@lru_cache(maxsize=256)
def other_estimators(array, full):
    """Every method but the default that takes this array. On a large one, sbl takes a hundred
    times as long as the others, and waits for --full."""
    estimators = []
    for method in methods(array)[1:]:
        if method == "sbl" and array.channels > 32 and not full:
            continue
        with suppress(ValueError):
            estimators.append(Estimator(array, method))
    return estimators


def test_no_other_method_misleads_more_often(rows, gate):
    for count, rng in gate.generators(least=15 * len(rows)):
        for row in rows:
            for blocks in draw(row.scene, rng, -(-count // len(rows)), samples=gate.full):
                for estimator in other_estimators(blocks.array, gate.full):
                    if (name := f"{estimator.method} misleads") not in gate.passed:
                        _, misleads = judged(row, blocks.read_by(estimator), blocks.truth)
                        gate.share(name, misleads, row.misleads)


def on_a_random_array(rng, antenna_deg, samples):
    """Whether a block is `ok` with a stray bearing, and whether it is `ok` and right. One bearing
    may stand for several sources here, if it is near enough to each."""
    (blocks,) = draw(random_scene(rng, antenna_deg), rng, 1, samples)
    found = blocks.read_by(Estimator(blocks.array))[0]
    reach = np.maximum(4 * found.std, 1)[:, None]
    near = np.abs(found.angles[:, None] - blocks.truth) <= reach
    ok, stray = found.status == "ok", not near.any(axis=1).all()
    return ok and stray, ok and not stray and near.any(axis=0).all()


def test_random_arrays(gate):
    for count, rng in gate.generators(full=20_000):
        for antenna_deg in [0, 3] * (count // 2):
            stray, right = on_a_random_array(rng, antenna_deg, gate.full)
            gate.share("ok with a stray bearing", stray, 0.005)
            if not antenna_deg:
                limit = rest_of(RIGHT_ON_FLAWLESS_ARRAYS - 0.05)
                gate.share("flawless, and not right", not right, limit)


@pytest.mark.parametrize("correlation", [0, 0.3, 0.6, 0.9, 0.99, 1])
@pytest.mark.parametrize("antennas", [4, 10, 24])
def test_the_default_is_as_accurate_as_root_music(antennas, correlation, gate):
    # A beam is 2 / antennas radians wide.
    for beams, snr_db in product([0.4, 1, 2], [0, 10, 25]):
        half = np.degrees(beams / antennas)
        pair = {"angles": (-half, half), "snr_db": snr_db, "correlation": correlation}
        for count, rng in gate.generators():
            for blocks in draw(Scene(subarrays=antennas, snapshots=200, **pair), rng, count):
                ours, theirs = (
                    blocks.read_by(planned(blocks.array, method, 2)).angles - blocks.truth
                    for method in (None, "root-music")
                )
                gate.rms(f"{beams} beams, {snr_db} dB: RMSE / Root-MUSIC's", ours, 1.1, theirs)

import numpy as np
import pytest

import pyh2ad
from pyh2ad import HybridArray
from pyh2ad.studies.design import (
    Conditions,
    alias_period,
    analyse,
    best_arrays,
    blind_angles,
    phase_period,
)

PAPER = HybridArray((7, 11, 13), 16)


def test_zero_phases_are_blind_where_the_subarray_has_nulls():
    for size, found in zip(PAPER.subarray_sizes, blind_angles(PAPER), strict=True):
        nulls = [2 * k / size for k in range(-(size // 2), size // 2 + 1) if k]
        np.testing.assert_allclose(found, np.degrees(np.arcsin(nulls)), atol=1e-5)


def test_steering_moves_the_blind_angles():
    steered = HybridArray(4, 3, phases_rad=np.pi * 0.2 * np.arange(12))
    expected = np.degrees(np.arcsin([-0.8, -0.3, 0.7]))
    np.testing.assert_allclose(blind_angles(steered)[0], expected, atol=1e-5)


@pytest.mark.parametrize("array", [HybridArray.ula(8), PAPER.with_phases(pyh2ad.wide_code(PAPER))])
def test_no_blind_angles(array):
    assert not any(map(len, blind_angles(array)))


@pytest.mark.parametrize(
    ("array", "phases", "aliases"),
    [
        (PAPER, 2, np.inf),
        (HybridArray.ula(8), 2, np.inf),
        (HybridArray.ula(8, spacing=0.8), 1.25, 1.25),
        (HybridArray((4, 4), 6), 0.5, 0.5),
        (HybridArray((2, 3), 6, spacing=1), 1, 1),
        (HybridArray(4, 6, phases_rad=np.arange(24.0) ** 2), 0.5, np.inf),
    ],
)
def test_aliases(array, phases, aliases):
    assert (phase_period(array), alias_period(array)) == pytest.approx((phases, aliases))


def test_the_threshold_divides_failure_from_success():
    array, conditions = HybridArray((3, 5), 8), Conditions(snapshots=50, view=35)
    analysis = analyse(array, conditions, trials=200, points=3)
    assert analysis.unambiguous
    assert analysis.threshold_db[0] > analysis.threshold_db[1] + 5
    levels = analysis.threshold_db[2] + np.array([-3, 3])
    keys = {"angle": 35, "snapshots": 50, "gross_deg": 4, "trials": 300, "seed": 1, "workers": 1}
    below, above = pyh2ad.sweep(array=array, snr_db=levels, **keys)["gross"]
    assert above < 0.05 < below


def test_the_best_array_keeps_to_its_budget():
    ranked = best_arrays(45, 11, Conditions(snr_db=5), trials=100, workers=1)
    assert len({array.groups for array, _ in ranked}) > 1
    for array, _ in ranked:
        assert array.antennas <= 45
        assert array.channels == 11
        assert phase_period(array) == 2
    assert ranked[0][1]["p99"] == min(row["p99"] for _, row in ranked)


def test_an_impossible_budget_says_why():
    with pytest.raises(ValueError, match=r"no array .* is unambiguous"):
        best_arrays(64, 8, groups=1)

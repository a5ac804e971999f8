"""The manifest's figures, measured again on other scenes."""

import numpy as np
import pytest

from pyh2ad import Estimator, HybridArray, VectorSensor
from pyh2ad.networks import catalog
from pyh2ad.training import evaluate
from pyh2ad.training.evaluation import line_errors
from support.vector import SNAPSHOTS, draw

ENTRIES = catalog.manifest()


def array_of(entry):
    if entry["method"].startswith("mbdnn"):
        return HybridArray(subarrays=16, **entry["array"])
    return VectorSensor(**entry["array"])


def upper_limit(stated, trials):
    """The most that a second run as large may measure: Wilson's bound at three sigma."""
    trials /= 2  # the difference has both runs' variance
    reach = 3 * np.sqrt(stated * (1 - stated) * trials + 9 / 4)
    return (stated * trials + 9 / 2 + reach) / (trials + 9)


@pytest.mark.accuracy
@pytest.mark.parametrize("name", ENTRIES)
def test_no_share_is_worse_than_the_manifest_says(gate, name):
    entry = ENTRIES[name]
    array, method = array_of(entry), entry["method"]
    for row in entry["accuracy"]:
        for blocks, seed in gate.rounds(2025):
            if "snr_db" in row:
                case, stated = f"wrong at {row['snr_db']} dB", row["share_over_1_deg"]
                angles = np.random.default_rng(seed).uniform(-60, 60, blocks)
                bad = line_errors(Estimator(array, method, 1), angles, row["snr_db"], 200, seed) > 1
            else:
                case, stated = f"{row['sources']} miscounted", 1 - row["share_counted"]
                _, r = draw(array, blocks, row["sources"], seed, snr_db=(0, 20))
                bad = Estimator(array, method).from_covariance(r, SNAPSHOTS).count != row["sources"]
            gate.share(case, bad, upper_limit(stated, entry["trials"]))


@pytest.mark.accuracy
@pytest.mark.parametrize("name", ENTRIES)
def test_the_manifest_is_true(full, name):
    entry, trials = ENTRIES[name], 2000 if full else 150
    line = entry["method"].startswith("mbdnn")
    rows = evaluate(array_of(entry), entry["method"], trials=trials, seed=2024)
    for row, stated in zip(rows, entry["accuracy"], strict=True):
        print(name, row)
        share = "share_over_1_deg" if line else "share_counted"
        deviation = (2 * (stated[share] * (1 - stated[share]) + 1 / trials) / trials) ** 0.5
        assert row[share] == pytest.approx(stated[share], abs=4 * deviation)
        if not line:
            assert row["mean_error_deg"] == pytest.approx(stated["mean_error_deg"], 6 / trials**0.5)


@pytest.mark.parametrize("name", [name for name in ENTRIES if "paper" not in name])
def test_quantization_costs_under_a_tenth(name):
    entry = ENTRIES[name]
    figure = "share_over_1_deg" if entry["method"] == "mbdnn" else "mean_error_deg"
    for after, before in zip(entry["accuracy"], entry["accuracy_unquantized"], strict=True):
        assert after[figure] <= 1.1 * before[figure]

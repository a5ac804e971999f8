"""The manifest's figures, measured again on other scenes."""

import pytest

from pyh2ad import HybridArray, VectorSensor
from pyh2ad.networks import catalog
from pyh2ad.training import evaluate

ENTRIES = catalog.manifest()


@pytest.mark.accuracy
@pytest.mark.parametrize("name", ENTRIES)
def test_the_manifest_is_true(full, name):
    entry, trials = ENTRIES[name], 2000 if full else 150
    line = entry["method"].startswith("mbdnn")
    array = HybridArray(subarrays=16, **entry["array"]) if line else VectorSensor(**entry["array"])
    rows = evaluate(array, entry["method"], trials=trials, seed=2024)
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

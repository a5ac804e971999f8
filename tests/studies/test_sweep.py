import csv
import json
import tracemalloc

import numpy as np
import pytest

import pyh2ad
from pyh2ad import HybridArray, VectorSensor
from pyh2ad.studies import Study
from pyh2ad.studies.tally import Tally, wilson
from pyh2ad.vector.scoring import assignment
from support.sweeps import ULA, numbers, sweep


def phase_step(x, array, sources):
    return np.degrees(np.arcsin(np.angle(np.vdot(x[:-1], x[1:])) / np.pi))


def test_the_rows_are_those_of_a_loop_written_by_hand():
    array = HybridArray((7, 11, 13), 16)
    (row,) = sweep(array=array, method="crlb-ratio", angle=41, snr_db=3, trials=330, seed=9)
    x = pyh2ad.simulate(array, [41], 3, 20, seed=9, blocks=330)
    found = pyh2ad.estimate(x, array, "crlb-ratio", sources=1)
    errors = np.abs(found.angles[:, 0] - 41)
    assert 0 < row["gross"] == pytest.approx((errors > 1).mean())
    assert row["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert row["median"] == pytest.approx(np.median(errors), rel=0.02)
    assert row["ok"] == pytest.approx((found.status == "ok").mean())
    assert row["bound"] == pytest.approx(pyh2ad.crlb(array, [41], 3, 20)[0])
    assert row["us_per_call"] > 0


def test_every_axis_is_swept():
    results = sweep(
        array=[HybridArray((2, 3), 4), {"subarray_sizes": 2, "subarrays": 5, "name": "five"}],
        code=["zero", {"steer": 10}],
        flaws=[{}, {"adc_bits": 4}],
        sources=[1, 2],
        snapshots=[10, 40],
        snr_db={"from": 0, "to": 10, "step": 10},
        trials=2,
    )
    assert len(results) == len(set(results["rmse"])) == 64
    assert set(results["array"]) == {"4×2 + 4×3", "five"}
    assert len(results.where(flaws="adc_bits=4", code="steer=10", snr_db=10)) == 8


@pytest.mark.parametrize(
    "scene",
    [
        {"sources": 2, "separation": 25, "power_spread_db": 3},
        {"array": VectorSensor(), "sources": 1},
        {"array": VectorSensor((30, 60)), "angle": [[[40, 60], [200, -10]]]},
    ],
)
def test_the_likelihood_meets_the_bound(scene):
    (row,) = sweep(snr_db=15, snapshots=200, trials=150, **scene)
    assert row["rmse"] == pytest.approx(row["bound"], rel=0.2)


def test_all_methods_see_the_same_blocks():
    def again(x, array, sources):
        return pyh2ad.estimate(x, array, "root-music", sources)

    def angles(x, array, sources):
        return again(x, array, sources).angles

    batched = {"method": angles, "name": "batched", "batch": True}
    results = sweep(method=["root-music", again, angles, batched], sources=2, trials=60)
    assert len(set(results["rmse"])) == 1


def test_a_function_cannot_change_the_blocks():
    with pytest.warns(RuntimeWarning, match=r"'<lambda>' failed in 1 of 1 .*read-only"):
        sweep(method=lambda x, array, sources: x.fill(0), trials=1)


@pytest.mark.parametrize("answer", [[], np.nan, [np.inf]])
def test_a_failed_trial_counts_as_the_largest_error(answer):
    (row,) = sweep(method=lambda *_: answer, trials=3)
    assert (row["rmse"], row["gross"], row["count_right"]) == (180, 1, 0)


def test_estimates_are_assigned_to_the_nearest_sources():
    found = np.array([[31, -9, np.nan], [28, np.nan, np.nan], [-50, -11, 33]])
    apart = pyh2ad.HybridArray.ula(2).separation
    order = assignment(found, np.array([[-10.0, 30.0]] * 3), apart)
    ordered = np.take_along_axis(found, order, axis=1)
    np.testing.assert_array_equal(ordered, [[-9, 31, np.nan], [np.nan, 28, np.nan], [-11, 33, -50]])
    # Both orders have the same total error here.
    assert assignment(np.array([[9.0, 7]]), np.array([[0.0, 1]]), apart).tolist() == [[1, 0]]


def test_a_method_can_count_for_itself():
    rows = sweep(method={"method": "likelihood", "count": True}, snr_db=[-30, 20], trials=20).rows
    assert [row["count_right"] for row in rows] == pytest.approx([0, 1], abs=0.1)


def test_the_intervals_cover_the_truth():
    covered = []
    for errors in np.abs(np.random.default_rng(0).normal(size=(300, 400, 1))):
        extra = dict.fromkeys(["count_right", "seconds", "resolved", "failed"], 0)
        row = Tally.of(errors, 1.0, np.ones(400, bool), **extra).summary()
        truth = {"rmse": 1, "median": 0.67449, "gross": 0.31731}
        covered.append([row[f"{k}_low"] <= v <= row[f"{k}_high"] for k, v in truth.items()])
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.035)
    assert wilson(0, 100) == pytest.approx((0, 0.037), abs=1e-3)


def test_memory_does_not_grow_with_the_trials():
    def peak(trials):
        tracemalloc.start()
        try:
            sweep(array={"ula": 2}, method="root-music", angle=5, snapshots=2, trials=trials)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(64_000) * 1.2 > peak(256_000)


def test_processes_give_the_same_numbers():
    keys = {"method": ["root-music", lambda *a: phase_step(*a)], "snr_db": [-5, 5], "trials": 420}
    assert numbers(sweep(workers=2, **keys)) == numbers(sweep(**keys))


CALLS = {"made": 0, "interrupt_at": None}


def interruptible(x, array, sources):
    CALLS["made"] += 1
    if CALLS["made"] == CALLS["interrupt_at"]:
        raise KeyboardInterrupt
    return phase_step(x, array, sources)


def test_an_interrupted_sweep_resumes(tmp_path):
    keys = {"method": interruptible, "snr_db": [0, 10], "trials": 200}
    checkpoint = tmp_path / "resume"
    whole = sweep(**keys)
    CALLS.update(made=0, interrupt_at=320)
    with pytest.raises(KeyboardInterrupt):
        sweep(checkpoint=checkpoint, **keys)
    with pytest.raises(ValueError, match="has changed"):
        sweep(checkpoint=checkpoint, seed=1, **keys)
    CALLS.update(made=0, interrupt_at=None)
    assert numbers(sweep(checkpoint=checkpoint, **keys)) == numbers(whole)
    assert CALLS["made"] == 100

    checkpoint.write_text(json.dumps({"version": 2}))
    with pytest.raises(ValueError, match="upgrade"):
        sweep(checkpoint=checkpoint, **keys)


def test_names_stay_text(tmp_path):
    results = sweep(method={"method": phase_step, "name": "=1+$x^$"}, snr_db=-3, trials=5)
    results.to_csv(tmp_path / "a.csv")
    results.plot(tmp_path / "a.png")
    with (tmp_path / "a.csv").open(encoding="utf-8") as file:
        (row,) = csv.DictReader(file)
    assert (row["method"], row["snr_db"]) == ("'=1+$x^$", "-3")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"snr": 3}, "unknown key 'snr': did you mean 'snr_db'"),
        ({"snr_db": [0, "ten"]}, "snr_db: .*'ten'"),
        ({"snr_db": []}, "snr_db: the list is empty"),
        ({"snr_db": [1, 1]}, "snr_db: 1.0 occurs twice"),
        ({"snr_db": {"from": 0, "to": 5, "stpe": 1}}, "snr_db: unknown key 'stpe'"),
        ({"snapshots": [10, 0]}, "snapshots: .*at least 1"),
        ({"angle": [0, 95]}, "angle: .*-90 to 90"),
        ({"angle": 3, "sources": 2}, "sources is for random scenes"),
        ({"method": ["likelihood", "musik"]}, "unknown method 'musik'"),
        ({"method": {"method": "music", "smothing": 3}}, "did you mean 'smoothing'"),
        ({"method": {"method": "music", "model": 3}}, "method: model"),
        ({"method": "absent.py:rule"}, "cannot load 'absent.py:rule'"),
        ({"method": "root-music", "sources": [1, 6]}, "'root-music' on ULA 6"),
        ({"array": {"ula": 4, "spaceing": 1}}, "array: unknown key 'spaceing'"),
        ({"array": [ULA, {"kind": "vector-sensor"}]}, "not both"),
        ({"code": ["zero", "wyde"]}, "'wyde'"),
        ({"flaws": {"adc": 8}}, "flaws: unknown key 'adc'"),
        ({"flaws": [{}, {"dead_channel": 6}]}, "dead_channel"),
        ({"signal": "bpsk"}, "unknown signal 'bpsk'"),
        ({"view": [60, -60]}, "view must give the lowest"),
        ({"sources": 3, "separation": 70}, "separation"),
        ({"polarization": [30, 60]}, "only for a vector sensor"),
        ({"array": VectorSensor(), "snr_db": [0, 200]}, "snr_db of at most"),
        ({"x": "snr"}, "x must be one of"),
        ({"trials": 1e3}, "trials must be a whole number"),
        ({"pair_separation": 5, "sources": 3}, "pair_separation places two sources"),
        ({"pair_separation": 5, "angle": [[1, 2]]}, "pair_separation places two sources"),
        ({"pair_separation": [5, 130]}, "130 overflows the view"),
        ({"pair_separation": [5, 30], "angle": 80}, "angle: .*-90 to 90"),
        ({"snr_db": [[0, 5]], "sources": 3}, "snr_db gives 2 sources, not 3"),
        ({"correlation": 1 + 1j}, "correlation: its magnitude"),
        ({"correlation_phase_deg": 90}, "needs a correlation"),
        ({"looks": 4, "code": "wide"}, "give it or code, not both"),
        ({"distance": [100, 0.5]}, "a distance is in wavelengths"),
        ({"distance": 50, "bound": "correlated"}, "only the uncorrelated bound"),
        ({"bandwidth": 20e6}, "bandwidth: "),
        ({"bound": "tight"}, "bound: expected uncorrelated"),
        ({"bound": lambda *_: "low"}, "bound '<lambda>' failed"),
        ({"metric": "rmse"}, "metric: expected a function"),
        ({"parameters": {"alpha": [1, 2]}}, "no function has an argument called 'alpha'"),
        ({"parameters": {"bias": 1}}, "'bias' is already a column"),
        ({"scene": lambda rng: [100]}, "scene '<lambda>' failed at .*-90 to 90"),
        ({"scene": lambda rng: {"angles": 1, "snr": 3}}, "did you mean 'snr_db'"),
        ({"scene": lambda rng: {"angles": 1, "samples": np.ones((5, 9))}}, r"must be \(6, snap"),
        ({"scene": lambda rng: [1, 2], "pair_separation": 3}, "pair_separation has no effect"),
        (
            {"scene": lambda rng: {"angles": 1, "samples": np.ones((6, 9))}, "snr_db": [0, 5]},
            "snr_db has no effect",
        ),
        ({"panels": ["resolution"]}, "panels: there is no 'resolution'"),
        ({"size": [350, 250]}, "from 1 to 50 inches"),
        ({"format": "eps"}, "format must be one of"),
        ({"version": 2}, "upgrade"),
    ],
)
def test_a_mistake_is_named_before_any_work(keys, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        Study({"array": ULA} | keys)

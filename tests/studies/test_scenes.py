"""A study's scenes, its scores, and the user's own functions."""

import csv

import numpy as np
import pytest

import pyh2ad
from pyh2ad import Array, HybridArray, VectorSensor, crlb
from pyh2ad.studies import Study
from support.blocks import noise
from support.sweeps import numbers, sweep

TEN = HybridArray.ula(10)


def truths(**keys):
    (point,) = Study(keys).points
    return point.truth(0, 50)


def test_resolution_bias_and_coverage_are_those_of_a_loop_written_by_hand():
    scene = {"array": TEN, "angle": 20, "snr_db": [[3, 0]], "snapshots": 50, "trials": 300}
    (row,) = sweep(method="root-music", pair_separation=3, **scene)
    x = pyh2ad.simulate(TEN, truth := [18.5, 21.5], [3, 0], 50, seed=0, blocks=300)
    found = pyh2ad.estimate(x, TEN, "root-music", 2)
    errors = found.angles - truth
    assert 0.2 < row["resolved"] == pytest.approx((np.abs(errors) < 1.5).all(axis=1).mean())
    assert row["resolved_low"] < row["resolved"] < row["resolved_high"] < 1
    assert row["bias"] == pytest.approx(max(errors.mean(axis=0), key=abs))
    assert row["covered"] == pytest.approx((np.abs(errors) <= 2 * found.std).mean())
    assert row["bound"] == pytest.approx(np.sqrt(np.mean(crlb(TEN, truth, [3, 0], 50) ** 2)))
    assert (row["snr_db"], row["pair_separation"]) == ("(3; 0)", 3)


def test_the_bias_of_two_angles_is_an_arc_and_goes_the_short_way_round():
    def off(x, array, sources):
        return {"angles": [[1, 60]], "std": [[0.9, 1]]}

    (row,) = sweep(array=Array.grid(2, 2), angle=[359, 60], method=off, trials=2)
    assert (row["bias"], row["covered"]) == pytest.approx((1, 0.5))


@pytest.mark.parametrize(
    "array", [TEN, Array.circle(5, 0.4), Array.grid(3, 3), VectorSensor()], ids=str
)
def test_a_pair_lies_at_its_separation_about_a_random_middle(array):
    angles = truths(array=array, pair_separation=25).angles
    np.testing.assert_allclose(array.separation(angles[:, 0], angles[:, 1]), 25)
    assert angles.reshape(50, -1)[:, 0].std() > 15
    assert array is not TEN or np.abs(angles).max() <= 60


def test_a_surplus_estimate_costs_what_a_missing_one_does():
    methods = {"grid": np.arange(-90, 90, 0.5), "surplus": [10, 40], "exact": [10]}
    rows = sweep(
        method=[{"method": lambda *_, at=at: at, "name": name} for name, at in methods.items()],
        angle=10,
        trials=4,
    )
    assert rows["gross"] == pytest.approx([359 / 360, 0.5, 0])
    assert rows["rmse"] == pytest.approx([180 * (359 / 360) ** 0.5, 180 / 2**0.5, 0])
    assert rows["resolved"].tolist() == [0, 0, 1]
    assert rows["median"][0] == pytest.approx(180, rel=0.01)
    assert np.isnan(rows["covered"]).all()


@pytest.mark.parametrize(
    ("keys", "name", "options"),
    [
        ({"correlation": 0}, "uncorrelated", {}),
        ({"correlation": 0.9}, "correlated", {"correlation": 0.9}),
        ({"correlation": 0.9j}, "correlated", {"correlation": 0.9j}),
        ({"correlation": 0.9, "correlation_phase_deg": -90}, "correlated", {"correlation": -0.9j}),
        ({"signal": "qpsk"}, "deterministic", {"model": "deterministic"}),
        ({"bound": "correlated"}, "correlated", {"model": "correlated"}),
        ({"correlation": 0.9, "bound": "uncorrelated"}, "uncorrelated", {}),
    ],
)
def test_the_bound_fits_the_scene_and_is_named(keys, name, options):
    (row,) = sweep(array=TEN, angle=[[-2, 3]], snapshots=200, snr_db=15, trials=100, **keys)
    expected = np.sqrt(np.mean(crlb(TEN, [-2, 3], 15, 200, **options) ** 2))
    assert (row["bound_name"], row["bound"]) == (name, pytest.approx(expected))
    assert "bound" in keys or row["rmse"] == pytest.approx(expected, rel=0.25)


def test_the_criteria_count_for_themselves():
    rows = sweep(method="mdl", snr_db=[-30, 20], trials=20)
    assert rows["count_right"] == pytest.approx([0, 1], abs=0.1)


@pytest.mark.parametrize("batch", [False, True])
def test_an_exception_fails_only_its_trial_and_is_reported(batch):
    def fragile(x, array, sources):
        if (x[..., 0, 0].real > 2).any():
            raise np.linalg.LinAlgError("singular")
        return pyh2ad.estimate(x, array, sources=sources)

    x = pyh2ad.simulate(HybridArray.ula(6), [5], 10, 20, seed=0, blocks=120)
    fails = (x[:, 0, 0].real > 2).sum()
    with pytest.warns(RuntimeWarning, match=f"'fragile' failed in {fails} of 120 .*: singular"):
        (row,) = sweep(method={"method": fragile, "batch": batch}, angle=5, trials=120)
    assert row["failed"] == row["gross"] == pytest.approx(fails / 120)
    assert row["ok"] == pytest.approx(1 - fails / 120)
    assert row["failure"] == "LinAlgError: singular"


def test_a_function_gets_complex_samples_from_a_converter():
    def checked(x, array, sources):
        assert (x.dtype, x.shape) == (np.complex64, (6, 20))
        assert 0.1 < np.abs(x).max() < 1.5
        return pyh2ad.estimate(x, array, "root-music", sources)

    rows = sweep(
        method=["root-music", checked], flaws=[{"adc_bits": 1}, {"adc_bits": 8}], trials=20
    )
    assert rows["rmse"][::2] == pytest.approx(rows["rmse"][1::2], rel=1e-4)


def test_the_users_scene_metric_bound_and_parameters():
    def scene(rng, snr_db, gap):
        first = rng.uniform(-30, 0)
        return {"angles": [first, first + gap], "snr_db": [snr_db, snr_db - 3]}

    def width(found, truth):
        return (found[1] - found[0]) / (truth[1] - truth[0])

    def doubled(array, angles, snr_db, snapshots):
        return 2 * crlb(array, angles, snr_db, snapshots)

    keys = {"scene": scene, "parameters": {"gap": [20, 40]}, "metric": width, "trials": 120}
    own, usual = sweep(bound=doubled, **keys), sweep(**keys)
    assert own["gap"].tolist() == [20, 40]
    assert own["rmse"] == pytest.approx(usual["bound"], rel=0.25)
    assert own["bound"] == pytest.approx(2 * usual["bound"])
    assert set(own["bound_name"]) == {"doubled"}
    assert own["width"] == pytest.approx([1, 1], abs=0.02)
    assert (own["width_low"] < own["width"]).all()
    assert numbers(sweep(seed=1, **keys)) != numbers(usual) == numbers(sweep(**keys))


def test_a_scene_can_make_its_own_samples():
    def impulsive(rng, array, snapshots, tails):
        angle = rng.uniform(-50, 50, 1)
        clutter = noise(rng, array.channels, snapshots) * rng.standard_t(tails, snapshots)
        return {
            "angles": angle,
            "samples": array.steering(angle) @ noise(rng, 1, snapshots) + clutter,
        }

    rows = sweep(scene=impulsive, parameters={"tails": [1, 50]}, method="music", trials=60)
    assert rows["rmse"][0] > 10 > 2 > rows["rmse"][1]
    assert np.isnan(rows["bound"]).all()
    rows.plot()


def test_a_scene_keeps_its_number_of_sources():
    with pytest.raises(ValueError, match="every trial of a point must have"):
        sweep(scene=lambda rng: [0, 30][: rng.integers(1, 3)], trials=20)


def read(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_every_trial_can_be_saved(tmp_path):
    methods = ["root-music", {"method": lambda *_: [-9, 5, 60], "name": "three"}]
    keys = {"method": methods, "angle": [[-10, 30]], "snr_db": [0, 10], "trials": 120}
    results = sweep(save_trials=tmp_path / "trials.csv", **keys)
    lines = read(tmp_path / "trials.csv")
    for row in results:
        own = [
            t for t in lines if (t["method"], float(t["snr_db"])) == (row["method"], row["snr_db"])
        ]
        assert {int(line["trial"]) for line in own} == set(range(120))
        assert np.mean([float(line["error"]) for line in own]) == pytest.approx(row["mean"])
    assert [(line["source"], line["true_angle"], line["found_angle"]) for line in lines[-3:]] == [
        ("0", "-10", "-9"),
        ("1", "30", "5"),
        ("", "", "60"),
    ]
    x = pyh2ad.simulate(HybridArray.ula(6), [-10, 30], 0, 20, seed=0)
    found = pyh2ad.estimate(x, HybridArray.ula(6), "root-music", 2)
    first = float(lines[0]["found_angle"]), float(lines[0]["std_angle"])
    assert first == pytest.approx((found.angles[0], found.std[0]))
    with pytest.raises(FileExistsError):
        sweep(save_trials=tmp_path / "trials.csv", **keys)


STOP = {"at": None}


def stoppable(x, array, sources):
    if STOP["at"] and np.abs(x).mean() > STOP["at"]:
        raise KeyboardInterrupt
    return pyh2ad.estimate(x, array, "root-music", sources)


def test_saved_trials_resume(tmp_path, monkeypatch):
    keys = {"method": stoppable, "snr_db": [0, 20], "trials": 60, "checkpoint": tmp_path / "resume"}
    sweep(save_trials=tmp_path / "whole.csv", **keys | {"checkpoint": None})
    with monkeypatch.context() as patch:
        patch.setitem(STOP, "at", 5)
        with pytest.raises(KeyboardInterrupt):
            sweep(save_trials=tmp_path / "resumed.csv", **keys)
    assert not (tmp_path / "resumed.csv").exists()
    with (tmp_path / "resume.trials").open("a") as log:
        log.write("half a li")
    with pytest.raises(ValueError, match="that run saved its trials"):
        sweep(**keys)
    sweep(save_trials=tmp_path / "resumed.csv", **keys)
    assert read(tmp_path / "resumed.csv") == read(tmp_path / "whole.csv")


def test_more_looks_settle_a_two_channel_arrays_aliases():
    array = {"subarray_sizes": 4, "subarrays": 2}
    rows = sweep(array=array, looks=[1, 4], snr_db=5, snapshots=256, gross_deg=5, trials=60)
    assert rows["gross"][0] > 0.02
    assert rows["gross"][1] == 0
    assert rows["rmse"][1] == pytest.approx(rows["bound"][1], rel=0.35)


def test_a_wide_band_needs_to_be_split():
    narrow = {"method": "likelihood", "wide_band": False, "name": "narrow"}
    keys = {"array": {"ula": 16}, "angle": 50, "snapshots": 512, "snr_db": 10, "trials": 40}
    rows = sweep(method=["likelihood", narrow], bandwidth=[0, 0.4], **keys)
    assert rows["rmse"][0] == rows["rmse"][1]
    assert rows["rmse"][2] == pytest.approx(rows["bound"][2], rel=0.35)
    assert rows["rmse"][3] > 3 * rows["rmse"][2]


def test_near_sources_have_their_distance_found():
    keys = {"array": {"ula": 16}, "angle": 20, "snapshots": 200, "snr_db": 10, "trials": 60}
    rows = sweep(method=["likelihood", "music"], distance=[20, 100, np.inf], **keys)
    own = rows.where(method="likelihood")
    assert own["rmse"] == pytest.approx(own["bound"], rel=0.35)
    assert own["distance_error"][:2] == pytest.approx(own["distance_bound"][:2], rel=0.35)
    assert np.isnan(rows.where(method="music")["distance_error"]).all()
    assert len(rows.plot(panels=["rmse", "distance_error"]).axes) == 2

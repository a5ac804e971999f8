import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pyh2ad import Estimator, Flaws, HybridArray, crlb, estimate, networks, simulate
from pyh2ad.simulation import simulate_covariance
from pyh2ad.training.evaluation import line_errors

METHODS = ["mbdnn", "mbdnn-paper"]


def directions(count, seed, view=60):
    return np.random.default_rng(seed).uniform(-view, view, count)


@pytest.fixture(scope="module")
def run(paper_array):
    return Estimator(paper_array, "mbdnn")


@pytest.fixture(scope="module")
def batch(paper_array):
    return simulate(paper_array, directions(150, 1)[:, None], -3, 64, seed=1)


def test_one_block(paper_array, run):
    found = run(simulate(paper_array, [41.3], 0, seed=1))
    assert (found.status, found.count) == ("ok", 1)
    assert found.angles == pytest.approx([41.3], abs=4 * found.std[0])
    assert found.std == pytest.approx(crlb(paper_array, [41.3], 0, 200), rel=0.2)
    assert found.snr_db == pytest.approx([0], abs=1)


def test_a_blind_group_does_no_harm(paper_array, run):
    blind = np.degrees(np.arcsin([[2 / 7], [-6 / 11], [8 / 13]]))
    found = run(simulate(paper_array, blind, 10, seed=2))
    np.testing.assert_allclose(found.angles, blind, atol=0.03)


@pytest.mark.parametrize("method", METHODS)
def test_every_way_in_gives_the_same_result(paper_array, batch, method):
    run = Estimator(paper_array, method, 1)
    angles = run(batch).angles
    wide = batch.astype(complex)
    with ThreadPoolExecutor(2) as pool:
        one_by_one = [found.angles for found in pool.map(run, batch)]
    for other in (
        one_by_one,
        Estimator(paper_array, method, 1, threads=2)(batch).angles,
        pickle.loads(pickle.dumps(run))(batch).angles,
        run(wide * 3e-120j).angles,
        run.from_covariance(7e90 * wide @ wide.conj().mT, 64).angles,
    ):
        np.testing.assert_allclose(other, angles, atol=0.01)
    assert run(batch[:0]).angles.shape == (0, 1)


@pytest.mark.parametrize("method", METHODS)
def test_noise_and_silence_are_no_signal(paper_array, method):
    for x in (simulate(paper_array, [], seed=3), np.zeros((48, 200), complex)):
        found = estimate(x, paper_array, method)
        assert (found.status, found.count) == ("no-signal", 0)
        guess = estimate(x, paper_array, method, 1)
        assert guess.status == "no-signal"
        assert np.isfinite([guess.angles, guess.std, guess.snr_db]).all()


def test_an_uncalibrated_array_is_a_mismatch(paper_array, run):
    x = simulate(paper_array, [20], 10, seed=4, flaws=Flaws(channel_phase_deg=180))
    assert run(x).status == "mismatch"


def test_errors_name_their_cause(paper_array, run, batch):
    spoiled = batch.copy()
    spoiled[140, 3, 3] = np.nan
    with pytest.raises(ValueError, match=r"^block 140: .*NaN"):
        run(spoiled)
    with pytest.raises(ValueError, match="limit is one"):
        Estimator(paper_array, "mbdnn", 2)
    with pytest.raises(ValueError, match="no spectrum"):
        run.spectrum(batch[0])


def test_the_features_are_what_the_manual_says(paper_array):
    r = simulate_covariance(paper_array, [[23.4]], 5, 200, seed=5)
    rows = networks.features(paper_array, "mbdnn", r, 200).reshape(34, 38)
    rows = rows[rows[:, -1] == 1]
    angles = np.degrees(np.arcsin(rows[:, -2].astype(float)))
    np.testing.assert_allclose(
        networks.features(paper_array, "mbdnn-paper", r, 200)[0], angles, atol=1e-3
    )
    for q, channels in enumerate(paper_array.group_slices):
        branch = rows[:, 11 * q : 11 * (q + 1)]
        steering = paper_array.steering(angles)[channels]
        gain = np.abs(steering[0]) ** 2 / paper_array.subarray_sizes[q]
        np.testing.assert_allclose(branch[:, 2], np.log(gain + 1e-5), atol=1e-2)
        beam = np.einsum("ic,ij,jc->c", steering.conj(), r[0][channels, channels], steering).real
        heard = np.sign(branch[:, 3]) * np.expm1(np.abs(branch[:, 3])) / np.sqrt(200) + 1
        np.testing.assert_allclose(heard, beam / (np.abs(steering) ** 2).sum(0), rtol=0.05)
        assert branch[:, 6].sum() == paper_array.subarray_sizes[q]


@pytest.mark.accuracy
@pytest.mark.parametrize(
    ("snr_db", "most"), [(-15, 0.81), (-10, 0.55), (-5, 0.08), (0, 0.004), (10, 0.001)]
)
def test_share_of_wrong_blocks(paper_array, gate, snr_db, most):
    run = Estimator(paper_array, "mbdnn", 1)
    for blocks, seed in gate.rounds(600 + snr_db, least=500, full=10_000):
        errors = line_errors(run, directions(blocks, seed), snr_db, 200, seed + 100)
        gate.share("more than 1° wrong", errors > 1, most)


@pytest.mark.accuracy
@pytest.mark.parametrize("snr_db", [5, 10, 20])
def test_rmse_against_the_fusion_and_the_bound(paper_array, full, snr_db):
    angles = directions(5000 if full else 600, 800 + snr_db)
    ours, fusion = (
        line_errors(Estimator(paper_array, method, 1), angles, snr_db, 200, 900 + snr_db)
        for method in ("mbdnn", "crlb-ratio")
    )
    bounds = np.ravel([crlb(paper_array, [angle], snr_db, 200) for angle in angles])
    rmse, theirs, near, bound = (
        np.sqrt(np.mean(values**2)) for values in (ours, fusion, ours[ours <= 1], bounds[ours <= 1])
    )
    print(
        f"{snr_db} dB: RMSE {rmse:.3g}°, crlb-ratio {theirs:.3g}°, {near / bound:.3f} × the bound"
    )
    assert rmse <= theirs / 10
    assert near <= 1.15 * bound


@pytest.mark.accuracy
@pytest.mark.parametrize(
    ("sizes", "subarrays", "snapshots", "snr_db", "view"),
    [
        ((7, 11, 13), 16, 200, 10, 88),
        ((7, 11, 13), 16, 1, 25, 60),
        ((7, 11, 13), 16, 10, 10, 60),
        ((7, 11, 13), 16, 100_000, -10, 60),
        ((7, 11, 13), (5, 24, 11), 200, 5, 60),
        ((7, 11, 13), 16, 200, 90, 60),
        ((11, 13, 17), 16, 200, 5, 60),
        ((11, 13, 17), 48, 200, 0, 60),
    ],
)
def test_other_conditions_beside_the_likelihood(gate, sizes, subarrays, snapshots, snr_db, view):
    runs = [Estimator(HybridArray(sizes, subarrays), name, 1) for name in ("mbdnn", "likelihood")]
    for blocks, seed in gate.rounds(11, full=1000):
        angles = directions(blocks, seed, view)
        ours, best = (line_errors(run, angles, snr_db, snapshots, seed + 1) > 1 for run in runs)
        gate.share("wrong where the likelihood is right", ours & ~best, 0.02)


@pytest.mark.accuracy
@pytest.mark.parametrize("method", METHODS)
def test_ok_can_be_believed(paper_array, gate, method):
    for blocks, seed in gate.rounds(13, least=400, full=4000):
        angles = directions(blocks, seed)[:, None]
        snr_db = np.random.default_rng(seed + 1).uniform(-15, 5, angles.shape)
        x = simulate(paper_array, angles, snr_db, seed=seed + 2)
        found = estimate(x, paper_array, method, 1)
        ok, wrong = found.status == "ok", np.abs(found.angles - angles)[:, 0] > 1
        gate.share("ok and wrong", ok & wrong, 0.01)
        if method == "mbdnn":
            gate.share("not ok", ~ok, 0.5)


@pytest.mark.accuracy
@pytest.mark.parametrize("snr_db", [-15, -10, -5, 0, 10])
def test_the_papers_network_on_whole_degrees_and_between_them(paper_array, full, snr_db):
    angles = directions(2000 if full else 100, 16)
    wrong = {}
    for name, method, truth in (
        ("between degrees", "mbdnn-paper", angles),
        ("whole degrees", "mbdnn-paper", np.round(angles)),
        ("41°", "mbdnn-paper", np.full(len(angles), 41.0)),
        ("the fusion", "crlb-ratio", angles),
        ("the search", "likelihood", angles),
    ):
        errors = line_errors(Estimator(paper_array, method, 1), truth, snr_db, 200, 100 + snr_db)
        wrong[name] = np.mean(errors > 1)
        print(
            f"{snr_db} dB, {method}, {name}: {wrong[name]:.1%} wrong, median "
            f"{np.median(errors):.3g}°, RMSE {np.sqrt(np.mean(errors**2)):.3g}°"
        )
    assert wrong["whole degrees"] == pytest.approx(wrong["between degrees"], abs=0.15)
    assert wrong["between degrees"] > wrong["the fusion"]

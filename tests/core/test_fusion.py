"""The paper's methods and Root-MUSIC, as estimators."""

import numpy as np
import pytest
from scipy.io import loadmat

from pyh2ad import Estimator, HybridArray, crlb, estimate, stages
from support import line_trials
from support.blocks import algorithm_1, block, noise, response, to_int16

FUSIONS = ["crlb-ratio", "crlb-weighted"]


@pytest.fixture
def rng():
    return np.random.default_rng(20)


def batch(rng, array, angles, snr_db, snapshots=200):
    return np.array(
        [block(rng, array, [angle], snr_db, snapshots) for angle in angles], "complex64"
    )


@pytest.mark.accuracy
def test_crlb_ratio_is_algorithm_1(paper_array, gate):
    """NumPy takes milliseconds a block, so the quick run pools the levels."""
    levels = range(-10, 31, 5)
    for blocks, seed in gate.rounds(1100, full=2000 * len(levels)):
        for snr_db in levels:
            rng = np.random.default_rng(seed + snr_db)
            x = batch(rng, paper_array, rng.uniform(-90, 90, blocks // len(levels)), snr_db)
            found = estimate(x, paper_array, "crlb-ratio", 1).angles[:, 0]
            agree = np.abs(found - [algorithm_1(one, paper_array) for one in x]) < 0.001
            gate.share("0.001° from NumPy" + f" at {snr_db} dB" * gate.full, ~agree, 0.005)


@pytest.mark.accuracy
@pytest.mark.parametrize("method", FUSIONS)
def test_rmse_is_near_the_bound(paper_array, method, full):
    x = batch(np.random.default_rng(30 + full), paper_array, [41.0] * (4000 if full else 500), 10)
    found = estimate(x, paper_array, method)
    rmse, bound = np.sqrt(np.mean((found.angles - 41) ** 2)), crlb(paper_array, 41.0, 10, 200)[0]
    print(f"{method} at 41° and 10 dB: RMSE {rmse:.5f}°, {rmse / bound:.3f} times the bound")
    assert 0.9 < rmse / bound < 1.15
    assert np.mean(found.std) == pytest.approx(rmse, rel=0.1)
    assert np.mean(found.snr_db) == pytest.approx(10, abs=0.2)
    assert np.mean(found.status == "ok") > 0.99


@pytest.mark.accuracy
@pytest.mark.parametrize("method", FUSIONS)
@pytest.mark.parametrize("snr_db", [-15, -5, 10])
def test_ok_means_right(paper_array, method, snr_db, gate):
    for blocks, seed in gate.rounds(1200 + snr_db, full=4000):
        angles = line_trials.directions(seed, blocks)
        trials = line_trials.run(paper_array, angles, snr_db, seed, method=method, sources=1)
        ok = trials.status == "ok"
        gate.share("ok and wrong", ok & ~trials.within(1), 0.002)
        gate.share("not ok", ~ok, {-15: 0.96, -5: 0.8, 10: 0.3}[snr_db])


@pytest.mark.parametrize("method", FUSIONS)
@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_a_noise_free_block_is_read_exactly(paper_array, method, dtype, rng):
    angles = rng.uniform(-80, 80, 200)
    angles = angles[np.abs(response(paper_array, angles)).min(axis=0) > 1e-3]
    x = response(paper_array, angles).T[:, :, None] * noise(rng, len(angles), 1, 50)
    found = estimate(x.astype(dtype), paper_array, method)
    assert np.abs(found.angles[:, 0] - angles).max() < 1e-4
    assert (found.status == "ok").all()


def test_the_stages_make_up_both_methods(paper_array, rng):
    x = to_int16(block(rng, paper_array, [-27.0], 5))
    r = stages.covariance(x)
    groups = zip(paper_array.group_slices, paper_array.subarray_sizes, strict=True)
    chosen = stages.select(stages.candidates(stages.root_music(r[g, g]), m) for g, m in groups)
    ratio = estimate(x, paper_array, "crlb-ratio")
    assert stages.fuse(chosen, stages.ratio_weights(paper_array)) == ratio.angles[0]
    bounds = stages.group_crlb(paper_array, ratio.angles[0], ratio.snr_db[0], 200)
    weighted = estimate(x, paper_array, "crlb-weighted").angles[0]
    assert stages.fuse(chosen, bounds**-2) == pytest.approx(weighted, abs=1e-6)


def test_sixteen_groups_are_resolved_without_trying_every_combination(rng):
    array = HybridArray((3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59), 6)
    found = estimate(block(rng, array, [0.4], 10), array, "crlb-ratio")
    assert found.angles == pytest.approx([0.4], abs=0.01)
    assert found.status == "ok"


CASES = [
    (HybridArray((7, 11, 13), 16), "crlb-ratio", None),
    (HybridArray((2, 3), 3), "crlb-weighted", None),
    (HybridArray.ula(4), "root-music", None),
    (HybridArray.ula(24), "root-music", None),
    (HybridArray.ula(24), "root-music", 12),
]


@pytest.mark.parametrize(("array", "method", "smoothing"), CASES)
@pytest.mark.parametrize("snapshots", [1, 5, 200, 2000])
def test_noise_is_no_signal(array, method, smoothing, snapshots, rng):
    blocks = 400 if snapshots < 2000 else 40
    gains = 10 ** (rng.uniform(-2, 2, (blocks, array.channels, 1)) / 20)
    x = gains * noise(rng, blocks, array.channels, snapshots)
    found = estimate(x, array, method, smoothing=smoothing)
    assert np.mean(found.status == "no-signal") >= 0.99
    assert not found.count[found.status == "no-signal"].any()


@pytest.mark.parametrize(("array", "method", "smoothing"), CASES)
def test_zeros_are_no_signal_but_still_give_the_guess_asked_for(array, method, smoothing):
    x = np.zeros((array.channels, 40), complex)
    assert estimate(x, array, method, smoothing=smoothing).angles.shape == (0,)
    found = estimate(x, array, method, sources=1, smoothing=smoothing)
    assert found.status == "no-signal"
    assert np.isfinite([found.angles[0], found.std[0], found.snr_db[0]]).all()


@pytest.mark.parametrize(
    ("array", "method", "angle", "alias"),
    [
        (HybridArray.ula(8, spacing=1.0), "root-music", 30.5, -29.5),
        (HybridArray((2, 4), 8), "crlb-ratio", 10.0, -55.73),
        (HybridArray((7, 11, 13), 16, spacing=1.0), "crlb-weighted", 2.0, -74.82),
        (HybridArray.ula(8), "root-music", 90.0, -90.0),
        (HybridArray((3, 5), 8), "crlb-ratio", 90.0, -90.0),
    ],
)
def test_geometry_that_cannot_tell_aliases_apart_is_ambiguous(array, method, angle, alias, rng):
    found = estimate(block(rng, array, [angle], 50), array, method)
    both = np.sort(np.r_[found.angles, found.aliases])
    assert found.status == "ambiguous"
    if method != "root-music" and angle == 90:
        assert np.abs(both).max() > 89
    else:
        assert both == pytest.approx(sorted([angle, alias]), abs=0.6)


def test_groups_that_disagree_are_ambiguous(paper_array, rng):
    x = block(rng, paper_array, [3.0], 10)
    assert estimate(x, paper_array, "crlb-ratio").status == "ok"
    x[:16] = block(rng, paper_array, [3.05], 10)[:16]
    assert estimate(x, paper_array, "crlb-ratio").status == "ambiguous"


def test_a_blind_group_is_ambiguous(paper_array, rng):
    x = block(rng, paper_array, [np.degrees(np.arcsin(2 / 7))], 10)
    assert estimate(x, paper_array, "crlb-ratio").status == "ambiguous"


def test_a_slightly_flawed_array_is_still_believed(paper_array, rng):
    x = batch(rng, paper_array, [41.0] * 100, 30)
    x *= np.exp(1j * np.radians(rng.normal(0, 3, (100, 48, 1))))
    assert np.mean(estimate(x, paper_array, "crlb-ratio").status == "ok") > 0.9


@pytest.mark.parametrize(("array", "method", "smoothing"), [CASES[0], CASES[3], CASES[4]])
def test_uncalibrated_channels_are_a_mismatch(array, method, smoothing, rng):
    x = batch(rng, array, [3.0] * 50, 10) * np.exp(2j * np.pi * rng.random((50, array.channels, 1)))
    status = estimate(x, array, method, 1, smoothing=smoothing).status
    assert not (status == "ok").any()
    assert np.mean(status == "mismatch") > 0.9


@pytest.mark.parametrize("method", ["root-music", "crlb-ratio"])
def test_a_phase_outside_the_view_is_a_mismatch(method, rng):
    x = block(rng, HybridArray.ula(8), [60.0], 20)
    found = estimate(x, HybridArray.ula(8, spacing=0.25), method)
    assert (found.status, found.angles.tolist()) == ("mismatch", [90.0])


def test_root_music_counts_several_sources_and_knows_their_errors(rng):
    array, angles, snr_db = HybridArray.ula(12), [-35.0, 10.0, 22.0], [10, 0, 5]
    found = estimate([block(rng, array, angles, snr_db) for _ in range(300)], array, "root-music")
    assert np.mean((found.count == 3) & (found.status == "ok")) > 0.99
    errors = found.angles[found.count == 3, :3] - angles
    np.testing.assert_allclose(np.nanmean(found.std[:, :3], axis=0), errors.std(axis=0), rtol=0.15)
    np.testing.assert_allclose(np.nanmean(found.snr_db[:, :3], axis=0), snr_db, atol=0.3)


def test_asking_for_more_sources_than_there_are_is_not_ok(rng):
    array = HybridArray.ula(12)
    found = estimate(block(rng, array, [10.0], 10), array, "root-music", sources=2)
    assert (found.count, found.status) == (2, "ambiguous")


def test_smoothing_separates_coherent_sources(rng):
    array, angles = HybridArray.ula(16), [10.0, 40.0]
    x = response(array, angles) @ [[3], [3j]] @ noise(rng, 1, 200) + noise(rng, 16, 200)
    assert estimate(x, array, "root-music").reason == "method"
    found = estimate(x, array, "root-music", smoothing=10)
    assert found.status == "ok"
    assert found.angles == pytest.approx(angles, abs=0.1)


def test_a_steered_group_gives_the_direction_in_its_beam(rng):
    array = HybridArray(4, 8, phases_rad=np.tile(np.pi * np.arange(4) * np.sin(np.radians(40)), 8))
    found = estimate(block(rng, array, [42.0], 10), array, "root-music")
    assert found.angles == pytest.approx([42.0], abs=0.1)
    assert (found.status, len(found.aliases)) == ("ambiguous", 3)


@pytest.mark.parametrize("sources", [2, None])
def test_the_measured_radar_snapshot(radar_file, sources):
    x = loadmat(radar_file)["bv_final"]
    found = estimate(x, HybridArray.ula(86), "root-music", sources, smoothing=43)
    assert found.angles == pytest.approx([0, 7], abs=0.1)
    assert found.status == "ok"


@pytest.mark.parametrize(("array", "method", "smoothing"), [CASES[0], CASES[4]])
def test_the_spectrum_peaks_at_the_source(array, method, smoothing, rng):
    run = Estimator(array, method, smoothing=smoothing)
    angles, level_db = run.spectrum(block(rng, array, [-3.0], 10))
    assert angles[level_db.argmax()] == pytest.approx(-3.0, abs=0.06)
    assert level_db.max() == 0
    assert np.median(level_db) < -10

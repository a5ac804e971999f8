"""The figures of docs/accuracy.md, on scenes made in plain NumPy."""

import numpy as np
import pytest

from pyh2ad import Array, Estimator, HybridArray, beam_code, crlb, search_codes
from support.looks import near, scheduled, subarray_sums, wide

pytestmark = pytest.mark.accuracy

UNCOVERED = 0.12


def first(values, count):
    """(blocks, count), with NaN where a block has fewer."""
    return np.array([np.pad(row, (0, count), constant_values=np.nan)[:count] for row in values])


def judged(gate, results, truth):
    """Each source's error, which is infinite where the count is wrong; and which are `ok`."""
    results, count = list(results), truth.shape[1]
    errors = np.abs(first([r.angles for r in results], count) - truth)
    errors[[r.count != count for r in results]] = np.inf
    ok = np.array([r.status == "ok" for r in results])
    gate.share("beyond 2 std", ~(errors < 2 * first([r.std for r in results], count)), UNCOVERED)
    return errors, ok


def one_source(array, seed, blocks, snr_db, **scene):
    rng = np.random.default_rng(seed)
    truth = rng.uniform(-60, 60, (blocks, 1))
    return Estimator(array)(scheduled(rng, array, truth, snr_db, **scene)), truth


def test_two_channels_and_four_codes(gate, phaser):
    for blocks, seed in gate.rounds(seed=1501, least=400):
        found, truth = one_source(phaser, seed, blocks, 0)
        _, ok = judged(gate, found, truth)
        errors = np.nanmin(np.abs(found.angles - truth), axis=1)
        assert errors.max() < 5
        gate.rms("error", errors, 0.2)
        gate.share("not ok", ~ok, 0.02)


@pytest.mark.parametrize(
    "scene", [{"errors": (3, 0.3)}, {"fading_db": 6}, {"errors": (3, 0.3), "fading_db": 6}], ids=str
)
def test_flawed_antennas_and_fading(gate, phaser, scene):
    for blocks, seed in gate.rounds(seed=1502):
        errors, ok = judged(gate, *one_source(phaser, seed, blocks, 20, **scene))
        gate.share("ok and wrong", ok & (errors[:, 0] > 5), 0.005)
        gate.share("not ok", ~ok, 0.1)


@pytest.mark.parametrize("array", [HybridArray(4, 2), HybridArray(8, 1)], ids=str)
def test_fading_does_not_mislead_a_sweep_of_beams(gate, array):
    sines = np.linspace(-1, 1, 17)[2::4] if array.channels == 2 else np.linspace(-1, 1, 33)[1::2]
    swept = array.with_phases([beam_code(array, angle) for angle in np.degrees(np.arcsin(sines))])
    for blocks, seed in gate.rounds(seed=1503):
        found, truth = one_source(swept, seed, blocks, 20, fading_db=6, snapshots=64)
        wrong = ~(np.abs(first(found.angles, 1) - truth)[:, 0] < 5) | (found.count != 1)
        gate.share("ok and wrong", (found.status == "ok") & wrong, 0.02)


def test_two_sources_on_two_channels(gate):
    array = HybridArray(4, 2).with_phases(search_codes(HybridArray(4, 2), 8))
    for blocks, seed in gate.rounds(seed=1504):
        rng = np.random.default_rng(seed)
        truth = rng.uniform(-60, 30, (blocks, 1)) + np.array([0, 30])
        errors, _ = judged(gate, Estimator(array)(scheduled(rng, array, truth, 10)), truth)
        gate.share("missed", errors.max(axis=1) > 1, 0.05)


def test_one_channel(gate):
    array = HybridArray(16, 1).with_phases(search_codes(HybridArray(16, 1), 16))
    for blocks, seed in gate.rounds(seed=1505):
        errors, _ = judged(gate, *one_source(array, seed, blocks, 10))
        gate.share("missed", errors > 1, 0.01)


def test_noise_alone(gate, phaser):
    for blocks, seed in gate.rounds(seed=1506, full=20_000):
        found, _ = one_source(phaser, seed, blocks, -200)
        gate.share("false alarms", found.status != "no-signal", 0.003)


@pytest.mark.parametrize("spectrum", ["flat", "narrow"])
@pytest.mark.parametrize("bandwidth", [0.01, 0.05, 0.2])
def test_the_papers_array_in_a_wide_band(gate, coded, full, bandwidth, spectrum):
    """A narrow spectrum fills 2% of the band, anywhere in it. The quick run is of a few blocks."""
    w, places = subarray_sums(coded, coded.phases_rad), 0.5 * (np.arange(496) - 247.5)
    estimator = Estimator(coded, frequency=28e9, sample_rate=28e9 * bandwidth)
    for blocks, seed in gate.rounds(seed=1507) if full else [(2, 1507)]:
        rng = np.random.default_rng([seed, round(100 * bandwidth), spectrum == "flat"])
        truth, centres = rng.uniform(-60, 60, (blocks, 1)), rng.uniform(-0.45, 0.45, blocks)
        shares = [None if spectrum == "flat" else [(c - 0.01, c + 0.01)] for c in centres]
        paths = np.sin(np.radians(truth))[..., None] * places
        found = [
            estimator(wide(rng, w, path, bandwidth, 10, shares=share))
            for path, share in zip(paths, shares, strict=True)
        ]
        bounds = np.array([crlb(coded, angle, 10, 4096) for angle in truth])
        errors, ok = judged(gate, found, truth)
        nearest = np.array([np.abs(r.angles - t).min() for r, t in zip(found, truth, strict=True)])
        gate.share("not one ok source", ~ok | np.isinf(errors[:, 0]), 0.01)
        gate.rms("error / bound", nearest, 1.3, over=bounds[:, 0])
        assert full or (ok.all() and (errors < 5 * bounds).all())


def test_a_small_ring_in_a_band_as_wide_as_its_frequency(gate):
    ring = Array.circle(6, 0.3)
    estimator = Estimator(ring, frequency=1e8, sample_rate=1e8)
    for blocks, seed in gate.rounds(seed=1508, least=40):
        rng = np.random.default_rng(seed)
        truth = rng.uniform(2, 318, (blocks, 1)) + np.array([0, 40])
        toward = np.stack([np.cos(np.radians(truth)), np.sin(np.radians(truth))], axis=-1)
        paths = toward @ ring.positions[:, :2].T
        found = [estimator(wide(rng, np.eye(6), path, 1.0, 10)) for path in paths]
        gate.share("missed", judged(gate, found, truth)[0].max(axis=1) > 1, 0.03)


def test_the_papers_array_in_its_near_field(gate, coded, full):
    array = coded.replace(coherent=True)
    w, positions = subarray_sums(array, array.phases_rad), np.outer(np.arange(496), (0, 0.5, 0))
    estimator = Estimator(array, near_field=True)
    for blocks, seed in gate.rounds(seed=1509) if full else [(8, 1509)]:
        rng = np.random.default_rng(seed)
        truth, distances = rng.uniform(-60, 60, (blocks, 1)), 1000 * 30 ** rng.random((blocks, 1))
        radians = np.radians(truth)
        places = distances[..., None] * np.stack([np.cos(radians), np.sin(radians), 0 * truth], -1)
        found = [estimator(near(rng, w, positions, place, 10)) for place in places]
        scenes = zip(truth, distances, strict=True)
        bounds = np.vstack([crlb(array, angle, 10, 200, distance=d) for angle, d in scenes])
        judged(gate, found, truth)
        strongest = np.array(
            [np.array([r.angles, r.distance, r.distance_std])[:, r.snr_db.argmax()] for r in found]
        )
        errors = np.abs(strongest[:, :2] - np.hstack([truth, distances]))
        gate.rms("angle / bound", errors[:, 0] / bounds[:, 0], 1.3)
        gate.rms("distance / bound", errors[:, 1] / bounds[:, 1], 1.3)
        gate.share("distance beyond 2 std", errors[:, 1] > 2 * strongest[:, 2], UNCOVERED)
        assert full or (errors < 5 * bounds).all()

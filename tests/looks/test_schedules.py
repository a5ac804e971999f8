"""Arrays that change their codes over a block."""

import pickle

import numpy as np
import pytest
from scipy.optimize import minimize

import pyh2ad
from pyh2ad import (
    Array,
    Calibration,
    Estimator,
    Flaws,
    HybridArray,
    beam_code,
    crlb,
    estimate,
    simulate,
    stages,
)
from pyh2ad.base import isa
from pyh2ad.simulation import simulate_covariance
from support.arrays import fisher_bound
from support.blocks import noise
from support.looks import scheduled, subarray_sums


def covariances(x):
    return x @ x.conj().swapaxes(-1, -2) / x.shape[-1]


def responses(array, angle):
    w = np.array([subarray_sums(array, row) for row in array.phases_rad])
    return w @ np.exp(1j * np.pi * np.arange(array.antennas) * np.sin(np.radians(angle)))


def model(array, angle, power, noise):
    a = responses(array, angle)
    return power * a[:, :, None] * a[:, None].conj() + noise * np.eye(array.channels)


def test_it_is_the_likeliest_angle_by_an_independent_likelihood(phaser):
    x = scheduled(np.random.default_rng(1), phaser, np.array([[23.4]]), 0)[0]
    found, r = estimate(x, phaser, keep_dc=True), covariances(x.astype(complex))

    def surprise(p):
        expected = model(phaser, p[0], *np.exp(p[1:]))
        traces = np.trace(np.linalg.solve(expected, r), axis1=1, axis2=2).real
        return (np.linalg.slogdet(expected)[1] + traces).sum()

    best = minimize(surprise, [23.4, 0, 0], method="Nelder-Mead", tol=1e-9).x
    assert found.status == "ok"
    assert found.angles[0] == pytest.approx(best[0], abs=0.2 * found.std[0])
    assert found.snr_db[0] == pytest.approx(10 * np.log10(np.exp(best[1] - best[2])), abs=0.1)


@pytest.mark.parametrize("channels", [1, 2])
def test_the_bound_is_that_of_the_fisher_information(channels):
    phases = np.random.default_rng(2).uniform(0, 6, (5, 8))
    array = HybridArray(8 // channels, channels, phases_rad=phases)
    expected = fisher_bound(lambda p: model(array, *p), [-37.0, 2.0, 1.0], 100)[0]
    assert crlb(array, -37, 10 * np.log10(2), 100) == pytest.approx([expected], rel=1e-5)


def test_a_combiner_for_each_look_whose_rows_share_noise():
    rng = np.random.default_rng(3)
    positions, w = rng.uniform(-1, 1, (9, 2)), noise(rng, 6, 2, 9)
    array = Array(positions).with_combiner(w)
    toward = np.array([np.cos(1.0), np.sin(1.0)]) * np.cos(0.7)
    hears = np.exp(2j * np.pi * positions @ toward)[:, None]
    found = estimate(w @ (3 * hears * noise(rng, 6, 1, 300) + noise(rng, 6, 9, 300)), array)
    assert (array.looks, found.status, found.count) == (6, "ok", 1)
    assert (np.abs(found.angles - np.degrees([1.0, 0.7])) < 4 * found.std).all()
    bound = crlb(array, np.degrees([1.0, 0.7]), 10 * np.log10(9), 300)
    assert found.std == pytest.approx(bound, rel=0.25)


def test_more_looks_than_a_line_has_groups():
    array = HybridArray(4, 2)
    swept = array.with_phases([pyh2ad.beam_code(array, a) for a in np.linspace(-80, 80, 161)])
    found = estimate(simulate(swept, [-31.7, 12.0], 5, 32, seed=1), swept)
    assert found.status == "ok"
    assert found.angles == pytest.approx([-31.7, 12.0], abs=0.5)


def test_groups_with_no_common_phase():
    phases = np.random.default_rng(4).uniform(0, 6, (3, 24))
    array = HybridArray((3, 5), 3, phases_rad=phases)
    found = estimate(simulate(array, 48, 10, seed=1, flaws=Flaws(group_phase_deg=180)), array)
    assert found.status == "ok"
    assert found.angles == pytest.approx([48], abs=0.2)


def test_every_form_of_a_block_gives_one_result(phaser):
    x = simulate(phaser, 20, 10, 100, seed=1, blocks=3, flaws=Flaws(adc_bits=12))
    assert x.shape == (3, 4, 2, 100, 2)
    estimator, values = Estimator(phaser, keep_dc=True), x[..., 0] + 1j * x[..., 1]
    batch = estimator(x)
    assert batch.status.tolist() == ["ok"] * 3
    assert not batch.clipped.any()
    for other in (values, values.swapaxes(-1, -2), 1e-30 * values):
        assert estimator(other).angles == pytest.approx(batch.angles, abs=1e-6)
    assert estimator(x[1]).angles.tolist() == batch.angles[1].tolist()
    from_sums = estimator.from_covariance(covariances(values), 100)
    assert from_sums.angles == pytest.approx(batch.angles, abs=1e-6)
    assert pickle.loads(pickle.dumps(estimator))(x).angles.tolist() == batch.angles.tolist()
    spectrum = estimator.spectrum(x[0])
    assert spectrum.angles[spectrum.level_db.argmax()] == pytest.approx(20, abs=1)


def test_every_instruction_set_gives_the_same_bits(phaser, monkeypatch):
    line = HybridArray((3, 4), 5)
    scenes = [
        (phaser, {}, simulate(phaser, [-20, 15], 10, seed=1, flaws=Flaws(antenna_phase_deg=4))),
        (line, {"near_field": True}, simulate(line, 20, 10, seed=1, distance=60)),
        (line, {"frequency": 1, "sample_rate": 0.1}, simulate(line, 20, 10, 999, seed=1)),
    ]
    for array, options, x in scenes:
        pairs, results = np.rint(200 * x[..., None].view(np.float32)).astype(np.int16), set()
        for code in pyh2ad._core.available_isas().values():
            monkeypatch.setattr(isa, "code", lambda code=code: code)
            found = Estimator(array, **options)(pairs)
            results.add((found.angles.tobytes(), found.std.tobytes(), found.status))
        assert len(results) == 1


def test_looks_that_are_alike_are_one_long_block():
    ula = HybridArray.ula(6)
    x = simulate(repeated := ula.with_phases(np.zeros((3, 6))), 10, 0, seed=1)
    for method in ("likelihood", "root-music"):
        whole = estimate(np.hstack(x), ula, method)
        assert estimate(x, repeated, method).angles == pytest.approx(whole.angles)


def test_a_calibrations_gains_are_undone(phaser):
    array = phaser.with_calibration(Calibration([1, 2j]))
    x = simulate(phaser, 33, 10, seed=1)
    found = estimate(x * np.array([[1], [2j]]), array)
    assert found.angles == pytest.approx(estimate(x, phaser).angles, abs=1e-4)


def test_dc_is_taken_out_and_a_constant_is_never_ok(phaser):
    x = simulate(phaser, 33, 0, seed=1)
    assert estimate(x + 30, phaser).angles == pytest.approx(estimate(x, phaser).angles, abs=0.01)
    constant = simulate(phaser, 33, 10, seed=1, signal="tone", tone_frequency=0.0)
    assert estimate(constant, phaser).reason == "constant"
    assert estimate(constant, phaser, keep_dc=True).status == "ok"


@pytest.mark.parametrize("snapshots", [1, 2, 50])
@pytest.mark.parametrize("sources", [None, 1, 3])
def test_odd_blocks_give_finite_results(phaser, snapshots, sources):
    clean = simulate(phaser, 12, np.inf, snapshots, seed=1)
    for x in (clean, 0 * clean, clean * np.array([[1], [0]]), np.ones_like(clean)):
        found = estimate(x, phaser, sources=sources)
        assert np.isfinite([found.angles, found.std, found.snr_db]).all()
        assert sources in (None, found.count)
        assert found.status != "ok" or (
            x is clean and found.angles == pytest.approx([12], abs=0.01)
        )


def test_the_wrong_order_of_codes_is_not_ok(phaser):
    x = simulate(phaser, np.linspace(-60, 60, 40)[:, None], 20, seed=1)
    assert np.mean(estimate(np.roll(x, 1, axis=1), phaser).status == "ok") < 0.2


def test_looks_share_their_hardware_and_not_their_noise(phaser):
    flaws = Flaws(channel_gain_db=6, redraw=True)
    r = simulate_covariance(phaser, [], snapshots=10**6, seed=1, blocks=2, flaws=flaws)
    powers = np.diagonal(r, axis1=2, axis2=3).real
    assert powers[:, 1:] == pytest.approx(np.repeat(powers[:, :1], 3, axis=1), rel=0.01)
    assert len(np.unique(powers)) == powers.size


def test_searched_codes_can_be_set_and_beat_random_ones(phaser):
    steps = phaser.phases_rad * 128 / (2 * np.pi)
    assert steps == pytest.approx(np.rint(steps))
    assert steps.shape == (4, 8)

    def rms_bound(array):
        return np.linalg.norm([crlb(array, angle, 0, 256) for angle in range(-60, 61, 10)])

    chance = np.random.default_rng(5).uniform(0, 2 * np.pi, (10, 4, 8))
    assert rms_bound(phaser) < min(rms_bound(phaser.with_phases(p)) for p in chance)


def test_files_hold_a_schedule(phaser, tmp_path):
    wired = Array.circle(4, 0.3).with_combiner(noise(np.random.default_rng(6), 3, 2, 4))
    for array in (phaser, wired, wired.with_phases(np.eye(3, 4))):
        pyh2ad.save_array(array, tmp_path / "array.toml", force=True)
        assert pyh2ad.load_array(tmp_path / "array.toml") == array
        assert "version = 2" in (tmp_path / "array.toml").read_text()
    (tmp_path / "beams.toml").write_text("subarray_sizes = 4\nsubarrays = 2\nbeam = [-20, 0, 20]")
    beams = pyh2ad.load_array(tmp_path / "beams.toml")
    assert beams.phases_rad[2].tolist() == pyh2ad.beam_code(beams, 20).tolist()


BARE, CODES = HybridArray(4, 2), np.arange(32.0).reshape(4, 8) ** 2
CODED, ZEROS = BARE.with_phases(CODES), np.zeros((4, 2, 9), complex)
RING = Array.circle(4, 0.3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: estimate(ZEROS[0], CODED), r"must be \(4, 2, snapshots\)"),
        (lambda: estimate(ZEROS[:3], CODED), "schedule of 4 looks"),
        (lambda: estimate(np.zeros((4, 3, 9), complex), CODED), "2 channels"),
        (lambda: estimate(ZEROS + np.nan, CODED), "NaN"),
        (lambda: estimate(ZEROS, CODED, "music"), "only likelihood takes a schedule"),
        (lambda: estimate(ZEROS, CODED, sources=9), "too many sources"),
        (lambda: Estimator(HybridArray(4, 1)), "at least 2 channels"),
        (lambda: Estimator(HybridArray(8, 1, phases_rad=CODES[:2])), "add looks"),
        (lambda: BARE.with_phases(CODES[:, :7]), "8 antennas"),
        (lambda: BARE.with_phases(np.zeros((257, 8))), "1 to 256 looks"),
        (lambda: RING.with_combiner(np.ones((3, 1, 4))).with_phases(np.eye(4)), "3 looks"),
        (lambda: crlb(CODED, [0, 9], 0, 9, correlation=0.5), "uncorrelated"),
        (lambda: pyh2ad.search_codes(BARE, 0), "looks"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("angles", [[-41, 22], [-41, -8, 22]])
def test_several_sources_on_one_channel_are_found_or_a_mismatch(angles):
    array = HybridArray(16, 1, phases_rad=np.random.default_rng(10).uniform(0, 6, (24, 16)))
    found = estimate(simulate(array, angles, 10, 256, seed=1, blocks=6), array)
    for block in found:
        assert block.status == "mismatch" or block.angles == pytest.approx(angles, abs=1)
    assert len(angles) > 2 or "ok" in found.status


def test_a_dead_channel_is_no_pair_of_echoes():
    array = HybridArray(4, 4, phases_rad=np.random.default_rng(9).uniform(0, 6, (4, 16)))
    x = simulate(array, np.linspace(-55, 55, 30)[:, None], 10, seed=1)
    x[:, :, 0] = noise(np.random.default_rng(10), 30, 4, 200)
    assert "ok" not in estimate(x, array).status


def test_a_line_of_more_antennas_than_there_may_be_channels_takes_a_schedule_and_a_band():
    line = HybridArray(130, 8)
    assert line.far_field == pytest.approx(2 * line.size**2)
    array = line.with_phases(np.random.default_rng(0).uniform(0, 2 * np.pi, (2, line.antennas)))
    band = {"frequency": 28e9, "sample_rate": 1e3}
    found = estimate(simulate(array, [10.1], seed=1, **band), array, sources=1, **band)
    assert found.angles == pytest.approx([10.1], abs=0.01)


def test_a_schedule_keeps_its_looks_under_a_calibration_of_its_antennas(phaser):
    """Else the ADC's gain is set for one antenna, and a beam clips."""
    array = phaser.with_calibration(Calibration(np.ones(2), antennas=np.ones(8)))
    adc = Flaws(adc_bits=12)
    plain, calibrated = (simulate(a, [10], 20, seed=1, flaws=adc) for a in (phaser, array))
    assert calibrated.std() == pytest.approx(plain.std(), rel=0.02)


def test_the_groups_of_a_schedule_have_no_bounds_of_their_own(phaser):
    with pytest.raises(ValueError, match="takes one code"):
        stages.group_crlb(phaser, 10, 0, 200)


@pytest.mark.parametrize(
    ("size", "channels", "spacing", "looks", "snr_db"),
    [(32, 8, 0.5, 4, 20), (16, 8, 0.7, 2, 20), (32, 16, 0.5, 2, -10)],
)
def test_no_grating_lobe_of_long_subarrays_is_ok(size, channels, spacing, looks, snr_db):
    """Under beams side by side, only the looks' levels tell those lobes from the source."""
    rng, line = np.random.default_rng(size), HybridArray(size, channels, spacing)
    beam = np.degrees(1 / (size * spacing))
    aims = 10 + beam / 3 * (np.arange(looks) - (looks - 1) / 2)
    array = line.with_phases([beam_code(line, aim) for aim in aims])
    truth = 10 + beam * rng.uniform(-0.2, 0.2, (60, 1))
    found = estimate(scheduled(rng, array, truth, snr_db, 200), array, sources=1)
    believed = found.status == "ok"
    assert believed.mean() > 0.6
    assert np.abs(found.angles - truth)[believed].max() < beam / 8

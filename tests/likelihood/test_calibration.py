import numpy as np
import pytest

from pyh2ad import Estimator, Flaws, HybridArray, VectorSensor, calibrate, estimate, simulate
from support.blocks import block, noise, to_int16
from support.line_trials import WIDE, ZERO

ULA = HybridArray.ula(8)
FLAWS = Flaws(seed=3, channel_phase_deg=180, channel_gain_db=2)


def worst_error(calibration, truth):
    ratio = np.array(calibration.gains) / truth
    return np.abs(ratio / ratio.mean() - 1).max()


def record(array, angles, snr_db=20, flaws=FLAWS, **scene):
    return [
        simulate(array, [a], snr_db, 2000, seed, flaws=flaws, **scene)
        for seed, a in enumerate(angles)
    ]


@pytest.mark.parametrize(
    ("array", "angles"),
    [
        (ULA, [20.0]),
        (HybridArray.ula(2), [-5.0]),
        (ZERO, [41.0]),
        (ZERO, [16.6015, 10.4757]),
        (WIDE, [0.0, 30.0]),
    ],
)
def test_gains_from_known_angles(array, angles):
    calibration = calibrate(record(array, angles), array, angles)
    assert worst_error(calibration, FLAWS.channel_gains(array)) < 0.04
    assert np.angle(calibration.gains[0]) == pytest.approx(0, abs=1e-12)


def test_a_splitter_across_a_phase_wrap_with_unequal_noise():
    rng = np.random.default_rng(1)
    gains = np.exp(1j * np.radians([0, 179.9, -179.9, 180, 90, -90, 1, -179]))
    x = gains[:, None] * noise(rng, 100_000) + np.linspace(0.5, 2, 8)[:, None] * noise(
        rng, 8, 100_000
    )
    assert worst_error(calibrate(x, ULA, splitter=True), gains) < 0.02


@pytest.mark.parametrize("array", [ZERO, WIDE, VectorSensor()], ids=["zero", "wide", "vector"])
def test_a_splitter_feeds_the_antenna_ports(array):
    nothing = np.zeros((0, 2) if isinstance(array, VectorSensor) else 0)
    x = simulate(array, nothing, snapshots=2000, seed=1, flaws=FLAWS, test_tone_db=35)
    assert worst_error(calibrate(x, array, splitter=True), FLAWS.channel_gains(array)) < 0.03


def test_every_form_of_the_samples_gives_the_same_gains():
    (x,) = record(ULA, [20.0])
    plain = np.array(calibrate(x, ULA, 20).gains)
    halves = x.reshape(8, 2, -1).swapaxes(0, 1)
    for form in (x.T, x * 1e-20, to_int16(x), to_int16(halves), halves, [x[:, :700], x[:, 700:].T]):
        assert worst_error(calibrate(form, ULA, 20), plain) < 2e-3
    again = calibrate(x, ULA.with_calibration(calibrate(x, ULA, 5)), 20)
    assert worst_error(again, plain) < 1e-12


def test_noise_free_samples():
    calibration = calibrate(record(ULA, [20.0], np.inf), ULA, 20)
    assert worst_error(calibration, FLAWS.channel_gains(ULA)) < 1e-6


@pytest.mark.parametrize("method", ["likelihood", "crlb-ratio", "music", "capon", "bartlett"])
def test_every_method_applies_it_and_refuses_another_frequency(method):
    array = ZERO.with_calibration(calibrate(record(ZERO, [2.0]), ZERO, 2, frequency=2.4e9))
    x = simulate(ZERO, [26.0], 15, seed=9, flaws=FLAWS)
    assert estimate(x, ZERO, method).status != "ok"
    found = estimate(x, array, method, frequency=2.4e9)
    assert (found.status, *found.angles) == ("ok", pytest.approx(26, abs=0.02))
    with pytest.raises(ValueError, match="frequency"):
        Estimator(array, method, frequency=2.5e9)


def test_a_calibrated_array_can_be_coherent():
    flaws = Flaws(seed=1, group_phase_deg=180, channel_phase_deg=20)
    calibration = calibrate(record(WIDE, [0.0, 30.0], flaws=flaws), WIDE, [0, 30])
    x = simulate(WIDE, [-22.0], 0, seed=9, flaws=flaws)
    found = estimate(x, WIDE.replace(coherent=True, calibration=calibration))
    assert (found.status, *found.angles) == ("ok", pytest.approx(-22, abs=0.004))


@pytest.mark.parametrize("drifting", [False, True])
def test_groups_without_a_common_phase_are_calibrated_alone(drifting):
    rng = np.random.default_rng(2)
    turns = [np.repeat(rng.random((3, 2000 if drifting else 1)), 16, axis=0) for _ in range(2)]
    x = [x * np.exp(2j * np.pi * t) for x, t in zip(record(ZERO, [2.0, 26.0]), turns, strict=True)]
    with pytest.warns(UserWarning, match="do not use the array as coherent"):
        ratio = np.array(calibrate(x, ZERO, [2, 26]).gains) / FLAWS.channel_gains(ZERO)
    assert np.abs(ratio) == pytest.approx(np.abs(ratio).mean(), rel=0.05)
    assert np.abs(np.angle(ratio / np.repeat(ratio[::16], 16))).max() < 0.02
    with pytest.raises(ValueError, match=r"common phase|disagrees"):
        calibrate(x, ZERO.replace(coherent=True), [2, 26])


def test_a_vector_sensor():
    sensor, known = VectorSensor(polarization=(30.0, 60.0)), [(20.0, 10.0), (130.0, 40.0)]
    truth = FLAWS.channel_gains(sensor)
    assert worst_error(calibrate(record(sensor, known), sensor, known), truth) < 0.03
    stated = calibrate(record(sensor, known), VectorSensor(), known, polarization=(30, 60))
    assert worst_error(stated, truth) < 0.03


def test_recordings_that_share_no_channel_cannot_be_tied_together():
    known, kinds = (
        [(0.0, 0.0), (90.0, 0.0), (0.0, 0.0), (90.0, 0.0)],
        [(0, 0), (0, 0), (90, 0), (90, 0)],
    )
    x = [record(VectorSensor(kind), [at])[0] for at, kind in zip(known, kinds, strict=True)]
    with pytest.raises(ValueError, match="too little signal"):
        calibrate(x, VectorSensor(), known, polarization=kinds)


def test_a_rough_calibration_says_so():
    with pytest.warns(UserWarning, match="known only to"):
        calibrate(simulate(ULA, [0.0], -3, 200, seed=1), ULA, 0)


@pytest.mark.parametrize(
    ("x", "array", "angles", "cause"),
    [
        (simulate(ULA, [], 0, 5000, seed=1, flaws=FLAWS), ULA, 0, "no signal"),
        (np.zeros((8, 100), complex), ULA, 0, "no signal"),
        (simulate(ULA, [0.0], 20, 4, seed=1), ULA, 0, "too short"),
        (simulate(ULA, [0.0, 30.0], [20, 14], 2000, seed=1), ULA, 0, "more than one signal"),
        (record(ULA, [0.0, 30.0]), ULA, [0, -30], "disagrees with the others"),
        (record(ULA, [0.0], flaws=Flaws(dead_channel=5)), ULA, 0, "reaches channel 5:"),
        (record(ZERO, [16.6015]), ZERO, 16.6015, "reaches channels 0, 1, "),
        (record(ULA, [0.0, 30.0]), ULA, [0, 1, 2], "one each"),
        (record(ULA, [0.0]), ULA, None, "angles or splitter"),
        (record(ULA, [0.0]), ZERO, 0, "48 channels"),
        (np.full((8, 100), np.nan + 0j), ULA, 0, "not finite"),
        ([], ULA, 0, "no samples"),
    ],
)
def test_refusals_name_the_cause(x, array, angles, cause):
    with pytest.raises(ValueError, match=cause):
        calibrate(x, array, angles)


def test_a_weak_interferer_is_tolerated():
    x = block(np.random.default_rng(4), ULA, [10.0, -35.0], [30, 5], 2000)
    assert worst_error(calibrate(x, ULA, 10), np.ones(8)) < 0.02

from dataclasses import replace

import numpy as np
import pytest

from pyh2ad import Calibration, Flaws, HybridArray, VectorSensor, estimate, simulate
from pyh2ad.base import isa
from pyh2ad.simulation.flaws import frontend
from reference import adc

ARRAY = HybridArray((2, 3), 4)
ULA = HybridArray.ula(200)


def block(flaws, array=ARRAY, snr_db=10, **options):
    return simulate(array, [20], snr_db, 67, seed=1, flaws=flaws, **options)


def gains(flaws, array=ULA):
    """What the flaws multiply each channel's signal by."""
    return (block(flaws, array, np.inf) / block(None, array, np.inf))[:, 0]


def assert_fills_range(errors, gain_db, phase_deg):
    assert 0.9 * gain_db < np.abs(20 * np.log10(np.abs(errors))).max() < gain_db + 1e-4
    assert 0.9 * phase_deg < np.abs(np.angle(errors, deg=True)).max() < phase_deg + 1e-4


def test_channel_gains_act_on_signal_and_noise_alike():
    flaws = Flaws(channel_gain_db=2, channel_phase_deg=30)
    truth = flaws.channel_gains(ULA)
    assert_fills_range(truth, 2, 30)
    np.testing.assert_allclose(block(flaws, ULA), truth[:, None] * block(None, ULA), atol=1e-5)


def test_antenna_errors_leave_the_noise_alone():
    flaws = Flaws(antenna_gain_db=1, antenna_phase_deg=10)
    assert_fills_range(gains(flaws), 1, 10)
    np.testing.assert_array_equal(block(flaws, snr_db=-np.inf), block(None, snr_db=-np.inf))


def test_hardware_comes_from_its_own_seed():
    flaws = Flaws(seed=3, channel_phase_deg=180)
    for seed in (1, 2):
        ratio = simulate(ULA, [], seed=seed, flaws=flaws) / simulate(ULA, [], seed=seed)
        np.testing.assert_allclose(ratio[:, 0], flaws.channel_gains(ULA), atol=1e-5)
    assert not np.allclose(flaws.channel_gains(ULA), replace(flaws, seed=4).channel_gains(ULA))


def test_redraw_gives_each_block_its_own_hardware():
    flaws = Flaws(redraw=True, channel_gain_db=3)
    ratio = block(flaws, blocks=2, first_block=5) / block(None, blocks=2, first_block=5)
    truth = [flaws.channel_gains(ARRAY, k) for k in (5, 6)]
    np.testing.assert_allclose(ratio[..., 0], truth, atol=1e-5)
    assert not np.allclose(*truth)


def test_a_group_shares_its_phase():
    first, second = Flaws(group_phase_deg=180).channel_gains(ARRAY).reshape(2, 4)
    assert len(set(first)) == len(set(second)) == 1
    assert first[0] != second[0]


def test_shifters_round_to_their_nearest_code():
    phases = np.random.default_rng(0).uniform(-10, 10, ARRAY.antennas)
    rounded = np.round(phases / (np.pi / 4)) * np.pi / 4
    np.testing.assert_allclose(
        block(Flaws(shifter_bits=3), ARRAY.with_phases(phases)),
        block(None, ARRAY.with_phases(rounded)),
        atol=1e-5,
    )


def test_shifter_errors_belong_to_the_code():
    flaws = Flaws(shifter_bits=2, shifter_gain_db=1, shifter_phase_deg=5)
    zero, half, whole = (gains(flaws, ULA.with_phases([k * np.pi] * 200)) for k in range(3))
    assert_fills_range(half, 1, 5)
    np.testing.assert_allclose(zero, whole, atol=1e-6)
    assert not np.allclose(zero, half, atol=0.01)


def test_faults():
    good = block(None)
    dead = block(Flaws(dead_channel=0))
    assert not dead[0].any()
    np.testing.assert_array_equal(dead[1:], good[1:])

    swapped = block(Flaws(swap_channels=(1, 6)), snr_db=np.inf)
    np.testing.assert_array_equal(swapped, block(None, snr_db=np.inf)[[0, 6, 2, 3, 4, 5, 1, 7]])

    stuck = block(Flaws(stuck_shifter=9), ARRAY.with_phases(np.ones(20)))
    np.testing.assert_array_equal(stuck, block(None, ARRAY.with_phases(1.0 - np.eye(20)[9])))


def test_a_calibration_is_the_hardware_unless_the_flaws_say_otherwise():
    flaws = Flaws(channel_gain_db=2, channel_phase_deg=90)
    calibrated = ARRAY.with_calibration(Calibration(flaws.channel_gains(ARRAY)))
    np.testing.assert_array_equal(block(None, calibrated), block(flaws))
    np.testing.assert_array_equal(block(flaws, calibrated), block(flaws))
    np.testing.assert_array_equal(
        block(Flaws(adc_bits=12), calibrated), block(replace(flaws, adc_bits=12))
    )


@pytest.mark.parametrize("name", isa.AVAILABLE)
@pytest.mark.parametrize(("bits", "gain_db"), [(2, -15), (8, -10), (12, -25), (16, -12), (16, 90)])
def test_the_adc_matches_the_golden_model_bit_for_bit(name, bits, gain_db, monkeypatch):
    monkeypatch.setenv("PYH2AD_ISA", name)
    flaws = Flaws(adc_bits=bits, dc_offset=0.05, iq_gain_db=1, iq_phase_deg=5)
    errors = frontend(ARRAY, flaws).receivers(0)[:, 2:].tolist()
    expected = [
        [adc.convert(sample, bits, *error) for sample in channel]
        for channel, error in zip(block(None, gain_db=gain_db).tolist(), errors, strict=True)
    ]
    x = block(flaws, gain_db=gain_db)
    assert x.dtype == np.int16
    assert x.tolist() == expected


def test_the_adc_errors_have_their_stated_size():
    flaws = Flaws(adc_bits=16, dc_offset=0.05, iq_gain_db=1, iq_phase_deg=5)
    x = simulate(ULA, [0], np.inf, 16, 1, flaws=flaws, signal="tone", tone_frequency=1 / 16)
    assert 0.045 < np.abs(x.mean(axis=1)).max() / 32768 < 0.0501
    i, q = np.fft.fft(x, axis=1)[:, 1].T
    assert_fills_range(1j * q / i, 1.001, 5.01)


@pytest.mark.parametrize("snr_db", [-20, 60, np.inf])
def test_the_automatic_gain_fills_the_adc_without_clipping(snr_db):
    x = simulate(ARRAY, [-10, 5], snr_db, 2000, 1, flaws=Flaws(adc_bits=12), correlation=1, rate=20)
    assert 8000 < np.abs(x).max() < 32752


@pytest.mark.parametrize(
    ("array", "flaws", "cause"),
    [
        (ARRAY, {"adc_bits": 17}, "adc_bits must be at most 16"),
        (ARRAY, {"channel_gain_db": -1}, "channel_gain_db must be at least 0"),
        (ARRAY, {"dc_offset": 0.1}, "need adc_bits"),
        (ARRAY, {"shifter_phase_deg": 3}, "need shifter_bits"),
        (ARRAY, {"dead_channel": 8}, "dead_channel"),
        (ARRAY, {"stuck_shifter": 20}, "stuck_shifter"),
        (ARRAY, {"swap_channels": (1, 1)}, "swap_channels"),
        (ARRAY, {"swap_channels": 1}, "swap_channels"),
        (VectorSensor(), {"shifter_bits": 4}, "vector sensor"),
    ],
)
def test_impossible_flaws_are_named(array, flaws, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        simulate(array, [], flaws=Flaws(**flaws))


def test_one_bit_keeps_the_signs():
    whole = simulate(ARRAY, [-10, 5], 0, 500, seed=1)
    x = simulate(ARRAY, [-10, 5], 0, 500, seed=1, flaws=Flaws(adc_bits=1))
    signs = np.sign(np.stack([whole.real, whole.imag], axis=-1))
    assert x.dtype == np.int16
    assert np.unique(x).tolist() == [-32767, 32767]
    assert np.mean(x == 32767 * signs) > 0.999


@pytest.mark.parametrize("scale", [None, 1.0], ids=["int16", "floats"])
def test_the_harmonics_of_one_bit_are_not_sources(scale):
    array = HybridArray.ula(8)
    x = simulate(array, [20], 10, 500, seed=2, blocks=40, flaws=Flaws(adc_bits=1))
    found = estimate(x if scale is None else scale * np.sign(x) @ [1, 1j], array)
    assert np.mean((found.status == "ok") & (found.count == 1)) > 0.9

"""One receiver behind a switch, in plain NumPy."""

import numpy as np
import pytest

from pyh2ad import Array, HybridArray, deswitch, estimate
from support.blocks import noise, to_int16

ULA = HybridArray.ula(4)
TWICE, TIMES = np.tile(range(4), 2), 2e-6 * np.arange(8)
REFERENCE = np.zeros(8, int), 1e-6 * np.arange(8)
SCHEDULES = {
    "twice": (TWICE, TIMES, 0),
    "eight samples a visit": (np.repeat(TWICE, 8), 0.25e-6 * np.arange(64), 0),
    "back to the first": (TWICE[:5], TIMES[:5], 0),
    "uneven": (
        np.array([2, 0, 3, 1, 0, 3, 2, 1]),
        1e-6 * np.array([0, 2, 3.1, 5, 7.7, 9, 12, 13.3]),
        0,
    ),
    "bluetooth": (
        np.r_[REFERENCE[0], np.resize([1, 2, 3, 0], 37)],
        np.r_[REFERENCE[1], 1e-6 * (11 + 4 * np.arange(37))],
        250e3,
    ),
    "reference alone": (
        np.r_[REFERENCE[0], 1, 2, 3],
        np.r_[REFERENCE[1], 9e-6, 11e-6, 13e-6],
        250e3,
    ),
}


def packets(rng, pattern, times, angles, hertz, snr_db=20):
    angles, hertz = (np.c_[each] for each in np.broadcast_arrays(angles, hertz))
    turns = 0.5 * pattern * np.sin(np.radians(angles)) + hertz * times + rng.random(angles.shape)
    return np.exp(2j * np.pi * turns) + 10 ** (-snr_db / 20) * noise(rng, *turns.shape)


@pytest.mark.parametrize("name", SCHEDULES)
def test_the_offset_is_measured_and_taken_out(name):
    pattern, times, tone = SCHEDULES[name]
    hertz = tone + np.array([-50e3, 0, 20e3])
    x = packets(np.random.default_rng(0), pattern, times, [20.0] * 3, hertz, 70)
    blocks, offsets = deswitch(x, pattern, times + 3.5, tone=tone, return_offset=True)
    assert offsets == pytest.approx(hertz, abs=30)
    found = estimate(blocks, ULA)
    assert found.angles[:, 0] == pytest.approx(20, abs=0.02)
    assert set(found.status) == {"ok"}


@pytest.mark.accuracy
@pytest.mark.filterwarnings("ignore:.*left silent")
@pytest.mark.parametrize("name", SCHEDULES)
def test_no_offset_biases_a_bearing(name, full):
    pattern, times, tone = SCHEDULES[name]
    rng, count = np.random.default_rng(1), 2000 if full else 100
    biases, errors, std, ok = [], [], [], []
    for hertz in np.linspace(-50e3, 50e3, 5) if full else [50e3]:
        angles = rng.uniform(-60, 60, count)
        x = packets(rng, pattern, times, angles, tone + hertz)
        found = estimate(deswitch(x, pattern, times, tone=tone), ULA)
        strongest = np.arange(count), np.nan_to_num(found.snr_db, nan=-99).argmax(axis=1)
        errors += [found.angles[strongest] - angles]
        biases += [abs(np.nanmean(errors[-1]))]
        std, ok = [*std, found.std[strongest]], [*ok, found.status == "ok"]
    assert np.mean(np.array(ok) & (np.abs(errors) > 10)) < 0.001
    covered = np.mean(np.abs(errors) < 2 * np.array(std))
    print(
        f"\n{name}: bias {max(biases):.3f}°, RMSE {np.sqrt(np.nanmean(np.square(errors))):.2f}°, "
        f"{covered:.1%} covered, {np.mean(ok):.1%} ok",
        end="",
    )
    assert max(biases) < (0.2 if full else 0.3)
    assert covered > (0.88 if full else 0.8)
    assert np.mean(ok) > 0.93


def test_every_form_of_the_arguments():
    (x,) = packets(np.random.default_rng(2), TWICE, TIMES, [20.0], 30e3)
    block = deswitch(x, TWICE, TIMES)
    assert block.shape == (4, 2)
    assert deswitch(list(x), list(TWICE), 2e-6) == pytest.approx(block)
    assert deswitch(x[::-1] * 1e-200, TWICE[::-1], TIMES[::-1]) * 1e200 == pytest.approx(block)
    slots = np.c_[TWICE, -np.ones(8)].ravel()
    assert deswitch(np.c_[x, 9 * x].ravel(), slots, 1e-6) == pytest.approx(block)
    scaled = deswitch(to_int16(x), TWICE, TIMES)
    assert scaled / scaled[0, 0] == pytest.approx(block / block[0, 0], rel=1e-3)


def test_a_radar_whose_transmitters_take_turns():
    """Four receivers and two transmitters, over 16 chirps, and a target that moves."""
    pattern, times = np.arange(4)[:, None] + 4 * (np.arange(16) % 2), 50e-6 * np.arange(16)
    rng = np.random.default_rng(3)
    x = packets(rng, pattern.ravel(), np.tile(times, 4), [-33.0], 3e3).reshape(4, 16)
    found = estimate(deswitch(x, pattern, times), Array.line(range(8)))
    assert (found.status, *found.angles) == ("ok", pytest.approx(-33, abs=0.3))


def test_a_frequency_in_doubt_gives_no_bearing():
    x = packets(np.random.default_rng(4), TWICE, TIMES, [20.0] * 3, [62.4e3, 0, 0])
    x[2] = 0
    with pytest.warns(UserWarning, match="2 of 3 packets are left silent"):
        blocks = deswitch(x, TWICE, TIMES)
    assert estimate(blocks, ULA).status.tolist() == ["no-signal", "ok", "no-signal"]


def test_a_narrower_search_saves_weak_packets():
    pattern = np.repeat(TWICE, 2)
    x = packets(np.random.default_rng(5), pattern, 1e-6 * np.arange(16), [20.0] * 30, 10e3, 6)
    with pytest.warns(UserWarning, match="left silent"):
        deswitch(x, pattern, 1e-6)
    assert deswitch(x, pattern, 1e-6, within=40e3).any(axis=(1, 2)).all()


ONES = np.ones(8, complex)


@pytest.mark.parametrize(
    ("x", "pattern", "times", "cause"),
    [
        (ONES[:4], TWICE[:4], TIMES[:4], "no antenna is visited twice"),
        (ONES, np.sort(TWICE), TIMES, "no antenna is visited twice"),
        (ONES, TWICE[:4], TIMES, "one entry a sample"),
        (ONES, TWICE[:4], 2e-6, "the antenna of each sample"),
        (ONES, TWICE + 1, TIMES, "from 0 with no gap: 1, 2, 3, 4"),
        (ONES, TWICE / 2, TIMES, "from 0 with no gap"),
        (ONES, 0 * TWICE, TIMES, "two antennas or more"),
        (ONES, TWICE, 0, "two samples at one time"),
        (ONES, TWICE, np.r_[TIMES[:7], 100], "one packet's"),
        (ONES * np.nan, TWICE, TIMES, "finite"),
        (ONES, TWICE, TIMES * np.nan, "finite"),
        (ONES.real, TWICE, TIMES, "must be complex"),
    ],
)
def test_refusals_name_the_cause(x, pattern, times, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        deswitch(x, pattern, times)


def test_offsets_that_the_pattern_cannot_tell_apart_are_refused():
    with pytest.raises(ValueError, match=r"within ±6.25e\+04 Hz"):
        deswitch(ONES, TWICE, TIMES, within=100e3)

"""A channel that slips after its calibration."""

import numpy as np
import pytest

from pyh2ad import Array, Calibration, HybridArray, estimate, open_recording
from support import commands
from support.arrays import level, plane_waves, ring, turn
from support.blocks import noise
from support.built_arrays import line
from support.timing import Radio, slipped, tone, wide

pytestmark = pytest.mark.filterwarnings("ignore:.*left out")

RING = Array.circle(5, 0.4), ring(5, 0.4)
BLOCK = 4096


def calibrated(array, radio):
    return array.with_calibration(Calibration(radio.gains, delays=radio.delays))


def results(path, x, array, **options):
    np.save(path, x.astype("c8"))
    batches = open_recording(path, array, sample_rate=1, **options).estimate()
    return [found.result[n] for found in batches for n in range(len(found.batch))]


def arriving(places, *angles):
    return plane_waves(places, level(np.array(angles, float)))


@pytest.mark.parametrize(
    ("signal", "samples", "options"),
    [
        (lambda rng, n: wide(rng, n), 1, {}),
        (lambda rng, n: wide(rng, n), -20, {}),
        (lambda rng, n: wide(rng, n, 0, 0.1), -1, {}),
        (lambda rng, n: tone(n, 0.29), 1, {}),
        (lambda rng, n: tone(n, -0.06), -1, {"offset": -0.06, "bandwidth": 0.01}),
    ],
)
@pytest.mark.parametrize(
    ("array", "places", "most"),
    [(*RING, 300), (HybridArray.ula(4), line(4), 0)],
    ids=["ring", "line"],
)
def test_blocks_after_a_slip_are_a_mismatch(
    tmp_path, array, places, most, signal, samples, options
):
    radio = Radio(np.random.default_rng(1), array.channels, most)
    x = radio(arriving(places, 20) * signal(radio.rng, 6 * BLOCK + 2 * most), 15)
    start = 3 * BLOCK + round(radio.delays[2]) - round(radio.delays.min())
    found = results(
        tmp_path / "x.npy", slipped(x, 2, start, samples), calibrated(array, radio), **options
    )
    assert [(r.status, r.reason) for r in found] == [("ok", None)] * 3 + [("mismatch", "slip")] * 3


def test_a_block_in_memory():
    radio = Radio(np.random.default_rng(2))
    x = radio(arriving(RING[1], 20) * wide(radio.rng, BLOCK), 10)
    array = calibrated(RING[0], radio)
    assert estimate(slipped(x, 0, 0), array).reason == "slip"
    assert estimate(np.array([slipped(x, 4, 0), x]), array).reason.tolist() == ["slip", None]


def test_the_command_says_what_to_do(tmp_path):
    radio = Radio(np.random.default_rng(3))
    np.save(tmp_path / "n.npy", radio.split(wide(radio.rng, 9000)))
    np.save(tmp_path / "x.npy", slipped(radio(arriving(RING[1], 20) * tone(9000, 0.2), 10), 1, 0))
    options = "--circle 5 --radius 0.4"
    commands.pyh2ad("calibrate", tmp_path / "n.npy", options, "--splitter -o", tmp_path / "c")
    run = commands.pyh2ad("estimate", tmp_path / "x.npy", options, "--calibration", tmp_path / "c")
    assert "slip (2 blocks): A channel has slipped" in run.err


def _signal(rng, count):
    cycles = rng.uniform(-0.4, 0.4)
    return rng.choice([tone(count, cycles), wide(rng, count, cycles, 0.02), wide(rng, count)])


@pytest.mark.accuracy
def test_slips_are_found_and_not_imagined(tmp_path, full):
    """With antennas 2° and 0.3 dB off, at 0 to 40 dB. The slips are of one source. The sound scenes
    have up to six, or an echo that is up to 3 samples late."""
    rng, (array, places), count = np.random.default_rng(4), RING, BLOCK + 600
    false, found, misled = [], [], []
    for _ in range(2000 if full else 15):
        radio, snr_db, angle = Radio(rng), rng.uniform(0, 40), rng.uniform(0, 360)
        flaws, path = np.exp(0.05 * noise(rng, 5, 1)), tmp_path / "x.npy"
        signal = _signal(rng, count)
        x = arriving(places, angle) * signal
        late = slipped(radio(flaws * x, snr_db), rng.integers(5), 0, rng.choice([-1, 1]))
        (result,) = results(path, late, calibrated(array, radio))
        found.append(result.reason == "slip")
        misled.append(
            result.status == "ok" and (turn(result.angles, angle) > 1 + 3 * result.std).any()
        )
        echo = [0.5 * np.roll(signal, rng.integers(4))]
        for other in [[], echo, [_signal(rng, count) for _ in range(rng.integers(1, 6))]][
            rng.integers(3)
        ]:
            x = x + arriving(places, rng.uniform(0, 360)) * other
        (result,) = results(path, radio(flaws * x, snr_db), calibrated(array, radio))
        false.append(result.reason == "slip")
    print(f"\n{np.mean(found):.1%} found, {np.mean(misled):.2%} misled, {np.mean(false):.2%} false")
    assert np.mean(found) > (0.8 if full else 0.6)
    assert np.mean(misled) < (0.01 if full else 0.07)
    assert np.mean(false) < (0.01 if full else 0.07)

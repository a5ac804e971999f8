"""A second signal is neither the receiver's filter, nor noise."""

import numpy as np
import pytest
from scipy.signal import firwin, oaconvolve

from pyh2ad import HybridArray, open_recording
from support.blocks import noise
from support.commands import estimate


def source(channels, angle, db, phases):
    wave = np.exp(1j * np.pi * np.arange(channels) * np.sin(np.radians(angle)))[:, None]
    return 10 ** (db / 20) * wave * np.exp(1j * phases)


def tone(channels, angle, db, cycles, count):
    return source(channels, angle, db, 2 * np.pi * cycles * np.arange(count))


def filtered(x, share):
    return oaconvolve(x, firwin(127, share)[None], mode="same", axes=-1)


def verdicts(path, x, *options):
    np.save(path / "a.npy", x)
    return [
        (f["status"], f["reason"]) for f in estimate(path / "a.npy", f"--ula {len(x)}", *options)
    ]


@pytest.mark.parametrize("angles", [(25, -20), (30, -30), (10, 14)], ids=str)
@pytest.mark.parametrize("db", [(15, 15), (40, 25), (3, 0)], ids=str)
@pytest.mark.parametrize("share", [1, 0.5])
def test_lines_are_not_taken_for_the_filter(tmp_path, angles, db, share):
    floor = noise(np.random.default_rng(1), 2, 16384)
    floor = floor if share == 1 else filtered(floor, share)
    x = floor + tone(2, angles[0], db[0], 0.1234, 16384) + tone(2, angles[1], db[1], -0.071, 16384)
    np.save(tmp_path / "a.npy", x + np.c_[[2, -2j]])
    measured = open_recording(tmp_path / "a.npy", HybridArray.ula(2)).measured_bandwidth
    assert 0.8 * share < measured <= share


@pytest.mark.parametrize("options", ["", "--snapshots 256", "--sample-rate 1 --bandwidth 0.5"])
@pytest.mark.parametrize(("angle", "db"), [(-20, 15), (-35.3, 9), (50, 0)])
def test_a_second_tone_on_two_channels(tmp_path, options, angle, db):
    x = noise(np.random.default_rng(2), 2, 32768) + tone(2, 25, 15, 0.125, 32768)
    x[:, 20480:] += tone(2, angle, db, -0.21, 12288)
    found = verdicts(tmp_path, x, options)
    assert set(found[: len(found) * 5 // 8]) == {("ok", None)}
    assert set(found[len(found) * 5 // 8 :]) == {("mismatch", "crowded")}


def test_two_voices_on_two_channels(tmp_path):
    rng = np.random.default_rng(3)
    phases = np.cumsum([[0.5], [-0.9]] + 0.2 * rng.standard_normal((2, 8192)), axis=1)
    x = noise(rng, 2, 8192) + source(2, 25, 10, phases[0]) + source(2, 5, 10, phases[1])
    assert set(verdicts(tmp_path, x)) == {("mismatch", "crowded")}


@pytest.mark.accuracy
@pytest.mark.parametrize("share", [1, 0.3])
def test_one_source_leaves_no_lines(tmp_path, gate, share):
    """Nor do its image, DC, unequal gains or a filter."""
    for blocks, seed in gate.rounds(2605, least=400, full=4000):
        rng, crowded = np.random.default_rng(seed), []
        for _ in range(blocks // 50):
            count, db = 50 * 512, rng.uniform(-5, 50)
            phases = np.cumsum(
                rng.uniform(-0.8, 0.8) + rng.choice([0, 0.2]) * rng.normal(size=count)
            )
            x = source(2, rng.uniform(-50, 50), db, phases) + noise(rng, 2, count)
            x = (x if share == 1 else filtered(x, share)) * np.c_[[1, 1.1]]
            x += 0.018 * np.exp(2j * np.pi * rng.random((2, 1))) * x.conj() + noise(rng, 2, 1)
            crowded += [
                reason == "crowded" for _, reason in verdicts(tmp_path, x, "--snapshots 512")
            ]
        gate.share("crowded", crowded, 0.005)


@pytest.mark.parametrize("share", [1, 0.5])
def test_a_tone_under_a_schedule_is_not_taken_for_the_filter(tmp_path, share):
    rng = np.random.default_rng(4)
    array = HybridArray(4, 2).with_phases(rng.uniform(0, 6, (4, 8)))
    floor = noise(rng, 2, 16000)
    x = noise(rng, 2, 16).repeat(1000, axis=1) * tone(1, 0, 25, 0.1, 16000)
    np.save(tmp_path / "a.npy", x + (floor if share == 1 else filtered(floor, share)))
    recording = open_recording(tmp_path / "a.npy", array)
    assert 0.8 * share < recording.noise_bandwidth(next(recording.batches(1000))) <= share

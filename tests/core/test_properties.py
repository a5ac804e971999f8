"""What holds for every method on every array, from seeded random cases."""

import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pyh2ad import Estimator, HybridArray, VectorSensor, simulate
from pyh2ad.estimation.estimator import methods
from support.blocks import noise

PAPER = HybridArray((7, 11, 13), 16)
ULA = HybridArray.ula(11)
SENSOR = VectorSensor(polarization=(30.0, 60.0))
ONE_GROUP = "root-music", "esprit", "tls-esprit", "coarray-music"
# These are slow on the paper's array, and meet several groups in the random ones.
ON_THE_ULA = *ONE_GROUP, "sbl", "mdl", "aic"
CASES = [(ULA if name in ON_THE_ULA else PAPER, name) for name in methods(PAPER)]
CASES += [(SENSOR, name) for name in methods(SENSOR)]
every_method = pytest.mark.parametrize(
    ("array", "method"), CASES, ids=[f"{type(array).__name__}-{name}" for array, name in CASES]
)


def scenes(array, blocks, seed):
    rng = np.random.default_rng(seed)
    line = isinstance(array, HybridArray)
    angles = (
        rng.uniform(-6, 6, (blocks, 1))
        if line
        else rng.uniform((40, -60), (320, 60), (blocks, 1, 2))
    )
    return simulate(array, angles, snr_db=10, snapshots=100, seed=seed).astype(complex)


def awkward_blocks(rng, channels):
    """Finite, and nothing like what a receiver should give."""
    snapshots = int(rng.choice([1, 2, 3, 17, 40]))
    x = noise(rng, channels, snapshots)
    wave = np.exp(1j * np.pi * rng.integers(-4, 5) / 4 * np.arange(channels))[:, None]
    impulse = np.zeros_like(x)
    impulse[rng.integers(channels), 0] = 1
    yield from (x * 0, x * 0 + 1, impulse, x.real + 0j, wave * x[0], np.eye(channels) + 0j)
    yield from (x * 5e-324, x * 1e-160, x / np.abs(x).max() * 1.7e308, x[:1].repeat(channels, 0))
    yield x * 10.0 ** rng.uniform(-150, 150, (channels, 1))
    yield wave * x[0] * (rng.random((channels, 1)) < 0.5) + 1e-9 * x
    yield (x * 10.0 ** rng.uniform(-44, 37)).astype(np.complex64)
    yield rng.choice(np.array([-32768, 32767], np.int16), (channels, snapshots, 2))


def assert_finite(run, x):
    found = run(x)
    for field in found.angles, found.std, found.snr_db, found.aliases, found.clipped:
        assert np.isfinite(field).all(), (run, x)
    assert found.count == run.sources or run.sources is None
    assert (found.std >= 0).all()
    if isinstance(run.array, HybridArray):
        assert (np.abs(found.angles) <= 90).all()
        assert (np.diff(found.angles) >= 0).all()


@every_method
@pytest.mark.parametrize("sources", [None, 1])
def test_no_finite_block_fails_or_gives_nan(array, method, sources):
    run = Estimator(array, method, sources)
    for seed in range(3):
        for x in awkward_blocks(np.random.default_rng(seed), array.channels):
            assert_finite(run, x)


def random_array(rng):
    groups = int(rng.choice([1, 1, 2, 4]))
    array = HybridArray(
        rng.integers(1, 6, groups),
        rng.integers(2 if groups == 1 else 1, 12, groups),
        spacing=float(rng.choice([0.05, 0.3, 0.5, 0.5, 1.7])),
        coherent=bool(rng.integers(2)),
    )
    return array.with_phases(rng.uniform(0, 7, array.antennas)) if rng.random() < 0.3 else array


@pytest.mark.parametrize("seed", range(30))
def test_no_array_fails_or_gives_nan(seed):
    rng = np.random.default_rng(seed)
    array, planned = random_array(rng), 0
    for method in array._native.methods():
        for sources in None, int(rng.integers(1, array.channels)):
            try:
                run = Estimator(array, method, sources)
            except ValueError:
                continue
            planned += 1
            for x in awkward_blocks(rng, array.channels):
                assert_finite(run, x)
    assert planned > 0


def tolerance(method):
    """A quantized network may round an input the other way."""
    return 1.0 if method in ("dnn", "dnn-paper", "mbdnn-paper") else 1e-5


@every_method
@pytest.mark.parametrize("factor", [1e-120, 3.7e90, np.exp(2.1j)])
def test_scale_and_common_phase_change_nothing(array, method, factor):
    run, x = Estimator(array, method, 1), scenes(array, 10, seed=1)
    before, after = run(x), run(x * factor)
    np.testing.assert_allclose(after.angles, before.angles, atol=tolerance(method))
    assert list(after.status) == list(before.status)


# The paper's network regresses on sorted angles, and has learned no such symmetry.
@pytest.mark.parametrize(
    ("array", "method"),
    [case for case in CASES if case[0] is not SENSOR and case[1] != "mbdnn-paper"],
)
def test_conjugation_mirrors_the_angle(array, method):
    run, x = Estimator(array, method, 1), scenes(array, 10, seed=2)
    np.testing.assert_allclose(run(x.conj()).angles, -run(x).angles, atol=1e-5)


@every_method
def test_an_estimator_pickles_and_threads_may_share_it(array, method):
    run, x = Estimator(array, method, 1), scenes(array, 24, seed=3)
    expected = [run(one).angles for one in x]
    with ThreadPoolExecutor(4) as pool:
        shared = pool.map(pickle.loads(pickle.dumps(run)), x)
        np.testing.assert_array_equal([found.angles for found in shared], expected)


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_long_batch(threads):
    # Hours of work, so that only the interrupt can end the call.
    x = np.broadcast_to(noise(np.random.default_rng(4), 256, 4000), (200_000, 256, 4000))
    run = Estimator(HybridArray.ula(256), "root-music", 1, threads=threads)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        run(x)

"""Sweeps: against the same one in vectorised NumPy, over workers, and for a whole figure."""

import subprocess
import sys
import time

import numpy as np
import pytest

import pyh2ad
from pyh2ad.studies import Study
from pyh2ad.studies.runner import run_study
from pyh2ad.studies.workers import Workers, cores

ARRAY = pyh2ad.HybridArray((7, 11, 13), 16)
ANGLE, LEVELS, SNAPSHOTS, TRIALS = 41.0, (-5, 5, 15), 200, 250


def complex_normal(random, *shape):
    return random.standard_normal((*shape, 2), dtype=np.float32).view(np.complex64)[..., 0]


def numpy_candidates(x, size):
    """Root-MUSIC on every trial at once, through stacked companion matrices."""
    channels = x.shape[1]
    noise = np.linalg.eigh((x @ x.conj().mT).astype(complex))[1][..., :-1]
    projector = noise @ noise.conj().mT
    lags = range(channels - 1, -channels, -1)
    polynomial = np.stack([np.trace(projector, lag, 1, 2) for lag in lags], axis=1)
    companion = np.tile(np.eye(2 * channels - 2, k=-1, dtype=complex), (len(x), 1, 1))
    companion[:, 0] = -polynomial[:, 1:] / polynomial[:, :1]
    roots = np.linalg.eigvals(companion)
    nearest = roots[np.arange(len(x)), np.abs(roots).argsort(axis=1)[:, channels - 2]]
    sines = (np.angle(nearest)[:, None] / np.pi + 2 * np.arange(size)) / size
    return np.degrees(np.arcsin((sines + 1) % 2 - 1))


def numpy_sweep():
    random, steering = np.random.default_rng(0), ARRAY.steering([ANGLE]).astype(np.complex64)
    weights = np.square(ARRAY.subarray_sizes) / np.square(ARRAY.subarray_sizes).sum()
    medians = []
    for level in LEVELS:
        x = complex_normal(random, TRIALS, ARRAY.channels, SNAPSHOTS)
        x += 10 ** (level / 20) * steering * complex_normal(random, TRIALS, 1, SNAPSHOTS)
        groups = zip(ARRAY.group_slices, ARRAY.subarray_sizes, strict=True)
        a, b, c = (numpy_candidates(x[:, channels], size) for channels, size in groups)
        a, b, c = a[:, :, None, None], b[:, None, :, None], c[:, None, None, :]
        spread = ((a - b) ** 2 + (a - c) ** 2 + (b - c) ** 2).reshape(TRIALS, -1)
        fused = (weights[0] * a + weights[1] * b + weights[2] * c).reshape(TRIALS, -1)
        medians.append(np.median(np.abs(fused[np.arange(TRIALS), spread.argmin(axis=1)] - ANGLE)))
    return medians


def our_sweep():
    return pyh2ad.sweep(
        array=ARRAY,
        method="crlb-ratio",
        angle=ANGLE,
        snr_db=LEVELS,
        snapshots=SNAPSHOTS,
        trials=TRIALS,
        workers=1,
        progress=False,
    )["median"]


def test_sweep_on_one_core(race):
    assert our_sweep()[1:] == pytest.approx(numpy_sweep()[1:], rel=0.3)
    race(our_sweep, numpy_sweep, at_least=15)


def test_two_workers_against_one(race):
    if cores() < 2:
        pytest.skip("needs two cores")
    study = Study({"array": ARRAY, "method": "crlb-ratio", "snr_db": LEVELS, "trials": 16_000})
    with Workers(1) as one, Workers(2) as two:
        race(lambda: run_study(study, two), lambda: run_study(study, one), at_least=1.8)


@pytest.mark.parametrize(("name", "budget"), [("h2ad-5", 20), ("h2ad", 300)])
def test_figures_on_two_cores(tmp_path, name, budget):
    command = [sys.executable, "-m", "pyh2ad", "reproduce", name, "--workers", "2", "--out"]
    began = time.perf_counter()
    subprocess.run([*command, tmp_path], check=True)
    seconds = time.perf_counter() - began
    print(f"\n{name} takes {seconds:.1f} s")
    assert seconds < budget

"""The closed forms, against one dense Gaussian that is conditioned by hand."""

import numpy as np
import pytest
from scipy.linalg import null_space

from pyh2ad.calibration.regression import Regression, Samples
from support.blocks import noise

CHANNELS, DIRECTIONS, ROUGHNESS = 3, 7, 0.002
RNG = np.random.default_rng(0)
FEATURES = 0.1 * noise(RNG, CHANNELS, DIRECTIONS + 1, 4)
PRIOR = FEATURES @ FEATURES.conj().mT
"""Its last direction is not measured."""
DESCRIBED = np.exp(2j * np.pi * RNG.random((CHANNELS, DIRECTIONS)))
MEASURED = DESCRIBED + 0.1 * noise(RNG, CHANNELS, DIRECTIONS)
NOISE = RNG.uniform(0.001, 0.003, MEASURED.shape)
SLIP = 0.05 * noise(RNG, CHANNELS, DIRECTIONS)
FIT = Regression(Samples(DESCRIBED, MEASURED, NOISE), PRIOR[:, :-1, :-1], ROUGHNESS, [SLIP])


def by_channel(blocks):
    return np.einsum("kab,kj->kajb", blocks, np.eye(CHANNELS)).reshape(-1, MEASURED.size)


def by_direction(vectors):
    return np.einsum("kb,bc->kbc", vectors, np.eye(DIRECTIONS)).reshape(-1, DIRECTIONS)


def covariance():
    size = np.linalg.norm(MEASURED, axis=0) ** 2
    free = by_direction(MEASURED) @ (np.eye(DIRECTIONS) - np.outer(size, size) / (size @ size))
    shared = np.hstack([1e3 * free, by_direction(SLIP)])
    white = np.diag(NOISE.ravel() + ROUGHNESS)
    return by_channel(PRIOR[:, :-1, :-1]) + white + shared @ shared.conj().T


def test_the_weights_and_the_precision():
    precision = np.linalg.inv(covariance())
    weights = precision @ (MEASURED - DESCRIBED).ravel()
    assert FIT.weights.ravel() == pytest.approx(weights, abs=1e-3 * np.abs(weights).max())
    blocks = np.einsum("kakb->kab", precision.reshape(MEASURED.shape * 2))
    assert FIT.precision() == pytest.approx(blocks, abs=1e-3 * np.abs(blocks).max())


@pytest.mark.parametrize("direction", range(DIRECTIONS))
def test_a_miss_is_that_of_a_fit_that_ignores_the_direction(direction):
    """All but its length, which ties the factors down."""
    across = null_space(MEASURED[:, direction].conj()[None])
    ignored = np.kron(across, np.eye(DIRECTIONS)[:, [direction]])
    loose = covariance() + 1e3 * ignored @ ignored.conj().T
    missed = 1e3 * ignored.conj().T @ np.linalg.solve(loose, (MEASURED - DESCRIBED).ravel())
    assert FIT.left_out().energy[direction] == pytest.approx(np.vdot(missed, missed).real, rel=1e-3)


def test_the_uncertainty_of_another_direction():
    shared, own = by_channel(PRIOR[:, -1:, :-1]), PRIOR[:, -1, -1].real
    left = np.diag(own + ROUGHNESS) - shared @ np.linalg.solve(covariance(), shared.conj().T)
    axis = np.array([0.6, 0.8j, 0])
    whole, (along,) = FIT.uncertainty(PRIOR[:, -1:, :-1], own[:, None], [axis[:, None]])
    assert whole == pytest.approx(np.trace(left).real, rel=1e-3)
    assert along == pytest.approx((axis.conj() @ left @ axis).real, rel=1e-3)

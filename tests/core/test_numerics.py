"""Right, against LAPACK, numpy.roots and numerical Fisher information."""

import math

import numpy as np
import pytest

from pyh2ad import HybridArray, crlb, stages
from pyh2ad.base import isa
from reference import elementary
from support.blocks import block, lapack_roots, noise, response


@pytest.mark.parametrize("name", isa.AVAILABLE)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.complex64, 1e-6), (np.complex128, 1e-14)])
@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (7, 33), (16, 200), (5, 515), (35, 1301)])
def test_floating_covariance(name, dtype, tolerance, shape, monkeypatch):
    monkeypatch.setenv("PYH2AD_ISA", name)
    x = noise(np.random.default_rng(1), *shape).astype(dtype)
    exact = x.astype(complex) @ x.astype(complex).conj().T
    r = stages.covariance(x)
    assert np.abs(r - exact).max() <= tolerance * np.abs(exact).max()
    assert np.array_equal(r, r.conj().T)


@pytest.mark.parametrize(("scale", "snr_db"), [(1e-25, 0), (1e25, 0), (1, 90)])
def test_complex64_is_redone_in_double_where_float_would_not_do(scale, snr_db):
    x = block(np.random.default_rng(2), HybridArray.ula(16), [-30, 5, 44], snr_db) * scale
    x = x.astype(np.complex64)
    exact = x.astype(complex) @ x.astype(complex).conj().T
    assert np.abs(stages.covariance(x) - exact).max() <= 1e-14 * np.abs(exact).max()


def hermitian_matrices(n):
    rng = np.random.default_rng(n)
    basis = np.linalg.qr(noise(rng, n, n))[0]
    spectra = {
        "random": rng.uniform(-1, 1, n),
        "rank one": np.eye(n)[0],
        "repeated": np.arange(n) % 2 + 1.0,
        "clustered": 1 + 1e-13 * np.arange(n),
        "graded": 0.1 ** np.arange(n),
    }
    dense = {name: (basis * values) @ basis.conj().T for name, values in spectra.items()}
    return dense | {"zero": np.zeros((n, n)), "identity": np.eye(n), "ones": np.ones((n, n))}


@pytest.mark.parametrize("n", [1, 2, 3, 8, 15, 16, 41, 256])
def test_eigen_against_lapack(n):
    for name, matrix in hermitian_matrices(n).items():
        for count in {1, min(n, 3), min(n, 41)}:
            values, vectors = stages.eigen(matrix * 1e90, count)
            values, size = values / 1e90, max(np.linalg.norm(matrix), 1e-300)
            expected = np.linalg.eigvalsh(matrix)[::-1][:count]
            assert np.abs(values - expected).max() <= 1e-13 * size, name
            assert np.abs(matrix @ vectors - vectors * values).max() <= 1e-12 * size, name
            assert np.abs(vectors.conj().T @ vectors - np.eye(count)).max() <= 1e-13, name


@pytest.mark.parametrize(
    ("channels", "sources"), [(2, 1), (3, 2), (9, 1), (16, 3), (33, 16), (70, 1)]
)
@pytest.mark.parametrize("snr_db", [-30, -5, 10, 40])
def test_roots_against_numpy(channels, sources, snr_db):
    rng = np.random.default_rng(channels)
    for _ in range(4):
        x = block(rng, HybridArray.ula(channels), rng.uniform(-70, 70, sources), snr_db)
        r = x @ x.conj().T
        found, expected = stages.roots(r, sources), lapack_roots(r, sources)
        assert len(found) == channels - 1
        assert np.abs(found[:, None] - expected).min(axis=0).max() < 1e-5
        assert np.all(np.diff(np.abs(found)) <= 1e-15)
        phases = np.exp(1j * np.radians(stages.root_music(r, sources)))
        signal = np.exp(1j * np.angle(expected[:sources]))
        assert np.abs(phases[:, None] - signal).min(axis=0).max() < 1e-7


@pytest.mark.parametrize("name", isa.AVAILABLE)
@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("snr_db", [0, 80])
def test_the_sums_do_not_depend_on_where_the_samples_lie(name, dtype, snr_db, monkeypatch):
    monkeypatch.setenv("PYH2AD_ISA", name)
    x = block(np.random.default_rng(3), HybridArray.ula(7), [20.0], snr_db).astype(dtype)
    memory, sums = np.zeros(x.size + 8, dtype), []
    for first in range(8):
        moved = memory[first : first + x.size].reshape(x.shape)
        moved[:] = x
        sums.append(stages.covariance(moved))
    assert all(np.array_equal(r, sums[0]) for r in sums)


def test_smoothing_is_the_forward_backward_mean():
    x = block(np.random.default_rng(6), HybridArray.ula(20), [-10, 15], 5)
    r = x @ x.conj().T
    forward = sum(r[s : s + 13, s : s + 13] for s in range(8))
    expected = lapack_roots(forward + forward[::-1, ::-1].conj(), 2)
    np.testing.assert_allclose(stages.roots(r, 2, smoothing=13)[:2], expected[:2], atol=1e-8)


def test_a_dead_end_channel_gives_a_root_at_zero():
    x = block(np.random.default_rng(7), HybridArray.ula(9), [20.0], 20)
    x[-1] = 0
    r = x @ x.conj().T
    assert stages.roots(r)[-1] == 0
    assert stages.root_music(r)[0] == pytest.approx(180 * np.sin(np.radians(20)), abs=0.3)


def test_the_mirrored_elementary_functions_are_right():
    for x in np.random.default_rng(8).uniform(-1, 1, 2000).tolist():
        turn = 2 * math.pi * x
        assert elementary.cis(x) == pytest.approx((math.cos(turn), math.sin(turn)), abs=1e-15)
        assert elementary.asin(x) == pytest.approx(math.asin(x), rel=1e-15, abs=0)
        assert elementary.atan2(x, -0.3) == pytest.approx(math.atan2(x, -0.3), rel=1e-15, abs=0)
        assert elementary.exp(700 * x) == pytest.approx(math.exp(700 * x), rel=1e-15, abs=0)
        assert elementary.log(9**x) == pytest.approx(math.log(9**x), rel=1e-15, abs=0)


ARRAYS = {
    "paper": HybridArray((7, 11, 13), 16),
    "ula": HybridArray.ula(9, spacing=0.4),
    "coded": HybridArray((2, 3), (5, 4), 0.6, np.random.default_rng(9).uniform(0, 7, 22)),
}


@pytest.mark.parametrize("array", ARRAYS.values(), ids=ARRAYS)
def test_steering(array):
    angles = [-90.0, -33.3, 0.0, 41.0]
    np.testing.assert_allclose(array.steering(angles), response(array, angles), atol=1e-11)
    assert array.steering(41.0).shape == (array.channels,)


def numerical_bound(array, angles, snr_db, snapshots):
    n = len(angles)
    apertures = [slice(None)] if array.coherent else array.group_slices

    def model(p, rows):
        a = response(array, p[:n])[rows]
        return (a * np.exp(p[n:-1])) @ a.conj().T + np.exp(p[-1]) * np.eye(len(a))

    truth = np.r_[angles, np.log(10) * np.array(snr_db) / 10, 0.0]
    steps = 1e-6 * np.eye(2 * n + 1)
    fisher = 0
    for rows in apertures:
        slopes = [(model(truth + h, rows) - model(truth - h, rows)) / 2e-6 for h in steps]
        whitened = np.linalg.solve(model(truth, rows), np.array(slopes))
        fisher += snapshots * np.einsum("aij,bji->ab", whitened, whitened).real
    return np.sqrt(np.diag(np.linalg.inv(fisher))[:n])


@pytest.mark.parametrize("array", ARRAYS.values(), ids=ARRAYS)
@pytest.mark.parametrize("coherent", [False, True])
@pytest.mark.parametrize(("angles", "snr_db"), [([41.0], [-10]), ([-62.0, 8.0, 11.5], [3, 20, -2])])
def test_bound_against_numerical_fisher_information(array, coherent, angles, snr_db):
    array = array.replace(coherent=coherent)
    expected = numerical_bound(array, angles, snr_db, 150)
    np.testing.assert_allclose(crlb(array, angles, snr_db, 150), expected, rtol=1e-5)


def test_each_groups_bound(paper_array):
    expected = [numerical_bound(HybridArray(m, 16), [41.0], [0], 200)[0] for m in (7, 11, 13)]
    np.testing.assert_allclose(stages.group_crlb(paper_array, 41.0, 0, 200), expected, rtol=1e-5)


@pytest.mark.parametrize("angles", [[90.0], [10.0, 10.0]])
def test_the_bound_is_infinite_where_the_data_cannot_tell(paper_array, angles):
    assert np.isinf(crlb(paper_array, angles, 10, 200)).all()

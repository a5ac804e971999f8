"""Bit for bit, C against the Python golden model, on every instruction set that runs here."""

import numpy as np
import pytest

from pyh2ad import Estimator, HybridArray, stages
from pyh2ad.base import isa
from reference import covariance, eigen, fusion, products, root_music
from support.blocks import block, to_int16


@pytest.fixture(autouse=True, params=isa.AVAILABLE)
def _each_isa(request, monkeypatch):
    monkeypatch.setenv("PYH2AD_ISA", request.param)


def pairs(values):
    return np.stack([values.real, values.imag], axis=-1).tolist()


def same(found, golden):
    return np.array_equal(np.asarray(found, float), np.asarray(golden, float))


def group_covariance(channels, angles, snr_db, seed):
    x = block(np.random.default_rng(seed), HybridArray.ula(channels), angles, snr_db, 50)
    r = stages.covariance(to_int16(x))
    return r, [[tuple(entry) for entry in row] for row in pairs(r)]


@pytest.mark.parametrize("channels", [1, 2, 5])
@pytest.mark.parametrize("snapshots", [1, 3, 7, 16, 17, 511, 513, 1100])
@pytest.mark.parametrize("values", [range(-32768, 32768), [-32768], [-32768, 32767], [255, -1]])
def test_int16_covariance_is_exact(channels, snapshots, values):
    x = np.random.default_rng(snapshots).choice(
        np.array(values, np.int16), (channels, snapshots, 2)
    )
    assert same(pairs(stages.covariance(x)), covariance.covariance(x.tolist()))


def test_int16_covariance_is_exact_at_its_limit():
    x = np.full((2, 2**22, 2), -32768, np.int16)
    x[1, :, 1] = 32767
    x[1, -1] = 1, 0
    one, last = covariance.covariance(x[:, :1].tolist()), covariance.covariance(x[:, -1:].tolist())
    exact = np.array(one, np.int64) * (2**22 - 1) + np.array(last, np.int64)
    assert np.array(pairs(stages.covariance(x)), np.int64).tolist() == exact.tolist()


@pytest.mark.parametrize(("channels", "count"), [(2, 1), (3, 3), (8, 1), (13, 4), (16, 1), (19, 2)])
def test_eigenvectors(channels, count):
    r, golden = group_covariance(channels, [-20.0, 31.0], 3, seed=channels)
    scale = 2.0**-36
    values, vectors = stages.eigen(r * scale, count)
    golden_values, golden_vectors = eigen.eigen(products.scaled(golden, scale), count)
    assert same(values, golden_values)
    assert same(pairs(vectors.T), golden_vectors)


@pytest.mark.parametrize("snr_db", [-20, 0, 60])
@pytest.mark.parametrize(
    ("channels", "sources", "smoothing"),
    [(2, 1, None), (5, 1, None), (9, 3, None), (16, 1, None), (21, 2, 11), (17, 1, 17)],
)
def test_roots_and_root_music(channels, sources, smoothing, snr_db):
    r, golden = group_covariance(channels, [-40.0, 3.0, 25.0][:sources], snr_db, seed=channels)
    arguments = sources, smoothing
    assert same(pairs(stages.roots(r, *arguments)), root_music.roots(golden, *arguments))
    assert same(stages.root_music(r, *arguments), root_music.root_music(golden, *arguments))


def test_candidates_selection_and_fusion():
    rng = np.random.default_rng(4)
    for spacing in rng.uniform(0.05, 0.8, 40):
        sizes = rng.integers(1, 9, rng.integers(2, 5)).tolist()
        phases, weights = rng.uniform(-180, 180, len(sizes)), rng.uniform(0, 9, len(sizes))
        sets = [stages.candidates(p, m, spacing) for p, m in zip(phases, sizes, strict=True)]
        golden = [fusion.candidates(p, m * spacing) for p, m in zip(phases, sizes, strict=True)]
        assert [angles.tolist() for angles in sets] == golden
        assert same(stages.select(sets), fusion.select(golden))
        assert stages.fuse(stages.select(sets), weights) == fusion.fuse(
            fusion.select(golden), weights
        )


@pytest.mark.parametrize("snr_db", [-15, 5, 40])
@pytest.mark.parametrize(
    "geometry", [((7, 11, 13), (16, 16, 16), 0.5), ((2, 3, 5, 7), (9, 3, 12, 5), 0.43)]
)
def test_algorithm_1(geometry, snr_db):
    array = HybridArray(*geometry)
    x = to_int16(block(np.random.default_rng(5), array, [-23.4], snr_db, 61), peak=32767)
    assert Estimator(array, "crlb-ratio", 1)(x).angles[0] == fusion.crlb_ratio(
        x.tolist(), *geometry
    )

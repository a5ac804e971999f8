"""Responses, bounds, spectra and estimates of any array, against their definitions in NumPy."""

from functools import partial

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import lpmv, poch

from pyh2ad import Array, Calibration, Estimator, HybridArray, crlb, estimate
from support.arrays import (
    arc,
    grid,
    level,
    numerical_bound,
    plane_waves,
    receive,
    ring,
    tiles,
    toward,
)
from support.blocks import noise

RNG = np.random.default_rng(3)
SOLID = RNG.uniform(-1, 1, (9, 3)) + 40
FLAT = np.pad(RNG.uniform(-1, 1, (10, 2)), ((0, 0), (0, 1)))
TILTED = FLAT @ np.linalg.qr(RNG.normal(size=(3, 3)))[0]
UPWARD = np.cross(*(TILTED[1:3] - TILTED[0])) * np.sign(np.cross(*(TILTED[1:3] - TILTED[0]))[2])
DENSE = noise(RNG, 5, 10) + 0.5
UNEVEN = tiles(6, 4, 2) * RNG.uniform(0.5, 2, (6, 1)) * np.exp(2j * np.pi * RNG.random(24))
PHASES = RNG.uniform(0, 2 * np.pi, 64)
GAPS = grid(7, 6)[RNG.permutation(42)[:30]]
SPARSE = np.outer([0, 1, 2, 3, 7, 11], (0, 0.5, 0))
TWO = [(20.0, 40.0), (250.0, 65.0)]
FRONT = [(20.0, -30.0), (335.0, 25.0)]


def beside(vector):
    azimuth = np.degrees(np.arctan2(vector[1], vector[0]))
    elevation = np.degrees(np.arcsin(vector[2] / np.linalg.norm(vector)))
    return [((azimuth + 25) % 360, elevation - 10), ((azimuth - 20) % 360, elevation - 35)]


class Case:
    """An array, and the same again as positions and a matrix."""

    def __init__(self, array, positions, angles, w=None, elevation=0.0, white=False):
        self.array, self.positions, self.angles = array, positions, np.array(angles, float)
        self.w = np.eye(len(positions)) if w is None else w
        self.noise = np.eye(len(self.w)) if white else self.w @ self.w.conj().T
        self.whitener = np.linalg.inv(np.linalg.cholesky(self.noise))
        self.pairs = np.asarray if self.angles.ndim == 2 else partial(level, elevation=elevation)

    def respond(self, angles):
        return self.w @ plane_waves(self.positions, self.pairs(angles))

    def block(self, snr_db, snapshots=300):
        white = self.whitener @ self.respond(self.angles)
        x = receive(np.random.default_rng(5), white, snr_db, snapshots)
        return np.linalg.solve(self.whitener, x)

    def whitened(self, x):
        return self.whitener @ x @ x.conj().T @ self.whitener.conj().T / x.shape[1]


CASES = {
    "ring": Case(Array.circle(7, 0.5), ring(7, 0.5), [3, 250]),
    "clockwise": Case(Array.circle(6, 0.4, clockwise=True), ring(6, 0.4) * (1, -1, 1), [30, 170]),
    "cone": Case(Array(SOLID, elevation=25), SOLID, [100, 300], elevation=25),
    "sector": Case(Array.circle(7, 0.5, view=(280, 70)), ring(7, 0.5), [40, 300]),
    "sparse line": Case(Array.line([0, 1, 2, 3, 7, 11]), SPARSE, [-50, 20]),
    "long line": Case(Array.line(range(40), 0.4), np.outer(range(40), (0, 0.4, 0)), [-5, 70]),
    "line along x": Case(Array(SPARSE[:, [1, 0]]), SPARSE, [-50, 20]),
    "solid": Case(Array(SOLID), SOLID, [(20, -40), (250, 65)]),
    "flat": Case(Array(FLAT[:, :2]), FLAT, TWO),
    "flat, in a box": Case(Array(FLAT, view=((0, 270), (20, 80))), FLAT, TWO),
    "from below": Case(Array(FLAT, view="-z"), FLAT, np.multiply(TWO, (1, -1))),
    "tilted": Case(Array(TILTED), TILTED, beside(UPWARD)),
    "upright": Case(Array(grid(5, 3)[:, [2, 0, 1]]), grid(5, 3)[:, [2, 0, 1]], FRONT),
    "upright, one angle": Case(
        Array(grid(9, 3)[:, [2, 0, 1]], elevation=20),
        grid(9, 3)[:, [2, 0, 1]],
        [30, 320],
        elevation=20,
    ),
    "oblong": Case(Array.grid(3, 9, (0.4, 0.45)), grid(3, 9, 1) * (0.4, 0.45, 0), TWO),
    "lattice with gaps": Case(Array(GAPS), GAPS, TWO),
    "panel": Case(
        Array.grid(8, 8, tile=(2, 2)).with_phases(PHASES),
        grid(8, 8),
        TWO,
        tiles(8, 8, 2) * np.exp(-1j * PHASES),
    ),
    "big tiles": Case(
        Array.grid(12, 12, tile=(4, 4)).with_phases(np.resize(PHASES[:61], 144)),
        grid(12, 12),
        TWO,
        tiles(12, 12, 4) * np.exp(-1j * np.resize(PHASES[:61], 144)),
    ),
    "uneven tiles": Case(Array.grid(6, 4).with_combiner(UNEVEN), grid(6, 4), TWO, UNEVEN),
    "fully connected": Case(Array(FLAT).with_combiner(DENSE), FLAT, TWO, DENSE),
    "noise behind it": Case(
        Array(FLAT).with_combiner(DENSE, noise="channels").with_phases(PHASES[:10]),
        FLAT,
        TWO,
        DENSE * np.exp(-1j * PHASES[:10]),
        white=True,
    ),
    "too wide to keep": Case(Array(FLAT * 20), FLAT * 20, TWO),
}
each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


@each_case
def test_steering(case):
    assert case.array.steering(case.angles) == pytest.approx(case.respond(case.angles), abs=1e-9)
    assert case.array.steering(case.angles[0]) == pytest.approx(
        case.respond(case.angles)[:, 0], abs=1e-9
    )


@each_case
def test_the_bound_is_the_inverse_of_a_numerical_fisher_information(case):
    expected = numerical_bound(case.respond, case.angles, [3, 10], 100, case.noise)
    assert crlb(case.array, case.angles, [3, 10], 100) == pytest.approx(expected, rel=1e-4)


def classical(method, case, x, angles):
    r, a = case.whitened(x), case.whitener @ case.respond(angles)
    quiet = np.linalg.eigh(r)[1][:, :-2]
    form = {"bartlett": r, "capon": np.linalg.inv(r), "music": quiet @ quiet.conj().T}[method]
    ratio = np.einsum("ik,ij,jk->k", a.conj(), form, a).real / np.sum(np.abs(a) ** 2, axis=0)
    return 10 * np.log10(ratio) * (1 if method == "bartlett" else -1)


@each_case
@pytest.mark.parametrize("method", ["music", "capon", "bartlett"])
def test_spectra(case, method):
    x = case.block(10)
    angles = case.angles[0] + np.multiply.outer(
        np.linspace(0, 10, 50), np.ones_like(case.angles[0])
    )
    expected = classical(method, case, x, angles)
    found = Estimator(case.array, method, sources=2).spectrum(x, angles)
    assert found.level_db == pytest.approx(expected - expected.max(), abs=1e-4)


def best_near(cost, start):
    simplex = start.ravel() + np.vstack([np.zeros(start.size), 0.01 * np.eye(start.size)])
    options = {"initial_simplex": simplex, "xatol": 1e-6, "fatol": np.inf}
    found = minimize(cost, start.ravel(), method="Nelder-Mead", options=options)
    return found.x.reshape(start.shape)


@each_case
def test_music_finds_the_peaks_of_its_spectrum(case):
    x = case.block(20)

    def depth(angle):
        return -classical("music", case, x, angle.reshape(1, *case.angles.shape[1:]))[0]

    expected = np.array([best_near(depth, np.array(angle)) for angle in case.angles])
    found = estimate(x, case.array, "music", sources=2).angles
    assert arc(case.pairs(found)[:, None], case.pairs(expected)).min(axis=0).max() < 1e-4


@each_case
def test_one_source_is_where_the_likelihood_is_highest(case):
    x = case.block([10, -np.inf])
    r = case.whitened(x)

    def cost(angle):
        a = case.whitener @ case.respond(angle.reshape(case.angles[:1].shape))
        return -(a.conj().T @ r @ a).real.item() / np.sum(np.abs(a) ** 2)

    found = estimate(x, case.array)
    assert (found.status, found.angles.shape) == ("ok", case.angles[:1].shape)
    bound = numerical_bound(case.respond, case.angles[:1], 10, x.shape[1], case.noise)
    assert (np.abs(found.angles - best_near(cost, case.angles[:1])) < 0.2 * bound).all()
    assert (found.std > 0.8 * bound).all()
    assert found.snr_db == pytest.approx([10], abs=1)


@each_case
def test_two_sources_are_counted(case):
    found = estimate(case.block(15), case.array)
    assert (found.status, found.count) == ("ok", 2)
    truth = case.angles[np.argsort(case.pairs(case.angles)[:, 0])]
    assert (np.abs(found.angles - truth) < 5 * found.std).all()


def test_a_uniform_line_is_the_hybrid_array_s():
    hybrid = HybridArray(4, 6, 0.45, PHASES[:24])
    w = np.kron(np.eye(6), np.ones(4)) / 2
    line = Array.line(range(24), 0.45).with_combiner(w).with_phases(PHASES[:24])
    assert line.steering([-30, 12]) == pytest.approx(hybrid.steering([-30, 12]))
    assert crlb(line, [-30, 12], 0, 50) == pytest.approx(crlb(hybrid, [-30, 12], 0, 50))


def test_the_terms_of_one_angle_are_a_fourier_series():
    azimuths = np.array([0, 33, 200.5])
    waves = [f(m * np.radians(azimuths)) * np.sqrt(2) for m in (1, 2, 3) for f in (np.cos, np.sin)]
    terms = Array.circle(5, 0.4, elevation=30).pattern_terms(azimuths, 3)
    assert terms == pytest.approx(np.array([np.ones(3), *waves]))


def test_the_terms_of_two_angles_are_spherical_harmonics():
    directions = np.array([(10, 90), (33, -20), (200.5, 61)])
    azimuth, elevation = np.radians(directions.T)
    expected = []
    for degree in range(31):
        for m in range(degree + 1):
            scale = np.sqrt((2 * degree + 1) * (1 + (m > 0)) / poch(degree - m + 1, 2 * m))
            y = (-1) ** m * scale * lpmv(m, degree, np.sin(elevation)) * np.exp(1j * m * azimuth)
            expected += [y.real, y.imag][: 1 + (m > 0)]
    assert Array(SOLID).pattern_terms(directions, 30) == pytest.approx(np.array(expected), abs=1e-9)


@pytest.mark.parametrize("name", ["ring", "cone", "sparse line", "solid", "flat", "uneven tiles"])
def test_a_calibration_shapes_the_response(name):
    case, rng = CASES[name], np.random.default_rng(8)
    channels, terms = case.array.channels, partial(case.array.pattern_terms, order=3)
    gains = np.exp(noise(rng, channels))
    coupling = np.eye(channels) + 0.1 * noise(rng, channels, channels)
    pattern = 0.05 * noise(rng, channels, len(terms(case.angles)))
    array = case.array.with_calibration(Calibration(gains, None, coupling, pattern))

    def respond(angles):
        middle = toward(case.pairs(angles)) @ case.positions.mean(axis=0)
        ideal = case.respond(angles) * np.exp(-2j * np.pi * middle)
        return coupling @ ideal + pattern @ terms(angles)

    true = respond(case.angles)
    assert array.calibrated_steering(case.angles) == pytest.approx(gains[:, None] * true)
    assert array.steering(case.angles) == pytest.approx(case.respond(case.angles))
    bound = numerical_bound(respond, case.angles, 20, 300, case.noise)
    assert crlb(array, case.angles, 20, 300) == pytest.approx(bound, rel=1e-4)
    x = gains[:, None] * np.linalg.solve(case.whitener, receive(rng, case.whitener @ true, 20, 300))
    found = estimate(x, array)
    assert found.status == "ok"
    assert (np.abs(found.angles - case.angles) < 5 * bound).all()

"""music, capon, bartlett and esprit against their definitions in NumPy."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from pyh2ad import Estimator, HybridArray, estimate, simulate
from pyh2ad.plots import save
from pyh2ad.plots.spectrum import spectrum_plot
from support.blocks import block, response
from support.line_trials import COHERENT, WIDE, ZERO

ULA = HybridArray.ula
SPECTRAL = ["music", "capon", "bartlett"]
ARRAYS = {"ULA": ULA(11), "close": ULA(16, 0.3), "zero": ZERO, "wide": WIDE, "coherent": COHERENT}


def level_db(method, x, array, angles, sources):
    total = 0
    for rows in [slice(None)] if array.coherent else array.group_slices:
        r, a = x[rows] @ x[rows].conj().T, response(array, np.atleast_1d(angles))[rows]
        noise = np.linalg.eigh(r)[1][:, :-sources]
        h = {"music": noise @ noise.conj().T, "capon": np.linalg.inv(r), "bartlett": r}[method]
        total += (a.conj() * (h @ a)).real.sum(axis=0) / (np.abs(a) ** 2).sum(axis=0)
    return 10 * np.log10(total) * (1 if method == "bartlett" else -1)


@pytest.mark.parametrize("array", ARRAYS.values(), ids=ARRAYS)
@pytest.mark.parametrize("method", SPECTRAL)
def test_spectra_and_their_peaks(method, array):
    x = block(np.random.default_rng(1), array, [-25.3, 26.7], 10)
    run, grid = Estimator(array, method), np.linspace(-88.3, 88.4, 1500)
    expected = level_db(method, x, array, grid, 2)
    assert run.spectrum(x, grid).level_db == pytest.approx(expected - expected.max(), abs=1e-4)
    found = run(x)
    assert found.status == "ok"
    assert found.angles == pytest.approx([-25.3, 26.7], abs=0.5)
    for angle in found.angles:
        peak = minimize_scalar(
            lambda at: -level_db(method, x, array, at, 2)[0],
            bounds=(angle - 0.02, angle + 0.02),
            options={"xatol": 1e-7},
        )
        assert angle == pytest.approx(peak.x, abs=1e-5)


@pytest.mark.parametrize("sources", [1, 2, 5, 16])
def test_esprit_is_the_least_squares_one(sources):
    array = ULA(24)
    x = block(np.random.default_rng(2), array, np.linspace(-50, 55, sources), 15)
    signal = np.linalg.eigh(x @ x.conj().T)[1][:, -sources:]
    turns = np.angle(np.linalg.eigvals(np.linalg.lstsq(signal[:-1], signal[1:])[0])) / np.pi
    expected = np.sort(np.degrees(np.arcsin(turns)))
    assert estimate(x, array, "esprit", sources).angles == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("method", ["esprit", "tls-esprit"])
def test_rounding_does_not_move_a_crowd(method):
    array, rng = ULA(24), np.random.default_rng(2)
    x = block(rng, array, np.linspace(-50, 55, 16), 15)
    found = estimate(x * (1 + 1e-15 * rng.standard_normal((100, *x.shape))), array, method, 16)
    assert np.ptp(found.angles, axis=0).max() < 1e-7


@pytest.mark.parametrize("method", ["music", "capon", "esprit"])
def test_coherent_sources_need_smoothing(method):
    x = simulate(ULA(12), [20.0, 32.0], 20, seed=1, correlation=1)
    assert estimate(x, ULA(12), method).status != "ok"
    found = estimate(x, ULA(12), method, smoothing=8)
    assert found.status == "ok"
    assert found.angles == pytest.approx([20, 32], abs=0.1)


def test_a_pair_that_bartlett_cannot_split_is_ambiguous():
    found = estimate(simulate(ULA(8), [10.0, 16.0], 20, seed=1), ULA(8), "bartlett")
    assert found.status == "ambiguous"
    assert np.sort(found.aliases) == pytest.approx([10, 16], abs=0.3)


@pytest.mark.parametrize("method", [*SPECTRAL, "esprit"])
def test_statuses(method):
    assert estimate(simulate(ULA(8), [], seed=1), ULA(8), method).status == "no-signal"
    scrambled = np.exp(2j * np.pi * np.random.default_rng(3).random((16, 1)))
    x = simulate(ULA(16), [20.0], 10, seed=1)
    assert estimate(x * scrambled, ULA(16), method).status == "mismatch"
    for array, alias in [(ULA(8, 1.0), -41.15), (HybridArray(2, 8), -41.15)]:
        found = estimate(simulate(array, [20.0], 20, seed=1), array, method)
        assert found.status == "ambiguous"
        assert [*found.angles, *found.aliases] == pytest.approx([20, alias], abs=0.1)


@pytest.mark.parametrize(
    ("array", "options", "cause"),
    [
        (ZERO, {"method": "esprit"}, "one uniform group"),
        (ZERO, {"method": "music", "smoothing": 8}, "one uniform group"),
        (WIDE, {"method": "crlb-ratio"}, "same phase code"),
        (HybridArray(2, 4, phases_rad=np.arange(8) ** 2), {"method": "esprit"}, "same phase code"),
        (ULA(8), {"method": "capon", "smoothing": 9}, "window"),
        (ULA(8), {"method": "music", "smoothing": 4, "sources": 4}, "too many sources"),
        (ULA(8), {"method": "bartlett", "sources": 8}, "too many sources"),
    ],
)
def test_refusals_name_the_cause(array, options, cause):
    with pytest.raises(ValueError, match=cause):
        Estimator(array, **options)


def test_the_plot_shows_the_bearings_and_keeps_text_as_text(tmp_path):
    run, x = Estimator(ULA(8, 1.0), "music"), simulate(ULA(8, 1.0), [20.0], 20, seed=1)
    drawing = spectrum_plot(run(x), run.spectrum(x), truth=[20], title="a$_^$.npy")
    marks = {
        lines.get_label(): lines.get_segments()[0][0, 0] for lines in drawing.axes[0].collections
    }
    assert marks == pytest.approx(
        {"Bearing (ambiguous)": 20, "Alias": -41.15, "Truth": 20}, abs=0.1
    )
    save(drawing, tmp_path / "a.svg")
    assert "a$_^$.npy" in (tmp_path / "a.svg").read_text()
    with pytest.raises(FileExistsError):
        save(drawing, tmp_path / "a.svg")
    with pytest.raises(ValueError, match="must end in"):
        save(drawing, tmp_path / "a.txt")

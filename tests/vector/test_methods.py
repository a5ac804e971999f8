import numpy as np
import pytest
from scipy.optimize import minimize

from pyh2ad import Calibration, Estimator, Flaws, VectorSensor, crlb, estimate, simulate
from pyh2ad.base import isa
from pyh2ad.plots import save
from pyh2ad.plots.sky import sky_map
from pyh2ad.simulation import simulate_covariance
from pyh2ad.vector import assign, great_circle, scene_errors
from support.vector import SHARED, SNAPSHOTS, UNKNOWN, covariance, draw, numpy_music

METHODS = pytest.mark.parametrize("method", ["likelihood", "music", "cross-product"])
SENSORS = pytest.mark.parametrize("sensor", [SHARED, UNKNOWN], ids=["shared", "unknown"])

# Azimuth, elevation, gamma, eta and SNR in dB.
FIVE = np.array(
    [
        (20, 10, 20, 40, 12),
        (95, -50, 70, -100, 10),
        (170, 35, 45, 90, 9),
        (250, -15, 10, 170, 11),
        (320, 65, 55, -30, 13),
    ],
    dtype=float,
)


def twin(polar, azimuth, power):
    return np.c_[azimuth, 90 - np.array(polar), [30] * 4, [60] * 4, 10 * np.log10(power) + 10]


TWIN_A = twin(
    [36.240783, 97.293647, 63.983608, 45.052914],
    [124.21787, 63.472802, 299.575746, 229.712756],
    [1, 0.675119, 1.229569, 0.706203],
)
TWIN_B = twin(
    [90.377288, 20.074627, 42.324506, 67.014708],
    [59.6811, 263.15276, 148.950997, 288.567497],
    [0.806246, 0.607571, 0.962474, 1.234599],
)


def fit(matrix, sensor=UNKNOWN, method=None, sources=None, **options):
    return Estimator(sensor, method, sources, **options).from_covariance(matrix, SNAPSHOTS)


@pytest.mark.parametrize(
    ("method", "count"),
    [("cross-product", 1), ("music", 1), ("music", 3), *(("likelihood", n) for n in range(1, 6))],
)
def test_an_exact_covariance_gives_back_its_scene(method, count):
    scene = FIVE[:count]
    found = fit(covariance(scene), method=method)
    assert found.count == count
    np.testing.assert_allclose(found.angles, scene[:, :2], atol=0.02)
    np.testing.assert_allclose(found.polarization, scene[:, 2:4], atol=0.1)
    np.testing.assert_allclose(found.snr_db, scene[:, 4], atol=0.02)
    bound = crlb(UNKNOWN, scene[:, :2], scene[:, 4], SNAPSHOTS, polarization=scene[:, 2:4])
    np.testing.assert_allclose(found.std, bound, rtol=0.02)
    assert count == 5 or found.status == "ok"


def test_the_fit_is_the_optimum_that_scipy_finds():
    scene = FIVE[:2]
    matrix = simulate_covariance(UNKNOWN, scene[:, :2], 5, 300, 1, polarization=scene[:, 2:4])

    def cost(x):
        model = covariance(x[1:].reshape(2, 5), x[0])
        return 300 * (np.linalg.slogdet(model)[1] + np.trace(np.linalg.solve(model, matrix)).real)

    best = minimize(cost, np.append(1, scene), bounds=[(0.5, 2)] + [(None, None)] * 10, tol=1e-13)
    found = Estimator(UNKNOWN, sources=2).from_covariance(matrix, 300)
    np.testing.assert_allclose(found.angles, best.x[1:].reshape(2, 5)[:, :2], atol=0.03)


def test_music_agrees_with_numpys():
    _, matrices = draw(SHARED, 10, 1, seed=2)
    search = numpy_music(1)
    theirs = [search(matrix) for matrix in matrices]
    assert great_circle(fit(matrices, SHARED, "music", 1).angles, theirs).max() < 0.03


@METHODS
@SENSORS
@pytest.mark.parametrize("direction", [(0, 90), (123, -90), (200, 89.5), (0, 0), (359.99, -30)])
def test_the_poles_and_the_seam_are_like_anywhere_else(method, sensor, direction):
    found = estimate(simulate(SHARED, [direction], 20, 1000, seed=1), sensor, method)
    assert (found.count, found.status) == (1, "ok")
    assert great_circle(found.angles[0], direction) < 0.6
    assert 0 <= found.angles[0, 0] < 360


@METHODS
def test_physical_h_reads_the_antipode_unless_it_is_declared(method):
    physical = VectorSensor(physical_h=True)
    x = simulate(physical, [(40, 25)], 20, 1000, seed=2)
    assert great_circle(estimate(x, physical, method).angles[0], (40, 25)) < 0.6
    assert great_circle(estimate(x, UNKNOWN, method).angles[0], (220, -25)) < 0.6


@METHODS
@pytest.mark.parametrize("scale", [1e-150, 3e-7j, 7e140])
def test_scale_and_common_phase_change_nothing(method, scale):
    scene = FIVE[: 1 if method == "cross-product" else 3]
    x = simulate(UNKNOWN, scene[:, :2], 10, 1000, seed=3).astype(complex)
    plain, scaled = estimate(x, UNKNOWN, method), estimate(x * scale, UNKNOWN, method)
    assert plain.status == scaled.status
    np.testing.assert_allclose(scaled.angles, plain.angles, atol=1e-4)
    np.testing.assert_allclose(scaled.std, plain.std, rtol=1e-4)


@METHODS
@pytest.mark.parametrize("snapshots", [1, 3, 1000])
def test_noise_free_samples(method, snapshots):
    found = estimate(simulate(SHARED, [(70, -20)], np.inf, snapshots, seed=4), UNKNOWN, method)
    assert (found.count, found.status) == (1, "ok")
    assert great_circle(found.angles[0], (70, -20)) < 1e-3


@METHODS
@SENSORS
@pytest.mark.parametrize("level", [0, 1])
def test_noise_and_zeros_are_no_signal(method, sensor, level):
    x = level * simulate(sensor, [], 0, 500, seed=5)
    counted, given = estimate(x, sensor, method), estimate(x, sensor, method, 1)
    assert (counted.status, counted.angles.shape) == ("no-signal", (0, 2))
    assert (given.status, given.angles.shape) == ("no-signal", (1, 2))


@SENSORS
@pytest.mark.parametrize("sources", [None, 4])
@pytest.mark.parametrize("scene", [TWIN_A, TWIN_B], ids=["A", "B"])
def test_twins_are_ambiguous(sensor, sources, scene):
    np.testing.assert_allclose(covariance(TWIN_A), covariance(TWIN_B), atol=1e-3)
    noisy = simulate_covariance(SHARED, scene[:, :2], scene[:, 4], SNAPSHOTS, 6, blocks=10)
    assert (fit(noisy, sensor, sources=sources).status == "ambiguous").all()
    exact = fit(covariance(scene), sensor, sources=sources)
    assert exact.status == "ambiguous"
    named = np.concatenate([exact.angles, exact.aliases])
    assert great_circle(scene[:, None, :2], named).min(axis=1).max() < 2.5


def test_a_view_settles_the_twins_but_hides_no_clear_source():
    found = fit(covariance(TWIN_B), SHARED, view=((0, 360), (-20, 58)))
    assert scene_errors(found.angles, TWIN_A[:, :2]).max() < 0.1
    outside = fit(covariance(FIVE[:2]), view=((300, 340), (60, 90)))
    assert outside.status == "ok"
    np.testing.assert_allclose(outside.angles, FIVE[:2, :2], atol=0.02)


def test_five_shared_sources_need_their_powers():
    scene = np.c_[FIVE[:, :2], [(30, 60, 10)] * 5]
    assert fit(covariance(scene), SHARED, sources=5).status == "ambiguous"
    found = fit(covariance(scene), SHARED, sources=5, power_spread_db=0)
    np.testing.assert_allclose(found.angles, scene[:, :2], atol=0.05)


def test_three_circular_sources_of_one_hand_are_ambiguous():
    scene = np.c_[FIVE[:3, :2], [(45, 90, 10)] * 3]
    assert fit(covariance(scene), VectorSensor((45, 90)), sources=3).status == "ambiguous"


def test_too_many_sources_given_is_not_ok():
    _, matrices = draw(UNKNOWN, 40, 1, seed=7)
    assert np.mean(fit(matrices, sources=2).status == "ok") <= 0.1
    assert estimate(simulate(UNKNOWN, [], 0, 1, seed=7), UNKNOWN, sources=2).status != "ok"


@METHODS
def test_channel_errors_are_a_mismatch_until_calibrated(method):
    flaws = Flaws(seed=8, channel_gain_db=2, channel_phase_deg=180)
    x = simulate(SHARED, [(130, 40)], 10, 2000, seed=8, flaws=flaws)
    assert estimate(x, UNKNOWN, method).status == "mismatch"
    calibrated = UNKNOWN.with_calibration(Calibration(flaws.channel_gains(UNKNOWN)))
    found = estimate(x, calibrated, method)
    assert (found.count, found.status) == (1, "ok")
    assert great_circle(found.angles[0], (130, 40)) < 1.2


def test_a_good_sensors_small_errors_add_no_sources_at_high_snr():
    flaws = Flaws(seed=9, channel_gain_db=0.1, channel_phase_deg=1, adc_bits=12)
    found = estimate(simulate(SHARED, FIVE[:2, :2], 40, 20_000, seed=9, flaws=flaws), UNKNOWN)
    assert (found.count, found.status) == (2, "ok")
    assert scene_errors(found.angles, FIVE[:2, :2]).max() < 1.5


def test_the_wrong_polarization_and_coherent_sources_are_mismatches():
    assert fit(covariance(FIVE[1:2]), SHARED).status == "mismatch"
    x = simulate(UNKNOWN, FIVE[:2, :2], 10, SNAPSHOTS, seed=10, correlation=1)
    assert estimate(x, UNKNOWN).status == "mismatch"


@pytest.mark.parametrize("signal", ["qpsk", "tone"])
def test_signals_need_not_be_gaussian(signal):
    frequencies = {"tone_frequency": [0.03, 0.11, -0.27]} if signal == "tone" else {}
    angles, polarization = FIVE[:3, :2], FIVE[:3, 2:4]
    x = simulate(
        UNKNOWN, angles, 10, SNAPSHOTS, 11, signal=signal, polarization=polarization, **frequencies
    )
    found = estimate(x, UNKNOWN)
    assert (found.count, found.status) == (3, "ok")
    assert (np.abs(found.angles - angles) < 4 * found.std).all()


@pytest.mark.parametrize(
    ("method", "count"), [("likelihood", 3), ("music", 2), ("cross-product", 1)]
)
def test_std_is_the_size_of_the_error(method, count):
    scenes, matrices = draw(UNKNOWN, 300, count, seed=12)
    found = fit(matrices, method=method, sources=count)
    errors = (assign(found.angles, scenes.angles) - scenes.angles)[found.status == "ok"]
    std = assign(found.angles, scenes.angles, found.std)[found.status == "ok"]
    assert len(errors) > 285
    np.testing.assert_allclose(np.sqrt(np.mean((errors / std) ** 2, axis=(0, 1))), 1, atol=0.12)


@SENSORS
@pytest.mark.parametrize("method", ["likelihood", "music"])
def test_the_spectrum_peaks_at_each_source(method, sensor):
    angles = FIVE[:2, :2]
    x = simulate(SHARED, angles, 10, SNAPSHOTS, seed=13)
    grid, level = Estimator(sensor, method).spectrum(x)
    apart = great_circle(grid[..., None, :], angles)
    assert level.shape == (181, 361)
    for k in range(2):
        assert level[apart[..., k] < 1.5].max() > level[apart.min(axis=-1) > 10].max() + 10


@METHODS
@SENSORS
def test_no_finite_input_gives_nan(method, sensor):
    random = np.random.default_rng(14)
    for trial in range(40):
        shape = (6, random.choice([1, 2, 5, 7, 40]))
        x = random.integers(-1, 2, shape) + 1j * random.integers(-1, 2, shape) * (trial % 2)
        x *= 10.0 ** random.choice([-200, -8, 0, 0, 0, 6], (6, 1)) * (random.random((6, 1)) < 0.7)
        given = {"likelihood": trial % 6, "music": trial % 5, "cross-product": trial % 2}[method]
        run = Estimator(sensor, method, given or None, power_spread_db=[None, 0, 3][trial % 3])
        for found in run(x), run.from_covariance(x @ x.conj().T, 1e15):
            fields = found.angles, found.std, found.snr_db, found.polarization, found.aliases
            assert all(np.isfinite(field).all() for field in fields)
            assert not given or found.count == given
        if method != "cross-product":
            assert np.isfinite(run.spectrum(x, FIVE[:, :2]).level_db).all()


@SENSORS
@pytest.mark.parametrize("sources", [None, 5])
def test_every_instruction_set_gives_the_same_bits(monkeypatch, sensor, sources):
    _, matrices = draw(sensor, 6, 4, seed=15)
    results = set()
    for name in isa.AVAILABLE:
        monkeypatch.setenv("PYH2AD_ISA", name)
        found = fit(matrices, sensor, sources=sources)
        results.add(b"".join(x.tobytes() for x in (found.angles, found.std, found.aliases)))
    assert len(results) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sources": 6}, "at most 5 sources"),
        ({"method": "music", "sources": 5}, "at most 4 sources"),
        ({"method": "cross-product", "sources": 2}, "one source"),
        ({"view": ((0, 90), (50, 10))}, "in order"),
        ({"view": ((0, 900), (0, 10))}, "azimuths"),
        ({"smoothing": 3}, "no smoothing"),
    ],
)
def test_refusals_name_the_limit(options, cause):
    with pytest.raises(ValueError, match=cause):
        Estimator(UNKNOWN, **options)


def test_a_matrix_that_is_no_covariance_is_refused():
    with pytest.raises(ValueError, match="covariance"):
        fit(1.5 * np.eye(6) - 0.5)


def test_the_sky_map_marks_what_was_found(tmp_path):
    x = simulate(SHARED, TWIN_A[:, :2], TWIN_A[:, 4], SNAPSHOTS, seed=16, blocks=3)
    run = Estimator(SHARED)
    found = run(x)
    drawing = sky_map(found[0], run.spectrum(x[0]), truth=TWIN_A[:, :2], title="$x^$")
    marks = {dots.get_label(): dots.get_offsets() for dots in drawing.axes[0].collections}
    np.testing.assert_allclose(marks["Found (ambiguous)"], found[0].angles)
    np.testing.assert_allclose(marks["Alias"], found[0].aliases)
    save(drawing, tmp_path / "sky.png")
    assert len(sky_map(found).axes[0].collections[0].get_offsets()) == found.count.sum()
    assert sky_map(run(0 * x[0])).axes[0].get_title() == "no-signal"

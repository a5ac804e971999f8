"""Wide bands and near sources."""

import pickle

import numpy as np
import pytest

from pyh2ad import Array, Estimator, Flaws, HybridArray, VectorSensor, crlb, estimate, simulate
from support.arrays import fisher_bound
from support.blocks import noise
from support.looks import near, wide

ULA = HybridArray.ula(16)
PLACES = 0.5 * np.arange(16)
BAND = {"frequency": 1e9, "sample_rate": 3e8}


def paths(*angles):
    return np.outer(np.sin(np.radians(angles)), PLACES)


def test_a_narrow_band_is_not_split():
    x = simulate(ULA, [10, 30], 10, seed=1)
    narrow = {"frequency": 1e9, "sample_rate": 1e9 * ULA.usable_bandwidth * 0.99}
    assert Estimator(ULA, **narrow).bandwidth == 0
    assert estimate(x, ULA, **narrow).angles.tolist() == estimate(x, ULA).angles.tolist()
    assert simulate(ULA, [10, 30], 10, seed=1, **narrow).tobytes() == x.tobytes()
    assert Estimator(ULA, **BAND).bandwidth == pytest.approx(0.3)
    assert Estimator(VectorSensor(), **BAND).bandwidth == Estimator(ULA, "music", **BAND).bandwidth


@pytest.mark.parametrize("array", [ULA, Array.line(range(16))], ids=["by FFT", "by positions"])
def test_sources_with_spectra_of_their_own(array):
    shares = [(-0.4, -0.3), (-0.5, 0.5), (0.3, 0.301)]
    x = wide(np.random.default_rng(1), np.eye(16), paths(-50, 5, 55), 0.3, 0, shares=shares)
    found = estimate(x, array, **BAND)
    assert found.status == "ok"
    assert found.angles == pytest.approx([-50, 5, 55], abs=0.06)
    assert found.snr_db[:2] == pytest.approx([0, 0], abs=1)


def test_a_filters_edges_are_no_signal():
    rng = np.random.default_rng(2)
    x = wide(rng, np.eye(16), paths(40), 0.3, -10)
    passband = 1 / (1 + (np.fft.fftfreq(4096) / 0.3) ** 12)
    for samples, angles in ((x, [40]), (noise(rng, 16, 4096), [])):
        found = estimate(np.fft.ifft(np.fft.fft(samples) * passband), ULA, **BAND)
        assert found.angles == pytest.approx(angles, abs=0.2)
        assert found.status == ("ok" if angles else "no-signal")


def test_a_band_tells_the_aliases_of_a_wide_spacing_apart():
    sparse = HybridArray.ula(16, spacing=1.5)
    x = wide(np.random.default_rng(3), np.eye(16), 3 * paths(35), 0.3, 0)
    found = estimate(x, sparse, **BAND)
    assert (found.status, found.angles) == ("ok", pytest.approx([35], abs=0.02))


@pytest.mark.parametrize("snapshots", [5, 100, 3001, 9000])
def test_any_length_of_block(snapshots):
    x = wide(np.random.default_rng(4), np.eye(16), paths(-44), 0.05, 15, snapshots)
    found = estimate(x, ULA, frequency=1e9, sample_rate=5e7)
    assert found.count == 1
    assert abs(found.angles[0] + 44) < (4 * found.std[0] if snapshots > 5 else 1)


def test_simulate_delays_as_numpy_does(phaser):
    ours = simulate(ULA, 50, np.inf, 4096, seed=1, **BAND)
    theirs = wide(np.random.default_rng(5), np.eye(16), paths(50), 0.3, 100) / 1e5
    assert np.abs(ours @ ours.conj().T - theirs @ theirs.conj().T).max() < 0.1 * 4096
    found = estimate(simulate(phaser, 50, 10, 2000, seed=1, **BAND), phaser, **BAND)
    assert (found.status, found.angles) == ("ok", pytest.approx([50], abs=0.1))


def test_a_wide_bands_bound_sums_its_frequencies():
    pitches = 1 + np.linspace(-0.5, 0.5, 2001)
    narrow = crlb(ULA, 20, 0, 1000)
    expected = narrow / np.sqrt(np.mean(pitches**2))
    assert crlb(ULA, 20, 0, 1000, frequency=1, sample_rate=1) == pytest.approx(expected, rel=0.01)


def place(azimuth, elevation, distance):
    a, e = np.radians([azimuth, elevation])
    return distance * np.array([np.cos(a) * np.cos(e), np.sin(a) * np.cos(e), np.sin(e)])


NEAR = [
    (ULA, np.outer(PLACES, (0, 1, 0)), [25.0], 12.0),
    (ring := Array.circle(9, 1.0), ring.positions, [205.0], 4.0),
    (panel := Array.grid(6, 6), panel.positions, [130.0, 50.0], 7.0),
    (
        solid := Array(np.random.default_rng(6).uniform(-2, 2, (12, 3))),
        solid.positions,
        [77, -20],
        9,
    ),
]


@pytest.mark.parametrize(("array", "positions", "angles", "distance"), NEAR, ids=lambda v: "")
def test_a_distance_and_its_bound(array, positions, angles, distance):
    def where(p):
        return place(p[0], p[1] if len(angles) == 2 else 0, p[len(angles)])

    def model(p):
        reach = np.linalg.norm(where(p) - (positions - positions.mean(axis=0)), axis=1)
        a = np.exp(-2j * np.pi * reach) * p[len(angles)] / reach
        return (p[-2] * np.outer(a, a.conj()) + p[-1] * np.eye(len(a)))[None]

    truth = np.array([*angles, distance])
    bound = crlb(array, np.reshape(angles, array.direction_shape), 10, 200, distance=distance)[0]
    assert bound == pytest.approx(fisher_bound(model, [*truth, 10, 1], 200)[:-2], rel=1e-4)
    rng, w = np.random.default_rng(7), np.eye(len(positions))
    simulated = simulate(
        array, np.reshape(angles, array.direction_shape), 10, 200, 1, distance=distance
    )
    for x in (near(rng, w, positions, where(truth)[None], 10), simulated):
        found = estimate(x, array, near_field=True)
        assert (found.status, found.count) == ("ok", 1)
        assert (np.abs(np.append(found.angles, found.distance) - truth) < 4 * bound).all()
        assert np.append(found.std, found.distance_std) == pytest.approx(bound, rel=0.3)


def test_a_far_source_is_infinitely_far():
    x = simulate(ULA, [-30, 10], 10, seed=1, blocks=2, distance=[np.inf, 15])
    found = estimate(x, ULA, near_field=True)
    assert found.distance == pytest.approx(np.array([[np.inf, 15]] * 2), rel=0.03)
    assert np.isinf(found.distance_std[:, 0]).all()
    assert pickle.loads(pickle.dumps(found[1])).distance.tolist() == found.distance[1].tolist()
    assert estimate(x, ULA).distance is None


def test_two_sources_in_one_direction():
    line = HybridArray.ula(40)
    found = estimate(simulate(line, [9, 9], 10, seed=1, distance=[25, 150]), line, near_field=True)
    assert np.sort(found.distance) == pytest.approx([25, 150], rel=0.05)


TABLE = Array.measured(np.arange(0, 360, 10), ring.steering(np.arange(0, 360, 10)).T)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Estimator(ULA, sample_rate=1e6), "give frequency"),
        (lambda: Estimator(ULA, frequency=2.4, sample_rate=1e6), "both are in hertz"),
        (lambda: Estimator(ULA, **BAND).from_covariance(np.eye(16), 9), "a covariance has none"),
        (lambda: Estimator(ULA, "music", near_field=True), "only likelihood"),
        (lambda: Estimator(TABLE, near_field=True), "positions"),
        (lambda: Estimator(VectorSensor(), near_field=True), "positions"),
        (lambda: crlb(ULA, 0, 0, 9, distance=1), "over 4.5"),
        (lambda: simulate(ULA, 0, distance=np.nan), "over 4.5"),
        (lambda: simulate(ULA, 0, distance=9, flaws=Flaws(coupling=0.1)), "with coupling"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("options", [BAND, {"near_field": True}], ids=["wide", "near"])
@pytest.mark.parametrize("leak", [0.1, 0.3, 0.6])
def test_noise_that_leaks_between_channels_is_no_source(options, leak):
    x = simulate(ULA, [], snapshots=1000, seed=1, blocks=10, flaws=Flaws(noise_correlation=leak))
    assert "ok" not in estimate(x, ULA, **options).status


def test_an_image_is_no_source():
    x = simulate(ULA, 25, 30, seed=1)
    found = estimate(x + 0.03 * x.conj(), ULA, near_field=True)
    assert (found.status, found.angles) == ("ok", pytest.approx([25], abs=0.02))

"""The baselines against plain NumPy, on scenes made in plain NumPy."""

import numpy as np
import pytest

from pyh2ad import Array, Estimator, HybridArray, VectorSensor, estimate, simulate, wide_code
from support import classics
from support.arrays import arc, level, plane_waves, receive, ring, turn
from support.blocks import noise

NESTED = [0, 1, 2, 3, 7, 11]
COPRIME = [0, 3, 5, 6, 9, 10, 12, 15, 20, 25]


def spread(rng, sources):
    """Sines that keep half their mean gap."""
    return (np.arange(sources) + rng.uniform(0.25, 0.75, sources)) * 1.7 / sources - 0.85


def blocks(places, sources, count=8):
    rng = np.random.default_rng([len(places), sources])
    for _ in range(count):
        steering = classics.line_steering(places, spread(rng, sources))
        yield receive(rng, steering, rng.uniform(0, 20), int(rng.integers(100, 400)))


@pytest.mark.parametrize(("antennas", "sources"), [(2, 1), (7, 2), (16, 5), (33, 16)])
def test_tls_esprit(antennas, sources):
    run = Estimator(HybridArray.ula(antennas), "tls-esprit", sources, keep_dc=True)
    for x in blocks(range(antennas), sources):
        np.testing.assert_allclose(run(x).angles, classics.tls_esprit(x, sources), atol=1e-7)


@pytest.mark.parametrize(
    ("places", "sources"),
    [(NESTED, 1), (NESTED, 3), (NESTED, 9), (COPRIME, 12), ([11, 0, 7, 2, 1, 3], 4), (range(5), 2)],
)
def test_coarray_music(places, sources):
    array = HybridArray.ula(5) if isinstance(places, range) else Array.line(places)
    run = Estimator(array, "coarray-music", sources, keep_dc=True)
    for x in blocks(places, sources):
        expected = classics.coarray_music(places, sources)(x)
        np.testing.assert_allclose(run(x).angles, expected, atol=1e-6)


def test_the_coarrays_spectrum_peaks_at_its_bearings():
    run, x = Estimator(Array.line(NESTED, 0.4), "coarray-music", 8), next(blocks(NESTED, 8))
    angles, levels = run.spectrum(x)
    inner = run(x).angles[2:-2]
    assert np.abs(angles[classics.summits(levels)] - inner[:, None]).min(axis=1).max() < 0.2


@pytest.mark.parametrize(
    ("array", "sources", "cause"),
    [
        (Array.line(NESTED), 12, "too many sources"),
        (Array.line([0, 2, 7, 13]), 2, "too many sources"),
        (Array.circle(5, 0.4), 1, "for a line of single antennas"),
        (Array.line(NESTED, elevation=0), 1, "for a line of single antennas"),
        (Array.line(NESTED).with_phases(range(6)), 1, "for a line of single antennas"),
        (HybridArray(2, 4), 1, "for a line of single antennas"),
    ],
)
def test_coarray_music_refuses(array, sources, cause):
    with pytest.raises(ValueError, match=cause):
        Estimator(array, "coarray-music", sources)


@pytest.mark.parametrize(("antennas", "sources"), [(4, 1), (11, 3), (16, 6)])
def test_sbl(antennas, sources):
    run = Estimator(HybridArray.ula(antennas), "sbl", sources, keep_dc=True)
    for x in blocks(range(antennas), sources, 4):
        np.testing.assert_allclose(run(x).angles, classics.ula_sbl(antennas, sources)(x), atol=1e-6)


def test_sbl_on_a_ring():
    def respond(azimuths):
        return plane_waves(ring(8, 0.6), level(azimuths))

    x = receive(np.random.default_rng(1), respond([20.3, 101.9]), 5, 200)
    found = estimate(x, Array.circle(8, 0.6), "sbl", 2, keep_dc=True)
    expected = classics.sbl(respond(np.arange(160) * 2.25), 2)(x) * 2.25
    np.testing.assert_allclose(found.angles, np.sort(expected), atol=1e-6)


HYBRID = HybridArray((3, 5), 6)


@pytest.mark.parametrize(
    ("array", "angles"),
    [
        (HybridArray.ula(12), [10.4, 17.7]),
        (HYBRID.with_phases(wide_code(HYBRID)), [-40.2, 17.7]),
        (Array.line(NESTED, 0.3), [-40.2, 17.7]),
        (Array.grid(5, 4), [(20.5, 40.2), (250.1, 65.3)]),
    ],
    ids=str,
)
def test_sbl_separates_coherent_sources_between_its_points(array, angles):
    x = simulate(array, angles, 10, 100, seed=3, blocks=5, correlation=1)
    errors = (arc if array.direction_shape else turn)(estimate(x, array, "sbl", 2).angles, angles)
    assert errors.max() < (1.5 if array.direction_shape else 0.8)


@pytest.mark.parametrize("criterion", ["mdl", "aic"])
@pytest.mark.parametrize(
    "array",
    [HybridArray.ula(9), Array.circle(7, 0.5), Array.grid(3, 3), VectorSensor((30, 60))],
    ids=str,
)
def test_the_count_is_wax_and_kailaths(array, criterion):
    rng, run, counts = np.random.default_rng(5), Estimator(array, criterion, keep_dc=True), set()
    for _ in range(40):
        angles = rng.uniform(10, 80, (rng.integers(1, 4), *array.direction_shape))
        x = receive(rng, array.steering(angles), rng.uniform(-15, 10), 60)
        counts.add(count := classics.count(np.linalg.eigvalsh(x @ x.conj().T), 60, criterion))
        found = run(x)
        assert found.count == count
        if count:
            music = estimate(x, array, "music", count, keep_dc=True)
            np.testing.assert_allclose(found.angles, music.angles, atol=1e-3)
    assert len(counts) > 2


def test_groups_are_counted_together_and_few_snapshots_will_do():
    array = HYBRID.with_phases(wide_code(HYBRID))
    assert estimate(simulate(array, [-20, 5, 40], 10, seed=1), array, "mdl").count == 3
    line = HybridArray.ula(32)
    assert estimate(simulate(line, [-20, 40], 10, 7, seed=1), line, "mdl").count == 2


def test_a_count_that_the_verdict_does_not_share_is_not_ok():
    array, rng = HybridArray.ula(8), np.random.default_rng(2)
    echo = array.steering([-20, 25]).sum(axis=1, keepdims=True)
    found = estimate(3 * echo @ noise(rng, 1, 200) + noise(rng, 8, 200), array, "mdl")
    assert (found.count, found.status) == (1, "mismatch")
    found = estimate(simulate(array, [10], 5, seed=4, blocks=200), array, "aic")
    assert (found.count > 1).any()
    assert np.all(found.count[found.status == "ok"] == 1)

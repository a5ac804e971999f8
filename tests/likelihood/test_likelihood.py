"""The default estimator on hard blocks, and against the likelihood computed from its definition."""

import numpy as np
import pytest
from pymatreader import read_mat
from scipy.optimize import minimize

from pyh2ad import Estimator, Flaws, HybridArray, crlb, estimate, simulate, steered_code
from pyh2ad._abi import ffi, lib
from support.blocks import block, noise, response, to_int16
from support.line_trials import COHERENT, WIDE, ZERO

ULA = HybridArray.ula
UNEVEN = HybridArray((2, 3, 5), (9, 4, 6), 0.45, np.random.default_rng(0).uniform(0, 7, 60))
ARRAYS = {
    "zero": ZERO,
    "wide": WIDE,
    "coherent": COHERENT,
    "zero coherent": ZERO.replace(coherent=True),
    "steered": ZERO.with_phases(steered_code(ZERO, 20)),
    "uneven": UNEVEN,
    "uneven coherent": UNEVEN.replace(coherent=True),
    "ULA": ULA(7),
}
each_array = pytest.mark.parametrize("array", ARRAYS.values(), ids=ARRAYS)


def log_likelihood(x, array, angles, snr_db):
    """Of one snapshot, with the noise level maximised out."""
    a = response(array, angles) * 10 ** (np.asarray(snr_db) / 20)
    energy = determinant = 0
    for rows in [slice(None)] if array.coherent else array.group_slices:
        model = np.eye(len(a[rows])) + a[rows] @ a[rows].conj().T
        energy += np.vdot(x[rows], np.linalg.solve(model, x[rows])).real
        determinant += np.linalg.slogdet(model)[1]
    return -array.channels * np.log(energy / np.vdot(x, x).real) - determinant


@each_array
@pytest.mark.parametrize("angles", [[24.3], [-11.0, 24.3]])
def test_the_result_maximises_the_likelihood(array, angles):
    x = block(np.random.default_rng(1), array, angles, 3)
    found = estimate(x, array)
    assert found.status == "ok"

    def loss(steps):
        moves, levels = np.split(steps, 2)
        return -200 * log_likelihood(
            x, array, found.angles + moves * found.std, found.snr_db + levels
        )

    best = minimize(loss, np.zeros(2 * len(angles)), options={"gtol": 1e-3, "eps": 1e-4})
    assert np.abs(best.x).max() < 0.05
    assert found.std == pytest.approx(crlb(array, found.angles, found.snr_db, 200), rel=0.1)


@each_array
def test_the_spectrum_is_the_likelihood_of_one_source(array):
    x = block(np.random.default_rng(2), array, [24.3], 0)
    run = Estimator(array)
    whole, found = run.spectrum(x), run(x)
    assert whole.angles[whole.level_db.argmax()] == pytest.approx(found.angles[0], abs=0.06)
    lowest = run.spectrum(x, [*found.angles, whole.angles[whole.level_db.argmin()]]).level_db[1]
    height = 10 / np.log(10) * log_likelihood(x, array, found.angles, found.snr_db)
    assert -lowest == pytest.approx(height, rel=0.01)


@each_array
@pytest.mark.parametrize("snapshots", [1, 3, 200])
@pytest.mark.parametrize("angles", [[-33.3], [-33.3, 8.0]])
def test_noise_free_blocks(array, angles, snapshots):
    waveforms = np.exp(2j * np.pi * np.random.default_rng(3).random((len(angles), snapshots)))
    found = estimate(response(array, angles) @ waveforms, array)
    assert found.status == "ok"
    assert found.angles == pytest.approx(angles, abs=1e-4)


@each_array
def test_scale_and_common_phase_change_nothing(array):
    x = block(np.random.default_rng(4), array, [-40.0, 13.0], 5)
    plain = estimate(x, array)
    for factor in (1e-120, 3e-7j, -0.6 + 0.8j, 7e120):
        found = estimate(x * factor, array)
        assert found.status == plain.status == "ok"
        assert found.angles == pytest.approx(plain.angles, abs=1e-8)
        assert found.snr_db == pytest.approx(plain.snr_db, abs=1e-6)


@each_array
def test_conjugation_mirrors_the_angles(array):
    x = block(np.random.default_rng(5), array, [-40.0, 13.0], 5)
    mirror = array if array.phases_rad is None else array.with_phases(-array.phases_rad)
    assert estimate(x.conj(), mirror).angles == pytest.approx(
        -estimate(x, array).angles[::-1], abs=1e-4
    )


def test_the_radar_snapshot(radar_file):
    x = read_mat(radar_file)["bv_final"][:, None]
    found = estimate(x, ULA(86))
    assert found.status == "ok"
    assert found.angles == pytest.approx([0, 7], abs=0.15)
    sizes = np.repeat([2, 3, 5], 8)
    summed = np.add.reduceat(x[:80], np.cumsum(sizes) - sizes) / np.sqrt(sizes)[:, None]
    for sources in (2, None):
        found = estimate(summed, HybridArray((2, 3, 5), 8), sources=sources)
        assert found.angles == pytest.approx([0, 7], abs=0.15)


@each_array
def test_zeros_and_noise_are_no_signal(array):
    for x in (
        np.zeros((array.channels, 50), complex),
        noise(np.random.default_rng(6), array.channels, 50),
    ):
        counted, given = estimate(x, array), estimate(x, array, sources=2)
        assert (counted.status, counted.count) == ("no-signal", 0)
        assert (given.status, given.count) == ("no-signal", 2)
        assert np.isfinite([given.angles, given.std, given.snr_db]).all()


def test_one_group_with_more_noise_is_no_signal():
    x = noise(np.random.default_rng(7), 48, 5000)
    x[16:32] *= 1.4
    assert estimate(x, ZERO).status == "no-signal"


def test_a_weak_source_shows_through_unequal_gains():
    x = simulate(ULA(5), [20.0], -18, 50_000, seed=1, flaws=Flaws(channel_gain_db=2))
    found = estimate(x, ULA(5))
    assert found.status == "ok"
    assert found.angles == pytest.approx([20], abs=3)


@pytest.mark.parametrize(
    ("array", "period"),
    [
        (ULA(8, 1.0), 1.0),
        (ULA(5, 2.5), 0.4),
        (HybridArray(4, 8), 0.5),
        (HybridArray((4, 6), 8), 1.0),
    ],
)
def test_exact_aliases_are_all_listed(array, period):
    found = estimate(simulate(array, [20.0], 20, seed=1), array)
    sines = np.sin(np.radians(20)) + period * np.arange(-5, 6)
    expected = np.degrees(np.arcsin(sines[np.abs(sines) < 1]))
    assert (found.status, found.count) == ("ambiguous", 1)
    assert np.sort([*found.angles, *found.aliases]) == pytest.approx(expected, abs=0.3)


def test_wide_spacing_is_unambiguous_where_no_alias_is_visible():
    assert estimate(simulate(ULA(8, 0.6), [10.0], 10, seed=1), ULA(8, 0.6)).status == "ok"


@pytest.mark.parametrize("angle", [-90.0, 90.0])
@pytest.mark.parametrize("snr_db", [10, np.inf])
@pytest.mark.parametrize("array", [ZERO, WIDE, ULA(8)], ids=["zero", "wide", "ULA"])
def test_endfire_is_ambiguous_at_half_a_wavelength(array, angle, snr_db):
    found = estimate(simulate(array, [angle], snr_db, seed=1), array)
    assert found.status == "ambiguous"
    assert np.sort([*found.angles, *found.aliases]) == pytest.approx([-90, 90], abs=4)


def test_endfire_is_clear_at_closer_spacing():
    found = estimate(simulate(ULA(8, 0.4), [90.0], 20, seed=1, blocks=20), ULA(8, 0.4))
    assert (found.status == "ok").all()
    assert (found.angles > 86).all()


def test_a_phase_that_no_direction_gives_is_a_mismatch():
    found = estimate(simulate(ULA(8), [70.0], 20, seed=1), ULA(8, 0.2))
    assert found.status == "mismatch"
    assert np.isfinite([found.angles, found.std]).all()


def test_snapshots_by_channels():
    x = simulate(ZERO, [41.0], 10, seed=1)
    assert estimate(x.T, ZERO).angles == pytest.approx(estimate(x, ZERO).angles, abs=1e-6)


def test_a_tone_at_zero_hertz():
    x = simulate(ULA(8), [20.0], 10, seed=1, signal="tone", tone_frequency=0)
    assert estimate(x, ULA(8)).angles == pytest.approx([20], abs=0.2)


@pytest.mark.parametrize("correlation", [1, -1, 1j, 0.8])
def test_multipath_is_found_without_bias(correlation):
    x = simulate(ULA(8), [20.0, 40.0], [10, 7], 20_000, seed=1, correlation=correlation)
    found = estimate(x, ULA(8))
    assert found.status == "ok"
    assert (np.abs(found.angles - [20, 40]) < 4 * found.std).all()


def test_a_pair_well_inside_one_beam():
    assert estimate(simulate(ULA(8), [10.0, 13.0], 25, seed=1), ULA(8)).angles == pytest.approx(
        [10, 13], abs=0.3
    )


@pytest.mark.parametrize("snr_db", [10, 30])
@pytest.mark.parametrize("array", [ZERO, WIDE, COHERENT], ids=["zero", "wide", "coherent"])
def test_a_moving_source_is_one_source_at_its_mean(array, snr_db):
    found = estimate(simulate(array, [-20.0, 30.0], snr_db, seed=1, rate=[0.05, -0.1]), array)
    assert found.status == "ok"
    assert found.angles == pytest.approx([-20, 30], abs=0.01)


def test_a_given_count_separates_what_counting_merges():
    x = simulate(WIDE, [10.0, 10.12], 30, seed=1)
    assert estimate(x, WIDE).angles == pytest.approx([10.06], abs=0.01)
    assert estimate(x, WIDE, sources=2).angles == pytest.approx([10, 10.12], abs=0.005)


def test_an_uncorrelated_source_far_below_another():
    found = estimate(simulate(WIDE, [-20.0, 31.0], [40, -5], seed=1), WIDE)
    assert found.angles == pytest.approx([-20, 31], abs=0.05)
    assert found.snr_db == pytest.approx([40, -5], abs=1)


@pytest.mark.parametrize(
    ("array", "count"), [(WIDE, 15), (COHERENT, 16), (ULA(32), 16), (ULA(8), 6)]
)
def test_many_sources(array, count):
    angles = np.linspace(-55, 58, count)
    x = simulate(array, angles, 15, seed=1)
    for sources in (None, count):
        assert estimate(x, array, sources=sources).angles == pytest.approx(angles, abs=0.5)


def test_shared_iq_imbalance_makes_no_mirror_source():
    x = simulate(ULA(8), [25.0], 35, seed=1)
    assert estimate(1.04 * x.real + 0.96j * x.imag, ULA(8)).angles == pytest.approx([25], abs=0.05)


@pytest.mark.parametrize("array", [ZERO, WIDE, ULA(8)], ids=["zero", "wide", "ULA"])
@pytest.mark.parametrize("overdrive", [1.5, 3])
def test_clipping_makes_no_harmonic_sources(array, overdrive):
    for angle in (-47.0, 3.0, 25.0):
        x = to_int16(simulate(array, [angle], 35, seed=1), 32767).astype(int)
        found = estimate(np.clip(x * overdrive, -32768, 32767).astype(np.int16), array)
        assert found.clipped > 0
        assert found.angles == pytest.approx([angle], abs=0.1)


def test_the_count_given_is_met_and_judged():
    one, two = (simulate(WIDE, angles, 10, seed=1) for angles in ([5.0], [5.0, 30.0]))
    too_many, too_few = estimate(one, WIDE, sources=3), estimate(two, WIDE, sources=1)
    assert (too_many.count, too_many.status) == (3, "ambiguous")
    assert np.abs(too_many.angles - 5).min() < 0.01
    assert (too_few.count, too_few.status) == (1, "mismatch")


@pytest.mark.parametrize("sources", [None, 1])
@pytest.mark.parametrize(
    ("received", "read", "angle"),
    [
        (10, 0, 39.32),
        (25, 0, -42.7),
        (0, 10, 34.61),
        (0, 25, -52.5),
        (47.5, 0, 34.8),
        (47.5, 0, 6.9),
    ],
)
def test_aliases_do_not_excuse_a_wrong_steered_code(received, read, angle, sources):
    array, described = (ZERO.with_phases(steered_code(ZERO, aim)) for aim in (received, read))
    found = estimate(simulate(array, [angle], 10, seed=1, blocks=10), described, sources=sources)
    assert (found.status != "ok").all()


def test_a_group_with_1_db_less_signal_is_ok():
    x = simulate(ZERO, [41.0], 10, 2000, seed=1)
    x[16:32] = simulate(ZERO, [41.0], 9, 2000, seed=1)[16:32]
    found = estimate(x, ZERO)
    assert found.status == "ok"
    assert found.angles == pytest.approx([41], abs=0.01)


def test_filtered_noise_is_never_a_bearing():
    x = np.repeat(noise(np.random.default_rng(8), 100, 16, 50), 20, axis=2)
    assert (estimate(x, ULA(16), noise_bandwidth=0.05).status == "no-signal").all()
    assert np.mean(estimate(x, ULA(16)).status == "ok") <= 0.02


def test_limits_are_named():
    with pytest.raises(ValueError, match="limit is one fewer than the channels"):
        Estimator(ULA(4), sources=4)
    with pytest.raises(ValueError, match="limit is 16 sources"):
        Estimator(ULA(64), sources=17)
    with pytest.raises(ValueError, match="2 channels that share a phase reference"):
        Estimator(HybridArray((2, 3), 1))


@pytest.mark.parametrize("coherent", [False, True])
def test_the_paper_array_fits_the_board_with_phases_and_a_calibration(coherent):
    ones = ffi.new("double[]", [1.0] * 496)
    line = {"groups": 3, "subarray_size": [7, 11, 13], "subarrays": [16] * 3, "spacing": 0.5}
    line |= {"phases_rad": ones, "coherent": coherent}
    array = ffi.new("h2ad_array *", {"line": line, "calibration_re": ones, "calibration_im": ones})
    options = ffi.new("h2ad_options *", lib.h2ad_default_options(lib.h2ad_line_methods[0]))
    sizes = ffi.new("size_t[2]")
    assert ffi.string(lib.h2ad_method_name(options.method)) == b"likelihood"
    assert lib.h2ad_plan_size(array, options, sizes, sizes + 1) == 0
    assert sum(sizes) <= 128 * 1024


def random_array(rng):
    groups = rng.integers(1, 4)
    counts = rng.integers(1, 12, groups)
    counts[0] += 1
    array = HybridArray(
        rng.integers(1, 10, groups),
        counts,
        rng.choice([1e-4, 0.05, 0.3, 0.5, 0.5, 0.7, 40]),
        coherent=bool(rng.integers(2)),
    )
    return array.with_phases(rng.uniform(0, 7, array.antennas)) if rng.integers(2) else array


def strange_block(rng, array):
    channels, snapshots = array.channels, int(rng.choice([1, 2, 5, 40]))
    angles = rng.choice([-90, 0, 0, 30, 90, *rng.uniform(-90, 90, 5)], rng.integers(1, 5))
    waves = response(array, angles) @ noise(rng, len(angles), snapshots)
    x = noise(rng, channels, snapshots)
    return [
        waves,
        waves + x * 10.0 ** rng.uniform(-8, 1),
        x * 10.0 ** rng.uniform(-30, 30, (channels, 1)),
        x * (rng.random((channels, 1)) < 0.3),
        np.ones_like(x),
        np.eye(channels, snapshots, dtype=complex),
        np.outer(noise(rng, channels), noise(rng, snapshots)),
        np.zeros_like(x),
    ][rng.integers(8)]


@pytest.mark.parametrize("method", ["likelihood", "music", "capon", "bartlett", "esprit"])
def test_no_finite_block_gives_nan(method, full):
    rng = np.random.default_rng(9)
    for _ in range(2000 if full else 150):
        array = ULA(int(rng.integers(2, 20)), 0.4) if method == "esprit" else random_array(rng)
        if method == "music" and min(array.subarrays) == 1:
            array = array.replace(coherent=True)
        rows = array.channels if array.coherent else min(array.subarrays)
        sources = int(rng.integers(min(rows, 17))) or None
        run, x = Estimator(array, method, sources), strange_block(rng, array)
        found = run(x)
        assert sources in (None, found.count)
        assert np.isfinite([found.angles, found.std, found.snr_db]).all()
        assert (np.abs([*found.angles, *found.aliases]) <= 90).all()
        if method != "esprit":
            assert np.isfinite(run.spectrum(x, np.linspace(-90, 90, 37)).level_db).all()

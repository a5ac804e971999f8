"""What a scan makes of short scenes in plain NumPy, each with one thing that is hard."""

import numpy as np
import pytest

from pyh2ad import Array, HybridArray, VectorSensor, open_recording, scan, simulate, wide_code
from pyh2ad.recordings import RecordingWarning
from support import bands
from support.bands import RATE, Transmitter, gaussian, receive

RING = Array.circle(5, bands.RADIUS_M * bands.CENTRE / bands.LIGHT)
SECONDS, COUNT = 0.15, 360_000
TWO = [Transmitter("ofdm", -5e5, 2e5, 5, 200.0), Transmitter("voice", 3e5, 16e3, 20, 40.0)]


@pytest.fixture
def rng():
    return np.random.default_rng(3)


@pytest.fixture
def rows(tmp_path):
    def of(x, array=RING, rate=RATE, frequency=None, **options):
        np.save(tmp_path / "x.npy", x)
        facts = {"sample_rate": rate, "frequency": frequency, "channel_axis": 0}
        found = scan(open_recording(tmp_path / "x.npy", array, **facts), **options)
        return sorted(found, key=lambda row: (round(row.offset, -4), round(row.start, 2)))

    return of


def assert_bearings(found, *angles, within=1.0):
    assert [row.status for row in found] == ["ok"] * len(angles)
    assert [row.angles.tolist() for row in found] == [
        pytest.approx(np.ravel(each), abs=within) for each in angles
    ]


def wave(azimuth):
    return RING.steering(azimuth).astype(np.complex64)[:, None]


@pytest.mark.parametrize(
    "mixing",
    [
        np.diag([1, 2, 0.7, 1, 1.5]),
        np.linalg.cholesky(0.4 ** np.abs(np.subtract.outer(range(5), range(5)))),
    ],
    ids=["unequal", "leaking"],
)
def test_noise_that_is_not_white_is_no_transmission(rng, rows, mixing):
    assert_bearings(rows(receive(rng, TWO, SECONDS, noise=mixing)), 200, 40)


def test_a_receivers_flaws_are_no_transmissions(rng, rows):
    x = receive(rng, TWO, SECONDS)
    x[:, 200_000:] *= 10
    x += 50 * gaussian(rng, 5, 1) + 0.05 * gaussian(rng, 5, 360).cumsum(axis=1).repeat(1000, axis=1)
    x[1] += np.exp(0.3j * np.arange(COUNT))
    assert_bearings(rows(x), 200, 40)


def test_a_dead_channel_silence_and_nan_leave_the_rest(rng, rows):
    x = receive(rng, TWO, SECONDS).astype(np.complex128) * 1e-25
    x[2] = x[:, :100_000] = 0
    x[0, 250_000] = np.nan
    with pytest.warns(RecordingWarning, match="0.0137 s hold NaN"):
        found = rows(x)
    assert_bearings(found, 200, 40)
    assert [row.start for row in found] == pytest.approx([100_000 / RATE] * 2, abs=0.003)
    assert [row.dead_channels for row in found] == [(2,), (2,)]


def test_an_array_that_is_not_calibrated_has_its_rows_but_none_is_ok(rng, rows):
    x = receive(rng, TWO, SECONDS)
    found = rows([np.roll(row, delay) for row, delay in zip(x, (0, 3, -2, 7, 1), strict=True)])
    assert [row.offset for row in found] == pytest.approx([-5e5, 3e5], abs=5e3)
    assert [row.status for row in found] == ["mismatch"] * 2


def test_two_in_one_channel_have_a_row_each(rng, rows):
    scene = [
        Transmitter("voice", 3e5, 16e3, 35, 40.0),
        Transmitter("pulses", 3e5, 11e3, 12, 250.0, [(0.06, 0.08)]),
        Transmitter("voice", 6e5, 16e3, 25, 100.0, [(0, 0.07)]),
        Transmitter("voice", 6e5, 16e3, 25, 170.0, [(0.07, SECONDS)]),
    ]
    found = rows(receive(rng, scene, SECONDS))
    assert_bearings(found, 40, 250, 100, 170, within=2)
    times = [(0, SECONDS), (0.06, 0.08), (0, 0.07), (0.07, SECONDS)]
    assert np.array([(row.start, row.end) for row in found]) == pytest.approx(
        np.array(times), abs=0.014
    )


def test_transmitters_on_one_mast_have_a_row_each(rng, rows):
    levels = {3e5: 45, 3.25e5: 40, 3.75e5: 10}
    scene = [Transmitter("voice", offset, 16e3, level, 40.0) for offset, level in levels.items()]
    found = rows(receive(rng, scene, SECONDS))
    assert [row.offset for row in found] == pytest.approx(list(levels), abs=2e3)


def test_sidelobes_and_a_chirps_sweeps_are_one_transmission(rng, rows):
    steps = np.arange(COUNT)
    keyed = rng.choice([-30, 30], COUNT // 48).repeat(48) * np.exp(-1j * steps)
    chirp = np.exp(2j * np.pi * np.cumsum(0.2 + 0.05 * (steps / 150_000 % 1)))
    found = rows(receive(rng, [], SECONDS) + wave(77.0) * keyed + wave(300.0) * chirp)
    assert_bearings(found, 77, 300)
    assert (found[1].offset, found[1].bandwidth) == pytest.approx((540e3, 120e3), abs=5e3)


def test_an_echo_is_a_second_bearing_of_one_row(rng, rows):
    hertz = np.fft.fftfreq(COUNT, 1 / RATE)
    spectrum = 30 * gaussian(rng, COUNT) * (np.abs(hertz - 2e5) < 5e5)
    paths = wave(30.0) + 0.6 * wave(160.0) * np.exp(-2j * np.pi * hertz * 5e-6)
    found = rows(receive(rng, [], SECONDS) + np.fft.ifft(paths * spectrum, norm="ortho"))
    assert_bearings(found, [30, 160])
    assert found[0].bandwidth == pytest.approx(1e6, rel=0.02)


def test_a_signal_that_fills_the_band_is_not_the_noise(rng, rows):
    x = receive(rng, TWO, SECONDS) + 2 * wave(100.0) * gaussian(rng, COUNT)
    assert_bearings(rows(x), 200, 100, 40)


def test_a_source_that_moves_goes_on_in_new_rows(rng, rows):
    rate, count = 150e3, 450_000
    azimuths = np.linspace(10, 40, count // 1000)
    path = RING.steering(azimuths).repeat(1000, axis=1) * np.exp(1j * np.arange(count))
    found = rows(0.2 * path + gaussian(rng, 5, count), rate=rate)
    assert 3 <= len(found) <= 4
    assert [row.continues for row in found] == [True] * (len(found) - 1) + [False]
    for row in found:
        assert row.angles.mean() == pytest.approx(10 + 5 * (row.start + row.end), abs=2)
    steady = wave(10.0) * np.exp(1j * np.arange(count)) + gaussian(rng, 5, count)
    assert len(rows(steady, rate=rate)) == 1
    assert [round(row.start) for row in rows(steady, rate=rate, longest=1.01)] == [0, 1, 2]


def test_each_is_estimated_at_its_own_frequency(rng, rows):
    centre, offsets, steps = 20e6, np.array([-9e5, 8e5]), np.arange(100_000)
    turns = np.outer(np.arange(6), 0.45 * (1 + offsets / centre) * np.sin(np.radians(50)))
    x = np.exp(2j * np.pi * turns) @ np.exp(2j * np.pi * np.outer(offsets / RATE, steps))
    x += gaussian(rng, 6, len(steps))
    metres = 0.45 * bands.LIGHT / centre
    for array in ({"ula": 6, "spacing_m": metres}, Array.line(range(6), 0.45)):
        assert_bearings(rows(x, array, frequency=centre), 50, 50, within=0.1)


def _hybrid():
    array = HybridArray((3, 5), 6)
    return array.with_phases(wide_code(array))


@pytest.mark.parametrize(
    ("array", "angles"),
    [
        (HybridArray.ula(2), [-20, 5, 41]),
        (_hybrid(), [-20, 5, 41]),
        (Array.grid(4, 4), [[20, 30], [200, 50], [100, 60]]),
        (VectorSensor(), [[20, 30], [200, -10], [100, 50]]),
    ],
    ids=["pair", "hybrid", "panel", "vector"],
)
def test_it_takes_every_array(rows, array, angles):
    tones = {"signal": "tone", "tone_frequency": [-0.3, 0.1, 0.2]}
    found = rows(simulate(array, angles, 0, 20_000, seed=1, **tones), array)
    assert [row.status for row in found] == ["ok"] * 3
    assert array.separation(np.concatenate([row.angles for row in found]), angles).max() < 1.5


def test_a_short_block_is_one_row(rows):
    assert_bearings(rows(simulate(RING, [30], 10, 200, seed=1)), 30, within=1.5)


def test_a_near_source_has_a_distance(rng, rows):
    line = Array.line(range(16))
    path = np.hypot(40, 0.5 * (np.arange(16) - 7.5))[:, None]
    x = np.exp(-2j * np.pi * path + 1j * np.arange(8000)) + gaussian(rng, 16, 8000)
    (row,) = rows(x, line, near_field=True)
    assert row.distance == pytest.approx([40], rel=0.05)

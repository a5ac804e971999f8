"""What `calibrate` learns from a sweep, what it refuses, and who takes the result."""

import pickle

import numpy as np
import pytest

from pyh2ad import (
    Array,
    Calibration,
    Estimator,
    HybridArray,
    Tracker,
    VectorSensor,
    calibrate,
    crlb,
    estimate,
    simulate,
    steered_code,
    wide_code,
)
from pyh2ad.board import simulated_board
from support.arrays import built_ring, grid, in_cap, level, plane_waves, receive, ring, tiles, turn
from support.blocks import noise, response
from support.built_arrays import at_level, flawed, line, miss, record

RING, ULA = Array.circle(5, 0.4), HybridArray.ula(6)
TURN, FAN = np.arange(0, 360, 15.0), np.linspace(-75, 75, 21)
ALL = np.arange(0.5, 360, 2)
BUILT = built_ring(np.random.default_rng(1))
BUILT_LINE = at_level(flawed(np.random.default_rng(2), line(6), echo=0))


def recorded(responses, **options):
    return record(np.random.default_rng(0), responses, **options)


SWEEP = recorded(BUILT(TURN))
PATTERN = calibrate(SWEEP, RING, TURN)
LINE = ULA.with_calibration(calibrate(recorded(BUILT_LINE(FAN)), ULA, FAN))


@pytest.mark.parametrize(
    ("flaws", "kind"),
    [
        ({"coupling": 0, "shift": 0}, "gains"),
        ({"coupling": 0.1, "shift": 0}, "coupling"),
        ({"coupling": 0, "shift": 0.01}, "pattern"),
    ],
)
@pytest.mark.parametrize("snr_db", [20, 120])
def test_it_learns_what_is_there(flaws, kind, snr_db):
    built = at_level(flawed(np.random.default_rng(3), ring(5, 0.4), ripple=0, echo=0, **flaws))
    calibration = calibrate(recorded(built(TURN), snr_db=snr_db), RING, TURN)
    assert calibration.kind == kind
    assert miss(RING.with_calibration(calibration).calibrated_steering(ALL), built(ALL)) < 0.003


def test_each_kind_can_be_asked_for_and_knows_its_error():
    errors = []
    for kind in "gains", "coupling", "pattern":
        calibration = calibrate(SWEEP, RING, TURN, learn=kind)
        errors.append(miss(RING.with_calibration(calibration).calibrated_steering(ALL), BUILT(ALL)))
        assert calibration.kind == kind
        assert errors[-1] < calibration.error < 2.5 * errors[-1]
    assert errors[0] > 2 * errors[1] > 20 * errors[2]


def test_under_four_directions_give_plain_gains():
    for known in [40.0], [40.0] * 5, [10, 10.1, 10.2, 10.3]:
        calibration = calibrate(recorded(BUILT(np.array(known))), RING, known)
        assert calibration == Calibration(calibration.gains)
        heard = RING.with_calibration(calibration).calibrated_steering(known)
        assert miss(heard, BUILT(np.array(known))) < 0.01


def test_repeats_do_not_vouch_for_each_other():
    known = np.r_[TURN[::3], TURN[::3] + 360]
    once = calibrate(SWEEP[::3], RING, TURN[::3])
    assert calibrate(recorded(BUILT(known)), RING, known).error > 0.7 * once.error > 0.01


def test_an_old_calibration_plays_no_part():
    assert calibrate(SWEEP, RING.with_calibration(PATTERN), TURN) == PATTERN


def test_two_sources_on_a_calibrated_ring():
    x = receive(np.random.default_rng(4), BUILT(np.array([50.3, 171.8])), [20, 10], 2000)
    found = estimate(x, RING.with_calibration(PATTERN))
    assert found.status == "ok"
    assert turn(np.sort(found.angles), [50.3, 171.8]).max() < 0.3


def test_antennas_that_each_face_their_own_way():
    def patches(azimuths):
        facing = np.cos(np.radians(azimuths - 72 * np.arange(5)[:, None]))
        return plane_waves(ring(5, 0.4), level(azimuths)) * (0.05 + ((1 + facing) / 2) ** 3)

    array = RING.with_calibration(calibrate(recorded(patches(TURN)), RING, TURN))
    assert miss(array.calibrated_steering(ALL), patches(ALL)) < 0.01


def test_a_sweep_through_the_nulls_of_subarrays():
    array = HybridArray(4, 4)
    built = at_level(flawed(np.random.default_rng(5), line(16), np.kron(np.eye(4), np.ones(4)) / 2))
    known = np.linspace(-60, 60, 25)
    calibration = calibrate(recorded(built(known)), array, known)
    found = estimate(recorded(built(np.array([3.3])))[0], array.with_calibration(calibration))
    assert np.abs(np.r_[found.angles, found.aliases] - 3.3).min() < 0.05


def test_a_table_is_corrected_within_its_sector():
    angles = np.arange(-70, 71, 5.0)
    table = Array.measured(angles, RING.steering(angles).T)
    array = table.with_calibration(calibrate(recorded(BUILT(angles[::2])), table, angles[::2]))
    assert miss(array.calibrated_steering(angles[1::2]), BUILT(angles[1::2])) < 0.005


def test_the_antennas_within_a_panels_tiles():
    rng = np.random.default_rng(6)
    panel = Array.grid(4, 4, tile=(2, 2))
    panel = panel.with_phases(wide_code(panel))
    wiring = tiles(4, 4, 2) * np.exp(-1j * panel.phases_rad + 0.2 * noise(rng, 16))
    known, others = in_cap(rng, 30, 90), in_cap(rng, 100, 60)
    calibration = calibrate(recorded(wiring @ plane_waves(grid(4, 4), known)), panel, known)
    heard = panel.with_calibration(calibration).calibrated_steering(others)
    assert miss(heard, wiring @ plane_waves(grid(4, 4), others)) < 0.01


def test_coherent_groups_take_a_pattern():
    array = HybridArray((2, 3), 4, coherent=True)
    array = array.with_phases(wide_code(array))
    sizes = np.repeat([2, 3], 4)
    wiring = np.repeat(np.diag(sizes**-0.5), sizes, axis=1) * np.exp(-1j * array.phases_rad)
    built = at_level(flawed(np.random.default_rng(9), line(20), wiring, echo=0))
    known = np.linspace(-85, 85, 60)
    calibration = calibrate(recorded(built(known)), array, known)
    found = estimate(recorded(built(np.array([-21.7])))[0], array.with_calibration(calibration))
    assert calibration.kind == "pattern"
    assert (found.status, *found.angles) == ("ok", pytest.approx(-21.7, abs=0.02))


def test_incoherent_groups_and_a_vector_sensor_get_gains_and_their_error():
    rng = np.random.default_rng(7)
    hybrid = HybridArray((3, 4), 4)
    hybrid, sensor = hybrid.with_phases(wide_code(hybrid)), VectorSensor((30, 60))
    for array, known in (hybrid, FAN), (sensor, in_cap(rng, 21, 80)):
        ideal = response(array, known) if array is hybrid else array.steering(known)
        heard = ideal + 0.05 * np.sqrt(np.mean(np.abs(ideal) ** 2)) * noise(rng, *ideal.shape)
        calibration = calibrate(recorded(heard), array, known)
        assert (calibration.kind, calibration.error) == ("gains", pytest.approx(0.05, rel=0.25))
        with pytest.raises(ValueError, match="a coupling cannot be measured: a vector sensor, "):
            calibrate(recorded(heard), array, known, learn="coupling")
        with pytest.raises(ValueError, match="takes only a calibration's gains"):
            array.with_calibration(Calibration(calibration.gains, coupling=np.eye(array.channels)))


def test_a_sector_warns_and_its_error_covers_the_rest():
    with pytest.warns(UserWarning, match="gaps in the view"):
        calibration = calibrate(SWEEP[:9], RING, TURN[:9])
    missed = miss(RING.with_calibration(calibration).calibrated_steering(ALL), BUILT(ALL))
    assert 0.5 * missed < calibration.error
    assert calibrate(SWEEP[:9], RING.replace(view=(0, 120)), TURN[:9]).error < 0.01


def test_a_slightly_wrong_angle_is_named():
    with pytest.warns(UserWarning, match="block 6 is 1.% from what the others predict"):
        calibrate(SWEEP, RING, TURN + 4 * (TURN == 90))


def swapped(index, block):
    return [block if place == index else each for place, each in enumerate(SWEEP)]


RNG = np.random.default_rng(8)
PAIR = receive(RNG, BUILT(np.array([45.0, 200])), [20, 15], 2000)


@pytest.mark.parametrize(
    ("x", "angles", "options", "cause"),
    [
        (SWEEP, -TURN, {}, "The angles fit with the other sign"),
        (SWEEP, np.radians(TURN), {}, "disagrees with the others"),
        (SWEEP[:, [0, 2, 1, 3, 4]], TURN, {}, "disagrees with the others"),
        (SWEEP, TURN + 20 * (TURN == 90), {}, "block 6 disagrees"),
        (swapped(3, SWEEP[4]), TURN, {}, "block 3 disagrees"),
        ([*SWEEP, SWEEP[1]], [*TURN, 0], {}, "block (0|24) disagrees"),
        (swapped(3, noise(RNG, 5, 2000)), TURN, {}, "block 3 holds no signal"),
        (swapped(3, PAIR), TURN, {}, "block 3 holds more than one signal"),
        (swapped(3, SWEEP[3] * np.nan), TURN, {}, "block 3: .*not finite"),
        (SWEEP * np.array([1, 1, 0, 1, 1])[:, None], TURN, {}, "reaches channel 2"),
        (SWEEP, np.where(TURN == 45, np.nan, TURN), {}, "angles must be finite"),
        (SWEEP, TURN[:-1], {}, "24, one each: not 23"),
        (SWEEP, level(TURN), {}, "a flat list of angles"),
        (SWEEP[:3], TURN[:3], {"learn": "pattern"}, "4 directions that sound different, not 3$"),
        (SWEEP[[0, 1] * 3], [0, 15] * 3, {"learn": "coupling"}, "not 2, in 6 recordings"),
        (SWEEP[0], None, {"learn": "coupling", "splitter": True}, "a splitter has no direction"),
        (SWEEP, TURN, {"learn": "all"}, "gains, coupling, pattern, antennas, not 'all'"),
    ],
)
def test_refusals_name_the_cause(x, angles, options, cause):
    with pytest.raises(ValueError, match=cause):
        calibrate(x, RING, angles, **options)


def test_a_pattern_too_fine_to_hold_is_refused():
    wide = Array.line([0, 1, 3, 400])
    with pytest.raises(ValueError, match="too many wavelengths across"):
        calibrate(recorded(wide.steering(FAN)), wide, FAN, learn="pattern")


@pytest.mark.parametrize(
    "other",
    [
        Array.circle(5, 0.42),
        Array.circle(5, 0.4, clockwise=True),
        Array.circle(5, 0.4, elevation=20),
        HybridArray.ula(5),
        RING.with_phases([0, 0, 1, 0, 0]),
    ],
)
def test_a_pattern_serves_only_the_array_that_it_was_measured_on(other):
    with pytest.raises(ValueError, match="measured with other positions"):
        other.with_calibration(PATTERN)
    assert Array.circle(5, 0.4001, view=(0, 90)).with_calibration(PATTERN).error == PATTERN.error


def test_nor_does_it_serve_two_angles_or_another_code():
    with pytest.raises(ValueError, match="measured with other positions"):
        Array.circle(5, 0.4, elevation=None).with_calibration(PATTERN)
    with pytest.raises(ValueError, match="another phase code"):
        HybridArray(2, 6).with_phases(steered_code(HybridArray(2, 6), 9)).with_calibration(
            LINE.calibration
        )


@pytest.mark.parametrize("method", ["likelihood", "music", "capon", "bartlett"])
def test_a_line_takes_a_pattern(method):
    x = recorded(BUILT_LINE(np.array([-33.3])))[0]
    found = estimate(x, pickle.loads(pickle.dumps(LINE)), method, 1)
    assert (found.status, *found.angles) == ("ok", pytest.approx(-33.3, abs=0.06))
    spectrum = Estimator(LINE, method, 1).spectrum(x)
    assert spectrum.angles[spectrum.level_db.argmax()] == pytest.approx(-33.3, abs=0.15)


def test_a_line_with_a_pattern_is_simulated_bounded_and_tracked():
    assert LINE.steering(FAN) == pytest.approx(ULA.steering(FAN))
    assert miss(simulate(LINE, [20], np.inf, 1, seed=1), BUILT_LINE(np.array([20.0]))) < 0.005
    general = Array.line(range(6)).with_calibration(LINE.calibration)
    assert crlb(LINE, [20], 0, 100) == pytest.approx(crlb(general, [20], 0, 100))
    assert crlb(LINE, [20], 0, 100) != pytest.approx(crlb(ULA, [20], 0, 100), rel=0.01)
    tracker = Tracker(LINE)
    for found in estimate(recorded(BUILT_LINE(np.full(8, 20.0))), LINE):
        tracks = tracker.update(found)
    assert [track.angle for track in tracks] == pytest.approx([20], abs=0.1)


@pytest.mark.parametrize("method", ["root-music", "esprit", "crlb-ratio", "mbdnn"])
def test_methods_that_need_an_ideal_line_refuse_a_pattern(method):
    with pytest.raises(ValueError, match=f"{method} takes only a calibration's gains.*--learn"):
        Estimator(LINE, method)


def test_a_board_takes_gains_and_refuses_a_pattern():
    with pytest.raises(ValueError, match="a board takes only a calibration's gains"):
        simulated_board(LINE).__enter__()
    with simulated_board(ULA) as board:
        with pytest.raises(ValueError, match="a board takes only a calibration's gains"):
            board.load_calibration(LINE.calibration)
        board.load_calibration(Calibration(LINE.calibration.gains, error=0.1))
        assert board.array.calibration == board.read_calibration()
        assert board.array.calibration.gains == LINE.calibration.gains

"""Tables of measured responses."""

import pickle

import numpy as np
import pytest

from pyh2ad import Array, Calibration, Flaws, crlb, estimate, simulate, wide_code
from support.arrays import (
    arc,
    as_measured,
    built_ring,
    grid,
    in_cap,
    level,
    plane_waves,
    receive,
    ring,
    turn,
)


def miss(first, second):
    """The rms sine of the angle between two sets of columns."""
    first, second = (a / np.linalg.norm(a, axis=0) for a in (first, second))
    return np.sqrt(max(1 - np.mean(np.abs(np.sum(first.conj() * second, axis=0)) ** 2), 0))


def line_of(antennas):
    return lambda angles: plane_waves(np.outer(range(antennas), (0, 0.5, 0)), level(angles))


def mesh(azimuths, elevations):
    return np.stack(np.meshgrid(azimuths, elevations), axis=-1).reshape(-1, 2)


def measured(respond, angles, error=0.0, seed=0, **options):
    rows = as_measured(np.random.default_rng(seed), respond(angles), error)
    return Array.measured(angles, rows, **options)


def bearing(table, respond, angle):
    return estimate(receive(np.random.default_rng(1), respond(np.array([angle])), 20), table)


RING = built_ring(np.random.default_rng(2))


@pytest.mark.parametrize("error", [0.0, 0.01, 0.05])
def test_the_model_is_nearer_the_truth_than_its_rows_are_and_knows_their_error(error):
    rng = np.random.default_rng(4)
    angles = rng.permutation(np.cumsum(rng.uniform(0.5, 3, 70)) - 60)
    table = measured(line_of(8), angles, error)
    between = np.linspace(angles.min(), angles.max(), 500)
    assert miss(table.steering(between), line_of(8)(between)) < 0.8 * error + 1e-3
    assert error <= table.error < 1.5 * error + 1e-3
    assert table.size == pytest.approx(4, rel=0.1)


def test_it_bridges_a_gap_across_which_the_responses_change_sign():
    angles = np.r_[-60:-9:1.5, 10:60:1.5]
    centred = np.exp(-3.5j * np.pi * np.sin(np.radians([-10.5, 10]))) * line_of(8)([-10.5, 10])
    assert np.vdot(*centred.T).real < 0
    inside = np.linspace(-10, 10, 50)
    assert miss(measured(line_of(8), angles, 0.003).steering(inside), line_of(8)(inside)) < 0.02


@pytest.mark.parametrize(
    ("angles", "span", "sources"),
    [
        (np.arange(0, 360, 10), (0, 360), [0.3, 355]),
        (np.arange(0, 361, 10), (0, 360), [0.3, 359.7]),
        (np.arange(-180, 180, 10), (-180, 180), [-179.5, -3, 176]),
        (np.r_[0:100:10, 150:360:10], (0, 360), [120, 356]),
        (np.arange(-60, 61, 5), (-60, 60), [-59, 0.2, 58]),
        (np.arange(100, 251, 5), (100, 250), [101, 185]),
        (np.r_[300:360:5, 0:61:5], (300, 420), [1, 59, 302]),
        (np.arange(270, 361, 5), (270, 360), [272, 359]),
    ],
)
def test_bearings_are_in_the_table_s_own_angles(angles, span, sources):
    table = measured(RING, angles)
    assert table.axes[0].span == span
    for source in sources:
        found = bearing(table, RING, source)
        assert (found.status, found.angles) == ("ok", pytest.approx([source], abs=0.3))


@pytest.mark.parametrize("source", [-75, 100, 180])
def test_a_source_beyond_the_sector_is_not_ok_and_stays_within_it(source):
    found = bearing(measured(RING, np.arange(-50, 51, 5)), RING, source)
    assert found.status != "ok"
    assert (np.abs(found.angles) <= 50).all()


def test_rows_with_nan_or_nothing_are_left_out_and_repeats_are_one():
    angles = np.arange(0.0, 360, 10)
    rows = as_measured(np.random.default_rng(0), RING(angles), 0.01)
    rows[0], rows[7, 1], rows[9, 4], rows[20] = np.nan, np.nan, np.inf, 0
    kept = np.setdiff1d(range(36), [0, 7, 9, 20])
    table = Array.measured(angles, rows)
    assert table.axes[0].span == (0, 360)
    assert table.error == pytest.approx(Array.measured(angles[kept], rows[kept]).error)
    twice = Array.measured(np.tile(angles, 2), np.vstack([rows, -rows]))
    assert twice.error == pytest.approx(table.error, rel=0.01)


SOLID = np.random.default_rng(6).uniform(0, 0.8, (6, 3))


@pytest.mark.parametrize(
    ("positions", "angles", "sources"),
    [
        (grid(3, 3), mesh(range(0, 360, 15), range(20, 86, 10)), [(359.9, 40), (200, 89.9)]),
        (grid(3, 3)[:, [2, 0, 1]], mesh(range(-50, 51, 10), range(-30, 31, 10)), [(-42, -27)]),
        (SOLID, in_cap(np.random.default_rng(7), 250, 180), [(0, -90), (123, 4), (270, 88)]),
        (ring(5, 0.4), mesh(range(0, 360, 2), range(30, 71)), [(77.7, 44.4)]),
    ],
    ids=["cap", "box", "sphere", "dense"],
)
def test_two_angles(positions, angles, sources):
    def respond(directions):
        return plane_waves(positions, directions)

    table = measured(respond, angles, 0.01)
    assert 0.01 < table.error < 0.015
    for source in sources:
        found = bearing(table, respond, source)
        assert (found.status, found.angles.shape) == ("ok", (1, 2))
        assert arc(found.angles[0], source) < 0.4
        assert table.axes[0].span[0] <= found.angles[0, 0] <= table.axes[0].span[1]


def test_the_bound_and_the_simulator_agree_with_the_array_that_was_measured():
    exact = Array.circle(6, 0.45)
    table = measured(exact.steering, np.arange(0, 360, 8))
    assert crlb(table, [40, 150], 10, 100) == pytest.approx(crlb(exact, [40, 150], 10, 100), 1e-3)
    found = estimate(simulate(table, [40, 150], 10, 1000, seed=1), exact)
    assert turn(found.angles, [40, 150]).max() < 0.5
    assert found.snr_db == pytest.approx([10, 10], abs=0.5)


def test_a_table_takes_a_calibration_and_a_view_and_pickles():
    table = measured(RING, np.arange(0, 360, 10))
    coupling, gains = np.eye(5) + 0.2 * np.eye(5, k=1), np.exp(1j * np.arange(5))
    calibrated = table.with_calibration(Calibration(gains, coupling=coupling, error=0.02))
    assert calibrated.error == 0.02
    assert pickle.loads(pickle.dumps(calibrated)) == calibrated != table
    found = bearing(
        calibrated.replace(view=(90, 180)), lambda a: gains[:, None] * (coupling @ RING(a)), 133
    )
    assert found.angles == pytest.approx([133], abs=0.2)


ANGLES = np.arange(-60.0, 61, 5)
ROWS = RING(ANGLES).T


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Array.measured(ANGLES, ROWS.T), r"must be \(25, channels\)"),
        (lambda: Array.measured(ANGLES, ROWS[:, :1]), "at least 2 channels"),
        (lambda: Array.measured(np.zeros((25, 3)), ROWS), r"\(directions, 2\)"),
        (lambda: Array.measured(level(ANGLES), ROWS), "one elevation"),
        (lambda: Array.measured(ANGLES * np.nan, ROWS), "NaN"),
        (lambda: Array.measured(ANGLES, ROWS * [1, 1, np.nan, 1, 1]), "free of NaN"),
        (lambda: Array.measured(ANGLES[:3], ROWS[:3]), "at least 4 directions"),
        (lambda: measured(lambda a: 0 * line_of(9)(a), ANGLES, 1.0), "too noisy"),
        (lambda: Array.measured(ANGLES, ROWS, view=(0, 90)), "within the directions"),
        (lambda: Array.measured(ANGLES, ROWS).steering(70), "does not cover"),
        (lambda: Array.measured(ANGLES, ROWS).with_phases(np.zeros(5)), "takes no"),
        (lambda: Array.measured(ANGLES, ROWS).with_combiner(np.eye(5)), "takes no"),
        (lambda: wide_code(Array.measured(ANGLES, ROWS)), "phase shifters"),
        (lambda: simulate(Array.measured(ANGLES, ROWS), 0, flaws=Flaws(coupling=0.1)), "table"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()

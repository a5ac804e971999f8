"""The default estimator's accuracy on rings, panels, sparse lines and tables.

Every block is made in plain NumPy, with 1,000 snapshots unless a test says otherwise.
"""

from functools import partial

import numpy as np
import pytest

from pyh2ad import Array, Estimator, crlb, wide_code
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
    tiles,
    turn,
)
from support.paths import SHARED

pytestmark = pytest.mark.accuracy
SKY = SHARED / "data" / "lofar-rs509" / "sky.npz"


def bearings(rng, estimator, responses, snr_db, snapshots=1000):
    return [estimator(receive(rng, each, snr_db, snapshots)) for each in responses]


def nearest(separation, results, truths):
    """(blocks, sources): how far each source is from a bearing. With none, as far as can be."""
    return np.array(
        [
            [separation(found.angles, source).min(initial=180) for source in truth]
            for found, truth in zip(results, truths, strict=True)
        ]
    )


def field(results, name):
    return np.array([getattr(found, name) for found in results])


@pytest.mark.parametrize("snr_db", [0, 30])
@pytest.mark.parametrize(("antennas", "apart"), [(5, 0.47), (6, 0.3), (9, 0.2), (16, 0.49)])
def test_a_ring_is_at_the_bound(antennas, apart, snr_db, gate):
    radius = apart / (2 * np.sin(np.pi / antennas))
    array = Array.circle(antennas, radius)
    for blocks, rng in gate.generators():
        truth = rng.uniform(0, 360, (blocks, 1))
        responses = plane_waves(ring(antennas, radius), level(truth))
        found = bearings(rng, Estimator(array), responses, snr_db)
        bounds = [crlb(array, row, snr_db, 1000) for row in truth]
        gate.rms("error / bound", nearest(turn, found, truth), 1.1, over=bounds)
        gate.share("not ok", (field(found, "status") != "ok") | (field(found, "count") != 1), 0.01)


@pytest.mark.parametrize("snr_db", [0, 30])
@pytest.mark.parametrize(("antennas", "side"), [(6, 1), (12, 2.5)])
def test_random_arrays_in_space_are_at_the_bound(antennas, side, snr_db, gate):
    for blocks, rng in gate.generators():
        for _ in range(-(-blocks // 10)):
            positions, truth = rng.uniform(0, side, (antennas, 3)), in_cap(rng, (10, 1), 180)
            array = Array(positions)
            found = bearings(rng, Estimator(array), plane_waves(positions, truth), snr_db)
            bounds = np.array([crlb(array, row, snr_db, 1000) for row in truth])
            bounds = np.hypot(bounds[..., 0] * np.cos(np.radians(truth[..., 1])), bounds[..., 1])
            gate.rms("error / bound", nearest(arc, found, truth), 1.1, over=bounds)
            wrong = (field(found, "status") != "ok") | (field(found, "count") != 1)
            gate.share("not ok", wrong, 0.01)


def test_a_ring_of_five_parts_a_source_from_its_echo(gate):
    estimator = Estimator(Array.circle(5, 0.4))
    for blocks, rng in gate.generators():
        truth = rng.uniform(0, 360, (blocks, 1)) + rng.choice([-60, 60], (blocks, 1)) * [0, 1]
        paths = [1, 10 ** (-6 / 20)] * np.exp(2j * np.pi * rng.random((blocks, 2)))
        found = bearings(
            rng, estimator, plane_waves(ring(5, 0.4), level(truth)) @ paths[..., None], 20
        )
        both = (nearest(turn, found, truth) <= 1).all(axis=1) & (field(found, "count") == 2)
        gate.share("not both within 1°", ~both, 0.05)


@pytest.mark.parametrize("snr_db", [0, 20])
@pytest.mark.parametrize(("antennas", "radius"), [(5, 0.4), (8, 0.6), (16, 1.2)])
def test_a_source_above_a_ring_is_never_ok_and_wrong(antennas, radius, snr_db, gate):
    estimator = Estimator(Array.circle(antennas, radius))
    for blocks, rng in gate.generators():
        truth = rng.uniform(0, (360, 40), (blocks, 1, 2))
        found = bearings(rng, estimator, plane_waves(ring(antennas, radius), truth), snr_db)
        wrong = [
            (turn(one.angles, source[0, 0]) > np.maximum(4 * one.std, 1)).any()
            for one, source in zip(found, truth, strict=True)
        ]
        gate.share("ok and wrong", (field(found, "status") == "ok") & wrong, 0.002)


def test_a_panel_with_the_wide_code(gate):
    panel = Array.grid(16, 16, tile=(4, 4))
    code = wide_code(panel)
    estimator = Estimator(panel.with_phases(code), sources=1)
    w = tiles(16, 16, 4) * np.exp(-1j * code)
    for blocks, rng in gate.generators():
        truth = in_cap(rng, (blocks, 1), 60)
        found = bearings(rng, estimator, w @ plane_waves(grid(16, 16), truth), -10, 200)
        errors = nearest(arc, found, truth)
        gate.share("over 2° wrong", errors > 2, 0.002)
        gate.rms("error", errors, 0.38)


def test_a_nested_line_finds_more_sources_than_it_has_antennas(gate):
    places = [0, 1, 2, 3, 7, 11]
    estimator = Estimator(Array.line(places), sources=8)
    truth = np.degrees(np.arcsin(np.linspace(-0.8, 0.8, 8)))
    response = plane_waves(np.outer(places, (0, 0.5, 0)), level(truth))
    for blocks, rng in gate.generators():
        found = bearings(rng, estimator, [response] * blocks, 0)
        gate.share("not all within 1°", (np.abs(field(found, "angles") - truth) > 1).any(1), 0.05)
        gate.share("not ok", field(found, "status") != "ok", 0.05)


@pytest.mark.skipif(not SKY.exists(), reason=f"the measured sky is not at {SKY}")
def test_the_radio_sky():
    with np.load(SKY) as sky:
        array = Array(sky["positions_m"] * sky["frequency"] / 299_792_458)
        found = Estimator(array, sources=3).from_covariance(sky["covariance"], 195_000)
        errors = nearest(arc, [found], [sky["truth"]])
    print(f"\nCas A, Cyg A and the Sun are off by {errors.round(2)} degrees", end="")
    assert errors.max() <= 1.3
    assert found.dead_channels == (46,)


def rough_table(rng, error):
    """A ring as built, over ±70°: steps of 1° to 7°, two gaps, and NaN in a tenth of the rows."""
    respond = built_ring(rng)
    angles = np.cumsum(rng.uniform(1, 7, 60)) - 71
    gaps = rng.uniform(-50, 50, 2)
    angles = angles[(angles < 70) & (np.abs(angles[:, None] - gaps) > 6).all(axis=1)]
    rows = as_measured(rng, respond(angles), error)
    rows[1:-1][rng.random(len(rows) - 2) < 0.1, 2] = np.nan
    return respond, angles[np.isfinite(rows).all(axis=1)], Array.measured(angles, rows)


@pytest.mark.parametrize("error", [0.003, 0.03])
def test_a_rough_table_is_as_good_between_its_rows_as_on_them(error, gate):
    for blocks, rng in gate.generators(least=200):
        for _ in range(-(-blocks // 20)):
            respond, rows, table = rough_table(rng, error)
            run = partial(table_errors, rng, respond, Estimator(table))
            on, between = rng.choice(rows[1:-1], 20), rng.uniform(rows[1], rows[-2], 20)
            (errors, found), (errors_on_rows, _) = run(between), run(on)
            gate.rms("between / on", errors, 2, over=errors_on_rows)
            gate.share("not ok", field(found, "status") != "ok", 0.02)


def table_errors(rng, respond, estimator, angles):
    found = bearings(rng, estimator, respond(angles).T[..., None], 20)
    return nearest(turn, found, angles[:, None]), found

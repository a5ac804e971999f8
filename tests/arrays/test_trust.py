"""The uniform line's scenes for errors, correlation, noise and the receiver, on a ring and a grid.

Pairs are three times as far apart. On the grid they share an elevation.
"""

import zlib

import numpy as np
import pytest

from pyh2ad import Array, Estimator
from support.arrays import grid, level, plane_waves, ring, turn
from support.blocks import noise
from support.real_world import BATCH, Scene, received
from support.trust_table import ROWS

pytestmark = pytest.mark.accuracy

SHAPES = {
    "ring": (Array.circle(8, 0.6), ring(8, 0.6)),
    "grid": (Array.grid(4, 4), grid(4, 4)),
}
MOVED = [
    row
    for row in ROWS
    if row.scene.sizes == (1,)
    and row.name.startswith(("errors", "correlated", "noise", "receiver"))
]


def directions(scene, rng, blocks, both_angles):
    """(blocks, sources, 2), by rising azimuth. A pair's arc is along its parallel."""
    offsets = 3.0 * np.array(
        scene.angles if isinstance(scene.angles, tuple) else [0] * scene.angles
    )
    elevation = rng.uniform(35, 50, (blocks, 1)) * both_angles
    offsets = offsets / np.cos(np.radians(elevation))
    azimuths = (rng.uniform(0, 360, (blocks, 1)) + offsets) % 360
    return level(np.sort(azimuths), elevation)


def is_right(row, found, truth):
    """In either order, since a source near north may read on its other side."""
    if found.count != len(truth) or not len(truth):
        return False
    angles, std = (np.reshape(part, (len(truth), -1)) for part in (found.angles, found.std))
    reach = 4 * std if row.slack is None else row.slack + 4 * std
    truth = truth[:, : angles.shape[1]]
    return any((turn(angles, order) <= reach).all() for order in (truth, truth[::-1]))


@pytest.mark.parametrize("shape", SHAPES)
def test_the_lines_rows(shape, gate):
    """Each row alone with --full; otherwise the misleading blocks of all rows are pooled."""
    array, positions = SHAPES[shape]
    estimator, apart = Estimator(array), np.linalg.norm(positions - positions[:, None], axis=2)
    for count, seed in gate.rounds(zlib.crc32(shape.encode()), least=BATCH):
        rng = np.random.default_rng(seed)
        for row in MOVED * (count // BATCH if gate.full else 1):
            scene, name = row.scene, row.name if gate.full else "all rows"
            truth = directions(scene, rng, BATCH, shape == "grid")
            spread = np.sqrt(2) * np.radians(scene.antenna_deg)
            errors = np.exp(spread * noise(rng, BATCH, len(positions), 1))
            heard = errors * plane_waves(positions, truth)
            found = received(scene, rng, array, truth, heard, gate.full, apart).read_by(estimator)
            right = np.array([is_right(row, *pair) for pair in zip(found, truth, strict=True)])
            ok = found.status == "ok"
            gate.share(f"{name}: misleads", ok & ~right, 0.01)
            if row.right >= 0.9:
                gate.share(f"{name}: not right", ~(ok & right), 0.1)


@pytest.mark.parametrize(("antennas", "limit"), [(5, 0.02), (8, 0.08)])
def test_as_many_sources_as_a_ring_has_antennas_are_seldom_ok(antennas, limit, gate):
    estimator, scene = Estimator(Array.circle(antennas, 0.08 * antennas)), Scene(snr_db=20)
    for count, seed in gate.rounds(antennas):
        rng = np.random.default_rng(seed)
        truth = level(
            360 / antennas * (np.arange(antennas) + rng.uniform(0, 0.7, (count, antennas)))
        )
        heard = plane_waves(ring(antennas, 0.08 * antennas), truth)
        found = received(scene, rng, estimator.array, truth, heard, False).read_by(estimator)
        gate.share("ok", found.status == "ok", limit)

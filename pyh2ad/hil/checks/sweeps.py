"""The ways in which a bench can show a board a source in many directions."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from pyh2ad._core import Result
from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.base.samples import as_pairs
from pyh2ad.board import Block, Source
from pyh2ad.estimation.estimator import Estimator
from pyh2ad.hil.outcome import CannotRun
from pyh2ad.hil.rig import Rig, complex_samples, gains_of
from pyh2ad.sensors.codes import beam_code, wide_code
from pyh2ad.sensors.polarization import PAPER_POLARIZATION
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.sensors.sphere import GOLDEN

_VIEW = 60.0
# Of 24 errors at the bound, the RMS passes twice the bound less than once in 10^9 sweeps.
_POINTS, _SLOW_POINTS = 24, 12


class Point(NamedTuple):
    truth: Reals
    """(1,) or (2,)"""
    found: Result
    array: Sensor
    snr_db: Any
    options: dict[str, Any]
    """For `crlb` and `steering`."""
    stretch: Reals | float = 1.0
    """How far this bearing moves for each degree that the stimulus is misplaced."""


def _spread(rig: Rig, count: int) -> Reals:
    """One direction somewhere in each of `count` equal parts of the view."""
    shares = (np.arange(count) + np.random.default_rng(rig.seed).random(count)) / count
    *azimuth, last = rig.info.array.axes
    view = last.view
    if azimuth and view[1] > view[0] > -_VIEW:  # toward the pole, azimuth loses its meaning
        view = view[0], max(min(view[1], _VIEW + 10), sum(view) / 2)
    elif azimuth:
        view = max(view[0], -_VIEW), min(view[1], _VIEW)
    columns = [np.interp(np.arange(count) * GOLDEN % 1, (0, 1), a.view) for a in azimuth]
    return np.column_stack([*columns, np.interp(shares, (0, 1), view)])


def _search_code(rig: Rig) -> Reals | None:
    bits = rig.info.shifter_bits
    return wide_code(rig.info.array, bits) if bits else None


def _polarized(rig: Rig) -> dict[str, Any]:
    """The options of a source that the host makes up."""
    array = rig.info.array
    return {"polarization": array.polarization or PAPER_POLARIZATION} if array.polarized else {}


def _point(truth: Reals, block: Block, options: dict[str, Any]) -> Point:
    assert block.result is not None
    return Point(truth, block.result, block.array, block.result.snr_db, options)


def _on_board(rig: Rig, truth: Reals, snapshots: int, options: dict[str, Any]) -> Point:
    return _point(truth, rig.board.estimate(snapshots=snapshots, sources=1), options)


def _simulated(rig: Rig, snapshots: int) -> Iterator[Point]:
    """Move the scene's source. It is weak, so that noise outweighs a large board's own errors."""
    array, options = rig.info.array, _polarized(rig)
    snr_db = 10.0 if array.polarized else -5.0 if array.channels >= 8 else 0.0
    rig.silence()
    rig.board.set_phases(_search_code(rig))
    for truth in rig.steps(_spread(rig, _POINTS)):
        rig.play([Source(truth.tolist(), snr_db, **options)])
        yield _on_board(rig, truth, snapshots, options)._replace(snr_db=snr_db)


def _turned(rig: Rig, snapshots: int) -> Iterator[Point]:
    """The bench's own command moves the emitter, or the board."""
    rig.board.set_phases(_search_code(rig))
    held = not any("{elevation}" in word for word in rig.bench.commands.turn or ())
    for truth in rig.steps(_spread(rig, _SLOW_POINTS).round(3)):
        truth[1:] = rig.direction[1:] if held else truth[1:]
        rig.turn(tuple(truth.tolist()))
        yield _on_board(rig, truth, snapshots, rig.polarization)
    rig.turn(rig.direction)


def _wavefront(rig: Rig, direction: Reals) -> Reals:
    array = rig.info.array
    return beam_code(array, direction.reshape(array.direction_shape).tolist(), None)


def _bends(rig: Rig, direction: Reals) -> Reals:
    """How fast the antennas' phases part, along each axis."""
    steps = direction - 0.01 * np.diag(np.copysign(1, direction))
    turns = [_wavefront(rig, step) - _wavefront(rig, direction) for step in steps]
    return np.asarray(np.angle(np.exp(1j * np.array(turns))).std(axis=1) + 1e-12)


def _electronic(rig: Rig, snapshots: int) -> Iterator[Point]:
    """A ramp of phase along the shifters gives a fixed source the wavefront of any other.

    The host estimates from the board's covariance, as the board itself knows of the ramp.
    """
    stated = np.array(rig.direction)
    start = 0.0 if rig.uses_tone else _wavefront(rig, stated)
    wide = wide_code(rig.info.array, rig.info.shifter_bits)
    for truth in rig.steps(_spread(rig, _SLOW_POINTS)):
        ramp = _wavefront(rig, truth) - start
        rig.board.set_phases(wide - ramp)
        block = rig.board.covariance(snapshots=snapshots)
        assert block.covariance is not None
        array = block.array.replace(phases_rad=rig.info.phases_of(block.settings.codes) + ramp)
        found = Estimator(array, sources=1).from_covariance(block.covariance, snapshots)
        stretch = 1.0 if rig.uses_tone else np.linalg.norm(_bends(rig, stated)) / _bends(rig, truth)
        yield Point(truth, found, array, found.snr_db, {}, stretch)


def _mixer(rig: Rig, direction: Reals, options: dict[str, Any]) -> Complexes:
    """A matrix that gives the tone a source's response, and leaves white noise white."""
    array = rig.board.array
    if not array.collocated:
        return np.diag(np.exp(1j * _wavefront(rig, direction)))
    # These channels differ in strength too, so it is the Householder reflection between the two.
    tone, wanted = rig.response(array), array.steering(direction, **options)
    scale = np.linalg.norm(tone) / np.linalg.norm(wanted)
    normal = tone + scale * np.exp(1j * np.angle(np.vdot(wanted, tone))) * wanted
    mirror = np.eye(len(tone)) - 2 * np.outer(normal, normal.conj()) / np.vdot(normal, normal)
    return np.asarray(mirror * np.outer(gains_of(array), 1 / gains_of(array)))


def _digital(rig: Rig, snapshots: int) -> Iterator[Point]:
    """A tone in phase at every antenna is no direction to a ring, or to a vector sensor. So the
    host turns the samples into those of a direction, and the board estimates from those."""
    if rig.info.array.antennas > rig.info.array.channels:
        raise CannotRun("to this sensor the test tone is no direction: give --bench an emitter")
    options = _polarized(rig)
    for truth in rig.steps(_spread(rig, _SLOW_POINTS)):
        samples = rig.board.capture(snapshots).samples
        assert samples is not None
        z = _mixer(rig, truth, options) @ complex_samples(samples)
        pairs = np.rint(as_pairs(z)).clip(-(2**15), 2**15 - 1)
        yield _point(truth, rig.board.estimate(pairs.astype(np.int16), sources=1), options)


def _fixed(rig: Rig, snapshots: int) -> Iterator[Point]:
    """Without shifters, all that can be taken is the one bearing, again and again."""
    for _ in rig.steps(range(_POINTS)):
        yield _on_board(rig, np.array(rig.direction), snapshots, rig.polarization)


def choose(rig: Rig) -> tuple[str, Callable[[Rig, int], Iterator[Point]]]:
    if rig.plays_scene:
        return "simulated", _simulated
    if rig.bench.commands.turn:
        return "turned", _turned
    if rig.info.shifter_bits:
        return "electronic", _electronic
    return ("fixed", _fixed) if rig.direction else ("digital", _digital)

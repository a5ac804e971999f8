"""A sweep of bearings against the Cramér-Rao bound."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pyh2ad._core import Result
from pyh2ad.base.checks import Reals
from pyh2ad.base.status import Status
from pyh2ad.board import Source
from pyh2ad.estimation.bound import crlb
from pyh2ad.estimation.estimator import Estimator
from pyh2ad.hil.outcome import CannotRun, Finding, Outcome
from pyh2ad.hil.rig import Rig
from pyh2ad.sensors.codes import wide_code
from pyh2ad.sensors.hybrid import require_line
from pyh2ad.sensors.sensor import Sensor

_VIEW = 60.0
# Of 24 errors at the bound, the RMS passes twice the bound less than once in 10^9 sweeps.
_POINTS, _ELECTRONIC_POINTS = 24, 12
_SNAPSHOTS = 200


class _Point(NamedTuple):
    truth: Reals
    """(1,) or (2,)"""
    found: Result
    bound: Reals


def _spread(rig: Rig, count: int) -> Reals:
    """One angle somewhere in each of `count` equal parts of the view."""
    jitter = np.random.default_rng(rig.seed).random(count)
    return np.asarray(_VIEW * (2 * (np.arange(count) + jitter) / count - 1))


def _point(
    truth: Reals, found: Result | None, array: Sensor, snr_db: Any, snapshots: int, **options: Any
) -> _Point:
    assert found is not None
    return _Point(truth, found, crlb(array, truth, snr_db, snapshots, **options).ravel())


def _simulated(rig: Rig, snapshots: int) -> Iterator[_Point]:
    """Move the scene's source. It is weak, so that noise outweighs a sound board's own errors."""
    board, array = rig.board, rig.info.array
    truths = _spread(rig, _POINTS)[:, None]
    options: dict[str, Any] = {}
    snr_db = -5.0 if array.channels >= 8 else 0.0
    if len(array.axes) == 2:
        truths = np.column_stack([np.arange(_POINTS) * 137.5 % 360, truths])
    if array.polarized:
        snr_db, options = 10.0, {"polarization": array.polarization or (30.0, 60.0)}
    rig.silence()
    board.set_phases(wide_code(array, rig.info.shifter_bits) if rig.info.shifter_bits else None)
    for truth in rig.steps(truths):
        rig.play([Source(truth.tolist(), snr_db, **options)])
        block = board.estimate(snapshots=snapshots, sources=1)
        yield _point(truth, block.result, block.array, snr_db, snapshots, **options)


def _electronic(rig: Rig, snapshots: int) -> Iterator[_Point]:
    """A ramp of phase along the shifters gives a fixed source the wavefront of any other.

    The host estimates from the board's covariance, as the board itself knows of the ramp.
    """
    line = require_line(rig.info.array, "an electronic sweep")
    wide = wide_code(line, rig.info.shifter_bits)
    for truth in rig.steps(_spread(rig, _ELECTRONIC_POINTS)[:, None]):
        shift = np.sin(np.radians(truth)) - np.sin(np.radians(rig.direction))
        ramp = 2 * np.pi * line.spacing * shift * np.arange(line.antennas)
        rig.board.set_phases(wide - ramp)
        block = rig.board.covariance(snapshots=snapshots)
        assert block.covariance is not None
        set_phases = 2 * np.pi / 2**rig.info.shifter_bits * block.settings.codes
        array = block.array.replace(phases_rad=set_phases + ramp)
        found = Estimator(array, sources=1).from_covariance(block.covariance, snapshots)
        yield _point(truth, found, array, found.snr_db, snapshots)


def _fixed(rig: Rig, snapshots: int) -> Iterator[_Point]:
    """Without shifters, all that can be taken is the one bearing, again and again."""
    if rig.uses_tone and rig.info.array.splitter_direction is None:
        raise CannotRun("to a vector sensor the test tone is no direction: give --bench an emitter")
    truth = np.array(rig.direction)
    for _ in rig.steps(range(_POINTS)):
        block = rig.board.estimate(snapshots=snapshots, sources=1)
        assert block.result is not None
        snr_db = block.result.snr_db
        yield _point(truth, block.result, block.array, snr_db, snapshots, **rig.polarization)


def _error(point: _Point) -> Reals:
    """Of the nearest candidate: an array with grating lobes cannot choose among its aliases."""
    found, width = point.found, len(point.truth)
    candidates = found.angles
    if found.status == Status.AMBIGUOUS:
        candidates = np.concatenate([found.angles, found.aliases])
    errors = (candidates.reshape(-1, width) - point.truth + 180) % 360 - 180
    return np.asarray(errors[np.argmin(np.abs(errors).sum(axis=1))])


def check(rig: Rig) -> Outcome:
    # One measured on the emitter would agree with it wherever it stood, so the board's comes first.
    own = rig.found_array.calibration
    uses_own = rig.calibration is None or (own is not None and not rig.uses_tone)
    rig.board.load_calibration(own if uses_own else rig.calibration)
    rig.stimulate()
    if rig.plays_scene:
        sweep, what = _simulated, "simulated"
    else:
        sweep, what = (_electronic, "electronic") if rig.info.shifter_bits else (_fixed, "fixed")
    points = list(sweep(rig, min(_SNAPSHOTS, rig.info.max_snapshots)))

    errors = np.array([_error(point) for point in points])
    bounds = np.minimum([point.bound for point in points], 180)
    floor = 0.0 if rig.plays_scene else rig.tolerances.bearing_deg
    allowed = np.hypot(rig.tolerances.bound_ratio * bounds, floor)
    rms, ratio, used = (float(np.sqrt(np.mean((errors / by) ** 2))) for by in (1, bounds, allowed))
    doubted = [
        p.found.status for p in points if p.found.status not in (Status.OK, Status.AMBIGUOUS)
    ]

    limit = f"{rig.tolerances.bound_ratio:g} × the bound" + f" and {floor:g}°" * (floor > 0)
    findings = []
    if used > 1:
        worst = int(np.argmax(np.abs(errors / allowed).max(axis=1)))
        where = ", ".join(f"{angle:.1f}°" for angle in points[worst].truth)
        off = np.abs(errors[worst]).max()
        findings.append(Finding(f"errors exceed {limit}: the bearing at {where} is {off:.2g}° off"))
    if len(doubted) > len(points) / 4:
        findings.append(
            Finding(f"{len(doubted)} bearings came back as {' or '.join(sorted(set(doubted)))}")
        )
    circular = ", calibrated on the same stimulus" * (not uses_own and not rig.plays_scene)
    return Outcome(
        f"{len(points)} {what} bearings: {rms:.2g}° RMS, {ratio:.2f} × the bound{circular}",
        findings,
        {
            "rms_deg": rms,
            "bound_ratio": ratio,
            "truth_deg": [point.truth.tolist() for point in points],
            "error_deg": errors.tolist(),
            "bound_deg": bounds.tolist(),
        },
    )

"""A sweep of bearings against the Cramér-Rao bound."""

import numpy as np

from pyh2ad.base.checks import Reals
from pyh2ad.base.status import Status
from pyh2ad.board.search import explained
from pyh2ad.estimation.bound import crlb
from pyh2ad.hil.checks import sweeps
from pyh2ad.hil.checks.sweeps import Point
from pyh2ad.hil.outcome import CannotRun, Finding, Outcome
from pyh2ad.hil.rig import Rig
from pyh2ad.sensors.sphere import shorter_way

_SNAPSHOTS = 200
_STRONG_DB = 60.0


def _bound(point: Point, snr_db: Reals | float, snapshots: int) -> Reals:
    bound = crlb(point.array, point.truth, snr_db, snapshots, **point.options)
    return np.asarray(np.minimum(bound.ravel(), 180))


def _leverage(point: Point) -> Reals:
    """The degrees by which a bearing moves as its response moves by that of one antenna."""
    return np.asarray(_bound(point, _STRONG_DB, 1) * np.sqrt(2 * 10 ** (_STRONG_DB / 10)))


def _as_alias(point: Point, leverage: Reals) -> Reals:
    """The error that would leave the two directions' responses as unlike as they are."""
    array = point.array
    directions = point.truth, point.found.angles
    truth, found = (array.steering(each).reshape(array.channels, 1) for each in directions)
    left = np.sum(np.abs(truth) ** 2) - explained(array, truth, found).item()
    return np.asarray(np.sqrt(max(left, 0)) * leverage)


def _error(point: Point, leverage: Reals) -> tuple[Reals, bool]:
    """With whether the bearing is an alias: far off, but with nearly the truth's response. No
    board could tell those apart, so what counts is how unlike the responses are."""
    found, width = point.found, len(point.truth)
    candidates = found.angles
    if found.status == Status.AMBIGUOUS:
        candidates = np.concatenate([found.angles, found.aliases])
    errors = shorter_way(candidates.reshape(-1, width) - point.truth)
    nearest = int(np.argmin(np.abs(errors).sum(axis=1)))
    if not point.array.polarized:
        alias = _as_alias(point, leverage)
        if np.linalg.norm(errors[nearest] / leverage) > 2 * np.linalg.norm(alias / leverage):
            return alias, True
    return errors[nearest], nearest > 0


def check(rig: Rig) -> Outcome:
    if rig.deaf or rig.miswired:
        raise CannotRun("it needs every channel to be heard, and rightly wired")
    # One measured on the emitter would agree with it wherever it stood, so the board's comes first.
    own = rig.found_array.calibration
    uses_own = rig.calibration is None or (own is not None and not rig.uses_tone)
    rig.board.load_calibration(own if uses_own else rig.calibration)
    rig.stimulate()
    what, sweep = sweeps.choose(rig)
    snapshots = min(_SNAPSHOTS, rig.info.max_snapshots)
    points = list(sweep(rig, snapshots))

    leverages = np.array([_leverage(point) for point in points])
    errors, aliased = map(np.array, zip(*map(_error, points, leverages), strict=True))
    bounds = np.array([_bound(point, point.snr_db, snapshots) for point in points])
    antennas = np.radians(rig.tolerances.antenna_deg) * leverages * (not rig.info.array.collocated)
    floor, stretch = rig.placing_deg, [p.stretch + 0 * p.truth for p in points]
    allowed = np.hypot(
        rig.tolerances.bound_ratio * np.hypot(bounds, antennas), floor * np.array(stretch)
    )
    rms, ratio, used = (float(np.sqrt(np.mean((errors / by) ** 2))) for by in (1, bounds, allowed))
    doubted = [
        p.found.status for p in points if p.found.status not in (Status.OK, Status.AMBIGUOUS)
    ]

    limit = (
        f"{rig.tolerances.bound_ratio:g} × the bound, antennas' errors included"
        + f", and {floor:g}°" * (floor > 0)
    )
    findings = []
    if used > 1:
        worst = int(np.argmax(np.abs(errors / allowed).max(axis=1)))
        where = ", ".join(f"{angle:.1f}°" for angle in points[worst].truth)
        off = np.abs(errors[worst]).max()
        findings.append(Finding(f"errors exceed {limit}: the bearing at {where} is {off:.2g}° off"))
    # A calibration on a misplaced emitter turns whole subarrays, and so bends the wavefront.
    if len(doubted) > len(points) / 4 and (uses_own or rig.uses_tone or rig.plays_scene):
        findings.append(
            Finding(f"{len(doubted)} bearings came back as {' or '.join(sorted(set(doubted)))}")
        )
    circular = ", calibrated on the same stimulus" * (not uses_own and not rig.plays_scene)
    remarks = f", {aliased.sum()} at an alias" * bool(aliased.any()) + circular
    return Outcome(
        f"{len(points)} {what} bearings: {rms:.2g}° RMS, {ratio:.2f} × the bound{remarks}",
        findings,
        {
            "rms_deg": rms,
            "bound_ratio": ratio,
            "aliases": int(aliased.sum()),
            "truth_deg": [point.truth.tolist() for point in points],
            "error_deg": errors.tolist(),
            "bound_deg": bounds.tolist(),
        },
    )

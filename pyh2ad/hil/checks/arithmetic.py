"""From the same samples, the board computes what the host does."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

from pyh2ad._core import ARITHMETIC_REVISION, Result
from pyh2ad.base.status import Status
from pyh2ad.board import BoardError
from pyh2ad.board.codec import Failure
from pyh2ad.board.records import Samples
from pyh2ad.estimation.estimator import estimate, methods
from pyh2ad.hil.outcome import CannotRun, Finding, Outcome
from pyh2ad.hil.rig import Rig, complex_samples
from pyh2ad.sensors.codes import wide_code
from pyh2ad.sensors.gains import Calibration
from pyh2ad.simulation import simulate
from pyh2ad.simulation.flaws import Flaws

_SNAPSHOTS = 43  # odd, to run the tail of any unrolled loop
_DC_OFFSET = 0.1  # of full scale: about the samples' own level, so that it stands out
_FLAGS = "results differ: compile the firmware with -ffp-contract=off, and without -ffast-math"
_FIELDS = (
    *("status", "reason", "count", "angles", "std", "systematic_std"),
    *("snr_db", "polarization", "aliases", "clipped", "dead_channels"),
)


def _blocks(rig: Rig) -> Iterator[tuple[str, Samples, bool]]:
    """Each with the board set up for it, and whether its DC is to be kept."""
    board, rng = rig.board, np.random.default_rng(rig.seed)
    channels, snapshots = board.array.channels, min(_SNAPSHOTS, rig.info.max_snapshots)

    def scene(sources: int, snr_db: float, dc_offset: float = 0.0) -> Samples:
        least, most = np.transpose([axis.view for axis in board.array.axes])
        angles = rng.uniform(least, most, (sources, len(least)))
        angles, seed = angles.reshape(-1, *board.array.direction_shape), int(rng.integers(2**63))
        flaws = Flaws(adc_bits=16, dc_offset=dc_offset)
        return simulate(board.array, angles, snr_db, snapshots, seed, flaws=flaws)

    board.set_phases(None)
    board.load_calibration(None)
    rails = np.array([-32768, 32767], np.int16)
    yield "samples at the rails", rng.choice(rails, (channels, snapshots, 2)), False
    yield "a strong source, and DC that is kept", scene(1, 20, _DC_OFFSET), True
    gains = rng.uniform(0.8, 1.25, channels) * np.exp(1j * rng.uniform(-3, 3, channels))
    board.load_calibration(Calibration(gains))
    yield "a weak source and DC", scene(1, -3, _DC_OFFSET), False
    if rig.info.shifter_bits:
        board.set_phases(wide_code(rig.info.array, rig.info.shifter_bits))
    yield "two sources", scene(2, 10), False


def _covariance_differs(rig: Rig, x: Samples) -> bool:
    # Every product and partial sum is a whole number under 2^53, so NumPy's are exact too.
    z = complex_samples(x)
    theirs = rig.board.covariance(x).covariance
    assert theirs is not None
    return any((theirs[run, run] != z[run] @ z[run].conj().T).any() for run in rig.info.apertures)


def bit_difference(theirs: Result, ours: Result) -> str | None:
    for name in _FIELDS:
        board, host = (np.asarray(getattr(result, name)) for result in (theirs, ours))
        if board.tobytes() != host.tobytes():
            return f"{name} {board.tolist()!r} on the board, {host.tolist()!r} on the host"
    return None


def _angle_difference(rig: Rig, theirs: Result, ours: Result) -> str | None:
    if ours.status != Status.OK:
        return None  # a near tie, which other arithmetic may fairly break the other way
    if theirs.count == ours.count:
        apart = rig.info.array.separation(theirs.angles, ours.angles)
        if (apart <= rig.tolerances.arithmetic_deg).all():
            return None
    return f"angles {theirs.angles.tolist()} on the board, {ours.angles.tolist()} on the host"


def _compare(rig: Rig, x: Samples, method: str, sources: int | None, keep_dc: bool) -> str | None:
    """How the two differ. Raises ValueError if the host cannot run the method on this array."""
    options: dict[str, Any] = {"method": method, "sources": sources, "keep_dc": keep_dc}
    ours = estimate(x, rig.board.array, full_scale=rig.info.full_scale, **options)
    try:
        theirs = rig.board.estimate(x, **options).result
    except BoardError as error:
        if error.code == Failure.MEMORY and sources is None:
            raise  # a small board need not have room for every source that could be counted
        return str(error)
    assert theirs is not None
    if rig.info.arithmetic_revision == ARITHMETIC_REVISION:
        return bit_difference(theirs, ours)
    return _angle_difference(rig, theirs, ours)


def check(rig: Rig) -> Outcome:
    shared = [method for method in rig.info.methods if method in methods(rig.info.array)]
    compared: Counter[str] = Counter()
    differences: dict[str, str] = {}
    for _, (name, x, keep_dc) in zip(rig.steps(range(4)), _blocks(rig), strict=True):
        if _covariance_differs(rig, x):
            differences.setdefault("the covariance", f"{name}: check the kernel and the caches")
        for method, sources in product(shared, (1, None)):
            with suppress(ValueError):
                if difference := _compare(rig, x, method, sources, keep_dc):
                    differences.setdefault(method, f"{name}: {difference}")
                compared[method] += 1
    if not compared and not differences:
        raise CannotRun("the host can run none of the board's methods on this array")

    revision, exact = (
        rig.info.arithmetic_revision,
        rig.info.arithmetic_revision == ARITHMETIC_REVISION,
    )
    how = "bit for bit"
    if not exact:
        how = (
            f"within a tolerance of {rig.tolerances.arithmetic_deg:g}° only, as the firmware has "
            f"arithmetic revision {revision} and the host {ARITHMETIC_REVISION}"
        )
    findings = [
        Finding(f"{what} differs from the host's on {why}") for what, why in differences.items()
    ]
    if differences.keys() - {"the covariance"}:
        findings.insert(0, Finding(_FLAGS))
    unknown = [method for method in rig.info.methods if method not in shared]
    return Outcome(
        f"{compared.total()} results of {', '.join(compared)} compared {how}",
        findings,
        {"bit_for_bit": exact, "compared": dict(compared)},
        untested=f"the host lacks {', '.join(unknown)}" if unknown else None,
    )

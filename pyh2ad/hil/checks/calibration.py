"""The channels' phases agree, with the calibration that the board has or with none."""

import numpy as np

from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.hil.outcome import CannotRun, Finding, Outcome
from pyh2ad.hil.rig import Rig, gains_of

_MISSING = "the board needs a calibration and has none"
_STALE = "the board's calibration does not fit its channels"
_REMEDY = "measure one with --save-calibration or --store-calibration"


def _span(gains: Complexes) -> float:
    """The shortest arc, in degrees, that holds all their phases."""
    phases = np.sort(np.angle(gains, deg=True))
    return float(360 - np.diff(phases, append=phases[0] + 360).max())


def _places(rig: Rig) -> list[Reals]:
    """Where the emitter may really be."""
    stated, reach = np.array(rig.direction), rig.placing_deg * np.linspace(-1, 1, 7)
    steps = np.stack(np.meshgrid(*[reach] * len(stated)), axis=-1).reshape(-1, len(stated))
    return list(rig.within_view(stated + steps))


def check(rig: Rig) -> Outcome:
    rig.stimulate()
    own = rig.found_array.calibration
    if own is not None and not rig.uses_tone:
        return Outcome("the board has one, which the bearings test")
    if rig.gains is None or rig.deaf or rig.miswired:
        raise CannotRun("it needs every channel to be heard, and rightly wired")
    left = rig.gains / gains_of(rig.found_array)
    trials = [left]
    if not rig.uses_tone:
        array = rig.board.array
        seen = left * rig.response(array)
        trials = [seen * array.steering(p, **rig.polarization).ravel().conj() for p in _places(rig)]
    span = min(max(_span(gains[run]) for run in rig.info.apertures) for gains in trials)
    how = "with none" if own is None else "with the board's"
    outcome = Outcome(f"{how}, the phases span {span:.0f}°", measured={"phase_span_deg": span})
    if span > rig.tolerances.phase_deg:
        cause = _MISSING if own is None else _STALE
        if rig.calibrating:
            outcome.summary += f": {cause}"
        else:
            doubt = "; or else the emitter is not where the bench says" * (not rig.uses_tone)
            outcome.findings.append(Finding(f"{cause}: {_REMEDY}{doubt}"))
    return outcome

"""The choice of how much to learn from some recordings, by leaving their directions out."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.calibration.antennas import antenna_findings
from pyh2ad.calibration.departures import COUPLING, GAINS, Departure, Departures
from pyh2ad.calibration.fit import MOST_MISFIT, Disagreement, Measurement, fit_channels, fit_gains
from pyh2ad.calibration.model import GAIN_VARIANCE, Model, Sizes, likeliest_sizes, relative_error
from pyh2ad.calibration.regression import Regression, Samples, powers
from pyh2ad.calibration.sweep import Sweep, distinct, told_apart
from pyh2ad.sensors.gains import CALIBRATION_KINDS, Calibration
from pyh2ad.sensors.general import Array
from pyh2ad.sensors.sensor import Sensor

FEWEST_DIRECTIONS = 4
"""Fewer give the gains alone, and no error."""
_MOST_CHANNELS = 256
_ORDERS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_MOST_SERIES_ORDER = {1: 512, 2: 40}
_PATIENCE = 2
"""The search ends after this many orders that are no better, if no finer detail is left."""
_BETTER, _SIGNIFICANT = 0.2, 3.0
"""A richer model must cut the misses' score by this much, and by this many standard errors."""
_GOOD_ENOUGH = 0.002
"""An error that moves a bearing by about a thousandth of a beam."""
_STRAY = 25.0
"""A miss with this many times the usual energy is not the model's fault."""
_FITTED_ENTRIES, _SIZING_WORK = 2**22, 2**24
"""The most channels times directions² in a fit; and times directions³, in sizing its parts."""
_AMPLE = 5
"""Directions for each term of the longest series, beyond which more do not change the choice."""


class Findings(NamedTuple):
    calibration: Calibration
    gain_errors: Reals
    """Each gain's standard error from noise, as a share of it."""
    directions: int
    held_out: dict[str, float]
    """For each model that was tried, the rms relative error of a direction that is left out."""
    limit: str | None
    """Why nothing but gains was tried."""
    error_of_gains: float | None = None
    """If each antenna was tried: the rms relative error that the channels' gains alone leave."""


def findings(
    measurements: Sequence[Measurement], array: Sensor, frequency: float | None, learn: str | None
) -> Findings:
    """The kind of calibration to `learn`, or else the richest that the recordings support."""
    if learn not in (None, *CALIBRATION_KINDS):
        raise ValueError(f"learn must be one of {', '.join(CALIBRATION_KINDS)}, not {learn!r}")
    if (each := antenna_findings(measurements, array, learn)) is not None:
        learnt = Calibration(each.gains, frequency, error=each.error, antennas=each.antennas)
        return Findings(learnt, each.gain_errors, len(measurements), {}, None, each.error_of_gains)
    groups = distinct(measurements)
    count = told_apart(groups, FEWEST_DIRECTIONS)
    general = (measurements[0].look or array).with_calibration(None)._as_array()
    limit = _refusal(measurements, general, count)
    if limit and learn not in (None, "gains"):
        raise ValueError(f"a {learn} cannot be measured: {limit}")
    try:
        fit = fit_gains(measurements, array, lenient=not limit)
    except Disagreement as error:
        raise ValueError(f"{error}{_advice(measurements, general, count)}") from None
    calibration, held_out = Calibration(fit.gains, frequency), dict[str, float]()
    if not limit and general is not None:
        sweep = _thinned(Sweep.of(groups, fit.gains, general), 2, _FITTED_ENTRIES)
        best, held_out = _choose(Departures(general, sweep.level), sweep, learn)
        _check_strays(best, sweep)
        calibration = replace(calibration, error=best.error)
        if COUPLING in best.sizes.departures:
            _check_coverage(best, sweep)
            shape = best.coupling(), best.pattern()
            calibration = Calibration(
                fit.gains, frequency, *shape, best.error, general._signature()
            )
    elif count >= FEWEST_DIRECTIONS and array.channels <= _MOST_CHANNELS and fit.common_phase:
        samples = _thinned(Sweep.of(groups, fit.gains), 2, _FITTED_ENTRIES).samples
        held_out["gains"], left = _errors_of_gains(samples)
        calibration = replace(calibration, error=left)
    return Findings(calibration, fit.errors, len(groups), held_out, limit)


def _refusal(measurements: Sequence[Measurement], array: Sensor | None, count: int) -> str | None:
    """Why these recordings can show no more than gains."""
    if array is None:
        return "a vector sensor, and groups that are not stated to be coherent, take no more"
    if any(m.direction is None for m in measurements):
        return "a splitter has no direction"
    if count < FEWEST_DIRECTIONS:
        repeats = f", in {len(measurements)} recordings" * (len(measurements) > count)
        return (
            f"more than gains takes {FEWEST_DIRECTIONS} directions that sound different, not "
            f"{count}{repeats}"
        )
    if array.channels > _MOST_CHANNELS:
        return f"the limit is {_MOST_CHANNELS} channels"
    if not np.allclose(_steering(array, measurements), [m.response for m in measurements]):
        return "the recordings are not all of one array under one phase code"
    return None


def _steering(array: Sensor, measurements: Sequence[Measurement], sign: int = 1) -> Complexes:
    directions = np.array([m.direction for m in measurements])
    directions[:, 0] *= sign
    return array.steering(directions.reshape(-1, *array.direction_shape)).T


def _advice(measurements: Sequence[Measurement], array: Array | None, count: int) -> str:
    """On recordings that disagree."""
    if array is None or array.table or _refusal(measurements, array, FEWEST_DIRECTIONS):
        return ""
    responses = _steering(array, measurements, sign=-1)
    mirrored = [replace(m, response=r) for m, r in zip(measurements, responses, strict=True)]
    if count > 2 and fit_channels(mirrored, slice(None), lenient=True).doubt is None:
        return (
            ". The angles fit with the other sign: a turntable that turns the array one way moves "
            "the source the other"
        )
    if count < FEWEST_DIRECTIONS:
        return f". An array with strong coupling needs {FEWEST_DIRECTIONS} directions or more"
    return ""


def _thinned(sweep: Sweep, power: int, budget: int) -> Sweep:
    return sweep.spread(int((budget / len(sweep.samples.measured)) ** (1 / power)))


def _errors_of_gains(samples: Samples) -> tuple[float, float]:
    """For any sensor, under any phase codes: the misses, and those less the recordings' noise."""
    described = samples.described
    prior = GAIN_VARIANCE * described[:, :, None] * described[:, None].conj()
    missed, expected, _ = Regression(samples, prior, 0.0).left_out()
    noise = samples.noise.sum(axis=0) * (1 - 1 / len(described))
    left = np.maximum(missed.sum(), expected.sum()) - noise.sum()
    return relative_error(missed, described), relative_error(left, described)


def _candidates(kinds: Departures, directions: int) -> Iterator[tuple[str, list[Departure]]]:
    """Each model, and what it adds to the one before."""
    yield "gains", []
    yield "coupling", [COUPLING]
    constants = kinds.of_order(0)
    for order in _ORDERS:
        told = order**kinds.angles <= directions * kinds.angles
        if told and kinds.series_order(order) <= _MOST_SERIES_ORDER[kinds.angles]:
            yield "pattern", constants * (order == 1) + kinds.of_order(order)


def _choose(kinds: Departures, whole: Sweep, wanted: str | None) -> tuple[Model, dict[str, float]]:
    sweep = whole.spread(_AMPLE * (2 * kinds.series_order(_ORDERS[-1]) + 1) ** kinds.angles)
    channels, directions = sweep.samples.measured.shape
    margin = max(_BETTER, _SIGNIFICANT / np.sqrt((channels - 1) * (directions - 1)))
    some = _thinned(sweep, 3, _SIZING_WORK)
    sizes, held_out = Sizes({GAINS: GAIN_VARIANCE}), dict[str, float]()
    best: Model | None = None
    idle, respond = 0, kinds.described
    for name, added in _candidates(kinds, directions):
        if wanted and CALIBRATION_KINDS.index(name) > CALIBRATION_KINDS.index(wanted):
            break
        sizes = likeliest_sizes(kinds, some.pairs, some.samples, sizes, added, respond)
        model = Model(kinds, sweep.pairs, sweep.samples, sizes, respond)
        respond = model.respond
        forced = name == wanted and name not in held_out
        adopted = (
            best is None
            or forced
            or (best.error > _GOOD_ENOUGH and model.misses.score < best.misses.score - margin)
        )
        if adopted or name not in held_out:
            held_out[name] = relative_error(model.misses.energy, sweep.samples.described)
        best, idle = (model, 0) if adopted else (best, idle + (name == "pattern"))
        if idle > _PATIENCE and model.smooth:
            break
    if best is None or (wanted and wanted not in held_out):
        raise ValueError(f"a {wanted} cannot be measured: the array is too many wavelengths across")
    if sweep is not whole:
        best = Model(kinds, whole.pairs, whole.samples, best.sizes, best.respond)
    return best, held_out


def _check_strays(model: Model, sweep: Sweep) -> None:
    """A direction that the others miss by far more than they miss each other."""
    surprise = model.misses.energy / model.misses.expected
    worst = int(surprise.argmax())
    share = model.misses.energy[worst] / powers(sweep.samples.described).mean()
    if surprise[worst] > _STRAY * np.median(surprise) and share > _STRAY * _GOOD_ENOUGH**2:
        if share > MOST_MISFIT:
            raise Disagreement(sweep.names[worst])
        warnings.warn(
            f"{sweep.names[worst]} is {np.sqrt(share):.0%} from what the others predict: check "
            "its angle, or leave it out",
            stacklevel=4,
        )


def _check_coverage(model: Model, sweep: Sweep) -> None:
    near = model.error_at(sweep.between())
    if model.error > max(3 * near, 0.02):
        warnings.warn(
            f"the directions leave gaps in the view, so the error is {model.error:.1%} over all of "
            f"it, though {near:.1%} next to them: add directions, or calibrate an Array with a "
            "narrower view",
            stacklevel=4,
        )

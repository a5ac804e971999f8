"""Each antenna behind a combiner, from one source under several codes."""

import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pyh2ad import _core
from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.base.draws import Draws
from pyh2ad.calibration.antenna_model import ERROR, FIRST_VARIANCES, AntennaModel, Fit, Heard
from pyh2ad.calibration.fit import (
    NO_COMMON_PHASE,
    ROUGH,
    USELESS,
    Measurement,
    normalised,
    require_signal,
)
from pyh2ad.sensors.extent import antennas_of
from pyh2ad.sensors.general import Array
from pyh2ad.sensors.sensor import Sensor

_MOST_ANTENNAS, _MOST_ENTRIES = 1024, 1 << 24
"""The second is of the residuals' derivatives."""
_STARTS, _STARTS_BUDGET = 24, 2e9
_DECISIVE = np.log(100)
"""In nats."""
_BETTER = 0.7
"""The antennas are kept if they leave under this share of the error that gains alone do."""
_GOOD_ENOUGH = 0.01
"""An rms relative error."""


class AntennaFit(NamedTuple):
    gains: Complexes
    antennas: Complexes | None
    """None if the channels' gains explain as much."""
    gain_errors: Reals
    error: float
    """The rms relative error of a response under any code."""
    error_of_gains: float


def _refusal(measurements: Sequence[Measurement], array: Sensor) -> str | None:
    """Why these recordings cannot show each antenna."""
    if not array.shifters or array.antennas == array.channels:
        return "no channel has several antennas, so its gain is its antenna's"
    if array.antennas > _MOST_ANTENNAS:
        return f"the limit is {_MOST_ANTENNAS:,} antennas"
    unknowns = 2 * (array.antennas + array.channels + len({m.recording for m in measurements}))
    if (2 * array.channels * len(measurements) + unknowns) * unknowns > _MOST_ENTRIES:
        return f"{len(measurements):,} codes and directions are too many for this array"
    return None


def antenna_findings(
    measurements: Sequence[Measurement], array: Sensor, learn: str | None
) -> AntennaFit | None:
    """What `learn` says, or else the antennas if the channels' gains explain much less. None leaves
    the measurements to the fits of a sweep."""
    limit = _refusal(measurements, array)
    if learn == "antennas" and limit:
        raise ValueError(f"the antennas cannot be measured: {limit}")
    recordings = len({m.recording for m in measurements})
    scheduled = len({(m.recording, m.look) for m in measurements}) > recordings
    coded = len({m.look for m in measurements}) > 1
    if limit or not (
        learn == "antennas" or (scheduled and learn == "gains") or (coded and not learn)
    ):
        return None
    apertures = _apertures(measurements, array)
    model = AntennaModel(list(_heard(measurements, apertures)), array.channels)
    shares = np.mean([np.abs(_wiring(m)) ** 2 for m in measurements], axis=0)
    best, *rivals = _minima(model, len(measurements))
    ones = np.ones(model.antennas, np.complex128)
    start = model.start(np.exp(model.logarithms(best.unknowns)[: array.channels]), ones)
    plain = model.fit(start, FIRST_VARIANCES * (1, 1, 0, 0))
    error, plain_error = (_error(model, fit, shares) for fit in (best, plain))
    gained = plain.surprise - best.surprise
    better = gained > _DECISIVE and max(error / _BETTER, _GOOD_ENOUGH) < plain_error
    kept = learn == "antennas" if learn else better or (gained > 0 and plain_error > ROUGH)
    if not kept and not scheduled:
        return None
    chosen = best if kept else plain
    gains, antennas = np.split(np.exp(model.logarithms(chosen.unknowns)), [array.channels])
    doubts = model.doubts(chosen, shares)
    for rival in rivals if kept else ():
        doubts = np.maximum(doubts, model.differences(best, rival, shares))
    left = float(np.sqrt(doubts.mean() + chosen.variances[ERROR]))
    _judge(left if kept else min(left, error), best, array)
    if len(apertures) > 1:
        warnings.warn(NO_COMMON_PHASE, stacklevel=4)
    # A channel's gain acts on its noise too, so it takes the level that its antennas share.
    levels = np.sqrt(shares @ np.abs(antennas) ** 2 / shares.sum(axis=1))
    if ((shares > 0).sum(axis=0) == 1).all():
        levels = levels * np.exp(1j * np.angle(shares @ antennas))
        gains, antennas = gains * levels, antennas / levels[shares.argmax(axis=0)]
    else:
        antennas = antennas / levels.mean()
    return AntennaFit(normalised(gains), antennas if kept else None, doubts**0.5, left, plain_error)


@lru_cache(maxsize=_core.MAX_LOOKS)
def _flawless(look: Sensor) -> Array:
    return antennas_of(look.with_calibration(None))


def _wiring(measurement: Measurement) -> Complexes:
    """(channels, antennas): each antenna's part in the flawless response."""
    array = _flawless(measurement.look)
    assert array.combiner is not None
    turns = 0.0 if array.phases_rad is None else -array.phases_rad / (2 * np.pi)
    if measurement.direction is not None:
        turns = turns + array._path_turns(measurement.direction.reshape(array.direction_shape))
    return np.asarray(array.combiner.matrix * np.exp(2j * np.pi * turns))


def _apertures(measurements: Sequence[Measurement], array: Sensor) -> Sequence[slice]:
    """The runs of channels that kept a common phase. A look may have the source in a null."""
    if array.channels == 1:
        _require_changes(measurements)
        return array.apertures
    for strongest in {m.recording: m for m in sorted(measurements, key=_power)}.values():
        require_signal(strongest)
    for apertures in (slice(0, array.channels),), array.apertures:
        crowded = [m for m in measurements if not all(m.signal_in(part)[2] for part in apertures)]
        if len(crowded) <= len(measurements) // 8:
            return apertures
    raise ValueError(f"{crowded[0].name} holds more than one signal, or the source moves")


def _power(measurement: Measurement) -> float:
    return float(measurement.sums.trace().real / measurement.snapshots)


def _require_changes(measurements: Sequence[Measurement]) -> None:
    """Noise has the same power under every code, within 1 / √snapshots."""
    logs = np.log([_power(m) + 1e-300 for m in measurements])
    if np.mean((logs - logs.mean()) ** 2 * [m.snapshots for m in measurements]) < 16:
        raise ValueError("the power is the same under every code: is the source on?")


def _heard(measurements: Sequence[Measurement], apertures: Sequence[slice]) -> Iterator[Heard]:
    recordings = np.unique([m.recording for m in measurements], return_inverse=True)[1]
    powers = np.array([_power(m) for m in measurements])
    usual = np.bincount(recordings, powers) / np.bincount(recordings)
    for m, recording, power in zip(measurements, recordings, powers, strict=True):
        wiring, scale = _wiring(m), power / usual[recording]
        for part in apertures:
            signal, noise = np.ones(1, np.complex128), 0.0
            if len(wiring) > 1:
                signal, noises, _ = m.signal_in(part)
                noise = float(noises.mean())
            yield Heard(
                wiring[part], part, recording, signal * scale**0.5, noise * scale, m.snapshots
            )


def _minima(model: AntennaModel, looks: int) -> list[Fit]:
    """The best fit, and those from other starts that are nearly as likely."""
    size = model.channels + model.antennas
    count = int(
        np.clip(_STARTS_BUDGET / (size**2 * (looks * model.channels + size) * 200), 0, _STARTS)
    )
    turns = Draws().uniform(count, size) - 0.5
    turns[:, model.channels :] *= np.linspace(0.1, 1, count)[:, None]
    guesses = [*model.guesses(), *np.exp(2j * np.pi * turns)]
    starts = (model.start(*np.split(guess, [model.channels])) for guess in guesses)
    found = []
    for start in starts:
        found.append(model.descend(start, FIRST_VARIANCES))
        # With twice as many equations as unknowns, a start that fits them has no rival.
        if 4 * model.antennas <= model.equations > found[-1][1]:
            break
    found.sort(key=lambda each: each[1])
    distinct = [u for n, (u, cost) in enumerate(found) if not n or cost > found[n - 1][1] + 0.1]
    fits = [model.fit(unknowns, FIRST_VARIANCES) for unknowns in distinct[:3]]
    # Few codes say little of each variance, but they can show that only the phases are off.
    fits.append(model.fit(fits[0].unknowns, fits[0].variances * (0.01, 0.01, 0.01, 1)))
    fits.sort(key=lambda fit: fit.surprise)
    return [fit for fit in fits if fit.surprise < fits[0].surprise + _DECISIVE]


def _error(model: AntennaModel, fit: Fit, shares: Reals) -> float:
    return float(np.sqrt(model.doubts(fit, shares).mean() + fit.variances[ERROR]))


def _judge(error: float, fit: Fit, array: Sensor) -> None:
    codes = max(array.antennas_per_channel) * (4 if array.channels <= 2 else 2)
    more = f"{codes} unlike codes or more"
    if fit.variances[ERROR] > USELESS**2 / 2:
        raise ValueError(
            "the codes disagree with each other: check their order and their sign, the source's "
            f"angle and the spacing, look for reflections, and record {more}"
        )
    if error > USELESS:
        raise ValueError(
            f"these codes do not tell the antennas apart: record {more}, and check the cables"
        )
    if error > ROUGH:
        warnings.warn(
            f"the antennas are known only to {np.degrees(error / np.sqrt(2)):.0f}°: a stronger "
            f"source helps, and so do {more}",
            stacklevel=5,
        )

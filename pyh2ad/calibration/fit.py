"""The fit of the channels' gains to measured covariances."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyh2ad import stages
from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.base.samples import centred
from pyh2ad.base.words import channel_list
from pyh2ad.estimation.alignment import complex_blocks
from pyh2ad.sensors.sensor import Sensor

NO_COMMON_PHASE = (
    "the groups kept no common phase, so each is calibrated alone: do not use the array as coherent"
)
_FEWEST_SNAPSHOTS = 8
# Shares of the signal's energy: of a second signal, and of what the gains leave unexplained.
_MOST_INTERFERENCE = 0.05
MOST_MISFIT = 0.1
# Phases that leave more than this belong to another array, or to other angles.
_MOST_PHASE_MISFIT = 0.5
# A response under this share of the mean power lies in a null, where only flaws are heard.
_NULL = 0.25
# Standard errors of a complex gain, as shares of it.
ROUGH, USELESS = 0.07, 0.25


@dataclass(frozen=True)
class Measurement:
    """One recording of one source."""

    name: str
    sums: Complexes
    """x xᴴ, summed over the snapshots."""
    snapshots: float
    """How many of them are independent."""
    response: Complexes
    """What flawless channels would give."""
    direction: Reals | None = None
    """The source's angle or angles; None for a splitter."""
    look: Sensor | None = None
    """The array, under the code of this measurement."""
    recording: int = 0
    """Measurements that share this have one source and one receiver's gain."""

    @cached_property
    def signal(self) -> tuple[Complexes, Reals, bool]:
        """`_signal` of all its channels."""
        return _signal(self, slice(None))

    def signal_in(self, channels: slice) -> tuple[Complexes, Reals, bool]:
        whole = channels.indices(len(self.sums)) == (0, len(self.sums), 1)
        return self.signal if whole else _signal(self, channels)


class Disagreement(ValueError):
    """The recordings cannot all be of this array, from where they are said to be."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name} disagrees with the others: check the angles and their sign, the spacing and "
            "the phase code, and look for reflections"
        )


class GainFit(NamedTuple):
    gains: Complexes
    """With a geometric mean magnitude of 1, and channel 0 at phase 0."""
    errors: Reals
    """Each one's standard error from noise, as a share of it."""
    common_phase: bool
    """Whether all the channels kept one."""


class ChannelFit(NamedTuple):
    gains: Complexes
    amplitudes: Complexes
    """Each measurement's, over the RMS of its channels. Only products with `gains` are fixed."""
    energy: Reals
    """Each measurement's signal-to-noise energy in each channel."""
    doubt: ValueError | None
    """Why the signal is not one source through one set of gains."""


def signal_sums(block: NDArray[Any], keep_dc: bool) -> Complexes:
    """x xᴴ of a (channels, snapshots) block, less its mean, which is the receiver's own."""
    sums = stages.covariance(block)
    return sums if keep_dc else stages.covariance(centred(complex_blocks(block, len(block))))


def sources(
    array: Sensor, angles: ArrayLike | None, count: int, polarization: ArrayLike | None = None
) -> list[tuple[Complexes, Reals | None]]:
    """The response and the direction of each of `count` sources: at one direction or `count`, or
    with None through a splitter."""
    if polarization is not None and not array.polarized:
        raise ValueError("only a vector sensor takes a polarization")
    if angles is None:
        return [(array.splitter_response(), None)] * count
    directions = array._directions(angles)
    if len(directions) not in (1, count):
        raise ValueError(f"give one direction, or {count}, one each: not {len(directions)}")
    directions = np.broadcast_to(directions, (count, *directions.shape[1:]))
    options = {} if polarization is None else {"polarization": polarization}
    responses = array.steering(directions, **options).T
    return list(zip(responses, directions.reshape(count, -1), strict=True))


def fit_gains(measurements: Sequence[Measurement], array: Sensor, lenient: bool = False) -> GainFit:
    """The gains that best turn each known response into the measured one. `lenient` is for a
    caller that goes on to fit what gains cannot."""
    for measurement in measurements:
        require_signal(measurement)
    whole = fit_channels(measurements, slice(None), lenient)
    if whole.doubt is None:
        gains, errors = whole.gains, _errors(whole.energy)
    elif len(array.apertures) == 1:
        raise whole.doubt
    else:
        gains, errors = _fit_apertures(measurements, array)
        warnings.warn(NO_COMMON_PHASE, stacklevel=4)
    if (errors > USELESS).any():
        weak = channel_list(np.flatnonzero(errors > USELESS))
        raise ValueError(
            f"too little signal reaches {weak}: check the cables, and add a "
            "longer or stronger recording, or one from a direction to which none is blind"
        )
    if (errors > ROUGH).any():
        warnings.warn(
            f"the phase of {channel_list(np.flatnonzero(errors > ROUGH))} is known only to "
            f"{np.degrees(errors.max() / np.sqrt(2)):.0f}°: a longer or stronger recording helps",
            stacklevel=4,
        )
    return GainFit(normalised(gains), errors, whole.doubt is None)


def normalised(gains: Complexes) -> Complexes:
    """To a geometric mean magnitude of 1, with channel 0 at phase 0."""
    scaled: Complexes = gains * np.exp(-np.log(np.abs(gains)).mean() - 1j * np.angle(gains[0]))
    scaled[0] = abs(scaled[0])
    return scaled


def require_signal(measurement: Measurement) -> None:
    """In noise, whatever the gains, each squared correlation has the mean 1 / snapshots."""
    if measurement.snapshots < _FEWEST_SNAPSHOTS:
        raise ValueError(
            f"{measurement.name} is too short: it takes {_FEWEST_SNAPSHOTS} independent snapshots "
            "to tell the signal from noise"
        )
    level = np.sqrt(measurement.sums.diagonal().real) + 1e-150
    squares = (
        np.abs((measurement.sums / level / level[:, None])[np.triu_indices(len(level), 1)]) ** 2
    )
    chance = (1 + 6 / np.sqrt(squares.size) + 4 / squares.size) / measurement.snapshots
    if squares.mean() <= min(chance, 0.9):
        raise ValueError(
            f"{measurement.name} holds no signal that the channels share: is the source on? A "
            "constant counts as the receiver's DC, unless you pass --keep-dc (keep_dc=True)"
        )


def _signal(measurement: Measurement, channels: slice) -> tuple[Complexes, Reals, bool]:
    """The v and the noise powers of R = v vᴴ + diag(noise), by principal factors: unlike an
    eigenvector, they are right when the channels' noise differs. And whether that explains R."""
    r = measurement.sums[channels, channels] / measurement.sums.diagonal().real.mean()
    powers = r.diagonal().real
    (value,), vector = stages.eigen(r)
    noise = np.full(len(r), (powers.sum() - value) / max(len(r) - 1, 1))
    v = vector[:, 0] * np.sqrt(max(value - noise[0], 0))
    for _ in range(50):
        noise = np.maximum(powers - np.abs(v) ** 2, 0)
        v = 0.5 * (v + (r @ v - noise * v) / (np.vdot(v, v).real + 1e-150))
    chance = noise.sum() ** 2 / measurement.snapshots
    left = np.linalg.norm(r - np.outer(v, v.conj()) - np.diag(noise)) ** 2
    allowed = chance * (1 + 8 / len(r)) + (_MOST_INTERFERENCE * np.vdot(v, v).real) ** 2
    return v, np.maximum(noise, 0.1 * noise.mean() + 1e-12), bool(left <= allowed)


def fit_channels(
    measurements: Sequence[Measurement], channels: slice, lenient: bool = False
) -> ChannelFit:
    """Alternating least squares on v[b, k] = amplitude[b] gain[k] response[b, k], for channels
    that share a phase reference. It refuses nothing: a dead channel's gain is 0."""
    signals = (m.signal_in(channels) for m in measurements)
    v, noise, alone = map(np.array, zip(*signals, strict=True))
    known = np.array([m.response[channels] for m in measurements])
    snapshots = np.array([[m.snapshots] for m in measurements])
    # Above 30 dB the array's own errors outweigh the noise, and no recording should rule the rest.
    weights = snapshots / (noise + 1e-3 * np.mean(np.abs(v) ** 2, axis=1, keepdims=True))
    products, squares = weights * v * known.conj(), weights * np.abs(known) ** 2

    gains = np.linalg.svd(products, full_matrices=False)[2][0] + 1e-3
    for _ in range(100):
        amplitudes = products @ gains.conj() / (squares @ np.abs(gains) ** 2 + 1e-150)
        gains = amplitudes.conj() @ products / (np.abs(amplitudes) ** 2 @ squares + 1e-150)

    fitted = amplitudes[:, None] * gains * known
    misfit, most_misfit = np.sum(np.abs(v - fitted) ** 2, axis=1), MOST_MISFIT
    if lenient:
        heard = np.sum(np.abs(known) ** 2, axis=1)
        misfit = np.sum(np.abs(v - np.abs(v) * np.exp(1j * np.angle(fitted))) ** 2, axis=1)
        misfit, most_misfit = misfit * (heard > _NULL * heard.mean()), _MOST_PHASE_MISFIT
    # A blind channel's v is noise, of about this size.
    allowed = most_misfit * np.sum(np.abs(v) ** 2, axis=1) + 4 * np.sum(
        noise / np.sqrt(snapshots), axis=1
    )
    doubt: ValueError | None = None
    if not alone.all():
        doubt = ValueError(
            f"{measurements[int(np.argmin(alone))].name} holds more than one signal, or the source "
            "moves, or the channels keep no common phase, or have delays that need a wider signal"
        )
    elif len(v) > 1 and (misfit > allowed).any():
        doubt = Disagreement(measurements[int(np.argmax(misfit / allowed))].name)
    return ChannelFit(gains, amplitudes, snapshots * np.abs(fitted) ** 2 / noise, doubt)


def _errors(energy: Reals) -> Reals:
    """From each recording's signal-to-noise energy in each channel. Its amplitude is unknown, so a
    recording only ties together the channels that it reaches."""
    total = energy.sum(axis=0)
    information = np.diag(total * (1 + 1e-12) + 1e-6)
    information -= energy.T @ (energy / (energy.sum(axis=1, keepdims=True) + 1e-150))
    information += np.outer(total, total) / (total.sum() + 1e-150)
    return np.asarray(np.sqrt(np.abs(np.linalg.inv(information).diagonal())))


def _fit_apertures(measurements: Sequence[Measurement], array: Sensor) -> tuple[Complexes, Reals]:
    """Each aperture alone, scaled so that all hear the source equally strongly."""
    gains, errors = [], []
    for channels in array.apertures:
        own, amplitudes, energy, doubt = fit_channels(measurements, channels)
        if doubt is not None:
            raise doubt
        heard = np.array([np.linalg.norm(own * m.response[channels]) ** 2 for m in measurements])
        gains.append(
            own * np.sqrt(np.abs(amplitudes) ** 2 @ heard / (_powers(measurements) @ heard))
        )
        errors.append(_errors(energy))
    return np.concatenate(gains), np.concatenate(errors)


def _powers(measurements: Sequence[Measurement]) -> Reals:
    """Roughly each source's power, on the scale that `_signal` gives its recording."""
    return np.array([1 / (np.mean(np.abs(m.response) ** 2) + 1e-150) for m in measurements])

"""Waves that the front-end model's plane ones of one frequency do not cover: those of a wide band,
and those of a near source. The waveforms and the noise are still that model's."""

import dataclasses

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.sensors.extent import antennas_of, checked_distances
from pyh2ad.sensors.general import Array
from pyh2ad.sensors.hybrid import HybridArray
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.simulation.flaws import Flaws, frontend
from pyh2ad.simulation.scenes import SceneTable

_CHANNEL_FLAWS = (
    *("seed", "redraw", "channel_gain_db", "channel_phase_deg", "group_phase_deg"),
    *("noise_db", "noise_correlation"),
)
_GUARD = 32
"""Snapshots beyond the longest delay, in which the ends of a delayed waveform settle."""


def capture_waves(
    look: Sensor,
    scenes: SceneTable,
    snapshots: int,
    flaws: Flaws,
    bandwidth: float,
    distance: ArrayLike,
    threads: int,
) -> NDArray[np.complex64]:
    """(blocks, channels, snapshots), in noise of power 1."""
    antennas = antennas_of(look)
    _check_flaws(look, flaws)
    distances = scenes.for_each_source("distance", checked_distances(look, distance))
    places = antennas._centred_places()
    guard = int(np.ceil(bandwidth * antennas.size)) + _GUARD if bandwidth else 0
    samples = frontend(look, flaws).capture(scenes.silenced().native(0.0), snapshots, threads)
    samples[~scenes.noisy()] = 0
    pitches = 1 + bandwidth * np.fft.fftfreq(snapshots + 2 * guard) if bandwidth else np.ones(1)
    source = frontend(HybridArray.ula(2), None)
    for k in range(scenes.shape[1]):
        waveforms = source.capture(scenes.alone(k).native(0.0), snapshots + 2 * guard, threads)
        toward = antennas._toward(scenes.directions(k))
        for block, amplitude in enumerate(scenes.amplitudes()[:, k]):
            response = _response(antennas, places, toward[block], distances[block, k], pitches)
            response *= amplitude * flaws.channel_gains(look, scenes.first_block + block)[:, None]
            if bandwidth:
                heard = np.fft.ifft(response * np.fft.fft(waveforms[block, 0]))
                samples[block] += heard[:, guard:-guard]
            else:
                samples[block] += response * waveforms[block, 0]
    return np.asarray(samples)


def _check_flaws(look: Sensor, flaws: Flaws) -> None:
    others = [
        field.name
        for field in dataclasses.fields(flaws)
        if field.name not in _CHANNEL_FLAWS and getattr(flaws, field.name) != field.default
    ]
    if look.calibration is not None and look.calibration.shapes_response:
        others.append(f"a calibration's {look.calibration.kind}")
    if others:
        raise ValueError(
            f"a wide band or a distance cannot be simulated with {others[0]}: only with the "
            "channels' gains, phases and noise"
        )


def _response(
    antennas: Array, places: Reals, toward: Reals, distance: float, pitches: Reals
) -> Complexes:
    """(channels, frequencies)"""
    along, square = places @ toward, np.square(places).sum(axis=1)
    further = np.sqrt(1 - (2 * along - square / distance) / distance)
    ahead = (2 * along - square / distance) / (1 + further)
    shifts = 0.0 if antennas.phases_rad is None else antennas.phases_rad[:, None]
    signals = np.exp(1j * (2 * np.pi * np.outer(ahead, pitches) - shifts)) / further[:, None]
    return antennas.combiner.apply(signals) if antennas.combiner else np.asarray(signals)

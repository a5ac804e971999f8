"""Samples and covariances from the front-end model, which the simulated board runs too."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyh2ad.base.checks import Complexes, Reals, real_number, unmasked, whole_number
from pyh2ad.sensors.extent import antennas_of, wide_band
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.simulation.flaws import Flaws, frontend
from pyh2ad.simulation.scenes import SceneTable

_ONE_BIT_LEVEL = np.int16(32767)
"""Every sample lies on a rail."""
_BATCH_ENTRIES = 1 << 19


def simulate(
    array: Sensor,
    angles: ArrayLike,
    snr_db: ArrayLike = 0.0,
    snapshots: int = 200,
    seed: int | None = None,
    *,
    blocks: int | None = None,
    first_block: int = 0,
    flaws: Flaws | None = None,
    signal: str | Sequence[str] = "gaussian",
    tone_frequency: ArrayLike | None = None,
    correlation: ArrayLike = 0.0,
    polarization: ArrayLike | None = None,
    rate: ArrayLike = 0.0,
    test_tone_db: float | None = None,
    gain_db: float | None = None,
    frequency: float | None = None,
    sample_rate: float | None = None,
    distance: ArrayLike | None = None,
    threads: int = 1,
) -> NDArray[Any]:
    """Complex64 (channels, snapshots), or with an ADC int16 (channels, snapshots, 2). With a
    schedule there is a leading axis of looks, each of that many snapshots.

    A block depends only on the seed and its index, so a batch may be made in any pieces, on any
    machine. What describes a source is one value for all, one a source, or (blocks, sources).

    Args:
        array: The receiver. Its calibration gives the channels' gains, unless `flaws` has gain or
            phase errors.
        angles: Degrees: (sources,), or for a vector sensor (sources, 2). Empty for noise alone.
            A leading axis makes a batch.
        snr_db: At one antenna, over noise of power 1. With `inf` the sources have power 1 and
            there is no noise; with `-inf` a source is absent.
        seed: None for a fresh one.
        blocks: Makes a batch of this many.
        first_block: The index of the first block.
        signal: "gaussian", "tone", "qpsk" or "16qam" (a symbol a snapshot), "qpsk-rrc"
            (root-raised-cosine pulses, four snapshots a symbol) or "fm".
        tone_frequency: Cycles a snapshot. By default each tone has its own.
        correlation: Each later source's with the first; may be complex. 1 is a coherent echo.
        polarization: (gamma, eta) in degrees. By default the sensor's, or else random.
        rate: Degrees a block. In the middle of block k a source is at `angles + k * rate`.
        test_tone_db: The SNR of a tone fed to every antenna in phase.
        gain_db: The ADC's full scale is 1, so this is also the noise's level in dBFS. By default
            0, or with an ADC what puts the strongest channel 12 dB under full scale.
        sample_rate: With `frequency`, the waveforms reach each antenna with its own delay, if the
            band is wide to the array.
        distance: Wavelengths from the array's middle, where `snr_db` then holds.
        threads: How many share a batch.
    """
    frontend(array, flaws)
    scenes = SceneTable(array, angles, seed, blocks, first_block)
    scenes.set_levels(snr_db)
    scenes.set_correlation(correlation)
    scenes.set_polarization(polarization)
    scenes.set_signals(signal, tone_frequency)
    scenes.set_motion(rate)
    if test_tone_db is not None:
        scenes.add_test_tone(test_tone_db)
    if gain_db is not None:
        gain_db = real_number("gain_db", gain_db, -200, 200)
    elif flaws is None or flaws.adc_bits is None:
        gain_db = 0.0
    snapshots = whole_number("snapshots", snapshots)
    threads = whole_number("threads", threads, most=1024)
    bandwidth = wide_band(array, frequency, sample_rate)
    gains = _common_gain(array, scenes) if gain_db is None and array.schedule else gain_db

    def capture(look: Sensor, part: SceneTable) -> NDArray[Any]:
        if not bandwidth and distance is None:
            return frontend(look, flaws).capture(part.native(gains), snapshots, threads)
        from pyh2ad.simulation.waves import capture_waves

        far = np.inf if distance is None else distance
        waves = capture_waves(look, part, snapshots, flaws or Flaws(), bandwidth, far, threads)
        return waves * np.float32(10 ** ((gain_db or 0.0) / 20))

    samples = _over_looks(array, scenes, capture)
    if flaws is not None and flaws.adc_bits == 1:
        samples = np.where(samples < 0, -_ONE_BIT_LEVEL, _ONE_BIT_LEVEL)
    return samples if scenes.batch else samples[0]


def simulate_covariance(
    array: Sensor,
    angles: ArrayLike,
    snr_db: ArrayLike = 0.0,
    snapshots: ArrayLike = 200,
    seed: int | None = None,
    *,
    blocks: int | None = None,
    first_block: int = 0,
    flaws: Flaws | None = None,
    correlation: ArrayLike = 0.0,
    polarization: ArrayLike | None = None,
    threads: int = 1,
) -> Complexes:
    """The (channels, channels) sample covariance x xᴴ / snapshots of Gaussian sources, drawn from
    the Wishart distribution at a cost that does not grow with the snapshots.

    The arguments are those of `simulate`; `snapshots` may also be one number a block.
    """
    frontend(array, flaws)
    if flaws is not None and flaws.adc_bits is not None:
        raise ValueError("an ADC's covariance is not Wishart: use simulate() with adc_bits")
    scenes = SceneTable(array, angles, seed, blocks, first_block)
    scenes.set_levels(snr_db)
    scenes.set_correlation(correlation)
    scenes.set_polarization(polarization)
    counts = unmasked("snapshots", snapshots)
    if counts.dtype.kind not in "iu" or counts.shape not in ((), scenes.shape[:1]):
        raise TypeError("snapshots must be a whole number, or one for each block")
    if ((counts < 1) | (counts > 10**12)).any():
        raise ValueError("snapshots must be from 1 to 10**12")
    each = np.full(scenes.shape[0], counts, dtype=np.float64)
    threads = whole_number("threads", threads, most=1024)
    matrices = _over_looks(
        array,
        scenes,
        lambda look, part: frontend(look, flaws).wishart(part.native(0.0), each, threads),
    )
    return matrices if scenes.batch else matrices[0]


def _over_looks(
    array: Sensor, scenes: SceneTable, draw: Callable[[Sensor, SceneTable], NDArray[Any]]
) -> NDArray[Any]:
    if array.schedule is None:
        return draw(array, scenes)
    looks = enumerate(array.schedule)
    return np.stack([draw(look, scenes.in_look(i, array.looks)) for i, look in looks], axis=1)


def _common_gain(array: Sensor, scenes: SceneTable) -> Reals:
    """The looks' levels are compared, so all get the gain that suits a beam on the sources."""
    combiners = [look.combiner for look in antennas_of(array).schedule or ()]
    reach = max((w.greatest_gain() for w in combiners if w), default=1.0)
    power = np.square(reach * scenes.amplitudes().sum(axis=1)) + scenes.noisy()
    return np.asarray(np.clip(-12 - 10 * np.log10(np.maximum(power, 1e-20)), -200, 200))


def covariance_batches(
    array: Sensor, angles: Reals, snr_db: ArrayLike, snapshots: ArrayLike, seed: int, **options: Any
) -> Iterator[tuple[slice, Complexes]]:
    """`simulate_covariance` of many scenes, a few megabytes at a time, each with its rows."""
    step = max(_BATCH_ENTRIES // (array.looks * array.channels**2), options.get("threads", 1))
    for first in range(0, len(angles), step):
        rows = slice(first, first + step)
        levels, counts = (np.asarray(v)[rows] if np.ndim(v) else v for v in (snr_db, snapshots))
        scene = angles[rows], levels, counts, seed
        yield rows, simulate_covariance(array, *scene, first_block=first, **options)

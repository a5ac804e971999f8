"""Arrays as built, and their calibration, in plain NumPy."""

from typing import NamedTuple

import numpy as np

from pyh2ad import Estimator, calibrate
from support.arrays import level, plane_waves, receive, toward, turn
from support.blocks import noise


def flawed(
    rng, positions, combiner=None, coupling=0.15, shift=0.01, ripple=0.1, echo=0.03, reach=1.5
):
    """The responses, as a function of (n, 2) directions, of antennas with flaws that the ring as
    built has not: coupling at any phase, `shift` wavelengths of error in their places, patterns
    that each `ripple` in their own way, and three scatterers about `reach` wavelengths away."""
    count = len(positions)
    places = positions + rng.normal(0, shift, positions.shape)
    apart = np.linalg.norm(positions[:, None] - positions, axis=2) + np.diag([np.inf] * count)
    mixing = np.eye(count) + coupling * apart.min() / apart * noise(rng, count, count)
    mixing = mixing * np.exp(ripple * noise(rng, count))
    mixing = mixing if combiner is None else combiner @ mixing
    gains = np.exp(
        0.1 * rng.normal(size=(len(mixing), 1)) + 2j * np.pi * rng.random((len(mixing), 1))
    )
    lobes, sizes = rng.normal(0, 0.1, (count, 4, 3)), ripple / 2 * noise(rng, count, 4, 1)
    scatterers = positions.mean(axis=0) + reach * toward(
        level(rng.uniform(0, 360, 3), rng.uniform(-30, 30, 3))
    )
    paths = np.linalg.norm(places[:, None] - scatterers, axis=2)
    scattered = echo / np.sqrt(3) * np.exp(2j * np.pi * (rng.random(3) - paths))

    def respond(directions):
        patterns = 1 + np.sum(sizes * plane_waves(lobes, directions), axis=1)
        heard = plane_waves(places, directions) * patterns
        return gains * (mixing @ (heard + scattered @ plane_waves(scatterers, directions)))

    return respond


def record(rng, responses, snr_db=20, snapshots=2000):
    """A block for each column, at its own level: the transmitter's is within ±3 dB of `snr_db`, and
    the receiver's within ±10 dB."""
    shape = (responses.shape[1], 1, 1)
    sources = responses.T[:, :, None] * 10 ** (rng.uniform(-3, 3, shape) / 20)
    return receive(rng, sources, snr_db, snapshots) * 10 ** (rng.uniform(-10, 10, shape) / 20)


class Trial(NamedTuple):
    """One build's blocks. One that has no bearing is 180° wrong."""

    calibration: object
    errors: np.ndarray
    covered: np.ndarray
    """The truth is within 2 `std`, for each angle."""
    ok: np.ndarray
    std: np.ndarray


def trial(rng, array, respond, known, unknown, reached=None, **options):
    """Calibrate from the `known` directions, then count and place a source at each `unknown`.
    `reached` is where the first really were, if not there."""
    reached = known if reached is None else reached
    calibration = calibrate(record(rng, respond(reached)), array, known, **options)
    found = Estimator(array.with_calibration(calibration))(record(rng, respond(unknown)))
    places, std = np.full((2, *unknown.shape), np.nan)
    for index, result in enumerate(found):
        if len(result.angles):
            strongest = np.argmax(result.snr_db)
            places[index], std[index] = result.angles[strongest], result.std[strongest]
    errors = np.nan_to_num(array.separation(places, unknown), nan=180)
    ok = np.array([result.status == "ok" and len(result.angles) == 1 for result in found])
    return Trial(calibration, errors, turn(places, unknown) <= 2 * std, ok, std)


def miss(first, second):
    """The rms sine of the angle between two sets of columns."""
    first, second = (a / np.linalg.norm(a, axis=0) for a in (first, second))
    return np.sqrt(max(1 - np.mean(np.abs(np.sum(first.conj() * second, axis=0)) ** 2), 0))


def at_level(respond):
    """As a function of azimuths, or for a line of angles from broadside."""
    return lambda angles: respond(level(angles))


def line(antennas):
    return np.outer(range(antennas), (0, 0.5, 0))


def behind_shifters(rng, array, flaws, angles, snr_db, snapshots=256, fading_db=0):
    """A (looks, channels, snapshots) block for each angle, from a hybrid line with a schedule.
    `flaws` are its antennas' gains, or those of each look, and its channels'."""
    antennas, channels = flaws
    sizes = np.repeat(array.subarray_sizes, array.subarrays)
    sums = np.repeat(np.diag(sizes**-0.5), sizes, axis=1)
    places = np.outer(range(array.antennas), (0, array.spacing, 0))
    shifted = antennas * np.exp(-1j * array.phases_rad)
    heard = np.einsum("kn,ln,nb->blk", sums, shifted, plane_waves(places, level(angles)))
    decibels = snr_db + rng.uniform(-fading_db, fading_db, (*heard.shape[:2], 1))
    x = (heard * 10 ** (decibels / 20))[..., None] * noise(rng, *heard.shape[:2], 1, snapshots)
    return channels[:, None] * (x + noise(rng, *x.shape))

"""Schedules, wide bands and near sources, made in plain NumPy."""

import numpy as np

from support.blocks import noise


def subarray_sums(array, phases):
    """A hybrid line's (channels, antennas) combiner."""
    sizes = np.repeat(array.subarray_sizes, array.subarrays)
    fed = np.repeat(np.arange(len(sizes)), sizes) == np.arange(len(sizes))[:, None]
    return fed * np.exp(-1j * np.asarray(phases)) / np.sqrt(sizes)[:, None]


def scheduled(rng, array, angles, snr_db, snapshots=256, errors=(0, 0), fading_db=0):
    """(blocks, looks, channels, snapshots) for (blocks, sources) angles. `errors` are the rms
    degrees and dB of each block's antennas, and each look's power is within ± `fading_db`."""
    blocks, sources = angles.shape
    w = np.array([subarray_sums(array, row) for row in array.phases_rad])
    places = array.spacing * np.arange(array.antennas)
    hears = np.exp(2j * np.pi * places[:, None] * np.sin(np.radians(angles))[:, None, :])
    turn, gain = rng.standard_normal((2, blocks, array.antennas, 1))
    hears *= np.exp(1j * np.radians(errors[0]) * turn) * 10 ** (errors[1] * gain / 20)
    levels = (
        np.reshape(snr_db, (-1, 1)) + rng.uniform(-1, 1, (blocks, len(w), sources, 1)) * fading_db
    )
    waveforms = 10 ** (levels / 20) * noise(rng, blocks, len(w), sources, snapshots)
    x = w @ hears[:, None] @ waveforms
    return (x + noise(rng, *x.shape)).astype(np.complex64)


def wide(rng, w, paths, bandwidth, snr_db, snapshots=4096, shares=None):
    """One block. `paths` is (sources, antennas): the wavelengths by which each antenna is ahead.
    A source fills the band, or the part of it between its two `shares`, from -1/2 to 1/2."""
    length = snapshots + 128  # so that a delay does not wrap around
    frequencies = np.fft.fftfreq(length)
    x = noise(rng, len(w), snapshots)
    for k, path in enumerate(paths):
        low, high = (-1, 1) if shares is None else shares[k]
        filled = np.flatnonzero((frequencies >= low) & (frequencies <= high))
        turns = np.outer(path, 1 + bandwidth * frequencies[filled])
        radians = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
        spectra = np.zeros((len(w), length), complex)
        spectra[:, filled] = w.astype(np.complex64) @ (np.cos(radians) + 1j * np.sin(radians))
        spectra[:, filled] *= noise(rng, len(filled)) * length / np.sqrt(len(filled))
        x += 10 ** (snr_db / 20) * np.fft.ifft(spectra)[:, 64:-64]
    return x.astype(np.complex64)


def near(rng, w, positions, sources, snr_db, snapshots=200, spreading=True):
    """One block, of sources at (sources, 3) places from the antennas' middle."""
    reach = np.linalg.norm(sources[:, None] - (positions - positions.mean(axis=0)), axis=-1).T
    middle = np.linalg.norm(sources, axis=-1)
    hears = np.exp(-2j * np.pi * (reach - middle)) * (middle / reach if spreading else 1)
    x = 10 ** (snr_db / 20) * w @ hears @ noise(rng, len(sources), snapshots)
    return (x + noise(rng, *x.shape)).astype(np.complex64)

"""Receivers whose channels have delays and filters of their own, in plain NumPy."""

import numpy as np

from support.blocks import noise


def wide(rng, count, centre=0.0, width=1.0):
    """Noise of unit power in one band, which is in cycles a snapshot."""
    inside = np.abs(np.fft.fftfreq(count) - centre) <= width / 2
    return np.fft.ifft(noise(rng, count) * inside) * count / np.sqrt(inside.sum())


def tone(count, cycles):
    """A whole number of turns, so that it can be delayed round the end."""
    return np.exp(2j * np.pi * round(cycles * count) / count * np.arange(count))


class Radio:
    """Any phases, ±2 dB of gain, DC, and delays within ±`most` samples. `ripple` is the size of
    the smooth differences between its filters."""

    def __init__(self, rng, channels=5, most=300.0, ripple=0.0):
        self.rng, self.delays = rng, rng.uniform(-most, most, channels)
        self.delays -= self.delays[0]
        self.gains = 10 ** rng.uniform(-0.1, 0.1, channels) * np.exp(7j * rng.random(channels))
        self.ripples = ripple / np.sqrt(3) * noise(rng, channels, 3)
        self.dc = 0.5 * noise(rng, channels, 1)

    def response(self, cycles):
        waves = np.exp(2j * np.pi * np.outer([0.6, -1.1, 1.5], cycles))
        turns = np.exp(-2j * np.pi * np.outer(self.delays, cycles))
        return self.gains[:, None] * turns * np.exp(self.ripples @ waves)

    def __call__(self, antennas, snr_db):
        """From (channels, snapshots) signals of unit power."""
        x = 10 ** (snr_db / 20) * antennas + noise(self.rng, *antennas.shape)
        return np.fft.ifft(np.fft.fft(x) * self.response(np.fft.fftfreq(x.shape[1]))) + self.dc

    def split(self, signal, snr_db=20):
        return self(np.outer(np.ones(len(self.gains)), signal), snr_db)


def slipped(x, channel, start, samples=1):
    x = x.copy()
    x[channel, start:] = np.roll(x[channel], samples)[start:]
    return x

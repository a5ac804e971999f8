"""A whole scan, from the file to the bearings, is twice as fast as its spectra and covariances
alone are in SciPy and NumPy."""

import numpy as np
from scipy.fft import fft

from pyh2ad import open_recording, scan
from support import bands


def test_scan(race, tmp_path):
    recordings, arrays = [], []
    for seed in range(4):
        rng = np.random.default_rng([2029, seed])
        x = bands.receive(rng, bands.twelve(rng, 1.0), 1.0)
        path = bands.digitise(rng, x, tmp_path / f"{seed}.cu8")
        facts = {"frequency": bands.CENTRE, "sample_rate": bands.RATE}
        recordings.append(open_recording(path, bands.RING, **facts))
        arrays.append(x)
    window = np.hanning(1024).astype(np.float32)

    def covariances():
        """From complex64 in memory, 64 frames at a time so that they stay in the cache."""
        for x in arrays:
            frames = np.lib.stride_tricks.sliding_window_view(x, 1024, axis=1)[:, ::512]
            for at in range(0, frames.shape[1], 64):
                spectra = fft(frames[:, at : at + 64] * window, overwrite_x=True)
                bins = spectra.transpose(2, 0, 1).copy()
                bins @ bins.conj().swapaxes(1, 2)

    race(lambda: list(map(scan, recordings)), covariances, at_least=2)

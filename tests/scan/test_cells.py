"""A scan's filter bank against its definition in NumPy."""

import numpy as np
import pytest

from pyh2ad.analysis.scanning import cells
from pyh2ad.analysis.scanning.cells import Slicer, bin_cycles
from pyh2ad.base import isa
from support.bands import gaussian


def sliced(x, bins, keep_dc=False, piece=None):
    """The first chunk of these samples, at a rate that gives so many bins."""
    slicer, piece = Slicer(bins * cells.BIN_HERTZ, len(x), keep_dc, None), piece or x.shape[1]
    rate = bins * cells.BIN_HERTZ
    for at in range(0, x.shape[1], piece):
        assert not list(slicer.add(x[:, at : at + piece], at / rate))
    (chunk,) = slicer.finish()
    assert chunk.cells.shape[1] == bins
    return chunk


def spectra(x, bins):
    """(channels, frames, bins), by the definition of the Fourier transform."""
    steps = np.arange(bins)
    basis = np.exp(-2j * np.pi * np.outer(steps, bin_cycles(bins, steps))) / np.sqrt(bins)
    frames = np.lib.stride_tricks.sliding_window_view(x, bins, axis=1)[:, :: bins // 2]
    return frames * np.sin(np.pi * steps / bins) ** 2 @ basis


@pytest.mark.parametrize("bins", [32, 64, 128, 256, 512, 1024])
def test_cells_are_the_covariances_of_the_spectra(bins):
    rng = np.random.default_rng(bins)
    x = gaussian(rng, 3, 3) @ gaussian(rng, 3, 74 * bins // 2)
    chunk, exact = sliced(x, bins, piece=777), spectra(x, bins)
    assert chunk.frames.tolist() == [64, 9]
    for found, frames in zip(chunk.cells, (exact[:, :64], exact[:, 64:]), strict=True):
        wanted = np.einsum("ifk,jfk->kij", frames, frames.conj())
        # What is taken out for DC and images is the difference.
        error = np.linalg.norm(found - wanted, axis=(1, 2)) / np.linalg.norm(wanted, axis=(1, 2))
        assert np.median(error) < 0.5 / np.sqrt(frames[0].size)
    power = (np.abs(exact[:, :64]) ** 2).sum(axis=0).reshape(8, 8, bins).sum(axis=1)
    assert np.median(np.abs(chunk.steps[0] / power.T - 1)) < 0.01


def test_every_instruction_set_and_layout_gives_the_same_cells(monkeypatch):
    pairs = np.random.default_rng(1).integers(-32768, 32768, (9000, 3, 2), np.int16).swapaxes(0, 1)
    floats = pairs.astype(np.float32, order="C").view(np.complex64)[..., 0]
    first = sliced(pairs, 256)
    assert first.clipped[0] == pytest.approx(np.mean(np.abs(pairs[:, :8320] * 1.0) >= 0x7F00))
    for name in isa.AVAILABLE:
        monkeypatch.setenv("PYH2AD_ISA", name)
        own = sliced(pairs, 256).cells
        # Some fuse a multiplication with its addition, and so round once less.
        assert np.abs(own - first.cells).max() < 1e-6 * np.abs(first.cells).max()
        for x in (np.ascontiguousarray(pairs), floats, floats.astype(np.complex128)):
            assert np.array_equal(sliced(x, 256).cells, own)


def test_the_independent_snapshots_are_those_of_the_window():
    window = np.sin(np.pi * np.arange(256) / 256) ** 2
    same, next_frame = np.fft.fft(window**2), np.fft.fft(window[:128] * window[128:], 256)
    squares = (np.abs(same) ** 2 + 2 * np.abs(next_frame) ** 2) / abs(same[0]) ** 2
    assert (1 / squares[0], 1 / squares.sum()) == pytest.approx((cells.ALONE, cells.AMONG))


def test_dc_and_images_are_taken_out_though_the_imbalance_changes_across_the_band():
    rng, count = np.random.default_rng(2), 65 * 128
    cycles = np.fft.fftfreq(count)
    bands = (np.abs(cycles - 0.1) < 0.02) | (np.abs(cycles - 0.4) < 0.02)
    signal = np.fft.ifft(gaussian(rng, count) * bands, norm="ortho") * 10 ** (55 / 20)
    x = np.exp(2j * np.pi * rng.random((4, 1))) * signal + gaussian(rng, 4, count)
    # I and Q differ in their gain and in their delay.
    image = 0.01 * (gaussian(rng, 4, 1) + 3 * gaussian(rng, 4, 1) * cycles)
    x += np.fft.ifft(np.fft.fft(x.conj()) * image) + 300 * gaussian(rng, 4, 1)
    quiet = bin_cycles(256, np.arange(256)) < 0.03
    noise = 64 * 3 / 8 * 4
    before = (np.abs(spectra(x, 256)) ** 2).sum(axis=(0, 1))[quiet]
    after = np.einsum("kii->k", sliced(x, 256).cells[0]).real[quiet]
    assert np.sort(before)[-15] > 10 * noise
    assert after.max() < 1.3 * noise
    assert np.einsum("kii->k", sliced(x, 256, keep_dc=True).cells[0]).real[127] > 1e5 * noise

"""What a radio's samples may need before an estimator sees them."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from pyh2ad.analysis import lines
from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.base.samples import Samples, as_complex, centred, cut, end_to_end
from pyh2ad.estimation.alignment import Alignment

# Half of the window is taper. Its leakage falls 18 dB an octave, and it keeps 76% of the snapshots.
_TAPER = 0.5
_LEAST_BINS = 4
# An estimator looks for DC only in blocks of at least this many snapshots.
_LEAST_JUDGED = 8

PROBE_SNAPSHOTS = 16384
LEAST_PROBE = 16
_PROBE_CHANNELS = 32
_PROBE_OTHERS = 7


def conjugated(samples: Samples) -> Samples:
    if samples.dtype.kind == "c":
        return np.conj(samples)
    mirrored = samples.copy("K")
    np.negative(np.maximum(samples[..., 1], -32767), out=mirrored[..., 1])
    return mirrored


def in_band(
    snapshots: int, centre: float, width: float
) -> np.ndarray[tuple[int], np.dtype[np.intp]]:
    """The FFT bins of a band, which is given in cycles a snapshot."""
    distance = (np.fft.fftfreq(snapshots) - centre + 0.5) % 1 - 0.5
    return np.flatnonzero(np.abs(distance) <= width / 2 * (1 + 1e-9))


def _mirror_onto_constant(row: Complexes) -> Complexes:
    """The unit normal of the Householder reflection that makes all of `row`'s entries equal."""
    # Of the two such reflections, this one has no cancellation.
    normal = row / np.linalg.norm(row) + np.exp(1j * np.angle(row.sum())) / np.sqrt(len(row))
    return np.asarray(normal / np.linalg.norm(normal))


class Band:
    """One transmitter's share of a block: the FFT bins in its band. Their covariance is that of the
    filtered samples, so they stand in for snapshots, and no filter's state crosses blocks.

    DC reaches the bins as the window's spectrum, in or out of the band. A reflection, which leaves
    the covariance as it is, turns that into a constant again, so an estimator knows it for DC."""

    def __init__(self, snapshots: int, centre: float, width: float) -> None:
        self.bins = in_band(snapshots, centre, width)
        if len(self.bins) < _LEAST_BINS:
            raise ValueError(
                f"a band of {width:.3g} of the sample rate is too narrow for blocks of {snapshots} "
                f"snapshots: use --snapshots {int(np.ceil(_LEAST_BINS / width))} or more"
            )
        edge = 1 - np.abs(2 * (np.arange(snapshots) + 0.5) / snapshots - 1)
        window = np.sin(np.pi / 2 * np.minimum(edge / _TAPER, 1)) ** 2
        energy = window @ window
        self.independent = float(energy**2 / (snapshots * (window**4).sum()))
        """The share of the bins that counts as independent, since the window blends neighbours."""
        self.hides_dc = len(self.bins) < _LEAST_JUDGED <= snapshots
        """It has too few bins for an estimator to look for DC in them."""
        self.width = len(self.bins) / snapshots
        rising = np.argsort((np.fft.fftfreq(snapshots)[self.bins] - centre + 0.5) % 1)
        self._about_centre = np.fft.ifftshift(rising)
        self._normal = _mirror_onto_constant(np.fft.fft(window)[self.bins])
        # The bins' mean power is then the power in the band.
        self._window = window * np.sqrt(len(self.bins) / (snapshots * energy))

    def __call__(
        self,
        samples: Samples,
        remove_dc: bool,
        alignment: Alignment | None = None,
        in_time: bool = False,
    ) -> Samples:
        from scipy.fft import fft, ifft

        values = as_complex(samples)
        window = self._window.astype(values.real.dtype)
        if remove_dc:
            # A plain mean would hold what leaks from strong signals outside the band.
            values = values - (values @ (window / window.sum()).astype(values.dtype))[..., None]
        spectra = fft(np.multiply(values, window, order="C"), overwrite_x=True)
        bins, normal = spectra.take(self.bins, axis=2), self._normal.astype(values.dtype)
        if alignment is not None and alignment.filters:
            cycles = np.fft.fftfreq(len(window))[self.bins]
            bins *= alignment.correction(cycles).astype(bins.dtype)
        if in_time:
            return np.asarray(ifft(bins[..., self._about_centre], norm="ortho"))
        bins -= (bins @ normal.conj())[..., None] * (2 * normal)
        return np.asarray(bins)


def by_look(probe: Samples, look: int) -> Iterator[Samples]:
    """Successive short blocks, cut again into those of each look."""
    run = end_to_end(as_complex(probe))
    length = min(probe.shape[2], look)
    for start in range(0, run.shape[1] - look + 1, look):
        yield cut(run[:, start : start + look // length * length], look // length)


def noise_bandwidth(probes: Sequence[Samples], centre: float = 0.0, width: float = 1.0) -> float:
    """The share of a band that the noise fills, from runs of short blocks: (ΣS)² / (N ΣS²) over its
    spectrum S. That is also the share of the snapshots that a covariance may count as independent.
    It is 1 unless the noise is clearly not white. Signals that are left in it do not count."""
    band = in_band(probes[0].shape[2], centre, width)
    # The bin at 0 Hz has lost its noise along with any DC.
    band = band[band != 0]
    parts = [part for part in map(_outputs, probes) if part is not None]
    if not parts:
        return 1.0
    outputs = np.hstack([part[: min(map(len, parts))] for part in parts])
    weakest = max(len(outputs) // 4, 1)
    share = _filled(np.abs(np.fft.fft(outputs[:weakest])) ** 2, band)
    if share == 1:
        return share
    spectra = lines.spectra_of(outputs[: weakest + _PROBE_OTHERS])
    powers = np.abs(spectra[:weakest]) ** 2
    others = (np.delete(spectra, index, axis=0) for index in range(weakest))
    excess = np.array([found.excess for found in map(lines.lines_in, spectra, others)])[:, None]
    if not excess.any():
        return share
    return _filled(powers * (1 - excess / (powers.mean(axis=1, keepdims=True) + 1e-300)), band)


def _filled(periodograms: Reals, band: NDArray[np.intp]) -> float:
    spectra = periodograms.reshape(-1, periodograms.shape[-1])[:, band]
    spectra = spectra[spectra.any(axis=1)]
    count, bins = spectra.shape
    if count < 2:
        return 1.0
    spectra /= spectra.mean(axis=1, keepdims=True)
    # Products of two different periodograms estimate S² without bias.
    pairs = count * (count - 1)
    roughness = float(np.mean(spectra.sum(axis=0) ** 2 - (spectra**2).sum(axis=0)) / pairs)
    if roughness < 1 + max(0.1, 10 / np.sqrt(pairs * bins)):
        return 1.0
    # Too high a share turns noise into signals. So allow for two standard errors, and 8% for the
    # probe's short blocks, which blur a filter's edges.
    return float(1 / roughness / (1.08 + 2 * np.sqrt(roughness / (count * bins))))


def _outputs(probe: Samples) -> Complexes | None:
    """Each eigenvector's blocks, from the weakest, which hold a source only if there are many."""
    length = probe.shape[2]
    probe = as_complex(probe)
    probe = probe[np.isfinite(probe).all(axis=(1, 2))].astype(np.complex128)
    # A block that is repeated would make its own chance spectrum look like a filter's.
    probe = probe[list({block.tobytes(): index for index, block in enumerate(probe)}.values())]
    runs = end_to_end(centred(probe))
    runs = runs[runs.any(axis=1)]
    # With too few snapshots a channel, the weakest eigenvectors would null the noise as well.
    runs = runs[: min(max(runs.shape[1] // 16, 8), _PROBE_CHANNELS)]
    if len(runs) < 2:
        return None
    runs = runs / np.abs(runs).max(axis=1, keepdims=True)
    powers, runs = lines.outputs(runs)
    # Below this there is only rounding, whose spectrum says nothing.
    if powers[0] < 1e-11 * powers[-1]:
        return None
    return np.asarray(runs.reshape(len(runs), -1, length))

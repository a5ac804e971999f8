"""Each channel's delay and passband, from a wide signal that they all hear."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.base.samples import staggered
from pyh2ad.estimation.alignment import Alignment, levelled
from pyh2ad.sensors.gains import Calibration
from pyh2ad.sensors.reading import WHOLE_BAND, Reading, Span, widened
from pyh2ad.sensors.sensor import Sensor

_PROBE_SNAPSHOTS, _PROBE_SAMPLES = 1 << 18, 1 << 21
_LEAST_SNAPSHOTS = 1024
_BINS = (64, 1024)
_KAISER_BETA, _LOBE_BINS, _RANGE = 14.0, 5, 1e-7
"""The window leaks under -100 dB beyond its lobe, so within 70 dB a tone fills only that."""
_WIDE_BINS = 24
"""More than two tones fill."""
_HEARD = 8.0
"""A squared coherence times its snapshots. Noise passes it in one bin of ten million."""
_MOST_COHERENCE = 0.999
_SIGNIFICANT = 4.0
_LEAST_DELAY = 0.002
"""In samples. It turns the band's ends by a third of a degree."""
_ECHOES = 0.02
"""Over the air, a delay of this many samples may be a weak echo's."""
_PASSBAND_POINTS, _MOST_ORDER, _LEAST_RIPPLE, _MOST_PASSBANDS = 65, 12, 0.01, 32


class Timing(NamedTuple):
    band: Span | None = None
    """Where gains that are measured from this signal hold; None for everywhere."""
    wide: bool = False
    """The signal showed the delays, even if there are none."""
    delays: Reals | None = None
    """Samples after channel 0."""
    passband: Complexes | None = None

    def alignment(self) -> Alignment | None:
        varying = self.delays if self.delays is not None else self.passband
        if varying is None:
            return None
        gains = np.ones(len(varying))
        return Alignment(Calibration(gains, delays=self.delays, passband=self.passband))

    def added_to(
        self, calibration: Calibration, reading: Reading, sample_rate: float | None
    ) -> Calibration:
        """Of gains that were measured after `alignment`, from samples that were read so."""
        if self.wide or not reading.selected:
            reading = replace(reading, band=self.band, selected=False)
        timed = self.delays is not None or self.passband is not None or reading.band is not None
        return replace(
            calibration,
            delays=self.delays,  # type: ignore[arg-type]  # the constructor takes arrays
            passband=self.passband,  # type: ignore[arg-type]
            sample_rate=sample_rate if timed else None,
            reading=None if reading == Reading() else reading,
        )


def source_timing(
    samples: Complexes, array: Sensor, direction: Reals | None, within: Span, crossing: float
) -> Timing:
    """Of a splitter's signal, or else of a wave from this direction, which has delays of its own
    that take `crossing` samples at most."""
    if direction is None:
        return measure_timing(samples)
    timing = measure_timing(samples, within, crossing + _ECHOES, passband=False)
    general = array.with_calibration(None)._as_array()
    if timing.delays is None or general is None or general.table or not crossing:
        return timing
    early = general._path_turns(direction.reshape(general.direction_shape)) * crossing / array.size
    if general.combiner is not None:
        early = general.combiner.averaged(early[:, None])[:, 0]
    return timing._replace(delays=timing.delays + early - early[0])


def probe_length(channels: int) -> int:
    """The snapshots that `measure_timing` uses."""
    return min(_PROBE_SNAPSHOTS, _PROBE_SAMPLES // channels)


def measure_timing(
    samples: Complexes, within: Span = WHOLE_BAND, tolerance: float = 0.0, passband: bool = True
) -> Timing:
    """From (channels, snapshots) in time. Delays are ignored if all lie within `tolerance`."""
    x = samples[:, : probe_length(len(samples))]
    if x.shape[1] < _LEAST_SNAPSHOTS or len(x) < 2 or not np.isfinite(x).all():
        return Timing()
    x = levelled(x)
    reference = int(np.argsort(samples[:, : x.shape[1]].var(axis=1))[len(x) // 2])
    whole = _whole_delays(x, reference)
    x = staggered(x[None], (whole - whole.min()).tolist())[0]
    cycles, spectra = _spectra(x)
    cross, weights = _against(spectra, reference, x.shape[1] / len(cycles))
    weights *= (within[0] <= cycles) & (cycles <= within[1])
    others = np.arange(len(x)) != reference
    heard = weights[others].any(axis=0)
    if not heard.any():
        return Timing()
    # Across the band's ends, a fraction of a sample turns the phase both ways.
    weights *= np.abs(cycles) < 0.5 - _LOBE_BINS / len(cycles)
    weights *= ~_lines(np.abs(cross))
    wide = np.count_nonzero(weights, axis=1) >= _WIDE_BINS
    if not wide[others].any():
        return Timing(_extent(cycles, np.abs(cross[others]).sum(axis=0) * heard))
    fractions, errors, residual = _slopes(cycles, cross, weights)
    band = widened((cycles[heard][0], cycles[heard][-1]))
    timing = Timing(None if band == WHOLE_BAND else band, wide=True)
    slack = np.maximum(_SIGNIFICANT * errors, _LEAST_DELAY)
    delays = np.where(wide & others, whole + fractions, 0.0)
    if (np.abs(delays - delays.round()) <= slack).all():
        delays = delays.round()
    if (np.abs(delays) > slack + tolerance).any():
        if not wide.all():
            raise ValueError(
                f"the channels have delays, but too little signal reaches channel {wide.argmin()} "
                "to measure its own: check the cables, and use a stronger source"
            )
        timing = timing._replace(delays=delays - delays[0])
    if passband and wide.all() and len(x) <= _MOST_PASSBANDS:
        logs = _log_levels(spectra, reference) + 1j * residual
        timing = timing._replace(passband=_passband(cycles, logs, weights[others].min(axis=0)))
    return timing


def _whole_delays(x: Complexes, reference: int) -> NDArray[np.intp]:
    """The peak of each cross-correlation, within a quarter of the samples; 0 if it has none."""
    from scipy.fft import fft, ifft, next_fast_len

    reach = x.shape[1] // 4
    spectra = fft(x * np.hanning(x.shape[1]).astype(np.float32), next_fast_len(x.shape[1] + reach))
    # A spectral line correlates at every lag, so none may stand above the rest.
    sizes = np.abs(spectra)
    spectra /= np.maximum(sizes, np.quantile(sizes, 0.98, axis=1, keepdims=True)) + 1e-30
    lags = np.arange(-reach, reach + 1)
    power = np.abs(ifft(spectra * spectra[reference].conj())[:, lags]) ** 2
    # Without a peak it is exponential, and passes 40 times its median once in 2⁴⁰.
    peaked = power.max(axis=1) > 40 * np.median(power, axis=1)
    return np.where(peaked, lags[power.argmax(axis=1)], 0)


def _spectra(x: Complexes) -> tuple[Reals, Complexes]:
    """Rising cycles a snapshot, and (bins, channels, frames) spectra."""
    from scipy.fft import fft

    bins = int(np.clip(2 ** int(np.log2(x.shape[1] / 200)), *_BINS))
    frames = np.lib.stride_tricks.sliding_window_view(x, bins, axis=1)[:, :: bins // 4]
    window = np.kaiser(bins, _KAISER_BETA) * (-1) ** np.arange(bins)
    spectra = fft(frames * window.astype(np.float32), overwrite_x=True)
    return np.arange(bins) / bins - 0.5, np.ascontiguousarray(spectra.transpose(2, 0, 1))


def _against(spectra: Complexes, reference: int, snapshots: float) -> tuple[Complexes, Reals]:
    """The (channels, bins) cross-spectra, and the inverse variance of their phases, which is 0
    where no signal is shared. Each bin has that many snapshots."""
    cross = (spectra @ spectra[:, reference, :, None].conj())[..., 0].T.astype(np.complex128)
    power = np.asarray(np.sum(np.abs(spectra) ** 2, axis=2), np.float64).T
    coherence = np.abs(cross) ** 2 / (power * power[reference] + 1e-150)
    heard = coherence * snapshots > _HEARD
    heard &= np.abs(cross) > _RANGE * np.abs(cross).max(axis=1, keepdims=True)
    coherence = np.minimum(coherence, _MOST_COHERENCE)
    return cross, heard * 2 * snapshots * coherence / (1 - coherence)


def _lines(sizes: Reals) -> NDArray[np.bool_]:
    """The bins that a spectral line rules, which all have its phase."""
    from scipy.ndimage import grey_opening

    return np.asarray(sizes > 3 * grey_opening(sizes, (1, 2 * _LOBE_BINS + 1), mode="wrap"))


def _extent(cycles: Reals, power: Reals) -> Span:
    """Of all but a hundredth of the power at each end."""
    low, high = np.searchsorted(np.cumsum(power) / power.sum(), [0.01, 0.99])
    half = 0.5 / len(cycles)
    return max(cycles[low] - half, -0.5), cycles[high] + half


def _slopes(cycles: Reals, cross: Complexes, weights: Reals) -> tuple[Reals, Reals, Reals]:
    """Each channel's delay and its standard error, from the line through its phases, and the
    phases that are left."""
    phasors = cross / (np.abs(cross) + 1e-150)
    steps = 8 * len(cycles)
    peaks = np.abs(np.fft.ifft(np.sqrt(weights) * phasors, steps)).argmax(axis=1)
    delays = np.fft.fftfreq(steps)[peaks] * len(cycles)
    trusted = np.sqrt(weights)
    for _ in range(8):
        turned = phasors * np.exp(2j * np.pi * np.outer(delays, cycles))
        residual = np.angle(turned * np.sum(trusted * turned, axis=1, keepdims=True).conj())
        trusted = _trusted(weights, residual)
        middles = trusted @ cycles / (trusted.sum(axis=1) + 1e-30)
        offsets = 2 * np.pi * (cycles - middles[:, None])
        information = np.sum(trusted * offsets**2, axis=1) + 1e-30
        delays = delays - np.sum(trusted * offsets * residual, axis=1) / information
    return delays, information**-0.5, residual


def _trusted(weights: Reals, misfit: Reals) -> Reals:
    """Less for a bin that another signal pulls further from the fit than noise and ripple do."""
    scale = 0.1 + 3 / np.sqrt(weights + 1e-30)
    return np.asarray(weights / (1 + (misfit / scale) ** 2) ** 2)


def _log_levels(spectra: Complexes, reference: int) -> Reals:
    """(channels, bins), over the reference's. From three channels on, their noise plays no part."""
    logs = np.log(np.abs(spectra @ spectra.conj().mT).astype(np.float64) + 1e-150)
    own, channels = logs.diagonal(axis1=1, axis2=2), spectra.shape[1]
    levels = (logs.sum(axis=2) - own) / (channels - 2) if channels > 2 else own / 2
    return np.asarray((levels - levels[:, [reference]]).T)


def _passband(cycles: Reals, logs: Complexes, weights: Reals) -> Complexes | None:
    """The polynomial through the responses' logarithms with the least BIC, unless it is flat.
    Beyond the signal it keeps its last value."""
    heard = weights > 0
    if np.count_nonzero(heard) < _WIDE_BINS:
        return None
    low, high = cycles[heard][[0, -1]]

    def terms(at: Reals, order: int) -> Reals:
        places = np.clip((2 * at - low - high) / (high - low), -1, 1)
        return np.asarray(np.polynomial.legendre.legvander(places, order))

    values, trusted = (logs - logs.mean(axis=0)).T, weights
    for _ in range(4):
        roots = np.sqrt(trusted)[:, None]
        basis, triangle = np.linalg.qr(roots * terms(cycles, _MOST_ORDER))
        parts = basis.T @ (roots * values)
        misfit = values - terms(cycles, _MOST_ORDER) @ np.linalg.solve(triangle, parts)
        trusted = _trusted(weights, np.abs(misfit).max(axis=1))
    energy = np.sum(np.abs(parts) ** 2, axis=1)
    order = int(np.argmax(np.cumsum(energy - 2 * len(logs) * np.log(heard.sum()))))
    if energy[1 : order + 1].sum() < _LEAST_RIPPLE**2 * len(logs) * weights.sum():
        return None
    series = np.linalg.solve(triangle[: order + 1, : order + 1], parts[: order + 1])
    table = (terms(np.linspace(-0.5, 0.5, _PASSBAND_POINTS), order) @ series).T
    return np.asarray(np.exp(table - table[:, [_PASSBAND_POINTS // 2]]))

"""A busy band in plain NumPy, as a ring of five RTL-SDRs would record it, and a scan's score."""

from dataclasses import dataclass, field

import numpy as np
from scipy import fft

from support.arrays import turn

RATE, CENTRE, RADIUS_M = 2.4e6, 433e6, 0.26
LIGHT = 299_792_458.0
RING = {"circle": 5, "radius_m": RADIUS_M}
KINDS = ("voice", "tone", "pulses", "chirp", "ofdm")
TONE_BAND = 2e3


@dataclass
class Transmitter:
    kind: str
    offset: float
    bandwidth: float
    snr_db: float
    """In one channel, against the noise in its own band."""
    azimuth: float
    spans: list = field(default_factory=list)
    """When it is on, in seconds; by default throughout."""


def ring_response(azimuth, offset):
    places = 2 * np.pi * np.arange(5) / 5
    turns = RADIUS_M * (CENTRE + offset) / LIGHT * np.cos(np.radians(azimuth) - places)
    return np.exp(2j * np.pi * turns)


def roll_off(hertz):
    """Flat over three quarters of the band, and 19 dB down at its ends."""
    return 1 / np.sqrt(1 + (hertz / (0.42 * RATE)) ** 25.0 * np.sign(hertz))


def gaussian(rng, *shape):
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0] * 0.5**0.5


def _voice(rng, count, rate, bandwidth):
    hertz = fft.rfftfreq(count, 1 / rate)
    audio = fft.irfft(gaussian(rng, len(hertz)) * ((hertz > 300) & (hertz < 3000)), count)
    syllables = 0.6 + 0.4 * np.sin(2 * np.pi * (4 * np.arange(count) / rate + rng.random()))
    deviation = np.tanh(0.5 * syllables * audio / audio.std()) * (bandwidth / 2 - 3000)
    return np.exp(2j * np.pi * np.cumsum(deviation) / rate)


def _ofdm(rng, count, rate, bandwidth):
    """QPSK on 64 carriers with a cyclic prefix, and no filter but the rate at which it is made."""
    size = round(64 * rate / bandwidth)
    carriers = np.zeros((count // size + 1, size), np.complex64)
    carriers[:, np.arange(-32, 32)] = 1j ** rng.integers(4, size=(len(carriers), 64))
    symbols = fft.ifft(carriers) * size / 8
    return np.hstack([symbols[:, -size // 8 :], symbols]).ravel()[:count]


def _baseband(rng, transmitter, count, rate):
    times, bandwidth = np.arange(count) / rate, transmitter.bandwidth
    if transmitter.kind == "chirp":
        # It sweeps up and flies back, from a thousand times a second to once.
        sweep = (times / 10 ** rng.uniform(-3, 0) + rng.random()) % 1 - 0.5
        wave = np.exp(2j * np.pi * np.cumsum(sweep) * bandwidth / rate)
    elif bandwidth <= TONE_BAND:
        wave = np.ones(count, np.complex64)
    else:
        wave = (_ofdm if transmitter.kind == "ofdm" else _voice)(rng, count, rate, bandwidth)
    if transmitter.spans:
        wave = wave * sum((times >= start) & (times < end) for start, end in transmitter.spans)
    return wave.astype(np.complex64)


def receive(rng, transmitters, seconds, response=ring_response, channels=5, noise=None):
    """(channels, snapshots), with unit noise in the passband. `noise` mixes the channels' noise.

    Each transmitter is made at a low rate and put into the band's spectrum, which is cheap."""
    count = fft.next_fast_len(round(seconds * RATE))
    spectra = gaussian(rng, channels, count)
    spectra = spectra if noise is None else noise.astype(np.complex64) @ spectra
    for transmitter in transmitters:
        wide = 4 * transmitter.bandwidth if transmitter.kind != "pulses" else RATE / 4
        own = min(fft.next_fast_len(round(max(wide, 1e5) / RATE * count)), count)
        wave = _baseband(rng, transmitter, own, own / count * RATE)
        spectrum = fft.fftshift(fft.fft(wave))
        power = 10 ** (transmitter.snr_db / 10) * transmitter.bandwidth / RATE
        first = round(transmitter.offset / RATE * count) + count // 2 - own // 2
        inside = slice(max(first, 0), min(first + own, count))
        weights = response(transmitter.azimuth, transmitter.offset) * (power * count) ** 0.5 / own
        part = spectrum[inside.start - first : inside.stop - first]
        spectra[:, inside] += weights.astype(np.complex64)[:, None] * part
    spectra *= roll_off((np.arange(count) / count - 0.5) * RATE).astype(np.float32)
    return fft.ifft(fft.ifftshift(spectra, axes=1), norm="ortho", overwrite_x=True)


def digitise(rng, samples, path):
    """With an image 35 dB down and DC in each channel, as interleaved unsigned bytes."""
    codes = np.empty((samples.shape[1], len(samples), 2), np.uint8)
    # The gain suits the loudest 5 ms, in which a few samples in a million clip.
    loudest = max(part.std() for part in np.array_split(samples[0].real, len(codes) // 12_000))
    gain = min(127 / 4.5 / loudest, 8)
    shared = rng.random() < 0.5  # one image for all channels looks like a wavefront
    turns = rng.random(1).repeat(len(samples)) if shared else rng.random(len(samples))
    for channel, row in enumerate(samples):
        image = np.complex64(10 ** (-35 / 20) * np.exp(2j * np.pi * turns[channel]))
        pairs = ((row + image * row.conj()) * np.float32(gain)).view(np.float32).reshape(-1, 2)
        pairs += (128 + rng.uniform(-4, 4, 2)).astype(np.float32)
        codes[:, channel] = pairs.clip(0, 255)
    codes.tofile(path)
    return path


def _random(rng, kind, seconds, snr_db=None):
    bandwidth = {
        "voice": rng.choice([11e3, 16e3]),
        "tone": TONE_BAND,
        "pulses": rng.choice([TONE_BAND, 11e3]),
        "chirp": rng.uniform(30e3, 150e3),
        "ofdm": rng.uniform(50e3, 250e3),
    }[kind]
    spans = []
    if kind == "pulses":
        starts = np.arange(rng.uniform(0, 0.2), seconds - 0.02, rng.uniform(0.2, 1))
        spans = [(start, start + 0.02) for start in starts]
    elif rng.random() < 0.4:
        start = rng.uniform(0, 0.6) * seconds
        spans = [(start, start + rng.uniform(0.2, 0.4) * seconds)]
    snr_db = rng.uniform(0, 45) if snr_db is None else snr_db
    return Transmitter(kind, 0.0, float(bandwidth), snr_db, rng.uniform(0, 360), spans)


def twelve(rng, seconds):
    """One is 25 kHz from another that is 40 dB stronger, and two share a channel."""
    weak = rng.uniform(0, 5)
    narrow, shared = rng.choice(KINDS[:3], 2), rng.choice(KINDS, 2)
    groups = [
        [_random(rng, "voice", seconds, weak + 40), _random(rng, narrow[0], seconds, weak)],
        [_random(rng, kind, seconds) for kind in (narrow[1], shared[0])],
        *([_random(rng, kind, seconds)] for kind in (*KINDS, *KINDS[:2], shared[1])),
    ]
    groups[0][1].offset = rng.choice([-25e3, 25e3])
    rng.shuffle(groups)
    widths = [max(t.bandwidth + 2 * abs(t.offset) for t in group) + 25e3 for group in groups]
    gaps = np.sort(rng.uniform(0, 0.85 * RATE - sum(widths), len(groups)))
    for group, width, end, gap in zip(groups, widths, np.cumsum(widths), gaps, strict=True):
        for transmitter in group:
            transmitter.offset += end - width / 2 + gap - 0.425 * RATE
    transmitters = [transmitter for group in groups for transmitter in group]
    # No two crystals agree. Two tones of one frequency would be one signal with an echo.
    for transmitter, error in zip(transmitters, rng.uniform(-1e-6, 1e-6, 12), strict=True):
        transmitter.offset += error * CENTRE
    return transmitters


@dataclass
class Score:
    missed: list
    """(transmitter, span)"""
    transmissions: int
    false: list
    """Rows with a bearing that is of no transmitter in their time and band, or with none."""
    pieces: list
    """For each transmission that is found, its rows."""


def _matches(row, transmitter, span):
    """For each of the row's bearings, whether it is this transmission's, within 2° or 4 std."""
    near = abs(row.offset - transmitter.offset) < (row.bandwidth + transmitter.bandwidth) / 2
    errors = turn(row.angles, transmitter.azimuth)
    return (errors < np.maximum(2, 4 * row.std)) & (
        near and row.start < span[1] and span[0] < row.end
    )


def score(rows, transmitters, seconds):
    truths = [(t, span) for t in transmitters for span in t.spans or [(0, seconds)]]
    table = [[_matches(row, *truth) for row in rows] for truth in truths]
    pieces = [sum(match.any() for match in line) for line in table]
    false = [
        row
        for index, row in enumerate(rows)
        if not row.count or not np.any([line[index] for line in table] or [[False]], axis=0).all()
    ]
    missed = [truth for truth, count in zip(truths, pieces, strict=True) if not count]
    return Score(missed, len(truths), false, [count for count in pieces if count])

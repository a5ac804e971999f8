"""Signs that bare samples are not what they are read as."""

from typing import Any

import numpy as np

from pyh2ad.base.checks import Complexes
from pyh2ad.base.samples import as_complex
from pyh2ad.recordings.samples import SampleSource

OPENING_BYTES = 1 << 16

_SIGNATURES = {
    b"\x5a\xb9\xf7\x2b": "iqf",
    b"\x93NUMPY": "npy",
    b"RIFF": "wav",
    b"\x89HDF": "hdf5",
    b"MATLAB": "mat",
}
# No receiver's floats lie on both sides of this and of its inverse. Integers' bits do.
_WILD = 2.0**50
_PROBE_SAMPLES = 1 << 16
_LEAST_PROBE = 8
_CHUNKS = 16
# In standard errors: what chance explains, what is surely there, and what is measured so finely
# that under 2% of directions would match it.
_CHANCE, _SURE, _SHARP = 4, 6, 100
# Of the power: taking out each channel's mean makes their steps differ by about this much.
_DRIFT = 0.004


def check_type(opening: bytes, component: np.dtype[Any]) -> None:
    for signature, format in _SIGNATURES.items():
        if opening.startswith(signature):
            raise ValueError(f"it starts with a header, so it is not raw: give --format {format}")
    if component.kind != "f":
        return
    sizes = np.abs(np.frombuffer(opening, component, len(opening) // component.itemsize))
    with np.errstate(invalid="ignore"):
        sizes = sizes[sizes != 0]
        extremes = min(np.sum(sizes < 1 / _WILD), np.sum(~(sizes < _WILD)))
    if extremes > len(sizes) / 10:
        raise ValueError(
            "read as floats, its samples are NaN or of wild sizes, as integers would be: give "
            "--datatype ci16 for UHD's files, or cu8 for rtl_sdr's"
        )


def check_interleaved(source: SampleSource, snapshots: int) -> None:
    """A file of channel after channel, read as interleaved, has successive samples of one antenna
    for its channels. Its last channel then leads to the next snapshot's first just as each leads
    to its neighbour. A signal would give a bearing that follows its frequency."""
    channels = source.channels
    if channels < 2 or snapshots < _LEAST_PROBE * channels:
        return
    most = _PROBE_SAMPLES // channels + _LEAST_PROBE
    run = _run(source, 0, min(snapshots, most))
    steps = (run[1:] * run[:-1].conj())[: -(channels - 1)].reshape(-1, channels).T
    # Where one channel ends and the next begins, the step is any.
    spread = steps.std(axis=0)
    steps = steps[:, spread <= 3 * np.median(spread)]
    step = steps.mean(axis=0)
    if any(_errors(one) < _SURE or _errors(one - step, _DRIFT) > _CHANCE for one in steps):
        return
    # An interleaved signal passes too, from a few directions: fewer, the stronger it is.
    power, second = abs(step.mean()), snapshots // channels
    half = min(second - 1, most // 2)
    if _is_one_tone(_run(source, second - half, 2 * half), power):
        return
    later = _run(source, second, half)[snapshots % channels :]
    repeats = abs(np.vdot(run[: len(later)], later)) > 0.75 * power * len(later)
    if repeats or _errors(step) > _SHARP:
        raise ValueError(
            "its channels look like successive samples of one antenna, as if it were stored "
            "channel after channel: give --channel-axis 0 if the whole file is, --frame-length N "
            "if each frame is, or --channel-axis 1 if it really is interleaved"
        )


def _run(source: SampleSource, start: int, snapshots: int) -> Complexes:
    """In the file's order, with no DC and a power of 1; or zeros."""
    x = as_complex(source.read(start, 1, snapshots))[0].T.astype(complex)
    if not np.isfinite(x).all() or not (x := x - x.mean(axis=0)).any():
        return np.zeros(x.size, complex)
    x /= np.abs(x).max()
    return np.asarray(x.ravel() / x.std())


def _errors(values: Complexes, least: float = 1e-9) -> float:
    """The standard errors between their mean and zero. One is at least `least`."""
    return float(abs(values.mean()) / max(values.std() / np.sqrt(len(values)), least))


def _is_one_tone(run: Complexes, power: float) -> bool:
    """An interleaved tone passes for successive samples from one direction in each frequency. But
    then its phase has no step in the middle, nor anywhere else."""
    padded = 4 * len(run)
    cycles = np.abs(np.fft.fft(run, padded)).argmax() / padded
    still = run * np.exp(-2j * np.pi * cycles * np.arange(len(run)))
    chunks = np.array([chunk.mean() for chunk in np.array_split(still, _CHUNKS)])
    if np.mean(np.abs(chunks) ** 2) < 0.8 * power:
        return False
    places = np.arange(_CHUNKS) - (_CHUNKS - 1) / 2
    terms = np.stack([np.ones(_CHUNKS), places, places > 0], axis=1)
    phases = np.unwrap(np.angle(chunks))
    fit = np.linalg.lstsq(terms, phases)[0]
    scatter = np.linalg.norm(phases - terms @ fit) / np.sqrt(_CHUNKS - 3)
    noise = np.sqrt(max(1 / power - 1, 1e-6) * _CHUNKS / (2 * len(run)))
    # Beside a slope, the step's standard error is about that of one chunk.
    return bool(scatter < 2 * noise + 0.02 and abs(fit[2]) < 3 * max(noise, scatter))

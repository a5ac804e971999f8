"""The forms that samples take in memory."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[Any]
"""Complex (blocks, channels, snapshots), or int16 with a last axis for I and Q."""


def as_complex(samples: Samples) -> Samples:
    if samples.dtype.kind == "c":
        return samples
    return _paired(samples).astype(np.float32).view(np.complex64)[..., 0]


def _paired(pairs: Samples) -> Samples:
    return pairs if pairs.strides[-1] == pairs.itemsize else np.ascontiguousarray(pairs)


def moved(samples: Samples, move: Callable[[NDArray[Any]], NDArray[Any]]) -> Samples:
    """`move` rearranges an array that has one element a sample. NumPy copies I and Q several times
    as fast as one word as it does along an axis of their own."""
    if samples.dtype.kind == "c":
        return move(samples)
    words = _paired(samples).view(f"u{2 * samples.itemsize}")[..., 0]
    return move(words)[..., None].view(samples.dtype)


def staggered(blocks: Samples, shifts: Sequence[int]) -> Samples:
    """With each channel begun that much later."""
    kept, rows = blocks.shape[2] - max(shifts), list(enumerate(shifts))
    return moved(blocks, lambda x: np.stack([x[:, k, at : at + kept] for k, at in rows], axis=1))


def centred(samples: Samples) -> Samples:
    """Complex, and less each row's mean. A constant leaves exactly nothing, however it rounds."""
    values = as_complex(samples)
    varying: Samples = np.subtract(values, values[..., :1], order="C")
    varying -= varying.mean(axis=-1, keepdims=True)
    return varying


def as_pairs(samples: Samples) -> Samples:
    """A view with a last axis for I and Q."""
    return samples[..., None].view(samples.real.dtype) if samples.dtype.kind == "c" else samples


def end_to_end(blocks: Samples) -> Samples:
    """As one run, which has no axis of blocks."""
    return blocks.swapaxes(0, 1).reshape(blocks.shape[1], -1, *blocks.shape[3:])


def cut(run: Samples, blocks: int) -> Samples:
    """The inverse of `end_to_end`."""
    return run.reshape(len(run), blocks, -1, *run.shape[2:]).swapaxes(0, 1)

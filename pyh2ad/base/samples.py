"""The forms that samples take in memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[Any]
"""Complex (blocks, channels, snapshots), or int16 with a last axis for I and Q."""


def as_complex(samples: Samples) -> Samples:
    if samples.dtype.kind == "c":
        return samples
    return samples.astype(np.float32, order="C").view(np.complex64)[..., 0]


def as_pairs(samples: Samples) -> Samples:
    """A view with a last axis for I and Q."""
    return samples[..., None].view(samples.real.dtype) if samples.dtype.kind == "c" else samples


def end_to_end(blocks: Samples) -> Samples:
    """As one run, which has no axis of blocks."""
    return blocks.swapaxes(0, 1).reshape(blocks.shape[1], -1, *blocks.shape[3:])


def cut(run: Samples, blocks: int) -> Samples:
    """The inverse of `end_to_end`."""
    return run.reshape(len(run), blocks, -1, *run.shape[2:]).swapaxes(0, 1)

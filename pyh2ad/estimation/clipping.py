"""The share of a block that is clipped, as the C core counts it."""

import numpy as np

from pyh2ad._abi import ffi, lib
from pyh2ad.base import isa
from pyh2ad.base.checks import Reals
from pyh2ad.base.samples import Samples, as_pairs

INT16_RAIL = 0x7F00
"""The largest sample of a left-justified 8-bit ADC, which every wider one reaches too."""
_TYPES = {
    "int16": lib.H2AD_INT16,
    "complex64": lib.H2AD_COMPLEX64,
    "complex128": lib.H2AD_COMPLEX128,
}


def right_justified_rail(samples: Samples) -> float | None:
    """That of a 12-bit or 14-bit ADC, such as a Pluto's, if the samples stop at both its ends."""
    pairs = as_pairs(samples)
    low, high = float(pairs.min()), float(pairs.max())
    return high if high in (2047, 8191) and low in (-high, -high - 1) else None


def clipped_shares(batch: Samples, full_scale: float | None) -> Reals:
    """One for each block. `full_scale` is as an `Estimator` takes it."""
    shares = np.zeros(len(batch))
    if not len(batch) or (full_scale is None and batch.dtype.kind == "c"):
        return shares
    rail, isa_code = full_scale or INT16_RAIL, isa.code()
    pairs = as_pairs(batch)
    # The order of the samples plays no part, so a block is read as it lies, as one channel.
    if pairs.strides[1] < pairs.strides[2]:
        pairs = pairs.swapaxes(1, 2)
    pairs = np.ascontiguousarray(pairs)
    block = ffi.new(
        "h2ad_block *",
        {"type": _TYPES[batch.dtype.name], "channels": 1, "snapshots": pairs[0].size // 2},
    )
    first = ffi.from_buffer(pairs)
    for index in range(len(batch)):
        block.samples = first + index * pairs[0].nbytes
        shares[index] = lib.h2ad_clipped_share(isa_code, block, rail)
    return shares

"""Runs of several files, mapped as the rows of one array, so that none of them is copied."""

import ctypes
import mmap
import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyh2ad.recordings.storage import Region

# Python's mmap takes no address, and so lacks this flag, which is the same on Linux and macOS.
_MAP_FIXED = 0x10
# Below this, a copy costs less than a map.
_LEAST_BYTES = 1 << 16


@cache
def _map() -> Any:
    function = ctypes.CDLL(None, use_errno=True).mmap
    function.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
    function.restype = ctypes.c_void_p
    return function


def mapped_rows(regions: Sequence[Region], size: int) -> NDArray[np.uint8] | None:
    """The first `size` bytes of each. None unless they begin at one place within their pages."""
    lead, *others = {region.offset % mmap.PAGESIZE for region in regions}
    if others or size < _LEAST_BYTES or os.name != "posix" or ctypes.sizeof(ctypes.c_long) < 8:
        return None
    stride = -(-(lead + size) // mmap.PAGESIZE) * mmap.PAGESIZE
    # The files replace this map's pages, and go when it does.
    space = mmap.mmap(-1, len(regions) * stride, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ)
    rows = np.frombuffer(space, np.uint8).reshape(len(regions), stride)
    flags = mmap.MAP_SHARED | _MAP_FIXED
    for row, region in zip(rows, regions, strict=True):
        with region.open() as stream:
            if os.fstat(stream.fileno()).st_size < region.offset + size:
                raise ValueError("the file was cut short while it was being read")
            place, where = row.ctypes.data, (stream.fileno(), region.offset - lead)
            if _map()(place, lead + size, mmap.PROT_READ, flags, *where) != place:
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return rows[:, lead : lead + size]

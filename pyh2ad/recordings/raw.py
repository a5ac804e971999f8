"""Files of bare I and Q, whose type the user or the extension states."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from pyh2ad.recordings.contents import Capture, Contents, Request, warn
from pyh2ad.recordings.samples import interleaved
from pyh2ad.recordings.storage import Region

_COMPONENTS = ("f64", "f32", "i32", "i16", "i8", "u32", "u16", "u8")
# What NumPy, GNU Radio, UHD and SoapySDR call SigMF's types.
_OTHER_NAMES = {
    "cf64": ("complex128", "fc64", "float64"),
    "cf32": ("complex64", "fc32", "float32", "cfile"),
    "ci32": ("int32", "cs32", "sc32"),
    "ci16": ("int16", "cs16", "sc16"),
    "ci8": ("int8", "cs8", "sc8"),
    "cu8": ("uint8",),
}
NAMES = {f"c{component}": f"c{component}" for component in _COMPONENTS} | {
    other: name for name, others in _OTHER_NAMES.items() for other in others
}


def component_type(datatype: str) -> np.dtype[Any]:
    """The type of I and of Q. It is little-endian unless the name ends in _be."""
    name, _, order = datatype.lower().partition("_")
    if re.fullmatch(r"r[fiu]\d+", name):
        raise ValueError(f"its samples are real-valued ({datatype}), so they carry no phase")
    if name not in NAMES or order not in ("", "le", "be"):
        known = ", ".join(f"c{component}" for component in _COMPONENTS)
        raise ValueError(f"unknown datatype {datatype!r}: use {known}, with _be if big-endian")
    kind, bits = NAMES[name][1], int(NAMES[name][2:])
    return np.dtype(f"{'>' if order == 'be' else '<'}{kind}{bits // 8}")


def read_raw(path: Path, request: Request) -> Contents:
    datatype = request.datatype or path.suffix[1:].lower()
    if request.datatype is None and datatype not in NAMES:
        raise ValueError("a raw file does not say its type: give --datatype, such as cf32 or ci16")
    if request.least_channels or request.channels is None:
        raise ValueError("a raw file does not say how many channels it has: give --file-channels")
    component = component_type(datatype)
    # Raw unsigned bytes come from an RTL-SDR, whose zero lies between two codes.
    half_step = component == np.uint8
    source, count, spare = interleaved(Region.whole(path), component, request.channels, half_step)
    shape = f"{request.channels} channels of {datatype}"
    if not count:
        raise ValueError(f"its {spare} bytes are less than one snapshot of {shape}")
    if spare:
        warn(f"{path} ends within a snapshot: it is cut short, or it is not {shape}")
    return Contents([Capture(source, 0, count)], f"raw {datatype}")

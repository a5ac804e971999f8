"""Files as other programs write them, made without pyh2ad's writers."""

import json
import struct

import h5py
import numpy as np

from pyh2ad import HybridArray, simulate
from support.blocks import pairs

ULA = HybridArray.ula(4)
ANGLE = 23.4
WAVELENGTH_AT_1_GHZ = 0.299792458


def block(snapshots=256, angle=ANGLE, snr_db=15, seed=1, array=ULA):
    """I and Q stay within ±1."""
    x = simulate(array, [angle], snr_db, snapshots, seed).astype(np.complex128)
    return 0.95 * x / np.abs(x).max()


def encoded(x, datatype):
    """(channels, snapshots) as SigMF's interleaved bytes."""
    kind, bits = datatype[1], int(datatype[2:].split("_")[0])
    values = pairs(x.T)
    if kind != "f":
        values = np.rint(values * 2.0 ** (bits - 1)) + (kind == "u") * 2.0 ** (bits - 1)
    return values.astype(f"{'>' if datatype.endswith('_be') else '<'}{kind}{bits // 8}").tobytes()


def sigmf(stem, x, datatype="cf32_le", captures=({},), **fields):
    """Keywords are global fields, with __ for the colon."""
    metadata = {
        "global": {"core:datatype": datatype, "core:version": "1.2.0", "core:num_channels": len(x)}
        | {key.replace("__", ":"): value for key, value in fields.items()},
        "captures": [{"core:sample_start": 0} | capture for capture in captures],
        "annotations": [],
    }
    stem.with_suffix(".sigmf-data").write_bytes(encoded(x, datatype))
    stem.with_suffix(".sigmf-meta").write_text(json.dumps(metadata))
    return stem.with_suffix(".sigmf-meta")


def kraken_frame(x, kind=0, synced=(1, 1), index=0, time_ms=0, frequency=433e6, rate=2.4e6, **more):
    """Packed field by field, as the radio's firmware declares its header."""
    layout = "II16sIIIQQQIQIIQIII32IIIII192II"
    rate, (channels, snapshots) = int(rate), x.shape
    header = struct.pack(
        layout,
        *(0x2BF7B95A, kind, b"kraken5", 0, channels, 0, int(frequency), 2_400_000, rate, snapshots),
        *(time_ms, index, index, 0, 3, 32, more.get("overdrive", 0), *[157] * 32),
        *(*synced, 6, more.get("noise_source", kind == 3), *[0] * 192, more.get("version", 7)),
    )
    assert len(header) == 1024
    return header + x.astype("<c8").tobytes()


def geometry(points):
    return {"spatial:element_geometry": [{"point": list(point)} for point in points]}


def along_y(*half_wavelengths):
    """A capture at 1 GHz."""
    points = [(0, y * WAVELENGTH_AT_1_GHZ / 2, 0) for y in half_wavelengths]
    return geometry(points) | {"core:frequency": 1e9}


def mat73(path, part="f8", **variables):
    """HDF5 behind MATLAB's 512-byte header, with axes reversed and complex numbers as records."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            stored = np.atleast_2d(value).T
            if np.iscomplexobj(stored):
                stored = np.rec.fromarrays(
                    [stored.real, stored.imag], dtype=[("real", part), ("imag", part)]
                )
            file.create_dataset(name, data=stored, compression="gzip")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path

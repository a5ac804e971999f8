"""MATLAB and HDF5 files. MATLAB's version 7.3 is HDF5, and is streamed; earlier ones are read
whole."""

import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyh2ad.recordings.contents import Contents, Request, damaged
from pyh2ad.recordings.storage import Region
from pyh2ad.recordings.variables import Variable, choose

_GREATEST_COMPRESSION = 1032
"""Of deflate, which both versions use."""
_MOST_CACHED = 1 << 30
_ADC_TYPES = ("int8", "uint8", "int16", "uint16")


def read_mat(path: Path, request: Request) -> Contents:
    import h5py

    classic = not h5py.is_hdf5(path)
    variables = _classic_variables(path, request) if classic else _hdf5_variables(path, True)
    return choose(variables, request, "MATLAB")


def read_hdf5(path: Path, request: Request) -> Contents:
    if Region(path, 0, 6).read() == b"MATLAB":
        return read_mat(path, request)
    return choose(_hdf5_variables(path, False), request, "HDF5")


def _check_size(name: str, shape: tuple[int, ...], path: Path) -> None:
    if math.prod(shape) > _GREATEST_COMPRESSION * path.stat().st_size:
        raise ValueError(f"{name!r} claims the shape {shape}, more than the file can hold")


def _listing(path: Path) -> list[tuple[str, tuple[int, ...], str]]:
    """Each variable's name, shape and class, less strings and objects, which have no shape."""
    from scipy.io.matlab import varmats_from_mat, whosmat

    with path.open("rb") as stream:
        with suppress(TypeError):
            return list(whosmat(stream))
        listed = []
        for _, alone in varmats_from_mat(stream):
            with suppress(TypeError):
                listed += whosmat(alone)
        return listed


def _classic_variables(path: Path, request: Request) -> dict[str, Variable]:
    from pymatreader import read_mat
    from scipy.io.matlab import MatReadError

    failures = (MatReadError, OSError, ValueError, TypeError, LookupError, NotImplementedError)
    with damaged("a MATLAB file", *failures), warnings.catch_warnings(action="ignore"):
        kinds = {}
        for name, shape, kind in _listing(path):
            if kind != "sparse" and not name.startswith("__"):
                _check_size(name, shape, path)
                kinds[name] = kind
        wanted = {name.partition(".")[0] for name in (request.variable or "").split(",")}
        values = read_mat(path, list(wanted if wanted <= kinds.keys() else kinds))
    return {
        name: Variable(_as_saved(array, kinds.get(name)), matlab=True)
        for name, array in _arrays(values)
    }


def _as_saved(array: NDArray[Any], kind: str | None) -> NDArray[Any]:
    """SciPy makes floats of complex integers, which would hide their clipping."""
    if kind not in _ADC_TYPES or array.dtype.kind != "c":
        return array
    return np.rec.fromarrays([array.real, array.imag], dtype=[("i", kind), ("q", kind)])


def _arrays(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _arrays(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray) and value.dtype.kind in "iufc":
            yield prefix + name, value


def _hdf5_variables(path: Path, matlab: bool) -> dict[str, Variable]:
    import h5py

    def datasets(file: Any) -> dict[str, Any]:
        items: dict[str, Any] = {}
        file.visititems(items.__setitem__)
        return {
            name: item
            for name, item in items.items()
            if isinstance(item, h5py.Dataset) and not name.startswith("#")
            # A file must not choose other files for its reader to open.
            if item.shape and not (item.dtype.hasobject or item.external or item.is_virtual)
        }

    variables = {}
    with damaged("a MATLAB file" if matlab else "an HDF5 file", OSError, RuntimeError, KeyError):
        with h5py.File(path, "r") as file:
            cache = max(map(_cache_bytes, datasets(file).values()), default=0)
        # The file stays open for as long as one of its datasets is in use.
        for name, item in datasets(h5py.File(path, "r", rdcc_nbytes=cache or None)).items():
            _check_size(name, item.shape, path)
            variables[name.replace("/", ".")] = Variable(item, matlab=matlab, reversed=matlab)
    return variables


def _cache_bytes(dataset: Any) -> int:
    """Enough for the compressed chunks across its longest axis. Otherwise every batch would unpack
    them again."""
    if not dataset.compression:
        return 0
    counts = -(-np.array(dataset.shape, float) // dataset.chunks)
    across = np.delete(counts, np.argmax(dataset.shape)).prod()
    return int(min(across * math.prod(dataset.chunks) * dataset.dtype.itemsize, _MOST_CACHED))

"""MATLAB files. Version 7.3 is HDF5, and is streamed; earlier ones are read whole."""

import math
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyh2ad.recordings.contents import Contents, Request, damaged
from pyh2ad.recordings.variables import Variable, choose

_GREATEST_COMPRESSION = 1032
"""Of deflate, which both versions use."""


def read_mat(path: Path, request: Request) -> Contents:
    import h5py

    variables = _hdf5_variables(path) if h5py.is_hdf5(path) else _classic_variables(path, request)
    return choose(variables, request, "MATLAB")


def _check_size(name: str, shape: tuple[int, ...], path: Path) -> None:
    if math.prod(shape) > _GREATEST_COMPRESSION * path.stat().st_size:
        raise ValueError(f"{name!r} claims the shape {shape}, more than the file can hold")


def _classic_variables(path: Path, request: Request) -> dict[str, Variable]:
    from pymatreader import read_mat, whosmat
    from scipy.io.matlab import MatReadError

    failures = (MatReadError, OSError, ValueError, TypeError, LookupError, NotImplementedError)
    with damaged("a MATLAB file", *failures), warnings.catch_warnings(action="ignore"):
        names = []
        for name, shape, kind in whosmat(path):
            if kind != "sparse":
                _check_size(name, shape, path)
                names.append(name)
        wanted = (request.variable or "").partition(".")[0]
        values = read_mat(path, [wanted] if wanted in names else names)
    return {name: Variable(array, matlab=True) for name, array in _arrays(values)}


def _arrays(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _arrays(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray) and value.dtype.kind in "iufc":
            yield prefix + name, value


def _hdf5_variables(path: Path) -> dict[str, Variable]:
    import h5py

    variables = {}

    def visit(name: str, item: object) -> None:
        if not isinstance(item, h5py.Dataset) or name.startswith("#") or item.dtype.hasobject:
            return
        # MATLAB never writes a dataset whose samples lie in other files.
        if item.shape and not item.external and not item.is_virtual:
            _check_size(name, item.shape, path)
            variables[name.replace("/", ".")] = Variable(item, matlab=True, reversed=True)

    with damaged("a MATLAB file", OSError, RuntimeError, KeyError):
        # The file stays open for as long as one of its datasets is in use.
        h5py.File(path, "r").visititems(visit)
    return variables

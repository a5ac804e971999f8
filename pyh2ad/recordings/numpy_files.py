"""NumPy's .npy and .npz files. Only their headers go through NumPy, so nothing is unpickled."""

import tokenize
import zipfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import IO

from numpy.lib import format as npy

from pyh2ad.recordings.contents import Contents, Request, damaged
from pyh2ad.recordings.storage import Mapped, Region, zip_member
from pyh2ad.recordings.variables import Variable, choose

# An encrypted member raises RuntimeError, and an unknown compression one of its subclasses.
ZIP_ERRORS = (zipfile.BadZipFile, RuntimeError)


def _variable(stream: IO[bytes], locate: Callable[[], Region], looks: int) -> Variable:
    with damaged("a .npy file", ValueError, SyntaxError, tokenize.TokenError):
        major, _ = npy.read_magic(stream)
        read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        shape, fortran, dtype = read_header(stream)
        if min(shape, default=0) < 0:
            raise ValueError(f"its shape is {shape}")
    if looks > 1 and not fortran and len(shape) == 5 - (dtype.kind == "c") and shape[1] == looks:
        shape = (shape[0] * looks, *shape[2:])
    header = stream.tell()
    return Variable(Mapped(cache(lambda: locate().trimmed(header)), shape, dtype, fortran))


def read_npy(path: Path, request: Request) -> Contents:
    with path.open("rb") as stream:
        return _variable(stream, partial(Region.whole, path), request.looks).contents(
            request, "NumPy"
        )


def read_npz(path: Path, request: Request) -> Contents:
    variables = {}
    with damaged("a .npz file", *ZIP_ERRORS), zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.filename.endswith(".npy"):
                with archive.open(member) as stream:
                    variable = _variable(stream, partial(zip_member, path, member), request.looks)
                variables[member.filename.removesuffix(".npy")] = variable
        return choose(variables, request, "NumPy archive")

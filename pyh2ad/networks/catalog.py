"""Model files: what each is for, whether it is whole, and which ones are shipped.

A model is an ONNX file whose metadata entry `pyh2ad` holds one line of JSON. The first key is the
SHA-256 of the whole file with that digest's digits set to zero.
"""

import hashlib
import json
import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pyh2ad import _core
from pyh2ad.base.files import PathLike
from pyh2ad.base.tables import check_version, naming
from pyh2ad.sensors.sensor import Sensor

VERSION = 1
"""Of the description, the features and the outputs; the manifest has the same one."""
FOLDER = Path(_core.__file__).with_name("models")

_MARK, _BLANK = b'{"pyh2ad_sha256": "', b"0" * 64


class Model(NamedTuple):
    path: Path
    data: bytes
    description: dict[str, Any]
    remedy: str
    """How to get a model that works."""


def _difference(trained: dict[str, Any], wanted: dict[str, Any]) -> str | None:
    for key in trained | wanted:
        theirs, ours = trained.get(key), wanted.get(key)
        if theirs is None or ours is None or not _same(np.ravel(theirs), np.ravel(ours)):
            if key == "phases_rad":
                return "other shifter phases"
            return f"{key.replace('_', ' ')} {theirs}, not {ours}"
    return None


def _same(first: np.ndarray[Any, Any], second: np.ndarray[Any, Any]) -> bool:
    return len(first) == len(second) and all(
        math.isclose(a, b, abs_tol=1e-6) for a, b in zip(first, second, strict=True)
    )


def train_command(array: Sensor, method: str, path: str = "model.onnx") -> str:
    return f"pyh2ad train {path} --method {method} {array._command_options()}"


def _remedy(array: Sensor, method: str) -> str:
    command = train_command(array, method)
    save = "write the array to array.toml with pyh2ad.save_array, " * ("array.toml" in command)
    return f"To train one, {save}run `{command}`, then pass it as --model (model= in Python)"


def describe(array: Sensor, method: str, **notes: Any) -> str:
    """The metadata for a model that is still to be sealed."""
    head = {"pyh2ad_sha256": _BLANK.decode(), "version": VERSION, "method": method}
    return json.dumps(head | {"array": array._network_fit()} | notes)


def seal(data: bytes) -> bytes:
    """Fill in the checksum of a serialised model."""
    digest = hashlib.sha256(data).hexdigest().encode()
    return data.replace(_MARK + _BLANK, _MARK + digest)


def _description(data: bytes) -> dict[str, Any]:
    before, mark, after = data.rpartition(_MARK)
    if not mark:
        raise ValueError("it is damaged, or not from pyh2ad train or pyh2ad.training.save_model")
    if hashlib.sha256(before + mark + _BLANK + after[64:]).hexdigest().encode() != after[:64]:
        raise ValueError("it is damaged, for its checksum is wrong")
    description: dict[str, Any] = json.JSONDecoder().raw_decode((mark + after).decode("latin-1"))[0]
    check_version(description["version"], VERSION)
    return description


def load(path: PathLike, array: Sensor, method: str) -> Model:
    return parse(Path(path).read_bytes(), path, array, method)


def parse(data: bytes, path: PathLike, array: Sensor, method: str) -> Model:
    """Refuse a model that is damaged, or is not for this array and method."""
    remedy = _remedy(array, method)
    try:
        description = _description(data)
        if description["method"] != method:
            raise ValueError(f"it is for {description['method']}, not {method}")
        if difference := _difference(description["array"], array._network_fit()):
            raise ValueError(f"it was trained for {difference}")
    except ValueError as error:
        raise ValueError(f"cannot use the model {path}: {error}. {remedy}") from None
    return Model(Path(path), data, description, remedy)


def read_manifest(path: PathLike) -> dict[str, dict[str, Any]]:
    """Each model's entry, by its file's name."""
    with naming(f"the manifest {path}"):
        match json.loads(Path(path).read_bytes()):
            case {"version": version, "models": dict(models)}:
                check_version(version, VERSION)
                return models
        raise ValueError('expected an object with "version" and "models"')


@cache
def manifest() -> dict[str, dict[str, Any]]:
    """The shipped models."""
    return read_manifest(FOLDER / "manifest.json")


def shipped(array: Sensor, method: str) -> Model:
    entries = {name: entry for name, entry in manifest().items() if entry["method"] == method}
    for name, entry in entries.items():
        if _difference(entry["array"], array._network_fit()) is None:
            return load(FOLDER / name, array, method)
    covered = "; ".join(
        ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in entry["array"].items())
        + ", zero phases" * bool(array.shifters)
        for entry in entries.values()
    )
    raise ValueError(
        f"no shipped {method} model fits this {array}: they are for {covered}. "
        f"{_remedy(array, method)}"
    )

"""Training the neural estimators, and bringing a network of one's own.

`train` needs the `train` extra, and `save_model` its onnx; the rest needs neither.
"""

import copy
import importlib.util
import json
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pyh2ad import networks
from pyh2ad.arrays import HybridArray
from pyh2ad.checks import positive_number, whole_number
from pyh2ad.files import PathLike, check_writable, replacing, write_text
from pyh2ad.networks import catalog
from pyh2ad.networks.session import Session
from pyh2ad.sensor import Sensor
from pyh2ad.training import line_examples, vector_examples
from pyh2ad.training.evaluation import evaluate
from pyh2ad.training.examples import Examples
from pyh2ad.vector import MAX_SOURCES, VectorSensor

if TYPE_CHECKING:
    import onnx

__all__ = [
    "Examples",
    "add_to_manifest",
    "draw_examples",
    "evaluate",
    "save_examples",
    "save_model",
    "train",
]

Report = Callable[[str, int, int, float], None]
"""Told a network's name, its epochs done and planned, and its best validation loss."""


def draw_examples(
    array: Sensor,
    method: str,
    count: int,
    seed: int | Sequence[int] = 0,
    sources: int | None = None,
) -> Examples:
    """Examples as `train` draws them. For a vector sensor, `sources=n` gives those of the network
    that locates n sources, and None those of the one that counts."""
    networks.halves(array, method)
    count, random = whole_number("count", count), np.random.default_rng(seed)
    if sources is not None:
        most = 1 if isinstance(array, HybridArray) else MAX_SOURCES
        sources = whole_number("sources", sources, most=most)
    array = array.with_calibration(None)
    if isinstance(array, HybridArray):
        draw = line_examples.scoring if method == "mbdnn" else line_examples.paper
        return draw(array, count, random)
    assert isinstance(array, VectorSensor)
    if sources is None:
        return vector_examples.counting(array, method, count, random)
    return vector_examples.locating(array, method, count, random, sources)


def save_examples(examples: Examples, path: PathLike, force: bool = False) -> None:
    """Write an .npz file with the fields of `examples`, and `version`."""
    with replacing(path, force) as temporary, temporary.open("wb") as file:
        np.savez(file, version=catalog.VERSION, **examples._asdict())


def save_model(
    model: "onnx.ModelProto",
    array: Sensor,
    method: str,
    path: PathLike,
    force: bool = False,
    **notes: Any,
) -> None:
    """Write a network with the inputs and outputs of docs/models.md as a file that `model=` takes.

    It is tried first, so a network of the wrong shape leaves no file. `notes` join its metadata.
    """
    native = networks.halves(array, method)
    model = copy.deepcopy(model)
    others = [entry for entry in model.metadata_props if entry.key != "pyh2ad"]
    del model.metadata_props[:]
    model.metadata_props.extend(others)
    model.metadata_props.add(key="pyh2ad", value=catalog.describe(array, method, **notes))
    data = catalog.seal(model.SerializeToString())
    Session(catalog.parse(data, path, array, method), native)
    with replacing(path, force) as temporary:
        temporary.write_bytes(data)


def train(
    array: Sensor,
    method: str,
    path: PathLike,
    *,
    seed: int = 0,
    effort: float = 1.0,
    threads: int = 1,
    checkpoints: PathLike | None = None,
    trials: int = 2000,
    force: bool = False,
    report: Report | None = None,
) -> dict[str, Any]:
    """Train, quantize, write `path`, and measure that file. Returns its entry for a manifest.

    Args:
        effort: Scales the number of training steps.
        threads: PyTorch's. A seed gives the same file again with the same threads, library
            versions and kind of processor.
        checkpoints: A folder to resume from, and to keep. By default one beside `path` is used,
            and removed at the end.
        trials: Fresh scenes for each figure of the evaluation.
    """
    path = check_writable(path, force)
    networks.halves(array, method)
    seed = whole_number("seed", seed, least=0)
    effort = positive_number("effort", effort, most=1000)
    threads = whole_number("threads", threads, most=1024)
    trials = whole_number("trials", trials, most=10**6)
    if not all(importlib.util.find_spec(name) for name in ("torch", "onnx")):
        raise ValueError(
            "training needs PyTorch and onnx: in pyh2ad's folder, pip install '.[train]'"
        )
    from pyh2ad.training.pipeline import train_networks

    folder = Path(f"{path}.checkpoints" if checkpoints is None else checkpoints)
    folder.mkdir(exist_ok=True)
    trained = train_networks(array, method, seed, effort, threads, folder, report)
    command = catalog.train_command(array, method, path.name)
    command += f" --seed {seed} --effort {effort!r} --threads {threads}"
    save_model(trained.quantized, array, method, path, force, command=command, seed=seed)
    with tempfile.TemporaryDirectory() as scratch:
        unquantized = Path(scratch, "float32.onnx")
        save_model(trained.unquantized, array, method, unquantized)
        before = evaluate(array, method, unquantized, trials, seed)
    if checkpoints is None:
        for file in trained.checkpoints:
            file.unlink()
        with suppress(OSError):  # it holds files that are not ours
            folder.rmdir()
    return {
        "method": method,
        "array": catalog.fit_of(array),
        "command": command,
        "seed": seed,
        "sha256": sha256(path.read_bytes()).hexdigest(),
        "trials": trials,
        "accuracy": evaluate(array, method, path, trials, seed),
        "accuracy_unquantized": before,
    }


def add_to_manifest(manifest: PathLike, name: str, entry: dict[str, Any]) -> None:
    """Set one model's entry, and keep the others."""
    models = catalog.read_manifest(manifest) if Path(manifest).exists() else {}
    table = {"version": catalog.VERSION, "models": dict(sorted((models | {name: entry}).items()))}
    write_text(manifest, json.dumps(table, indent=1) + "\n", force=True)

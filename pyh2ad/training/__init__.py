"""Training the neural estimators, and bringing a network of one's own.

`train` needs the `train` extra, and `save_model` its onnx; the rest needs neither.
"""

import copy
import json
import tempfile
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyh2ad import networks
from pyh2ad.base.checks import positive_number, require_extra, whole_number
from pyh2ad.base.files import PathLike, check_writable, replacing, write_text
from pyh2ad.networks import catalog
from pyh2ad.networks.runtime import LoadedModel
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.training.drawing import draw_examples, save_examples
from pyh2ad.training.evaluation import evaluate
from pyh2ad.training.examples import Examples

if TYPE_CHECKING:
    import onnx

    from pyh2ad.training.pipeline import Report

__all__ = [
    "Examples",
    "add_to_manifest",
    "draw_examples",
    "evaluate",
    "save_examples",
    "save_model",
    "train",
]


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
    LoadedModel(catalog.parse(data, path, array, method), native)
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
    report: "Report | None" = None,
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
    require_extra("train", "training", "torch", "onnx")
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
        "array": array._network_fit(),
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

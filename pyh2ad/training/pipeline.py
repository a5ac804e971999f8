"""From an array to its trained networks, as ONNX."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import onnx
import torch
from torch import nn

from pyh2ad import networks
from pyh2ad.base.files import claim_outputs
from pyh2ad.sensors.hybrid import HybridArray, require_line
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.training import dnn, mbdnn
from pyh2ad.training.drawing import draw_examples
from pyh2ad.training.examples import Examples
from pyh2ad.training.graph import Exportable, Rounded, quantize, to_onnx
from pyh2ad.training.loop import Progress, fit
from pyh2ad.training.recipe import Part

Report = Callable[[str, int, int, float], None]
"""Told a network's name, its epochs done and planned, and its best validation loss."""


class Trained(NamedTuple):
    quantized: onnx.ModelProto
    unquantized: onnx.ModelProto
    checkpoints: list[Path]


def parts(array: Sensor, method: str) -> list[Part]:
    native = networks.halves(array, method)
    if method in HybridArray.networks:
        line = require_line(array, method)
        return mbdnn.parts(line, native.outputs) if method == "mbdnn" else mbdnn.paper_parts(line)
    return dnn.parts(native.width) if method == "dnn" else dnn.paper_parts(native.width)


def fit_part(
    array: Sensor, method: str, part: Part, seed: int, checkpoint: Path, report: Report | None
) -> tuple[Exportable, dict[nn.Module, Rounded]]:
    """One trained network, and its weights in 8 bits. It depends on no other part."""
    own_seed = seed << 32 | zlib.crc32(part.name.encode())

    def draw(count: int, index: int) -> Examples:
        return draw_examples(array, method, count, (own_seed, index), part.sources)

    def tell(progress: Progress) -> None:
        if report is not None:
            planned = progress.epoch if progress.finished(part.schedule) else part.schedule.epochs
            report(part.name, progress.epoch, planned, progress.best_loss)

    purpose = f"{method} {array._network_fit()} channels={array.channels}"
    network = fit(
        part.build,
        draw,
        part.schedule,
        own_seed,
        checkpoint=checkpoint,
        purpose=purpose,
        report=tell,
    )
    assert isinstance(network, Exportable)
    return network, quantize(network, torch.from_numpy(draw(part.schedule.validation, 0).features))


def train_networks(
    array: Sensor,
    method: str,
    seed: int,
    effort: float,
    threads: int,
    folder: Path,
    report: Report | None,
) -> Trained:
    trained, planned = [], parts(array, method)
    checkpoints = [folder / f"{part.name}.pt" for part in planned]
    claim_outputs(checkpoints, force=True, update=True)
    rounded: dict[nn.Module, Rounded] = {}
    threads_before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        for part, checkpoint in zip(planned, checkpoints, strict=True):
            scaled = part._replace(schedule=part.schedule.scaled(effort))
            network, weights = fit_part(array, method, scaled, seed, checkpoint, report)
            trained.append(network)
            rounded |= weights
    finally:
        torch.set_num_threads(threads_before)
    width = networks.halves(array, method).width
    return Trained(to_onnx(trained, rounded, width), to_onnx(trained, {}, width), checkpoints)

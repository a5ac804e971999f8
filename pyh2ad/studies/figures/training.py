"""Trains the networks that only the figures use. It needs the `train` extra:

python -m pyh2ad.studies.figures.training FOLDER
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from pyh2ad import networks, training
from pyh2ad.base.files import replacing
from pyh2ad.sensors.hybrid import PAPER_ARRAY, HybridArray
from pyh2ad.studies.figures import hybrid, vector
from pyh2ad.training.dnn import PaperLocator
from pyh2ad.training.graph import Exportable, Graph, Plain, quantize, to_onnx
from pyh2ad.training.loop import Schedule, fit
from pyh2ad.training.mbdnn import paper_parts, relu_layers
from pyh2ad.training.vector_examples import by_elevation
from pyh2ad.vector import MAX_SOURCES

_SEED = 1


class PlainRegressor(Plain):
    """All the candidates into one stack of layers, each as wide as that of the paper's branches
    together."""

    def __init__(self, candidates: int) -> None:
        super().__init__(candidates)
        widths = 4 * candidates, 2 * candidates, candidates, (candidates + 1) // 2
        self.body.extend([*relu_layers(candidates, *widths), nn.Linear(widths[-1], 1)])

    def forward(self, features: Tensor) -> Tensor:
        return 90 * super().forward(features)

    def loss(self, features: Tensor, labels: Tensor) -> Tensor:
        return ((self.forward(features) - labels) / 90).square().mean()

    def export(self, graph: Graph, features: str) -> str:
        return graph.node("Mul", super().export(graph, features), graph.constant(90))


def _trained(
    build: Callable[[], Exportable],
    draw: Callable[[int, int], training.Examples],
    schedule: Schedule,
) -> onnx.ModelProto:
    network = fit(build, draw, schedule, _SEED)
    assert isinstance(network, Exportable)
    features = torch.from_numpy(draw(schedule.validation, 0).features)
    return to_onnx([network], quantize(network, features), features.shape[1])


def train_baseline(path: Path) -> None:
    """On the examples and the schedule of the paper's own network."""
    array, method = PAPER_ARRAY, "mbdnn-paper"
    model = _trained(
        partial(PlainRegressor, networks.halves(array, method).width),
        lambda count, index: training.draw_examples(array, method, count, (_SEED, index)),
        paper_parts(array)[0].schedule,
    )
    training.save_model(model, array, method, path)


def train_on_view(view: vector.View, path: Path) -> None:
    """The paper's five-source network, a quarter as wide, on fresh scenes in each epoch."""

    def draw(count: int, index: int) -> training.Examples:
        # Far from the seeds that anyone gives a figure, so that no test scene was trained on.
        scenes, r = vector.draw_scenes(count, MAX_SOURCES, vector.SNR_RANGE, view, 2**63 + index)
        return training.Examples(
            networks.features(vector.SENSOR, "dnn-paper", r, vector.SNAPSHOTS),
            by_elevation(scenes.angles).astype(np.float32),
            scenes.angles,
            scenes.snr_db,
            np.full(count, vector.SNAPSHOTS),
        )

    width = networks.halves(vector.SENSOR, "dnn-paper").width
    build = partial(PaperLocator, width, MAX_SOURCES, 128)
    model = _trained(build, draw, Schedule(10, 160_000, 256, 4e-3, "adam"))
    with replacing(path) as temporary:
        temporary.write_bytes(model.SerializeToString())


def main(folder: str) -> None:
    torch.set_num_threads(1)
    train_baseline(Path(folder, hybrid.BASELINE_MODEL))
    for method in hybrid.NETWORKS:
        path = Path(folder, hybrid.small_model(method))
        training.train(HybridArray(hybrid.SIZES[0], 16), method, path, seed=_SEED, trials=1)
    for name, view in vector.VIEWS.items():
        train_on_view(view, Path(folder, vector.view_model(name)))


if __name__ == "__main__":
    main(*sys.argv[1:])

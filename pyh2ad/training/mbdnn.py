"""The hybrid array's networks: one branch a group, and a shared head."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise

import torch
from torch import Tensor, nn

from pyh2ad.sensors.hybrid import HybridArray
from pyh2ad.training.graph import Exportable, Graph, Standardize
from pyh2ad.training.line_examples import BRANCH_COLUMNS, PAPER_EXAMPLES, SHARED_COLUMNS
from pyh2ad.training.loop import Schedule
from pyh2ad.training.recipe import Part


def relu_layers(*widths: int) -> nn.Sequential:
    layers = nn.Sequential()
    for inputs, outputs in pairwise(widths):
        layers.extend([nn.Linear(inputs, outputs), nn.ReLU()])
    return layers


class Branched(Exportable):
    """Each run of columns goes through its own branch, and the head reads them all."""

    def __init__(self, branches: Sequence[nn.Sequential], widths: Sequence[int], head: nn.Module):
        super().__init__()
        self.widths = list(widths)
        self.standardize = Standardize(sum(widths))
        self.branches = nn.ModuleList(branches)
        self.head = head

    def prepare(self, features: Tensor) -> None:
        self.standardize.prepare(features.view(-1, sum(self.widths)))

    def rows(self, rows: Tensor) -> Tensor:
        runs = self.standardize(rows).split(self.widths, 1)
        merged = torch.cat([f(run) for f, run in zip(self.branches, runs, strict=True)], 1)
        outputs: Tensor = self.head(merged)
        return outputs

    def export_rows(self, graph: Graph, rows: str) -> str:
        rows = graph.layer(self.standardize, rows)
        runs = [graph.columns(rows, *ends) for ends in pairwise(accumulate(self.widths, initial=0))]
        outputs = [graph.layer(f, run) for f, run in zip(self.branches, runs, strict=True)]
        return graph.layer(self.head, graph.node("Concat", *outputs, axis=1))


class Scorer(Branched):
    """One score for each candidate, from the same weights."""

    def __init__(self, groups: int, candidates: int) -> None:
        branches = [relu_layers(BRANCH_COLUMNS, 24, 12) for _ in range(groups)]
        head = relu_layers(12 * groups + SHARED_COLUMNS, 32).append(nn.Linear(32, 1))
        widths = [BRANCH_COLUMNS] * groups + [SHARED_COLUMNS]
        super().__init__([*branches, nn.Sequential()], widths, head)
        self.candidates = candidates

    def forward(self, features: Tensor) -> Tensor:
        return self.rows(features.view(-1, sum(self.widths))).view(-1, self.candidates)

    def loss(self, features: Tensor, labels: Tensor) -> Tensor:
        """The surprise at the truth, were a candidate drawn by its score. A block that has no
        candidate near the truth teaches nothing."""
        present = features.view(len(features), self.candidates, -1)[..., -1]
        shares = (self(features) + 1e4 * (present - 1)).log_softmax(1)
        surprise = -(shares + (labels + 1e-30).log()).logsumexp(1)
        return torch.mean(surprise * (labels.amax(1) > 0.1))

    def export(self, graph: Graph, features: str) -> str:
        scores = self.export_rows(graph, graph.reshape(features, -1, sum(self.widths)))
        return graph.reshape(scores, -1, self.candidates)


def parts(array: HybridArray, candidates: int) -> list[Part]:
    # An array with many candidates gets shorter epochs, whose features fit in memory.
    width = candidates * (array.groups * BRANCH_COLUMNS + SHARED_COLUMNS)
    batches = min(max(2**19 // width, 1), 128)
    schedule = Schedule(24 * 128 // batches, 128 * batches, 128, 4e-3, validation=32 * batches)
    return [Part("score", partial(Scorer, array.groups, candidates), schedule, 1)]


class PaperRegressor(Branched):
    """The paper's branches and shared layer give an angle a group, and its FusionNet one."""

    def __init__(self, widths: Sequence[int]) -> None:
        branches = [relu_layers(m, 4 * m, 2 * m, m) for m in widths]
        shared = math.ceil(sum(widths) / 2)
        head = relu_layers(sum(widths), shared).append(nn.Linear(shared, len(widths)))
        super().__init__(branches, widths, head)
        self.fusion = nn.Linear(len(widths), 1)

    def forward(self, features: Tensor) -> Tensor:
        angle: Tensor = 90 * self.fusion(self.rows(features))
        return angle

    def loss(self, features: Tensor, labels: Tensor) -> Tensor:
        """The paper's Eq. (94) plus Eq. (95), in units of 90 degrees."""
        each = self.rows(features)
        fused: Tensor = self.fusion(each)
        return (each - labels / 90).square().mean() + (fused - labels / 90).square().mean()

    def export(self, graph: Graph, features: str) -> str:
        fused = graph.linear(self.fusion, self.export_rows(graph, features))
        return graph.node("Mul", fused, graph.constant(90))


def paper_parts(array: HybridArray) -> list[Part]:
    widths = [math.ceil(2 * array.spacing * size) for size in array.subarray_sizes]
    schedule = Schedule(100, PAPER_EXAMPLES, 512, 3e-3, "adam", fresh=False)
    return [Part("regress", partial(PaperRegressor, widths), schedule, 1)]

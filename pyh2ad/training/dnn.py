"""The vector sensor's networks: one that counts, then one for each count."""

import math
from functools import partial
from itertools import permutations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pyh2ad.training.graph import Exportable, Graph, Plain, Standardize
from pyh2ad.training.loop import Schedule
from pyh2ad.training.recipe import Part
from pyh2ad.vector import MAX_SOURCES

_FRAME = 4
"""The last features, which say how the scene was turned. The networks have no use for them."""


class GatedBlock(nn.Module):
    """A residual step whose gate multiplies features, as the algebra of the problem does."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate, self.value, self.mix = (nn.Linear(width, width) for _ in range(3))

    def forward(self, state: Tensor) -> Tensor:
        normed = functional.layer_norm(state, state.shape[-1:])
        step: Tensor = self.mix(functional.silu(self.gate(normed)) * self.value(normed))
        return state + step

    def export(self, graph: Graph, state: str) -> str:
        ones = graph.constant(np.ones(self.mix.in_features))
        normed = graph.node("LayerNormalization", state, ones)
        gate = graph.linear(self.gate, normed)
        gate = graph.node("Mul", gate, graph.node("Sigmoid", gate))
        step = graph.node("Mul", gate, graph.linear(self.value, normed))
        return graph.node("Add", state, graph.linear(self.mix, step))


class Trunk(Exportable):
    def __init__(self, features: int, width: int, depth: int) -> None:
        super().__init__()
        self.used = features - _FRAME
        self.standardize = Standardize(self.used)
        self.blocks = [GatedBlock(width) for _ in range(depth)]
        self.body = nn.Sequential(self.standardize, nn.Linear(self.used, width), *self.blocks)

    def prepare(self, features: Tensor) -> None:
        self.standardize.prepare(features[:, : self.used])

    def state(self, features: Tensor) -> Tensor:
        state: Tensor = self.body(features[:, : self.used])
        return state

    def export_state(self, graph: Graph, features: str) -> str:
        state = graph.layer(self.body[:2], graph.columns(features, 0, self.used))
        for block in self.blocks:
            state = block.export(graph, state)
        return state


class Counter(Trunk):
    def __init__(self, features: int, width: int, depth: int) -> None:
        super().__init__(features, width, depth)
        self.scores = nn.Linear(width, MAX_SOURCES)

    def forward(self, features: Tensor) -> Tensor:
        scores: Tensor = self.scores(self.state(features))
        return scores

    def loss(self, features: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(self(features), labels - 1)

    def export(self, graph: Graph, features: str) -> str:
        return graph.linear(self.scores, self.export_state(graph, features))


class Locator(Trunk):
    """Proposes several sets of directions, and picks one.

    No continuous function lists an unordered set on a sphere, and near a twin scene the answer
    jumps. One output would have to pass through wrong directions there; a choice need not.
    """

    def __init__(self, features: int, width: int, depth: int, sources: int, sets: int) -> None:
        super().__init__(features, width, depth)
        self.sources, self.sets = sources, sets
        self.scores = nn.Linear(width, sets)
        self.vectors = nn.Linear(width, sets * sources * 3)
        self.log_errors = nn.Linear(width, sets * sources)
        self.orders = torch.tensor(list(permutations(range(sources))))
        self.pairings = functional.one_hot(self.orders, sources).flatten(1).float().T

    def _proposals(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        state = self.state(features)
        shape = -1, self.sets, self.sources
        vectors = self.vectors(state).view(*shape, 3)
        return self.scores(state), vectors, self.log_errors(state).view(shape)

    def forward(self, features: Tensor) -> Tensor:
        scores, vectors, log_errors = self._proposals(features)
        proposals = torch.cat([vectors, log_errors[..., None]], -1).flatten(2)
        return proposals[torch.arange(len(scores)), scores.argmax(1)]

    def loss(self, features: Tensor, labels: Tensor) -> Tensor:
        """The mean chord to the truth after optimal assignment, expected over the choice."""
        scores, vectors, log_errors = self._proposals(features)
        vectors = vectors * (vectors.square().sum(-1, keepdim=True) + 1e-12).rsqrt()
        errors = ((vectors - self._assigned(vectors, labels)).square().sum(-1) + 1e-7).sqrt()
        shares = scores.softmax(1)
        # Sets that are not chosen learn a little too, or one would take every scene.
        miss = ((shares + 0.1 / self.sets) * errors.mean(-1)).sum(1).mean()
        # Least where exp(log_errors) is the mean error; the clamp spares the trunk from outliers.
        ratio = (errors.detach().log() - log_errors).clamp(max=4).exp()
        surprise = (shares.detach() * (ratio + log_errors).mean(-1)).sum(1).mean()
        return miss + 0.1 * miss.detach() * surprise if self.training else miss

    @torch.no_grad()
    def _assigned(self, vectors: Tensor, labels: Tensor) -> Tensor:
        """The true direction that each proposed one stands for."""
        cosines = vectors.flatten(1, 2) @ labels.mT
        chords = (1 - cosines).clamp_min_(0).sqrt_().view(-1, self.sources**2)
        best = self.orders[(chords @ self.pairings).min(1).indices].view(len(labels), -1, 1)
        return labels.gather(1, best.expand(-1, -1, 3)).view_as(vectors)

    def export(self, graph: Graph, features: str) -> str:
        state = self.export_state(graph, features)
        shape = -1, self.sets, self.sources
        vectors = graph.reshape(graph.linear(self.vectors, state), *shape, 3)
        log_errors = graph.reshape(graph.linear(self.log_errors, state), *shape, 1)
        proposals = graph.node("Concat", vectors, log_errors, axis=3)
        if self.sets > 1:
            best = graph.node("ArgMax", graph.linear(self.scores, state), axis=1)
            proposals = graph.node("GatherND", proposals, best, batch_dims=1)
        return graph.node("Flatten", proposals)


def parts(features: int) -> list[Part]:
    """Most of the time goes to four and five sources, where it buys the most."""
    epoch = 65536
    # Epoch and share of the rate. The shipped five-source network was trained along these.
    corners = {102: 1.0, 160: 180 / 238, 166: 180 / 238 * 114 / 120, 370: 0.0}
    decay = tuple((done / 370, share) for done, share in corners.items())
    counter = Part("count", partial(Counter, features, 96, 3), Schedule(24, epoch, 512, 3e-3))
    locators = [
        (1, 48, 2, 1, Schedule(8, epoch, 512, 3e-3)),
        (2, 96, 3, 3, Schedule(24, epoch, 512, 3e-3)),
        (3, 128, 4, 4, Schedule(40, epoch, 512, 3e-3)),
        (4, 160, 4, 5, Schedule(80, epoch, 1024, 3e-3)),
        (5, 192, 5, 5, Schedule(370, epoch, 1024, 2.5e-3, decay=decay)),
    ]
    return [counter] + [
        Part(f"locate-{n}", partial(Locator, features, width, depth, n, sets), schedule, n)
        for n, width, depth, sets, schedule in locators
    ]


class PaperNetwork(Plain):
    """Fully connected, with batch normalisation and dropout."""

    def __init__(self, features: int, width: int, depth: int, outputs: int) -> None:
        super().__init__(features)
        for inputs in [features] + [width] * (depth - 1):
            self.body.extend([nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.ReLU()])
        self.body.extend([nn.Dropout(0.05), nn.Linear(width, outputs)])


class PaperCounter(PaperNetwork):
    def loss(self, features: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(self(features), labels - 1)


class PaperLocator(PaperNetwork):
    """Azimuth and elevation in degrees, for each source by rising elevation."""

    def __init__(self, features: int, sources: int, width: int = 512) -> None:
        super().__init__(features, width, 5, 2 * sources)
        self.centre = torch.tensor([180.0, 0.0] * sources)
        self.unit = torch.tensor([60.0, 30.0] * sources)

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features) * self.unit + self.centre

    def loss(self, features: Tensor, labels: Tensor) -> Tensor:
        """The squared distance between unit vectors."""
        azimuth, elevation = (self(features).view_as(labels) * (math.pi / 180)).unbind(-1)
        true_azimuth, true_elevation = (labels * (math.pi / 180)).unbind(-1)
        level = elevation.cos() * true_elevation.cos() * (azimuth - true_azimuth).cos()
        return torch.mean(2 - 2 * (level + elevation.sin() * true_elevation.sin()))

    def export(self, graph: Graph, features: str) -> str:
        scaled = graph.node("Mul", super().export(graph, features), graph.constant(self.unit))
        return graph.node("Add", scaled, graph.constant(self.centre))


def paper_parts(features: int) -> list[Part]:
    counter = partial(PaperCounter, features, 256, 3, MAX_SOURCES)
    locating = Schedule(24, 160_000, 256, 2e-3, "adam", fresh=False)
    return [Part("count", counter, Schedule(25, 160_000, 512, 3e-3, "adam"))] + [
        Part(f"locate-{n}", partial(PaperLocator, features, n), locating, n)
        for n in range(1, MAX_SOURCES + 1)
    ]

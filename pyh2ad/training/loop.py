"""The training loop: seeded, stopped early by a validation set, and resumable."""

import math
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pyh2ad.base.files import replacing
from pyh2ad.base.tables import check_version, naming
from pyh2ad.training.examples import Examples
from pyh2ad.training.soap import Soap

CHECKPOINT_VERSION = 1
_WARM_UP = 30


class Trainable(nn.Module):
    """What `fit` trains."""

    def prepare(self, features: Tensor) -> None:
        """See some features before training, to learn their scale."""

    def loss(self, features: Tensor, labels: Tensor) -> Tensor:
        raise NotImplementedError


@dataclass(frozen=True)
class Schedule:
    epochs: int
    examples: int
    """In each epoch."""
    batch: int
    learning_rate: float
    optimizer: str = "soap"
    """Or "adam"."""
    fresh: bool = True
    """Each epoch has new examples."""
    validation: int = 4096
    decay: tuple[tuple[float, float], ...] = ((0.3, 1.0), (1.0, 0.0))
    """The corners of the rate's fall: a share of the steps, and of `learning_rate`."""

    def scaled(self, effort: float) -> "Schedule":
        """With `effort` times the steps. A very short run shrinks its epochs as well."""
        epochs = max(round(self.epochs * effort), 2)
        share = min(self.epochs * effort / 2, 1)
        examples = max(round(self.examples * share), self.batch)
        validation = min(self.validation, examples)
        return replace(self, epochs=epochs, examples=examples, validation=validation)

    @property
    def patience(self) -> int:
        """Epochs without a better validation loss after which training stops."""
        return max(self.epochs // 3, 5)

    def rate(self, step: int) -> float:
        done = step / (self.epochs * (self.examples // self.batch))
        corners, shares = np.transpose(self.decay)
        share = float(np.interp(done, corners, shares))
        return self.learning_rate * min((step + 1) / _WARM_UP, share)


@dataclass
class Progress:
    epoch: int = 0
    """How many are done."""
    best_epoch: int = 0
    best_loss: float = math.inf
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    def finished(self, schedule: Schedule) -> bool:
        return self.epoch >= min(schedule.epochs, self.best_epoch + schedule.patience)


@contextmanager
def _seeded(seed: int, epoch: int) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(np.random.default_rng([seed, epoch]).integers(2**63)))
        yield


def fit(
    build: Callable[[], Trainable],
    draw: Callable[[int, int], Examples],
    schedule: Schedule,
    seed: int = 0,
    *,
    checkpoint: Path | None = None,
    purpose: str = "",
    report: Callable[[Progress], None] = lambda progress: None,
) -> Trainable:
    """Train a network, and return it with the weights that did best on the validation set.

    Args:
        build: Makes the untrained network.
        draw: `draw(count, index)` gives examples, always the same for one index. Index 0 is the
            validation set.
        checkpoint: Written after each epoch. If it exists, training resumes from it, and ends with
            the weights that an unbroken run would have.
        purpose: What else a checkpoint must share with this run.
        report: Called at the start and after each epoch.
    """
    validation = _tensors(draw(schedule.validation, 0))
    with _seeded(seed, 0):
        network = build()
    network.prepare(validation[0])
    optimizer = _optimizer(network, schedule)
    run = f"{purpose} seed={seed} {schedule} {network}"
    progress = Progress()
    if checkpoint is not None and checkpoint.exists():
        progress = _resume(checkpoint, run, network, optimizer)
    report(progress)
    examples = None
    while not progress.finished(schedule):
        if schedule.fresh or examples is None:
            examples = _tensors(draw(schedule.examples, 1 + progress.epoch * schedule.fresh))
        with _seeded(seed, progress.epoch + 1):
            _train_epoch(network, optimizer, schedule, examples, progress.epoch)
        _validate(network, validation, progress)
        if checkpoint is not None:
            _save(checkpoint, run, network, optimizer, progress)
        report(progress)
    network.load_state_dict(progress.best_weights)
    return network.eval()


def _tensors(examples: Examples) -> tuple[Tensor, Tensor]:
    return torch.from_numpy(examples.features), torch.from_numpy(examples.labels)


def _optimizer(network: Trainable, schedule: Schedule) -> torch.optim.Optimizer:
    if schedule.optimizer == "soap":
        return Soap(network.parameters(), schedule.learning_rate)
    return torch.optim.Adam(network.parameters(), schedule.learning_rate, fused=True)


def _train_epoch(
    network: Trainable,
    optimizer: torch.optim.Optimizer,
    schedule: Schedule,
    examples: tuple[Tensor, Tensor],
    epoch: int,
) -> None:
    network.train()
    steps = schedule.examples // schedule.batch
    order = torch.randperm(schedule.examples)[: steps * schedule.batch].view(steps, -1)
    for step, chosen in enumerate(order, epoch * steps):
        optimizer.param_groups[0]["lr"] = schedule.rate(step)
        optimizer.zero_grad()
        torch.autograd.backward(network.loss(*(part.index_select(0, chosen) for part in examples)))
        optimizer.step()


@torch.no_grad()
def _validate(network: Trainable, validation: tuple[Tensor, Tensor], progress: Progress) -> None:
    loss = float(network.eval().loss(*validation))
    progress.epoch += 1
    if not math.isfinite(loss):
        raise ValueError(f"training diverged in epoch {progress.epoch}: try another seed")
    if loss < progress.best_loss:
        progress.best_epoch, progress.best_loss = progress.epoch, loss
        progress.best_weights = deepcopy(network.state_dict())


def _save(
    path: Path, run: str, network: Trainable, optimizer: torch.optim.Optimizer, progress: Progress
) -> None:
    state = {
        "version": CHECKPOINT_VERSION,
        "run": run,
        "network": network.state_dict(),
        "optimizer": optimizer.state_dict(),
        "progress": vars(progress),
    }
    with replacing(path, force=True) as temporary, temporary.open("wb") as file:
        torch.save(state, file)


def _resume(path: Path, run: str, network: Trainable, optimizer: torch.optim.Optimizer) -> Progress:
    with naming(path):
        try:
            state: dict[str, Any] = torch.load(path, weights_only=True)
            version = state["version"]
        except (RuntimeError, OSError, EOFError, LookupError, pickle.UnpicklingError) as error:
            raise ValueError("this checkpoint is damaged: delete it to start again") from error
        check_version(version, CHECKPOINT_VERSION)
        if state["run"] != run:
            raise ValueError(
                "this checkpoint is of a run with another array, method, seed or effort: repeat "
                "that run's command, or delete the checkpoint"
            )
    network.load_state_dict(state["network"])
    optimizer.load_state_dict(state["optimizer"])
    return Progress(**state["progress"])

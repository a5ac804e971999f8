"""SOAP: Adam in the eigenbasis of Shampoo's preconditioner (Vyas and others, 2024)."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _SMOOTHING, _STATISTICS_DECAY, _WEIGHT_DECAY = 0.95, 0.99, 0.97, 0.01
_REFRESH = 40
"""Steps between eigendecompositions, which would otherwise cost more than the network."""


class Soap(torch.optim.Optimizer):
    """Matrices get the rotated update, and every other parameter plain Adam."""

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                _update(parameter, self.state[parameter], group["lr"])


def _update(parameter: Tensor, state: dict[str, Any], rate: float) -> None:
    gradient = parameter.grad
    if gradient is None:
        return
    if not state:
        state.update(step=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
    step = state["step"] = state["step"] + 1
    if parameter.ndim == 2:
        _follow_basis(gradient, state)
        gradient = state["left"].T @ gradient @ state["right"]
    state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    state["square"].mul_(_SMOOTHING).addcmul_(gradient, gradient, value=1 - _SMOOTHING)
    move = state["mean"] / state["square"].sqrt().add_(1e-12)
    size = -rate * math.sqrt(1 - _SMOOTHING**step) / (1 - _MOMENTUM**step)
    if parameter.ndim == 2:
        kept = 1 - rate * _WEIGHT_DECAY
        parameter.addmm_(state["left"] @ move, state["right"].T, alpha=size, beta=kept)
    else:
        parameter.add_(move, alpha=size)


def _follow_basis(gradient: Tensor, state: dict[str, Any]) -> None:
    step = state["step"]
    if step == 1:
        rows, columns = gradient.shape
        state.update(rows=torch.zeros(rows, rows), columns=torch.zeros(columns, columns))
        state.update(left=torch.eye(rows), right=torch.eye(columns))
    if step % 2 or step < 20:
        state["rows"].addmm_(gradient, gradient.T, beta=_STATISTICS_DECAY)
        state["columns"].addmm_(gradient.T, gradient, beta=_STATISTICS_DECAY)
    if step in (1, 5, 10, 20) or step % _REFRESH == 0:
        mean = state["left"] @ state["mean"] @ state["right"].T
        state.update(left=_eigenvectors(state["rows"]), right=_eigenvectors(state["columns"]))
        state["mean"] = state["left"].T @ mean @ state["right"]


def _eigenvectors(statistics: Tensor) -> Tensor:
    # Dead units give many zero rows, on which LAPACK may fail to converge in single precision.
    vectors: Tensor = torch.linalg.eigh(statistics.double()).eigenvectors
    return vectors.float()

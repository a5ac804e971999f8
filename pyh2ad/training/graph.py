"""Writing a trained network as an ONNX graph, with its weights rounded to 8 bits."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from pyh2ad.training.loop import Trainable

_OPSET, _IR_VERSION = 17, 8


class Rounded(NamedTuple):
    levels: NDArray[np.int8]
    """(outputs, inputs)"""
    scale: NDArray[np.float32]
    """One for each output."""


class Exportable(Trainable):
    def export(self, graph: "Graph", features: str) -> str:
        """Add the nodes that compute `forward`, and return the name of their output."""
        raise NotImplementedError


class Standardize(nn.Module):
    """Zero mean and unit variance for each feature."""

    mean: Tensor
    gain: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("gain", torch.ones(width))

    def prepare(self, features: Tensor) -> None:
        self.mean, self.gain = features.mean(0), 1 / (features.std(0) + 1e-3)

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) * self.gain


class Plain(Exportable):
    """One stack of layers, which a subclass adds to `body`."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.standardize = Standardize(features)
        self.body = nn.Sequential(self.standardize)

    def prepare(self, features: Tensor) -> None:
        self.standardize.prepare(features)

    def forward(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.body(features)
        return outputs

    def export(self, graph: "Graph", features: str) -> str:
        return graph.layer(self.body, features)


@torch.no_grad()
def quantize(network: nn.Module, features: Tensor) -> dict[nn.Module, Rounded]:
    """Round every linear layer's weights, for inputs like those that `features` give it."""
    rounded: dict[nn.Module, Rounded] = {}

    def round_layer(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        assert isinstance(layer, nn.Linear)
        rounded[layer] = _round(layer.weight.double(), inputs[0].double())

    layers = [layer for layer in network.modules() if isinstance(layer, nn.Linear)]
    hooks = [layer.register_forward_pre_hook(round_layer) for layer in layers]
    network(features)
    for hook in hooks:
        hook.remove()
    return rounded


def _round(weight: Tensor, inputs: Tensor) -> Rounded:
    """GPTQ (Frantar and others, 2022): the columns not yet rounded absorb each column's error."""
    scale = (weight.abs().amax(1) / 127).clamp_min(1e-20).float()
    moments = inputs.T @ inputs
    moments += (1e-4 * moments.diagonal().mean() + 1e-20) * torch.eye(len(moments))
    spread = torch.linalg.cholesky(torch.linalg.inv(moments), upper=True).numpy()
    columns = (weight / scale[:, None]).T.numpy().copy()
    errors = np.zeros_like(columns)
    for k, column in enumerate(columns):
        wanted = column - spread[:k, k] @ errors[:k]
        column[:] = np.clip(np.rint(wanted), -127, 127)
        errors[k] = (wanted - column) / spread[k, k]
    return Rounded(columns.T.astype(np.int8), scale.numpy())


class Graph:
    """Nodes, in order. Linear layers that are not in `rounded` keep their float32 weights."""

    def __init__(self, name: str, rounded: Mapping[nn.Module, Rounded]) -> None:
        self.name, self.rounded = name, rounded
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{self.name}/{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, values: Tensor | ArrayLike, dtype: type = np.float32) -> str:
        array: NDArray[Any] = np.asarray(
            values.detach().numpy() if isinstance(values, Tensor) else values, dtype
        )
        name = f"{self.name}/constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def reshape(self, x: str, *shape: int) -> str:
        return self.node("Reshape", x, self.constant(shape, np.int64))

    def columns(self, x: str, start: int, stop: int) -> str:
        return self.node("Slice", x, *(self.constant([n], np.int64) for n in (start, stop, 1)))

    def linear(self, layer: nn.Linear, x: str) -> str:
        if layer in self.rounded:
            levels, scale = self.rounded[layer]
            stored = self.constant(levels, np.int8), self.constant(scale)
            weight = self.node("DequantizeLinear", *stored, axis=0)
        else:
            weight = self.constant(layer.weight)
        return self.node("Gemm", x, weight, self.constant(layer.bias), transB=1)

    def layer(self, layer: nn.Module, x: str) -> str:
        """One of the plain layers, or a sequence of them."""
        match layer:
            case nn.Sequential():
                for inner in layer:
                    x = self.layer(inner, x)
                return x
            case nn.Linear():
                return self.linear(layer, x)
            case nn.ReLU():
                return self.node("Relu", x)
            case nn.Dropout():
                return x
            case Standardize():
                centred = self.node("Sub", x, self.constant(layer.mean))
                return self.node("Mul", centred, self.constant(layer.gain))
            case nn.BatchNorm1d():
                names = ("weight", "bias", "running_mean", "running_var")
                stored = [self.constant(getattr(layer, name)) for name in names]
                return self.node("BatchNormalization", x, *stored, epsilon=layer.eps)
        raise TypeError(f"cannot export a {type(layer).__name__}")

    def proto(self, output: str, *inputs: onnx.ValueInfoProto) -> onnx.GraphProto:
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["blocks", None])]
        return helper.make_graph(self.nodes, self.name, inputs, outputs, self.constants)


def to_onnx(
    networks: Sequence[Exportable], rounded: Mapping[nn.Module, Rounded], width: int
) -> onnx.ModelProto:
    """One network, or several, of which the input `sources` picks one by its index."""
    inputs = [helper.make_tensor_value_info("features", TensorProto.FLOAT, ["blocks", width])]
    if len(networks) > 1:
        inputs.append(helper.make_tensor_value_info("sources", TensorProto.INT64, []))
    # Each `If` takes microseconds, which matter most to the quickest network: that for one source.
    ordered = sorted(enumerate(networks), key=lambda numbered: numbered[0] != 1)
    graph, output = _choice(ordered, rounded)
    graph.nodes.append(helper.make_node("Identity", [output], ["outputs"]))
    return helper.make_model(
        graph.proto("outputs", *inputs),
        producer_name="pyh2ad",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET)],
    )


def _choice(
    networks: Sequence[tuple[int, Exportable]], rounded: Mapping[nn.Module, Rounded]
) -> tuple[Graph, str]:
    """A chain of `If` nodes, so that a call runs only the network that it asks for."""
    (index, network), *others = networks
    graph = Graph(f"{'from' if others else 'network'}{index}", rounded)
    if not others:
        return graph, network.export(graph, "features")
    then, otherwise = (Graph.proto(*_choice(some, rounded)) for some in (networks[:1], others))
    asked = graph.node("Equal", "sources", graph.constant(index, np.int64))
    return graph, graph.node("If", asked, then_branch=then, else_branch=otherwise)

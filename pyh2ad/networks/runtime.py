"""A model in onnxruntime."""

import os
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyh2ad import _networks
from pyh2ad.networks.catalog import Model
from pyh2ad.sensors.vector import MAX_SOURCES

Floats = NDArray[np.float32]
Answer = tuple[Floats, NDArray[np.intp] | None]
"""The outputs for each block, and how many sources each has if they were counted."""

_OUTPUTS = ["outputs"]
_SOURCES = [np.array(n, np.int64) for n in range(MAX_SOURCES + 1)]
_COUNT = 0


@lru_cache(maxsize=8)
def start(data: bytes) -> Any:
    """An `InferenceSession` on the calling thread, with no telemetry."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at the import
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # errors arrive as exceptions
    # Expand the 8-bit weights once, now, and not on every call.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    return onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])


class LoadedModel:
    """A model whose inputs and outputs have been seen to fit the C core's."""

    def __init__(self, model: Model, native: _networks.Network) -> None:
        self._width = native.outputs
        self._counts = model.description["method"].startswith("dnn")
        try:
            self._run = start(model.data).run
            self._try(np.zeros((2, native.width), np.float32))
        except Exception as error:  # onnxruntime's own have no narrower base
            raise ValueError(
                f"cannot use the model {model.path}: {str(error).rstrip('. ')}. {model.remedy}"
            ) from error

    def _try(self, features: Floats) -> None:
        for sources in range(MAX_SOURCES + 1) if self._counts else [1]:
            shape = self._outputs(features, sources).shape
            wanted = len(features), MAX_SOURCES if sources == _COUNT else sources * self._width
            if shape != wanted:
                raise ValueError(f"its outputs have shape {shape}, not {wanted}")

    def _outputs(self, features: Floats, sources: int) -> Floats:
        inputs: dict[str, Any] = {"features": features}
        if self._counts:
            inputs["sources"] = _SOURCES[sources]
        outputs: Floats = self._run(_OUTPUTS, inputs)[0]
        return outputs

    def inference(self, sources: int) -> Callable[[Floats], Answer]:
        """The function that the C core's halves call; `sources` 0 counts them."""
        if self._counts and sources == _COUNT:
            return self._count_and_locate
        return lambda features: (self._outputs(features, sources), None)

    def _count_and_locate(self, features: Floats) -> Answer:
        counts = self._outputs(features, _COUNT).argmax(1) + 1
        seen = set(counts.tolist())
        if len(seen) == 1:
            return self._outputs(features, *seen), counts
        outputs = np.zeros((len(features), MAX_SOURCES * self._width), np.float32)
        for count in seen:
            chosen = counts == count
            outputs[chosen, : count * self._width] = self._outputs(features[chosen], count)
        return outputs, counts

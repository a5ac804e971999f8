"""The neural estimators: features from the C core, an ONNX model, and the C core again."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyh2ad import _core, _networks
from pyh2ad.base.checks import Reals, real_array
from pyh2ad.base.files import PathLike
from pyh2ad.base.options import host_options
from pyh2ad.networks import catalog
from pyh2ad.networks.runtime import LoadedModel
from pyh2ad.sensors.sensor import Sensor, require_sensor


class NetworkEngine:
    def __init__(self, native: _networks.Network, model: LoadedModel, sources: int) -> None:
        infer = model.inference(sources)
        self.estimate = partial(native.estimate, infer)
        self.from_covariance = partial(native.from_covariance, infer)

    def spectrum(self, x: ArrayLike, angles: Reals, /) -> Reals:
        raise ValueError("this method has no spectrum")


def plan(
    array: Sensor, method: str, options: _core.Options, threads: int, model: PathLike | None
) -> NetworkEngine:
    """Run `method` with the model in that file, or else with the one shipped for this array."""
    native = _networks.Network(array._native, options, method, threads)
    found = catalog.shipped(array, method) if model is None else catalog.load(model, array, method)
    return NetworkEngine(native, LoadedModel(found, native), options.sources)


def halves(array: Sensor, method: str) -> _networks.Network:
    """The C core's part of `method`, with default options."""
    known = require_sensor(array).networks
    if method not in known:
        raise ValueError(f"this array's networks are {' and '.join(known)}, not {method!r}")
    return _networks.Network(array._native, host_options(), method, 1)


def features(
    array: Sensor, method: str, covariances: ArrayLike, snapshots: ArrayLike
) -> NDArray[np.float32]:
    """What the network of `method` is given for each of (blocks, channels, channels) covariances,
    over one number of snapshots or one a block."""
    counts = real_array("snapshots", snapshots)
    if (counts < 1).any():
        raise ValueError("snapshots must be at least 1")
    if counts.ndim == 0:
        counts = np.full(np.shape(covariances)[:-2], counts)
    return halves(array, method).features(covariances, counts)

"""The examples for any array and method."""

from collections.abc import Sequence

import numpy as np

from pyh2ad import networks
from pyh2ad.base.checks import whole_number
from pyh2ad.base.files import PathLike, replacing
from pyh2ad.networks import catalog
from pyh2ad.sensors.hybrid import HybridArray, require_line
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.training import line_examples, vector_examples
from pyh2ad.training.examples import Examples


def draw_examples(
    array: Sensor,
    method: str,
    count: int,
    seed: int | Sequence[int] = 0,
    sources: int | None = None,
) -> Examples:
    """Examples as `train` draws them. For a vector sensor, `sources=n` gives those of the network
    that locates n sources, and None those of the one that counts."""
    networks.halves(array, method)
    count, random = whole_number("count", count), np.random.default_rng(seed)
    if sources is not None:
        most = 1 if method in HybridArray.networks else array.max_sources
        sources = whole_number("sources", sources, most=most)
    array = array.with_calibration(None)
    if method in HybridArray.networks:
        draw = line_examples.scoring if method == "mbdnn" else line_examples.paper
        return draw(require_line(array, method), count, random)
    if sources is None:
        return vector_examples.counting(array, method, count, random)
    return vector_examples.locating(array, method, count, random, sources)


def save_examples(examples: Examples, path: PathLike, force: bool = False) -> None:
    """Write an .npz file with the fields of `examples`, and `version`."""
    with replacing(path, force) as temporary, temporary.open("wb") as file:
        np.savez(file, version=catalog.VERSION, **examples._asdict())

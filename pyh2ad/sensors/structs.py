"""Antennas and their combiner as the members of a board's `h2ad_general_array`."""

from typing import Any

import numpy as np

from pyh2ad.base.checks import Reals
from pyh2ad.sensors.combiner import Combiner, Noise


def struct_members(parts: Any) -> dict[str, Any]:
    """From an `Array`'s parts, with NumPy arrays for the pointers that are not NULL."""
    names = ("channels", "antennas", "feeds", "positions", "feed", "channel_noise")
    members = {name: value for name in names if (value := getattr(parts, name)) is not None}
    for name in ("weights", "combiner"):
        if (values := getattr(parts, name)) is not None:
            members |= {f"{name}_re": values.real, f"{name}_im": values.imag}
    return members | {"view": parts.view._asdict()}


def antennas_in(struct: Any) -> tuple[Reals, Combiner | None]:
    """The positions and the combiner, from members that are flat arrays, and empty for NULL."""
    positions = struct.positions.reshape(-1, 3)
    noise: Noise = "channels" if struct.channel_noise else "antennas"
    feed = (struct.feed if len(struct.feed) else np.arange(len(positions))).astype(np.intc)
    weights = struct.weights_re + 1j * struct.weights_im
    weights = weights if len(weights) else np.ones(len(positions), np.complex128)
    if len(struct.combiner_re):
        matrix = (struct.combiner_re + 1j * struct.combiner_im).reshape(struct.channels, -1)
        return positions, Combiner(struct.channels, matrix[:, feed] * weights, None, noise)
    wired = len(struct.feed) or len(struct.weights_re)
    return positions, Combiner(struct.channels, weights, feed, noise) if wired else None

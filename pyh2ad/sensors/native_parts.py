"""An `Array` and its calibration, as the C core takes them."""

import dataclasses
from types import SimpleNamespace
from typing import Any

import numpy as np

from pyh2ad.base.checks import Complexes
from pyh2ad.sensors.gains import Calibration
from pyh2ad.sensors.table import pattern_order


def parts_of(array: Any, calibration: Calibration | None) -> SimpleNamespace:
    """The members of an `Array`'s `h2ad_general_array`."""
    coupling, pattern = _response_shape(array, calibration)
    combiner, antennas = array.combiner, array.shifters
    if calibration is not None and calibration.antennas is not None:
        if combiner is None or len(calibration.antennas) != antennas:
            raise ValueError(
                f"the calibration is of {len(calibration.antennas)} antennas behind a "
                f"combiner, but this is a {array.label}"
            )
        combiner = dataclasses.replace(combiner, weights=combiner.weights * calibration.antennas)
    feed = combiner.channel_of if combiner else None
    return SimpleNamespace(
        channels=array.channels,
        antennas=antennas,
        feeds=antennas if feed is None else array.channels,
        positions=None if array.table else array._places(),
        feed=feed,
        weights=combiner.weights if combiner and feed is not None else None,
        phases_rad=array.phases_rad,
        combiner=combiner.weights if combiner and feed is None else None,
        channel_noise=combiner is not None and combiner.noise == "channels",
        coupling=coupling,
        pattern=pattern,
        pattern_order=0 if pattern is None else pattern_order(len(array.axes), pattern.shape[1]),
        pattern_aperture=array.table.aperture if array.table else (0.0, 0.0),
        view=array.field_of_view,
    )


def _response_shape(
    array: Any, calibration: Calibration | None
) -> tuple[Complexes | None, Complexes | None]:
    """The coupling and the pattern. A table's own pattern takes both in."""
    if calibration is not None and len(calibration.gains) != array.channels:
        raise ValueError(
            f"the calibration has {len(calibration.gains)} channels, but the array has "
            f"{array.channels}"
        )
    parts = (calibration.coupling, calibration.pattern) if calibration else (None, None)
    coupling, pattern = (None if part is None else np.array(part) for part in parts)
    if array.table is None:
        return coupling, pattern
    series = [array.table.pattern if coupling is None else coupling @ array.table.pattern]
    series += [] if pattern is None else [pattern]
    total = np.zeros((array.channels, max(part.shape[1] for part in series)), np.complex128)
    for part in series:
        pattern_order(len(array.axes), part.shape[1])
        total[:, : part.shape[1]] += part
    return None, total

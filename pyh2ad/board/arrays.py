"""A sensor as the `h2ad_array` of a board."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from pyh2ad._abi import ffi, lib
from pyh2ad.board.errors import BoardError
from pyh2ad.sensors.general import Array
from pyh2ad.sensors.hybrid import HybridArray
from pyh2ad.sensors.sensor import Sensor, require_sensor
from pyh2ad.sensors.vector import VectorSensor
from pyh2ad.sensors.views import View

_REGIONS = {
    "positions": lib.H2AD_REGION_POSITIONS,
    "feed": lib.H2AD_REGION_FEED,
    "weights_re": lib.H2AD_REGION_WEIGHTS_RE,
    "weights_im": lib.H2AD_REGION_WEIGHTS_IM,
    "combiner_re": lib.H2AD_REGION_COMBINER_RE,
    "combiner_im": lib.H2AD_REGION_COMBINER_IM,
}


def kind_code(kind: Sensor | type[Sensor]) -> int:
    return int(getattr(lib, kind._struct_kind))


class Struct:
    """`c` is the sensor without its phases and its calibration, which a board keeps apart. It
    points into this object."""

    def __init__(self, array: Sensor) -> None:
        members = require_sensor(array)._to_struct()
        self._kept: list[Any] = []
        if "general" in members:
            parts = {
                name: self.keep(value) if isinstance(value, np.ndarray) else value
                for name, value in members["general"].items()
            }
            self._kept.append(general := ffi.new("h2ad_general_array *", parts))
            self.c = ffi.new("h2ad_array *", lib.h2ad_array_of(general))
        else:
            self.c = ffi.new("h2ad_array *", {"kind": kind_code(array)} | members)

    def keep(self, values: Any) -> Any:
        self._kept.append(whole := np.ascontiguousarray(values))
        return ffi.cast("void *", ffi.from_buffer(whole))


def from_description(hello: Any, read: Callable[[int], bytes]) -> Sensor:
    """`read` fetches a region of the board."""
    if hello.array.kind == kind_code(Array):
        general, view = hello.general, hello.general.view
        ranges = tuple(view.azimuth), tuple(view.elevation), tuple(view.normal)
        parts = SimpleNamespace(
            channels=general.channels,
            channel_noise=general.channel_noise,
            view=View(view.angles, *ranges, view.one_side, view.first_azimuth),
            **{
                name: np.frombuffer(read(region), "<i4" if name == "feed" else "<f8")
                for name, region in _REGIONS.items()
            },
        )
        return Array._from_struct(parts)
    for kind in (HybridArray, VectorSensor):
        if kind_code(kind) == hello.array.kind:
            return kind._from_struct(hello.array)
    raise BoardError(f"the board has an array of unknown kind {hello.array.kind}: upgrade pyh2ad")


def same_hardware(first: Sensor, second: Sensor) -> bool:
    """Whether a board would describe them alike."""

    def members(array: Sensor) -> list[Any]:
        struct = array._to_struct()
        return list(struct["general"].values()) if "general" in struct else [struct]

    ours, theirs = members(first), members(second)
    return len(ours) == len(theirs) and all(map(_alike, ours, theirs))


def _alike(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray):
        return first.shape == np.shape(second) and np.allclose(first, second, 0, 1e-6)
    return bool(np.all(first == second))

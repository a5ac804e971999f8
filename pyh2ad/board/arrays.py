"""A sensor as the `h2ad_array` of a board."""

from typing import Any

from pyh2ad._abi import lib
from pyh2ad.board.errors import BoardError
from pyh2ad.sensors.kinds import KINDS
from pyh2ad.sensors.sensor import Sensor


def kind_code(kind: Sensor | type[Sensor]) -> int:
    return int(getattr(lib, kind._struct_kind))


def to_struct(array: Sensor) -> dict[str, Any]:
    """Without its phases and its calibration, which a board keeps apart."""
    return {"kind": kind_code(array)} | array._to_struct()


def from_struct(struct: Any) -> Sensor:
    for kind in KINDS.values():
        if kind_code(kind) == struct.kind:
            return kind._from_struct(struct)
    raise BoardError(f"the board has an array of unknown kind {struct.kind}: upgrade pyh2ad")

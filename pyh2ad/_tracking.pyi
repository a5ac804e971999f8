from typing import Any

from pyh2ad._core import Array, Result
from pyh2ad.base.checks import Reals

def default_options() -> dict[str, Any]: ...

class Tracker:
    def __init__(
        self,
        array: Array,
        acceleration: float,
        initial_rate: float,
        gate: float,
        least_gate: float,
        confirm: int,
        coast: int,
        hold: float,
        drift: float,
    ) -> None: ...
    def update(self, result: Result, elapsed: Reals, /) -> list[list[tuple[Any, ...]]]: ...

class Follower:
    def __init__(
        self,
        array: Array,
        tracker: Tracker,
        shifter_bits: int,
        prove: bool,
        search_every: int,
        least_gain_db: float,
        most_gain_db: float,
        /,
    ) -> None: ...
    @property
    def aim(self) -> Any: ...
    @property
    def gain_db(self) -> float: ...
    def codes(self) -> Reals: ...
    def update(self, result: Result, elapsed: float, /) -> list[tuple[Any, ...]]: ...

from typing import Any

from numpy.typing import NDArray

from pyh2ad._core import Array
from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.simulation.flaws import Flaws

class Scenes:
    def __init__(
        self, emitters: Reals, seed: int, first_block: int, gains_db: list[float], /
    ) -> None: ...

class Frontend:
    def __init__(self, array: Array, flaws: Flaws, isa: int, /) -> None: ...
    def capture(self, scenes: Scenes, snapshots: int, threads: int, /) -> NDArray[Any]: ...
    def wishart(self, scenes: Scenes, snapshots: Reals, threads: int, /) -> Complexes: ...
    def receivers(self, block: int, /) -> Reals:
        """For each channel: its gain's two parts, i_offset, q_offset, q_gain and q_leak."""

def uniform(seed: int, first_block: int, blocks: int, count: int, /) -> Reals: ...
def polarization(seed: int, first_block: int, blocks: int, sources: int, /) -> Reals: ...

from pyh2ad._core import Array
from pyh2ad.base.checks import Complexes, Reals

MAX_SOURCES: int

def steering(array: Array, directions: Reals, polarizations: Reals, /) -> Complexes: ...
def bound(
    array: Array,
    directions: Reals,
    polarizations: Reals,
    snr_db: Reals,
    snapshots: float,
    power_spread_db: float,
    /,
) -> Reals: ...

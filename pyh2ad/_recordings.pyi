from typing import Any

from numpy.typing import NDArray

from pyh2ad.base.checks import Reals

def moments(pairs: NDArray[Any]) -> Reals:
    """(2, blocks): the power of the channels' means, and all the power, summed over channels."""

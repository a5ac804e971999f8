"""The instruction set that the C core runs on."""

import os

from pyh2ad import _core

AVAILABLE = _core.available_isas()
"""The C core's code for each instruction set that this processor runs."""
_BEST = _core.best_isa()


def code() -> int:
    """The best instruction set, or the one that `PYH2AD_ISA` forces."""
    forced = os.environ.get("PYH2AD_ISA")
    if not forced:
        return _BEST
    if forced not in AVAILABLE:
        raise ValueError(
            f"PYH2AD_ISA is {forced!r}, but this processor runs {', '.join(AVAILABLE)}"
        )
    return AVAILABLE[forced]


def name() -> str:
    return {value: key for key, value in AVAILABLE.items()}[code()]

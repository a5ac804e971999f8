"""Results that no estimator made, for testing what reads them."""

from pyh2ad import Reason, Result, Status
from pyh2ad._abi import ffi


def made_result(angles, std, systematic=0.0, status="ok", reason=None):
    """`angles` and `std` are numbers, or pairs for a vector sensor. `systematic` is a share."""
    paired = isinstance(std, tuple)

    def direction(value):
        return list(value) if paired else [value, 0.0]

    fields = {
        "status": list(Status).index(status),
        "reason": [None, *Reason].index(reason),
        "count": len(angles),
        "sources": [
            {"direction": direction(angle), "std": direction(std), "systematic": systematic}
            for angle in angles
        ],
    }
    return Result.from_struct(paired, ffi.buffer(ffi.new("h2ad_result *", fields))[:])

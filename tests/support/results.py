"""Results that no estimator made, for testing what reads them."""

from pyh2ad import HybridArray, Reason, Result, Status, VectorSensor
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
    sensor = VectorSensor() if paired else HybridArray.ula(2)
    return Result.from_struct(sensor._native, ffi.buffer(ffi.new("h2ad_result *", fields))[:])

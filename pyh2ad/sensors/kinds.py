"""The kinds of sensor that a board can name, and whose arguments are an array file's keys."""

from pyh2ad.sensors.hybrid import HybridArray
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.sensors.vector import VectorSensor

KINDS: dict[str, type[Sensor]] = {
    HybridArray.kind: HybridArray,
    VectorSensor.kind: VectorSensor,
}
DEFAULT_KIND = HybridArray.kind
"""That of an array file that names none."""

"""A row of a scan."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pyh2ad.base.checks import Reals
from pyh2ad.base.status import Reason, Status
from pyh2ad.sensors.sensor import Sensor

_SAME_BEARING = 4.0
"""Standard errors."""


@dataclass(frozen=True)
class Transmission:
    """One row of a scan. It has the fields of a `Result` too."""

    BY_SOURCE: ClassVar = (
        "angles",
        "std",
        "systematic_std",
        "snr_db",
        "polarization",
        "polarization_degree",
        "distance",
        "distance_std",
    )

    start: float
    end: float
    """Seconds from the recording's start."""
    offset: float
    """The middle of its band, in hertz from the centre frequency."""
    bandwidth: float
    """The hertz that hold 99% of its power. A tone's are the scan's resolution."""
    frequency: float | None
    """The middle of its band in hertz, if the centre frequency is known."""
    status: Status
    reason: Reason | None
    angles: Reals
    std: Reals
    systematic_std: Reals
    snr_db: Reals
    """In its own cells."""
    polarization: Reals | None
    polarization_degree: Reals | None
    distance: Reals | None
    distance_std: Reals | None
    aliases: Reals
    dead_channels: tuple[int, ...]
    clipped: float
    snapshots: float
    """How many independent ones its cells hold."""
    continues: bool
    """The next row in this band is of the same transmitter."""

    @property
    def count(self) -> int:
        return len(self.angles)

    def repeats(self, other: "Transmission", array: Sensor, margin: float) -> bool:
        """Whether the other has its bearings, in its band, throughout its time."""
        if (
            2 * abs(self.offset - other.offset) > max(self.bandwidth, other.bandwidth)
            or self.start < other.start - margin
            or self.end > other.end + margin
            or not (self.count and other.count)
        ):
            return False
        apart = array.separation(self.angles[:, None], other.angles[None])
        errors = np.hypot(sizes(self.std)[:, None], sizes(other.std))
        return bool((apart < _SAME_BEARING * errors).any(axis=1).all())


def sizes(errors: Reals) -> Reals:
    """Of each direction's standard errors."""
    return errors if errors.ndim == 1 else np.asarray(np.linalg.norm(errors, axis=1))

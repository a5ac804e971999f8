"""Where an array stands and which way it faces, which turn its angles into compass bearings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyh2ad.base.checks import real_number
from pyh2ad.sensors.sensor import Sensor


def checked_place(place: Any) -> tuple[float, float]:
    shape = (len(place),) if isinstance(place, (list, tuple)) else np.shape(place)
    if shape != (2,):
        raise ValueError(f"a station is its latitude and its longitude, not {place!r:.60}")
    latitude = real_number("a station's latitude", place[0], -90, 90)
    return latitude, real_number("a station's longitude", place[1], -180, 360)


@dataclass(frozen=True)
class Station:
    heading: float
    """Of +x, or of a line's broadside, in degrees clockwise from true north."""
    place: tuple[float, float] | None = None
    """Latitude and longitude on WGS 84."""

    def __post_init__(self) -> None:
        real_number("the heading", self.heading, -360, 360)
        if self.place is not None:
            checked_place(self.place)

    def compass(self, direction: Any) -> float:
        """Of one angle, or of an azimuth and an elevation."""
        angle = direction[0] if isinstance(direction, Sequence) else direction
        # Twice, since what is just below zero rounds to 360 the first time.
        return float((self.heading - angle) % 360 % 360)

    def check(self, array: Sensor) -> None:
        places = array.channel_positions
        if places is not None and np.ptp(places[:, :2], axis=0).max() < 1e-3 * np.ptp(places[:, 2]):
            raise ValueError("an upright line measures no azimuth, so it takes no --heading")

    def add_to(self, records: Sequence[dict[str, Any]], array: Sensor) -> None:
        """Give results, as JSON Lines have them, the fields that `locate` reads."""
        for record in records:
            record["compass"] = bearings = list(map(self.compass, record["angles"]))
            record["compass_aliases"] = list(map(self.compass, record["aliases"]))
            if array.from_broadside:
                record["compass_behind"] = [(2 * self.heading + 180 - b) % 360 for b in bearings]
            if self.place is not None:
                record["station"] = list(self.place)
            for track in record.get("tracks", ()):
                track["compass"] = self.compass(track["angle"])

    def __str__(self) -> str:
        place = "" if self.place is None else ", at {:.9g}, {:.9g}".format(*self.place)
        return f"clockwise from true north: {self.heading:g}° less the angle{place}"

"""What a simulated board sees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyh2ad._abi import ffi, lib
from pyh2ad.base.checks import Reals, real_array, real_number, require_known, whole_number
from pyh2ad.board.arrays import Struct
from pyh2ad.sensors.polarization import PAPER_POLARIZATION, checked_polarizations
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.simulation import SIGNALS

_FOR_EVER = 2**32 - 1


@dataclass(frozen=True)
class Source:
    """A simulated source. A jump is one source that ends at the block where another starts.

    An azimuth goes round. A line array's angle, or an elevation, turns back at ±60°, or as far out
    as it starts.
    """

    angle: float | Sequence[float]
    """In the middle of its first block; (azimuth, elevation) where there are two."""
    snr_db: float = 10.0
    rate: float | Sequence[float] = 0.0
    """Degrees a block. With two angles, one number moves the azimuth."""
    signal: str = "gaussian"
    polarization: Sequence[float] | None = None
    """(gamma, eta); by default the sensor's, or else (30, 60)."""
    start: int = 0
    """Its first block, counted from the start of the scene."""
    stop: int | None = None

    def _native(self, array: Sensor) -> dict[str, Any]:
        directions = array._directions(self.angle)
        rate = real_array("rate", self.rate).ravel().tolist()
        if len(directions) != 1 or not 1 <= len(rate) <= directions.size:
            raise ValueError("a source has one direction, and one rate for each of its angles")
        require_known("signal", self.signal, SIGNALS)
        gamma = eta = 0.0
        if array.polarized:
            given = self.polarization or array.polarization or PAPER_POLARIZATION
            ((gamma, eta),) = checked_polarizations(given, 1)
        elif self.polarization is not None:
            raise ValueError("only a vector sensor sees polarization")
        first = whole_number("start", self.start, 0, _FOR_EVER)
        stop = _FOR_EVER if self.stop is None else self.stop
        return {
            "direction": directions.ravel().tolist(),
            "rate": [real_number("rate", value, -10, 10) for value in rate],
            "snr_db": real_number("snr_db", self.snr_db, -100, 100),
            "gamma": gamma,
            "eta": eta,
            "waveform": SIGNALS.index(self.signal),
            "first": first,
            "end": whole_number("stop", stop, first, _FOR_EVER),
        }


class Scene:
    """Sources as a board plays them, from its block `start` on."""

    def __init__(self, array: Sensor, sources: Sequence[Source], start: int = 0) -> None:
        if len(sources) > lib.H2AD_MAX_SOURCES:
            raise ValueError(f"the limit is {lib.H2AD_MAX_SOURCES} sources, not {len(sources)}")
        self.sources, self.start = tuple(sources), start
        self._array, struct = array, Struct(array)
        self._kind = lib.h2ad_direction_kind(struct.c)
        natives = [source._native(array) for source in sources]
        self._native = ffi.new("h2ad_scenario *", {"count": len(natives), "sources": natives})

    def truth(self, index: int) -> Reals:
        """Where the sources are in the middle of the board's block `index`: (n,) or (n, 2)."""
        block = whole_number("index", index, self.start, _FOR_EVER) - self.start
        sources = (self._native.sources + i for i in range(self._native.count))
        found = [
            lib.h2ad_source_direction(s, self._kind, block)
            for s in sources
            if s.first <= block < s.end
        ]
        pairs = np.array([(where.angle, where.elevation) for where in found]).reshape(-1, 2)
        return pairs if self._array.direction_shape else pairs[:, 0]

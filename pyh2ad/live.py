"""The closed loop on a board: search, steer at the track, and search again when it is lost. The C
core's follower decides, and this carries its choices over the link."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from pyh2ad import _tracking
from pyh2ad._core import Result
from pyh2ad.base.checks import Reals, flag, whole_number
from pyh2ad.board import Block, Board, Description
from pyh2ad.board.search import has_aliases, search_phases
from pyh2ad.estimation.estimator import Estimator
from pyh2ad.estimation.tracking import LONGEST_GAP, Track, Tracker, tracks_of
from pyh2ad.sensors.codes import steered_code, wide_code
from pyh2ad.sensors.sensor import Sensor


@dataclass(frozen=True)
class Update:
    number: int
    """From 0. Dropped blocks have numbers too."""
    dropped: int
    """How many the board captured since the last update, and never delivered."""
    block: Block
    result: Result
    tracks: list[Track]
    steered: Any
    """Where the shifters pointed, in degrees or as (azimuth, elevation); None while searching."""


def _reads(array: Sensor, phases: Reals, options: dict[str, Any]) -> bool:
    """Only the likelihood reads a schedule, Root-MUSIC cannot read the wide code, and a network
    reads only zero phases."""
    try:
        Estimator(array.replace(phases_rad=phases), **options)
    except ValueError:
        return False
    return True


def _search(info: Description, snapshots: int | None, options: dict[str, Any]) -> Reals | None:
    array, bits = info.array, info.shifter_bits
    looks = min(info.max_looks, info.max_snapshots // whole_number("snapshots", snapshots or 1))
    codes = search_phases(array, bits, looks), wide_code(array, bits)
    return next((phases for phases in codes if _reads(array, phases, options)), None)


def _steers(info: Description, options: dict[str, Any]) -> bool:
    """Channels that share their antennas have beams of their own."""
    array = info.array
    if sum(array.antennas_per_channel) > array.antennas:
        return False
    aside = steered_code(array, np.full(array.direction_shape, 30.0).tolist(), info.shifter_bits)
    return _reads(array, aside, options)


class Follower:
    """Each `step` takes a block from the board, tracks its sources and sets up the next.

    The shifters steer while there is exactly one track and the last block showed it. After a
    `LinkError`, call the board's `reconnect` and go on.

    Args:
        snapshots: A block's; by default 200.
        tracker: By default one with its usual options.
        steer: False keeps the search code, or schedule.
        search_every: While steering, every so many blocks one searches for further sources.
        auto_gain: Lower the gain while the ADC clips.
        samples: Fetch each block's samples, and estimate here and not on the board.
        options: Those of `Estimator`.
    """

    def __init__(
        self,
        board: Board,
        snapshots: int | None = None,
        *,
        tracker: Tracker | None = None,
        steer: bool = True,
        search_every: int = 25,
        auto_gain: bool = True,
        samples: bool = False,
        **options: Any,
    ) -> None:
        self.board, info = board, board.info
        self.received = self.dropped = 0
        self._snapshots = snapshots
        self._options: dict[str, Any] = {"frequency": info.frequency} | options
        self._planned = lru_cache(maxsize=8)(self._plan)
        self.method = self._planned(info.array).method
        self.on_board = (
            not flag("samples", samples)
            and self.method in info.methods
            and not options.keys() & {"model", "full_scale"}
            and ("view" not in options or info.array.polarized)
        )
        self._asked = {k: v for k, v in options.items() if k not in ("threads", "frequency")}
        self._asked["method"] = self.method
        bits, gain_db = info.shifter_bits, board.gain_db
        self._search = _search(info, snapshots, self._options) if bits else None
        steers = flag("steer", steer) and bits and _steers(info, self._options)
        self._loop = _tracking.Follower(
            info.array._native,
            (tracker or Tracker(info.array))._native,
            bits if steers else 0,
            bool(bits) and has_aliases(info.array, bits),
            whole_number("search_every", search_every, least=2),
            info.gain_range_db[0] if auto_gain and info.gain_range_db else gain_db,
            gain_db,
        )
        self._gain_db = gain_db
        self._last: Update | None = None
        self._resets = board.link.resets

    def _plan(self, array: Sensor) -> Estimator:
        return Estimator(array, **self._options)

    def step(self) -> Update:
        steered, info = self._loop.aim, self.board.info
        if info.shifter_bits and (self._last is None or steered != self._last.steered):
            self.board.set_phases(
                self._search if steered is None else info.phases_of(self._loop.codes())
            )
        if self._gain_db != self._loop.gain_db:
            self.board.set_gain(self._loop.gain_db)
            self._gain_db = self._loop.gain_db
        if self.on_board and (info.estimates_schedules or self.board.array.schedule is None):
            block = self.board.estimate(snapshots=self._snapshots, **self._asked)
        else:
            block = self.board.capture(self._snapshots)
        result = (
            block.result if block.samples is None else self._planned(block.array)(block.samples)
        )
        assert result is not None
        dropped = self._missing_before(block)
        number = self.received + self.dropped + dropped
        self.received, self.dropped = self.received + 1, self.dropped + dropped
        tracks = tracks_of(self._loop.update(result, min(1 + dropped, LONGEST_GAP)))
        self._last = Update(number, dropped, block, result, tracks, steered)
        return self._last

    def _missing_before(self, block: Block) -> int:
        resets, self._resets = self.board.link.resets - self._resets, self.board.link.resets
        if self._last is None or block.index is None or self._last.block.index is None:
            return 0
        gap = block.index - self._last.block.index - 1
        # A board that restarts counts from 0 again, and forgets the block that it was asked for.
        return gap if gap >= 0 and not resets else 1 + block.index

"""The closed loop on a board: search with the wide code, steer at the track, and search again when
it is lost."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pyh2ad._core import Result
from pyh2ad.base.checks import Reals, flag, whole_number
from pyh2ad.board import Block, Board
from pyh2ad.estimation.estimator import Estimator
from pyh2ad.estimation.tracking import LONGEST_GAP, Track, Tracker, TrackState
from pyh2ad.sensors.codes import steered_code, wide_code
from pyh2ad.sensors.hybrid import HybridArray, require_line
from pyh2ad.sensors.sensor import Sensor

# The beam moves in steps of this share of the narrowest subarray's width, which costs 0.04 dB at
# most. So there are few codes, and the board need not plan anew for every block.
_BEAM_STEP = 0.1
_MOST_CLIPPED = 1e-3
_GAIN_STEP_DB = 6.0
# The gain goes up again after this many blocks with no clipping.
_GAIN_PATIENCE = 500


@dataclass(frozen=True)
class Update:
    number: int
    """From 0. Dropped blocks have numbers too."""
    dropped: int
    """How many the board captured since the last update, and never delivered."""
    block: Block
    result: Result
    tracks: list[Track]
    steered: float | None
    """Where the shifters pointed, in degrees; None while searching."""


class _Beam:
    """Chooses each block's phase code."""

    def __init__(self, array: HybridArray, bits: int, options: dict[str, Any]) -> None:
        self._array, self._bits = array, bits
        self._step = _BEAM_STEP / (array.spacing * max(array.subarray_sizes))
        wide = wide_code(array, bits)
        self._search = wide if _reads(array.with_phases(wide), options) else None
        self.steers = _reads(array.with_phases(self.code(30.0)), options)

    def aim(self, track: Track) -> float:
        sine = math.sin(math.radians(track.angle + track.rate))
        return math.degrees(math.asin(max(-1.0, min(self._step * round(sine / self._step), 1.0))))

    def code(self, angle: float | None) -> Reals | None:
        return self._search if angle is None else steered_code(self._array, angle, self._bits)


def _reads(array: Sensor, options: dict[str, Any]) -> bool:
    """Root-MUSIC cannot read the wide code, and a network reads only zero phases."""
    try:
        Estimator(array, **options)
    except ValueError:
        return False
    return True


class Follower:
    """Each `step` takes a block from the board, tracks its sources and sets up the next.

    The shifters steer while there is exactly one track and the last block showed it. After a
    `LinkError`, call the board's `reconnect` and go on.

    Args:
        snapshots: A block's; by default 200.
        tracker: By default one with its usual options.
        steer: False keeps the search code.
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
        )
        self._asked = {k: v for k, v in options.items() if k not in ("threads", "frequency")}
        self._asked["method"] = self.method
        self._tracker = tracker or Tracker(info.array)
        self._beam = None
        if info.array.shifters and info.shifter_bits:
            line = require_line(info.array, "steering at a track")
            self._beam = _Beam(line, info.shifter_bits, self._options)
        self._steer = flag("steer", steer)
        self._search_every = whole_number("search_every", search_every, least=2)
        self._full_gain = board.gain_db if auto_gain and info.gain_range_db else None
        self._wanted_gain, self._unclipped = board.gain_db, 0
        self._last: Update | None = None
        self._pointing: float | None = None
        self._steered_run = 0
        self._resets = board.link.resets

    def _plan(self, array: Sensor) -> Estimator:
        return Estimator(array, **self._options)

    def step(self) -> Update:
        steered = self._aim()
        if self._beam is not None and (self._last is None or steered != self._pointing):
            self.board.set_phases(self._beam.code(steered))
        self._pointing = steered
        if self._wanted_gain != self.board.gain_db:
            self._wanted_gain = self.board.set_gain(self._wanted_gain)
        if self.on_board:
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
        self._steered_run = 0 if steered is None else self._steered_run + 1
        self._follow_level(block.clipped)
        tracks = self._tracker.update(result, min(1 + dropped, LONGEST_GAP))
        self._last = Update(number, dropped, block, result, tracks, steered)
        return self._last

    def _aim(self) -> float | None:
        if self._last is None or self._beam is None or not (self._steer and self._beam.steers):
            return None
        tracks = self._last.tracks
        held = len(tracks) == 1 and tracks[0].state is TrackState.CONFIRMED
        return (
            self._beam.aim(tracks[0])
            if held and self._steered_run + 1 < self._search_every
            else None
        )

    def _missing_before(self, block: Block) -> int:
        resets, self._resets = self.board.link.resets - self._resets, self.board.link.resets
        if self._last is None or block.index is None or self._last.block.index is None:
            return 0
        gap = block.index - self._last.block.index - 1
        # A board that restarts counts from 0 again, and forgets the block that it was asked for.
        return gap if gap >= 0 and not resets else 1 + block.index

    def _follow_level(self, clipped: float) -> None:
        if self._full_gain is None or self.board.info.gain_range_db is None:
            return
        self._unclipped = 0 if clipped else self._unclipped + 1
        if clipped > _MOST_CLIPPED:
            least = self.board.info.gain_range_db[0]
            self._wanted_gain = max(self._wanted_gain - _GAIN_STEP_DB, least)
        elif self._unclipped >= _GAIN_PATIENCE:
            self._wanted_gain = min(self._wanted_gain + _GAIN_STEP_DB / 2, self._full_gain)
            self._unclipped = 0

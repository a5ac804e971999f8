"""The terminal's picture of a live board."""

from collections import Counter, deque
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import numpy as np
from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.table import Table
from rich.text import Text

from pyh2ad.base.status import Reason, Status
from pyh2ad.estimation.tracking import TrackState
from pyh2ad.live import Follower, Update

_STYLES = {
    Status.OK: "green",
    Status.AMBIGUOUS: "yellow",
    Status.MISMATCH: "red",
    Status.NO_SIGNAL: "dim",
}
_HISTORY_ROWS, _HISTORY_STEP_S = 10, 0.5


def _degrees(value: Any, sign: str = "") -> str:
    if isinstance(value, float):
        return f"{value:{sign}z.3f}°"
    return " ".join(f"{part:{sign}z.2f}°" for part in value)


def _first(direction: Any) -> float:
    return float(direction if isinstance(direction, float) else direction[0])


@dataclass
class Display:
    """The loop sets the fields, and rich draws them from a thread of its own."""

    follower: Follower
    source: str
    recording: str | None = None
    update: Update | None = None
    trouble: str | None = None
    reconnects: int = 0
    reasons: Counter[Reason | None] = field(default_factory=Counter)
    _history: tuple[Update, ...] = ()
    _marks: deque[tuple[float, int]] = field(default_factory=lambda: deque(maxlen=4))
    _rate: float | None = None

    def show(self, update: Update) -> None:
        self.update, self.trouble, now = update, None, monotonic()
        self.reasons[update.result.reason] += 1
        if self._marks and now - self._marks[-1][0] < _HISTORY_STEP_S:
            return
        if self._marks:
            then, received = self._marks[0]
            self._rate = (self.follower.received - received) / (now - then)
        self._marks.append((now, self.follower.received))
        self._history = (update, *self._history[: _HISTORY_ROWS - 1])

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        update = self.update
        yield self._facts(update)
        if update is not None:
            room = max(options.size.height - 16 - max(len(update.tracks), update.result.count), 0)
            yield Group("", self._sources(update), "")
            yield from self._waterfall([update, *self._history[:room]], min(options.max_width, 120))

    def _facts(self, update: Update | None) -> Table:
        follower, board = self.follower, self.follower.board
        link, place = board.link, "on the board" if follower.on_board else "on this computer"
        rate = "" if self._rate is None or self.trouble else f"{self._rate:,.0f} blocks/s, "
        health = Text.assemble(
            ("down", "bold red") if self.trouble else ("up", "green"),
            f", {rate}{follower.dropped:,} dropped, {link.retries:,} retries, "
            f"{link.damaged:,} bad frames, {link.resets} resets, {self.reconnects} reconnects",
        )
        rows = {
            "Board": Text(self.source),
            "Array": Text(str(board.array if update is None else update.block.array)),
            "Method": Text(f"{follower.method}, {place}"),
            "Link": health,
            "": self.trouble and Text(f"{self.trouble}. Trying again.", "red"),
            "Record": self.recording and Text(self.recording),
            "Block": update and self._block(update),
        }
        grid = Table.grid(padding=(0, 2))
        grid.add_column(style="bold")
        grid.add_column()
        for name, text in rows.items():
            if text:
                grid.add_row(name, text)
        return grid

    def _block(self, update: Update) -> Text:
        result = update.result
        aim = ", ".join(f"{angle:z.1f}°" for angle in np.ravel(update.steered or 0))
        beam = "searching" if update.steered is None else f"steered at {aim}"
        return Text.assemble(
            f"{update.number:,}: ",
            (str(result.status), _STYLES[result.status]),
            f" ({result.reason})" * (result.reason is not None),
            f", {beam}" * bool(self.follower.board.info.shifter_bits),
            f", gain {update.block.gain_db:z.0f} dB",
            (f", {100 * result.clipped:.2g}% clipped" * bool(result.clipped), "red"),
        )

    def _sources(self, update: Update) -> Table:
        table = Table(box=None, pad_edge=False, header_style="bold")
        for heading in ("Track", "State", "Tracked", "Std", "A block", "Measured", "SNR"):
            table.add_column(heading, justify="left" if heading == "State" else "right")
        angles, levels = update.result.angles.tolist(), update.result.snr_db
        for track in update.tracks:
            table.add_row(
                str(track.id or ""),
                track.state,
                _degrees(track.angle),
                _degrees(track.std),
                _degrees(track.rate, "+"),
                "" if track.source is None else _degrees(angles[track.source]),
                f"{track.snr_db:z.1f} dB",
                style=None if track.state is TrackState.CONFIRMED else "dim",
            )
        for source in sorted(set(range(len(angles))) - {track.source for track in update.tracks}):
            cells = _degrees(angles[source]), f"{levels[source]:z.1f} dB"
            table.add_row("", "untracked", "", "", "", *cells, style="dim")
        return table

    def _waterfall(self, updates: list[Update], width: int) -> RenderResult:
        """A scale of angle or azimuth, and under it the bearings, newest first."""
        low, high = map(round, self.follower.board.info.array.axes[0].span)
        span = high - low
        cells = max((width - 7) // 6, 1) * 6

        def place(angle: float) -> int:
            return 3 + round((angle - low) / span * cells)

        labels = (f"{low + span * tick // 6}°".rjust(5).ljust(cells // 6) for tick in range(7))
        yield Text("".join(labels).rstrip(), no_wrap=True)
        yield Text("   ├" + "┼".join(["─" * (cells // 6 - 1)] * 6) + "┤", "dim", no_wrap=True)
        for age, update in enumerate(updates):
            marks = {place(_first(a)): "·" for a in update.result.angles.tolist()}
            for track in update.tracks:
                if track.id is not None:
                    held = track.state is TrackState.CONFIRMED
                    marks[place(_first(track.angle))] = "○●"[held] if age == 0 else "|"
            row = "".join(marks.get(column, " ") for column in range(cells + 4))
            yield Text(row, _STYLES[update.result.status], no_wrap=True)

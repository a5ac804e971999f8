"""A recording's bearings against time, or one of its blocks in detail."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec

from pyh2ad.base.checks import Reals
from pyh2ad.plots import COLORS, MARKERS, STATUS_COLORS, figure, legend_entries, style
from pyh2ad.plots.charts import Chart
from pyh2ad.plots.sky import sky_map
from pyh2ad.plots.spectrum import spectrum_plot
from pyh2ad.sensors.axes import BROADSIDE, Axis

if TYPE_CHECKING:
    from pyh2ad.analysis.bearings import Bearings

_MOST_BLOCKS = 10_000
_CONSTANT, _TRUTH = "constant offset", "truth"
_MARKS: dict[str, dict[str, Any]] = {
    **{
        s: {"color": STATUS_COLORS[s], "marker": m}
        for s, m in zip(STATUS_COLORS, MARKERS, strict=False)
    },
    _CONSTANT: {"color": COLORS[3], "marker": "x"},
    _TRUTH: {"color": COLORS[6], "marker": "_"},
}


def _against_time(angle: int, rows: Reals) -> tuple[Reals, Reals]:
    return rows[:, 1], rows[:, 2 + angle]


class History:
    """Collects batches. Beyond 10,000 blocks it keeps every second one, then every fourth, and so
    on, so that memory stays flat."""

    def __init__(self) -> None:
        # Under a mark's name or a track's id, rows of a block's count, its time and a direction.
        self._series: dict[str | int, list[Reals]] = defaultdict(list)
        self._seen, self._stride = 0, 1
        self._angles: tuple[Axis, ...] = (BROADSIDE,)
        self._timed = True
        self._span = [np.inf, -np.inf]

    def add(self, found: "Bearings") -> None:
        batch = found.batch
        self._angles = found.estimator.array.axes
        self._timed = batch.times is not None
        when = batch.numbers if batch.times is None else batch.times
        stamps = np.column_stack([self._seen + np.arange(len(batch)), when]).astype(np.float64)
        self._span = [min(self._span[0], when.min()), max(self._span[1], when.max())]
        self._seen += len(batch)
        kept = stamps[:, 0] % self._stride == 0
        angles = found.result.angles
        shown = np.isfinite(found.result.snr_db) & (kept & ~found.invalid)[:, None]
        for status in STATUS_COLORS:
            chosen = shown & ~found.constant & (found.result.status == status)[:, None]
            self._keep(status, stamps, angles, chosen)
        self._keep(_CONSTANT, stamps, angles, shown & found.constant)
        if batch.truth is not None:
            everywhere = np.broadcast_to(kept[:, None], batch.truth.shape[:2])
            self._keep(_TRUTH, stamps, batch.truth, everywhere)
        for block in np.flatnonzero(kept) if found.tracks else ():
            for track in (found.tracks or [])[block]:
                if track.id is not None:
                    self._series[track.id].append(np.append(stamps[block], track.angle)[None])
        while self._seen > _MOST_BLOCKS * self._stride:
            self._thin()

    def _keep(self, name: str, stamps: Reals, angles: Reals, chosen: Any) -> None:
        if chosen.any():
            self._series[name].append(
                np.column_stack([stamps[chosen.nonzero()[0]], angles[chosen]])
            )

    def _thin(self) -> None:
        self._stride *= 2
        for name, parts in list(self._series.items()):
            rows = np.concatenate(parts)
            parts[:] = [rows[rows[:, 0] % self._stride == 0]]
            if not len(parts[0]):
                del self._series[name]

    def figure(self, title: str | None = None) -> Figure:
        """Against time, and beside that around a ring or over the sky."""
        angles = self._angles
        charted = len(angles) == 2 or angles[0].wraps
        with style():
            drawing = figure(12 if charted else 8, 2 + 2.2 * len(angles))
            grid = drawing.add_gridspec(
                len(angles), 1 + charted, width_ratios=[3, 2][: 1 + charted]
            )
            panels: list[Axes] = []
            for row, axis in enumerate(angles):
                axes = drawing.add_subplot(grid[row, 0], sharex=panels[0] if panels else None)
                axes.update_datalim([(end, 0) for end in self._span], updatey=False)
                self._draw(axes, partial(_against_time, row))
                axes.set_ylabel(axis.label)
                axes.ticklabel_format(axis="y", useOffset=False)
                axes.tick_params(labelbottom=row + 1 == len(angles))
                panels.append(axes)
            if charted:
                self._chart(drawing, grid[:, 1])
            thinned = f", one block in {self._stride}" * (self._stride > 1)
            panels[-1].set_xlabel(("Time (s)" if self._timed else "Block") + thinned)
            panels[0].set_title(title or "")
            handles, names = legend_entries(panels[:1])
            if names:
                drawing.legend(handles, names, loc="outside lower center", ncols=7, markerscale=1.5)
            else:
                panels[0].text(0.5, 0.5, "No signal", ha="center", transform=panels[0].transAxes)
        return drawing

    def _chart(self, drawing: Figure, place: SubplotSpec) -> None:
        chart = Chart(drawing, self._angles, place)
        if len(self._angles) == 2:
            self._draw(chart.axes, lambda rows: chart.place(rows[:, 2:]))
            return
        self._draw(chart.axes, lambda rows: (chart.across(rows[:, 2]), rows[:, 1]))
        # With a hole in the middle, the first blocks have a direction too.
        first, length = self._span[0], self._span[1] - self._span[0] or 1
        chart.axes.set(ylim=(first, first + 1.04 * length), rorigin=first - length / 3, yticks=[])
        chart.axes.set_title("Time runs outward", size="medium")

    def _draw(self, axes: Axes, place: Callable[[Reals], tuple[Reals, Reals]]) -> None:
        size = 4 if self._seen < 200 else 2
        for name, parts in self._series.items():
            rows = np.concatenate(parts)
            if isinstance(name, str):
                order = 1.5 if name == _TRUTH else 2
                axes.plot(*place(rows), ls="", ms=size, label=name, zorder=order, **_MARKS[name])
            else:
                # A line is broken where azimuth wraps.
                wraps = np.flatnonzero(np.abs(np.diff(rows[:, 2])) > 180) + 1
                line = place(np.insert(rows, wraps, np.nan, axis=0))
                axes.plot(*line, ls="-", lw=1, color=COLORS[2], label="track", zorder=3)


class BlockPlot:
    """Keeps the block of this number, or else the first, to draw with its spectrum."""

    def __init__(self, number: int | None = None) -> None:
        self._number = number
        self._kept: tuple[Bearings, int] | None = None

    def add(self, found: "Bearings") -> None:
        places = (
            [0] if self._number is None else np.flatnonzero(found.batch.numbers == self._number)
        )
        if self._kept is None and len(places):
            self._kept = found, int(places[0])

    def figure(self, title: str | None = None) -> Figure:
        if self._kept is None:
            raise ValueError(f"there is no block {self._number} to draw")
        found, place = self._kept
        if found.invalid[place]:
            raise ValueError("the block to draw holds NaN or infinity")
        spectrum = None
        # The block has been estimated, so the only refusal left is that the method has none.
        with suppress(ValueError):
            spectrum = found.estimator.spectrum(found.batch.blocks[place])
        truth = None if found.batch.truth is None else found.batch.truth[place]
        if title is not None and self._number is not None:
            title = f"{title}, block {self._number}"
        angles = found.estimator.array.axes
        draw = spectrum_plot if len(angles) == 1 else sky_map
        return draw(found.result[place], spectrum, angles=angles, truth=truth, title=title)

"""Drawing a sweep's rows."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from pyh2ad import plots
from pyh2ad.studies.rows import Row, matching

LABELS = {
    "snr_db": "SNR (dB)",
    "snapshots": "Snapshots",
    "angle": "Angle (°)",
    "sources": "Sources",
    "subarrays": "Subarrays in each group",
    "antennas": "Antennas",
    "correlation": "Correlation between the sources",
}
_CAPTIONS = {
    "snr_db": "SNR {} dB",
    "snapshots": "{} snapshots",
    "angle": "{}°",
    "sources": "sources: {}",
    "array": "{}",
    "method": "{}",
}
_LINES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)))
_MOST_PANELS, _PANELS_A_ROW = 16, 4
BOUND: dict[str, Any] = {"color": "black", "linestyle": ":", "linewidth": 1.6}


def look(index: int) -> dict[str, Any]:
    """Colour, marker and dashes all differ, so a curve can be told without its colour."""
    colors = [color for color in plots.COLORS if color != "#000000"]
    return {
        "color": colors[index % len(colors)],
        "marker": plots.MARKERS[index % len(plots.MARKERS)],
        "linestyle": _LINES[index % len(_LINES)],
        "markerfacecolor": "none",
        "linewidth": 1.3,
    }


def log_axis(axes: Axes, which: str = "y") -> None:
    """With plain numbers, since the style reads no mathtext. Call it after drawing."""
    (axes.set_yscale if which == "y" else axes.set_xscale)("log")
    axis = axes.yaxis if which == "y" else axes.xaxis
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def legend(drawing: Figure) -> None:
    """One legend under all the panels."""
    handles = {str(line.get_label()): line for axes in drawing.axes for line in axes.lines}
    names = [name for name in handles if not name.startswith("_child")]
    fitting = int(drawing.get_figwidth() / (0.7 + 0.08 * max(map(len, names))))
    drawing.legend(
        [handles[name] for name in names],
        names,
        loc="outside lower center",
        ncols=max(1, min(fitting, len(names))),
        frameon=False,
    )


def distinct(rows: Sequence[Row], axes: Sequence[str]) -> list[Row]:
    """Each combination of these columns' values, in order of appearance."""
    found = dict.fromkeys(tuple(row[axis] for axis in axes) for row in rows)
    return [dict(zip(axes, values, strict=True)) for values in found]


def _text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _caption(values: Row) -> str:
    return ", ".join(_CAPTIONS.get(k, k + ": {}").format(_text(v)) for k, v in values.items())


class _Abscissa:
    """Numbers at their own places; anything else, infinity included, evenly spaced."""

    def __init__(self, rows: Sequence[Row], name: str) -> None:
        self.name, values = name, list(dict.fromkeys(row[name] for row in rows))
        self.numeric = all(not isinstance(v, str) and math.isfinite(v) for v in values)
        self.places = {v: v if self.numeric else k for k, v in enumerate(values)}

    def columns(self, rows: Sequence[Row], *names: str) -> list[Any]:
        ordered = sorted(rows, key=lambda row: self.places[row[self.name]])
        places = [self.places[row[self.name]] for row in ordered]
        return [places, *(np.array([row[name] for row in ordered]) for name in names)]

    def label(self, axes: Axes) -> None:
        axes.set_xlabel(LABELS.get(self.name, self.name.capitalize()))
        if not self.numeric:
            names = [textwrap.fill(_text(value), 24) for value in self.places]
            axes.set_xticks(range(len(names)), names, rotation=25, ha="right")
            axes.set_xlim(-0.5, len(names) - 0.5)
        elif self.name == "snapshots":
            log_axis(axes, "x")
        elif len(self.places) <= 9:
            axes.set_xticks(list(self.places), [_text(value) for value in self.places])
        elif all(isinstance(value, int) for value in self.places):
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _draw_panel(
    upper: Axes, lower: Axes, rows: Sequence[Row], x: _Abscissa, curves: Sequence[Row]
) -> None:
    one_bound = all(curve.keys() == {"method"} for curve in curves)
    bound = dict(BOUND)
    if not x.numeric:
        bound.update(linestyle="none", marker="_", markersize=18)
    for index, curve in enumerate(curves):
        if not (own := matching(rows, **curve)):
            continue
        style = look(index)
        style |= {"markevery": max(1, len(own) // 15)} if x.numeric else {"linestyle": "none"}
        for axes, name, scale in ((upper, "rmse", 1), (lower, "gross", 100)):
            at, value, low, high = x.columns(own, name, f"{name}_low", f"{name}_high")
            axes.plot(at, scale * value, label=_caption(curve), **style)
            band = axes.fill_between if x.numeric else axes.vlines
            band(at, scale * low, scale * high, color=style["color"], alpha=0.2)
        if not one_bound:
            upper.plot(*x.columns(own, "bound"), **dict(bound, color=style["color"]))
    bounds = x.columns(rows, "bound") if one_bound else ([], [])
    upper.plot(*bounds, label="Cramér-Rao bound", **bound)
    x.label(lower)


def sweep_figure(
    rows: Sequence[Row], x: str, others: Sequence[str], title: str, gross_deg: float
) -> Figure:
    """RMSE over the share of gross errors, with their 95% intervals: a curve for each method, and
    a panel for each combination of `others`. One method's few combinations share a panel."""
    curves, panels = distinct(rows, ["method"]), distinct(rows, others)
    if len(curves) == 1 and 1 < len(panels) <= 6:
        curves, panels = distinct(rows, ["method", *others]), [{}]
    if len(panels) > _MOST_PANELS:
        title = f"{title} (the first {_MOST_PANELS} of {len(panels)} panels)".strip()
        panels = panels[:_MOST_PANELS]
    across, down = min(len(panels), _PANELS_A_ROW), math.ceil(len(panels) / _PANELS_A_ROW)
    abscissa = _Abscissa(rows, x)
    with plots.style():
        drawing = plots.figure(max(7.0, 3.6 * across), 5.2 * down + 1)
        grid = drawing.add_gridspec(2 * down, across, height_ratios=[2, 1] * down)
        uppers: list[Axes] = []
        for index, panel in enumerate(panels):
            row, column = divmod(index, across)
            upper = drawing.add_subplot(grid[2 * row, column], sharey=uppers[0] if uppers else None)
            lower = drawing.add_subplot(grid[2 * row + 1, column], sharex=upper)
            uppers.append(upper)
            _draw_panel(upper, lower, matching(rows, **panel), abscissa, curves)
            upper.set_title(textwrap.fill(_caption(panel), 36), fontsize="medium")
            upper.tick_params(labelbottom=False)
            lower.set_ylim(-4, 104)
            if column == 0:
                upper.set_ylabel("RMSE (°)")
                lower.set_ylabel(f"Errors over {gross_deg:g}° (%)")
        if any(row["rmse"] > 0 for row in rows):
            log_axis(uppers[0])
        room = int(10 * drawing.get_figwidth())
        drawing.suptitle("\n".join(textwrap.fill(line, room) for line in title.splitlines()))
        legend(drawing)
    return drawing

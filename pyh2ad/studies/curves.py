"""Drawing a sweep's rows."""

import math
import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import cycle, product
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from pyh2ad import plots
from pyh2ad.estimation.bound import MODELS
from pyh2ad.studies.rows import Row, matching
from pyh2ad.studies.scales import Abscissa, log_axis, text_of

_CAPTIONS = {
    "snr_db": "SNR {} dB",
    "snapshots": "{} snapshots",
    "angle": "{}°",
    "pair_separation": "{}° apart",
    "sources": "sources: {}",
    "array": "{}",
    "method": "{}",
}
_SHARES = {
    "gross": "Errors over {:g}°",
    "ok": "Status ok",
    "ok_gross": "Ok, yet over {:g}°",
    "count_right": "Counted right",
    "resolved": "Resolved",
    "covered": "Within 2 std",
    "failed": "Failed",
}
_SIZES = {
    "rmse": "RMSE (°)",
    "median": "Median error (°)",
    "mean": "Mean error (°)",
    "p99": "99th percentile (°)",
    "distance_error": "Distance error (share)",
    "us_per_call": "Time a block (µs)",
}
"""These have a logarithmic axis."""
COLORS = ("#0B3C8C", "#E0662A", "#74C0EE", "#1B7550", "#F2D150", "#40102A")
"""Any two differ by 9 or more in lightness, and by 20 or more in CIELAB under each kind of colour
blindness."""
_LINES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))
_MOST_FACETS, _FACETS_A_ROW = 16, 4
BOUND: dict[str, Any] = {"color": "black", "linestyle": ":", "linewidth": 1.6}
_BOUNDS = {"rmse": "bound", "distance_error": "distance_bound"}
_BOUND_MARKERS = ("", "+", "x", "1")
_COLUMN_INCHES = 5.0
_COLUMN_STYLE: Any = {"font.size": 8, "lines.markersize": 3.5, "axes.linewidth": 0.6}
"""For a figure narrower than that, as in one column of a journal."""


def look(index: int) -> dict[str, Any]:
    """Colour, marker and dashes all differ, so a curve can be told without its colour."""
    return {
        "color": COLORS[index % len(COLORS)],
        "marker": plots.MARKERS[index % len(plots.MARKERS)],
        "linestyle": _LINES[index % len(_LINES)],
        "markerfacecolor": "none",
        "linewidth": 1.3,
    }


def legend(drawing: Figure) -> None:
    """One legend under all the panels."""
    handles = {str(line.get_label()): line for axes in drawing.axes for line in axes.lines}
    names = [name for name in handles if not name.startswith("_child")]
    ems = 72 * drawing.get_figwidth() / mpl.rcParams["font.size"]
    fitting = int(ems / (4.6 + 0.56 * max(map(len, names))))
    drawing.legend(
        [handles[name] for name in names],
        names,
        loc="outside lower center",
        ncols=max(1, min(fitting, len(names))),
        frameon=False,
        handlelength=2.6,
        columnspacing=1.4,
    )


def _text_for(width: float) -> AbstractContextManager[None]:
    return mpl.rc_context(_COLUMN_STYLE if width < _COLUMN_INCHES else {})


def resize(drawing: Figure, size: tuple[float, float]) -> None:
    """Fit a finished figure's text, title and legend to another size."""
    drawing.set_size_inches(size)
    usual = mpl.rcParams["font.size"]
    with plots.style(), _text_for(size[0]):
        points = mpl.rcParams["font.size"]
        for text in drawing.findobj(Text):
            text.set_fontsize(float(text.get_fontsize()) * points / usual)
        for title in drawing.texts:
            title.set_text(_wrapped(title.get_text(), size[0]))
        if drawing.legends:
            drawing.legends.clear()
            legend(drawing)


def _wrapped(title: str, inches: float) -> str:
    letters = max(int(100 * inches / mpl.rcParams["font.size"]), 8)
    return "\n".join(textwrap.fill(line, letters) for line in title.splitlines())


def distinct(rows: Sequence[Row], axes: Sequence[str]) -> list[Row]:
    """Each combination of these columns' values, in order of appearance."""
    found = dict.fromkeys(tuple(row[axis] for axis in axes) for row in rows)
    return [dict(zip(axes, values, strict=True)) for values in found]


def _caption(values: Row) -> str:
    return ", ".join(_CAPTIONS.get(k, k + ": {}").format(text_of(v)) for k, v in values.items())


def _draw_curves(
    axes: Axes, rows: Sequence[Row], x: Abscissa, curves: Sequence[Row], name: str
) -> None:
    scale = 100 if name in _SHARES else 1
    for index, curve in enumerate(curves):
        if not (own := matching(rows, **curve)):
            continue
        style = look(index)
        style |= {"markevery": max(1, len(own) // 15)} if x.numeric else {"linestyle": "none"}
        at, value = x.columns(own, name)
        axes.plot(at, scale * value, label=_caption(curve), **style)
        if f"{name}_low" in own[0]:
            _, low, high = x.columns(own, f"{name}_low", f"{name}_high")
            band = axes.fill_between if x.numeric else axes.vlines
            band(
                at,
                scale * low,
                scale * high,
                color=style["color"],
                alpha=0.2,
                linewidth=1 - x.numeric,
            )


def _draw_bounds(
    axes: Axes,
    rows: Sequence[Row],
    x: Abscissa,
    curves: Sequence[Row],
    names: list[str],
    column: str,
) -> None:
    """Black, or where the curves differ in more than their method, in each one's colour."""
    shared = all(curve.keys() == {"method"} for curve in curves)
    for name, marker in zip(names, cycle(_BOUND_MARKERS)):
        style: dict[str, Any] = BOUND | {"marker": marker}
        if not x.numeric or len(distinct(matching(rows, bound_name=name), [x.name])) == 1:
            style |= {"linestyle": "none", "marker": marker or "_", "markersize": 12}
        label = f"CRB, {name}" if name in (*MODELS, "stochastic") else name
        for index, curve in enumerate(curves[:1] if shared else curves):
            if own := matching(rows, bound_name=name, **curve):
                color = BOUND["color"] if shared else look(index)["color"]
                axes.plot(*x.columns(own, column), **dict(style, color=color))
                axes.plot([], [], label=label, **style)


def _scale(axes: Axes, name: str, rows: Sequence[Row]) -> None:
    if name in _SHARES:
        axes.set_ylim(-4, 104)
    elif name in _SIZES and any((row[name] or 0) > 0 for row in rows):
        log_axis(axes)


def _panel_label(name: str, gross_deg: float) -> str:
    if name in _SHARES:
        return f"{_SHARES[name].format(gross_deg)} (%)"
    return (_SIZES | {"bias": "Bias (°)"}).get(name, name)


def sweep_figure(
    rows: Sequence[Row],
    x: str,
    others: Sequence[str],
    title: str,
    gross_deg: float,
    panels: Sequence[str] = ("rmse", "gross"),
    size: tuple[float, float] | None = None,
) -> Figure:
    """A stack of `panels`, each a column with its 95% interval and a curve for each method. Each
    combination of `others` has such a facet, but one method's few combinations share it."""
    curves, facets = distinct(rows, ["method"]), distinct(rows, others)
    if len(curves) == 1 and 1 < len(facets) <= len(COLORS):
        curves, facets = distinct(rows, ["method", *others]), [{}]
    if len(facets) > _MOST_FACETS:
        title = f"{title} (the first {_MOST_FACETS} of {len(facets)} panels)".strip()
        facets = facets[:_MOST_FACETS]
    across = min(len(facets), _FACETS_A_ROW, max(1, int(size[0] / 1.7)) if size else _FACETS_A_ROW)
    down = math.ceil(len(facets) / across)
    heights = [3.5 if name == "rmse" or len(panels) == 1 else 2.0 for name in panels]
    width, height = size or (max(7.0, 3.6 * across), sum(heights) * down + 1)
    abscissa = Abscissa(rows, x)
    bounds = list(dict.fromkeys(row["bound_name"] for row in rows if row["bound_name"]))
    with plots.style(), _text_for(width):
        drawing = plots.figure(width, height)
        grid = drawing.add_gridspec(len(panels) * down, across, height_ratios=heights * down)
        firsts: dict[int, Axes] = {}
        for (index, facet), (level, name) in product(enumerate(facets), enumerate(panels)):
            row, column = divmod(index, across)
            top = drawing.axes[-1] if level else None
            place = grid[len(panels) * row + level, column]
            axes = drawing.add_subplot(place, sharex=top, sharey=firsts.get(level))
            firsts.setdefault(level, axes)
            _draw_curves(axes, matching(rows, **facet), abscissa, curves, name)
            if name in _BOUNDS:
                _draw_bounds(axes, matching(rows, **facet), abscissa, curves, bounds, _BOUNDS[name])
            axes.tick_params(
                labelsize=mpl.rcParams["font.size"], labelbottom=level == len(panels) - 1
            )
            if level == 0:
                axes.set_title(_wrapped(_caption(facet), width / across), fontsize="medium")
            if level == len(panels) - 1:
                abscissa.label(axes)
            if column == 0:
                axes.set_ylabel(_panel_label(name, gross_deg))
        for level, axes in firsts.items():
            _scale(axes, panels[level], rows)
        if title:
            drawing.suptitle(_wrapped(title, width))
        drawing.align_ylabels()
        legend(drawing)
    return drawing

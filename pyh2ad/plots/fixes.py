"""Stations, their bearings and the fixes that they give, seen from above."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pyh2ad.analysis.locating.earth import flattened
from pyh2ad.analysis.locating.features import path_of
from pyh2ad.analysis.locating.fix import Fix
from pyh2ad.plots import COLORS, figure, legend_entries, style

_CLOSE_UP = 1.6
"""Of the ellipse's major axis."""


def _draw(axes: Axes, fixes: Sequence[Fix], unit: str, metres: float) -> None:
    origin = fixes[0].place
    for fix, color in zip(fixes, cycle(COLORS[:6])):
        for ray, used in fix.rays:
            look: dict[str, Any] = {
                "color": color if used else COLORS[7],
                "ls": "-" if used else ":",
            }
            axes.plot(*flattened(origin, path_of(ray, fix)) / metres, linewidth=0.8, **look)
        for place in (fix, *fix.rivals):
            axes.fill(*flattened(origin, place.outline()) / metres, color=color, alpha=0.25)
            name = "fix" if fix.frequency is None else f"{fix.frequency / 1e6:.4f} MHz"
            marker, name = ("*", name) if place is fix else ("x", "rival")
            spot = flattened(origin, place.place) / metres
            axes.plot(*spot, marker, color=color, markersize=10, label=name)
    stations = np.array([ray.place for fix in fixes for ray, _ in fix.rays]).T
    axes.plot(*flattened(origin, stations) / metres, "^", color=COLORS[6], label="station")
    axes.set(xlabel=f"East ({unit})", ylabel=f"North ({unit})")


def fix_map(fixes: Sequence[Fix]) -> Figure:
    """The whole scene, and beside it a lone fix's ellipse."""
    first, lone = fixes[0], len(fixes) == 1
    with style():
        drawing = figure(11 if lone else 7.5, 5.5)
        scene, *close = drawing.subplots(1, 1 + lone, squeeze=False)[0]
        _draw(scene, fixes, "km", 1000)
        scene.set_aspect("equal", adjustable="datalim")
        scene.set_title(f"From {first.latitude:z.5f}°, {first.longitude:z.5f}°")
        drawing.legend(*legend_entries([scene]), loc="outside right upper")
        for axes in close:
            _draw(axes, fixes, "m", 1)
            span = (-_CLOSE_UP * first.ellipse.semi_major_m, _CLOSE_UP * first.ellipse.semi_major_m)
            axes.set(xlim=span, ylim=span, aspect="equal", title="95% ellipse")
    return drawing

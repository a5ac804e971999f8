"""Axes on which an array's directions are drawn: straight, or round where the azimuth is."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from pyh2ad.base.checks import Reals
from pyh2ad.sensors.axes import Axis

_AZIMUTH_LABEL = "Azimuth from +x toward +y (°)"


def is_round(angles: tuple[Axis, ...]) -> bool:
    """A ring's circle, or a dome of sky: all azimuths, on one side of the horizon."""
    return angles[0].wraps and all(axis.span[0] * axis.span[1] >= 0 for axis in angles[1:])


def _degree_ticks() -> MaxNLocator:
    return MaxNLocator(8, steps=[1, 1.5, 3, 4.5, 6, 10])


class Chart:
    """A round chart is seen from above, with +x to the right. Its radius is the value for one
    angle, and for two the angle from the pole."""

    def __init__(
        self, drawing: Figure, angles: tuple[Axis, ...], place: SubplotSpec | None = None
    ) -> None:
        self._drawing, self._angles, self.round = drawing, angles, is_round(angles)
        where = () if place is None else (place,)
        self.axes: Axes = drawing.add_subplot(*where, polar=self.round)
        first = angles[0]
        if self.round:
            turns = np.arange(0, 360, 45)
            self.axes.set_xticks(np.radians(turns), [f"{a:g}°" for a in first.wrapped(turns)])
            self.axes.tick_params(axis="y", labelsize="small")
        else:
            self.axes.set_xlim(first.span)
            self.axes.xaxis.set_major_locator(_degree_ticks())
            if not first.wraps:
                self.axes.xaxis.set_major_formatter(lambda at, _: f"{first.wrapped(at):g}")
        self.axes.set_xlabel(_AZIMUTH_LABEL if len(angles) == 2 else first.label)
        if len(angles) == 2:
            self._lay_out_elevation(angles[1])

    def _lay_out_elevation(self, elevation: Axis) -> None:
        if self.round:
            levels = [e for e in (-60, -30, 30, 60) if elevation.span[0] <= e <= elevation.span[1]]
            self.axes.set_yticks(90 - np.abs(levels), [f"{level}°" for level in levels])
            self.axes.set_ylim(0, 90 - np.abs(elevation.span).min())
        else:
            self.axes.set(ylim=elevation.span, ylabel=elevation.label, aspect="equal")
            self.axes.yaxis.set_major_locator(_degree_ticks())

    def across(self, degrees: ArrayLike, wrap: bool = True) -> Reals:
        """Where the first angle lies."""
        if self.round:
            return np.asarray(np.radians(degrees))
        # A sector may run through north, where results start again.
        first = self._angles[0]
        unbroken = first._replace(first=sum(first.span) / 2 - 180)
        return unbroken.wrapped(degrees) if wrap else np.asarray(degrees)

    def place(self, directions: Reals, wrap: bool = True) -> tuple[Reals, Reals]:
        """Where (azimuth, elevation) pairs lie. A grid that ends on 360° must not `wrap`."""
        azimuth, elevation = np.moveaxis(directions, -1, 0)
        side = 1 if sum(self._angles[1].span) > 0 else -1
        return self.across(azimuth, wrap), 90 - side * elevation if self.round else elevation

    def summarise(self, status: str, found: Iterable[str], title: str | None) -> None:
        summary = ": ".join(filter(None, [status, ", ".join(found)]))
        self.axes.set_title(summary if title is None else f"{title}\n{summary}", wrap=True)
        if self.axes.get_legend_handles_labels()[0]:
            self._drawing.legend(loc="outside lower center", ncols=5, frameon=False)

    def mark_angles(self, degrees: Reals, **look: Any) -> None:
        """For one angle: a line across the chart at each."""
        if len(degrees):
            whole = self.axes.get_xaxis_transform()
            self.axes.vlines(self.across(degrees), 0, 1, transform=whole, **look)

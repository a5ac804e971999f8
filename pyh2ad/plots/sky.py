"""A vector sensor's sky: the directions found, by azimuth and elevation."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from pyh2ad._core import Result
from pyh2ad.base.checks import Reals, unmasked
from pyh2ad.base.status import Status
from pyh2ad.estimation.estimator import Spectrum
from pyh2ad.plots import COLORS, STATUS_COLORS, figure, style

_DEPTH_DB = 50.0


def sky_map(
    result: Result,
    spectrum: Spectrum | None = None,
    *,
    truth: ArrayLike | None = None,
    title: str | None = None,
) -> Figure:
    """Draw one block's or a batch's directions, coloured by status, with any true directions.

    One block also shows its standard errors and aliases. `spectrum` is one block's, over the
    default grid.
    """
    if result.angles.ndim != np.ndim(result.count) + 2:
        raise ValueError("a sky map shows a vector sensor's result, not a line array's")
    batch = np.ndim(result.count) > 0
    with style():
        drawing = figure(8.0, 4.6)
        axes = drawing.subplots()
        if spectrum is not None:
            _shade(drawing, axes, spectrum)
        for status in Status:
            found = result.angles[np.asarray(result.status == status)]
            _mark(axes, found, f"Found ({status})", "o", STATUS_COLORS[status], 14 if batch else 45)
        if not batch:
            azimuth, elevation = result.angles.T
            across, up = result.std.T
            axes.errorbar(
                azimuth, elevation, up, across, fmt="none", ecolor=STATUS_COLORS[result.status]
            )
            _mark(axes, result.aliases, "Alias", "^", COLORS[3], 35)
        if truth is not None:
            _mark(axes, unmasked("truth", truth, float), "Truth", "P", COLORS[6], 35)
        axes.set(xlim=(0, 360), xticks=range(0, 361, 45), xlabel="Azimuth from +x toward +y (°)")
        axes.set(ylim=(-90, 90), yticks=range(-90, 91, 30), ylabel="Elevation (°)", aspect="equal")
        summary = f"{len(result.count)} blocks" if batch else _summary(result)
        axes.set_title(summary if title is None else f"{title}\n{summary}", wrap=True)
        if axes.get_legend_handles_labels()[0]:
            drawing.legend(loc="outside lower center", ncols=5, frameon=False)
    return drawing


def _shade(drawing: Figure, axes: Axes, spectrum: Spectrum) -> None:
    if spectrum.angles.ndim != 3 or spectrum.level_db.ndim != 2:
        raise ValueError("a sky map takes one block's spectrum, over the default grid")
    azimuth, elevation = np.moveaxis(spectrum.angles, -1, 0)
    level = np.maximum(spectrum.level_db, -_DEPTH_DB)
    mesh = axes.pcolormesh(azimuth, elevation, level, rasterized=True)
    drawing.colorbar(mesh, ax=axes, label="Level (dB below the peak)", shrink=0.8)


def _mark(axes: Axes, directions: Reals, label: str, marker: str, color: str, area: int) -> None:
    azimuth, elevation = directions[np.isfinite(directions)].reshape(-1, 2).T
    if azimuth.size:
        dots = axes.scatter(azimuth % 360, elevation, area, color, marker=marker, label=label)
        dots.set(edgecolor="white", linewidth=0.6, clip_on=False, zorder=3)


def _summary(result: Result) -> str:
    found = ", ".join(f"({azimuth:.1f}°, {elevation:.1f}°)" for azimuth, elevation in result.angles)
    return f"{result.status}: {found}" if found else str(result.status)

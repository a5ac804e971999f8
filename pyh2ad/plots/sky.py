"""The directions found, by azimuth and elevation. Half of the sky is drawn as a dome."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from pyh2ad._core import Result
from pyh2ad.base.checks import Reals, unmasked
from pyh2ad.base.status import Status
from pyh2ad.estimation.estimator import Spectrum
from pyh2ad.plots import COLORS, STATUS_COLORS, figure, style
from pyh2ad.plots.charts import Chart, is_round
from pyh2ad.sensors.axes import AZIMUTH, ELEVATION, Axis

_DEPTH_DB = 50.0


def sky_map(
    result: Result,
    spectrum: Spectrum | None = None,
    *,
    angles: tuple[Axis, ...] = (AZIMUTH, ELEVATION),
    truth: ArrayLike | None = None,
    title: str | None = None,
) -> Figure:
    """Draw one block's or a batch's directions, coloured by status, with any true directions.

    One block also shows its standard errors and aliases. `spectrum` is one block's, over the
    default grid. `angles` are the array's `axes`.
    """
    if result.angles.ndim != np.ndim(result.count) + 2:
        raise ValueError("a sky map shows directions of two angles, not of one")
    batch = np.ndim(result.count) > 0
    with style():
        drawing = figure(7.0, 7.0) if is_round(angles) else figure(8.0, 4.6)
        chart = Chart(drawing, angles)
        axes = chart.axes
        if spectrum is not None:
            _shade(drawing, chart, spectrum)
        for status in Status:
            found = result.angles[np.asarray(result.status == status)]
            _mark(
                chart, found, f"Found ({status})", "o", STATUS_COLORS[status], 14 if batch else 45
            )
        if not batch:
            across, up = np.minimum(result.std, 180).T
            across = chart.across(across, wrap=False)
            color = STATUS_COLORS[result.status]
            axes.errorbar(*chart.place(result.angles), up, across, fmt="none", ecolor=color)
            _mark(chart, result.aliases, "Alias", "^", COLORS[3], 35)
        if truth is not None:
            _mark(chart, unmasked("truth", truth, float), "Truth", "P", COLORS[6], 35)
        pairs = ("({:.1f}°, {:.1f}°)".format(*pair) for pair in result.angles if not batch)
        chart.summarise(f"{len(result.count)} blocks" if batch else result.status, pairs, title)
    return drawing


def _shade(drawing: Figure, chart: Chart, spectrum: Spectrum) -> None:
    if spectrum.angles.ndim != 3 or spectrum.level_db.ndim != 2:
        raise ValueError("a sky map takes one block's spectrum, over the default grid")
    level = np.maximum(spectrum.level_db, -_DEPTH_DB)
    mesh = chart.axes.pcolormesh(*chart.place(spectrum.angles, wrap=False), level, rasterized=True)
    if chart.round:
        chart.axes.set_axisbelow(False)
        chart.axes.tick_params(axis="y", labelcolor="white")
    drawing.colorbar(mesh, ax=chart.axes, label="Level (dB below the peak)", shrink=0.8)


def _mark(chart: Chart, directions: Reals, label: str, marker: str, color: str, area: int) -> None:
    pairs = directions[np.isfinite(directions)].reshape(-1, 2)
    if pairs.size:
        dots = chart.axes.scatter(*chart.place(pairs), area, color, marker=marker, label=label)
        dots.set(edgecolor="white", linewidth=0.6, clip_on=False, zorder=3)

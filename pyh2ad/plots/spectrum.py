"""A spectrum over one angle, with the bearings found. A ring's is polar."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from pyh2ad._core import Result
from pyh2ad.base.checks import unmasked
from pyh2ad.estimation.estimator import Spectrum
from pyh2ad.plots import COLORS, figure, style
from pyh2ad.plots.charts import Chart, is_round
from pyh2ad.sensors.axes import BROADSIDE, Axis

_POLAR_DEPTH_DB = 50.0


def _draw_levels(chart: Chart, spectrum: Spectrum) -> None:
    levels = spectrum.level_db
    if chart.round:
        levels = np.maximum(levels, -_POLAR_DEPTH_DB)
        chart.axes.yaxis.set_major_formatter("{x:g} dB")
    else:
        chart.axes.set_ylabel("Level (dB below the peak)")
    chart.axes.plot(chart.across(spectrum.angles, False), levels, lw=1, label="Spectrum", zorder=3)


def spectrum_plot(
    result: Result,
    spectrum: Spectrum | None = None,
    *,
    angles: tuple[Axis, ...] = (BROADSIDE,),
    truth: ArrayLike | None = None,
    title: str | None = None,
) -> Figure:
    """Draw one block's bearings, aliases and any true angles over its spectrum. `angles` are
    the array's `axes`."""
    if np.ndim(result.count):
        raise ValueError("a spectrum plot shows one block, not a batch")
    with style():
        drawing = figure(6.0, 6.4) if is_round(angles) else figure()
        chart = Chart(drawing, angles)
        axes = chart.axes
        if spectrum is None:
            axes.set_yticks([])
        else:
            _draw_levels(chart, spectrum)
        marks = [
            (f"Bearing ({result.status})", result.angles, COLORS[1], "--"),
            ("Alias", result.aliases, COLORS[4], "-."),
            ("Truth", unmasked("truth", [] if truth is None else truth).ravel(), COLORS[6], ":"),
        ]
        for label, degrees, color, dashes in marks:
            chart.mark_angles(degrees, color=color, label=label, ls=dashes, lw=1)
        chart.summarise(result.status, (f"{angle:.2f}°" for angle in result.angles), title)
    return drawing

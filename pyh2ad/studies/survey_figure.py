"""An `Array`'s gain, bound and threshold: along a line, around a ring, or over the sky."""

import textwrap

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from pyh2ad import plots
from pyh2ad.base.checks import Reals
from pyh2ad.plots.charts import Chart, is_round
from pyh2ad.studies.limits import BLIND_DB, bounds
from pyh2ad.studies.scales import log_axis
from pyh2ad.studies.survey import GAIN_DIRECTIONS, Survey, directions, gains_db

_BOUND_DIRECTIONS = 1200
_WIDE_RANGE = 30
"""A bound that varies by more than this factor is drawn on a logarithmic scale."""


def _range(values: Reals, is_bound: bool) -> tuple[float, float]:
    """Wide enough that rounding does not look like a pattern."""
    least, most = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    if is_bound:
        return (least / 1.2 if most > _WIDE_RANGE * least else 0.0), 1.2 * most
    return least - 3, most + 3


def _draw(drawing: Figure, chart: Chart, angles: Reals, values: Reals, is_bound: bool) -> None:
    finite = np.isfinite(values)
    least, most = _range(values[finite], is_bound)
    logarithmic = is_bound and least > 0
    if angles.ndim == 1:
        chart.axes.plot(chart.across(angles, wrap=False), values, color="black", linewidth=1.2)
        chart.axes.set_ylim(least, most)
        if logarithmic:
            log_axis(chart.axes)
        never = chart.across(angles[~finite], wrap=False), np.full((~finite).sum(), most)
    else:
        dots = chart.axes.scatter(*chart.place(angles[finite]), 22000 / len(angles), values[finite])
        dots.set(linewidth=0, rasterized=True, clim=(least, most))
        if logarithmic:
            dots.set_norm(LogNorm(least, most))
        bar = drawing.colorbar(dots, ax=chart.axes, location="bottom", shrink=0.8)
        plots.plain_numbers(bar.ax.xaxis)
        never = chart.place(angles[~finite])
    if not finite.all():
        chart.axes.plot(*never, "x", color=plots.COLORS[1], clip_on=False, label="none under 40 dB")
        drawing.legend(loc="outside lower right", frameon=False)


def survey_figure(survey: Survey) -> Figure:
    array, conditions = survey.array, survey.conditions
    dense, some = (directions(array, conditions, n) for n in (GAIN_DIRECTIONS, _BOUND_DIRECTIONS))
    panels = {
        "Gain over one antenna (dB)": (dense, np.maximum(gains_db(array, dense), BLIND_DB)),
        f"Cramér-Rao bound at {conditions.snr_db:g} dB (°)": (
            some,
            np.minimum(bounds(array, some, conditions), 90),
        ),
        f"Threshold SNR of {conditions.method} (dB)": (survey.angles, survey.threshold_db),
    }
    stacked = not array.direction_shape and not is_round(array.axes)
    with plots.style():
        drawing = (
            plots.figure(8.0, 8.0) if stacked else plots.figure(12.0, 3.8 + 1.3 * len(array.axes))
        )
        grid = drawing.add_gridspec(*((3, 1) if stacked else (1, 3)))
        for index, (name, (angles, values)) in enumerate(panels.items()):
            chart = Chart(drawing, array.axes, grid[index])
            _draw(drawing, chart, angles, values, is_bound=index == 1)
            chart.axes.set_title(name, size="medium")
        title = f"{str(array).capitalize()}; {conditions.snapshots} snapshots"
        drawing.suptitle(textwrap.fill(title, int(9.5 * drawing.get_figwidth())))
    return drawing

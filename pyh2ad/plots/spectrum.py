"""A line array's spectrum, with the bearings found."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from pyh2ad._core import Result
from pyh2ad.base.checks import unmasked
from pyh2ad.estimation.estimator import Spectrum
from pyh2ad.plots import ANGLE_LABEL, COLORS, figure, style


def spectrum_plot(
    result: Result,
    spectrum: Spectrum | None = None,
    *,
    truth: ArrayLike | None = None,
    title: str | None = None,
) -> Figure:
    """Draw one block's bearings, aliases and any true angles over its spectrum."""
    if np.ndim(result.count):
        raise ValueError("a spectrum plot shows one block, not a batch")
    with style():
        drawing = figure()
        axes = drawing.subplots()
        if spectrum is None:
            axes.set_yticks([])
        else:
            axes.plot(*spectrum, linewidth=1, label="Spectrum", zorder=3)
            axes.set_ylabel("Level (dB below the peak)")
        marks = [
            (f"Bearing ({result.status})", result.angles, COLORS[1], "--"),
            ("Alias", result.aliases, COLORS[4], "-."),
            ("Truth", unmasked("truth", [] if truth is None else truth).ravel(), COLORS[6], ":"),
        ]
        across = axes.get_xaxis_transform()
        for label, angles, color, dashes in marks:
            if len(angles):
                axes.vlines(angles, 0, 1, color, label=label, transform=across, ls=dashes, lw=1)
        axes.set(xlim=(-90, 90), xticks=range(-90, 91, 30), xlabel=ANGLE_LABEL)
        found = ", ".join(f"{angle:.2f}°" for angle in result.angles)
        summary = f"{result.status}: {found}" if found else str(result.status)
        axes.set_title(summary if title is None else f"{title}\n{summary}", wrap=True)
        if spectrum is not None or any(len(mark[1]) for mark in marks):
            drawing.legend(loc="outside lower center", ncols=4, frameon=False)
    return drawing

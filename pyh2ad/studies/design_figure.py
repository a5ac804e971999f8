"""An array's gains, bound and threshold over angle."""

import textwrap

import numpy as np
from matplotlib.figure import Figure

from pyh2ad import plots
from pyh2ad.studies.curves import legend, look
from pyh2ad.studies.design import ArrayAnalysis, group_gains_db
from pyh2ad.studies.limits import BLIND_DB, bounds
from pyh2ad.studies.scales import log_axis


def design_figure(analysis: ArrayAnalysis) -> Figure:
    array, conditions = analysis.array, analysis.conditions
    angles = np.linspace(-conditions.view, conditions.view, 1200)
    with plots.style():
        drawing = plots.figure(8.0, 8.0)
        gain, bound, threshold = drawing.subplots(3, sharex=True)
        for group, level in enumerate(group_gains_db(array, angles)):
            name = f"{array.subarrays[group]} subarrays of {array.subarray_sizes[group]}"
            gain.plot(angles, level, label=name, markevery=[], **look(group))
            blind = analysis.blind_angles[group]
            gain.plot(blind, np.full(len(blind), BLIND_DB), **dict(look(group), linestyle="none"))
        top = 10 * np.log10(max(array.subarray_sizes)) + 2
        marked = any(map(len, analysis.blind_angles))
        gain.set(ylabel="Subarray gain (dB)", ylim=(BLIND_DB - 2, top))
        gain.set_title("Markers show blind angles" if marked else "No blind angles", size="medium")

        least = bounds(array, angles, conditions)
        bound.plot(angles, np.minimum(least, 90), color="black", linewidth=1.2)
        log_axis(bound)
        bound.set_ylabel("Cramér-Rao bound (°)")
        bound.set_title(f"At an SNR of {conditions.snr_db:g} dB", size="medium")

        never = np.isinf(analysis.threshold_db)
        threshold.plot(analysis.angles, analysis.threshold_db, ".-", color="black", linewidth=1)
        if never.any():
            at = analysis.angles[never]
            threshold.plot(at, np.full(len(at), 40), "kx", label="no threshold under 40 dB")
        threshold.set(xlabel=array.axes[0].label, ylabel="Threshold SNR (dB)")
        threshold.set_xlim(-conditions.view, conditions.view)
        threshold.set_title(f"Above it, {conditions.method} finds the main lobe", size="medium")
        title = f"{str(array).capitalize()}; {conditions.snapshots} snapshots"
        drawing.suptitle(textwrap.fill(title, 76))
        legend(drawing)
    return drawing

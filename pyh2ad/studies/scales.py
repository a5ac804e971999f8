"""Where a sweep's values lie along a plot's axes."""

import math
import re
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from pyh2ad.plots import plain_numbers
from pyh2ad.studies.rows import Row

LABELS = {
    "snr_db": "SNR (dB)",
    "snapshots": "Snapshots",
    "angle": "Angle (°)",
    "pair_separation": "Separation (°)",
    "bandwidth": "Bandwidth over centre frequency",
    "distance": "Distance (wavelengths)",
    "subarrays": "Subarrays in each group",
    "antennas": "Antennas",
    "correlation": "Correlation between the sources",
    "correlation_phase_deg": "Phase of the correlation (°)",
}
_NUMBER = re.compile(r"(?<![\w.])(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")


def text_of(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def log_axis(axes: Axes, which: str = "y") -> None:
    """Call it after drawing."""
    (axes.set_yscale if which == "y" else axes.set_xscale)("log")
    axis = axes.yaxis if which == "y" else axes.xaxis
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
    plain_numbers(axis)


def _varied_number(labels: Sequence[str]) -> tuple[str, list[float]] | None:
    """For labels that differ in only one number: their text with x in its place, and each one's
    number. Flaws that are "none" have an error of 0, or infinitely many bits."""
    pieces = [_NUMBER.split(label) for label in labels if label != "none"]
    if len(pieces) < 2 or len(set(map(len, pieces))) > 1:
        return None
    varied = [at for at, column in enumerate(zip(*pieces, strict=True)) if len(set(column)) > 1]
    if len(varied) > 1 or varied[0] % 2 == 0:
        return None
    before, after = "".join(pieces[0][: varied[0]]), "".join(pieces[0][varied[0] + 1 :])
    numbers = [float(one[varied[0]]) for one in pieces]
    if "none" in labels:
        if not before.endswith(("_db=", "_deg=", "_bits=", "coupling=", "correlation=")):
            return None
        numbers.insert(labels.index("none"), math.inf if before.endswith("_bits=") else 0.0)
    return f"{before}x{after}", numbers


class Abscissa:
    """Numbers at their own places, with infinity apart at the end; anything else evenly spaced."""

    def __init__(self, rows: Sequence[Row], name: str) -> None:
        values = list(dict.fromkeys(row[name] for row in rows))
        self.name, self._title = name, LABELS.get(name, name[:1].upper() + name[1:])
        numbers = values if not any(isinstance(value, str) for value in values) else []
        if all(isinstance(value, str) for value in values) and (found := _varied_number(values)):
            self._title, numbers = f"{self._title}: {found[0]}", found[1]
        self._finite = finite = np.sort([number for number in numbers if math.isfinite(number)])
        self.numeric = len(finite) > (len(numbers) > 1) and len(finite) + numbers.count(
            math.inf
        ) == len(numbers)
        self._logarithmic = self.numeric and (name == "snapshots" or _geometric(finite))
        self._beyond = None
        if self.numeric and math.inf in numbers:
            first, last = finite[[0, -1]]
            self._beyond = (
                last * (last / first) ** 0.2 if self._logarithmic else last + (last - first) / 5
            )
        places = (
            [self._beyond if n == math.inf else n for n in numbers]
            if self.numeric
            else range(len(values))
        )
        self._places: dict[Any, Any] = dict(zip(values, places, strict=True))

    def columns(self, rows: Sequence[Row], *names: str) -> Any:
        """The places and these columns, with a gap before infinity."""
        table = [[self._places[row[self.name]], *(row[name] for name in names)] for row in rows]
        if self._beyond is not None:
            table.append([(self._finite[-1] + self._beyond) / 2, *[None] * len(names)])
        return np.array(sorted(table, key=lambda line: line[0]), dtype=np.float64).T

    def label(self, axes: Axes) -> None:
        axes.set_xlabel(self._title)
        if not self.numeric:
            names = [textwrap.fill(text_of(value), 24) for value in self._places]
            axes.set_xticks(range(len(names)), names, rotation=25, ha="right")
            axes.set_xlim(-0.5, len(names) - 0.5)
            return
        finite = self._finite
        if self._logarithmic:
            log_axis(axes, "x")
        elif len(finite) <= 9 and (10 * np.diff(finite) >= np.ptp(finite)).all():
            axes.set_xticks(finite, [f"{number:g}" for number in finite])
        else:
            whole = bool((finite % 1 == 0).all())
            axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=whole))
        if self._beyond is not None:
            ticks = [tick for tick in axes.get_xticks() if finite[0] <= tick <= finite[-1]]
            axes.set_xticks([*ticks, self._beyond], [*(f"{tick:g}" for tick in ticks), "∞"])


def _geometric(numbers: Any) -> bool:
    """Whether these ascending numbers span a wide range, more evenly as ratios than as steps."""
    if len(numbers) < 3 or not 0 < 16 * numbers[0] <= numbers[-1]:
        return False
    steps, ratios = np.diff(numbers), np.diff(np.log(numbers))
    return bool(ratios.max() / ratios.sum() < steps.max() / steps.sum())

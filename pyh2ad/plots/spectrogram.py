"""A scan's spectrogram, with each transmission in the colour of its bearing."""

from typing import TYPE_CHECKING, Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator

from pyh2ad.base.status import Status
from pyh2ad.plots import figure, style

if TYPE_CHECKING:
    from pyh2ad.analysis.scanning.rows import Transmission
    from pyh2ad.analysis.scanning.scanner import Scanner, Step

_LINES, _COLUMNS = 640, 1024
_MOST_NAMED = 60
_NAME = (0.035, 0.03)
"""A name's width and height, as shares of the picture's."""
_RANGE_DB = 50
_PRESENT = 0.45
_DOUBTED = 0.55
"""How far toward white a bearing that is not ok is drawn."""


class Spectrogram:
    """Collects steps. Each pixel keeps its strongest cell, and lines are joined in pairs whenever
    the picture is full, so that memory stays flat."""

    def __init__(self, scanner: "Scanner") -> None:
        self._rate, self._axis = scanner.sample_rate, scanner.estimator.array.axes[0]
        self._pixels = np.zeros(
            (_LINES, _COLUMNS), [("power", "f4"), ("label", "i4"), ("angle", "f4"), ("ok", "?")]
        )
        self._pixels["angle"] = np.nan
        self._origin = self._end = self._line = self._step = 0.0
        self._frequencies: set[float | None] = set()
        self._named: list[Transmission] = []

    def add(self, step: "Step") -> None:
        if step.chunk is not None and step.labels is not None:
            if len(self._frequencies) < 2:
                self._frequencies.add(step.frequency)
            chunk = step.chunk
            for powers, frames, start, end, labels in zip(*chunk[1:5], step.labels, strict=True):
                self._add_slice(powers / frames, start, end, labels)
        labels = self._pixels["label"]
        for old, new in step.merged:
            labels[labels == old] = new
        for row, label in step.found:
            self._paint(row, label)
        if step.chunk is None:
            labels[:] = 0

    def _add_slice(self, powers: Any, start: float, end: float, labels: Any) -> None:
        bins, steps = powers.shape
        if not self._line:
            self._origin, self._line = start, abs(end - start) / steps
            self._step = self._line
        # A short slice's steps are noisier, and the strongest of them would look like a signal.
        if (whole := max(round(abs(end - start) / self._step), 1)) < steps:
            parts = np.array_split(powers, whole, axis=1)
            powers, steps = np.stack([part.mean(axis=1) for part in parts], axis=1), whole
        self._end = max(self._end, end)
        while self._end - self._origin > _LINES * self._line:
            self._thin()
        # Each column's strongest bin; with fewer bins than columns, each serves several.
        groups = (np.arange(max(bins, _COLUMNS)) * min(bins / _COLUMNS, 1)).astype(np.intp)
        groups = groups.reshape(_COLUMNS, -1)
        chosen = groups[np.arange(_COLUMNS), powers.sum(axis=1)[groups].argmax(axis=1)]
        edges = (np.linspace(start, end, steps + 1) - self._origin) / self._line
        # A chirp or a pulse is in only some steps of its cells.
        means = powers[chosen].mean(axis=1)
        for first, last, power in zip(edges, edges[1:], powers[chosen].T, strict=False):
            present = labels[chosen] * (power > _PRESENT * means)
            first = min(max(round(first), 0), _LINES - 1)
            pixels = self._pixels[first : max(round(last), first + 1)]
            np.copyto(pixels["label"], present, where=power > pixels["power"])
            np.maximum(pixels["power"], power, out=pixels["power"])

    def _thin(self) -> None:
        early, late = self._pixels[0::2], self._pixels[1::2]
        self._pixels[: _LINES // 2] = np.where(late["power"] > early["power"], late, early)
        self._pixels[_LINES // 2 :] = 0, 0, np.nan, False
        self._line *= 2

    def _paint(self, row: "Transmission", label: int) -> None:
        if not row.count:
            return
        lines = (np.array([row.start, row.end]) - self._origin) / self._line
        columns = (
            (row.offset + row.bandwidth * np.array([-0.5, 0.5])) / self._rate + 0.5
        ) * _COLUMNS
        box = self._pixels[
            tuple(slice(max(int(low), 0), int(high) + 1) for low, high in (lines, columns))
        ]
        own = box["label"] == label
        box["angle"][own] = row.angles[row.snr_db.argmax()].flat[0]
        box["ok"][own] = row.status == Status.OK
        if len(self._named) <= _MOST_NAMED:
            self._named.append(row)

    def figure(self, title: str | None = None) -> Figure:
        axis = self._axis
        colors = ScalarMappable(
            Normalize(*axis.span), mpl.colormaps["hsv" if axis.wraps else "turbo"]
        )
        pixels = self._pixels[: max(int(np.ceil((self._end - self._origin) / self._line - 0.5)), 1)]
        centre = next(iter(self._frequencies)) if len(self._frequencies) == 1 else None
        unit, name = (1e6, "Frequency (MHz)") if centre else (1e3, "Offset from the centre (kHz)")
        edges = ((centre or 0) + self._rate * np.array([-0.5, 0.5])) / unit
        with style():
            drawing = figure(11, 6.5)
            axes = drawing.add_subplot()
            times = self._origin + len(pixels) * self._line, self._origin
            image = _colored(pixels, colors)
            axes.imshow(
                image, extent=(edges[0], edges[1], *times), aspect="auto", interpolation="nearest"
            )
            axes.set(xlabel=name, ylabel="Time (s)", title=title or "")
            axes.ticklabel_format(useOffset=False)
            axes.grid(visible=False)
            if len(self._named) <= _MOST_NAMED:
                self._name_rows(axes, (centre or 0), unit)
            ticks = MultipleLocator(45) if axis.wraps else None
            label = f"{axis.label}; paler where not ok, and grey where there is none"
            drawing.colorbar(colors, ax=axes, label=label, ticks=ticks, pad=0.015, aspect=35)
        return drawing

    def _name_rows(self, axes: Axes, centre: float, unit: float) -> None:
        """Each beside its row, at the place that is furthest from the names before it."""
        placed = [(np.inf, np.inf)]
        for row in sorted(self._named, key=lambda row: row.end - row.start):
            wide = row.bandwidth > _NAME[0] * 2 * self._rate
            sides = [s for s in (1, -1) if s * row.offset + row.bandwidth / 2 < 0.45 * self._rate]
            choices = [
                (side, row.start + share * (row.end - row.start))
                for side in ([0] if wide else sides or [0])
                for share in (0.5, 0.3, 0.7, 0.1, 0.9)
            ]
            edges = [row.offset + side * row.bandwidth / 2 for side, _ in choices]
            centres = np.array(
                [
                    (
                        edge / self._rate / _NAME[0] + side / 2,
                        when / (self._end - self._origin) / _NAME[1],
                    )
                    for edge, (side, when) in zip(edges, choices, strict=True)
                ]
            )
            room = np.abs(centres[:, None] - placed).max(axis=2).min(axis=1)
            best = int(np.minimum(room, 1.5).argmax())
            placed.append(tuple(centres[best]))
            (side, when), firsts = choices[best], row.angles.reshape(row.count, -1)[:, 0]
            axes.annotate(
                ", ".join(f"{angle:z.0f}°" for angle in firsts) + "?" * (row.status != Status.OK),
                ((centre + edges[best]) / unit, when),
                (3 * side, 0),
                textcoords="offset points",
                ha=("center", "left", "right")[side],
                va="center",
                color="white",
                size="small",
                bbox={"facecolor": "black", "alpha": 0.6, "linewidth": 0, "pad": 1},
            )


def _colored(pixels: Any, colors: ScalarMappable) -> Any:
    """Brightness is the level over that of the band's quiet part."""
    heard = pixels["power"][pixels["power"] > 0]
    floor = np.quantile(heard, 0.3) if heard.size else 1.0
    level = np.clip(10 * np.log10(pixels["power"] / floor + 1e-9) / _RANGE_DB + 0.1, 0, 1)[
        ..., None
    ]
    hues = colors.to_rgba(pixels["angle"])[..., :3]
    hues += (1 - hues) * _DOUBTED * ~pixels["ok"][..., None]
    lit = np.minimum(0.6 + level, 1) * hues
    return np.where(np.isfinite(pixels["angle"])[..., None], lit, 0.8 * level)

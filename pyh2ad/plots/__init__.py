"""The style that all figures share, and saving them. Figures are built without pyplot, so they need
no display and leave the caller's own matplotlib state alone."""

import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import NullFormatter

from pyh2ad.base.files import PLOT_FORMATS, PathLike, check_writable, replacing
from pyh2ad.base.status import Status

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
STATUS_COLORS = {
    Status.OK: COLORS[0],
    Status.AMBIGUOUS: COLORS[4],
    Status.MISMATCH: COLORS[1],
    Status.NO_SIGNAL: COLORS[7],
}
COLORMAP = "cividis"

_SURROGATES = re.compile(r"[\ud800-\udfff]")


def style() -> AbstractContextManager[None]:
    """Make and fill a figure inside this. Text is never read as mathtext, so a file's name shows
    as it is."""
    return mpl.rc_context(
        {
            "axes.prop_cycle": cycler(color=COLORS, linestyle=("-", "--", "-.", ":") * 2),
            "axes.grid": True,
            "axes.axisbelow": True,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "grid.alpha": 0.3,
            "image.cmap": COLORMAP,
            "legend.framealpha": 0.9,
            "lines.markersize": 5,
            "text.parse_math": False,
            "text.usetex": False,
        }
    )


class _Figure(Figure):
    def draw(self, renderer: RendererBase) -> None:
        # Logarithmic axes write their powers of ten as mathtext, which `style` has turned off.
        for axis in (axis for axes in self.axes for axis in (axes.xaxis, axes.yaxis)):
            if axis.get_scale() != "linear":
                for label in axis.get_ticklabels(which="both"):
                    label.set_parse_math(True)
        # A file's name that is not UTF-8 holds surrogates, which no font can be asked for.
        for text in self.findobj(Text):
            text.set_text(_SURROGATES.sub("\ufffd", text.get_text()))
        super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        """With TrueType fonts, since journals refuse Type 3."""
        with mpl.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*arguments, **options)


def figure(width: float = 7.0, height: float = 4.0) -> Figure:
    """An empty figure; the size is in inches."""
    return _Figure(figsize=(width, height), dpi=150, layout="constrained")


def legend_entries(panels: Iterable[Axes]) -> tuple[list[Any], list[str]]:
    """The handles and their names, with each name once."""
    entries: dict[str, Any] = {}
    for axes in panels:
        handles, names = axes.get_legend_handles_labels()
        entries.update(zip(names, handles, strict=True))
    return list(entries.values()), list(entries)


def plain_numbers(axis: Axis) -> None:
    """On a logarithmic axis, since the style reads no mathtext."""
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def check_plot_path(path: PathLike, force: bool = False) -> Path:
    """Refuse a name that `save` would refuse, before any long work is spent on the figure."""
    if Path(path).suffix.lower()[1:] not in PLOT_FORMATS:
        endings = ", .".join(PLOT_FORMATS)
        raise ValueError(f"cannot draw {path}: a plot's name must end in .{endings}")
    return check_writable(path, force)


def save(drawing: Figure, path: PathLike, force: bool = False) -> None:
    """Write a figure as PNG, SVG or PDF, by its name."""
    with replacing(check_plot_path(path, force), force) as temporary:
        drawing.savefig(temporary)

"""The hybrid-array paper's figures 5 to 9."""

import math
from itertools import pairwise
from typing import Any

from pyh2ad import plots
from pyh2ad.sensors.hybrid import PAPER_ARRAY, HybridArray
from pyh2ad.studies.curves import legend, look, sweep_figure
from pyh2ad.studies.figures.run import MODELS, Drawn, FigureRun
from pyh2ad.studies.rows import Row, matching
from pyh2ad.studies.scales import LABELS

SIZES = ((5, 7, 11), (7, 11, 13), (11, 13, 17))
NETWORKS = ("mbdnn", "mbdnn-paper")
BASELINE, BASELINE_MODEL = "plain DNN", "plain-dnn.onnx"
_TRIALS, _ANGLE = 5000, 41.0
_SNR_DB = {"from": -15, "to": 15, "step": 5}
_THREE_SNRS = (-5, 0, 15)


def small_model(method: str) -> str:
    """For the smallest array, which the package's own models do not cover."""
    return f"{method}-{'-'.join(map(str, SIZES[0]))}.onnx"


def _methods(sizes: tuple[int, ...]) -> list[Any]:
    """Always in one order, so that a method keeps its look from figure to figure."""
    networks: list[Any] = list(NETWORKS)
    if sizes == SIZES[0]:
        networks = [{"method": name, "model": MODELS / small_model(name)} for name in networks]
    return ["likelihood", "crlb-ratio", *networks]


def _sweep(run: FigureRun, part: str = "", **keys: Any) -> list[Row]:
    return run.sweep(_TRIALS, part, angle=_ANGLE, **keys)


def _drawn(rows: list[Row], x: str, others: list[str], title: str) -> Drawn:
    title = f"{title}\nSource at {_ANGLE:g}°, {rows[0]['trials']:,} trials a point"
    return Drawn(rows, sweep_figure(rows, x, others, title, gross_deg=1))


def against_snr(run: FigureRun) -> Drawn:
    # It has the inputs and the output of the paper's network, so the same code runs it.
    baseline = {"name": BASELINE, "method": "mbdnn-paper", "model": MODELS / BASELINE_MODEL}
    methods = [*_methods(PAPER_ARRAY.subarray_sizes), "crlb-weighted", baseline]
    rows = _sweep(run, array=PAPER_ARRAY, method=methods, snr_db=_SNR_DB, snapshots=100)
    return _drawn(rows, "snr_db", [], "16 subarrays each of 7, 11 and 13; 100 snapshots")


def against_snapshots(run: FigureRun) -> Drawn:
    methods, snapshots = _methods(PAPER_ARRAY.subarray_sizes), (20, 50, 100, 200, 500)
    rows = _sweep(run, array=PAPER_ARRAY, method=methods, snr_db=_THREE_SNRS, snapshots=snapshots)
    return _drawn(rows, "snapshots", ["snr_db"], "16 subarrays each of 7, 11 and 13")


def against_subarrays(run: FigureRun) -> Drawn:
    sizes = SIZES[-1]
    arrays = {str(k): {"subarray_sizes": sizes, "subarrays": k} for k in range(16, 65, 8)}
    named = [{"name": name} | table for name, table in arrays.items()]
    rows = _sweep(run, array=named, method=_methods(sizes), snr_db=_THREE_SNRS)
    rows = [{"subarrays": int(row.pop("array"))} | row for row in map(dict, rows)]
    return _drawn(rows, "subarrays", ["snr_db"], "Subarrays of 11, 13 and 17; 200 snapshots")


def against_sizes(run: FigureRun) -> Drawn:
    rows = []
    for sizes in SIZES:
        array = HybridArray(sizes, 16)
        rows += _sweep(run, str(sizes), array=array, method=_methods(sizes), snr_db=_SNR_DB)
    return _drawn(rows, "snr_db", ["array"], "200 snapshots")


def paper_operations(sizes: tuple[int, ...]) -> dict[str, int]:
    """Multiplications after Root-MUSIC, in the methods as the paper states them: every pair's
    distance in every combination of candidates, or one for each of the network's weights."""
    groups, total = len(sizes), sum(sizes)
    layers = [(m, 4 * m, 2 * m, m) for m in sizes] + [(total, total // 2, groups, 1)]
    return {
        "crlb-ratio": math.prod(sizes) * math.comb(groups, 2) + groups,
        "mbdnn-paper": sum(a * b for widths in layers for a, b in pairwise(widths)),
    }


def complexity(run: FigureRun) -> Drawn:
    rows = []
    for sizes in SIZES:
        array, counted = HybridArray(sizes, 16), paper_operations(sizes)
        methods = [*_methods(sizes), "crlb-weighted"]
        rows += [
            {"antennas": array.antennas} | row | {"multiplications": counted.get(row["method"])}
            for row in _sweep(run, str(sizes), array=array, method=methods, snr_db=10)
        ]
    drawing = plots.figure(9.0, 4.6)
    counts, times = drawing.subplots(1, 2)
    for index, method in enumerate(dict.fromkeys(row["method"] for row in rows)):
        own = matching(rows, method=method)
        for axes, column in ((counts, "multiplications"), (times, "us_per_call")):
            if own[0][column] is not None:
                antennas, values = ([row[key] for row in own] for key in ("antennas", column))
                axes.plot(antennas, values, label=method, **look(index))
    ticks = {16 * sum(sizes): f"{16 * sum(sizes)}\n{sizes}" for sizes in SIZES}
    for axes in (counts, times):
        axes.set_xticks(list(ticks), list(ticks.values()))
        axes.set(xlabel=f"{LABELS['antennas']} (subarray sizes)", xmargin=0.1)
        axes.set_ylim(bottom=0)
    counts.set(ylabel="Multiplications", title="After Root-MUSIC, as the paper states them")
    times.set(ylabel="Time a block (µs)", title="Measured here, from samples to angle")
    drawing.suptitle("16 subarrays a group, 200 snapshots, SNR 10 dB")
    legend(drawing)
    return Drawn(rows, drawing)

"""The vector-sensor paper's figures 5 to 10, on its scenes: digital sources of one known
polarization, and powers within 3 dB of the first source's."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from numpy.typing import NDArray

from pyh2ad import networks, plots
from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.base.words import counted
from pyh2ad.estimation.estimator import Estimator
from pyh2ad.networks.runtime import start
from pyh2ad.sensors.polarization import PAPER_POLARIZATION
from pyh2ad.sensors.sphere import shorter_way
from pyh2ad.simulation import simulate, simulate_covariance
from pyh2ad.studies.curves import BOUND, legend, look
from pyh2ad.studies.figures.run import MODELS, Drawn, FigureRun
from pyh2ad.studies.rows import Row, matching
from pyh2ad.studies.scales import LABELS, log_axis
from pyh2ad.studies.workers import cores
from pyh2ad.vector import (
    FULL_VIEW,
    LIMITED_VIEW,
    MAX_SOURCES,
    Scenes,
    VectorSensor,
    assign,
    great_circle,
    random_scenes,
)

SENSOR = VectorSensor(PAPER_POLARIZATION)
SNAPSHOTS = 4000
VIEWS = {"limited": LIMITED_VIEW, "full": FULL_VIEW}
_SPREAD_DB, SNR_RANGE = 3.0, (0.0, 20.0)
_NO_NOISE_DB = 80.0
_TRAINING_EXAMPLES = 2000
_SIGNAL = "qpsk"
_BLOCKS_AT_ONCE = 200

View = Sequence[Sequence[float]]


def _scenes(
    count: int, sources: int, snr_db: float | tuple[float, float], view: View, seed: int
) -> Scenes:
    return random_scenes(
        count,
        sources,
        seed=(seed, sources),
        snr_db=snr_db,
        power_spread_db=_SPREAD_DB,
        polarization=SENSOR.polarization,
        view=view,
    )


def draw_scenes(
    count: int, sources: int, snr_db: float | tuple[float, float], view: View, seed: int
) -> tuple[Scenes, Complexes]:
    """Random scenes, and a sample covariance of each, for what reads no samples."""
    scenes = _scenes(count, sources, snr_db, view, seed)
    return scenes, simulate_covariance(SENSOR, scenes.angles, scenes.snr_db, SNAPSHOTS, seed)


def _read(scenes: Scenes, seed: int, reader: Callable[[Any], Any]) -> NDArray[Any]:
    """What `reader` makes of each scene's digital samples."""
    parts = []
    for first in range(0, len(scenes.angles), _BLOCKS_AT_ONCE):
        angles, snr_db, _ = (column[first : first + _BLOCKS_AT_ONCE] for column in scenes)
        x = simulate(SENSOR, angles, snr_db, SNAPSHOTS, seed, first_block=first, signal=_SIGNAL)
        parts.append(reader(x))
    return np.concatenate(parts)


def _angles(find: Estimator, scenes: Scenes, seed: int) -> Reals:
    return _read(scenes, seed, lambda x: find(x).angles)


def _counts(find: Estimator, scenes: Scenes, seed: int) -> NDArray[np.int64]:
    return _read(scenes, seed, lambda x: find(x).count)


def likelihood(sources: int | None, view: View) -> Estimator:
    """The default method, told what the paper's networks learn from their training set."""
    return Estimator(SENSOR, None, sources, power_spread_db=_SPREAD_DB, view=view, threads=cores())


def _estimators(sources: int | None, view: View) -> dict[str, Estimator]:
    others = {method: Estimator(SENSOR, method, sources) for method in ("dnn", "dnn-paper")}
    return {"likelihood": likelihood(sources, view)} | others


def label_sky(axes: Axes) -> None:
    axes.set(xlim=(0, 360), xticks=range(0, 361, 45), xlabel="Azimuth (°)")
    axes.set(ylim=(-90, 90), yticks=range(-90, 91, 30), ylabel="Elevation (°)")


def _by_elevation(found: Reals, truth: Reals, rank: int) -> tuple[Reals, Reals]:
    """Each scene's source of this rank in elevation, and the estimate assigned to it."""
    chosen = np.arange(len(truth)), truth[..., 1].argsort(axis=1)[:, rank]
    return truth[chosen], assign(found, truth)[chosen]


def _pair_rows(truth: Reals, found: Reals, **labels: str) -> list[Row]:
    names = ("azimuth", "elevation", "found_azimuth", "found_elevation", "error")
    table = np.column_stack([truth, found, great_circle(truth, found)])
    return [labels | dict(zip(names, values, strict=True)) for values in table.tolist()]


def error_quiver(run: FigureRun) -> Drawn:
    scenes = _scenes(run.trials or 1000, 2, 10, FULL_VIEW, run.seed)
    drawing, rows = plots.figure(8.0, 10.0), []
    panels = drawing.subplots(3, sharex=True)
    for axes, (method, find) in zip(panels, _estimators(2, FULL_VIEW).items(), strict=True):
        truth, found = _by_elevation(_angles(find, scenes, run.seed), scenes.angles, 1)
        rows += _pair_rows(truth, found, method=method)
        errors, steps = great_circle(truth, found), -shorter_way(found - truth)
        shades: dict[str, Any] = {"norm": LogNorm(0.1, 100), "cmap": f"{plots.COLORMAP}_r"}
        scale: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "width": 0.003}
        arrows = axes.quiver(*truth.T, *steps.T, errors, pivot="tip", **scale, **shades)
        axes.scatter(*truth.T, s=7, c=errors, linewidths=0, **shades)
        label_sky(axes)
        axes.label_outer()
        axes.set_title(f"{method}: mean error {errors.mean():.2f}°", fontsize="medium")
    drawing.colorbar(arrows, ax=panels, label="Great-circle error (°)", format="%g", shrink=0.6)
    drawing.suptitle("The higher of two sources at 10 dB: arrows run from estimate to truth")
    return Drawn(rows, drawing)


def confusion(run: FigureRun) -> Drawn:
    trials, counts = run.trials or 400, range(1, MAX_SOURCES + 1)
    skies = [_scenes(trials, n, SNR_RANGE, FULL_VIEW, run.seed) for n in counts]
    drawing, rows = plots.figure(11.5, 4.2), []
    panels = drawing.subplots(1, 3, sharey=True)
    for axes, (method, find) in zip(panels, _estimators(None, FULL_VIEW).items(), strict=True):
        found = [_counts(find, scenes, run.seed) for scenes in skies]
        shares = np.array([np.bincount(n, minlength=MAX_SOURCES + 1) for n in found]) / trials
        edges = (-0.5, MAX_SOURCES + 0.5, MAX_SOURCES + 0.5, 0.5)
        image = axes.imshow(100 * shares, vmin=0, vmax=100, extent=edges)
        for (row, count), share in np.ndenumerate(shares):
            rows.append({"method": method, "sources": row + 1, "counted": count, "share": share})
            ink = "black" if share > 0.5 else "white"
            axes.text(count, row + 1, f"{100 * share:.0f}", ha="center", va="center", color=ink)
        axes.set(xlabel="Sources counted", xticks=range(MAX_SOURCES + 1), yticks=counts)
        axes.set_title(f"{method}: {shares.diagonal(1).mean():.1%} right", fontsize="medium")
        axes.grid(False)
    panels[0].set_ylabel("Sources present")
    drawing.colorbar(image, ax=panels, label="Share of scenes (%)", shrink=0.8)
    drawing.suptitle(f"Counting sources at 0 to 20 dB, {trials:,} scenes a row")
    return Drawn(rows, drawing)


def _column(rows: Sequence[Row], name: str) -> list[Any]:
    return [row[name] for row in rows]


def training_methods(run: FigureRun) -> Drawn:
    from pyh2ad.vector.training_methods import compare_training_methods

    rows = compare_training_methods(
        trials=run.trials or 2000, examples=_TRAINING_EXAMPLES, snapshots=SNAPSHOTS, seed=run.seed
    )
    methods = sorted(dict.fromkeys(_column(rows, "method")), key=lambda name: name != "likelihood")
    drawing = plots.figure(9.0, 5.0)
    panels = drawing.subplots(1, 2, sharey=True)
    for axes, axis in zip(panels, ("azimuth", "elevation"), strict=True):
        for index, method in enumerate(methods):
            own, style = matching(rows, method=method), BOUND if method == "bound" else look(index)
            axes.plot(_column(own, "snr_db"), _column(own, f"rmse_{axis}"), label=method, **style)
        axes.set(xlabel=LABELS["snr_db"], xticks=_column(own, "snr_db"), title=axis.capitalize())
    log_axis(panels[0])
    panels[0].set_ylabel("RMSE (°)")
    drawing.suptitle("One source: ways of training a small regressor")
    legend(drawing)
    return Drawn(rows, drawing)


def _label_azimuth(axes: Axes) -> None:
    axes.set(xlim=(0, 360), xticks=range(0, 361, 90), xlabel="True azimuth (°)")


def noiseless_scatter(run: FigureRun) -> Drawn:
    scenes = _scenes(run.trials or 3000, 1, _NO_NOISE_DB, FULL_VIEW, run.seed)
    drawing, rows = plots.figure(11.0, 6.5), []
    grid = drawing.subplots(2, 3, sharex=True, sharey="row")
    for index, (method, find) in enumerate(_estimators(1, FULL_VIEW).items()):
        truth, found = _by_elevation(_angles(find, scenes, run.seed), scenes.angles, 0)
        rows += _pair_rows(truth, found, method=method)
        errors, (upper, lower) = great_circle(truth, found), grid[:, index]
        for axes, values in ((upper, found[:, 0]), (lower, errors)):
            axes.scatter(truth[:, 0], values, s=3, color=look(index)["color"], linewidths=0)
        upper.set_title(f"{method}: mean error {errors.mean():.2g}°", fontsize="medium")
        _label_azimuth(lower)
        lower.set_xticks(range(0, 361, 45))
    log_axis(grid[1, 0])
    grid[0, 0].set(ylabel="Estimated azimuth (°)", yticks=range(0, 361, 90))
    grid[1, 0].set_ylabel("Great-circle error (°)")
    drawing.suptitle(f"One source with next to no noise ({_NO_NOISE_DB:g} dB)")
    return Drawn(rows, drawing)


def view_model(view: str) -> str:
    return f"five-sources-{view}.onnx"


def view_network(view: str, r: Complexes) -> Reals:
    session = start((MODELS / view_model(view)).read_bytes())
    features = networks.features(SENSOR, "dnn-paper", r, SNAPSHOTS)
    return np.asarray(session.run(None, {"features": features})[0], float).reshape(len(r), -1, 2)


def field_of_view(run: FigureRun) -> Drawn:
    drawing, rows = plots.figure(11.0, 7.5), []
    grid = drawing.subplots(2, 3, sharex=True, sharey=True)
    for panels, (tested, view) in zip(grid, VIEWS.items(), strict=True):
        scenes = _scenes(run.trials or 500, MAX_SOURCES, SNR_RANGE, view, run.seed)
        r = _read(scenes, run.seed, lambda x: x.astype(complex) @ x.conj().mT / SNAPSHOTS)
        estimates = {"likelihood": _angles(likelihood(MAX_SOURCES, view), scenes, run.seed)}
        estimates |= {
            f"network trained on the {name} view": view_network(name, r) for name in VIEWS
        }
        for index, (method, angles) in enumerate(estimates.items()):
            truth, found = _by_elevation(angles, scenes.angles, 0)
            rows += _pair_rows(truth, found, method=method, tested_on=tested)
            axes, error = panels[index], great_circle(truth, found).mean()
            axes.scatter(
                truth[:, 0], found[:, 0] % 360, s=6, color=look(index)["color"], linewidths=0
            )
            axes.set_title(
                f"{method}\non the {tested} view: mean error {error:.1f}°", size="medium"
            )
            _label_azimuth(axes)
            axes.set(ylim=(0, 360), yticks=range(0, 361, 90), ylabel="Estimated azimuth (°)")
            axes.label_outer()
    drawing.suptitle("The lowest of five sources at 0 to 20 dB")
    return Drawn(rows, drawing)


def against_snr(run: FigureRun) -> Drawn:
    levels, counts, rows = (0, 5, 10, 20, _NO_NOISE_DB), range(1, MAX_SOURCES + 1), []
    keys = {"array": SENSOR, "sources": counts, "snr_db": levels, "snapshots": SNAPSHOTS}
    keys["signal"] = _SIGNAL
    for spread, name, others in (
        (_SPREAD_DB, "likelihood", ["dnn", "dnn-paper"]),
        (0.0, "likelihood, equal powers", []),
    ):
        told = {"name": name, "method": "likelihood", "view": LIMITED_VIEW}
        methods = [told | {"power_spread_db": spread}, *others]
        part = f"(powers within {spread:g} dB)"
        swept = run.sweep(
            250, part, method=methods, view=LIMITED_VIEW, power_spread_db=spread, **keys
        )
        rows += [{"power_spread_db": spread} | row for row in swept]
    drawing = plots.figure(13.0, 6.8)
    grid = drawing.subplots(2, len(counts), sharex=True, sharey=True)
    for (line, axis), sources in product(enumerate(("azimuth", "elevation")), counts):
        axes = grid[line, sources - 1]
        for index, method in enumerate(dict.fromkeys(_column(rows, "method"))):
            *noisy, clean = _column(matching(rows, method=method, sources=sources), f"mean_{axis}")
            axes.plot(levels[:-1], noisy, label=method, **look(index))
            axes.plot(27, max(clean, 0.01), clip_on=False, **look(index))
        axes.set(xlabel=LABELS["snr_db"], ylabel=f"Mean {axis} error (°)", xmargin=0.08)
        axes.set_xticks([*levels[:-1], 27], [*map(str, levels[:-1]), f"{_NO_NOISE_DB:g}"])
        axes.set_title("" if line else counted(sources, "source"), size="medium")
        axes.label_outer()
    log_axis(grid[0, 0])
    grid[0, 0].set_ylim(bottom=0.01)
    drawing.suptitle(
        f"The limited view, {rows[0]['trials']:,} scenes a point; "
        "errors are drawn no lower than 0.01°"
    )
    legend(drawing)
    return Drawn(rows, drawing)

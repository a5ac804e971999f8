"""The vector-sensor paper's figures 2 to 4: the covariance as a fingerprint of the directions."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from pyh2ad import plots
from pyh2ad.base.checks import Complexes, Reals
from pyh2ad.estimation.estimator import Estimator
from pyh2ad.simulation import simulate_covariance
from pyh2ad.studies.curves import legend, look
from pyh2ad.studies.figures.run import Drawn, FigureRun
from pyh2ad.studies.figures.vector import SENSOR, SNAPSHOTS, draw_scenes, label_sky, likelihood
from pyh2ad.studies.rows import Row
from pyh2ad.vector import CHANNELS, LIMITED_VIEW, Scenes, great_circle, scene_errors

_UPPER = np.triu_indices(len(CHANNELS))
_ENTRIES = [f"{CHANNELS[i]} {CHANNELS[j]}" for i, j in zip(*_UPPER, strict=True)]
_STORED, _NEIGHBOURS = 160_000, 3


def fingerprint(r: Complexes) -> Complexes:
    """The upper triangle over the trace."""
    return np.asarray(r[..., *_UPPER] / np.trace(r, axis1=-2, axis2=-1).real[..., None])


def _entry_rows(entries: Complexes, **labels: object) -> list[Row]:
    return [
        labels | {"entry": name, "real": entry.real, "imag": entry.imag}
        for name, entry in zip(_ENTRIES, entries.tolist(), strict=True)
    ]


def _label_entries(axes: Axes) -> None:
    axes.set_xticks(range(len(_ENTRIES)), _ENTRIES, rotation=90, fontsize="x-small")
    axes.set_xlabel("Entry of the upper triangle")


def covariance_shapes(run: FigureRun) -> Drawn:
    direction, levels, lengths = (50.0, 25.0), (10, 5, 0, -5), (100, 10_000, 1_000_000)
    a, find = SENSOR.steering(direction), Estimator(SENSOR, sources=1)
    exact = np.outer(a, a.conj())[_UPPER]
    drawing, rows = plots.figure(11.0, 9.5), []
    grid = drawing.subplots(len(levels), len(lengths), sharex=True, sharey=True)
    for block, (snr_db, snapshots) in enumerate(product(levels, lengths)):
        r = simulate_covariance(SENSOR, direction, snr_db, snapshots, run.seed, first_block=block)
        error = float(great_circle(find.from_covariance(r, snapshots).angles[0], direction))
        seen, axes = (r - np.eye(len(r)))[_UPPER] / 10 ** (snr_db / 10), grid.flat[block]
        rows += _entry_rows(seen, snr_db=snr_db, snapshots=snapshots, likelihood_error=error)
        for index, part in enumerate((np.real, np.imag)):
            axes.plot(part(exact), "-", color="0.75", linewidth=4, label="without noise", zorder=1)
            axes.plot(part(seen), label=("real part", "imaginary part")[index], **look(index))
        title = f"{snr_db} dB, {snapshots:,} snapshots\nlikelihood is {error:.2g}° off"
        axes.set_title(title, fontsize="medium")
    for axes in grid[-1]:
        _label_entries(axes)
    drawing.supylabel("Covariance less the noise floor, over the source's power", fontsize="medium")
    drawing.suptitle("One source at azimuth {:g}°, elevation {:g}°".format(*direction))
    legend(drawing)
    return Drawn(rows, drawing)


class _Search(NamedTuple):
    names: list[str]
    angles: Reals
    """The target's, its neighbours' and the likelihood's estimate."""
    prints: Complexes
    errors: Reals
    """Each one's mean error against the target."""
    typical: Reals
    """The same, averaged over all the targets."""
    targets: int


def _search(run: FigureRun) -> _Search:
    """The stored five-source scenes nearest to each of many targets, of which one is drawn."""
    from scipy.spatial import distance

    targets = min(run.trials or 200, 200)
    scenes, r = draw_scenes(targets + _STORED, 5, 20, LIMITED_VIEW, run.seed)
    prints = fingerprint(r)
    features = np.ascontiguousarray(prints).view(float)
    nearest = [
        targets
        + distance.cdist([feature], features[targets:])[0].argpartition(range(_NEIGHBOURS))[
            :_NEIGHBOURS
        ]
        for feature in features[:targets]
    ]
    found = likelihood(5, LIMITED_VIEW).from_covariance(r[:targets], SNAPSHOTS)
    truth = scenes.angles[:targets, None]
    angles = np.concatenate([truth, scenes.angles[nearest], found.angles[:, None]], axis=1)
    errors = scene_errors(angles, np.broadcast_to(truth, angles.shape)).mean(axis=-1)
    fit = Scenes(found.angles[:1], found.snr_db[:1], scenes.polarization[:1]).covariance(SENSOR)
    names = ["target", *(f"neighbour {k + 1}" for k in range(_NEIGHBOURS)), "likelihood"]
    shown = np.concatenate([prints[[0, *nearest[0]]], fingerprint(fit)])
    return _Search(names, angles[0], shown, errors[0], errors.mean(axis=0), targets)


def _search_look(index: int) -> dict[str, Any]:
    """The likelihood keeps the first look, as in every other figure."""
    if index == 0:
        return {"color": "0.75", "linewidth": 4, "marker": "o", "markersize": 9, "zorder": 1}
    return look(index % (_NEIGHBOURS + 1))


def neighbour_features(run: FigureRun) -> Drawn:
    search, drawing, rows = _search(run), plots.figure(8.0, 6.5), []
    real, imaginary = drawing.subplots(2, sharex=True)
    for index, (name, entries) in enumerate(zip(search.names, search.prints, strict=True)):
        rows += _entry_rows(entries, scene=name)
        for axes, part in ((real, entries.real), (imaginary, entries.imag)):
            axes.plot(part, label=name, **_search_look(index))
    real.set_ylabel("Real part over the trace")
    imaginary.set_ylabel("Imaginary part over the trace")
    _label_entries(imaginary)
    drawing.suptitle(f"Five sources at 20 dB, and the nearest covariances of {_STORED:,} scenes")
    legend(drawing)
    return Drawn(rows, drawing)


def neighbour_directions(run: FigureRun) -> Drawn:
    search, drawing, rows = _search(run), plots.figure(8.0, 5.5), []
    axes = drawing.subplots()
    for index, (name, angles) in enumerate(zip(search.names, search.angles, strict=True)):
        errors = {"mean_error": search.errors[index], "over_all_targets": search.typical[index]}
        rows += [{"scene": name, "azimuth": az, "elevation": el} | errors for az, el in angles]
        label = f"{name}, {search.errors[index]:.1f}° off" if index else name
        style = _search_look(index)
        style.update(linestyle="none", markersize=8 if index else 15)
        axes.plot(*angles.T, label=label, **style)
    label_sky(axes)
    axes.set_title(
        f"Mean error over {search.targets} targets: nearest neighbour {search.typical[1]:.1f}°, "
        f"likelihood {search.typical[-1]:.1f}°",
        fontsize="medium",
    )
    drawing.suptitle(f"Five sources at 20 dB, and the nearest covariances of {_STORED:,} scenes")
    legend(drawing)
    return Drawn(rows, drawing)

import csv

import numpy as np
import pytest

from pyh2ad import HybridArray, sweep
from pyh2ad.studies.figures import FIGURES, chosen_figures, fingerprints, hybrid, reproduce_each
from pyh2ad.studies.figures import vector as vector_figures
from pyh2ad.studies.figures.run import MODELS, FigureRun
from pyh2ad.studies.workers import Workers
from pyh2ad.vector import scene_errors


@pytest.mark.parametrize("name", FIGURES)
def test_each_figure_has_labelled_axes_and_the_default_method(name, tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprints, "_STORED", 500)
    if name == "vector-7":
        pytest.importorskip("xgboost", reason="needs the train extra")
        monkeypatch.setattr(vector_figures, "_TRAINING_EXAMPLES", 100)
    rows, drawing = FIGURES[name](FigureRun(name, tmp_path, Workers(1), 2, seed=1, progress=False))
    assert "likelihood" in str(rows)
    assert any(axes.get_xlabel() for axes in drawing.axes)
    assert drawing.get_supylabel() or any(axes.get_ylabel() for axes in drawing.axes)
    assert all(axes.has_data() for axes in drawing.axes)


def test_it_writes_a_plot_and_a_table_and_overwrites_neither(tmp_path):
    out, options = tmp_path / "new", {"trials": 40, "workers": 1, "progress": False}
    assert list(reproduce_each("h2ad-5", out, **options)) == ["h2ad-5"]
    assert sorted(path.name for path in out.iterdir()) == ["h2ad-5.csv", "h2ad-5.png"]
    with (out / "h2ad-5.csv").open(encoding="utf-8") as file:
        last = {row["method"]: row for row in csv.DictReader(file)}
    assert len(last) == 6
    for method in ("likelihood", "crlb-ratio", "crlb-weighted", "mbdnn"):
        assert float(last[method]["rmse"]) == pytest.approx(float(last[method]["bound"]), rel=0.35)
    with pytest.raises(FileExistsError, match="--force"):
        next(reproduce_each(["h2ad-9", "h2ad-5"], out, **options))


def test_names():
    assert chosen_figures([]) == list(FIGURES)
    assert chosen_figures(["h2ad"]) == [f"h2ad-{n}" for n in range(5, 10)]
    assert set(chosen_figures(["vector"])) == {f"vector-{n}" for n in range(2, 11)}
    with pytest.raises(ValueError, match="unknown figure 'h2ad-4'"):
        chosen_figures(["h2ad-4"])


@pytest.mark.parametrize(
    ("sizes", "method", "model", "median"),
    [
        ((7, 11, 13), "mbdnn-paper", hybrid.BASELINE_MODEL, 10),
        ((5, 7, 11), "mbdnn-paper", hybrid.small_model("mbdnn-paper"), 15),
        ((5, 7, 11), "mbdnn", hybrid.small_model("mbdnn"), 0.01),
    ],
)
def test_the_line_models_still_fit_the_features(sizes, method, model, median):
    # A guess at the middle of the view has a median error of 30°.
    method = {"method": method, "model": MODELS / model}
    (row,) = sweep(array=HybridArray(sizes, 16), method=method, trials=200, workers=1)
    assert row["median"] < median


@pytest.mark.parametrize("name", vector_figures.VIEWS)
def test_the_view_models_still_fit_the_features(name):
    # Five guesses at random are 55° off.
    scenes, r = vector_figures.draw_scenes(200, 5, 10, vector_figures.VIEWS[name], seed=5)
    assert np.mean(scene_errors(vector_figures.view_network(name, r), scenes.angles)) < 35

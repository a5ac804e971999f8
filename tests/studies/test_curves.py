"""A sweep's figure is fit to submit."""

import re

import numpy as np
import pytest
from matplotlib.colors import to_rgb

from pyh2ad.studies.curves import COLORS, look
from pyh2ad.studies.figures import reproduce_each
from support.sweeps import sweep

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "normal": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def lab(vision):
    rgb = np.array([to_rgb(color) for color in COLORS])
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = np.clip(linear @ np.transpose(VISIONS[vision]), 0, 1) @ TO_XYZ.T / TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def test_series_differ_in_grey_and_to_the_colour_blind():
    pairs = np.triu_indices(len(COLORS), 1)
    assert np.diff(np.sort(lab("normal")[:, 0])).min() >= 9
    for vision in VISIONS:
        assert np.linalg.norm(lab(vision)[:, None] - lab(vision), axis=2)[pairs].min() >= 20
    assert len({(look(k)["marker"], look(k)["linestyle"]) for k in range(24)}) == 24


def assert_submittable(pdf, inches):
    box = re.search(rb"/MediaBox \[ 0 0 ([\d.]+) ([\d.]+)", pdf).groups()
    assert [float(points) / 72 for points in box] == pytest.approx(inches)
    assert b"/Type3" not in pdf
    assert b"/FontFile2" in pdf


def test_a_single_column_pdf(tmp_path):
    keys = {"pair_separation": [2, 5, 10], "size": [3.5, 2.5], "panels": "resolved", "trials": 9}
    results = sweep(method=["root-music", "likelihood"], **keys)
    (axes,) = results.plot(tmp_path / "a.pdf").axes
    assert_submittable((tmp_path / "a.pdf").read_bytes(), (3.5, 2.5))
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Separation (°)", "Resolved (%)")
    assert axes.lines[0].get_ydata() == pytest.approx(100 * results["resolved"][::2])
    drawing = results.plot(panels=["rmse", "bias", "covered"], size=(7, 6))
    assert len(drawing.axes) == 3
    assert drawing.legends[0].get_texts()[-1].get_text() == "CRB, uncorrelated"


def test_reproduce_draws_a_pdf(tmp_path):
    options = {"trials": 2, "workers": 1, "progress": False}
    list(reproduce_each("vector-2", tmp_path, format="pdf", size=(7.16, 4), **options))
    assert_submittable((tmp_path / "vector-2.pdf").read_bytes(), (7.16, 4))


@pytest.mark.parametrize(
    ("keys", "title", "places"),
    [
        ({"snr_db": [[10, -5], [10, 0], [10, 10]]}, "SNR (dB): (10; x)", [-5, 0, 10]),
        ({"angle": [[0, 2.5], [0, 10]]}, "Angle (°): (0; x)", [2.5, 10]),
        ({"array": [{"ula": n} for n in (4, 5, 16)]}, "Array: ULA x", [4, 5, 16]),
        ({"flaws": [{"noise_db": n} for n in (0, 1, 3)]}, "Flaws: noise_db=x", [0, 1, 3]),
        ({"snr_db": [0, 10, np.inf]}, "SNR (dB)", [0, 10, 11, 12]),
        ({"signal": ["tone", "qpsk"]}, "Signal", [0, 1]),
    ],
)
def test_numbers_plot_on_a_numeric_axis(keys, title, places):
    (axes,) = sweep(trials=2, **keys).plot(panels="rmse").axes
    assert (axes.get_xlabel(), axes.lines[0].get_xdata().tolist()) == (title, places)

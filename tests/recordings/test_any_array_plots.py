import numpy as np
import pytest

from pyh2ad import Array, open_recording
from pyh2ad.plots import save
from pyh2ad.plots.bearings import BlockPlot, History
from support.arrays import grid, plane_waves, receive, ring

UPRIGHT = grid(3, 3)[:, [2, 0, 1]]


def drawn(plot, path, positions, array, direction):
    responses = plane_waves(positions, np.full((3, 1, 2), direction))
    np.save(path / "a.npy", receive(np.random.default_rng(0), responses, 30, 100))
    for found in open_recording(path / "a.npy", array).estimate():
        plot.add(found)
    drawing = plot.figure()
    save(drawing, path / "a.svg")
    return drawing.axes


def test_a_ring_has_a_polar_spectrum(tmp_path):
    (axes,) = drawn(BlockPlot(), tmp_path, ring(5, 0.4), Array.circle(5, 0.4), (250, 0))
    (spectrum,), (bearing,) = axes.lines, axes.collections
    assert axes.name == "polar"
    peak = spectrum.get_xdata()[spectrum.get_ydata().argmax()]
    assert np.degrees([peak, bearing.get_segments()[0][0, 0]]) == pytest.approx(250, abs=0.3)


@pytest.mark.parametrize(
    ("positions", "view", "direction", "kind", "place"),
    [
        (grid(3, 3), None, (250, 70), "polar", (np.radians(250), 20)),
        (grid(3, 3), "-z", (250, -70), "polar", (np.radians(250), 20)),
        (UPRIGHT, None, (320, 20), "rectilinear", (-40, 20)),
    ],
)
def test_two_angles_have_a_sky_map(tmp_path, positions, view, direction, kind, place):
    axes = drawn(BlockPlot(), tmp_path, positions, Array(positions, view=view), direction)[0]
    (found,) = (marks for marks in axes.collections if marks.get_label() == "Found (ok)")
    assert axes.name == kind
    assert found.get_offsets()[0].tolist() == pytest.approx(place, rel=0.01)
    assert axes.viewLim.contains(*place)


@pytest.mark.parametrize("elevation", [40, None])
def test_a_history_has_a_round_chart_beside_it(tmp_path, elevation):
    array = Array.circle(5, 0.4, elevation=elevation)
    axes = drawn(History(), tmp_path, ring(5, 0.4), array, (250, 40))
    assert [each.name for each in axes] == ["rectilinear"] * len(array.axes) + ["polar"]
    assert np.degrees(axes[-1].lines[0].get_xdata()) == pytest.approx([250] * 3, abs=0.3)

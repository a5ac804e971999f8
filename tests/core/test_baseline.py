"""The benchmarks' baseline does the work that it is timed for."""

import numpy as np
import pytest

from pyh2ad import HybridArray, simulate
from support.baseline import numpy_baseline


@pytest.mark.parametrize("angles", [[41.0], [-31.0, 4.0, 27.0]])
def test_the_baseline_finds_each_groups_phases(angles):
    array = HybridArray((1, 3), (16, 9))
    found = numpy_baseline(array, len(angles))(simulate(array, angles, 30, seed=1))
    for phases, size in zip(found, array.subarray_sizes, strict=True):
        expected = np.angle(np.exp(1j * np.pi * size * np.sin(np.radians(angles))))
        np.testing.assert_allclose(np.sort(phases), np.sort(expected), atol=0.01)

"""The NumPy Root-MUSIC that speed ratios are measured against."""

import runpy

import pytest

from support.paths import SHARED


def numpy_baseline(array, sources=1):
    """One call of the baseline for each of the array's groups, as a function of a block."""
    path = SHARED / "baseline.py"
    if not path.exists():
        pytest.skip(f"the NumPy baseline is not at {path}")
    root_music = runpy.run_path(str(path))["root_music"]
    groups = [
        (root_music(channels, sources), rows)
        for channels, rows in zip(array.subarrays, array.group_slices, strict=True)
    ]
    return lambda block: [phases(block[rows]) for phases, rows in groups]

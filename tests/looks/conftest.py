import pytest

from pyh2ad import HybridArray, search_codes, wide_code


@pytest.fixture(scope="session")
def phaser():
    """Two channels of four antennas, with four codes."""
    array = HybridArray(4, 2)
    return array.with_phases(search_codes(array, 4))


@pytest.fixture(scope="session")
def coded(paper_array):
    return paper_array.with_phases(wide_code(paper_array))

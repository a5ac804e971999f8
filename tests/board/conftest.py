import pytest

from pyh2ad.board import Board, SimulatedBoard
from support.boards import PATIENCE_S
from support.qemu import emulated, firmware_image


@pytest.fixture(scope="session")
def cortex_m7():
    with emulated(firmware_image()) as port:
        yield port


@pytest.fixture(scope="session")
def posix():
    with SimulatedBoard(seed=3) as simulated:
        yield simulated.port


@pytest.fixture(params=["posix", "cortex_m7"])
def port(request):
    """A pseudo-terminal with the paper's array behind it, on each port of the firmware."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def board(port):
    with Board(port, timeout=PATIENCE_S) as connected:
        calibration = connected.array.calibration
        yield connected
        connected.set_phases(None)
        connected.set_gain(0)
        connected.load_calibration(calibration)
        connected.restore_scene()

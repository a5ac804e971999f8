import sys
from pathlib import Path

import pytest

from pyh2ad.board import Board, SimulatedBoard
from pyh2ad.cli.errors import run
from pyh2ad.cli.hil import command
from support.boards import PATIENCE_S
from support.qemu import emulated, firmware_image

UNHURRIED = "[budget]\nlatency_ms = 1e6\nbytes_per_second = 1\n[tolerances]\nretries_per_byte = 1\n"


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


@pytest.fixture
def hil(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(options, bench=""):
        Path("bench.toml").write_text(bench + "\n" + UNHURRIED, encoding="utf-8")
        arguments = f"pyh2ad-hil --bench bench.toml --timeout {PATIENCE_S} {options}"
        monkeypatch.setattr(sys, "argv", arguments.split())
        with pytest.raises(SystemExit) as ended:
            run(command)
        return ended.value.code, *capsys.readouterr()

    return call

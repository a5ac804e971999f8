"""A command that is killed, or whose streams fail, ends cleanly."""

import os
import signal
import subprocess
import sys
import time

import pytest

from pyh2ad import HybridArray, simulate
from pyh2ad.recordings import write_recording

ULA = HybridArray.ula(4)
PYH2AD = [sys.executable, "-m", "pyh2ad"]
HIL = [sys.executable, "-c", "from pyh2ad.cli.hil import main; main()"]
ENDLESS = ["--ula", "4", "--blocks", "100000000"]
SCRIPT = """
from itertools import count
from pyh2ad import HybridArray, simulate
from pyh2ad.recordings import write_recording
array = HybridArray.ula(4)
write_recording("a", (simulate(array, [0]) for _ in count()), array)
"""


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        ([*PYH2AD, "simulate", "a", *ENDLESS], signal.SIGTERM),
        ([*PYH2AD, "simulate", "a.sigmf", *ENDLESS], signal.SIGHUP),
        ([sys.executable, "-c", SCRIPT], signal.SIGTERM),
    ],
    ids=["a pair", "an archive", "from Python"],
)
def test_a_kill_leaves_no_partial_file(tmp_path, command, ending):
    def not_under_nohup():
        signal.signal(ending, signal.SIG_DFL)

    with subprocess.Popen(
        command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, preexec_fn=not_under_nohup
    ) as process:
        try:
            while process.poll() is None and not any(p.is_file() for p in tmp_path.rglob("*")):
                time.sleep(0.01)
            process.send_signal(ending)
            _, messages = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == -ending
    assert "Traceback" not in messages
    assert not list(tmp_path.iterdir())


@pytest.fixture
def run(tmp_path):
    """Runs a command beside a recording, with a shell's redirection."""
    write_recording(tmp_path / "run", simulate(ULA, [20], 20, seed=1), ULA, truth=[20])

    def run(command, redirection="", **streams):
        return subprocess.run(
            ["sh", "-c", f'exec "$@" {redirection}', "sh", *command],
            cwd=tmp_path,
            env={k: v for k, v in os.environ.items() if k != "PYTHONUNBUFFERED"},
            stderr=subprocess.PIPE,
            text=True,
            timeout=120,
            **streams,
        )

    return run


printing = pytest.mark.parametrize(
    "command",
    [
        [*PYH2AD, "estimate", "run"],
        [*PYH2AD, "calibrate", "run", "-o", "gains.toml"],
        [*PYH2AD, "live", "--ula", "4", "--blocks", "2"],
        [*HIL, "--ula", "4"],
    ],
    ids=["estimate", "calibrate", "live", "hil"],
)


@printing
def test_a_closed_stdout_is_an_error(run, command):
    done = run(command, ">&-")
    assert done.returncode == 2
    assert done.stderr.endswith("stdout is closed\n")


@printing
def test_a_broken_pipe_ends_quietly(run, command):
    reader, writer = os.pipe()
    os.close(reader)
    done = run(command, stdout=writer)
    os.close(writer)
    assert done.returncode == 141
    assert "Error" not in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")
def test_a_full_stdout_is_an_error(run):
    done = run([*PYH2AD, "calibrate", "run", "-o", "gains.toml"], ">/dev/full")
    assert done.returncode == 2
    assert done.stderr.endswith("No space left on device\n")


def test_a_command_that_needs_no_streams_runs_without_them(run, tmp_path):
    assert run([*PYH2AD, "estimate", "run", "-o", "a.csv"], "<&- >&- 2>&-").returncode == 0
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/stdout to be a link")
def test_stdout_is_not_appended_to_an_input(run, tmp_path):
    before = (tmp_path / "run.sigmf-data").read_bytes()
    assert run([*PYH2AD, "estimate", "run"], ">>run.sigmf-data").returncode == 2
    assert (tmp_path / "run.sigmf-data").read_bytes() == before

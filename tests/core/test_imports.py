"""Every public name loads on first use, and none before."""

import subprocess
import sys

SCRIPT = """
import sys, pyh2ad
from pyh2ad.cli import group
for name in group.list_commands(None):
    group.get_command(None, name)
assert "numpy" not in sys.modules
pyh2ad.vector.assign, pyh2ad.recordings.RecordingWarning, pyh2ad.array_files.load_calibration
for name in pyh2ad.__all__:
    getattr(pyh2ad, name)
"""


def test_names_load_on_first_use():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

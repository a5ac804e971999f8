"""Building and running C programs."""

import os
import shutil
import subprocess
import sysconfig

import pytest

from support.paths import ROOT

# CMake may have come from pip.
PATH = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])


def require(*tools):
    missing = [tool for tool in tools if not shutil.which(tool, path=PATH)]
    if missing:
        pytest.skip(f"needs {', '.join(missing)}")


def run(*command, **options):
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"PATH": PATH}, **options
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def cmake_build(source, folder, *definitions):
    """Build in `folder`, which is kept under build/ if it is only a name."""
    require("cmake")
    folder = ROOT / "build" / folder
    run("cmake", "-S", ROOT / source, "-B", folder, *(f"-D{item}" for item in definitions))
    run("cmake", "--build", folder, "--parallel", "2")
    return folder

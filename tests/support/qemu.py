"""The Cortex-M7 firmware under QEMU, behind a pseudo-terminal."""

import fcntl
import re
import shutil
import subprocess
from contextlib import contextmanager
from functools import cache

import pytest

from support.paths import ROOT

IMAGE = ROOT / "build" / "firmware" / "board.elf"


def require_tools(*tools):
    if missing := [tool for tool in tools if shutil.which(tool) is None]:
        pytest.skip(
            f"{' and '.join(missing)} not found; Debian has the Arm tools in gcc-arm-none-eabi, "
            "libnewlib-arm-none-eabi and qemu-system-arm"
        )


@cache
def firmware_image():
    require_tools("arm-none-eabi-gcc", "qemu-system-arm")
    IMAGE.parent.mkdir(parents=True, exist_ok=True)
    with (IMAGE.parent / "lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)  # pytest-xdist's workers share the folder
        built = subprocess.run(["make", "firmware"], cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stdout + built.stderr
    return IMAGE


@contextmanager
def emulated(image):
    """Yields the port. One instruction takes one nanosecond of the board's clock."""
    options = "-M mps2-an500 -display none -monitor none -nic none -icount shift=0 -serial pty"
    with subprocess.Popen(
        ["qemu-system-arm", *options.split(), "-kernel", image],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as qemu:
        try:
            for line in qemu.stdout:
                if found := re.search(r"redirected to (\S+)", line):
                    yield found[1]
                    return
            pytest.fail("QEMU ended without opening a port")
        finally:
            qemu.kill()

"""The Cortex-M images under QEMU, behind a pseudo-terminal."""

import fcntl
import re
import subprocess
from contextlib import contextmanager
from functools import cache
from itertools import islice
from threading import Timer

import pytest

from support.boards import PATIENCE_S
from support.native import require
from support.paths import ROOT

IMAGE = ROOT / "build" / "firmware" / "board.elf"


@cache
def firmware_image():
    require("arm-none-eabi-gcc", "qemu-system-arm")
    IMAGE.parent.mkdir(parents=True, exist_ok=True)
    with (IMAGE.parent / "lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)  # pytest-xdist's workers share the folder
        built = subprocess.run(["make", "firmware"], cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stdout + built.stderr
    return IMAGE


@contextmanager
def _running(image, machine, serial):
    """One instruction takes one nanosecond of the board's clock."""
    options = f"-M {machine} -display none -monitor none -nic none -icount shift=0 -serial {serial}"
    with subprocess.Popen(
        ["qemu-system-arm", *options.split(), "-kernel", image],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as qemu:
        try:
            yield qemu
        finally:
            qemu.kill()


@contextmanager
def emulated(image, machine="mps2-an500"):
    """Yields the port."""
    with _running(image, machine, "pty") as qemu:
        for line in qemu.stdout:
            if found := re.search(r"redirected to (\S+)", line):
                yield found[1]
                return
        pytest.fail("QEMU ended without opening a port")


def printed_lines(image, machine, count):
    """Fewer, if the image falls silent."""
    with _running(image, machine, "stdio") as qemu:
        (watchdog := Timer(PATIENCE_S + count, qemu.kill)).start()
        try:
            return list(
                islice((line for line in qemu.stdout if not line.startswith("qemu-")), count)
            )
        finally:
            watchdog.cancel()

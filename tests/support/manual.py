"""Running the examples on a page of the manual."""

import re
import shutil
import sys

import pytest

from support.native import cmake_build, require, run
from support.paths import ROOT


def examples(page, language):
    pattern = rf"^```{language}\n(.*?)^```"
    return re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def with_examples(pages, language):
    """Run a test on each `page` that has examples in this language."""
    pages = [page for page in pages if examples(page, language)]
    assert pages
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run_python(page, folder):
    script = folder / "example.py"
    script.write_text("\n".join(examples(page, "python")), encoding="utf-8")
    run(sys.executable, "-W", "error::DeprecationWarning:__main__", script, cwd=folder)


def run_console(page, folder):
    text = "\n".join(examples(page, "console"))
    commands = re.findall(r"^\$ ((?:.*\\\n)*.*)", text, re.MULTILINE)
    assert commands
    run("bash", "-e", "-o", "pipefail", "-c", "\n".join(commands), cwd=folder)


def built_port(page, folder):
    """Build a port outside the tree from the porting guide's own files."""
    require("arm-none-eabi-gcc")
    port = shutil.copytree(ROOT / "firmware_sim" / "ports" / "cortex_m7", folder / "port")
    (port / "main.c").write_text(examples(page, "c")[0])
    (port / "CMakeLists.txt").write_text(examples(page, "cmake")[0])
    return cmake_build(port, folder / "build", f"H2AD_ROOT={ROOT}") / "board.elf"

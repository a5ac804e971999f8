"""The manual's examples run as written, and its links lead somewhere."""

import re
import sys

import pytest

from support.native import run
from support.paths import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    pattern = rf"^```{language}\n(.*?)^```"
    return "\n".join(
        re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    )


def with_examples(language):
    pages = [page for page in PAGES if examples(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@with_examples("python")
def test_python_examples_run(page, tmp_path):
    script = tmp_path / "example.py"
    script.write_text(examples(page, "python"), encoding="utf-8")
    run(sys.executable, "-W", "error::DeprecationWarning:__main__", script, cwd=tmp_path)


@with_examples("console")
def test_console_examples_run(page, tmp_path):
    commands = re.findall(r"^\$ ((?:.*\\\n)*.*)", examples(page, "console"), re.MULTILINE)
    assert commands
    run("bash", "-e", "-o", "pipefail", "-c", "\n".join(commands), cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []

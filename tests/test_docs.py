"""The manual's examples run as written, and its links lead somewhere."""

import re

import pytest

from support.manual import run_console, run_python, with_examples
from support.paths import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


@with_examples(PAGES, "python")
def test_python_examples_run(page, tmp_path):
    run_python(page, tmp_path)


@with_examples(PAGES, "console")
def test_console_examples_run(page, tmp_path):
    run_console(page, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []

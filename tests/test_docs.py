"""The manual's examples run as written, and its links lead somewhere."""

import re

import pytest

from support.manual import examples, run_console, run_python, with_examples
from support.paths import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def save_files(page, folder):
    """An example whose first line is a comment with a file's name is that file."""
    for text in examples(page, "toml") + examples(page, "python"):
        if name := re.match(r"# (\w+\.(?:toml|py))\n", text):
            (folder / name[1]).write_text(text, encoding="utf-8")


def anchors(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


@with_examples(PAGES, "python")
def test_python_examples_run(page, tmp_path):
    save_files(page, tmp_path)
    run_python(page, tmp_path)


@with_examples(PAGES, "console")
def test_console_examples_run(page, tmp_path):
    save_files(page, tmp_path)
    run_console(page, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    assert [file for file, _ in links(page) if not file.exists()] == []
    assert [(file, name) for file, name in links(page) if name and name not in anchors(file)] == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {file for file, _ in links(PAGES[0])}


def test_the_manual_stays_short():
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in PAGES) <= 23_000

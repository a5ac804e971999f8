"""A run as a table, as JSON and as JUnit XML."""

import json
from dataclasses import asdict, fields
from typing import Any
from xml.etree import ElementTree

from rich.table import Table
from rich.text import Text

from pyh2ad import __version__
from pyh2ad.array_files import array_to_dict
from pyh2ad.base.words import counted
from pyh2ad.hil.outcome import Verdict
from pyh2ad.hil.runner import CHECKS, HilRun

VERSION = 1
_SHOWN_FINDINGS = 8


def table(run: HilRun) -> Table:
    grid = Table("check", "result", "what was found", box=None, pad_edge=False)
    for name, outcome in run.outcomes.items():
        lines, hidden = outcome.lines, len(outcome.findings) - _SHOWN_FINDINGS
        if hidden > 1:
            lines[_SHOWN_FINDINGS : len(outcome.findings)] = [f"and {hidden} more: see --report"]
        verdict = outcome.verdict
        shown = Text(verdict, "green") if run.accepts(name) else Text(verdict.upper(), "bold red")
        grid.add_row(name, shown, Text("\n".join(lines)))
    return grid


def conclusion(run: HilRun) -> str:
    skipped = [name for name, outcome in run.outcomes.items() if outcome.verdict == Verdict.SKIP]
    broken = [name for name in run.failed if name not in skipped]
    resets = run.link.resets
    note = f" It reset {counted(resets, 'time')}, and was set up again." * (resets > 0)
    if run.passed:
        unseen = [text for outcome in run.outcomes.values() for text in outcome.notes]
        note += "".join(f" Note that {text.partition(':')[0]}." for text in unseen)
        return (
            "The board passed" + f", with {', '.join(skipped)} skipped" * bool(skipped) + "." + note
        )
    if broken:
        return f"The board FAILED: {', '.join(broken)}.{note}"
    return f"The run FAILED, as {', '.join(run.failed)} could not run: see --allow-skip.{note}"


def as_json(run: HilRun, port: str, error: str | None) -> str:
    board: dict[str, Any] | None = None
    if run.info is not None:
        board = {field.name: getattr(run.info, field.name) for field in fields(run.info)}
        board["array"] = array_to_dict(run.info.array)
    checks = [
        {"name": name, "result": outcome.verdict, "accepted": run.accepts(name)}
        | {key: value for key, value in asdict(outcome).items() if key != "absent"}
        for name, outcome in run.outcomes.items()
    ]
    report = {
        "version": VERSION,
        "pyh2ad": __version__,
        "passed": run.passed and error is None,
        "error": error,
        "port": port,
        "seed": run.seed,
        "board": board,
        "bench": asdict(run.bench),
        "link": asdict(run.link),
        "checks": checks,
    }
    return json.dumps(report, indent=1, allow_nan=False) + "\n"


def as_junit(run: HilRun, error: str | None) -> str:
    """A check that a dead link kept from finishing is an error."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="pyh2ad-hil")

    def add(name: str, seconds: float, kind: str | None, lines: list[str]) -> None:
        case = ElementTree.SubElement(
            suite, "testcase", classname="pyh2ad-hil", name=name, time=f"{seconds:.3f}"
        )
        # XML has no way to write most control characters, which a port's name may hold.
        lines = [line if line.isprintable() else ascii(line) for line in lines]
        if kind is not None:
            ElementTree.SubElement(case, kind, message=lines[0]).text = "\n".join(lines)
        ElementTree.SubElement(case, "system-out").text = "\n".join(lines)

    for name, outcome in run.outcomes.items():
        kind = "skipped" if outcome.verdict in (Verdict.SKIP, Verdict.ABSENT) else None
        add(name, outcome.seconds, kind if run.accepts(name) else "failure", outcome.lines)
    if error is not None:
        for name in [name for name in CHECKS if name not in run.outcomes] or ["restore"]:
            add(name, 0.0, "error", [error])
    if run.info is not None and len(suite):
        suite[0].insert(0, properties := ElementTree.Element("properties"))
        for key in ("name", "serial_number", "build"):
            value = getattr(run.info, key) or ""
            ElementTree.SubElement(properties, "property", name=key, value=value)
    suite.set("tests", str(len(suite)))
    for key, kind in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        suite.set(key, str(len(suite.findall(f"*/{kind}"))))
    suite.set("time", f"{sum(outcome.seconds for outcome in run.outcomes.values()):.3f}")
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "unicode") + "\n"

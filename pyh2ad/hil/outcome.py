"""What a check found."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    SKIP = "skip"
    """It could not run, or not on every part."""
    ABSENT = "n/a"
    """The board has no such part."""


class CannotRun(Exception):
    """The message says what a check lacks."""


@dataclass(frozen=True)
class Finding:
    text: str
    channels: tuple[int, ...] = ()
    antennas: tuple[int, ...] = ()


@dataclass
class Outcome:
    summary: str
    findings: list[Finding] = field(default_factory=list)
    measured: dict[str, Any] = field(default_factory=dict)
    untested: str | None = None
    """What could not be tested, and why."""
    notes: list[str] = field(default_factory=list)
    """Faults that this bench cannot show. They do not fail the run."""
    absent: bool = False
    seconds: float = 0.0

    @property
    def verdict(self) -> Verdict:
        if self.findings:
            return Verdict.FAIL
        if self.untested:
            return Verdict.SKIP
        return Verdict.ABSENT if self.absent else Verdict.PASS

    @property
    def lines(self) -> list[str]:
        found = (finding.text for finding in self.findings)
        return [line for line in (*found, self.untested, *self.notes, self.summary) if line]

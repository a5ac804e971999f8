"""The checks in their order, and what a run comes to."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from time import perf_counter

from pyh2ad.board import Board, BoardError, Description
from pyh2ad.board.link import LinkCounters
from pyh2ad.hil.bench import Bench
from pyh2ad.hil.checks import (
    arithmetic,
    bearings,
    calibration,
    channels,
    latency,
    link,
    samples,
    shifters,
    stream,
    wiring,
)
from pyh2ad.hil.outcome import CannotRun, Finding, Outcome, Verdict
from pyh2ad.hil.rig import Rig
from pyh2ad.sensors.gains import Calibration

CHECKS: dict[str, Callable[[Rig], Outcome]] = {
    "link": link.check,
    "arithmetic": arithmetic.check,
    "samples": samples.check,
    "channels": channels.check,
    "wiring": wiring.check,
    "shifters": shifters.check,
    "calibration": calibration.check,
    "bearings": bearings.check,
    "latency": latency.check,
    "stream": stream.check,
}


class HilRun:
    """One run of every check. If the link dies, it keeps what it had found.

    A check that cannot run fails it, unless `allow_skip` names the check. With `calibrating`,
    the caller will keep the measured calibration, so the board's lack of one is no fault.
    """

    def __init__(
        self,
        bench: Bench | None = None,
        allow_skip: Iterable[str] = (),
        seed: int = 0,
        calibrating: bool = False,
    ) -> None:
        self.bench, self.allow_skip, self.seed = bench or Bench(), set(allow_skip), seed
        if unknown := sorted(self.allow_skip - set(CHECKS)):
            raise ValueError(f"there is no check {unknown[0]!r}: there are {', '.join(CHECKS)}")
        self.calibrating = calibrating
        self.outcomes: dict[str, Outcome] = {}
        self.info: Description | None = None
        self.link = LinkCounters()
        self.calibration: Calibration | None = None
        """As measured, if the channels, the wiring and the shifters showed no fault."""

    @property
    def failed(self) -> list[str]:
        return [name for name in self.outcomes if not self.accepts(name)]

    @property
    def passed(self) -> bool:
        return len(self.outcomes) == len(CHECKS) and not self.failed

    def accepts(self, name: str) -> bool:
        verdict = self.outcomes[name].verdict
        return self._may_skip(name) if verdict == Verdict.SKIP else verdict != Verdict.FAIL

    def _may_skip(self, name: str) -> bool:
        """Two checks need the stimulus that `channels` does, and go where that one goes."""
        follows = name in ("samples", "calibration") and "channels" in self.allow_skip
        return follows or name in self.allow_skip

    def test(self, board: Board, progress: Callable[[str, float], None] | None = None) -> bool:
        """`progress` gets the running check's name and the share of the whole run that is done."""

        def advance(share: float) -> None:
            if progress is not None:
                progress(name, (len(self.outcomes) + share) / len(CHECKS))

        self.info, self.link, self.outcomes = board.info, board.link, {}
        rig = Rig(board, self.bench, self.seed, advance)
        rig.calibrating = self.calibrating
        try:
            for name, check in CHECKS.items():
                advance(0)
                self.outcomes[name] = _timed(check, rig)
        finally:
            # The checks load a made-up calibration, which must not stay even after Ctrl-C.
            with suppress(BoardError):
                rig.restore()
        if not any(self.outcomes[name].findings for name in ("wiring", "shifters")):
            self.calibration = rig.calibration
        return self.passed


def _timed(check: Callable[[Rig], Outcome], rig: Rig) -> Outcome:
    start = perf_counter()
    try:
        outcome = check(rig)
    except CannotRun as reason:
        outcome = Outcome("", untested=str(reason))
    except BoardError as error:
        outcome = Outcome("", [Finding(str(error))])
    return replace(outcome, seconds=perf_counter() - start)

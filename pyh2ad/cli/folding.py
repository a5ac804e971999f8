"""The table of a recording's blocks, most of which may be empty."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from pyh2ad.base.status import INVALID, Reason
from pyh2ad.cli.results import Record, Table


@dataclass
class _EmptyRun:
    """Successive blocks with no bearing, but perhaps that of the receiver's DC."""

    first: Record
    last: Record
    verdicts: Counter[tuple[str, Reason | None]] = field(default_factory=Counter)


class FoldingTable(Table):
    """A run of empty blocks is one line, and a track has a row of its own only in the first block
    that it misses."""

    _empty: _EmptyRun | None = None
    _fed: frozenset[int] = frozenset()

    def finish(self, ending: str) -> None:
        self._stream.write("".join([*self._folded(), ending]))

    def lines(self, record: Record) -> Iterator[str]:
        if not all(record["constant"]):
            yield from self._folded()
            yield from self._unfolded(record)
            return
        run = self._empty
        if run is not None and (run.last["status"] == INVALID) != (record["status"] == INVALID):
            yield from self._folded()
        run = self._empty = self._empty or _EmptyRun(record, record)
        run.last = record
        run.verdicts[record["status"], record["reason"]] += 1

    def _unfolded(self, record: Record) -> Iterator[str]:
        tracks, before = record.get("tracks", ()), self._fed
        self._fed = frozenset(track["id"] for track in tracks if track["source"] is not None)
        shown = [track for track in tracks if track["id"] in self._fed | before]
        return super().lines(record | {"tracks": shown})

    def _folded(self) -> Iterator[str]:
        run, self._empty = self._empty, None
        if run is None:
            return
        if run.last is run.first:
            yield from self._unfolded(run.first)
            return
        self._fed = frozenset()
        ((status, reason), _), *_ = run.verdicts.most_common()
        what = "of NaN or infinity" if status == INVALID else "with no source"
        note = f"{run.verdicts.total():,} blocks {what}, to block {run.last['block']}"
        yield self._row(run.first | {"status": status, "reason": reason}, None, None, note)

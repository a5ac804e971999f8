"""What a recording's results come to, as its last lines say."""

from collections import Counter
from itertools import chain

from pyh2ad.base.status import INVALID, Reason
from pyh2ad.cli.output import say
from pyh2ad.cli.results import Record, advice

_CLIPPED = 0.01


class Tally:
    """`noun` is what a record stands for."""

    def __init__(self, noun: str) -> None:
        self.statuses: Counter[str] = Counter()
        self._reasons: Counter[Reason | None] = Counter()
        self._dead: Counter[int] = Counter()
        self._noun, self._clipped = noun, 0

    def add(self, records: list[Record]) -> None:
        self.statuses.update([record["status"] for record in records])
        self._reasons.update([record["reason"] for record in records])
        self._dead.update(chain.from_iterable([record["dead_channels"] for record in records]))
        self._clipped += sum([record["clipped"] > _CLIPPED for record in records])

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {status}" for status, count in self.statuses.most_common())

    def advise(self) -> None:
        for line in advice(self._reasons, self._noun):
            say(line)
        for count, text in (
            (self.statuses[INVALID], "hold NaN or infinity, and give no bearing"),
            (self._clipped, f"are more than {_CLIPPED:.0%} clipped: lower the receiver's gain"),
            *(
                (count, f"leave out the array's channel {channel}, which hears no source")
                for channel, count in sorted(self._dead.items())
            ),
        ):
            if count:
                say(f"Warning: {count:,} of {self.statuses.total():,} {self._noun}s {text}")

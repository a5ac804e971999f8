"""Successive blocks of a recording as the looks of one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import compress, groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyh2ad.analysis.batch import Batch
from pyh2ad.base.samples import as_complex
from pyh2ad.recordings.contents import warn
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.sensors.sphere import shorter_way

_BY_BLOCK = ("numbers", "starts", "times", "clock", "truth")


def _rows(batch: Batch, rows: Any) -> dict[str, Any]:
    fields = {name: getattr(batch, name) for name in ("raw", *_BY_BLOCK)}
    return {name: None if values is None else values[rows] for name, values in fields.items()}


def _arrays(batch: Batch) -> Sequence[Sensor]:
    return batch.codes or [batch.array] * len(batch)


def apart(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Each run of blocks with one code as a batch of its own, and so each look of a schedule."""
    for batch in batches:
        if batch.codes is None and batch.array.schedule is None:
            yield batch
            continue
        first = 0
        for _, run in groupby(_arrays(batch), id):
            array, *others = run
            end = first + 1 + len(others)
            if array.schedule is None:
                yield replace(batch, array=array, codes=None, **_rows(batch, slice(first, end)))
            else:
                for row in range(first, end):
                    look, rows = (
                        array.schedule[batch.numbers[row] % array.looks],
                        slice(row, row + 1),
                    )
                    yield replace(batch, array=look, codes=None, **_rows(batch, rows))
            first = end


def joined(batches: Iterable[Batch], looks: int) -> Iterator[Batch]:
    """The blocks numbered from each multiple of `looks` on become one, if none of them is missing
    and all have one length and one frequency."""
    held: list[Batch] = []
    read = used = 0
    for batch in batches:
        held = [*held, batch] if held and _kind(held[-1]) == _kind(batch) else [batch]
        read += len(batch)
        if (batch.numbers % looks == looks - 1).any():
            for whole in _whole(held, looks):
                used += len(whole.raw)
                yield whole
            begun = batch.numbers // looks == (batch.numbers[-1] + 1) // looks
            codes = tuple(compress(_arrays(batch), begun))
            held = [replace(batch, codes=codes, **_rows(batch, begun))] if codes else []
    if not used:
        raise ValueError(
            f"the recording has no {looks} successive blocks of one length and one frequency, to "
            "be the looks of one estimate: --snapshots sets the length of a look"
        )
    if used < read:
        warn(f"{read - used:,} blocks are left out, since they do not fill {looks} looks")


def _kind(batch: Batch) -> tuple[Any, ...]:
    truth = None if batch.truth is None else batch.truth.shape[1:]
    return batch.raw.shape[1:], batch.frequency, batch.times is None, truth


def _merged(held: list[Batch]) -> Batch:
    if len(held) == 1:
        return held[0]
    first = held[0]
    if len({batch.gain_db for batch in held} - {None}) > 1:
        # The looks' levels are compared, so they must have one gain.
        held = [
            replace(batch, raw=as_complex(batch.raw) * 10 ** (-(batch.gain_db or 0.0) / 20))
            for batch in held
        ]
    parts = [_rows(batch, slice(None)) for batch in held]
    fields: dict[str, Any] = {
        name: None if values is None else np.concatenate([part[name] for part in parts])
        for name, values in parts[0].items()
    }
    return replace(first, **fields)


def _whole(held: list[Batch], looks: int) -> Iterator[Batch]:
    merged = _merged(held)
    arrays = [array for batch in held for array in _arrays(batch)]
    firsts = np.flatnonzero(merged.numbers[: max(len(merged) - looks + 1, 0)] % looks == 0)
    firsts = firsts[merged.numbers[firsts + looks - 1] == merged.numbers[firsts] + looks - 1]
    for codes, run in groupby(firsts.tolist(), lambda first: tuple(arrays[first : first + looks])):
        rows = np.array(list(run))[:, None] + np.arange(looks)
        fields = _rows(merged, rows[:, 0]) | {"raw": merged.raw[rows.ravel()]}
        fields["numbers"], fields["clock"] = fields["numbers"] // looks, fields["clock"] / looks
        if merged.truth is not None:
            fields["truth"] = _middle(merged.truth[rows])
        yield replace(merged, array=_scheduled(codes), codes=None, **fields)


def _middle(truth: NDArray[Any]) -> NDArray[Any]:
    """Of (blocks, looks, ...) directions, the short way round."""
    early, late = truth[:, (truth.shape[1] - 1) // 2], truth[:, truth.shape[1] // 2]
    return np.asarray(early + shorter_way(late - early) / 2)


@lru_cache(maxsize=16)
def _scheduled(codes: tuple[Sensor, ...]) -> Sensor:
    first = codes[0]
    if first.schedule is not None:
        return first
    if not first.shifters:
        raise ValueError(f"looks differ in their phases, and a {first} has none: use --snapshots")
    if len({code.replace(phases_rad=None) for code in set(codes)}) > 1:
        raise ValueError("the looks of one estimate may differ only in their phases")
    rows = [np.zeros(first.shifters) if c.phases_rad is None else c.phases_rad for c in codes]
    return first.replace(phases_rad=rows)

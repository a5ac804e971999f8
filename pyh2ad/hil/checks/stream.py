"""The board's clock runs, and its streams deliver fresh blocks in order and on time."""

from itertools import islice, pairwise
from time import sleep

from pyh2ad.board import Block
from pyh2ad.hil.checks.arithmetic import bit_difference
from pyh2ad.hil.outcome import Finding, Outcome
from pyh2ad.hil.rig import Rig

_BLOCKS = 4
_STREAMED_SAMPLES = 512  # a block's, which keeps a slow line's test short
_PERIOD_S = 0.004
_TICK_S = 0.02  # a coarse clock has moved within this


def _uptime(rig: Rig) -> float:
    return rig.board.counters()["uptime_ns"] / 1e9


def _clock_runs(rig: Rig) -> bool:
    start = _uptime(rig)
    if _uptime(rig) == start:
        sleep(_TICK_S)
    return _uptime(rig) > start


def _in_order(blocks: list[Block]) -> bool:
    return all(
        later.index == (earlier.index or 0) + 1 + later.dropped
        for earlier, later in pairwise(blocks)
    )


def check(rig: Rig) -> Outcome:
    board, resets = rig.board, rig.board.link.resets
    if not _clock_runs(rig) and board.link.resets == resets:
        text = "the board's clock has stopped, or runs backward: check clock_ns and its timer"
        return Outcome("", [Finding(text)])
    board.set_phases(None)
    snapshots = min(max(_STREAMED_SAMPLES // board.array.channels, 16), rig.info.max_snapshots)
    with board.stream(snapshots, samples=True, sources=1) as stream:
        free = list(islice(stream, _BLOCKS))
    start = _uptime(rig)
    with board.stream(snapshots, period=_PERIOD_S, estimate=False) as stream:
        paced = list(islice(stream, _BLOCKS))
    taken = _uptime(rig) - start

    texts = []
    if board.link.resets == resets:  # a reset starts the numbers and the clock again
        if not (_in_order(free) and _in_order(paced)):
            texts.append("a stream's blocks are not numbered in order")
        if taken < (_BLOCKS - 1) * _PERIOD_S:
            texts.append("a stream ran faster than its period, by the board's own clock")
    samples = [block.samples for block in free if block.samples is not None]
    if len({block.tobytes() for block in samples}) < len(samples) and samples[0].std(axis=1).any():
        texts.append("a stream repeated a block: check the DMA's buffers and the data cache")
    again, streamed = board.estimate(samples[-1], sources=1).result, free[-1].result
    assert again is not None
    assert streamed is not None
    if bit_difference(streamed, again):
        texts.append(
            "a streamed result is not that of its samples: a DMA may have overwritten them"
        )
    dropped = sum(block.dropped for block in free + paced)
    return Outcome(
        f"the clock runs; {len(free + paced)} blocks streamed, {dropped} dropped",
        [Finding(text) for text in texts],
        {"blocks": len(free + paced), "dropped": dropped},
    )

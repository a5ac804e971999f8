"""What `pyh2ad live` does once its board is open."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from time import monotonic, sleep
from types import FrameType

import click

from pyh2ad.base.signals import ENDINGS
from pyh2ad.base.status import RESULTS_VERSION
from pyh2ad.board import LinkError, Scene
from pyh2ad.cli import results
from pyh2ad.cli.display import Display
from pyh2ad.live import Follower, Update
from pyh2ad.recordings import Recorder

_RETRY_S = 0.25


class _Ending:
    """Ends the loop on Ctrl-C or a kill, but never between a block's record and its line."""

    def __init__(self) -> None:
        self._held = self._asked = False

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if not self._held or self._asked:
            raise KeyboardInterrupt
        self._asked = True

    @contextmanager
    def caught(self) -> Iterator[None]:
        # Under nohup a hang-up is ignored, and must stay so.
        wanted = [signal.SIGINT, *(n for n in ENDINGS if signal.getsignal(n) != signal.SIG_IGN)]
        before = {number: signal.signal(number, self) for number in wanted}
        try:
            with suppress(KeyboardInterrupt):
                yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    @contextmanager
    def held(self) -> Iterator[None]:
        self._held = True
        yield
        self._held = False
        if self._asked:
            raise KeyboardInterrupt


def _next(display: Display, wait: float, quiet: bool) -> Update:
    """The next block, through any outage of less than `wait` seconds."""
    down = None
    while True:
        try:
            if down is not None:
                display.follower.board.reconnect()
            update = display.follower.step()
            break
        except LinkError as error:
            if down is None and not quiet:
                click.echo(f"Warning: {error}. Trying again.", err=True)
            display.trouble, down = str(error), down or monotonic()
            if monotonic() - down >= wait:
                raise
            sleep(_RETRY_S)
    if down is not None:
        display.reconnects += 1
        if not quiet:
            click.echo(f"The link is up again, with {update.dropped} blocks dropped.", err=True)
    return update


def _record(display: Display, update: Update, time: float) -> results.Record:
    link = display.follower.board.link
    return {
        "version": RESULTS_VERSION,
        "block": update.number,
        "time": round(time, 6),
        **results.result_fields(update.result),
        "tracks": results.track_fields(update.tracks),
        "steered": update.steered,
        "gain_db": update.block.gain_db,
        "link": {
            "dropped": display.follower.dropped,
            "retries": link.retries,
            "damaged": link.damaged,
            "resets": link.resets,
            "reconnects": display.reconnects,
        },
    }


def follow(
    follower: Follower,
    source: str,
    *,
    recorder: Recorder | None,
    scene: Scene | None,
    as_json: bool,
    blocks: int | None,
    period: float,
    wait: float,
) -> None:
    display = Display(follower, source, None if recorder is None else str(recorder.path))
    lines, ending = results.JsonLines(sys.stdout), _Ending()
    with ExitStack() as stack:
        stack.callback(_summarise, display, recorder)
        if as_json:
            click.echo(f"Board: {source}\nArray: {follower.board.array}", err=True)
        else:
            from rich.live import Live

            stack.enter_context(Live(display, refresh_per_second=10))
        stack.enter_context(ending.caught())
        start, due = None, monotonic()
        while blocks is None or follower.received < blocks:
            if period:
                sleep(max(due - monotonic(), 0))
                due = max(due, monotonic() - period) + period
            update = _next(display, wait, quiet=not as_json)
            block, moment = update.block, datetime.now(UTC)
            start = start or moment
            truth = None if scene is None or block.index is None else scene.truth(block.index)
            with ending.held():
                if recorder is not None and block.samples is not None:
                    looks = block.array.schedule or (block.array,)
                    each = block.samples.reshape(len(looks), *block.samples.shape[-3:])
                    for samples, array in zip(each, looks, strict=True):
                        recorder.add(
                            samples,
                            array,
                            number=update.number,
                            moment=moment,
                            gain_db=block.gain_db,
                            truth=truth,
                        )
                display.show(update)
                if as_json:
                    record = _record(display, update, (moment - start).total_seconds())
                    lines.write([record if truth is None else record | {"truth": truth.tolist()}])
                    sys.stdout.flush()


def _summarise(display: Display, recorder: Recorder | None) -> None:
    follower = display.follower
    for line in results.advice(display.reasons):
        click.echo(line, err=True)
    text = f"{follower.received:,} blocks received, {follower.dropped:,} dropped"
    if recorder is not None and recorder.blocks:
        text += f"; {recorder.blocks:,} recorded in {recorder.path}"
    click.echo(text, err=True)

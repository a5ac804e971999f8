import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from pyh2ad.cli.options import (
    OUTPUT,
    ArrayOptions,
    Numbers,
    array_options,
    estimator_options,
    force_option,
    leave_lines_option,
    option,
    option_group,
)

_WATCHING_PERIOD_S = 0.02

_scene_options = option_group(
    "scene",
    dict,
    option("--angle", Numbers(float), "DEG|AZ,EL", "Simulated: where the source starts."),
    option("--snr-db", float, "DB", "Simulated: its SNR at one antenna.  [default: 0]"),
    option("--rate", Numbers(float), "DEG|AZ,EL", "Simulated: degrees a block.  [default: 0.05]"),
    option("--seed", int, "N", "Simulated: of flaws and noise.  [default: 0]"),
)


def _simulated(array: ArrayOptions, scene: dict[str, Any]) -> Any:
    from dataclasses import replace

    from pyh2ad.board.simulated import SimulatedBoard, default_source
    from pyh2ad.sensors.hybrid import PAPER_ARRAY

    sensor, seed = array.resolve(default=PAPER_ARRAY), scene.pop("seed", 0)
    source = replace(replace(default_source(sensor), snr_db=0.0, rate=0.05), **scene)
    return SimulatedBoard(sensor, [source], seed=seed, frequency=array.frequency)


@click.command()
@click.option("--port", help="A serial device or pyserial URL.  [default: a simulated board]")
@click.option("--baud", type=int, default=115200, show_default=True)
@click.option("--timeout", type=float, default=3.0, help="Seconds for an answer.  [default: 3]")
@leave_lines_option
@click.option("--record", type=OUTPUT, metavar="OUT", help="Save the samples as a SigMF pair.")
@click.option("--json", "as_json", is_flag=True, help="JSON Lines, as when piped.")
@click.option("--blocks", type=click.IntRange(1), help="Stop after this many.  [default: never]")
@click.option("--snapshots", type=int, help="A block's.  [default: 200]")
@click.option(
    "--period", type=click.FloatRange(0, 3600), metavar="S", help="Seconds from block to block."
)
@click.option(
    "--wait",
    type=click.FloatRange(0),
    default=float("inf"),
    metavar="S",
    help="Give up when the link is down this long.  [default: never]",
)
@click.option("--steer-at-track/--no-steer", default=True, help="--no-steer keeps the search code.")
@click.option("--gain-db", type=float, help="Hold this gain.  [default: lower it on clipping]")
@estimator_options
@array_options
@_scene_options
@force_option
def command(
    port: str | None,
    baud: int,
    timeout: float,
    leave_dtr_rts: bool,
    record: Path | None,
    as_json: bool,
    blocks: int | None,
    snapshots: int | None,
    period: float | None,
    wait: float,
    steer_at_track: bool,
    gain_db: float | None,
    estimator: dict[str, Any],
    array: ArrayOptions,
    scene: dict[str, Any],
    force: bool,
) -> None:
    """Watch a board's bearings move, steering its shifters at the track. Ctrl-C ends it.

    A real board says what its array is. Without --port, the array options and those marked
    "Simulated" describe a simulated board.
    """
    from pyh2ad.array_files import load_calibration
    from pyh2ad.board import Board
    from pyh2ad.cli.following import follow
    from pyh2ad.live import Follower
    from pyh2ad.recordings import Recorder

    if array.keys.keys() & {"code", "steer", "beam", "code_bits"}:
        raise click.UsageError("live sets the phases itself; --no-steer keeps the search code")
    if port is not None and (array.file or array.keys or scene):
        raise click.UsageError("with --port, the board gives the array and sees its own scene")
    as_json = as_json or not sys.stdout.isatty()
    if period is None:
        period = 0.0 if port is not None or as_json else _WATCHING_PERIOD_S
    with ExitStack() as stack:
        simulated = None
        if port is None:
            simulated = stack.enter_context(_simulated(array, scene))
            port = simulated.port
        board = stack.enter_context(Board(port, baud, timeout=timeout, leave_dtr_rts=leave_dtr_rts))
        frequency = array.frequency or board.info.frequency
        if array.calibration is not None:
            calibration = load_calibration(array.calibration)
            calibration.check_frequency(frequency)
            board.load_calibration(calibration)
        if gain_db is not None:
            board.set_gain(gain_db)
        recorder = None
        if record is not None:
            facts = {"frequency": frequency, "sample_rate": board.info.sample_rate}
            recorder = stack.enter_context(
                Recorder(record, **facts, estimator=estimator, force=force)
            )
        follower = Follower(
            board,
            snapshots,
            steer=steer_at_track,
            auto_gain=gain_db is None,
            samples=record is not None,
            frequency=frequency,
            **estimator,
        )
        follow(
            follower,
            f"{board.info.name} on {port}",
            recorder=recorder,
            scene=None if simulated is None else simulated.scene,
            as_json=as_json,
            blocks=blocks,
            period=period,
            wait=wait,
        )

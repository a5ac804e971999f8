"""`pyh2ad-board`: the simulated board as a process of its own."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from pyh2ad import __version__
from pyh2ad.board.faults import USAGE
from pyh2ad.board.scene import Source
from pyh2ad.board.simulated import SimulatedBoard, default_source, ordinary_flaws
from pyh2ad.cli.errors import run
from pyh2ad.cli.options import ArrayOptions, Numbers, array_options
from pyh2ad.sensors.hybrid import PAPER_ARRAY
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.simulation import SIGNALS

Direction = tuple[float, ...]

fault_option = click.option(
    "--fault", "faults", multiple=True, metavar="FAULT", help=f"Any of {USAGE}. Repeat it for more."
)


def _sources(
    array: Sensor, angles: tuple[Direction, ...], jumps: tuple[Direction, ...], **given: Any
) -> list[Source]:
    model = replace(default_source(array), **{k: v for k, v in given.items() if v is not None})
    sources = [replace(model, angle=angle) for angle in angles] or [model]
    moving = 0
    for block, *angle in sorted(jumps):
        if not angle or not block.is_integer():
            raise ValueError("--jump takes a whole block number and then a direction")
        sources[moving] = replace(sources[moving], stop=int(block))
        moving = len(sources)
        sources.append(replace(model, angle=angle, start=int(block)))
    return sources


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="pyh2ad-board")
@array_options
@click.option(
    "--angle",
    "angles",
    type=Numbers(float),
    multiple=True,
    metavar="DEG|AZ,EL",
    help="A source's direction. Repeat it for more.  [default: 41, or 41,20]",
)
@click.option("--snr-db", type=float, help="Each source's SNR at one antenna.  [default: 10]")
@click.option("--signal", type=click.Choice(SIGNALS), help="The sources' waveform.")
@click.option("--rate", type=Numbers(float), metavar="DEG|AZ,EL", help="Degrees a block.")
@click.option(
    "--jump",
    "jumps",
    type=Numbers(float),
    multiple=True,
    metavar="BLOCK,DIRECTION",
    help="At this block the first source jumps there. Repeat it for more.",
)
@click.option("--fixed-scene", is_flag=True, help="As on a real bench, hosts cannot change it.")
@click.option("--no-test-tone", is_flag=True, help="The board has none.")
@click.option("--second-tone/--no-second-tone", default=True, help="The tone has two frequencies.")
@click.option("--uncalibrated", is_flag=True, help="The board starts with no calibration.")
@click.option("--shifter-bits", type=int, help="From 1 to 8.  [default: 4, with subarrays]")
@click.option("--adc-bits", type=int, help="From 2 to 16.  [default: 12]")
@click.option("--seed", type=int, default=0, help="Of flaws, noise and errors.  [default: 0]")
@fault_option
@click.option("--baud", type=int, help="Pace the line, and garble it for a host at another rate.")
@click.option("--socket", "use_socket", is_flag=True, help="Serve a loopback socket.")
@click.option("--link", type=click.Path(path_type=Path), help="Make this a link to the port.")
def command(
    array: ArrayOptions,
    angles: tuple[Direction, ...],
    snr_db: float | None,
    signal: str | None,
    rate: Direction | None,
    jumps: tuple[Direction, ...],
    no_test_tone: bool,
    uncalibrated: bool,
    shifter_bits: int | None,
    adc_bits: int | None,
    seed: int,
    **options: Any,
) -> None:
    """Run the firmware with a simulated front end, on a pseudo-terminal, until it is interrupted.

    The first line of output is the port. The array is by default the paper's.
    """
    sensor = array.resolve(default=PAPER_ARRAY)
    bits: dict[str, Any] = {"shifter_bits": shifter_bits, "adc_bits": adc_bits}
    flaws = replace(
        ordinary_flaws(sensor, seed), **{k: v for k, v in bits.items() if v is not None}
    )
    with (
        suppress(KeyboardInterrupt),
        SimulatedBoard(
            sensor,
            _sources(sensor, angles, jumps, snr_db=snr_db, signal=signal, rate=rate),
            seed=seed,
            flaws=flaws,
            frequency=array.frequency,
            test_tone=not no_test_tone,
            calibrated=not uncalibrated,
            **options,
        ) as board,
    ):
        click.echo(board.port)
        click.echo(f"Simulating a board: {sensor}. Ctrl-C stops it.", err=True)
        board.wait()


def main() -> None:
    run(command, interrupt=True)

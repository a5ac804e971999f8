from pathlib import Path
from typing import Any

import click

from pyh2ad.base.words import counted
from pyh2ad.cli.options import (
    OUTPUT,
    ArrayOptions,
    Decorator,
    Numbers,
    array_options,
    force_option,
    option,
    option_group,
)

_BATCH_SAMPLES = 1 << 20

_flaw_options = option_group(
    "flaws",
    dict,
    option("--adc-bits", int, "N", "Digitise, and write 16-bit integers."),
    option("--shifter-bits", int, "N", "Round each phase to this many bits."),
    *[
        option(f"--{part}-{error}", float, unit, f"{whose} {what} is off by up to this.")
        for part, whose in (
            ("antenna", "Each antenna's"),
            ("shifter", "Each shifter's"),
            ("channel", "Each channel's"),
            ("iq", "Q's"),
        )
        for error, unit, what in (("gain-db", "DB", "gain"), ("phase-deg", "DEGREES", "phase"))
    ],
    option("--group-phase-deg", float, "DEGREES", "Each group's phase is off by up to this."),
    option("--dc-offset", float, "SHARE", "I and Q are off by up to this share of full scale."),
    option("--dead-channel", int, "N", "This channel is silent."),
    option("--stuck-shifter", int, "N", "This antenna's shifter stays at zero."),
    option("--swap-channels", Numbers(int, 2), "A,B", "These channels' cables are exchanged."),
    option("--flaw-seed", int, "N", "The same seed gives the same hardware.  [default: 0]"),
)

_signal_options = option_group(
    "signals",
    dict,
    option("--snr-db", Numbers(float), "DB[,...]", "At one antenna.  [default: 10]"),
    option(
        "--signal",
        str,
        "KIND[,...]",
        "gaussian, tone, qpsk, 16qam, qpsk-rrc or fm.  [default: gaussian]",
    ),
    option("--tone-frequency", Numbers(float), "F[,...]", "Of tones, in cycles a snapshot."),
    option("--correlation", float, "R", "Each later source's with the first; 1 is an echo."),
    option("--test-tone-db", float, "DB", "Feed a tone to every antenna, as a splitter does."),
    option("--gain-db", float, "DB", "The receiver's gain.  [default: 0, or set for the ADC]"),
    option("--distance", Numbers(float), "D[,...]", "In wavelengths.  [default: far]"),
    option("--wideband", bool, None, "Delay the waveforms across the array. Needs --frequency."),
)


def _per_source(name: str, lists: tuple[tuple[float, ...], ...], paired: bool) -> Any:
    import numpy as np

    numbers = np.array([number for numbers in lists for number in numbers])
    if paired and len(numbers) % 2:
        raise ValueError(f"for this array, {name} takes pairs of numbers, not {len(numbers)}")
    return numbers.reshape(-1, 2) if paired else numbers


def _list_option(*names: str, metavar: str, text: str) -> Decorator:
    return click.option(*names, type=Numbers(float), multiple=True, metavar=metavar, help=text)


@click.command()
@click.argument("out", type=OUTPUT)
@array_options
@_list_option(
    "--angles",
    "--angle",
    metavar="DEG,...",
    text="The sources; AZ,EL pairs for an array that finds both.  [default: 41, or 41,20]",
)
@click.option("--noise-only", is_flag=True, help="No sources.")
@_list_option("--rate", metavar="DEG,...", text="Degrees a block, in the form of --angles.")
@_list_option(
    "--source-polarization",
    metavar="GAMMA,ETA,...",
    text="Vector sensor: the sources' own.  [default: --polarization, or random]",
)
@_signal_options
@click.option("--snapshots", type=click.IntRange(1), default=200, show_default=True)
@click.option("--blocks", type=click.IntRange(1), default=1, show_default=True)
@click.option("--sample-rate", type=float, metavar="HZ", default=1e6, help="[default: 1e6]")
@click.option("--seed", type=int, help="Of signals and noise.  [default: a fresh one]")
@_flaw_options
@force_option
def command(
    out: Path,
    array: ArrayOptions,
    angles: tuple[tuple[float, ...], ...],
    noise_only: bool,
    rate: tuple[tuple[float, ...], ...],
    source_polarization: tuple[tuple[float, ...], ...],
    signals: dict[str, Any],
    snapshots: int,
    blocks: int,
    sample_rate: float,
    seed: int | None,
    flaws: dict[str, Any],
    force: bool,
) -> None:
    """Write a recording that carries its array and its truth.

    OUT is a SigMF pair, or a .sigmf archive. A .npy, .npz or .mat file gets the samples alone.
    The array is by default the paper's: 16 subarrays each of 7, 11 and 13 antennas.
    """
    import secrets

    import numpy as np

    from pyh2ad.base.progress import progress_bar
    from pyh2ad.recordings.writing import BARE, write_recording
    from pyh2ad.sensors.hybrid import PAPER_ARRAY
    from pyh2ad.simulation import Flaws, random_polarization, simulate

    if noise_only and angles:
        raise click.UsageError("give only one of --angles and --noise-only")
    sensor = array.resolve(default=PAPER_ARRAY)
    if sensor.calibration is not None:
        sensor.calibration.check_frequency(array.frequency)
    paired = len(sensor.axes) == 2
    default = () if noise_only else ((41.0, 20.0)[: len(sensor.axes)],)
    truth = _per_source("--angles", angles or default, paired)
    seed = secrets.randbits(32) if seed is None else seed
    scene: dict[str, Any] = {"snr_db": (10.0,), "seed": seed} | signals
    if "signal" in scene:
        scene["signal"] = scene["signal"].split(",")
    if rate:
        scene["rate"] = _per_source("--rate", rate, paired).tolist()
    if source_polarization:
        pairs = _per_source("--source-polarization", source_polarization, paired=True)
        scene["polarization"] = pairs.tolist()
    elif sensor.polarized and sensor.polarization is None:
        scene["polarization"] = random_polarization(len(truth), seed, 1)[0].tolist()
    described = dict(scene)
    if scene.pop("wideband", False):
        if array.frequency is None:
            raise click.UsageError("--wideband needs --frequency")
        scene |= {"frequency": array.frequency, "sample_rate": sample_rate}
    hardware = Flaws(seed=flaws.pop("flaw_seed", 0), **flaws)

    def made(first: int, count: int) -> Any:
        return simulate(
            sensor,
            truth,
            snapshots=snapshots,
            blocks=count,
            first_block=first,
            flaws=hardware,
            **scene,
        )

    # The last block shows at once whether a source will leave the view.
    made(blocks - 1, 1)
    click.echo(f"Array: {sensor}", err=True)
    step = max(_BATCH_SAMPLES // (sensor.looks * sensor.channels * snapshots), 1)
    with progress_bar("Blocks", blocks, blocks > step, transient=True) as bar:

        def batches() -> Any:
            for first in range(0, blocks, step):
                yield made(first, count := min(step, blocks - first))
                bar.advance(count)

        # JSON has no infinity, which is the SNR of a scene without noise.
        for key in described.keys() & {"snr_db", "distance"}:
            described[key] = [value if np.isfinite(value) else str(value) for value in scene[key]]
        written = write_recording(
            out,
            batches(),
            sensor,
            frequency=array.frequency,
            sample_rate=sample_rate,
            gain_db=scene.get("gain_db", None if hardware.adc_bits else 0.0),
            truth=truth,
            rate=scene.get("rate"),
            noise_bandwidth=1.0,
            simulation=described | {"flaws": flaws | {"seed": hardware.seed}},
            force=force,
        )
    looks = f"{sensor.looks} looks of " * (sensor.looks > 1)
    size = f"{counted(blocks, 'block')} of {looks}{snapshots:,} snapshots"
    click.echo(f"Wrote {written}: {size}, seed {seed}", err=True)
    if written.suffix.lower() in BARE:
        click.echo("It holds the samples alone: give pyh2ad estimate the array too.", err=True)

"""`pyh2ad-hil`: test a board."""

import sys
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, sleep
from typing import Any, TextIO

import click
from rich.console import Console

from pyh2ad import __version__
from pyh2ad.array_files import save_calibration
from pyh2ad.base.files import claim_outputs, replacing, write_text
from pyh2ad.base.progress import progress_bar
from pyh2ad.board import Board, LinkError, Source, simulated_board
from pyh2ad.board.arrays import same_hardware
from pyh2ad.board.link import DEFAULT_BAUD, DEFAULT_TIMEOUT_S
from pyh2ad.cli.board import fault_option
from pyh2ad.cli.errors import run as run_command
from pyh2ad.cli.options import (
    INPUT,
    OUTPUT,
    ArrayOptions,
    array_options,
    force_option,
    leave_lines_option,
)
from pyh2ad.hil import reports
from pyh2ad.hil.bench import load_bench
from pyh2ad.hil.runner import CHECKS, HilRun
from pyh2ad.hil.station import CommandFailed
from pyh2ad.sensors.hybrid import PAPER_ARRAY

_INTERRUPTED = "the run was interrupted"
_BOOT_S = 10.0


@dataclass(frozen=True)
class _Target:
    """The board to test."""

    port: str | None
    baud: int | None
    timeout: float
    leave_dtr_rts: bool
    store_calibration: bool
    array: ArrayOptions
    faults: tuple[str, ...]

    def connect(self, run: HilRun, log: TextIO | None) -> AbstractContextManager[Board]:
        run.bench.commands.prepare()
        if self.port is not None:
            return self._open(self.port, run, log)
        options: dict[str, Any] = {}
        if (stimulus := run.bench.stimulus) is not None and stimulus.angle is not None:
            emitter = Source(stimulus.angle, polarization=stimulus.polarization)
            options = {"sources": [emitter], "fixed_scene": True, "test_tone": False}
        return simulated_board(
            self.array.resolve(default=PAPER_ARRAY),
            baud=self.baud,
            timeout=self.timeout,
            log=log,
            seed=run.seed,
            faults=self.faults,
            frequency=self.array.frequency,
            **options,
        )

    def _open(self, port: str, run: HilRun, log: TextIO | None) -> Board:
        """After a flash or a reset, a USB port takes a while to come back."""
        restarted = run.bench.commands.flash or run.bench.commands.reset
        deadline = monotonic() + (_BOOT_S if restarted else 0)
        while True:
            try:
                return Board(
                    port,
                    self.baud or DEFAULT_BAUD,
                    timeout=self.timeout,
                    log=log,
                    leave_dtr_rts=self.leave_dtr_rts,
                )
            except LinkError:
                if monotonic() >= deadline:
                    raise
                sleep(0.25)

    def confirm(self, board: Board) -> None:
        """With a port, the array's options say which board is meant."""
        if self.store_calibration and not board.info.stores_calibration:
            raise ValueError("this board cannot store a calibration: use --save-calibration")
        if self.port is not None:
            wanted = self.array.resolve(default=board.info.array)
            if not same_hardware(wanted, board.info.array):
                raise ValueError(
                    f"the options describe a {wanted}, but the board on {self.port} is a "
                    f"{board.info.array}: a board describes itself, so leave them out"
                )


def _run_checks(run: HilRun, board: Board) -> None:
    """A log gets a line for each check, in place of the bar."""
    started: set[str] = set()
    with progress_bar("", 1, transient=True) as bar:

        def show(name: str, share: float) -> None:
            if name not in started and not sys.stderr.isatty():
                click.echo(f"[{len(started) + 1}/{len(CHECKS)}] {name}", err=True)
            started.add(name)
            bar.update(name, share, 1)

        run.test(board, show)


def _test(target: _Target, run: HilRun, log: TextIO | None) -> str | None:
    """Returns what cut the run short, if anything."""
    try:
        with target.connect(run, log) as board:
            target.confirm(board)
            info = board.info
            labels = {"serial number": info.serial_number, "build": info.build}
            known = "".join(f", {label} {text}" for label, text in labels.items() if text)
            click.echo(f"Testing {info.name}{known}, on {board.port}: {info.array}", err=True)
            _run_checks(run, board)
            if target.store_calibration and run.calibration is not None:
                board.load_calibration(run.calibration)
                board.store_calibration()
    except (LinkError, CommandFailed) as error:
        return str(error)
    except KeyboardInterrupt:
        return _INTERRUPTED
    return None


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="pyh2ad-hil")
@click.option("--port", help="A device or a pyserial URL.  [default: a simulated board]")
@click.option("--baud", type=click.IntRange(min=1), help=f"[default: {DEFAULT_BAUD}]")
@click.option(
    "--timeout",
    type=float,
    default=DEFAULT_TIMEOUT_S,
    show_default=True,
    help="Seconds that the board may take to answer, beyond the bytes' time on the wire.",
)
@leave_lines_option
@click.option("--bench", type=INPUT, help="The stimulus, tolerances, budget and commands (TOML).")
@click.option(
    "--allow-skip",
    multiple=True,
    metavar="CHECK,...",
    help=f"These need not run. The checks are {', '.join(CHECKS)}.",
)
@click.option("--junit", type=OUTPUT, help="Write JUnit XML.")
@click.option("--report", type=OUTPUT, help="Write everything measured, as JSON.")
@click.option("--log", type=OUTPUT, help="Write every byte sent and received.")
@click.option("--save-calibration", "calibration_file", type=OUTPUT, help="Write the measured one.")
@click.option("--store-calibration", is_flag=True, help="Keep the measured one in its flash.")
@force_option
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Of test data and simulation.")
@fault_option
@array_options
def command(
    bench: Path | None,
    allow_skip: tuple[str, ...],
    junit: Path | None,
    report: Path | None,
    log: Path | None,
    calibration_file: Path | None,
    force: bool,
    seed: int,
    **board: Any,
) -> None:
    """Test a board, and name what is broken. Exit 0 if it passes, 1 if not, 2 for a dead link.

    With no --port it tests a simulated board, which the array's options and --fault describe.
    """
    target = _Target(**board)
    if target.port is not None and target.faults:
        raise click.UsageError("--fault is for the simulated board, so it cannot go with --port")
    skips = [name.strip() for names in allow_skip for name in names.split(",")]
    calibrating = calibration_file is not None or target.store_calibration
    run = HilRun(None if bench is None else load_bench(bench), skips, seed, calibrating)
    claim_outputs([junit, report, log, calibration_file], force)

    with ExitStack() as stack:
        traffic = None
        if log is not None:
            temporary = stack.enter_context(replacing(log, force))
            traffic = stack.enter_context(temporary.open("w", encoding="utf-8", errors="replace"))
        error = _test(target, run, traffic)
    if junit is not None:
        write_text(junit, reports.as_junit(run, error), force)
    if report is not None:
        write_text(report, reports.as_json(run, target.port or "simulated", error), force)
    if calibration_file is not None and run.calibration is not None:
        save_calibration(run.calibration, calibration_file, force)

    if run.outcomes:
        # Piped, each finding stays on one line, for grep.
        Console(width=None if sys.stdout.isatty() else 400).print(reports.table(run))
    if error is not None:
        click.echo(f"Error: {error}", err=True)
        sys.exit(130 if error == _INTERRUPTED else 2)
    click.echo(reports.conclusion(run))
    unsaved = calibrating and run.calibration is None
    if unsaved:
        click.echo(
            "No calibration was saved: it needs sound channels, wiring and shifters", err=True
        )
    sys.exit(0 if run.passed and not unsaved else 1)


def main() -> None:
    run_command(command, interrupt=True)

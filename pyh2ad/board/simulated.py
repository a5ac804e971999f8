"""The firmware's POSIX port, run in a thread behind a pseudo-terminal or a loopback socket."""

import os
import select
import socket
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Self, TextIO

import numpy as np

from pyh2ad import __version__
from pyh2ad._abi import ffi, lib
from pyh2ad.base import isa
from pyh2ad.base.checks import positive_number, whole_number
from pyh2ad.board.arrays import Struct
from pyh2ad.board.client import Board
from pyh2ad.board.faults import with_faults
from pyh2ad.board.link import DEFAULT_BAUD, DEFAULT_TIMEOUT_S
from pyh2ad.board.records import nearest_codes
from pyh2ad.board.scene import Scene, Source
from pyh2ad.sensors.hybrid import PAPER_ARRAY
from pyh2ad.sensors.sensor import Sensor
from pyh2ad.simulation.flaws import LAST_SEED, Flaws

_MAX_SNAPSHOTS = 4096
_MEMORY_BYTES = 256 << 20  # only the pages that an estimator touches become real
_UART_BUFFER_BYTES = 2048  # as the Cortex-M ports have
_UNPACED_BUFFER_BYTES = 1 << 20  # the system makes the host wait, and loses nothing
_EFFECTS = [name for name, _ in ffi.typeof("h2ad_effects").fields]
_ERRORS = [f.name for f in fields(Flaws) if f.type is float and f.name not in _EFFECTS]


def ordinary_flaws(array: Sensor, seed: int = 0) -> Flaws:
    """The errors of a sound board: a simulated one's by default."""
    seed = whole_number("seed", seed, 0, LAST_SEED)
    struct = Struct(array)
    flaws = lib.h2ad_ordinary_flaws(struct.c, seed)
    errors = {name: getattr(flaws, name) for name in _ERRORS}
    bits = flaws.shifter_bits or None
    return Flaws(seed=seed, shifter_bits=bits, adc_bits=flaws.adc_bits, **errors)


def _native_flaws(flaws: Flaws) -> Any:
    native = lib.h2ad_no_flaws()
    for name in dir(native):
        if (value := getattr(flaws, name, None)) is not None:
            setattr(native, name, value)
    return native


def _digital(flaws: Flaws, array: Sensor) -> Flaws:
    """A board has an ADC, and shifters with codes, where `Flaws` may have ideal ones."""
    if flaws.redraw:
        raise ValueError("a board is one piece of hardware, so its flaws cannot be redrawn")
    if effects := [name for name in _EFFECTS if getattr(flaws, name)]:
        raise ValueError(f"a simulated board has no {effects[0]}: only simulate() models that")
    shifters = array.antennas > array.channels or array.phases_rad is not None
    bits = flaws.shifter_bits or (lib.H2AD_MAX_SHIFTER_BITS if shifters else None)
    if flaws.stuck_shifter is not None and bits is None:
        raise ValueError("this board has no phase shifters, so none can be stuck")
    return replace(flaws, adc_bits=flaws.adc_bits or 16, shifter_bits=bits)


class _Firmware:
    """The C port, and the memory that it points to."""

    def __init__(self, config: Any, array: Sensor, bits: int | None) -> None:
        board, self._struct = config.board, Struct(array)
        self._keep, board.array = self._struct.keep, self._struct.c[0]
        board.serial_number = self._keep(bytearray(f"SIM-{config.simulation.seed}\0".encode()))
        board.build = self._keep(bytearray(f"pyh2ad {__version__}\0".encode()))
        board.samples = self._keep(np.empty((array.channels, _MAX_SNAPSHOTS, 2), np.int16))
        board.max_snapshots = _MAX_SNAPSHOTS
        if array.calibration is not None:
            gains = np.array(array.calibration.gains)
            board.array.calibration_re = self._keep(gains.real.copy())
            board.array.calibration_im = self._keep(gains.imag.copy())
        if array.phases_rad is not None and bits:
            board.codes = self._keep(nearest_codes(array.phases_rad, bits))
            most = lib.h2ad_board_most_looks(array.antennas)
            board.looks = whole_number("a board's looks", array.looks, 1, most)
        reason = lib.h2ad_simulation_refusal(
            ffi.addressof(board.array), ffi.addressof(config.simulation)
        )
        if reason:
            raise ValueError(ffi.string(reason).decode())
        port = ffi.new("h2ad_posix_port **")
        memory = self._keep(np.empty(_MEMORY_BYTES, np.uint8))
        if error := lib.h2ad_posix_init(config, memory, _MEMORY_BYTES, port):
            raise ValueError(ffi.string(lib.h2ad_error_message(error)).decode())
        self._port = port[0]

    def serve(self, line: int, stop: int) -> int:
        os.set_blocking(line, False)
        return int(lib.h2ad_posix_serve(self._port, line, stop))

    def serve_terminal(self, master: int, stop: int, held: ExitStack) -> None:
        with held:
            self.serve(master, stop)

    def serve_socket(self, listener: socket.socket, stop: int, held: ExitStack) -> None:
        with held:
            while stop not in select.select([listener.fileno(), stop], [], [])[0]:
                with suppress(ConnectionError), listener.accept()[0] as connection:
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    if self.serve(connection.fileno(), stop) != lib.H2AD_HUNG_UP:
                        return


def _open_terminal(held: ExitStack) -> tuple[int, str] | None:
    try:
        import tty

        master, slave = os.openpty()
    except (ImportError, OSError):
        return None
    held.callback(os.close, master)
    # With no slave open, the master would hang up between one host and the next.
    held.callback(os.close, slave)
    tty.setraw(slave)
    return master, os.ttyname(slave)


def _terminal_speed(baud: int | None) -> int:
    """0, which is never compared, for a rate that termios has no name for."""
    with suppress(ImportError):
        import termios

        return int(getattr(termios, f"B{baud}", 0))
    return 0


def _halt(stop: int, thread: threading.Thread, owner: int) -> None:
    if os.getpid() != owner:
        return
    # A byte, and not just the close: a forked child may hold the pipe open too.
    with suppress(BrokenPipeError):
        os.write(stop, b"\0")
    os.close(stop)
    if thread is not threading.current_thread():
        thread.join()


class SimulatedBoard:
    """The firmware with a simulated front end, serving `port` until it is closed.

    It runs in a thread of this process, and so cannot outlive it.

    Args:
        array: By default the paper's. Its phases and calibration are those of power-on.
        sources: By default one of 10 dB, at 41° (and 20° of elevation).
        seed: Of the signals, the noise, the line's errors and the default flaws.
        flaws: By default `ordinary_flaws(array, seed)`.
        faults: As `pyh2ad-board --fault` takes them.
        baud: Pace the line, and garble it for a host at another rate.
        buffer_bytes: What it tells a host that its UART holds; by default 2,048 if paced.
        frequency: What the board reports, in hertz.
        test_tone: Whether it has one.
        second_tone: Whether that has a second frequency.
        fixed_scene: As on a real bench, the host cannot change the scene.
        calibrated: It starts with its channels' true gains as its calibration.
        use_socket: Serve a loopback socket even where there are pseudo-terminals.
        link: Keep a symbolic link of this name to the pseudo-terminal, as udev does for a device.
    """

    port: str

    def __init__(
        self,
        array: Sensor = PAPER_ARRAY,
        sources: Sequence[Source] | None = None,
        *,
        seed: int = 0,
        flaws: Flaws | None = None,
        faults: Iterable[str] = (),
        baud: int | None = None,
        buffer_bytes: int | None = None,
        frequency: float | None = None,
        test_tone: bool = True,
        second_tone: bool = True,
        fixed_scene: bool = False,
        calibrated: bool = True,
        use_socket: bool = False,
        link: str | os.PathLike[str] | None = None,
    ) -> None:
        ordinary = ordinary_flaws(array, seed)
        if array.calibration is not None:
            array = array.with_calibration(array.calibration.gains_for("a board"))
        flaws, radio_faults, line_faults = with_faults(flaws or ordinary, faults)
        self.array, self.flaws = array, _digital(flaws, array)
        if radio_faults.get("skew", (0,))[0] >= array.channels:
            raise ValueError("the skewed channel is not one of the array's, which count from 0")
        if "reversed_shifters" in radio_faults and self.flaws.shifter_bits is None:
            raise ValueError("this board has no phase shifters, so none can be reversed")
        self.scene = Scene(array, [default_source(array)] if sources is None else sources)
        """The scene of power-on."""
        if frequency is None and array.calibration is not None:
            frequency = array.calibration.frequency
        frequency = None if frequency is None else positive_number("frequency", frequency)
        if array.calibration is not None:
            array.calibration.check_frequency(frequency)
        simulation = {
            "flaws": _native_flaws(self.flaws),
            "seed": seed,
            "scene": self.scene._native[0],
            "scene_fixed": fixed_scene,
            "test_tone": test_tone,
            "one_tone": not second_tone,
            "calibrated": calibrated and "uncalibrated" not in radio_faults,
        }
        if buffer_bytes is None:
            buffer_bytes = _UNPACED_BUFFER_BYTES if baud is None else _UART_BUFFER_BYTES
        config = {
            "board": {
                "isa": isa.code(),
                "frequency": frequency or 0,
                "system": {"buffer_bytes": whole_number("buffer_bytes", buffer_bytes, 0, 1 << 30)},
            },
            "simulation": simulation,
            "faults": line_faults,
            "radio_faults": radio_faults,
            "baud": 0 if baud is None else whole_number("baud", baud),
            "speed": _terminal_speed(baud),
        }
        native = ffi.new("h2ad_posix_config *", config)
        self._firmware = _Firmware(native, array, self.flaws.shifter_bits)
        self._use_socket, self._socket_number = use_socket, 0
        self._link = None if link is None else Path(link).absolute()
        self._serve()

    def unplug(self) -> None:
        """Take the port away. The board keeps its state."""
        self._halt()

    def plug(self) -> None:
        """Bring the port back. Only a socket or a `link` is sure to keep its name."""
        self.unplug()
        self._serve()

    def wait(self) -> None:
        """Block until the port is gone."""
        # In slices, as a signal that lands on the board's thread does not wake this one.
        while not self._gone.wait(0.2):
            pass

    close = unplug

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _serve(self) -> None:
        self._gone = threading.Event()
        with ExitStack() as held:
            held.callback(self._gone.set)
            terminal = None if self._use_socket else _open_terminal(held)
            line: int | socket.socket
            if terminal is None:
                line = held.enter_context(socket.create_server(("127.0.0.1", self._socket_number)))
                self._socket_number = line.getsockname()[1]
                self.port = f"socket://127.0.0.1:{self._socket_number}"
            else:
                line, self.port = terminal
            if self._link is not None:
                if terminal is None:
                    raise ValueError("a link needs a pseudo-terminal, and this board has a socket")
                self._link.symlink_to(self.port)
                held.callback(self._link.unlink, missing_ok=True)
                self.port = str(self._link)
            stopped, stop = os.pipe()
            held.callback(os.close, stopped)
            serve = self._firmware.serve_terminal if terminal else self._firmware.serve_socket
            thread = threading.Thread(
                target=serve, args=(line, stopped, held.pop_all()), name="pyh2ad-board", daemon=True
            )
        thread.start()
        self._halt = weakref.finalize(self, _halt, stop, thread, os.getpid())


def default_source(array: Sensor) -> Source:
    struct = Struct(array)
    simulation = lib.h2ad_default_simulation(struct.c, 0)
    source = simulation.scene.sources[0]
    direction = source.direction.angle, source.direction.elevation
    return Source(direction if array.direction_shape else direction[0], source.snr_db)


@contextmanager
def simulated_board(
    array: Sensor = PAPER_ARRAY,
    sources: Sequence[Source] | None = None,
    *,
    baud: int | None = None,
    timeout: float = DEFAULT_TIMEOUT_S,
    log: TextIO | None = None,
    **options: Any,
) -> Iterator[Board]:
    """A `Board` connected to a new `SimulatedBoard`, which takes the other options."""
    with (
        SimulatedBoard(array, sources, baud=baud, **options) as simulated,
        Board(simulated.port, baud or DEFAULT_BAUD, timeout=timeout, log=log) as board,
    ):
        yield board

"""A serial port, with failures that name their likely cause."""

import errno
import os
from contextlib import suppress
from select import select
from time import monotonic

import serial
from serial.urlhandler import protocol_socket

from pyh2ad.board.errors import LinkError

# pyserial lets termios.error through, which is no OSError.
if os.name == "posix":
    import termios

    _PORT_ERRORS: tuple[type[Exception], ...] = (OSError, termios.error)
else:
    _PORT_ERRORS = (OSError,)
_OPEN_ERRORS: tuple[type[Exception], ...] = (*_PORT_ERRORS, ValueError)

_POLL_S = 0.02
_BULK_BYTES = 65536
_EAGER_S = 0.001
_BUSY = "it is busy: close the other program that has it open, such as a terminal or ModemManager"
_CLOSE_IT = "close any terminal or logger that has it open, or stop ModemManager"
_FORBIDDEN = "permission denied: join the group that owns it, usually dialout, and log in again"
_CAUSES: dict[int | None, str] = {
    errno.EBUSY: _BUSY,
    errno.EAGAIN: _BUSY,
    errno.EACCES: _FORBIDDEN,
    errno.EPERM: _FORBIDDEN,
    errno.ENOTTY: "it is not a serial port",
    errno.EISDIR: "it is a folder, not a serial port",
    errno.ECONNREFUSED: "nothing is listening there: is the board's server running?",
}


def _why_not_open(error: BaseException) -> str:
    # pyserial often keeps the system's error number only in the exception that it replaced.
    number = next(iter((error.__context__ or error).args), None)
    if number == errno.ENOENT:
        from serial.tools.list_ports import comports

        others = ", ".join(sorted(port.device for port in comports())[:8]) or "none"
        return f"there is no such port: is the board plugged in? Serial ports here: {others}"
    return _CAUSES.get(number if isinstance(number, int) else None, str(error))


def _open_quietly(port: serial.Serial) -> None:
    """pyserial sets DTR and RTS on opening, and a POSIX terminal drops them on closing."""
    port.dtr = port.rts = False  # Windows must be given some state
    vars(port).update(_update_dtr_state=lambda: None, _update_rts_state=lambda: None)
    port.open()
    if os.name == "posix" and isinstance(port, serial.Serial):
        modes = termios.tcgetattr(port.fileno())
        modes[2] &= ~termios.HUPCL
        termios.tcsetattr(port.fileno(), termios.TCSANOW, modes)


class Port:
    def __init__(
        self, name: str, baud: int, write_timeout_s: float, leave_dtr_rts: bool = False
    ) -> None:
        self.name = name
        try:
            self._serial = serial.serial_for_url(name, baud, do_not_open=True, timeout=_POLL_S)
            if not name.startswith("rfc2217://"):  # which supports neither
                self._serial.write_timeout = write_timeout_s
                self._serial.exclusive = True
            if leave_dtr_rts:
                _open_quietly(self._serial)
            else:
                self._serial.open()
        except _OPEN_ERRORS as error:
            raise LinkError(f"cannot open {name}: {_why_not_open(error)}") from error
        # pyserial's calls take as long as a fast board's answer, so they serve only the rest.
        plain = type(self._serial) in (serial.Serial, protocol_socket.Serial)
        self._descriptor = self._serial.fileno() if plain and os.name == "posix" else None

    def write(self, data: bytes) -> None:
        try:
            rest, until = memoryview(data), monotonic() + _EAGER_S
            # A pseudo-terminal takes 8 KB at a time, and has room again sooner than a sleep ends.
            while rest and self._descriptor is not None and monotonic() < until:
                try:
                    rest = rest[os.write(self._descriptor, rest) :]
                except BlockingIOError:
                    os.sched_yield()
            if rest:
                self._serial.write(rest)
        except serial.SerialTimeoutException as error:
            raise LinkError(f"{self.name} takes no bytes: has the board hung?") from error
        except _PORT_ERRORS as error:
            raise self._gone() from error

    def read(self) -> bytes:
        """What has arrived, or else what arrives within 20 ms."""
        try:
            if self._descriptor is None:
                first = self._serial.read(1)
                return first and first + self._serial.read(self._serial.in_waiting)
            if not select([self._descriptor], [], [], _POLL_S)[0]:
                return b""
            if data := os.read(self._descriptor, _BULK_BYTES):
                return data
            raise OSError("the port was ready, but had nothing")
        except _PORT_ERRORS as error:
            if self._is_present():
                raise LinkError(f"another program is reading {self.name}: {_CLOSE_IT}") from error
            raise self._gone() from error

    def close(self) -> None:
        with suppress(*_PORT_ERRORS):
            self._serial.close()

    def _is_present(self) -> bool:
        """A read comes back empty if another reader was quicker, and also if the device is gone.
        Only in the first case does it still answer other calls."""
        with suppress(*_PORT_ERRORS):
            return isinstance(self._serial, serial.Serial) and self._serial.in_waiting >= 0
        return False

    def _gone(self) -> LinkError:
        return LinkError(f"{self.name} went away: the board was unplugged or lost its power")

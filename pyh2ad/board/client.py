"""The host's view of a board."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self, TextIO

import numpy as np
from numpy.typing import ArrayLike

from pyh2ad._abi import lib
from pyh2ad.base.checks import (
    Complexes,
    Reals,
    flag,
    positive_number,
    real_number,
    unmasked,
    whole_number,
)
from pyh2ad.base.options import checked_options
from pyh2ad.board.codec import MAX_PIECE, piece_bytes
from pyh2ad.board.errors import BoardError, LinkError
from pyh2ad.board.link import DEFAULT_BAUD, DEFAULT_TIMEOUT_S, Link, LinkCounters
from pyh2ad.board.records import Block, Description, nearest_codes
from pyh2ad.board.scene import Scene, Source
from pyh2ad.board.session import Session
from pyh2ad.board.stream import Stream
from pyh2ad.sensors.gains import Calibration
from pyh2ad.sensors.sensor import Sensor

_DEFAULT_SNAPSHOTS = 200


class Board:
    """A board on a serial port. If it resets, its settings are sent again and the call goes on.

    A dead link raises `LinkError`, an `OSError`; a request that the board refuses raises
    `BoardError`, a `ValueError`. One thread at a time may use it.

    Args:
        port: A device path, or a pyserial URL such as `socket://host:port`.
        timeout: Seconds that the board may take to answer, beyond the bytes' time at `baud`.
        log: A text file that gets every byte sent and received.
        leave_dtr_rts: Do not touch those lines, which reset some boards.
    """

    def __init__(
        self,
        port: str | os.PathLike[str],
        baud: int = DEFAULT_BAUD,
        *,
        timeout: float = DEFAULT_TIMEOUT_S,
        log: TextIO | None = None,
        leave_dtr_rts: bool = False,
    ) -> None:
        self.port, self.baud = os.fspath(port), whole_number("baud", baud)
        self._link = Link(
            self.port, self.baud, positive_number("timeout", timeout), log, leave_dtr_rts
        )
        self._stream: Stream | None = None
        self._link.open()
        try:
            self._session = Session(self._link)
        except BaseException:
            self._link.close()
            raise

    @property
    def info(self) -> Description:
        return self._session.description

    @property
    def array(self) -> Sensor:
        """With the phases really set, and the calibration loaded."""
        return self._session.settings.array

    @property
    def gain_db(self) -> float:
        return self._session.settings.gain_db

    @property
    def link(self) -> LinkCounters:
        return self._link.counters

    def set_phases(self, phases_rad: ArrayLike | None) -> None:
        """Set each antenna's shifter to its nearest code; None is zeros. A row of phases for each
        look makes a schedule, through which the board then steps in every block."""
        shape = self._session.settings.codes.shape[-1:]
        if not self.info.shifter_bits:
            if phases_rad is None:
                return
            raise ValueError("this board has no phase shifters")
        phases = np.zeros(shape) if phases_rad is None else phases_rad
        codes = nearest_codes(phases, self.info.shifter_bits)
        if codes.shape[-1:] != shape or codes.ndim > 2:
            raise ValueError(
                f"phases_rad must be flat, with one phase for each of the {shape[0]} antennas, "
                f"or such a row for each look, not shape {codes.shape}"
            )
        if codes.ndim == 2:
            whole_number("this board's number of looks", len(codes), 1, self.info.max_looks)
            codes = codes[0] if len(codes) == 1 else codes
        self._session.run(lambda: self._session.set_codes(codes))

    def set_gain(self, gain_db: float) -> float:
        """Returns the gain really set."""
        wanted = real_number("gain_db", gain_db, *self.info.gain_range_db or ())
        self._session.run(lambda: self._session.set_gain(wanted))
        return self.gain_db

    def set_test_tone(self, on: bool, channel: int | None = None) -> None:
        """Feed the test tone to all antennas, or to those of one channel."""
        tone = lib.H2AD_TONE_ALL if on else lib.H2AD_TONE_OFF
        if on and channel is not None:
            tone = whole_number("channel", channel, 0, self.info.array.channels - 1)
        self._session.run(lambda: self._session.set_tone(tone))

    def tune_test_tone(self, second: bool) -> None:
        """Move the test tone to its second frequency, or back."""
        wanted = flag("second", second)
        self._session.run(lambda: self._session.tune_tone(wanted))

    def load_calibration(self, calibration: Calibration | None) -> None:
        """It stays on the board until its next reset; None removes it. A board keeps only the
        gains, and measures the array's error from each block."""
        self.info.array.with_calibration(calibration)
        if calibration is not None:
            calibration = calibration.gains_for("a board")
            calibration.check_frequency(self.info.frequency)
        self._session.run(lambda: self._session.set_calibration(calibration))

    def store_calibration(self) -> None:
        """Have the board keep the loaded calibration, or that it has none, through power-off."""
        self._session.run(lambda: self._link.request(lib.H2AD_STORE_CALIBRATION))

    def read_calibration(self) -> Calibration | None:
        return self._session.run(self._session.read_calibration)

    def set_scene(self, sources: Sequence[Source]) -> Scene:
        """On a simulated board, play these from the next block on."""
        scene = Scene(self.info.array, sources)
        self._session.run(lambda: self._session.set_scene(scene))
        return scene

    def restore_scene(self) -> None:
        """On a simulated board, play the scene of power-on again."""
        self._session.run(lambda: self._session.set_scene(None))

    def capture(self, snapshots: int | None = None) -> Block:
        """A block with `samples`: int16 (channels, snapshots, 2), or that for each look of a
        schedule. By default 200 snapshots."""
        return self._measure(lib.H2AD_CAPTURE, None, snapshots, with_samples=True)

    def covariance(self, x: ArrayLike | None = None, *, snapshots: int | None = None) -> Block:
        """A block with `covariance`, of a new capture or of the int16 samples `x`."""
        return self._measure(lib.H2AD_COVARIANCE, x, snapshots)

    def estimate(
        self,
        x: ArrayLike | None = None,
        *,
        snapshots: int | None = None,
        samples: bool = False,
        **options: Any,
    ) -> Block:
        """A block with the board's `result`, from a new capture or from the int16 samples `x`.

        `samples` fetches those too. The options are `Estimator`'s `method`, `sources`, `smoothing`,
        `noise_bandwidth`, `keep_dc`, `power_spread_db` and `view`.
        """
        choice = self._estimator(**options)
        return self._measure(lib.H2AD_ESTIMATE, x, snapshots, samples, choice)

    def correlate(
        self, references: Sequence[int], snapshots: int | None = None
    ) -> tuple[Reals, Complexes]:
        """From a new capture, each channel's mean power and its mean product with the conjugate of
        a reference. `references` names one channel in each of `info.apertures`."""
        apertures = self.info.apertures
        if len(references) != len(apertures):
            raise ValueError(f"give one reference channel for each of {len(apertures)} apertures")
        within = [
            whole_number("a reference", channel, span.start, span.stop - 1) - span.start
            for channel, span in zip(references, apertures, strict=True)
        ]
        count = self._snapshots(snapshots)
        request = {"snapshots": count, "reference_count": len(within), "references": within}

        def work() -> bytes:
            self._session.acquire(lib.H2AD_COVARIANCE, request)
            return self._session.read(lib.H2AD_REGION_COVARIANCE)

        means = np.frombuffer(self._session.run(work), "<f8").reshape(-1, 3) / count
        return means[:, 0], means[:, 1] + 1j * means[:, 2]

    def stream(
        self,
        snapshots: int | None = None,
        *,
        period: float = 0.0,
        samples: bool = False,
        estimate: bool = True,
        **options: Any,
    ) -> Stream:
        """Start a block every `period` seconds, or with 0 as fast as the link takes them.

        Phases, gain, calibration and tone may change meanwhile: each block carries its own.
        """
        acquisition = {
            "snapshots": self._snapshots(snapshots),
            "period_us": round(1e6 * real_number("period", period, 0, 3600)),
            "send_result": bool(estimate),
            "send_samples": bool(samples),
        }
        choice = self._estimator(**options) if estimate else None
        self._stop_stream()
        self._stream = Stream(self._session, acquisition, choice)
        return self._stream

    def counters(self) -> dict[str, int]:
        """The board's own counts since its power-on."""
        reply = self._session.run(lambda: self._link.request(lib.H2AD_COUNTERS))
        return {name: getattr(reply.counters, name) for name in dir(reply.counters)}

    def echo(self, data: bytes) -> bytes:
        if len(data) > MAX_PIECE:
            raise ValueError(f"an echo is at most {MAX_PIECE} bytes")
        piece = {"length": len(data), "bytes": bytes(data)}
        return piece_bytes(
            self._session.run(lambda: self._link.request(lib.H2AD_ECHO, piece=piece))
        )

    def reconnect(self) -> None:
        """Open the port again and restore the settings. An open stream then goes on."""
        self._link.open()
        self._session.forget()
        self._session.run(lambda: None)

    def close(self) -> None:
        try:
            self._stop_stream()
            if self._session.tone != lib.H2AD_TONE_OFF:
                with suppress(LinkError, BoardError):
                    self.set_test_tone(False)
        finally:
            self._link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Board on {self.port}: {self.info.name}>"

    def _stop_stream(self) -> None:
        if self._stream is not None:
            self._stream.close()
            self._stream = None

    def _snapshots(self, snapshots: int | None) -> int:
        most = self.info.max_snapshots // self._session.settings.looks
        if snapshots is None:
            return min(_DEFAULT_SNAPSHOTS, most)
        return whole_number("snapshots", snapshots, most=most)

    def _injected(self, x: ArrayLike, snapshots: int | None) -> bytes:
        block, rows = unmasked("samples", x), self._session.settings.rows
        if block.dtype.kind != "i" or block.itemsize != 2:
            raise TypeError(f"a board takes int16 samples, not {block.dtype}")
        if block.shape[:-2] != rows or block.shape[-1] != 2:
            sizes = ", ".join(map(str, rows))
            raise ValueError(f"a block is ({sizes}, snapshots, 2), not {block.shape}")
        if snapshots not in (None, self._snapshots(block.shape[-2])):
            raise ValueError(f"snapshots is {snapshots}, but the block has {block.shape[-2]}")
        return block.astype("<i2", copy=False).tobytes()

    def _estimator(self, method: str | None = None, **given: Any) -> dict[str, Any]:
        method = self.info.methods[0] if method is None else method
        if method not in self.info.methods:
            known = ", ".join(self.info.methods)
            raise ValueError(f"unknown method {method!r}: this board has {known}")
        options = checked_options(**given)
        whole_number("sources", options["sources"], 0, 255)
        if options["power_spread_db"] is None:
            options["power_spread_db"] = -1.0
        if (view := options.pop("view")) is not None:
            options |= {"view_known": True, "view_azimuth": view[0], "view_elevation": view[1]}
        return {"method": method.encode(), "options": options}

    def _measure(
        self,
        command: int,
        x: ArrayLike | None,
        snapshots: int | None,
        with_samples: bool = False,
        estimator: dict[str, Any] | None = None,
    ) -> Block:
        session = self._session
        injected = None if x is None else self._injected(x, snapshots)
        request = {"snapshots": self._snapshots(snapshots) if injected is None else 0}

        def work() -> Block:
            if estimator is not None:
                session.set_estimator(estimator)
            reply = session.acquire(command, request, injected)
            block = Block.read(reply.report, session.settings)
            if with_samples:
                block.samples = session.settings.unpack_samples(
                    session.read(lib.H2AD_REGION_SAMPLES)
                )
            if command == lib.H2AD_COVARIANCE:
                packed = session.read(lib.H2AD_REGION_COVARIANCE)
                block.covariance = self.info.unpack_covariance(packed)
            return block

        return session.run(work)

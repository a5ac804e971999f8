"""What a board says of itself and of each block."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyh2ad._abi import ffi, lib
from pyh2ad._core import Result
from pyh2ad.base.checks import Complexes, Reals, real_array
from pyh2ad.board.arrays import from_description
from pyh2ad.board.codec import PROTOCOL_VERSION, printable, text
from pyh2ad.sensors.gains import Calibration
from pyh2ad.sensors.sensor import Sensor

Codes = NDArray[np.uint8]
Samples = NDArray[np.int16]


def nearest_codes(phases_rad: ArrayLike, bits: int) -> Codes:
    steps = np.rint(real_array("phases_rad", phases_rad) * (2**bits / (2 * np.pi)))
    return np.asarray(steps % 2**bits, dtype=np.uint8)


@dataclass(frozen=True)
class Description:
    """A board's answer to hello."""

    name: str
    protocol_version: int
    arithmetic_revision: int
    array: Sensor
    """With zero phases and no calibration."""
    shifter_bits: int
    """0 without shifters."""
    full_scale: int
    """The ADC's largest sample."""
    max_snapshots: int
    gain_range_db: tuple[float, float] | None
    """None if the gain is fixed."""
    sample_rate: float | None
    frequency: float | None
    methods: tuple[str, ...]
    has_test_tone: bool
    routes_test_tone: bool
    has_scene: bool
    serial_number: str | None
    build: str | None
    max_looks: int
    """Of a schedule. Its looks share `max_snapshots`."""
    estimates_schedules: bool
    tone_frequency: float | None
    """The test tone's, in cycles a snapshot."""
    has_second_tone: bool
    stores_calibration: bool

    @classmethod
    def read(cls, hello: Any, region: Callable[[int], bytes]) -> Self:
        """`region` fetches one of the board's."""
        can = hello.capabilities
        gains = hello.min_gain_db, hello.max_gain_db
        return cls(
            name=text(hello.name),
            protocol_version=PROTOCOL_VERSION,
            arithmetic_revision=hello.arithmetic_revision,
            array=from_description(hello, region),
            shifter_bits=hello.shifter_bits,
            full_scale=hello.full_scale,
            max_snapshots=hello.max_snapshots,
            gain_range_db=gains if can & lib.H2AD_CAN_SET_GAIN else None,
            sample_rate=hello.sample_rate or None,
            frequency=hello.frequency or None,
            methods=tuple(text(hello.methods).split()),
            has_test_tone=bool(can & lib.H2AD_CAN_TEST_TONE),
            routes_test_tone=bool(can & lib.H2AD_CAN_ROUTE_TONE),
            has_scene=bool(can & lib.H2AD_CAN_SET_SCENE),
            serial_number=printable(region(lib.H2AD_REGION_SERIAL_NUMBER)) or None,
            build=printable(region(lib.H2AD_REGION_BUILD)) or None,
            max_looks=hello.max_looks,
            estimates_schedules=bool(can & lib.H2AD_CAN_ESTIMATE_SCHEDULES),
            tone_frequency=hello.tone_frequency or None,
            has_second_tone=bool(can & lib.H2AD_CAN_TUNE_TONE),
            stores_calibration=bool(can & lib.H2AD_CAN_STORE_CALIBRATION),
        )

    @property
    def apertures(self) -> tuple[slice, ...]:
        """Its array's runs of channels that share a phase reference."""
        return self.array.apertures

    def phases_of(self, codes: NDArray[Any]) -> Reals:
        """The radians of its shifters' codes."""
        return np.asarray(2 * np.pi / 2**self.shifter_bits * codes)

    def unpack_covariance(self, data: bytes) -> Complexes:
        """Each aperture's square has real parts from the diagonal up, and imaginary ones below."""
        packed = np.frombuffer(data, "<f8")
        matrix = np.zeros((self.array.channels,) * 2, np.complex128)
        for channels in self.apertures:
            size = channels.stop - channels.start
            square, packed = packed[: size * size].reshape(size, size), packed[size * size :]
            block, below = matrix[channels, channels], np.tri(size, k=-1, dtype=bool)
            lower = np.where(below, square, 0)
            block.real, block.imag = np.where(below, square.T, square), lower - lower.T
        return matrix


@dataclass(frozen=True, eq=False)
class Settings:
    description: Description
    codes: Codes
    """(antennas,), or for a schedule (looks, antennas)."""
    gain_db: float
    calibration: Calibration | None

    @cached_property
    def array(self) -> Sensor:
        changes: dict[str, Any] = {"calibration": self.calibration}
        if self.codes.any() or self.codes.ndim == 2:
            changes["phases_rad"] = self.description.phases_of(self.codes)
        return self.description.array.replace(**changes)

    @property
    def looks(self) -> int:
        return len(np.atleast_2d(self.codes))

    @property
    def rows(self) -> tuple[int, ...]:
        """A block's axes ahead of its snapshots."""
        return (*self.codes.shape[:-1], self.description.array.channels)

    def unpack_samples(self, data: bytes | bytearray) -> Samples:
        return np.frombuffer(bytearray(data), "<i2").reshape(*self.rows, -1, 2)


def pack_calibration(calibration: Calibration | None) -> bytes:
    if calibration is None:
        return b""
    gains = np.array(calibration.gains)
    return np.array([calibration.frequency or 0.0, *gains.real, *gains.imag], "<f8").tobytes()


def unpack_calibration(data: bytes) -> Calibration | None:
    if not data:
        return None
    values = np.frombuffer(data, "<f8")
    real, imaginary = values[1:].reshape(2, -1)
    return Calibration(real + 1j * imaginary, float(values[0]) or None)


@dataclass(eq=False)
class Block:
    """One block of a board, and what was asked of it. The rest is None."""

    index: int | None
    """Counts the board's blocks from its power-on; None for samples sent to it."""
    snapshots: int
    clipped: float
    capture_s: float
    """By the board's clock, as are the next two."""
    plan_s: float
    compute_s: float
    settings: Settings
    result: Result | None = None
    samples: Samples | None = None
    covariance: Complexes | None = None
    """Unnormalised sums, (channels, channels), with zeros between apertures."""
    dropped: int = 0
    """In a stream, how many blocks were lost just before this one."""

    @property
    def array(self) -> Sensor:
        """With the phases and the calibration of this block."""
        return self.settings.array

    @property
    def gain_db(self) -> float:
        return self.settings.gain_db

    @classmethod
    def read(cls, report: Any, settings: Settings) -> Self:
        block = cls(
            None if report.block == 0xFFFFFFFF else report.block,
            report.snapshots,
            report.clipped,
            report.capture_ns / 1e9,
            report.plan_ns / 1e9,
            report.compute_ns / 1e9,
            settings,
        )
        if report.has_result:
            data = ffi.buffer(ffi.addressof(report.result))[:]
            block.result = Result.from_struct(settings.description.array._native, data)
        return block

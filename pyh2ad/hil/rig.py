"""A board on its bench: the stimulus, and what earlier checks learned for later ones."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyh2ad.base.checks import Complexes, Reals, real_number
from pyh2ad.base.tables import naming
from pyh2ad.board import Board, Source
from pyh2ad.board.records import Samples
from pyh2ad.hil.bench import Bench, Stimulus
from pyh2ad.hil.outcome import CannotRun
from pyh2ad.sensors.codes import steered_code
from pyh2ad.sensors.gains import Calibration
from pyh2ad.sensors.polarization import PAPER_POLARIZATION
from pyh2ad.sensors.sensor import Sensor

T = TypeVar("T")

# Gaussian peaks pass full scale less than once in a million samples at -12 dBFS.
_LOUDEST_DBFS, _AIM_DBFS, _QUIETEST_DBFS = -12.0, -15.0, -35.0
# Samples are slow to fetch, so a large array gives fewer snapshots, in as many blocks.
_FETCHED_SAMPLES, _BLOCKS, _SNAPSHOTS = 8192, 8, (24, 256)


def complex_samples(x: Samples) -> Complexes:
    return np.asarray(x @ np.array([1, 1j]))


def decibels(power: ArrayLike) -> Reals:
    return np.asarray(10 * np.log10(np.maximum(power, 1e-12)))


def upper_median(values: Reals) -> float:
    return float(np.quantile(values, 0.5, method="higher"))


def gains_of(array: Sensor) -> Complexes:
    """Those of its calibration, or ones."""
    known = array.calibration
    return np.ones(array.channels, complex) if known is None else np.array(known.gains)


def _channel_of(array: Sensor) -> NDArray[np.int_] | None:
    antennas = array._as_array()
    if (combiner := getattr(antennas, "combiner", None)) is None:
        return np.repeat(np.arange(array.channels), array.antennas_per_channel)
    # Unequal weights would need a null and an aim of their own.
    if combiner.channel_of is None:
        return None
    even = np.allclose(combiner.weights, combiner.weights[combiner.first_antennas()])
    return np.asarray(combiner.channel_of, int) if even else None


class Rig:
    def __init__(
        self, board: Board, bench: Bench, seed: int, progress: Callable[[float], None]
    ) -> None:
        self.board, self.info, self.bench, self.seed = board, board.info, bench, seed
        self.tolerances, self._progress = bench.tolerances, progress
        self.snapshots = min(1024, self.info.max_snapshots)
        self.plays_scene = self.info.has_scene and bench.stimulus is None
        self.stimulus = bench.stimulus or self._default_stimulus()
        self.found_array, self._found_gain_db = board.array, board.gain_db
        self._turned: tuple[float, ...] | None = None
        self._ranged = self._scene_changed = False
        with naming("the bench's stimulus"):
            self._check_stimulus()

        self.calibration: Calibration | None = None
        """As measured, if every channel is sound."""
        self.gains: Complexes | None = None
        self.offset = np.zeros(self.info.array.channels, complex)
        self.calibrating = False
        self.reversed_shifters: str | None = None
        self.channel_of = _channel_of(self.info.array)
        """Each antenna's; None if channels share them."""
        self.unfit: str | None = None
        """Why the stimulus is of no use."""
        self.deaf: set[int] = set()
        self.miswired: set[int] = set()

    @property
    def uses_tone(self) -> bool:
        return self.stimulus is not None and self.stimulus.kind == "test-tone"

    @property
    def direction(self) -> tuple[float, ...]:
        """The emitter's, or that which the test tone seems to come from, if there is one."""
        return (self.stimulus and self.stimulus.angle) or self.info.array.splitter_direction or ()

    @property
    def polarization(self) -> dict[str, Any]:
        """The emitter's, as a keyword for `steering` and `crlb`."""
        given = self.stimulus and self.stimulus.polarization
        return {"polarization": given} if given else {}

    @property
    def placing_deg(self) -> float:
        """How far the stimulus may be from where it is said to be."""
        limits = self.tolerances
        allowed = max(limits.bearing_deg, 0.0 if self.uses_tone else limits.placing_deg)
        return 0.0 if self.plays_scene else allowed

    @property
    def can_null(self) -> bool:
        summed = self.channel_of is not None and min(self.info.array.antennas_per_channel) > 1
        return summed and self.info.shifter_bits > 0

    def places(self) -> NDArray[np.int_]:
        """Each antenna's number within its channel."""
        assert self.channel_of is not None
        order = np.argsort(self.channel_of, kind="stable")
        return np.asarray(
            np.argsort(order) - np.searchsorted(self.channel_of[order], self.channel_of)
        )

    def nulls(self, channels: ArrayLike) -> Reals:
        """Phases to add to the aim, which take each channel that is flagged down by M or more."""
        return np.asarray(np.pi * (self.places() % 2) * np.asarray(channels)[self.channel_of])

    def spread(self, values: ArrayLike) -> NDArray[Any]:
        """One value an aperture, as one a channel."""
        return np.repeat(values, [run.stop - run.start for run in self.info.apertures])

    def within_view(self, directions: Reals) -> Reals:
        spans = np.array(
            [a.span if np.ptp(a.span) < 360 else (-720, 720) for a in self.info.array.axes]
        )
        return np.asarray(np.clip(directions, spans[:, 0], spans[:, 1]))

    def steps(self, items: Iterable[T]) -> Iterator[T]:
        """The items, with the running check's progress shown."""
        listed = list(items)
        for done, item in enumerate(listed):
            self._progress(done / len(listed))
            yield item

    def aim(self) -> Reals:
        """The phases that point every subarray at the stimulus."""
        array = self.info.array
        if self.uses_tone:
            return np.zeros(array.antennas)
        toward = np.reshape(self.direction, array.direction_shape).tolist()
        return steered_code(array, toward, self.info.shifter_bits)

    def response(self, array: Sensor) -> Complexes:
        """What each channel of a perfect board would make of the stimulus."""
        if self.uses_tone:
            return array.splitter_response()
        return array.steering(self.direction, **self.polarization).ravel()

    def stimulate(self, ranged: bool = True) -> None:
        """Turn the stimulus on, point the shifters at it, and set a gain that suits it."""
        if self.stimulus is None:
            raise CannotRun("the board has no test tone: describe an emitter in a --bench file")
        if self.unfit is not None:
            raise CannotRun(self.unfit)
        if self.uses_tone:
            if not self.info.has_test_tone:
                raise CannotRun("the bench names the test tone, but the board has none")
            self.board.set_test_tone(True)
        elif self.plays_scene:
            self.play([Source(self.direction, 20.0, **self.polarization)])
        elif self._turned != self.direction:
            self.turn(self.direction)
        self.board.set_phases(self.aim() if self.info.shifter_bits else None)
        if self.stimulus.gain_db is not None:
            self.board.set_gain(self.stimulus.gain_db)
        elif ranged and not self._ranged:
            self._range()

    def silence(self) -> bool:
        """Turn the stimulus off, and say whether that can be done."""
        if self.info.has_test_tone:
            self.board.set_test_tone(False)
        if self.info.has_scene and (self.plays_scene or self.uses_tone):
            self.play([])
        return self.plays_scene or self.uses_tone

    def play(self, sources: Sequence[Source]) -> None:
        self._scene_changed = True
        self.board.set_scene(sources)

    def turn(self, direction: tuple[float, ...]) -> None:
        self.bench.commands.turn_to(direction)
        self._turned = direction

    def samples(self, blocks: int = _BLOCKS) -> Samples:
        """(blocks, channels, snapshots, 2)"""
        count = np.clip(_FETCHED_SAMPLES // _BLOCKS // self.info.array.channels, *_SNAPSHOTS)
        count = min(count, self.info.max_snapshots)
        return np.array([self.board.capture(int(count)).samples for _ in range(blocks)])

    def powers_with(self, phases: Reals) -> Reals:
        self.board.set_phases(phases)
        return self.powers()

    def powers(self) -> Reals:
        return self.correlate([aperture.start for aperture in self.info.apertures])[0]

    def correlate(self, references: list[int], repeats: int = 1) -> tuple[Reals, Complexes]:
        """`Board.correlate`, averaged over so many long blocks."""
        blocks = [self.board.correlate(references, self.snapshots) for _ in range(repeats)]
        power, product = (np.mean(part, axis=0) for part in zip(*blocks, strict=True))
        return power, product

    def restore(self) -> None:
        """Leave the board as it was found."""
        if self.info.has_test_tone:
            self.board.set_test_tone(False)
        if self._scene_changed:
            self.board.restore_scene()
        if self.info.gain_range_db is not None:
            self.board.set_gain(self._found_gain_db)
        self.board.set_phases(self.found_array.phases_rad)
        self.board.load_calibration(self.found_array.calibration)

    def _default_stimulus(self) -> Stimulus | None:
        array = self.info.array
        if self.info.has_test_tone:
            return Stimulus("test-tone")
        if not self.info.has_scene:
            return None
        if array.polarized:
            return Stimulus("emitter", (50.0, 20.0), array.polarization or PAPER_POLARIZATION)
        if array.splitter_direction is None:
            return Stimulus("emitter", tuple(np.interp(0.56, (0, 1), a.view) for a in array.axes))
        # One turn of phase along the line tells its channels apart best.
        sine = min(0.5, (1 - 1 / array.antennas) / array.size)
        return Stimulus("emitter", (float(np.degrees(np.arcsin(sine))),))

    def _check_stimulus(self) -> None:
        if self.stimulus is None:
            return
        if self.stimulus.kind == "emitter":
            Source(self.direction, **self.polarization)._native(self.info.array)
            self.response(self.info.array)
        if (gain_db := self.stimulus.gain_db) is not None:
            if self.info.gain_range_db is None:
                raise ValueError("it sets gain_db, but this board's gain is fixed")
            real_number("gain_db", gain_db, *self.info.gain_range_db)

    def _range(self) -> None:
        self._ranged = True
        if self.info.gain_range_db is None:
            return
        for _ in range(8):  # a clipped level reads low, so one step may not do
            level = float(decibels(self.powers().max() / self.info.full_scale**2))
            if _QUIETEST_DBFS <= level <= _LOUDEST_DBFS:
                return
            before = self.board.gain_db
            wanted = np.clip(before + _AIM_DBFS - level, *self.info.gain_range_db)
            if self.board.set_gain(float(wanted)) == before:
                return

"""A recording as a stream of blocks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyh2ad.analysis import conditioning
from pyh2ad.analysis.batch import Batch
from pyh2ad.analysis.bearings import BatchEstimator, Bearings
from pyh2ad.analysis.conditioning import Band
from pyh2ad.analysis.joining import apart, joined
from pyh2ad.analysis.staggering import with_shifts
from pyh2ad.array_files import SHAPE_KEYS
from pyh2ad.base.checks import Reals, real_number, whole_number
from pyh2ad.base.samples import Samples, moved
from pyh2ad.estimation.alignment import Alignment
from pyh2ad.estimation.clipping import right_justified_rail
from pyh2ad.estimation.tracking import Tracker
from pyh2ad.recordings.contents import Capture, Contents, Setting, in_blocks, warn_of_spare
from pyh2ad.recordings.receiver import Receiver, receiver
from pyh2ad.sensors.reading import Reading
from pyh2ad.sensors.sensor import Sensor

DEFAULT_SNAPSHOTS = 4096

# Enough to hide a batch's overhead in Python. Samples that must be copied come in fewer.
_BATCH_SAMPLES = 1 << 21
_COPIED_SAMPLES = 1 << 19
_BATCH_BLOCKS = 2048
_PROBE_LENGTH = 256
_IN_WAVELENGTHS = {"spacing", "radius", "positions"}
# Beacons and wildlife tags pulse every second or few. In a second, a source moves about a degree.
_COAST_S, _DRIFT = 5.0, 1.0


@dataclass(frozen=True)
class Tuning:
    """The user's word on frequencies, and what is to be done to the samples."""

    frequency: float | None
    sample_rate: float | None
    offset: float
    bandwidth: float | None
    conjugate: bool
    remove_dc: bool
    looks: int | None = None
    narrowband: bool = False


class _Piece(NamedTuple):
    """Some of one capture's blocks."""

    capture: Capture
    first: int
    blocks: int
    length: int

    @property
    def start(self) -> int:
        return self.capture.start + self.first * self.length

    def continues(self, last: "_Piece") -> bool:
        ours, theirs = self.capture, last.capture
        return (
            (self.start, self.length) == (last.start + last.blocks * last.length, last.length)
            and ours.source is theirs.source
            and _outline(ours) == _outline(theirs)
        )


def _outline(capture: Capture) -> tuple[Any, ...]:
    """What the captures of one batch share. Their phases may differ."""
    sources = capture.truth and capture.truth.angles.shape
    frequency, _, gain_db, geometry = capture.setting
    return frequency, gain_db, geometry, sources, capture.bearing is None, capture.time is None


class Recording:
    """Samples on disk and what is known of them: see `open_recording`."""

    def __init__(
        self,
        contents: Contents,
        stated: Mapping[str, Any],
        channels: Sequence[int] | None,
        tuning: Tuning,
    ) -> None:
        self._contents, self._stated, self._channels = contents, stated, channels
        self._tuning = tuning
        self.format = contents.description
        self.channels = contents.channels
        """In the file."""
        self.snapshots = sum(capture.snapshots for capture in contents.captures)
        """Of a pipe, those that came first."""
        self.piped = contents.arriving is not None
        """Its length is not known, and it can be read only once. `stop()` ends it."""
        self.stop = contents.stop
        self.noise_source = contents.noise_source
        """The samples are of the receiver's own calibration signal."""
        self.sample_rate = tuning.sample_rate or contents.sample_rate
        self.offset, self.bandwidth = tuning.offset, tuning.bandwidth
        self._band_cycles = self._cycles()
        self._stated_receiver = lru_cache(maxsize=1)(self._described)
        self._receiver = lru_cache(maxsize=256)(self._build_receiver)
        self._measure = lru_cache(maxsize=4)(self._measured)
        self._band = lru_cache(maxsize=4)(self._build_band)
        self._check_retuning(contents.captures)
        first = contents.captures[0].setting
        self.array, _, self.line, _ = self._receiver(first)
        """The first capture's array, and its line if the file gives a geometry."""
        self.looks = self._looks()
        """The successive blocks that `estimate` takes for one."""
        self.frequency = self._frequency(first)
        self.alignment = Alignment.split(self._stated_receiver(first).array)[1]
        """A calibration's delays and passband, which `array` no longer has. Whole samples are
        undone as they are read."""
        self.reading = self._reading(self._receiver(first))
        if self.alignment is not None:
            channels = self.reading.channels or ()
            self._contents = with_shifts(contents, channels, self.alignment.shifts)

    def _looks(self) -> int:
        given = self._tuning.looks
        if self.array.schedule is None:
            return given or self._contents.looks or 1
        if given not in (None, self.array.looks):
            raise ValueError(f"the array has a schedule of {self.array.looks} looks, not {given}")
        return self.array.looks

    @cached_property
    def _look_length(self) -> int | None:
        """Where nothing says how long a look is, the captures do."""
        lengths = [capture.snapshots for capture in self._contents.captures]
        return min(lengths) if self.looks > 1 and len(lengths) > 1 and not self.piped else None

    def _check_retuning(self, captures: Iterable[Capture]) -> None:
        tuned = {self._frequency(capture.setting) for capture in captures}
        known = sorted(filter(None, tuned))
        # A change of 0.1% moves a bearing by 0.1° at 60°.
        if not known or known[-1] <= 1.001 * known[0]:
            return
        for key in self._stated.keys() & _IN_WAVELENGTHS:
            raise ValueError(
                f"it is tuned from {known[0] / 1e6:.10g} to {known[-1] / 1e6:.10g} MHz, so no one "
                f"size in wavelengths holds: give --{key}-m"
            )

    def _cycles(self) -> tuple[float, float] | None:
        offset, bandwidth, rate = self._tuning.offset, self._tuning.bandwidth, self.sample_rate
        if bandwidth is None:
            if offset:
                raise ValueError("--offset needs --bandwidth")
            return None
        if rate is None:
            raise ValueError("--bandwidth needs the sample rate: give --sample-rate")
        if abs(offset) + bandwidth / 2 > rate / 2 * (1 + 1e-9):
            raise ValueError(
                f"the band from {offset - bandwidth / 2:g} to {offset + bandwidth / 2:g} Hz is not "
                f"within the ±{rate / 2:g} Hz recorded: --offset counts from the centre frequency"
            )
        return offset / rate, bandwidth / rate

    def _frequency(self, setting: Setting) -> float | None:
        return self._tuning.frequency or setting.frequency

    def _reading(self, built: Receiver) -> Reading:
        channels, band = tuple(built.channels or range(self.channels)), None
        if self._band_cycles is not None:
            centre, width = self._band_cycles
            band = max(centre - width / 2, -0.5), min(centre + width / 2, 0.5)
        return Reading(channels, self._tuning.conjugate, band, band is not None)

    def _described(self, setting: Setting) -> Receiver:
        centre = self._frequency(setting)
        transmitter = None if centre is None else centre + self._tuning.offset
        built = receiver(self._contents, setting, self._stated, self._channels, transmitter)
        if centre and transmitter and self._sized_at_centre(built.array, centre):
            built = built._replace(array=built.array.scaled(abs(transmitter) / centre))
        if built.array.calibration is not None:
            built.array.calibration.check_recording(self._reading(built), centre, self.sample_rate)
        return built

    def _sized_at_centre(self, array: Sensor, centre: float) -> bool:
        """Whether the file's own size in wavelengths is not the size at `offset`."""
        own = self._contents.array or {}
        return (
            bool(self.offset and own.keys() & _IN_WAVELENGTHS and not self._contents.narrowband)
            and not self._stated.keys() & {*SHAPE_KEYS, *_IN_WAVELENGTHS, "spacing_m", "radius_m"}
            and (self.sample_rate or 0.0) > array.usable_bandwidth * centre
        )

    def _build_receiver(self, setting: Setting) -> Receiver:
        built = self._stated_receiver(setting)
        return built._replace(array=Alignment.split(built.array)[0])

    def _build_band(self, length: int) -> Band | None:
        return None if self._band_cycles is None else Band(length, *self._band_cycles)

    def _length(self, capture: Capture, snapshots: int | None) -> int:
        if snapshots is not None:
            return snapshots
        unknown = self._contents.arriving is not None
        whole = self._contents.declared or (DEFAULT_SNAPSHOTS if unknown else capture.snapshots)
        return self._contents.block_length or self._look_length or min(whole, DEFAULT_SNAPSHOTS)

    def block_length(self, snapshots: int | None = None) -> int:
        """The longest block's snapshots. Only short captures of their own make shorter ones."""
        return max(self._length(capture, snapshots) for capture in self._contents.captures)

    def block_count(self, snapshots: int | None = None) -> int:
        if snapshots is not None:
            whole_number("snapshots", snapshots)
        return sum(c.snapshots // self._length(c, snapshots) for c in self._contents.captures)

    @cached_property
    def measured_bandwidth(self) -> float:
        """The share of the band that the noise fills: as recorded, or else as measured from the
        start of the longest capture."""
        return self._measure(self.block_length())

    def _measured(self, look: int) -> float:
        """A source makes another pattern in each look, so a schedule's probe keeps them apart."""
        if self._contents.noise_bandwidth is not None:
            return self._contents.noise_bandwidth
        if (probe := self._probe()) is None:
            return 1.0
        runs = [probe]
        if self.array.schedule is not None and look < len(probe) * probe.shape[2]:
            runs = list(conditioning.by_look(probe, look))
        return conditioning.noise_bandwidth(runs, *self._band_cycles or ())

    @cached_property
    def full_scale(self) -> float | None:
        """The ADC's rail, where the start of the recording shows it to be under its type's."""
        probe = self._probe()
        return None if probe is None else right_justified_rail(probe)

    def _probe(self) -> Samples | None:
        capture = max(self._contents.captures, key=lambda capture: capture.snapshots)
        total = min(
            capture.snapshots, conditioning.PROBE_SNAPSHOTS, _COPIED_SAMPLES // self.channels
        )
        length = min(total // 4, self._contents.block_length or total, _PROBE_LENGTH)
        if length < conditioning.LEAST_PROBE:
            return None
        return self._read(capture, capture.start, total // length, length)

    def noise_bandwidth(self, batch: Batch, share: float | None = None) -> float:
        """What an `Estimator` of `batch.samples` needs. `share` replaces `measured_bandwidth`."""
        if share is None:
            look = batch.raw.shape[2]
            share = self.measured_bandwidth if self.array.schedule is None else self._measure(look)
        return max(share * batch.independent, 1 / batch.samples.shape[2])

    def batches(self, snapshots: int | None = None) -> Iterator[Batch]:
        """The whole blocks, some megabytes at a time. No block spans two captures.

        `snapshots` is the block length: by default the recording's own, or else the whole of a
        capture of up to 4,096 snapshots, and that many beyond. With a schedule, each look
        is a batch of its own, whose array has that look's code.
        """
        batches = self._checked_batches(snapshots)
        if self.array.schedule is not None:
            self._require_look_length(snapshots)
        return apart(batches)

    def _require_look_length(self, snapshots: int | None) -> None:
        if not (snapshots or self._contents.block_length or self._look_length):
            raise ValueError("it does not say how long a look is: give that with --snapshots")

    def _checked_batches(self, snapshots: int | None) -> Iterator[Batch]:
        arrivals = self._arrivals(snapshots) if self.piped else None
        if not self.block_count(snapshots):
            longest = max(capture.snapshots for capture in self._contents.captures)
            raise ValueError(
                f"the recording has no whole block of {self.block_length(snapshots):,} snapshots, "
                f"only a run of {longest:,}: set a shorter one with --snapshots"
            )
        if arrivals is not None:
            return self._piped_batches(arrivals, self.block_length(snapshots))
        captures = self._contents.captures
        warn_of_spare(sum(c.snapshots % self._length(c, snapshots) for c in captures))
        return self._batches(captures, snapshots)

    def runs(self, most: int) -> Iterator[Batch]:
        """Every snapshot, unfiltered, in batches of one block of up to `most`."""
        for capture in self._arrivals(1) if self.piped else self._contents.captures:
            self._check_retuning([self._contents.captures[0], capture])
            for first in range(0, capture.snapshots, most):
                part = capture.part(first, min(most, capture.snapshots - first), self.sample_rate)
                yield self._batch([_Piece(part, 0, 1, part.snapshots)], 0, filtered=False)

    def _arrivals(self, snapshots: int | None) -> Iterator[Capture]:
        """The first to hold a block stands for the recording, which is then like a short file."""
        contents = self._contents
        if contents.arriving is None:
            raise ValueError("a pipe can be read only once")
        length = whole_number("snapshots", self.block_length(snapshots))
        pieces = chain(contents.captures, contents.arriving)
        arrivals = in_blocks(pieces, length, contents.sample_rate)
        self._contents = replace(contents, captures=[next(arrivals)], arriving=None)
        return chain(self._contents.captures, arrivals)

    def _piped_batches(self, arrivals: Iterator[Capture], length: int) -> Iterator[Batch]:
        number = 0
        for capture in arrivals:
            self._check_retuning([*self._contents.captures, capture])
            yield from self._batches([capture], length, number)
            number += capture.snapshots // length

    def estimate(
        self,
        snapshots: int | None = None,
        *,
        track: Any = False,
        coast: float | None = None,
        **options: Any,
    ) -> Iterator[Bearings]:
        """Each batch's bearings. It takes the options of `Estimator`; `track` is True or a
        `Tracker`, and `coast` the seconds for which a track outlasts its source.
        Unless a method is given, those with which `live` recorded are the defaults."""
        if options.get("method") is None:
            options = (self._contents.estimator or {}) | options
        if coast is not None and track is not True:
            raise ValueError("--coast needs --track (track=True)")
        batches = self._checked_batches(snapshots)
        if self.looks > 1 or self.array.schedule is not None:
            self._require_look_length(snapshots)
            batches = joined(batches, self.looks)
        else:
            batches = apart(batches)
        narrow = self._tuning.narrowband or self._contents.narrowband
        offset = None if narrow else self.offset
        if options.get("full_scale") is None:
            options["full_scale"] = self.full_scale
        tracker = self._tracker(snapshots, coast) if track is True else track or None
        return map(
            BatchEstimator(self.sample_rate, self.noise_bandwidth, tracker, options, offset),
            batches,
        )

    def _tracker(self, snapshots: int | None, coast: float | None) -> Tracker:
        if self.sample_rate is None and coast is not None:
            raise ValueError("--coast is in seconds, and needs the sample rate: give --sample-rate")
        # A replay of `live` has its tracks, and blocks that are further apart than they are long.
        replay = self._contents.captures[0].number is not None
        if self.sample_rate is None or (replay and coast is None):
            return Tracker(self.array)
        seconds = _COAST_S if coast is None else real_number("coast", coast, 0, 1e9)
        rate = self.sample_rate / (self.looks * self.block_length(snapshots))
        return Tracker(self.array, hold=seconds * rate, drift=min(_DRIFT / rate**0.5, 180))

    def _batches(
        self, captures: Iterable[Capture], snapshots: int | None, number: int = 0
    ) -> Iterator[Batch]:
        run: list[_Piece] = []
        room = 0
        tuning = self._tuning
        copied = tuning.remove_dc or tuning.conjugate or tuning.bandwidth or self._channels
        budget = _COPIED_SAMPLES if copied or self.alignment else _BATCH_SAMPLES
        for capture in captures:
            length = self._length(capture, snapshots)
            most = min(max(budget // (self.channels * length), 1), _BATCH_BLOCKS)
            blocks = capture.snapshots // length
            for first in range(0, blocks, most):
                piece = _Piece(capture, first, min(most, blocks - first), length)
                if run and not (piece.blocks <= room and piece.continues(run[-1])):
                    yield self._batch(run, number)
                    number += sum(done.blocks for done in run)
                    run = []
                room = (room if run else most) - piece.blocks
                run.append(piece)
        yield self._batch(run, number)

    def _read(self, capture: Capture, start: int, blocks: int, length: int) -> Samples:
        samples = capture.source.read(start, blocks, length)
        if (channels := self._receiver(capture.setting).channels) is not None:
            samples = moved(samples, lambda x: x[:, channels])
        return conditioning.conjugated(samples) if self._tuning.conjugate else samples

    def _batch(self, run: list[_Piece], number: int, filtered: bool = True) -> Batch:
        head, length = run[0].capture, run[0].length
        counts = [piece.blocks for piece in run]
        steps = np.arange(sum(counts))
        starts = run[0].start + length * steps

        def each(values: list[Any]) -> NDArray[Any]:
            return np.repeat(values, counts, axis=0)

        within = starts - each([piece.capture.start for piece in run])
        numbers, times = number + steps, self._times(run, counts, starts, within)
        counted = length == self._contents.block_length and all(
            piece.capture.number is not None for piece in run
        )
        if counted:
            numbers = each([piece.capture.number for piece in run]) + within // length
        clock = numbers.astype(np.float64)
        if not counted and times is not None and self.sample_rate is not None:
            clock = times * self.sample_rate / length
        return Batch(
            self._read(head, run[0].start, len(steps), length),
            self._receiver(head.setting).array,
            self._frequency(head.setting),
            numbers,
            starts,
            times,
            clock,
            self._truth(run, counts, within + length / 2),
            self._band(length) if filtered else None,
            self._tuning.remove_dc,
            self.alignment,
            head.setting.gain_db,
            codes=self._codes(run),
        )

    def _codes(self, run: list[_Piece]) -> tuple[Sensor, ...] | None:
        if all(piece.capture.setting == run[0].capture.setting for piece in run):
            return None
        each = ([self._receiver(piece.capture.setting).array] * piece.blocks for piece in run)
        return tuple(chain.from_iterable(each))

    def _times(
        self, run: list[_Piece], counts: list[int], starts: NDArray[Any], within: NDArray[Any]
    ) -> Reals | None:
        if run[0].capture.time is None or self.sample_rate != self._contents.sample_rate:
            return None if self.sample_rate is None else starts / self.sample_rate
        times = np.repeat([piece.capture.time or 0.0 for piece in run], counts)
        if self.sample_rate is None:
            return None if within.any() or self._has_long_captures else times
        return np.asarray(times + within / self.sample_rate)

    @cached_property
    def _has_long_captures(self) -> bool:
        return any(c.snapshots >= 2 * self._length(c, None) for c in self._contents.captures)

    def _truth(self, run: list[_Piece], counts: list[int], middles: Reals) -> Reals | None:
        built = self._receiver(run[0].capture.setting)
        shape = built.array.direction_shape
        truths = [piece.capture.truth for piece in run if piece.capture.truth]
        # Options may have changed the array from one angle to two, or back.
        if truths and (truths[0].angles.shape[1:] == shape or not truths[0].angles.size):
            angles = np.repeat([truth.angles for truth in truths], counts, axis=0)
            if all(truth.rate is None for truth in truths):
                return angles
            rates = [0 * truth.angles if truth.rate is None else truth.rate for truth in truths]
            angles += (np.repeat(rates, counts, axis=0).T * middles).T
            first = angles[..., 0] if angles.ndim == 3 else angles
            first[:] = built.array.axes[0].wrapped(first)
            return angles
        known = [built.truth(piece.capture.bearing) for piece in run if piece.capture.bearing]
        if not known or known[0] is None:
            return None
        return np.repeat([[direction] for direction in known], counts, axis=0)

    def __repr__(self) -> str:
        return f"<Recording: {self.format}, {self.channels} channels × {self.snapshots} snapshots>"

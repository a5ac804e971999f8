"""What SigMF metadata says of the samples: captures, settings, times and truth."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any

from pyh2ad._core import MAX_LOOKS
from pyh2ad.base.checks import positive_number, real_number, whole_number
from pyh2ad.base.tables import check_keys, naming, with_whole_numbers
from pyh2ad.recordings import extension, spatial
from pyh2ad.recordings.contents import Capture, Contents, Request, Setting, warn, warn_of_lengths
from pyh2ad.recordings.raw import component_type
from pyh2ad.recordings.samples import SampleSource, Shifted, Stack, interleaved
from pyh2ad.recordings.sigmf_files import Found, find

_ANY_INDEX = 2**63 - 1
_PLACE_KEYS = {"core:sample_start", "core:global_index", "core:datetime"}
_LASTING_KEYS = {"core:frequency", "spatial:element_geometry"}
"""A later capture need not repeat these."""
_COUNTING_KEYS = {"core:header_bytes", extension.BLOCK, extension.BLOCKS, extension.TRUE_RATE}
"""These count from a capture's start, so a capture with one stands alone."""
_READ: dict[str, Any] = {}


def _check_global(fields: dict[str, Any]) -> None:
    """Only this object is put to the schema: that takes too long for a capture a block."""
    import jsonschema
    from sigmf.schema import get_schema

    schema = get_schema()["properties"]["global"] | {"required": ["core:datatype"]}
    # The specification's early drafts, which the `sigmf` package still opens, differ in these.
    version = str(fields.get("core:version", "1")).lstrip("v").partition(".")[0]
    if not isinstance(fields.get("core:extensions"), list):
        fields.pop("core:extensions", None)
    if version.isdecimal() and int(version) > 1:
        raise ValueError(f"this is SigMF version {version}, and this pyh2ad reads version 1")
    checked = {key: value for key, value in fields.items() if key != "core:version"}
    for error in jsonschema.Draft202012Validator(schema).iter_errors(checked):
        raise ValueError(f"{error.path[0] if error.path else 'global'}: {error.message:.200}")
    extension.check_extension(fields)


class _Stream:
    """One recording, whose captures may each begin with a header."""

    def __init__(self, found: Found) -> None:
        self.fields: dict[str, Any] = with_whole_numbers(found.metadata["global"])
        _check_global(self.fields)
        self.captures: list[dict[str, Any]] = found.metadata.get("captures") or [{}]
        if not isinstance(self.captures, list) or any(type(c) is not dict for c in self.captures):
            raise ValueError("captures must be a list of objects")
        self.starts = self._starts()
        self.channels = int(self.fields.get("core:num_channels", 1))
        component = component_type(self.fields["core:datatype"])
        region = found.data.trimmed(0, int(self.fields.get("core:trailing_bytes", 0)))
        self.sources: list[SampleSource] = []
        self.count = 0
        for start, capture in zip(self.starts, self.captures, strict=True):
            if (header := _index(capture, "core:header_bytes")) or not self.sources:
                region = region.trimmed(header or 0)
                source, count, spare = interleaved(region, component, self.channels)
            self.sources.append(source)
            self.count = max(count, min(self.count, start))
        self.cut_short = bool(spare)
        self.indices = self._indices()
        self.ends = [min(end, self.count) for end in (*self.starts[1:], self.count)]

    def _indices(self) -> list[int]:
        """Each capture's place in the receiver's stream. SigMF's default is its place in the file,
        unless that would go back in time."""
        indices: list[int] = []
        lost = 0
        for start, capture in zip(self.starts, self.captures, strict=True):
            index = _index(capture, "core:global_index")
            own = _index(capture, "core:sample_start") or 0
            indices.append(max(own, start + lost) if index is None else index)
            lost = indices[-1] - start
        return indices

    @property
    def losses(self) -> dict[int, int]:
        """Each place in the file from which the receiver's count is further ahead, and how far."""
        ahead = [index - start for index, start in zip(self.indices, self.starts, strict=True)]
        changes = zip(self.starts, ahead, [0, *ahead], strict=False)
        return {start: now for start, now, before in changes if now != before}

    def align(self) -> None:
        """Count the snapshots as the receiver did, and not as the file does."""
        if self.indices != sorted(self.indices):
            raise ValueError("its recordings differ in core:global_index, which goes backward")
        shifts = [index - start for index, start in zip(self.indices, self.starts, strict=True)]
        self.sources = list(map(Shifted, self.sources, shifts))
        self.ends = [end + shift for end, shift in zip(self.ends, shifts, strict=True)]
        self.starts, self.count = self.indices, max(self.ends)

    def breaks(self) -> list[int]:
        """The starts of the captures that differ in something from the last."""
        head, breaks = 0, self.starts[:1]
        for at in range(1, len(self.starts)):
            if not self._goes_on(head, at):
                head = at
                breaks.append(self.starts[at])
        return breaks

    def _goes_on(self, head: int, at: int) -> bool:
        first, later = self.captures[head], self.captures[at]
        snapshots = self.starts[at] - self.starts[head]
        if any(later.get(key) or first.get(key) for key in _COUNTING_KEYS):
            return False
        unchanged = _PLACE_KEYS | (_LASTING_KEYS - later.keys())
        if any(first.get(key) != later.get(key) for key in (first | later).keys() - unchanged):
            return False
        if (
            self.indices[at] - self.indices[head] != snapshots
            or self.ends[at - 1] < self.starts[at]
        ):
            return False
        if "core:global_index" in later or (moment := _moment(later)) is None:
            return True
        rate, begun = self.fields.get("core:sample_rate"), _moment(first)
        if not (rate and begun):
            return False
        # A time is read to the microsecond.
        return bool(
            abs((moment - begun).total_seconds() - snapshots / rate) < max(0.5 / rate, 1e-6)
        )

    def end(self, start: int, following: int) -> int:
        """Where its snapshots from `start` end, if that is before `following`."""
        return min(self.ends[self.at(following - 1)], following) if start >= self.starts[0] else 0

    def _starts(self) -> list[int]:
        starts = [_index(capture, "core:sample_start") or 0 for capture in self.captures]
        if any(later < earlier for earlier, later in pairwise(starts)):
            raise ValueError("the captures are not in order of core:sample_start")
        offset = int(self.fields.get("core:offset", 0))
        return [start - offset for start in starts] if starts[0] >= offset else starts

    def at(self, start: int) -> int:
        return max(bisect_right(self.starts, start) - 1, 0)


def _index(capture: Mapping[str, Any], key: str) -> int | None:
    value = capture.get(key)
    if value is None or (type(value) is int and 0 <= value <= _ANY_INDEX):
        return value
    whole = isinstance(value, float) and value.is_integer()
    return whole_number(key, int(value) if whole else value, 0, _ANY_INDEX)


def _number(capture: Mapping[str, Any], key: str) -> float | None:
    return None if capture.get(key) is None else real_number(key, capture[key])


def _moment(capture: Mapping[str, Any]) -> datetime | None:
    if "core:datetime" not in capture:
        return None
    with naming("core:datetime"):
        text, leaps = re.subn(r"(?<=\d\d:59:)60", "59", capture["core:datetime"])
        moment = datetime.fromisoformat(text.upper()) + timedelta(seconds=leaps)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _times(stream: _Stream, starts: Sequence[int]) -> list[float | None]:
    """Seconds from the first capture: by the receiver's sample counter, or else by the clock, or
    else as if nothing was lost since the last capture."""
    rate = stream.fields.get("core:sample_rate")
    first_moment = _moment(stream.captures[0])
    times: list[float | None] = []
    time, since = 0.0, stream.starts[0]
    for start in starts:
        capture = stream.captures[at := stream.at(start)]
        moment = _moment(capture)
        if rate and "core:global_index" in capture:
            time, since = (stream.indices[at] - stream.indices[0]) / rate, stream.starts[at]
        elif moment and first_moment:
            time, since = (moment - first_moment).total_seconds(), stream.starts[at]
        if rate:
            times.append(time + (start - since) / rate)
        else:
            times.append(time if first_moment and start == since else None)
    return times


class _Channels:
    """Recordings side by side, in the order of their channels."""

    def __init__(self, streams: list[_Stream], collection: Mapping[str, Any]) -> None:
        places = [_index(stream.fields, "spatial:channel_index") for stream in streams]
        if None not in places and len(set(places)) == len(places):
            streams = sorted(streams, key=lambda stream: stream.fields["spatial:channel_index"])
        if len({stream.fields.get("core:sample_rate") for stream in streams}) > 1:
            raise ValueError("its recordings have different sample rates")
        if any(stream.losses != streams[0].losses for stream in streams[1:]):
            warn("its recordings differ in core:global_index, and are aligned by it")
            for stream in streams:
                stream.align()
        self.streams, self.collection = streams, collection
        self._last: tuple[Any, SampleSource] | None = None

    def source(self, start: int) -> SampleSource:
        parts = [stream.sources[stream.at(start)] for stream in self.streams]
        if len(parts) == 1:
            return parts[0]
        offsets = [_number(capture, "spatial:phase_offset") or 0.0 for capture in self.at(start)]
        key = [*map(id, parts), *offsets]
        if self._last is None or self._last[0] != key:
            self._last = key, Stack(parts, offsets)
        return self._last[1]

    def at(self, start: int) -> list[dict[str, Any]]:
        return [stream.captures[stream.at(start)] for stream in self.streams]

    def setting(self, start: int, phases: tuple[float, ...] | None, last: Setting) -> Setting:
        captures = self.at(start)
        frequencies = {_number(capture, "core:frequency") for capture in captures} - {None}
        if len(frequencies) > 1:
            raise ValueError("its recordings are at different frequencies")
        parts = [
            (stream.channels, _index(stream.fields, "spatial:channel_index"), capture)
            for stream, capture in zip(self.streams, captures, strict=True)
        ]
        # A recorder with no tuner writes 0, and one that retunes does not repeat the geometry.
        setting = Setting(
            (frequencies.pop() or None) if frequencies else last.frequency,
            phases,
            _number(captures[0], extension.GAIN),
            spatial.geometry(parts, self.collection) or last.geometry,
        )
        return last if setting == last else setting


def _captures(channels: _Channels, snapshots: int | None) -> tuple[list[Capture], list[Capture]]:
    """Those from the antennas, and those of a calibration signal."""
    streams, first = channels.streams, channels.streams[0]
    total = min(stream.count for stream in streams)
    starts = sorted({start for stream in streams for start in stream.breaks()})
    phases = extension.read_phases(first.captures)
    cut_short = any(stream.cut_short for stream in streams) or any(
        stream.starts[-1] >= stream.count > 0 for stream in streams
    )
    captures: list[Capture] = []
    calibrating: list[Capture] = []
    setting = Setting()
    for start, end, time in zip(starts, [*starts[1:], total], _times(first, starts), strict=True):
        fields = first.captures[at := first.at(start)]
        count = min(stream.end(start, end) for stream in streams) - start
        if snapshots and (blocks := _index(fields, extension.BLOCKS)):
            cut_short |= count < blocks * snapshots
            count = min(count, blocks * snapshots)
        # With a capture a block, the metadata is large, so each is let go once it has been read.
        if at:
            first.captures[at - 1] = _READ
        setting = channels.setting(start, phases[at], setting)
        if count > 0:
            number, truth = (
                _index(fields, extension.BLOCK),
                extension.read_truth(fields, snapshots or count),
            )
            capture = Capture(
                channels.source(start),
                start,
                count,
                setting,
                time,
                number,
                truth,
                spatial.bearing(fields),
            )
            (calibrating if "spatial:calibration" in fields else captures).append(capture)
    if not (captures or calibrating):
        if total and len(streams) > 1:
            raise ValueError("its recordings have no core:global_index in common")
        raise ValueError("it is empty: the data file holds no whole snapshot of any capture")
    if cut_short:
        warn(f"the recording is cut short: it holds {total:,} whole snapshots")
    elif any(stream.count > total for stream in streams):
        warn_of_lengths(total)
    return captures, calibrating


def read_sigmf(paths: Sequence[Path], request: Request) -> Contents:
    """Several paths are read as a collection of them would be."""
    findings = [find(path, request.variable) for path in paths]
    streams = [_Stream(found) for recordings, _ in findings for found in recordings]
    channels = _Channels(streams, findings[0][1])
    fields = channels.streams[0].fields
    snapshots, share = fields.get(extension.SNAPSHOTS), fields.get(extension.NOISE_BANDWIDTH)
    if snapshots is not None:
        snapshots = whole_number(extension.SNAPSHOTS, snapshots)
    if share is not None:
        share = positive_number(extension.NOISE_BANDWIDTH, share, most=1)
    if not isinstance(fields.get(extension.ARRAY, {}), dict):
        raise ValueError(f"{extension.ARRAY} must be an object")
    with naming(extension.ESTIMATOR):
        estimator = check_keys(fields.get(extension.ESTIMATOR, {}), extension.ESTIMATOR_KEYS)
    kind = f"SigMF collection of {len(streams)}," if len(streams) > 1 else "SigMF"
    if (looks := fields.get(extension.LOOKS)) is not None:
        looks = whole_number(extension.LOOKS, looks, most=MAX_LOOKS)
    narrowband = extension.is_narrowband(fields, channels.streams[0].captures[0])
    captures, calibrating = _captures(channels, snapshots)
    if not captures and request.noise_source is False:
        raise ValueError("it holds only a calibration signal, which has no bearing")
    noise_source = bool(calibrating and (request.noise_source or not captures))
    if calibrating and not noise_source:
        warn(f"{len(calibrating)} captures of a calibration signal are left out")
    return Contents(
        calibrating if noise_source else captures,
        f"{kind} {fields['core:datatype']}",
        block_length=snapshots,
        sample_rate=_number(fields, "core:sample_rate"),
        array=fields.get(extension.ARRAY),
        noise_bandwidth=share,
        estimator=estimator,
        noise_source=noise_source,
        looks=looks,
        narrowband=narrowband,
    )

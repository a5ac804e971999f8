"""Which of a file's arrays holds the samples, and which of its axes is which."""

import math
from collections.abc import Mapping
from dataclasses import replace

from pyh2ad.recordings.components import Paired, named_pairs, split
from pyh2ad.recordings.contents import Capture, Contents, Request, warn
from pyh2ad.recordings.samples import Axes, StoredSource, iq_fields
from pyh2ad.recordings.storage import Mapped, Stored

GIVE_IQ = "give --iq pairs for columns of I, Q, I, Q, or --iq halves for I, I, Q, Q"

# Where the channels' number is open, an axis this many times shorter than the other is theirs.
_CLEARLY_SHORTER = 4


class Variable:
    """A stored array as its user sees it. MATLAB stacks blocks along the last axis, and NumPy along
    the first. A `reversed` array is stored with its axes in the opposite order."""

    def __init__(self, stored: Stored, matlab: bool = False, reversed: bool = False) -> None:
        self.stored, self.matlab, self._reversed = stored, matlab, reversed
        self.order = list(range(len(stored.shape)))[:: -1 if reversed else 1]
        self.shape = tuple(stored.shape[axis] for axis in self.order)

    def __str__(self) -> str:
        return " × ".join(map(str, self.shape))

    def like(self, stored: Stored) -> "Variable":
        return Variable(stored, self.matlab, self._reversed)

    @property
    def is_real(self) -> bool:
        return self.stored.dtype.kind in "iuf"

    def _unsplit(self, request: Request) -> tuple["Variable", Request]:
        """With --iq, the complex channels that its real ones make."""
        if request.iq is None:
            return self, request
        if not self.is_real:
            raise ValueError("--iq applies only to real-valued samples")
        twice = request.channels and 2 * request.channels
        least = 2 * request.least_channels
        doubled = replace(request, channels=twice, least_channels=least, iq=None)
        axis = self.like(Paired(self.stored, self.stored))._channel_axis(doubled)
        if axis is None or self.shape[axis] % 2:
            raise ValueError(
                f"--iq needs two rows or columns a channel, but the samples are {self}"
            )
        joined = self.like(split(self.stored, self.order[axis], request.iq))
        return joined, replace(request, iq=None, channel_axis=axis)

    def _complex_shape(self) -> tuple[int, ...]:
        dtype, shape = self.stored.dtype, self.shape
        if dtype.hasobject:
            raise ValueError("it holds pickled Python objects, which are never loaded")
        if dtype.kind in "iuf":
            if len(shape) < 3 or shape[-1] != 2:
                raise ValueError(
                    f"its samples are real-valued ({dtype.name}, {self}), so they carry no phase: "
                    f"save complex samples, or I and Q along a last axis of length 2, or {GIVE_IQ}"
                )
            shape = shape[:-1]
        elif dtype.kind != "c" and iq_fields(dtype) is None:
            raise ValueError(f"it holds {dtype}, not complex samples")
        if not math.prod(shape):
            raise ValueError(f"it is empty: the samples are {self}")
        if not 1 <= len(shape) <= 3:
            raise ValueError(f"samples have one to three axes, but these have shape {self.shape}")
        return shape

    def channel_axes(self, request: Request) -> list[int | None]:
        """The axes that could be the channels. Raises if there is none."""
        if request.iq is not None:
            return [self._unsplit(request)[1].channel_axis]
        shape = self._complex_shape()
        if request.channel_axis is not None:
            if request.channel_axis >= len(shape):
                raise ValueError(f"there is no axis {request.channel_axis} in samples of {self}")
            return [request.channel_axis]
        if len(shape) == 1 and request.channels == 1:
            return [None]
        if request.least_channels:
            fits = [axis for axis, length in enumerate(shape) if length >= request.least_channels]
        else:
            fits = [axis for axis, length in enumerate(shape) if length == request.channels]
        if len(shape) == 3:
            fits = [axis for axis in fits if axis != (2 if self.matlab else 0)] or fits
        if not fits:
            wanted = (
                f"--channels needs at least {request.least_channels}"
                if request.least_channels
                else f"the array has {request.channels}"
            )
            raise ValueError(f"{wanted} channels, but the samples are {self}")
        shortest = min(shape[axis] for axis in fits)
        return [axis for axis in fits if shape[axis] < _CLEARLY_SHORTER * shortest]

    def _channel_axis(self, request: Request) -> int | None:
        channels, *others = self.channel_axes(request)
        if others:
            raise ValueError(
                f"the samples are {self}, so the channels could be axis {channels} or axis "
                f"{others[0]}: choose with --channel-axis (0 for rows, 1 for columns)"
            )
        return channels

    def axes(self, request: Request) -> Axes:
        channels, count = self._channel_axis(request), len(self._complex_shape())
        rest: list[int | None] = [axis for axis in range(count) if axis != channels]
        blocks, snapshots = [None, None, *(rest[::-1] if self.matlab else rest)][-2:]
        pairs = count if count < len(self.shape) else None
        seen = (blocks, channels, snapshots, pairs)
        return Axes(*(None if axis is None else self.order[axis] for axis in seen))

    def contents(self, request: Request, description: str) -> Contents:
        if request.iq is not None:
            joined, request = self._unsplit(request)
            return joined.contents(request, description)
        axes = self.axes(request)
        source = StoredSource(self.stored, axes)
        count = declared = source.length(axes.blocks) * source.length(axes.snapshots)
        if isinstance(self.stored, Mapped):
            outer = axes.snapshots if axes.blocks is None else axes.blocks
            if outer is None:
                count = int(self.stored.present(0) == source.channels)
            else:
                count = count // source.length(outer) * self.stored.present(outer)
        if not count:
            raise ValueError(f"it is cut short: its header promises {self} samples")
        if count < declared:
            warn(f"the file is cut short: it holds {count:,} of its {declared:,} snapshots")
        return Contents(
            [Capture(source, 0, count)],
            description,
            block_length=None if axes.blocks is None else source.length(axes.snapshots),
            declared=declared,
        )


def choose(variables: Mapping[str, Variable], request: Request, kind: str) -> Contents:
    """The variable asked for, or else the only one that could hold this array's samples."""
    if (name := request.variable or "") not in variables:
        name = name.strip("/").replace("/", ".")
    variables = {**variables, **_pairs(variables, name)}
    name = name or _only_candidate(variables, request)
    if name not in variables:
        known = ", ".join(map(repr, variables)) or "none"
        raise ValueError(f"there is no numeric variable {name!r}; it has {known}")
    return variables[name].contents(request, f"{kind}, variable {name!r}")


def _pairs(variables: Mapping[str, Variable], asked: str) -> dict[str, Variable]:
    """Those that are each other's I and Q by their names, or as the user says: "x,y"."""
    names = [name for name, variable in variables.items() if variable.is_real]
    pairs = [(names[i], names[q]) for i, q in named_pairs(names)]
    first, _, second = asked.partition(",")
    if first in names and second in names:
        pairs.append((first, second))
    return {
        f"{i},{q}": variables[i].like(Paired(variables[i].stored, variables[q].stored))
        for i, q in pairs
        if variables[i].shape == variables[q].shape
    }


def _only_candidate(variables: Mapping[str, Variable], request: Request) -> str:
    candidates, faults = [], []
    for name, variable in variables.items():
        try:
            variable.channel_axes(request)
            candidates.append(name)
        except ValueError as error:
            faults.append((math.prod(variable.shape), f"{name!r}: {error}"))
    if len(candidates) > 1:
        listed = " or ".join(f"{name!r} ({variables[name]})" for name in candidates)
        raise ValueError(f"the samples could be {listed}: choose with --variable")
    if not candidates:
        largest = [fault for _, fault in sorted(faults, reverse=True)[:3]]
        raise ValueError(f"no variable holds the samples. {'. '.join(largest) or 'It is empty'}")
    return candidates[0]

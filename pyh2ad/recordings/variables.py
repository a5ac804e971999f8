"""Which of a file's arrays holds the samples, and which of its axes is which."""

import math
from collections.abc import Mapping

from pyh2ad.recordings.contents import Capture, Contents, Request, warn
from pyh2ad.recordings.samples import Axes, StoredSource, iq_fields
from pyh2ad.recordings.storage import Mapped, Stored

# Where the channels' number is open, an axis this many times shorter than the other is theirs.
_CLEARLY_SHORTER = 4


class Variable:
    """A stored array as its user sees it. MATLAB stacks blocks along the last axis, and NumPy along
    the first. A `reversed` array is stored with its axes in the opposite order."""

    def __init__(self, stored: Stored, matlab: bool = False, reversed: bool = False) -> None:
        self.stored, self.matlab = stored, matlab
        self.order = list(range(len(stored.shape)))[:: -1 if reversed else 1]
        self.shape = tuple(stored.shape[axis] for axis in self.order)

    def __str__(self) -> str:
        return " × ".join(map(str, self.shape))

    def _complex_shape(self) -> tuple[int, ...]:
        dtype, shape = self.stored.dtype, self.shape
        if dtype.hasobject:
            raise ValueError("it holds pickled Python objects, which are never loaded")
        if dtype.kind in "iuf":
            if len(shape) < 3 or shape[-1] != 2:
                raise ValueError(
                    f"its samples are real-valued ({dtype.name}, {self}), so they carry no phase: "
                    "save complex samples, or I and Q along a last axis of length 2"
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

    def axes(self, request: Request) -> Axes:
        channels, *others = self.channel_axes(request)
        if others:
            raise ValueError(
                f"the samples are {self}, so the channels could be axis {channels} or axis "
                f"{others[0]}: choose with --channel-axis (0 for rows, 1 for columns)"
            )
        count = len(self._complex_shape())
        rest: list[int | None] = [axis for axis in range(count) if axis != channels]
        blocks, snapshots = [None, None, *(rest[::-1] if self.matlab else rest)][-2:]
        pairs = count if count < len(self.shape) else None
        seen = (blocks, channels, snapshots, pairs)
        return Axes(*(None if axis is None else self.order[axis] for axis in seen))

    def contents(self, request: Request, description: str) -> Contents:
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
    name = request.variable or _only_candidate(variables, request)
    if name not in variables:
        known = ", ".join(map(repr, variables)) or "none"
        raise ValueError(f"there is no numeric variable {name!r}; it has {known}")
    return variables[name].contents(request, f"{kind}, variable {name!r}")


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

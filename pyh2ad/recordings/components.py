"""I and Q that are stored apart: as two variables, or as columns."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyh2ad.recordings.storage import Stored

ORDERS = ("pairs", "halves")
"""Of real columns: I0, Q0, I1, Q1, or I0, I1, Q0, Q1."""

_PARTNERS = {
    "i": ("q",),
    "re": ("im",),
    "real": ("imag", "imaginary"),
    "inphase": ("quadrature",),
}


def _partners(name: str) -> Iterator[str]:
    for own, others in _PARTNERS.items():
        for match in re.finditer(own, name):
            yield from (name[: match.start()] + other + name[match.end() :] for other in others)


def named_pairs(names: Sequence[str]) -> list[tuple[int, int]]:
    """The places of each I and its Q, whose names differ in just that: rx_i and rx_q, Re0 and Im0.
    A name may come again, as in I, Q, I, Q."""
    plain = [name.strip().lower().replace("in-phase", "inphase") for name in names]
    free: dict[str, deque[int]] = defaultdict(deque)
    for place, name in enumerate(plain):
        free[name].append(place)
    pairs = []
    for place, name in enumerate(plain):
        queues = [free[other] for other in _partners(name) if free[other]]
        if queues and place in free[name]:
            free[name].remove(place)
            pairs.append((place, min(queues).popleft()))
    return pairs


@dataclass(frozen=True)
class Paired:
    """Two real arrays of one shape, as records of I and Q."""

    i: Stored
    q: Stored

    @property
    def shape(self) -> tuple[int, ...]:
        return self.i.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        part = np.result_type(self.i.dtype, self.q.dtype)
        return np.dtype([("i", part), ("q", part)])

    def __getitem__(self, index: tuple[slice, ...]) -> NDArray[Any]:
        i = self.i[index]
        records = np.empty_like(i, self.dtype)
        records["i"], records["q"] = i, self.q[index]
        return records


@dataclass(frozen=True)
class Picked:
    """Some places along one axis of an array."""

    stored: Stored
    axis: int
    places: Sequence[int]

    @property
    def shape(self) -> tuple[int, ...]:
        shape = self.stored.shape
        return (*shape[: self.axis], len(self.places), *shape[self.axis + 1 :])

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.stored.dtype

    def __getitem__(self, index: tuple[slice, ...]) -> NDArray[Any]:
        whole = (*index[: self.axis], slice(None), *index[self.axis + 1 :])
        values, places = self.stored[whole], self.places[index[self.axis]]
        if not isinstance(places, range):
            return values.take(places, self.axis)
        return values[(*[slice(None)] * self.axis, slice(places.start, places.stop, places.step))]


def split(stored: Stored, axis: int, order: str) -> Paired:
    """A real array whose `axis` holds each channel's I and Q, in one of `ORDERS`."""
    places = range(stored.shape[axis])
    half = len(places) // 2
    parts = (places[::2], places[1::2]) if order == "pairs" else (places[:half], places[half:])
    return Paired(Picked(stored, axis, parts[0]), Picked(stored, axis, parts[1]))

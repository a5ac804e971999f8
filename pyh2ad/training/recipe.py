"""How one network of a model file is made."""

from collections.abc import Callable
from typing import NamedTuple

from pyh2ad.training.graph import Exportable
from pyh2ad.training.loop import Schedule


class Part(NamedTuple):
    name: str
    build: Callable[[], Exportable]
    schedule: Schedule
    sources: int | None = None
    """In its scenes; None for a network that counts them."""

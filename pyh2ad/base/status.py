"""Whether to believe a result."""

from enum import StrEnum

import numpy as np


class Status(StrEnum):
    OK = "ok"
    """Believe it."""
    AMBIGUOUS = "ambiguous"
    """Other directions fit about as well."""
    MISMATCH = "mismatch"
    """There is a signal, but this array description does not explain it."""
    NO_SIGNAL = "no-signal"
    """Noise."""


BY_CODE = np.array(list(Status), dtype=object)
"""Indexed by the C core's `h2ad_status`."""

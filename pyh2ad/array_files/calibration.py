"""A `Calibration` as the keys of a file."""

from typing import Any

import numpy as np

from pyh2ad.array_files.general import complexes, parts
from pyh2ad.base.checks import real_array
from pyh2ad.base.tables import check_keys, naming
from pyh2ad.sensors.gains import Calibration

_TABLES = ("coupling", "pattern", "signature")


def first_version(calibration: Calibration | None) -> int:
    """Of the format that holds it. A file says no more, so that older releases still read it."""
    plain = calibration is None or calibration == Calibration(
        calibration.gains, calibration.frequency
    )
    return 1 if plain else 2


def calibration_to_dict(calibration: Calibration) -> dict[str, Any]:
    known = {"frequency": calibration.frequency, "error": calibration.error}
    table: dict[str, Any] = {key: value for key, value in known.items() if value}
    table |= parts(np.array(calibration.gains))
    for key in _TABLES:
        if (values := getattr(calibration, key)) is not None:
            table[key] = parts(np.array(values))
    return table


def calibration_from_dict(table: object) -> Calibration:
    with naming("calibration"):
        fields = check_keys(table, ["frequency", "error", *_TABLES], required=["real", "imag"])
        real, imag = (real_array(key, fields.pop(key)) for key in ("real", "imag"))
        if real.shape != imag.shape:
            raise ValueError(f"real has {real.size} numbers, but imag has {imag.size}")
        for key in fields.keys() & _TABLES:
            with naming(key):
                fields[key] = complexes(check_keys(fields[key], (), required=["real", "imag"]))
        return Calibration(real + 1j * imag, **fields)

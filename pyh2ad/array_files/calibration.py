"""A `Calibration` as the keys of a file."""

from dataclasses import asdict
from typing import Any

import numpy as np

from pyh2ad.array_files.values import complexes, parts
from pyh2ad.base.tables import check_keys, naming
from pyh2ad.sensors.gains import Calibration
from pyh2ad.sensors.reading import Reading

_NUMBERS = ("frequency", "sample_rate", "error", "delays")
_TABLES = ("coupling", "pattern", "signature", "passband", "antennas")
_READING = ("channels", "conjugate", "band", "selected")


def first_version(calibration: Calibration | None) -> int:
    """Of the format that holds it. A file says no more, so that older releases still read it."""
    plain = calibration is None or calibration == Calibration(
        calibration.gains, calibration.frequency
    )
    return 1 if plain else 2


def calibration_to_dict(calibration: Calibration) -> dict[str, Any]:
    known = {key: getattr(calibration, key) for key in _NUMBERS}
    if calibration.reading is not None:
        known |= asdict(calibration.reading)
    table = {k: list(v) if isinstance(v, tuple) else v for k, v in known.items() if v}
    table |= parts(np.array(calibration.gains))
    for key in _TABLES:
        if (values := getattr(calibration, key)) is not None:
            table[key] = parts(np.array(values))
    return table


def calibration_from_dict(table: object) -> Calibration:
    with naming("calibration"):
        fields = check_keys(table, [*_NUMBERS, *_READING, *_TABLES], required=["real", "imag"])
        gains = complexes({key: fields.pop(key) for key in ("real", "imag")})
        for key in fields.keys() & _TABLES:
            with naming(key):
                fields[key] = complexes(check_keys(fields[key], (), required=["real", "imag"]))
        if reading := {key: fields.pop(key) for key in _READING if key in fields}:
            fields["reading"] = Reading(**reading)
        return Calibration(gains, **fields)

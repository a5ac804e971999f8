"""Numbers, as an array file holds them."""

from typing import Any

import numpy as np

from pyh2ad.base.checks import Complexes, Reals, positive_number, real_array
from pyh2ad.sensors.sensor import SPEED_OF_LIGHT


def numbers(name: str, values: Any) -> Reals:
    if isinstance(values, list) and len({np.shape(row) for row in values}) > 1:
        raise ValueError(f"the rows of {name} must all have the same number of columns")
    return real_array(name, values)


def complexes(fields: dict[str, Any]) -> Complexes:
    real = numbers("real", fields["real"])
    imag = numbers("imag", fields["imag"]) if "imag" in fields else np.zeros_like(real)
    if real.shape != imag.shape:
        raise ValueError(f"real has the shape {real.shape}, but imag has {imag.shape}")
    return np.asarray(real + 1j * imag)


def parts(values: Complexes) -> dict[str, Any]:
    return {"real": values.real.tolist(), "imag": values.imag.tolist()}


def convert_metres(fields: dict[str, Any], frequency: float | None) -> None:
    """Put each size in wavelengths in place of the one in metres."""
    for key in fields.keys() & {"radius_m", "spacing_m", "positions_m"}:
        if frequency is None:
            raise ValueError("a size in metres needs the frequency: give --frequency HZ")
        lengths = numbers(key, fields.pop(key))
        if key != "positions_m":
            positive_number(key, lengths.min(initial=np.inf))
        wavelength = SPEED_OF_LIGHT / positive_number("frequency", frequency)
        fields[key.removesuffix("_m")] = (lengths / wavelength).tolist()

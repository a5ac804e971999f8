"""Arrays and calibrations as TOML files, and as plain dicts for other formats to embed."""

from collections.abc import Mapping
from typing import Any

from pyh2ad.base.checks import positive_number, real_array, whole_number
from pyh2ad.base.files import PathLike, check_keys, check_version, naming, read_toml, write_toml
from pyh2ad.sensors.codes import steered_code, wide_code
from pyh2ad.sensors.gains import Calibration
from pyh2ad.sensors.hybrid import HybridArray
from pyh2ad.sensors.sensor import Sensor, require_sensor
from pyh2ad.sensors.vector import VectorSensor

VERSION = 1
SPEED_OF_LIGHT = 299_792_458.0

HOW_TO_GIVE = "use --array FILE, --ula N, --subarray-sizes with --subarrays, or --vector-sensor"
SHAPE_KEYS = frozenset({"kind", "ula", "subarray_sizes", "subarrays"})
"""A table with any of these describes a whole array."""

_LINE_KEYS = (
    *("kind", "subarray_sizes", "subarrays", "ula", "spacing", "spacing_m", "coherent"),
    *("phases_rad", "code", "steer", "code_bits", "calibration"),
)
_VECTOR_KEYS = ("kind", "polarization", "physical_h", "calibration")
# Of each set, a table may hold one key.
_ALTERNATIVES = (
    ("ula", "subarray_sizes"),
    ("ula", "subarrays"),
    ("spacing", "spacing_m"),
    ("phases_rad", "code", "steer"),
)


def load_array(path: PathLike, frequency: float | None = None) -> Sensor:
    """Read an array file. One that gives its spacing in metres needs `frequency`, in hertz."""
    table = read_array_table(path)
    with naming(path):
        return array_from_dict(table, frequency)


def save_array(array: Sensor, path: PathLike, force: bool = False) -> None:
    """Write an array file, with the array's phases and calibration."""
    write_toml(path, {"version": VERSION} | array_to_dict(array), force)


def load_calibration(path: PathLike) -> Calibration:
    """Read a calibration file, or the calibration in an array file."""
    table = read_array_table(path)
    with naming(path):
        return calibration_from_dict(table.get("calibration", table))


def save_calibration(calibration: Calibration, path: PathLike, force: bool = False) -> None:
    write_toml(path, {"version": VERSION, "calibration": calibration_to_dict(calibration)}, force)


def read_array_table(path: PathLike) -> dict[str, Any]:
    """An array or calibration file's table, less its version, which is checked."""
    table = read_toml(path)
    with naming(path):
        check_version(table.pop("version", VERSION), VERSION)
    return table


def calibration_to_dict(calibration: Calibration) -> dict[str, Any]:
    table: dict[str, Any] = {
        "real": [gain.real for gain in calibration.gains],
        "imag": [gain.imag for gain in calibration.gains],
    }
    return table if calibration.frequency is None else {"frequency": calibration.frequency} | table


def calibration_from_dict(table: object) -> Calibration:
    with naming("calibration"):
        fields = check_keys(table, ["frequency"], required=["real", "imag"])
        real, imag = real_array("real", fields["real"]), real_array("imag", fields["imag"])
        if real.shape != imag.shape:
            raise ValueError(f"real has {real.size} numbers, but imag has {imag.size}")
        return Calibration(real + 1j * imag, fields.get("frequency"))


def array_to_dict(array: Sensor) -> dict[str, Any]:
    """Numbers, text, lists and dicts only, which JSON and TOML both hold exactly."""
    kind = "hybrid" if isinstance(require_sensor(array), HybridArray) else "vector-sensor"
    table: dict[str, Any] = {"kind": kind}
    for key, value in array._arguments().items():
        if isinstance(value, Calibration):
            table[key] = calibration_to_dict(value)
        elif value is not None:
            table[key] = list(value) if isinstance(value, tuple) else value
    return table


def array_from_dict(table: object, frequency: float | None = None) -> Sensor:
    """The inverse of `array_to_dict`. It also reads the short forms of docs/formats.md."""
    fields = check_keys(table, _LINE_KEYS + _VECTOR_KEYS)
    kind = fields.pop("kind", "hybrid")
    if kind not in ("hybrid", "vector-sensor"):
        raise ValueError(f"kind must be 'hybrid' or 'vector-sensor', not {kind!r}")
    for key in fields:
        if key not in (_LINE_KEYS if kind == "hybrid" else _VECTOR_KEYS):
            raise ValueError(f"{key} does not apply to an array of kind {kind!r}")
    if "calibration" in fields:
        fields["calibration"] = calibration_from_dict(fields["calibration"])
    return _line_array(fields, frequency) if kind == "hybrid" else VectorSensor(**fields)


def overridden(table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """An array's table with some keys changed, and the other ways of saying them dropped."""
    dropped = {key for keys in _ALTERNATIVES if changes.keys() & keys for key in keys}
    return {key: value for key, value in table.items() if key not in dropped} | dict(changes)


def _line_array(fields: dict[str, Any], frequency: float | None) -> HybridArray:
    for keys in _ALTERNATIVES:
        if len(given := [key for key in keys if key in fields]) > 1:
            raise ValueError(f"give only one of {' and '.join(given)}")
    if "ula" in fields:
        fields |= {"subarray_sizes": 1, "subarrays": whole_number("ula", fields.pop("ula"))}
    if not {"subarray_sizes", "subarrays"} <= fields.keys():
        raise ValueError("a line array needs both subarray_sizes and subarrays, or else ula")
    if "spacing_m" in fields:
        if frequency is None:
            raise ValueError("a spacing in metres needs the frequency: give --frequency")
        wavelength = SPEED_OF_LIGHT / positive_number("frequency", frequency)
        fields["spacing"] = positive_number("spacing_m", fields.pop("spacing_m")) / wavelength
    code, steer, bits = (fields.pop(key, None) for key in ("code", "steer", "code_bits"))
    if code not in (None, "zero", "wide"):
        raise ValueError(f"code must be 'zero' or 'wide', not {code!r}")
    if bits is not None and code != "wide" and steer is None:
        raise ValueError("code_bits applies only to the wide code or a steered one")
    bits = 4 if bits is None else bits
    array = HybridArray(**fields)
    if code == "wide":
        return array.with_phases(wide_code(array, bits=bits))
    if steer is not None:
        return array.with_phases(steered_code(array, steer, bits=bits))
    return array

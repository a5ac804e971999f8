"""Arrays and calibrations as TOML files, and as plain dicts for other formats to embed."""

from collections.abc import Mapping
from typing import Any

from pyh2ad.base.checks import real_array
from pyh2ad.base.files import PathLike
from pyh2ad.base.tables import check_keys, check_version, naming, read_toml, write_toml
from pyh2ad.sensors.codes import steered_code, wide_code
from pyh2ad.sensors.gains import Calibration
from pyh2ad.sensors.kinds import DEFAULT_KIND, KINDS
from pyh2ad.sensors.sensor import Sensor, require_sensor

VERSION = 1

HOW_TO_GIVE = "use --array FILE, --ula N, --subarray-sizes with --subarrays, or --vector-sensor"
SHAPE_KEYS = frozenset({"kind"}).union(*(kind._shape_keys for kind in KINDS.values()))
"""A table with any of these describes a whole array."""

_KEYS = ("kind", *(key for kind in KINDS.values() for key in kind._file_keys))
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
    table: dict[str, Any] = {"kind": require_sensor(array).kind}
    for key, value in array._arguments().items():
        if isinstance(value, Calibration):
            table[key] = calibration_to_dict(value)
        elif value is not None:
            table[key] = list(value) if isinstance(value, tuple) else value
    return table


def array_from_dict(table: object, frequency: float | None = None) -> Sensor:
    """The inverse of `array_to_dict`. It also reads the short forms of docs/formats.md."""
    fields = check_keys(table, _KEYS)
    kind = fields.pop("kind", DEFAULT_KIND)
    if not isinstance(kind, str) or kind not in KINDS:
        raise ValueError(f"kind must be {' or '.join(map(repr, KINDS))}, not {kind!r}")
    for key in fields:
        if key not in KINDS[kind]._file_keys:
            raise ValueError(f"{key} does not apply to an array of kind {kind!r}")
    if "calibration" in fields:
        fields["calibration"] = calibration_from_dict(fields["calibration"])
    for keys in _ALTERNATIVES:
        if len(given := [key for key in keys if key in fields]) > 1:
            raise ValueError(f"give only one of {' and '.join(given)}")
    code, steer, bits = (fields.pop(key, None) for key in ("code", "steer", "code_bits"))
    return _coded(KINDS[kind]._from_file(fields, frequency), code, steer, bits)


def overridden(table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """An array's table with some keys changed, and the other ways of saying them dropped."""
    dropped = {key for keys in _ALTERNATIVES if changes.keys() & keys for key in keys}
    return {key: value for key, value in table.items() if key not in dropped} | dict(changes)


def _coded(array: Sensor, code: str | None, steer: float | None, bits: int | None) -> Sensor:
    if code not in (None, "zero", "wide"):
        raise ValueError(f"code must be 'zero' or 'wide', not {code!r}")
    if bits is not None and code != "wide" and steer is None:
        raise ValueError("code_bits applies only to the wide code or a steered one")
    bits = 4 if bits is None else bits
    if code == "wide":
        return array.replace(phases_rad=wide_code(array, bits=bits))
    if steer is not None:
        return array.replace(phases_rad=steered_code(array, steer, bits=bits))
    return array

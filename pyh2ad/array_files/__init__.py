"""Arrays and calibrations as TOML files, and as plain dicts for other formats to embed."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pyh2ad.array_files import general
from pyh2ad.array_files.calibration import calibration_from_dict, first_version
from pyh2ad.array_files.calibration import calibration_to_dict as calibration_to_dict
from pyh2ad.array_files.values import convert_metres
from pyh2ad.base.checks import whole_number
from pyh2ad.base.files import PathLike
from pyh2ad.base.tables import check_keys, naming, read_toml, write_toml
from pyh2ad.sensors.codes import beam_code, steered_code, wide_code
from pyh2ad.sensors.gains import Calibration
from pyh2ad.sensors.general import Array
from pyh2ad.sensors.hybrid import HybridArray
from pyh2ad.sensors.sensor import SPEED_OF_LIGHT, Sensor, require_sensor
from pyh2ad.sensors.vector import VectorSensor

VERSION = 2


class _Form(NamedTuple):
    """How a kind of sensor is written."""

    version: int
    """The first that has it. A file says no more, so that older releases still read it."""
    keys: tuple[str, ...]
    shape_keys: tuple[str, ...]
    read: Callable[[dict[str, Any], float | None], Sensor]
    """From the keys less those that name a code, and the frequency that converts metres."""
    write: Callable[[Any], dict[str, Any]]


def _hybrid(fields: dict[str, Any], frequency: float | None) -> HybridArray:
    if "ula" in fields:
        fields |= {"subarray_sizes": 1, "subarrays": whole_number("ula", fields.pop("ula"))}
    if not {"subarray_sizes", "subarrays"} <= fields.keys():
        raise ValueError("a line array needs both subarray_sizes and subarrays, or else ula")
    convert_metres(fields, frequency)
    return HybridArray(**fields)


PHASE_KEYS = ("phases_rad", "code", "steer", "beam")
_CODE_KEYS = (*PHASE_KEYS, "code_bits")
_LINE_KEYS = ("subarray_sizes", "subarrays", "ula")
_FORMS = {
    HybridArray.kind: _Form(
        1,
        (*_LINE_KEYS, "spacing", "spacing_m", "coherent", *_CODE_KEYS),
        _LINE_KEYS,
        _hybrid,
        HybridArray._arguments,
    ),
    VectorSensor.kind: _Form(
        1,
        ("polarization", "physical_h", "channels"),
        (),
        lambda fields, _: VectorSensor(**fields),
        VectorSensor._arguments,
    ),
    Array.kind: _Form(
        2, (*general.KEYS, *_CODE_KEYS), general.SHAPE_KEYS, general.from_fields, general.to_fields
    ),
}

HOW_TO_GIVE = (
    "use --array FILE, --ula N, --circle N, --grid NxN, --positions-m FILE, --subarray-sizes with "
    "--subarrays, or --vector-sensor"
)
SHAPE_KEYS = frozenset({"kind"}).union(*(form.shape_keys for form in _FORMS.values()))
"""A table with any of these describes a whole array."""

_KEYS = ("kind", "calibration", *(key for form in _FORMS.values() for key in form.keys))
# Of each set, a table may hold one key.
_ALTERNATIVES = (
    ("ula", "subarray_sizes"),
    ("ula", "subarrays"),
    ("spacing", "spacing_m"),
    ("radius", "radius_m"),
    PHASE_KEYS,
)


def load_array(path: PathLike, frequency: float | None = None) -> Sensor:
    """Read an array file. One that gives its size in metres needs `frequency`, in hertz."""
    table = read_array_table(path)
    with naming(path):
        return array_from_dict(table, frequency)


def save_array(array: Sensor, path: PathLike, force: bool = False) -> None:
    """Write an array file, with the array's phases and calibration."""
    table = array_to_dict(array)
    version = max(_FORMS[array.kind].version, first_version(array.calibration))
    version = version if array.schedule is None else VERSION
    write_toml(path, {"version": version} | table, force)


def load_calibration(path: PathLike) -> Calibration:
    """Read a calibration file, or the calibration in an array file."""
    table = read_array_table(path)
    with naming(path):
        return calibration_from_dict(table.get("calibration", table))


def save_calibration(calibration: Calibration, path: PathLike, force: bool = False) -> None:
    table = calibration_to_dict(calibration)
    write_toml(path, {"version": first_version(calibration), "calibration": table}, force)


def read_array_table(path: PathLike) -> dict[str, Any]:
    return read_toml(path, VERSION)


def array_to_dict(array: Sensor) -> dict[str, Any]:
    """Numbers, text, lists and dicts only, which JSON and TOML both hold exactly."""
    table: dict[str, Any] = {"kind": require_sensor(array).kind}
    for key, value in _FORMS[array.kind].write(array).items():
        if isinstance(value, Calibration):
            table[key] = calibration_to_dict(value)
        elif value is not None:
            table[key] = np.array(value).tolist() if isinstance(value, tuple) else value
    return table


def array_from_dict(table: object, frequency: float | None = None) -> Sensor:
    """The inverse of `array_to_dict`. It also reads the short forms of docs/formats.md."""
    fields = check_keys(table, _KEYS)
    kind = kind_of(fields)
    fields.pop("kind", None)
    for key in fields:
        if key not in (*_FORMS[kind].keys, "calibration"):
            raise ValueError(f"{key} does not apply to an array of kind {kind!r}")
    if "calibration" in fields:
        fields["calibration"] = calibration_from_dict(fields["calibration"])
    for keys in _ALTERNATIVES:
        if len(given := [key for key in keys if key in fields]) > 1:
            raise ValueError(f"give only one of {' and '.join(given)}")
    coding = [fields.pop(key, None) for key in ("code", "steer", "beam", "code_bits")]
    return _coded(_FORMS[kind].read(fields, frequency), *coding)


def kind_of(table: Mapping[str, Any]) -> str:
    """The kind that a table names, or else the one whose shape it gives."""
    shaped = (name for name, form in _FORMS.items() if table.keys() & form.shape_keys)
    kind = table.get("kind", next(shaped, HybridArray.kind))
    if not isinstance(kind, str) or kind not in _FORMS:
        raise ValueError(f"kind must be {' or '.join(map(repr, _FORMS))}, not {kind!r}")
    return kind


def outline(table: Mapping[str, Any], coded: bool = False) -> Sensor:
    """An array with a table's antennas and channels, for when its frequency is not yet known.
    It has the table's looks only if it is `coded`."""
    dropped = ("code", "code_bits", "calibration", "view", *(() if coded else PHASE_KEYS))
    return array_from_dict({k: v for k, v in table.items() if k not in dropped}, SPEED_OF_LIGHT)


def overridden(table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """An array's table with some keys changed, and the other ways of saying them dropped."""
    dropped = {key for keys in _ALTERNATIVES if changes.keys() & keys for key in keys}
    return {key: value for key, value in table.items() if key not in dropped} | dict(changes)


def _coded(array: Sensor, code: str | None, steer: Any, beam: Any, bits: int | None) -> Sensor:
    if code not in (None, "zero", "wide"):
        raise ValueError(f"code must be 'zero' or 'wide', not {code!r}")
    shifters = {} if bits is None else {"bits": bits}
    if code == "wide":
        return array.replace(phases_rad=wide_code(array, **shifters))
    for toward, point in ((steer, steered_code), (beam, beam_code)):
        if toward is not None and np.ndim(toward) > len(array.direction_shape):
            return array.replace(phases_rad=[point(array, one, **shifters) for one in toward])
        if toward is not None:
            return array.replace(phases_rad=point(array, toward, **shifters))
    if shifters:
        raise ValueError("code_bits applies only to the wide code, a steered one or a beam")
    return array

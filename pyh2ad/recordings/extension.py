"""The `pyh2ad` extension of SigMF, which docs/formats.md specifies."""

from collections.abc import Mapping, Sequence
from typing import Any

from pyh2ad.base.checks import real_array
from pyh2ad.base.tables import check_version, naming
from pyh2ad.recordings.contents import RecordedTruth

NAME, VERSION = "pyh2ad", "1.2.0"

ARRAY = "pyh2ad:array"
SNAPSHOTS = "pyh2ad:snapshots"
LOOKS = "pyh2ad:looks"
NOISE_BANDWIDTH = "pyh2ad:noise_bandwidth"
ESTIMATOR = "pyh2ad:estimator"
SIMULATION = "pyh2ad:simulation"

PHASES = "pyh2ad:phases_rad"
PHASES_AS = "pyh2ad:phases_as"
GAIN = "pyh2ad:gain_db"
BLOCK = "pyh2ad:block"
BLOCKS = "pyh2ad:blocks"
TRUE_ANGLES = "pyh2ad:true_angles"
TRUE_RATE = "pyh2ad:true_rate"

ESTIMATOR_KEYS = (
    *("method", "sources", "smoothing", "full_scale"),
    *("keep_dc", "power_spread_db", "view"),
)
"""No model is among them: a recording must not choose a file for its reader to run."""

# SigMF's own: we read `spatial`, and the others do not change what the samples mean.
_HARMLESS = ("spatial", "antenna", "capture_details", "signal", "traceability")

# The captures come last, so that a recorder can add one by writing over the closing brackets.
OPENING = '{"annotations": [],\n"global": '
CLOSING = "\n]}\n"


def check_extension(fields: Mapping[str, Any]) -> None:
    for extension in fields.get("core:extensions", ()):
        if extension["name"] == NAME:
            with naming(f"the {NAME} extension"):
                major = extension["version"].partition(".")[0]
                check_version(int(major) if major.isdecimal() else major, int(VERSION[0]))
        elif not extension["optional"] and extension["name"] not in _HARMLESS:
            raise ValueError(f"it needs the extension {extension['name']!r}, which pyh2ad lacks")


def is_narrowband(fields: Mapping[str, Any], first_capture: Mapping[str, Any]) -> bool:
    """Whether `simulate` made it without a band, or `live` recorded it, as a board splits none."""
    if SIMULATION not in fields:
        return BLOCK in first_capture
    return not (isinstance(fields[SIMULATION], dict) and fields[SIMULATION].get("wideband"))


def read_phases(captures: Sequence[Mapping[str, Any]]) -> list[tuple[float, ...] | None]:
    """Each capture's phases. Captures that name another's share its tuple."""
    phases: list[tuple[float, ...] | None] = []
    for capture in captures:
        if PHASES in capture:
            phases.append(tuple(real_array(PHASES, capture[PHASES]).ravel().tolist()))
        elif PHASES_AS in capture:
            index = capture[PHASES_AS]
            if type(index) is not int or not 0 <= index < len(phases):
                raise ValueError(f"{PHASES_AS} must be an earlier capture's index, not {index!r}")
            phases.append(phases[index])
        else:
            phases.append(None)
    return phases


def read_truth(capture: Mapping[str, Any], snapshots: int) -> RecordedTruth | None:
    if TRUE_ANGLES not in capture:
        return None
    angles = real_array(TRUE_ANGLES, capture[TRUE_ANGLES])
    if angles.ndim not in (1, 2) or angles.shape[1:] not in ((), (2,)):
        raise ValueError(f"{TRUE_ANGLES} must list angles, or pairs of azimuth and elevation")
    if TRUE_RATE not in capture:
        return RecordedTruth(angles)
    rate = real_array(TRUE_RATE, capture[TRUE_RATE])
    if rate.shape != angles.shape:
        raise ValueError(f"{TRUE_RATE} must have one rate for each angle")
    return RecordedTruth(angles - rate / 2, rate / snapshots)

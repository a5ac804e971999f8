"""An array, its codes and its calibration as a C header for a port."""

import re
import textwrap
from typing import Any

import numpy as np

from pyh2ad._abi import lib
from pyh2ad.base.checks import positive_number, whole_number
from pyh2ad.board.records import nearest_codes
from pyh2ad.board.search import search_phases
from pyh2ad.sensors.sensor import Sensor

VERSION = 1
_USUAL_BITS = 4
_C_TYPES = {"f": "double", "i": "int", "u": "uint8_t"}


def _literal(value: Any) -> str:
    """Python writes a float with the digits that read back as the same bits."""
    if isinstance(value, dict):
        return "{" + ", ".join(f".{key} = {_literal(part)}" for key, part in value.items()) + "}"
    if isinstance(value, tuple | list):
        return "{" + ", ".join(map(_literal, value)) + "}"
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def _statement(text: str) -> str:
    lines = textwrap.wrap(text, 100, initial_indent=" " * 4, subsequent_indent=" " * 8)
    return "\n".join(lines)


def c_header(
    array: Sensor, name: str = "array", bits: int | None = None, frequency: float | None = None
) -> str:
    """It defines `name_configure`, which fills in an `h2ad_board_config`. The codes are the array's
    own phases, or else those that `live` would search with."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f"the name must be a C identifier, not {name!r}")
    members, lines, looks = array._to_struct(), [], 1

    def table(part: str, values: Any) -> str:
        kind, numbers = _C_TYPES[values.dtype.kind], _literal(values.ravel().tolist())
        lines.append(f"static const {kind} {part}[] = {numbers};")
        return part

    if "general" in members:
        parts = members["general"].items()
        named = {k: table(k, v) if isinstance(v, np.ndarray) else v for k, v in parts}
        lines.append(f"static const h2ad_general_array general = {_literal(named)};")
        lines.append("config->array = h2ad_array_of(&general);")
    else:
        struct = {"kind": array._struct_kind} | members
        lines.append(f"config->array = (h2ad_array){_literal(struct)};")
    if array.calibration is not None:
        calibration = array.calibration.gains_for("a board")
        calibration.check_frequency(frequency)
        gains, frequency = np.array(calibration.gains), frequency or calibration.frequency
        lines.append(f"config->array.calibration_re = {table('gains_re', gains.real)};")
        lines.append(f"config->array.calibration_im = {table('gains_im', gains.imag)};")
    if frequency is not None:
        lines.append(f"config->frequency = {positive_number('frequency', frequency)};")
    if bits is not None or array.antennas > array.channels or array.phases_rad is not None:
        if not array.shifters:
            raise ValueError("this sensor has no phase shifters")
        bits = _USUAL_BITS if bits is None else bits
        bits = whole_number("shifter_bits", bits, 1, lib.H2AD_MAX_SHIFTER_BITS)
        phases, most = array.phases_rad, lib.h2ad_board_most_looks(array.antennas)
        if phases is None:
            phases = search_phases(array.with_calibration(None), bits, most)
        if (looks := phases.size // array.antennas) > most:
            raise ValueError(f"a board of {array.antennas} antennas takes at most {most} looks")
        lines.append(f"config->codes = {table('codes', nearest_codes(phases, bits))};")
        lines += [f"config->shifter_bits = {bits};", f"config->looks = {looks};"]
        lines += ["config->schedules = h2ad_board_schedules();"] * (looks > 1)
    big = name.upper()
    sizes = {"CHANNELS": array.channels, "ANTENNAS": array.antennas, "LOOKS": looks}
    return "\n".join(
        [
            f"/* Written by pyh2ad header, format {VERSION}:\n * {array}. */",
            f'#ifndef {big}_HEADER_H\n#define {big}_HEADER_H\n\n#include "h2ad/board.h"\n',
            "enum { " + ", ".join(f"{big}_{key} = {n}" for key, n in sizes.items()) + " };\n",
            "/* clang-format off */",
            f"static inline void {name}_configure(h2ad_board_config *config) {{",
            *map(_statement, lines),
            "}\n/* clang-format on */\n\n#endif\n",
        ]
    )

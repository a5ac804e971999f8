"""Bit for bit, C against C: instruction sets, compilers and targets. And the C library alone."""

import platform
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from pyh2ad import HybridArray, VectorSensor
from pyh2ad.base import isa
from pyh2ad.estimation.estimator import methods
from support.native import cmake_build, require, run

SANITIZERS = "-O0 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
TOOLS = {
    "host": [],
    "clang": ["clang"],
    "sanitized": ["clang"],
    "aarch64": ["aarch64-linux-gnu-gcc", "qemu-aarch64"],
    "arm": ["arm-linux-gnueabihf-gcc", "qemu-arm"],
}
EMULATORS = {"aarch64": ["qemu-aarch64"], "arm": ["qemu-arm"]}
DEFINITIONS = {
    "host": [],
    "clang": ["CMAKE_C_COMPILER=clang"],
    "sanitized": [
        "CMAKE_C_COMPILER=clang",
        f"CMAKE_C_FLAGS_RELEASE={SANITIZERS}",
        "EMULATE_AVX512=ON",
    ],
    "aarch64": [
        "CMAKE_SYSTEM_NAME=Linux",
        "CMAKE_SYSTEM_PROCESSOR=aarch64",
        "CMAKE_C_COMPILER=aarch64-linux-gnu-gcc",
        "CMAKE_EXE_LINKER_FLAGS=-static",
    ],
    # ARM mode, as on a Raspberry Pi. The Cortex-M7's tests run the Thumb build.
    "arm": [
        "CMAKE_SYSTEM_NAME=Linux",
        "CMAKE_SYSTEM_PROCESSOR=arm",
        "CMAKE_C_COMPILER=arm-linux-gnueabihf-gcc",
        "CMAKE_C_FLAGS=-marm -mcpu=cortex-a7 -mfpu=neon-vfpv4",
        "CMAKE_C_FLAGS_RELEASE=-O1",
        "CMAKE_EXE_LINKER_FLAGS=-static",
    ],
}
X86 = platform.machine() == "x86_64"
VECTORISED = sorted(set(isa.AVAILABLE) - {"generic"})
INSTRUCTION_SETS = {
    "host": VECTORISED,
    "clang": VECTORISED,
    "sanitized": ["avx2", "avx512"] if X86 else VECTORISED,
    "aarch64": ["neon"],
    "arm": ["arm-dsp"],
}
# Without --full, the slow builds take only every so many of the methods' plans.
STRIDES = {
    ("sanitized", "avx2"): 2,
    ("sanitized", "avx512"): 3,
    ("aarch64", "neon"): 5,
    ("arm", "arm-dsp"): 7,
}
FUSED = re.compile(r"\s(v?fn?m(add|sub)\w*|fml[as]|fcmla)\s")


@cache
def built(name):
    require(*TOOLS[name])
    if name == "sanitized" and not Path("/usr/include/simde").exists():
        pytest.skip("needs SIMDe's headers")
    return cmake_build("tests/native", f"native-{name}", "H2AD_WERROR=ON", *DEFINITIONS[name])


@cache
def output(build, program, *arguments):
    return run(*EMULATORS.get(build, []), built(build) / program, *arguments).splitlines()


def test_every_method_is_run_and_gives_finite_numbers():
    rows = [line.split() for line in output("host", "every_method", "generic")]
    arrays = HybridArray.ula(2), VectorSensor()
    assert {row[0] for row in rows} == {m for array in arrays for m in methods(array)}
    assert {row[5] for row in rows} == {"ok", "ambiguous", "mismatch", "no-signal"}
    for row in rows:
        assert np.isfinite(np.frombuffer(bytes.fromhex("".join(row[6:])), ">f8")).all(), row[:6]


def test_every_kind_of_series_finds_its_sources_in_finite_numbers():
    rows = [line.split() for line in output("host", "every_series", "generic")]
    assert len({row[0] for row in rows if row[1:3] == ["1", "ok"]}) == 6
    for row in rows:
        assert np.isfinite(np.frombuffer(bytes.fromhex("".join(row[3:])), ">f8")).all(), row[:3]


@pytest.mark.parametrize(
    ("build", "name"),
    [("clang", "generic")]
    + [(build, n) for build, names in INSTRUCTION_SETS.items() for n in names],
)
@pytest.mark.parametrize("program", ["every_method", "every_series"])
def test_every_method_gives_the_bits_of_generic_c(build, name, program, full):
    thinned = program == "every_method" and not full and (build, name) in STRIDES
    stride = [str(STRIDES[build, name])] if thinned else []
    found = output(build, program, name, *stride)
    expected = output("host", program, "generic", *stride)
    assert [a[:70] for a, b in zip(found, expected, strict=True) if a != b] == []


@pytest.mark.parametrize("build", TOOLS)
def test_kernels_agree_with_the_generic_ones(build):
    assert output(build, "every_kernel") == [f"{name}: 0 wrong" for name in INSTRUCTION_SETS[build]]


@pytest.mark.parametrize("build", ["host", "clang", "aarch64"])
def test_only_the_covariance_kernels_have_fused_instructions(build):
    objdump = "aarch64-linux-gnu-objdump" if build == "aarch64" else "objdump"
    require(objdump)
    objects = built(build).glob("csrc/**/src/*/*.o")
    fused = {path.name for path in objects if FUSED.search(run(objdump, "-d", path))}
    x86 = X86 and build != "aarch64"
    assert fused == ({"avx2.c.o", "avx512.c.o"} if x86 else {"neon.c.o"})


def test_the_core_has_no_heap_io_or_global_state():
    require("nm")
    symbols = [line.split() for line in run("nm", built("host") / "csrc/libh2ad.a").splitlines()]
    outside = {row[1] for row in symbols if len(row) == 2 and not row[1].startswith(("h2ad_", "_"))}
    assert outside <= {"memcpy", "memmove", "memset", "memcmp", "strlen"}
    assert [row[2] for row in symbols if len(row) == 3 and row[1] in "bBcC"] == []


def test_a_separate_project_finds_and_links_the_installed_library(tmp_path):
    run("cmake", "--install", built("host") / "csrc", "--prefix", tmp_path)
    example = cmake_build("csrc/examples", tmp_path / "example", f"CMAKE_PREFIX_PATH={tmp_path}")
    assert run(example / "bearing") == "41.000 degrees\nok\n"

"""The C library in other people's builds: their processors, and their CMake projects."""

import json
import re

import pytest

from support.native import require, run
from support.paths import ROOT

GCC = ["arm-none-eabi-gcc"]
CLANG = ["clang", "--target=arm-linux-gnueabihf"]
PROCESSORS = {
    "Raspberry Pi Zero": "-marm -mcpu=arm1176jzf-s -mfpu=vfp -mfloat-abi=hard",
    "Cortex-A9": "-marm -mcpu=cortex-a9 -mfpu=neon -mfloat-abi=hard",
    "Cortex-A9, Thumb": "-mthumb -mcpu=cortex-a9 -mfpu=neon -mfloat-abi=hard",
    "Cortex-R5": "-marm -mcpu=cortex-r5 -mfpu=vfpv3-d16 -mfloat-abi=hard",
    "Cortex-M4, no FPU": "-mthumb -mcpu=cortex-m4 -mfloat-abi=soft",
    "Cortex-M0, no DSP": "-mthumb -mcpu=cortex-m0 -mfloat-abi=soft",
}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", [GCC, CLANG], ids=["gcc", "clang"])
@pytest.mark.parametrize("processor", PROCESSORS)
def test_the_arm_kernel_compiles(processor, compiler, level, tmp_path):
    """It is the only source with assembly, and so the only one that the mode matters to."""
    require(compiler[0], "arm-linux-gnueabihf-gcc")
    if compiler is CLANG and "soft" in PROCESSORS[processor]:
        compiler = [*CLANG, "-D__ARM_PCS_VFP"]  # glibc's headers are here for hard floats only
    flags = f"{PROCESSORS[processor]} {level} -std=c11 -Wall -Wextra -Werror -Iinclude -Isrc"
    source, target = "src/kernels/arm_dsp.c", tmp_path / "kernel.o"
    run(*compiler, *flags.split(), "-c", source, "-o", target, cwd=ROOT / "csrc")
    assert ("h2ad_kernels_arm_dsp" in run("nm", target)) == ("no DSP" not in processor)


def configured(source, build, *options):
    """The build type, and the -O level that takes effect on each source file, by its name."""
    require("cmake")
    run("cmake", "-S", source, "-B", build, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options)
    chosen = re.search(r"^CMAKE_BUILD_TYPE:\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.M)
    levels = {
        entry["file"].rpartition("/")[2]: ["", *re.findall(r" (-O\w*)", entry["command"])][-1]
        for entry in json.loads((build / "compile_commands.json").read_text())
    }
    return chosen[1], levels


@pytest.mark.parametrize("folder", ["csrc", "firmware_sim"])
@pytest.mark.parametrize(
    ("choice", "build_type", "theirs", "ours"),
    [
        ("", "", "", "-O3"),
        ('set(CMAKE_BUILD_TYPE Debug CACHE STRING "" FORCE)', "Debug", "", ""),
        ("set(CMAKE_C_FLAGS -Os)", "", "-Os", "-Os"),
        ("add_compile_options(-Og)", "", "-Og", "-Og"),
    ],
    ids=["nothing", "a build type", "flags", "options"],
)
def test_a_parent_project_keeps_its_choice(folder, choice, build_type, theirs, ours, tmp_path):
    (tmp_path / "parent.c").write_text("int main(void) { return 0; }\n")
    (tmp_path / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.20)\nproject(parent C)\n{choice}\n"
        f'add_subdirectory("{ROOT / folder}" h2ad)\n'
        "add_executable(parent parent.c)\ntarget_link_libraries(parent h2ad::h2ad)\n"
    )
    found, levels = configured(tmp_path, tmp_path / "build")
    assert (found, levels.pop("parent.c"), set(levels.values())) == (build_type, theirs, {ours})


def test_the_library_alone_is_a_release_build(tmp_path):
    assert configured(ROOT / "csrc", tmp_path)[0] == "Release"

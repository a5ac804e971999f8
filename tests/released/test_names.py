"""Every name that the released manual shows still exists."""

import inspect
import re
import tomllib
from pkgutil import resolve_name

import numpy as np
import pytest

import pyh2ad
from support.boards import SMALL, patient_board
from support.native import require, run
from support.paths import RELEASED, ROOT

NAMES = {
    table: {owner: names.split() for owner, names in owners.items()}
    for table, owners in tomllib.loads((RELEASED / "names.toml").read_text()).items()
}


def each(table):
    return pytest.mark.parametrize(("owner", "names"), NAMES[table].items(), ids=NAMES[table])


@each("modules")
def test_modules(owner, names):
    module = resolve_name(f"{owner}:")
    assert [name for name in names if not hasattr(module, name)] == []


@pytest.fixture(scope="module")
def instances():
    estimator = pyh2ad.Estimator(SMALL)
    result = estimator(pyh2ad.simulate(SMALL, [10.0], 20, seed=1))
    with patient_board(SMALL) as board:
        yield {
            "HybridArray": SMALL,
            "VectorSensor": pyh2ad.VectorSensor(),
            "Estimator": estimator,
            "Result": result,
            "Calibration": pyh2ad.Calibration(np.ones(2)),
            "Flaws": pyh2ad.Flaws(),
            "Track": pyh2ad.Tracker(SMALL).update(result)[0],
            "Recording": pyh2ad.open_recording(RELEASED / "files" / "hybrid.sigmf-meta"),
            "Board": board,
            "Block": board.estimate(),
            "Scene": board.set_scene([]),
        }


@each("attributes")
def test_attributes(owner, names, instances):
    assert [name for name in names if not hasattr(instances[owner], name)] == []


@each("parameters")
def test_parameters(owner, names):
    assert set(names) - set(inspect.signature(resolve_name(owner)).parameters) == set()


@each("options")
def test_options(owner, names):
    assert set(names) - set(re.findall(r"--[\w-]+", run(*owner.split(), "--help"))) == set()


def test_c_names_are_declared(tmp_path):
    require("cc")
    names = NAMES["c"]
    lines = [
        *(f"#include <h2ad/{header}>" for header in names["headers"]),
        "void use(h2ad_board_config *config) {",
        *(f"(void)({name} *)0;" for name in names["types"]),
        *(f"(void){name};" for name in names["constants"]),
        *(f"(void)&{name};" for name in names["symbols"]),
        *(f"(void)config->{name};" for name in names["board_config"]),
        "}",
    ]
    (tmp_path / "names.c").write_text("\n".join(lines))
    folders = [ROOT / "csrc" / "include", *ROOT.glob("firmware_sim/*/include")]
    run("cc", "-std=c11", "-fsyntax-only", *(f"-I{one}" for one in folders), tmp_path / "names.c")


def test_cmake_targets(tmp_path):
    require("cmake")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(user C)\n"
        f'add_subdirectory("{ROOT / "firmware_sim"}" h2ad)\n'
        + "".join(f"get_target_property(kind {name} TYPE)\n" for name in NAMES["c"]["targets"])
    )
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build")

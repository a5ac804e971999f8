"""The shipped files, and the refusal of files that do not fit."""

import hashlib
import json
import os
import shlex
import subprocess
import sys

import numpy as np
import pytest

from pyh2ad import Calibration, Estimator, HybridArray, VectorSensor, steered_code
from pyh2ad.cli.commands.train import command
from pyh2ad.networks import catalog

MBDNN = catalog.FOLDER / "mbdnn-7-11-13.onnx"
SHIPPED = sorted(catalog.manifest())


def parsed(line):
    """The array and the options that a `pyh2ad train` command line describes."""
    arguments = shlex.split(line)
    assert arguments[:2] == ["pyh2ad", "train"]
    given = command.make_context("train", arguments[2:]).params
    if given["vector_sensor"]:
        return VectorSensor(given["polarization"]), given
    return HybridArray(given["subarray_sizes"], given["subarrays"], given["spacing"]), given


def test_the_manifest_lists_every_file():
    assert sorted(path.name for path in catalog.FOLDER.glob("*.onnx")) == SHIPPED
    assert sum((catalog.FOLDER / name).stat().st_size for name in SHIPPED) < 15e6


@pytest.mark.parametrize("name", SHIPPED)
def test_an_entry_describes_its_file(name):
    entry = catalog.manifest()[name]
    array, given = parsed(entry["command"])
    assert (given["out"].name, given["seed"]) == (name, entry["seed"])
    model = catalog.shipped(array, given["method"])
    assert model.path.name == name
    assert hashlib.sha256(model.data).hexdigest() == entry["sha256"]
    for key in ("method", "array", "command", "seed"):
        assert model.description[key] == entry[key]


@pytest.mark.parametrize(
    ("array", "method"),
    [
        (HybridArray((5, 7, 11), 16), "mbdnn"),
        (HybridArray((13, 11, 7), (8, 9, 10)), "mbdnn"),
        (HybridArray((7, 11, 13), 16, spacing=0.45), "mbdnn-paper"),
        (VectorSensor((45, -12.5)), "dnn"),
        (VectorSensor((30, 61)), "dnn-paper"),
    ],
)
def test_another_array_is_refused_with_the_command_that_trains_for_it(array, method):
    with pytest.raises(ValueError, match="no shipped") as refusal:
        Estimator(array, method)
    described, given = parsed(str(refusal.value).split("`")[1])
    assert (described, given["method"]) == (array, method)


def test_other_phases_are_refused(paper_array):
    steered = paper_array.with_phases(steered_code(paper_array, 20, bits=None))
    with pytest.raises(ValueError, match=r"other shifter phases.*save_array.*--array array\.toml"):
        Estimator(steered, "mbdnn", model=MBDNN)


def test_what_a_network_does_not_depend_on_is_free(paper_array):
    for changes in (
        {"subarrays": (8, 20, 33)},
        {"coherent": True},
        {"phases_rad": np.zeros(496)},
        {"calibration": Calibration(np.full(48, 2j))},
    ):
        assert catalog.shipped(paper_array.replace(**changes), "mbdnn").path == MBDNN


def test_a_file_for_another_method_or_array_is_refused(paper_array):
    with pytest.raises(ValueError, match="it is for mbdnn, not mbdnn-paper"):
        Estimator(paper_array, "mbdnn-paper", model=MBDNN)
    with pytest.raises(ValueError, match=r"sizes \[7, 11, 13\], not \[11, 13, 17\].*pyh2ad train"):
        Estimator(HybridArray((11, 13, 17), 16), "mbdnn", model=MBDNN)


def test_an_unknown_polarization_is_refused():
    with pytest.raises(ValueError, match="need the polarization"):
        Estimator(VectorSensor(), "dnn")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-1],
        lambda data: data + b"\n",
        lambda data: data[:3000] + bytes([data[3000] ^ 1]) + data[3001:],
        lambda data: data.replace(b"\n", b"\r\n"),
    ],
)
def test_a_damaged_file_is_refused(paper_array, tmp_path, damage):
    path = tmp_path / "model.onnx"
    path.write_bytes(damage(MBDNN.read_bytes()))
    with pytest.raises(ValueError, match=r"damaged.*pyh2ad train"):
        Estimator(paper_array, "mbdnn", model=path)


def test_newer_versions_are_refused(paper_array, tmp_path):
    path = tmp_path / "newer"
    description = catalog.describe(paper_array, "mbdnn", version=catalog.VERSION + 1)
    path.write_bytes(catalog.seal(description.encode()))
    with pytest.raises(ValueError, match="upgrade pyh2ad"):
        Estimator(paper_array, "mbdnn", model=path)
    path.write_text(json.dumps({"version": catalog.VERSION + 1, "models": {}}))
    with pytest.raises(ValueError, match="upgrade pyh2ad"):
        catalog.read_manifest(path)


def test_inference_imports_no_training_library_and_turns_telemetry_off_first():
    script = """
import os, sys, pyh2ad

class Watch:
    def find_spec(self, name, *_):
        assert name not in ("torch", "onnx"), name
        if name == "onnxruntime":
            print(os.environ["ORT_DISABLE_TELEMETRY"])

sys.meta_path.insert(0, Watch())
array = pyh2ad.HybridArray((7, 11, 13), 16)
print(pyh2ad.estimate(pyh2ad.simulate(array, [41], seed=1), array, "mbdnn").status)
"""
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    output = subprocess.check_output([sys.executable, "-P", "-c", script], env=environment)
    assert output.split() == [b"1", b"ok"]

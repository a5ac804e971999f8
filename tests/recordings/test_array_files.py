import json

import numpy as np
import pytest

from pyh2ad import (
    Calibration,
    HybridArray,
    VectorSensor,
    load_array,
    save_array,
    steered_code,
    wide_code,
)
from pyh2ad.array_files import array_from_dict, array_to_dict, load_calibration, save_calibration
from support.commands import pyh2ad, refusal

RNG = np.random.default_rng(0)
SMALL = HybridArray((2, 3), (4, 2))
CALIBRATION = Calibration(RNG.normal(size=(6, 2)) @ [1, 1j], 2.4e9)
ARRAYS = [
    HybridArray.ula(5, 0.37),
    SMALL.replace(phases_rad=RNG.uniform(0, 7, 14), coherent=True, calibration=CALIBRATION),
    VectorSensor(),
    VectorSensor((30, 60), physical_h=True, calibration=CALIBRATION),
]


@pytest.mark.parametrize("array", ARRAYS, ids=str)
def test_an_array_comes_back_exactly(tmp_path, array):
    save_array(array, tmp_path / "a.toml")
    assert load_array(tmp_path / "a.toml") == array
    assert array_from_dict(json.loads(json.dumps(array_to_dict(array)))) == array
    with pytest.raises(FileExistsError):
        save_array(array, tmp_path / "a.toml")


def test_a_calibration_comes_back_from_either_file(tmp_path):
    save_calibration(CALIBRATION, tmp_path / "c.toml")
    save_array(ARRAYS[1], tmp_path / "a.toml")
    assert (
        load_calibration(tmp_path / "c.toml")
        == load_calibration(tmp_path / "a.toml")
        == CALIBRATION
    )


@pytest.mark.parametrize(
    ("text", "array"),
    [
        ("\ufeffula = 8\r\nspacing_m = 0.299792458\r\n", HybridArray.ula(8, 1.0)),
        (
            "subarray_sizes = [2, 3]\nsubarrays = [4, 2]\ncode = 'wide'",
            SMALL.with_phases(wide_code(SMALL)),
        ),
        (
            "subarray_sizes = [2, 3]\nsubarrays = [4, 2]\nsteer = 20\ncode_bits = 6",
            SMALL.with_phases(steered_code(SMALL, 20, 6)),
        ),
    ],
)
def test_short_forms(tmp_path, text, array):
    (tmp_path / "a.toml").write_bytes(text.encode())
    assert load_array(tmp_path / "a.toml", frequency=1e9) == array


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ula = 4\nspaceing = 0.4", "unknown key 'spaceing': did you mean 'spacing'"),
        ("ula = 4\nspacing = '0.4'", "spacing must be a number"),
        ("ula = 4.5", "ula must be a whole number"),
        ("ula = 4\ncoherent = 'no'", "coherent must be"),
        ("ula = 4\nspacing = 0,4", "line 2"),
        ("ula = 4\nspacing = 0.4\nspacing_m = 0.1", "only one of spacing and spacing_m"),
        ("subarrays = 4", "needs both"),
        ("", "needs both"),
        ("version = 3\nula = 4", "version 3"),
        ("ula = 4\n[calibration]\nreal = [1, 1]", "'imag' is missing"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(ValueError, match=f"mine.toml.*{cause}"):
        load_array(tmp_path / "mine.toml")
    pyh2ad("simulate", tmp_path / "a", "--ula 4")
    message = refusal("estimate", tmp_path / "a", "--array", tmp_path / "mine.toml")
    assert cause in message
    assert "mine.toml" in message

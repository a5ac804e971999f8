"""Files that the release wrote open whole, and what is written today keeps their fields."""

import csv
import hashlib
import io
import json
import shutil
import tomllib
from xml.etree import ElementTree

import numpy as np
import pytest

from pyh2ad import (
    Estimator,
    HybridArray,
    VectorSensor,
    __version__,
    _core,
    load_array,
    open_recording,
    simulate,
    steered_code,
    sweep,
    training,
    wide_code,
)
from pyh2ad.array_files import load_calibration
from pyh2ad.networks import catalog
from pyh2ad.studies import Study
from support.commands import estimate, pyh2ad
from support.native import run
from support.paths import RELEASED, ROOT

FILES = RELEASED / "files"
HYBRID = HybridArray((3, 4), 4)
HYBRID_OPTIONS = "--subarray-sizes 3,4 --subarrays 4"


def read_json(path):
    return json.loads(path.read_bytes())


def rows(text):
    """CSV, with numbers where they are."""

    def cell(value):
        try:
            return float(value)
        except ValueError:
            return value

    return [{key: cell(row[key]) for key in row} for row in csv.DictReader(io.StringIO(text))]


def assert_holds(new, old, *, ignored=(), at="the top"):
    """`new` has every field of `old`, and may have more. Numbers may differ a little."""
    if isinstance(old, dict):
        for key in old.keys() - ignored:
            assert key in new, f"{key} is missing at {at}"
            assert_holds(new[key], old[key], ignored=ignored, at=f"{at}, {key}")
    elif isinstance(old, list):
        assert len(new) == len(old), at
        for index, pair in enumerate(zip(new, old, strict=True)):
            assert_holds(*pair, ignored=ignored, at=f"{at}, {index}")
    else:
        assert new == (
            pytest.approx(old, rel=1e-3, abs=0.011) if isinstance(old, float) else old
        ), at


def test_array_files():
    hybrid = HybridArray((3, 4), (4, 5), spacing=0.45, coherent=True)
    assert load_array(FILES / "steered.toml") == hybrid.with_phases(steered_code(hybrid, 15))
    assert load_array(FILES / "vector.toml") == VectorSensor((30, 60), physical_h=True)


def test_calibration_files():
    table = tomllib.loads((FILES / "calibration.toml").read_text())["calibration"]
    calibration = load_calibration(FILES / "calibration.toml")
    assert calibration.frequency == 2.4e9
    assert list(calibration.gains) == list(map(complex, table["real"], table["imag"]))
    assert load_array(FILES / "calibrated.toml") == HybridArray.ula(4).with_calibration(calibration)
    options = "--frequency 2.4e9 --array", FILES / "calibrated.toml"
    (found,) = estimate(FILES / "uncalibrated.npy", *options)
    assert (found["status"], found["angles"]) == ("ok", pytest.approx([-37], abs=0.3))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "array", "datatype"),
    [
        ("hybrid", HYBRID.with_phases(wide_code(HYBRID)), "<c8"),
        ("vector", VectorSensor((30, 60)), "<i2"),
    ],
)
def test_a_recording_gives_its_array_and_every_sample(name, array, datatype):
    (batch,) = open_recording(FILES / f"{name}.sigmf-meta").batches()
    stored = np.fromfile(FILES / f"{name}.sigmf-data", datatype)
    assert batch.array == array
    np.testing.assert_array_equal(batch.samples.swapaxes(1, 2).ravel(), stored)


@pytest.mark.parametrize(
    ("name", "options"), [("hybrid", "--track"), ("vector", ""), ("live", "--track")]
)
def test_a_recording_gives_the_results_that_it_gave(name, options):
    old = [json.loads(line) for line in (FILES / f"{name}.jsonl").read_text().splitlines()]
    only_live = {"steered", "gain_db", "link", "time"} if name == "live" else ()
    assert_holds(estimate(FILES / f"{name}.sigmf-meta", options), old, ignored=only_live)


def test_results_as_csv():
    new = pyh2ad("estimate", FILES / "hybrid.sigmf-meta", "--track --csv").out
    assert_holds(rows(new), rows((FILES / "hybrid.csv").read_text()))


def test_the_study_gives_the_results_that_it_gave(tmp_path):
    sweep(FILES / "study.toml", workers=1, progress=False).to_csv(tmp_path / "study.csv")
    new, old = (rows((one / "study.csv").read_text("utf-8")) for one in (tmp_path, FILES))
    # The verdict has changed since, and the ends of a median's interval are single trials.
    assert_holds(new, old, ignored={"us_per_call", "ok", "ok_gross", "median_low", "median_high"})


def test_the_studys_checkpoint(tmp_path, monkeypatch):
    checkpoint = shutil.copy(FILES / "study.csv.resume", tmp_path)
    saved = read_json(FILES / "study.csv.resume")

    def resume():
        return sweep(FILES / "study.toml", workers=1, checkpoint=checkpoint, progress=False).rows

    if (__version__, _core.ARITHMETIC_REVISION) != ("0.1.0", 1):
        # Trials of two releases must not be mixed. The file's contents are still understood.
        with pytest.raises(ValueError, match="has changed since"):
            resume()
        monkeypatch.setattr(Study, "fingerprint", lambda study: saved["study"])
    assert resume() == saved["rows"]


def test_the_bench_gives_the_reports_that_it_gave(tmp_path):
    options = f"{HYBRID_OPTIONS} --seed 7 --timeout 120 --report report.json --junit report.xml"
    run("pyh2ad-hil", "--bench", FILES / "bench.toml", *options.split(), cwd=tmp_path)
    new, old = (read_json(folder / "report.json") for folder in (tmp_path, FILES))
    assert new.keys() >= old.keys()
    assert_holds(
        new,
        {key: old[key] for key in ("version", "passed", "seed", "bench", "board")},
        ignored={"arithmetic_revision", "protocol_version", "methods"},
    )
    checks = {check["name"]: check for check in new["checks"]}
    for was in old["checks"]:
        check = checks[was["name"]]
        assert check["result"] == was["result"]
        assert check.keys() >= was.keys()
        assert check["measured"].keys() >= was["measured"].keys()
    new, old = (
        {(part.tag, part.get("name"), *part.keys()) for part in ElementTree.parse(path).iter()}
        for path in (tmp_path / "report.xml", FILES / "report.xml")
    )
    assert new >= old


def test_the_trained_model_is_as_its_manifest_says():
    entry = catalog.read_manifest(FILES / "manifest.json")["model.onnx"]
    assert entry == read_json(FILES / "manifest.json")["models"]["model.onnx"]
    found = training.evaluate(HYBRID, "mbdnn", FILES / "model.onnx", entry["trials"], entry["seed"])
    assert_holds(found[-1], entry["accuracy"][-1])


def test_the_training_set_has_the_features_that_are_drawn_today():
    examples = training.draw_examples(HYBRID, "mbdnn", 4, seed=9)._asdict()
    with np.load(FILES / "examples.npz") as old:
        for name in old.keys() - {"version"}:
            np.testing.assert_allclose(examples[name], old[name], rtol=1e-3, atol=1e-3)


def test_training_resumes_from_its_checkpoint(tmp_path):
    for library in "torch", "onnx":
        pytest.importorskip(library, reason="needs the train extra")
    shutil.copy(FILES / "score.pt", tmp_path)
    epochs = []
    options = {"seed": 8, "effort": 0.02, "trials": 50, "checkpoints": tmp_path}
    entry = training.train(
        HYBRID,
        "mbdnn",
        tmp_path / "a.onnx",
        report=lambda *told: epochs.append(told[1:3]),
        **options,
    )
    ((done, planned),) = epochs
    assert done == planned
    assert entry["accuracy"][-1]["share_over_1_deg"] == 0


SHIPPED = read_json(RELEASED / "models" / "manifest.json")["models"]


@pytest.mark.parametrize("name", SHIPPED)
def test_the_shipped_models(name):
    entry, kept = SHIPPED[name], RELEASED / "models" / name
    path = kept if kept.exists() else ROOT / "models" / name
    assert hashlib.sha256(path.read_bytes()).hexdigest() == entry["sha256"]
    if entry["method"].startswith("mbdnn"):
        array, truth = HybridArray(subarrays=16, **entry["array"]), [41.0]
    else:
        array, truth = VectorSensor(**entry["array"]), [[70.0, 20.0]]
    found = Estimator(array, entry["method"], 1, model=path)(simulate(array, truth, 20, 4000, 1))
    # The paper's network for a line is seldom within a degree, and often far off.
    np.testing.assert_allclose(
        found.angles, truth, atol=45 if entry["method"] == "mbdnn-paper" else 2
    )

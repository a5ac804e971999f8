import csv
import json

import pytest
from click.testing import CliRunner

import pyh2ad
from pyh2ad.base.ledger import keeping_ledger
from pyh2ad.cli import group

STUDY = """
trials = 60
snr_db = [0, 10]
snapshots = 20
array = "five.toml"
method = ["root-music", "rule.py:broadside"]
"""


def run(*words):
    return CliRunner().invoke(group, [str(word) for word in words], catch_exceptions=False)


@pytest.fixture
def study(tmp_path):
    (tmp_path / "five.toml").write_text("ula = 5")
    (tmp_path / "rule.py").write_text("def broadside(x, array, sources):\n    return [0.0]")
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"


def test_sweep_writes_a_table_and_a_plot_and_overwrites_neither(study):
    printed = run("sweep", study, "--workers", 1, "--json").stdout.splitlines()
    with study.with_suffix(".csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [(row["array"], row["snr_db"], row["method"]) for row in rows] == [
        ("five", level, method) for level in ("0", "10") for method in ("root-music", "broadside")
    ]
    assert float(rows[1]["rmse"]) == pytest.approx(60 / 3**0.5, rel=0.2)
    assert json.loads(printed[1])["rmse"] == pytest.approx(float(rows[1]["rmse"]))
    assert study.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
    assert not list(study.parent.glob("*.resume"))
    with pytest.raises(FileExistsError, match="--force"):
        run("sweep", study)


def test_sweep_draws_the_studys_figure_saves_its_trials_and_reports_failures(study):
    study.write_text(STUDY + 'format = "svg"\npair_separation = 10')
    study.with_name("rule.py").write_text("def broadside(x, array, sources):\n    return 1 / 0")
    options = ("--workers", 1, "--size", "3.5,2.5", "--panels", "resolved,failed", "--trials", 5)
    ended = run("sweep", study, *options, "--save-trials", study.with_name("trials.csv"))
    assert "'broadside' failed in 10 of 10 trials" in ended.stderr
    assert "resolved (%)  failed (%)" in ended.stdout
    assert 'width="252pt" height="180pt"' in study.with_suffix(".svg").read_text("utf-8")
    assert len(study.with_name("trials.csv").read_text("utf-8").splitlines()) == 1 + 2 * 2 * 2 * 5
    assert not list(study.parent.glob("*.resume*"))
    with keeping_ledger(), pytest.raises(ValueError, match="already writes"):
        run("sweep", study, "--force", "--save-trials", study.with_suffix(".csv"))


def test_a_mistake_in_an_array_file_names_both_files(study):
    study.with_name("five.toml").write_text("ula = 5\nspaceing = 1")
    with pytest.raises(ValueError, match=r"study.toml: array: .*five.toml: unknown key 'spaceing'"):
        run("sweep", study)


def test_design_judges_an_array(tmp_path):
    array = ("--subarray-sizes", "4,4", "--subarrays", 3)
    text = run("design", *array, "--trials", 3, "--plot", tmp_path / "a.png").stdout
    assert "Unambiguous: no: directions 0.5 apart" in text
    assert "subarrays of 4: -90.00, -30.00, 30.00, 90.00" in text
    assert (tmp_path / "a.png").exists()


def test_design_writes_the_best_array_for_a_budget(tmp_path):
    budget = ("--antennas", 30, "--channels", 8, "--groups", 2, "--spacing", 0.45)
    printed = run("design", *budget, "--trials", 2, "--out", tmp_path / "a.toml", "--json").stdout
    array, report = pyh2ad.load_array(tmp_path / "a.toml"), json.loads(printed)
    assert (array.subarrays, array.spacing) == ((4, 4), 0.45)
    assert array.antennas == report["candidates"][0]["antennas"] <= 30
    assert report["unambiguous"]


def test_design_takes_an_array_or_a_budget():
    assert "not both" in run("design", "--ula", 4, "--antennas", 9, "--channels", 4).stderr
    assert "needs both" in run("design", "--antennas", 9).stderr

"""Every output says why a block is not ok."""

import csv
import io

import numpy as np
import pytest

from pyh2ad import HybridArray, Reason, simulate
from support.commands import estimate, pyh2ad

SPARSE = HybridArray.ula(8, spacing=0.8)
REASONS = [None, "alias", "noise", "noise", None]


@pytest.fixture
def recording(tmp_path):
    """A plain source, one with a grating lobe, noise twice, and NaN."""
    levels = np.array([10, 10, -np.inf, -np.inf, 10])[:, None]
    x = simulate(SPARSE, [[3.0], [40.0], [0.0], [0.0], [0.0]], levels, seed=1)
    x[4, 0, 0] = np.nan
    np.save(tmp_path / "a.npy", x)
    return tmp_path / "a.npy", "--ula 8 --spacing 0.8"


def test_json_lines(recording):
    lines = estimate(*recording)
    assert [line["reason"] for line in lines] == REASONS
    assert all(len(line["systematic_std"]) == len(line["std"]) for line in lines)


@pytest.mark.parametrize("options", ["", "--track"])
def test_csv_ends_with_the_newer_columns(recording, options):
    head, *rows = csv.reader(io.StringIO(pyh2ad("estimate", *recording, "--csv", options).out))
    assert head[-2:] == ["systematic_std", "reason"]
    assert {len(row) for row in rows} == {len(head)}
    assert [row[-1] or None for row in rows] == REASONS


def test_the_table_and_its_summary(recording):
    run = pyh2ad("estimate", *recording)
    head, *rows = run.out.splitlines()
    column = slice(head.index("reason"), head.index("notes"))
    assert [row[column].strip() or None for row in rows] == [None, "alias", "noise", None]
    assert rows[2].endswith("2 blocks with no source, to block 3")
    assert [reason for reason in Reason if reason.advice in run.err] == ["noise", "alias"]
    assert "noise (2 blocks): " in run.err


def test_live():
    run = pyh2ad("live --ula 8 --snr-db -100 --blocks 3")
    assert [line["reason"] for line in run.lines] == ["noise"] * 3
    assert f"noise (3 blocks): {Reason.NOISE.advice}" in run.err

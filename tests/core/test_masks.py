"""A mask is never dropped: masked entries are refused, and an empty mask changes nothing."""

import numpy as np
import pytest

from pyh2ad import Calibration, HybridArray, calibrate, crlb, simulate, stages
from pyh2ad.board import simulated_board
from pyh2ad.recordings import write_recording
from pyh2ad.simulation import Flaws, simulate_covariance
from pyh2ad.studies import Study
from pyh2ad.vector import assign, directions_of, great_circle, scene_errors

ULA = HybridArray.ula(4)
X = simulate(ULA, [20], 20, seed=1)
R = X @ X.conj().T
PAIRS = [[10.0, 20.0], [200.0, -30.0]]

CALLS = {
    "angles": ([10.0, 40.0], lambda v: crlb(ULA, v, 10, 100)),
    "a list of batches": ([10.0, 40.0], lambda v: simulate(ULA, [v, v], seed=1)),
    "phases": ([0.0, 1.0, 2.0, 3.0], lambda v: ULA.with_phases(v).phases_rad),
    "gains": ([1, 1j, 2, 1], lambda v: Calibration(v).gains),
    "calibrate": (X, lambda v: calibrate(v, ULA, 20).gains),
    "calibrate a list": (X, lambda v: calibrate([X, v], ULA, 20).gains),
    "snr_db": ([5.0, 10.0], lambda v: simulate(ULA, [0, 30], v, seed=1)),
    "correlation": ([0.5, 0.5], lambda v: simulate(ULA, [0, 30], seed=1, correlation=v)),
    "snapshots": ([50, 60], lambda v: simulate_covariance(ULA, [0], 0, v, 1, blocks=2)),
    "eigen": (R, lambda v: stages.eigen(v)[0]),
    "roots": (R, stages.roots),
    "great_circle": (PAIRS, lambda v: great_circle(v, [0, 0])),
    "directions_of": ([1.0, 2.0, 3.0], directions_of),
    "found": (PAIRS, lambda v: scene_errors(v, PAIRS)),
    "truth": (PAIRS, lambda v: scene_errors(PAIRS, v)),
    "values": ([1.0, 2.0], lambda v: assign(PAIRS, PAIRS, v)),
    "a study": ([0.0, 5.0], lambda v: Study({"array": ULA, "snr_db": v}).fingerprint()),
}


def with_last_masked(values):
    masked = np.ma.array(values, mask=False)
    masked[(-1,) * masked.ndim] = np.ma.masked
    return masked


@pytest.mark.parametrize("name", CALLS)
def test_masked_entries_are_refused_and_an_empty_mask_is_not(name):
    values, call = CALLS[name]
    with pytest.raises(ValueError, match="no masked entries"):
        call(with_last_masked(values))
    assert np.array_equal(call(np.ma.array(values, mask=False)), call(np.array(values)))


def test_masked_samples_are_not_written(tmp_path):
    with pytest.raises(ValueError, match="no masked entries"):
        write_recording(tmp_path / "a.npy", with_last_masked(X), ULA)
    assert not list(tmp_path.iterdir())


def test_masked_samples_are_not_sent_to_a_board():
    x = simulate(ULA, [20], 20, seed=1, flaws=Flaws(adc_bits=12))
    with simulated_board(ULA) as board, pytest.raises(ValueError, match="no masked entries"):
        board.estimate(with_last_masked(x))

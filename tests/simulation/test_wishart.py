import numpy as np
import pytest
from scipy import stats

from pyh2ad import Flaws, HybridArray, VectorSensor, simulate
from pyh2ad.simulation import simulate_covariance

FLAWS = Flaws(channel_gain_db=3, channel_phase_deg=90)


@pytest.mark.parametrize("snapshots", [1, 3, 7, 40])
@pytest.mark.parametrize(
    ("array", "angles"),
    [(HybridArray((2, 3), 3), [-20, 8]), (VectorSensor(), [[10, 20], [200, -50]])],
)
def test_it_has_the_distribution_of_a_blocks_covariance(array, angles, snapshots):
    scene = {"blocks": 3000, "flaws": FLAWS, "correlation": 0.5j}
    x = simulate(array, angles, [3, -2], snapshots, seed=1, **scene).astype(complex)
    direct = x @ x.conj().mT / snapshots
    drawn = simulate_covariance(array, angles, [3, -2], snapshots, seed=2, **scene)
    least = -min(snapshots, 6)
    for feature in (
        lambda r: r[:, 0, 0].real,
        lambda r: r[:, 5, 5].real,
        lambda r: r[:, 1, 4].imag,
        lambda r: np.linalg.eigvalsh(r)[:, -1],
        lambda r: np.linalg.eigvalsh(r)[:, least],
    ):
        assert stats.ks_2samp(feature(direct), feature(drawn)).pvalue > 1e-4


def test_many_snapshots_give_the_true_covariance():
    array = HybridArray.ula(150)
    a = array.steering([33])
    r = simulate_covariance(array, [33], 0, 10**10, seed=1)
    np.testing.assert_allclose(r, a @ a.conj().T + np.eye(150), atol=2e-4)


def test_each_block_has_its_own_scene_and_snapshots():
    angles = [[[10, 20]], [[50, -5]], [[300, 60]]]
    whole = simulate_covariance(VectorSensor(), angles, [[0], [5], [9]], [2, 50, 4000], seed=3)
    last = simulate_covariance(VectorSensor(), angles[2], 9, 4000, seed=3, first_block=2)
    np.testing.assert_array_equal(whole[2], last)
    assert np.linalg.matrix_rank(whole, tol=1e-4).tolist() == [2, 6, 6]


def test_an_adc_is_refused():
    with pytest.raises(ValueError, match="not Wishart"):
        simulate_covariance(HybridArray.ula(4), [0], flaws=Flaws(adc_bits=8))

"""A result's reason and systematic error, from the C core to Python."""

import pickle

import numpy as np
import pytest

from pyh2ad import Estimator, HybridArray, Reason, estimate
from pyh2ad._abi import ffi, lib
from support.blocks import block
from support.results import made_result

ARRAY = HybridArray.ula(8)


def test_reasons_have_the_cores_names_in_its_order():
    codes = range(1, lib.H2AD_REASON_LAST + 1)
    assert list(Reason) == [ffi.string(lib.h2ad_reason_name(code)).decode() for code in codes]
    assert all(reason.advice.endswith(".") and Reason(str(reason)) is reason for reason in Reason)


def test_only_a_block_that_is_not_ok_has_a_reason():
    rng = np.random.default_rng(1)
    found = estimate(np.stack([block(rng, ARRAY, [10.0], 10), block(rng, ARRAY, [], [])]), ARRAY)
    assert found.reason.dtype == object
    assert found.reason.tolist() == [None, "noise"]
    assert found[0].reason is None
    assert found[1].reason is Reason.NOISE
    assert found.systematic_std.shape == found.std.shape
    assert np.isnan(found.systematic_std[1]).all()


@pytest.mark.parametrize(("angle", "std"), [(10.0, 0.4), ((10.0, 20.0), (0.4, 0.8))])
def test_a_pickle_keeps_the_reason_and_the_systematic_error(angle, std):
    found = pickle.loads(pickle.dumps(made_result([angle], std, 0.25, "mismatch", "wiring")))
    assert found.reason is Reason.WIRING
    assert pickle.loads(pickle.dumps(found.reason)) is Reason.WIRING
    assert np.array_equal(found.systematic_std, [np.multiply(std, 0.5)])


def test_keep_dc_is_a_flag():
    with pytest.raises(TypeError, match="keep_dc must be True or False"):
        Estimator(ARRAY, keep_dc="no")

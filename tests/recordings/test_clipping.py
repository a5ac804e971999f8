"""The share clipped, of samples that are filtered before an estimator sees them."""

import numpy as np
import pytest

from pyh2ad.estimation.clipping import clipped_shares

LAYOUTS = {
    "by channel": lambda x: x,
    "interleaved": lambda x: x.swapaxes(1, 2).copy().swapaxes(1, 2),
    "a file a channel": lambda x: x.swapaxes(0, 1).copy().swapaxes(0, 1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("kind", "full_scale"),
    [("int16", None), ("int16", 20000.5), ("complex64", 30000), ("complex128", 30000)],
)
def test_it_is_the_share_of_samples_whose_i_or_q_reaches_full_scale(kind, full_scale, layout):
    pairs = np.random.default_rng(1).integers(-32768, 32768, (5, 3, 401, 2))
    samples = (pairs if kind == "int16" else pairs @ [1, 1j]).astype(kind)
    expected = (np.abs(pairs) >= (full_scale or 127 * 256)).any(axis=3).mean(axis=(1, 2))
    assert expected.all()
    assert np.array_equal(clipped_shares(LAYOUTS[layout](samples), full_scale), expected)

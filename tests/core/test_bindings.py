"""What every way into the C core owes to Python: the GIL, and a masked array's mask."""

import subprocess
import sys

import numpy as np
import pytest

from pyh2ad import Estimator, HybridArray, _stages, simulate
from pyh2ad.base import isa

ULA, PAPER = HybridArray.ula(4), HybridArray((7, 11, 13), 4)

# A reference count that changes without the GIL crashes the process, so this runs in another.
# Without NDEBUG the first such change fails; with it, a crash takes some hundreds of calls.
SHARING = """
import sys, time
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from pyh2ad import Estimator, HybridArray, simulate, stages

array = HybridArray.ula(4)
x = simulate(array, [20.0], 10, 32, seed=1, blocks=200)
run, end = Estimator(array, "root-music", 1), time.monotonic() + 1.5
expected, references = run(x).angles, sys.getrefcount(x.dtype)

def work(_):
    while time.monotonic() < end:
        assert (run(x).angles == expected).all()
        stages.covariance(x)

with ThreadPoolExecutor(4) as pool:
    list(pool.map(work, range(4)))
assert abs(sys.getrefcount(x.dtype) - references) < 5
"""


def test_four_threads_share_an_estimator_over_batches():
    done = subprocess.run([sys.executable, "-c", SHARING], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def samples(array):
    return simulate(array, [20.0], 10, 32, seed=1, blocks=3)


def covariances(array):
    x = samples(array)
    return x @ x.conj().mT


WAYS_IN = {
    "samples": (lambda x: Estimator(ULA)(x).angles, samples(ULA)),
    "int16": (
        lambda x: Estimator(ULA)(x).angles,
        (1000 * samples(ULA)[..., None].view(np.float32)).astype(np.int16),
    ),
    "covariances": (lambda r: Estimator(ULA).from_covariance(r, 32).angles, covariances(ULA)),
    "spectrum": (lambda x: Estimator(ULA, "music", 1).spectrum(x).level_db, samples(ULA)),
    "network": (lambda x: Estimator(PAPER, "mbdnn")(x).angles, samples(PAPER)),
    "network, covariances": (
        lambda r: Estimator(PAPER, "mbdnn").from_covariance(r, 32).angles,
        covariances(PAPER),
    ),
    "covariance": (lambda x: _stages.covariance(isa.code(), x), samples(ULA)),
    "reals": (lambda weights: _stages.fuse([1.0, 2.0], weights), np.array([1.0, 3.0])),
    "a list of reals": (_stages.select, np.array([[1.0, 3.0], [2.5, 9.0]])),
}


@pytest.mark.parametrize("wrap", [lambda values: values, list], ids=["array", "list"])
@pytest.mark.parametrize("way", WAYS_IN)
def test_masked_entries_are_refused(way, wrap):
    call, plain = WAYS_IN[way]
    masked = np.ma.masked_array(plain, mask=False)
    np.testing.assert_array_equal(call(wrap(masked)), call(plain))
    np.testing.assert_array_equal(call(wrap(np.ma.masked_array(plain))), call(plain))
    masked[(-1,) * plain.ndim] = np.ma.masked
    with pytest.raises(ValueError, match="masked entries"):
        call(wrap(masked))

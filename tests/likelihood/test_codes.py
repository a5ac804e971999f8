import hashlib
import tracemalloc
import zlib

import numpy as np
import pytest

from pyh2ad import HybridArray, VectorSensor, estimate, simulate, steered_code, wide_code
from support.blocks import response
from support.line_trials import WIDE, ZERO

VIEW = np.degrees(np.arcsin(np.linspace(-1, 1, 1201)))


def gain_db(array, angles=VIEW):
    return 10 * np.log10(np.mean(np.abs(response(array, angles)) ** 2, axis=0))


def worst_false_peak(array):
    """The largest share of a source's energy that a direction three beams or more away explains."""
    a = response(array, VIEW)
    shares = sum(
        np.abs(a[rows, ::4].conj().T @ a[rows]) ** 2 / np.sum(np.abs(a[rows]) ** 2, axis=0)
        for rows in array.group_slices
    ) / np.sum(np.abs(a[:, ::4, None]) ** 2, axis=0)
    sines = np.sin(np.radians(VIEW))
    return shares[np.abs((sines[::4, None] - sines + 1) % 2 - 1) > 6 / 208].max()


@pytest.mark.parametrize(
    ("array", "bits"),
    [
        (ZERO, 4),
        (ZERO, 2),
        (ZERO, 8),
        (HybridArray((2, 3, 5), 8), 4),
        (HybridArray((1, 9), (3, 6)), 4),
    ],
)
def test_the_wide_code_has_even_gain_and_can_be_set(array, bits):
    code = wide_code(array, bits)
    steps = code / (2 * np.pi) * 2**bits
    assert steps == pytest.approx(np.clip(np.round(steps), 0, 2**bits - 1))
    assert np.abs(gain_db(array.with_phases(code))).max() < 0.5


def test_the_wide_code_is_better_than_random_ones():
    rng = np.random.default_rng(1)
    others = [worst_false_peak(ZERO.with_phases(rng.uniform(0, 2 * np.pi, 496))) for _ in range(5)]
    assert np.abs(gain_db(WIDE)).max() < 0.1
    assert worst_false_peak(WIDE) < min(0.25, *others)


def test_the_wide_code_never_changes():
    """Array files and recordings may name it and not list it."""
    steps = np.round(wide_code(ZERO, 4) * 8 / np.pi).astype(np.uint8)
    assert zlib.crc32(steps.tobytes()) == 280180890


@pytest.mark.parametrize("angle", [-90, -37.5, 0, 41])
@pytest.mark.parametrize(("bits", "loss_db"), [(None, 1e-9), (4, 0.1), (2, 1.3)])
def test_the_steered_code_has_the_whole_subarray_gain(angle, bits, loss_db):
    code = steered_code(ZERO, angle, bits)
    assert ((code >= 0) & (code < 2 * np.pi)).all()
    assert gain_db(ZERO.with_phases(code), [angle]) > 10 * np.log10(31 / 3) - loss_db


def test_root_music_reads_the_steered_code():
    array = ZERO.with_phases(steered_code(ZERO, 41))
    found = estimate(simulate(array, [41.3], -10, seed=1), array, "crlb-ratio")
    assert found.angles == pytest.approx([41.3], abs=0.05)


def test_bad_arguments():
    with pytest.raises(ValueError, match="bits must be at least 1"):
        wide_code(ZERO, 0)
    with pytest.raises(ValueError, match="angle must be at most 90"):
        steered_code(ZERO, 100)
    with pytest.raises(TypeError, match="phase shifters"):
        wide_code(VectorSensor())


def test_a_large_wide_code_takes_little_memory_and_is_the_released_one():
    tracemalloc.start()
    try:
        code = wide_code(HybridArray(19, 256))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 50e6
    assert hashlib.sha256(code.astype("<f8").tobytes()).hexdigest()[:16] == "50bf934c2520e887"

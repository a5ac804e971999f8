"""Shapes, types, batches and bad input."""

import pickle

import numpy as np
import pytest

import pyh2ad
from pyh2ad import Calibration, Estimator, HybridArray, Status, crlb, estimate, stages
from support.blocks import block, noise, to_int16

ARRAY = HybridArray((2, 3), (5, 4))
RUN = Estimator(ARRAY, "crlb-ratio")
X = block(np.random.default_rng(40), ARRAY, [12.0], 10, 70)


def misaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


FORMS = {
    "complex64": X.astype(np.complex64),
    "long double": X.astype(np.clongdouble),
    "big-endian": X.astype(">c16"),
    "Fortran order": np.asfortranarray(X),
    "snapshots by channels": X.T.copy(),
    "a slice of a longer recording": np.tile(X, 2)[:, :70],
    "every other snapshot": np.repeat(X, 2, axis=1)[:, ::2],
    "time reversed": X[:, ::-1],
    "channels stored backward": X[::-1].copy()[::-1],
    "misaligned": misaligned(X),
    "nested lists": X.tolist(),
    "int16": to_int16(X),
    "int16 interleaved": to_int16(X).transpose(1, 0, 2).copy(),
    "int16 with I and Q apart": np.asfortranarray(to_int16(X)),
    "int16 big-endian": to_int16(X).astype(">i2"),
    "tiny": X * 1e-300,
    "huge": X * 1e300,
}


@pytest.mark.parametrize("x", FORMS.values(), ids=FORMS)
def test_every_form_of_a_block_gives_the_same_bearing(x):
    found = RUN(x)
    assert found.angles == pytest.approx(RUN(X).angles, abs=1e-3)
    assert found.status is Status.OK


@pytest.mark.parametrize("snapshots", [1, 4, 33, 70, 128])
@pytest.mark.parametrize("convert", [to_int16, np.complex64, np.complex128])
def test_interleaved_channels_give_the_same_sums(convert, snapshots):
    x = convert(noise(np.random.default_rng(3), 11, snapshots))
    interleaved = x.swapaxes(0, 1).copy().swapaxes(0, 1)
    np.testing.assert_array_equal(stages.covariance(interleaved), stages.covariance(x))


def test_every_public_name_loads():
    assert all(getattr(pyh2ad, name) for name in pyh2ad.__all__)


@pytest.mark.parametrize("scale", [1, 1 / 70, 1e-310, 1e300])
def test_from_covariance_at_any_scale(scale):
    found = RUN.from_covariance(X @ X.conj().T * scale, snapshots=70)
    assert found.angles == pytest.approx(RUN(X).angles, abs=1e-7)
    assert found.std == pytest.approx(RUN(X).std, rel=1e-6)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_batch_is_its_blocks_padded_with_nan(threads):
    x = np.array([X, noise(np.random.default_rng(1), 9, 70), X.conj()])
    run = Estimator(ARRAY, "crlb-ratio", threads=threads)
    found = run(x)
    angle = RUN(X).angles[0]
    np.testing.assert_allclose(found.angles, [[angle], [np.nan], [-angle]], atol=1e-8)
    assert list(found.status) == [Status.OK, Status.NO_SIGNAL, Status.OK]
    assert [one.count for one in found] == found.count.tolist() == [1, 0, 1]
    again = run.from_covariance(stages.covariance(x), 70)
    np.testing.assert_array_equal(again.angles, found.angles)
    assert run.spectrum(x, [0.0, 12.0]).level_db.shape == (3, 2)


def test_an_empty_batch_keeps_its_shape():
    assert estimate(np.empty((0, 9, 70), complex), ARRAY, "crlb-ratio", 1).angles.shape == (0, 1)


def test_clipping_is_the_share_of_samples_at_full_scale():
    x = to_int16(X, peak=2000)
    assert RUN(x).clipped == 0
    x[0, :7, 0], x[3, 0] = 32767, -32768
    assert RUN(x).clipped == 8 / (9 * 70)
    expected = np.mean(np.maximum(np.abs(X.real), np.abs(X.imag)) >= 5)
    assert estimate(X, ARRAY, "crlb-ratio", full_scale=5).clipped == expected > 0


def test_calibration_is_divided_out():
    gains = 1 + noise(np.random.default_rng(2), 9)
    calibrated = ARRAY.with_calibration(Calibration(gains, frequency=2.4e9))
    found = estimate(X * gains[:, None], calibrated, "crlb-ratio", frequency=2.4e9)
    assert found.angles == pytest.approx(RUN(X).angles, abs=1e-8)
    with pytest.raises(ValueError, match="2400000000 Hz"):
        Estimator(calibrated, frequency=2.5e9)


def test_narrow_noise_counts_as_fewer_snapshots():
    found = estimate(X, ARRAY, noise_bandwidth=0.25)
    bound = crlb(ARRAY, found.angles, found.snr_db, X.shape[1])
    assert found.std == pytest.approx(2 * bound, rel=0.02)


def test_arrays_are_immutable_values():
    phases = np.arange(22.0)
    array = ARRAY.with_phases(phases)
    phases[0] = 1
    twin = pickle.loads(pickle.dumps(array))
    assert (twin, hash(twin), twin.phases_rad[0]) == (array, hash(array), 0)
    assert array != ARRAY
    with pytest.raises(AttributeError, match="immutable"):
        array.spacing = 1
    with pytest.raises(ValueError, match="read-only"):
        array.phases_rad[0] = 1


def test_a_result_pickles():
    found = RUN([X, X.conj()])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(found)).angles, found.angles)


def spoiled(value, dtype=complex):
    x = X.astype(dtype)
    x[8, 69] = value
    return x


BAD_SAMPLES = [
    (X[:8], ValueError, r"9 channels, but the samples have shape \(8, 70\)"),
    (X[None, None], ValueError, "must be .channels, snapshots."),
    (X[0, 0], ValueError, "must be .channels, snapshots."),
    (X[:, :0], ValueError, "empty"),
    (X.real, TypeError, "real-valued"),
    (to_int16(X).astype(np.int32), TypeError, "int16 I and Q"),
    (to_int16(X)[..., 0], ValueError, "last axis of length 2"),
    ("samples.npy", TypeError, "complex samples"),
    (None, TypeError, "complex samples"),
    (spoiled(np.nan), ValueError, "NaN"),
    (spoiled(np.nan, np.complex64), ValueError, "NaN"),
    (spoiled(complex(0, -np.inf)), ValueError, "infinity"),
    (spoiled(np.inf, np.complex64), ValueError, "infinity"),
    ([X, spoiled(np.nan), X], ValueError, "block 1: .*NaN"),
]


@pytest.mark.parametrize(("x", "error", "cause"), BAD_SAMPLES)
def test_bad_samples_name_the_cause(x, error, cause):
    with pytest.raises(error, match=cause):
        RUN(x)


ULA = HybridArray.ula(8)
BAD_CALLS = [
    (lambda: HybridArray((), 4), ValueError, "at least one group"),
    (lambda: HybridArray((0, 3), 4), ValueError, "subarray_sizes must be at least 1"),
    (lambda: HybridArray((2.5,), 4), TypeError, "subarray_sizes must be a whole number"),
    (lambda: HybridArray((2, 3), (4,)), ValueError, "2 groups, but subarrays gives 1"),
    (lambda: HybridArray((2,) * 17, 2), ValueError, "16 groups"),
    (lambda: HybridArray((1,) * 5, 256), ValueError, "1,024 channels"),
    (lambda: HybridArray((2**31 - 1,), 256), ValueError, "16,384 antennas"),
    (lambda: HybridArray.ula(257), ValueError, "256 channels"),
    (lambda: HybridArray.ula(1), ValueError, "at least 2 channels"),
    (lambda: HybridArray.ula(4, spacing=0), ValueError, "spacing must be positive"),
    (lambda: HybridArray.ula(4, spacing=np.nan), ValueError, "spacing must be finite"),
    (lambda: ARRAY.with_phases([0.0] * 9), ValueError, "each of the 22 antennas"),
    (lambda: ARRAY.with_phases([np.inf] * 22), ValueError, "phases_rad must be finite"),
    (lambda: ARRAY.with_calibration(Calibration([1, 1])), ValueError, "calibration has 2 channels"),
    (lambda: Estimator("ula"), TypeError, "HybridArray"),
    (lambda: Estimator(ARRAY, "musik"), ValueError, "unknown method 'musik'.*crlb-ratio"),
    (lambda: Estimator(ARRAY, "root-music"), ValueError, "one uniform group"),
    (lambda: Estimator(ARRAY, "crlb-ratio", 2), ValueError, "limit is one"),
    (lambda: Estimator(ARRAY, "crlb-ratio", smoothing=3), ValueError, "no smoothing"),
    (lambda: Estimator(ARRAY.with_phases(range(22)), "crlb-ratio"), ValueError, "same phase code"),
    (lambda: Estimator(HybridArray((2, 3), (1, 4)), "crlb-ratio"), ValueError, "2 subarrays"),
    (lambda: Estimator(ULA, "root-music", 8), ValueError, "one fewer than the group's channels"),
    (lambda: Estimator(ULA, "root-music", 0), ValueError, "sources must be at least 1"),
    (lambda: Estimator(ULA, "root-music", 17), ValueError, "16 sources"),
    (lambda: Estimator(ULA, "root-music", smoothing=9), ValueError, "smoothing window"),
    (lambda: Estimator(ULA, "root-music", power_spread_db=3), ValueError, "vector sensor"),
    (lambda: Estimator(ULA, "root-music", model="m.onnx"), ValueError, "take a model"),
    (lambda: RUN.from_covariance(np.eye(8), 10), ValueError, r"must be \(9, 9\)"),
    (lambda: RUN.from_covariance(np.eye(9), 0), ValueError, "snapshots"),
    (lambda: RUN.from_covariance(np.eye(9) * np.nan, 10), ValueError, "NaN"),
    (lambda: RUN.from_covariance(-np.eye(9), 10), ValueError, "positive semi-definite"),
    (lambda: RUN.from_covariance(X @ X.T, 10), ValueError, "Hermitian"),
    (lambda: crlb(ARRAY, [91.0], 0, 10), ValueError, "-90 to 90"),
    (lambda: crlb(ARRAY, [1.0, 2.0], [0, 1, 2], 10), ValueError, "snr_db"),
    (lambda: stages.roots(np.ones((2, 3))), ValueError, "square"),
    (lambda: stages.select([[1.0], []]), ValueError, "at least one candidate"),
    (lambda: stages.fuse([1.0, 2.0], [0, 0]), ValueError, "positive sum"),
]


@pytest.mark.parametrize(("call", "error", "cause"), BAD_CALLS)
def test_bad_arguments_name_the_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_an_instruction_set_that_does_not_run_here_is_refused(monkeypatch):
    monkeypatch.setenv("PYH2AD_ISA", "sse9")
    with pytest.raises(ValueError, match=r"PYH2AD_ISA is 'sse9'.*generic"):
        estimate(X, ARRAY)

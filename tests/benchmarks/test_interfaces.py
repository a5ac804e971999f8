"""Every way in, every sample type and many sizes, against the baseline and against themselves."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy.linalg.blas import cherk

from pyh2ad import Estimator, HybridArray, estimate, simulate, stages
from pyh2ad._abi import ffi, lib
from pyh2ad.recordings import write_recording
from support.baseline import numpy_baseline
from support.blocks import to_int16

PYH2AD = Path(sys.executable).with_name("pyh2ad")
PAPER = HybridArray((7, 11, 13), 16)
X = simulate(PAPER, [41.0], 5, snapshots=200, seed=1)
FORMS = {
    "complex64": X,
    "complex128": X.astype(complex),
    "int16": to_int16(X),
    "interleaved": X.T.copy(),
    "interleaved int16": to_int16(X).transpose(1, 0, 2).copy(),
    "every other snapshot": np.repeat(X, 2, axis=1)[:, ::2],
    "80 dB": simulate(PAPER, [41.0], 80, snapshots=200, seed=1),
}


def command(*words):
    return lambda: subprocess.run(words, check=True, capture_output=True, cwd=sys.prefix)


@pytest.mark.parametrize(("method", "budget"), [("crlb-ratio", 40), ("likelihood", 40)])
@pytest.mark.parametrize("form", FORMS)
def test_sample_types(race, form, method, budget):
    run, baseline, x = Estimator(PAPER, method, 1), numpy_baseline(PAPER), FORMS[form]
    rows = x if len(x) == 48 else x.swapaxes(0, 1)
    groups = rows.reshape(3, 16, *rows.shape[1:])
    race(lambda: run(x), lambda: baseline(X), budget, covariance=lambda: stages.covariance(groups))


@pytest.mark.parametrize("justified", ["left", "right"])
@pytest.mark.parametrize("bits", [12, 14])
@pytest.mark.parametrize("snapshots", [200, 5000])
def test_a_converters_samples_against_complex64(race, snapshots, bits, justified):
    x = simulate(PAPER, [41.0], 5, snapshots, seed=1)
    codes = to_int16(x, peak=0.9 * 2 ** (bits - 1))
    samples, run = codes << (16 - bits if justified == "left" else 0), Estimator(PAPER)
    race(lambda: run(samples), lambda: run(x), 1)


@pytest.mark.parametrize(("method", "budget"), [("crlb-ratio", 55), ("likelihood", 50)])
def test_without_a_plan(race, method, budget):
    baseline = numpy_baseline(PAPER)
    race(lambda: estimate(X, PAPER, method, 1), lambda: baseline(X), budget)


def test_a_new_array_for_each_call(race):
    baseline = numpy_baseline(PAPER)
    race(lambda: Estimator(HybridArray((7, 11, 13), 16))(X), lambda: baseline(X), 5)


def test_covariance_against_blas(race):
    groups = X.reshape(3, 16, 200)
    race(lambda: stages.covariance(groups), lambda: [cherk(1.0, x.T, trans=2) for x in groups], 1)


# Channels, snapshots, sources and SNR.
SIZES = [
    (4, 1, 1, 20),
    (4, 100_000, 1, 0),
    (5, 3000, 3, 60),
    (13, 37, 2, -10),
    (24, 100_000, 4, 0),
    (50, 700, 16, 10),
    (100, 20_000, 1, 0),
    (256, 1, 2, 20),
    (256, 5000, 16, 0),
]


@pytest.mark.parametrize(
    "method", ["likelihood", "root-music", "esprit", "music", "capon", "bartlett"]
)
@pytest.mark.parametrize("size", SIZES, ids=str)
def test_no_size_is_slower_than_numpy(race, size, method):
    channels, snapshots, sources, snr_db = size
    array = HybridArray.ula(channels)
    x = simulate(array, np.linspace(-55, 48, sources), snr_db, snapshots, seed=2)
    run, baseline = Estimator(array, method, sources), numpy_baseline(array, sources)
    race(lambda: run(x), lambda: baseline(x), 1, covariance=lambda: stages.covariance(x))


@pytest.mark.parametrize("form", ["80 dB", "complex128", "int16", "interleaved"])
@pytest.mark.parametrize("channels", [4, 256])
def test_the_longest_blocks(race, channels, form):
    array = HybridArray.ula(channels)
    x = simulate(array, [20.0], 80 if form == "80 dB" else 0, 100_000, seed=5)
    convert = {"complex128": np.complex128, "int16": to_int16, "interleaved": np.asfortranarray}
    ours = convert.get(form, np.asarray)(x)
    theirs = x if form == "int16" else ours
    run, baseline = Estimator(array), numpy_baseline(array)
    race(lambda: run(ours), lambda: baseline(theirs), 1)


@pytest.mark.parametrize(("method", "budget"), [(b"crlb-ratio", 70), (b"likelihood", 50)])
def test_the_c_interface(race, method, budget):
    line = {"groups": 3, "subarray_size": [7, 11, 13], "subarrays": [16] * 3, "spacing": 0.5}
    array = ffi.new("h2ad_array *", {"line": line})
    chosen = lib.h2ad_default_options(lib.h2ad_find_method(lib.h2ad_line_methods, method))
    options, sizes = ffi.new("h2ad_options *", chosen), ffi.new("size_t[2]")
    options.sources = 1
    assert lib.h2ad_plan_size(array, options, sizes, sizes + 1) == 0
    memory, scratch = (ffi.new("char[]", size) for size in sizes)
    plan, result = ffi.new("h2ad_plan **"), ffi.new("h2ad_result *")
    assert lib.h2ad_plan_init(array, options, memory, len(memory), plan) == 0
    block = ffi.new("h2ad_block *", [ffi.from_buffer(X), lib.H2AD_COMPLEX64, 48, 200])
    call = partial(lib.h2ad_estimate, plan[0], block, scratch, len(scratch), result)
    race(call, partial(numpy_baseline(PAPER), X), budget)
    assert result.sources[0].direction.angle == pytest.approx(41, abs=0.05)


@pytest.mark.parametrize("output", ["--json", "--csv", "--force"], ids=["json", "csv", "table"])
def test_the_command_line(race, tmp_path, output):
    """The whole process over 2,000 blocks, against the baseline's calls alone."""
    blocks = simulate(PAPER, [41.0], 5, 200, seed=6, blocks=2000)
    path, baseline = write_recording(tmp_path / "scene", blocks, PAPER), numpy_baseline(PAPER)
    race(command(PYH2AD, "estimate", path, output), lambda: [baseline(x) for x in blocks], 4)


@pytest.mark.parametrize("snapshots", [200, 10_000])
def test_ten_times_the_snapshots(race, snapshots):
    run = Estimator(PAPER, "crlb-ratio", 1)
    long = simulate(PAPER, [41.0], 5, 10 * snapshots, seed=3)
    # Ten short blocks, so that both read as much memory, and one more for a margin.
    short = [part.copy() for part in np.split(long, 10, axis=1)]
    race(lambda: run(long), lambda: [run(x) for x in [*short, short[0]]], 1)


@pytest.mark.parametrize("method", ["crlb-ratio", "likelihood"])
def test_ten_times_the_blocks(race, method):
    run = Estimator(PAPER, method, 1)
    blocks = simulate(PAPER, [41.0], 5, 200, seed=4, blocks=1000)
    parts = np.split(blocks, 10)
    race(lambda: run(blocks), lambda: [run(part) for part in [*parts, parts[0]]], 1)


def test_import_adds_under_50_ms(benchmark):
    code = (
        "import numpy, time; start = time.process_time();"
        "from pyh2ad import Estimator, HybridArray, crlb, estimate, simulate;"
        "print(time.process_time() - start)"
    )
    # With -E the first run caches the bytecode, as an install does, whatever the environment says.
    probe = command(sys.executable, "-E", "-c", code)
    added = min(float(benchmark.pedantic(probe).stdout), *(float(probe().stdout) for _ in range(4)))
    print(f"\nthe import adds {added * 1e3:.0f} ms to NumPy's")
    assert added < 0.05


def test_help_answers_in_300_ms(benchmark):
    benchmark.pedantic(command(PYH2AD, "--help"), rounds=5)
    print(f"\npyh2ad --help takes {benchmark.stats['median'] * 1e3:.0f} ms")
    assert benchmark.stats["median"] < 0.3

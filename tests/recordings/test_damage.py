"""Bad files give exit 2 and the cause; partly bad ones give what they can."""

import json
import pickle

import numpy as np
import pytest
from numpy.lib import format as npy
from scipy.io import savemat

from support.commands import estimate, pyh2ad, refusal
from support.recordings import ANGLE, block, encoded, mat73, sigmf

X = block(1024)


def refused(path, *options):
    message = refusal("estimate", path, "--ula 4", *options)
    assert path.stem in message
    return message


@pytest.mark.parametrize(
    "extension", ["npy", "npz", "mat", "csv", "sigmf", "sigmf.zip", "sigmf-meta"]
)
def test_empty_and_foreign_files(tmp_path, extension):
    path = tmp_path / f"odd.{extension}"
    assert "no such file" in refused(path)
    path.touch()
    assert "empty" in refused(path)
    path.write_bytes(np.random.default_rng(0).bytes(5000))
    assert "damaged" in refused(path)


def test_unknown_kinds(tmp_path):
    (tmp_path / "a.bin").write_bytes(bytes(64))
    assert "--datatype" in refused(tmp_path / "a.bin")
    assert "unknown datatype" in refused(tmp_path / "a.bin", "--datatype cf33")
    assert "real-valued" in refused(tmp_path / "a.bin", "--datatype rf32_le")
    assert "--ula N" in refusal("estimate", tmp_path / "a.bin", "--datatype cf32")
    assert "not a regular file" in refused(tmp_path)


def test_wrong_channels_and_real_samples(tmp_path):
    np.save(tmp_path / "a.npy", X[:3])
    assert "the array has 4 channels, but the samples are 3 × 1024" in refused(tmp_path / "a.npy")
    assert "the recording has 3" in refused(sigmf(tmp_path / "a", X[:3]))
    assert "no channel 7" in refused(sigmf(tmp_path / "a", X), "--channels 0,1,2,7")
    np.save(tmp_path / "a.npy", X.real)
    savemat(tmp_path / "a.mat", {"x": X.real})
    np.savetxt(tmp_path / "a.csv", X.real, delimiter=",")
    for name in ("a.npy", "a.mat", "a.csv"):
        assert "real-valued" in refused(tmp_path / name)
    np.save(tmp_path / "a.npy", X[:, :0])
    assert "empty" in refused(tmp_path / "a.npy")


def test_nothing_is_unpickled(tmp_path, monkeypatch):
    np.save(tmp_path / "a.npy", np.array([{"x": X}]), allow_pickle=True)
    np.savez(tmp_path / "a.npz", x=X, settings=np.array({"gain": 3}))
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.setattr(pickle, name, None)
    assert "pickled" in refused(tmp_path / "a.npy")
    assert estimate(tmp_path / "a.npz", "--ula 4")[0]["status"] == "ok"


def test_a_header_that_promises_terabytes(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        npy.write_array_header_1_0(
            file, {"descr": "<c16", "fortran_order": False, "shape": (4, 10**12)}
        )
        file.write(X.tobytes())
    assert "cut short" in refused(tmp_path / "a.npy")
    assert "empty" in refused(sigmf(tmp_path / "a", X, core__num_channels=10**12))
    savemat(tmp_path / "a.mat", {"x": X})
    size = np.array([4, 1024], "<i4").tobytes()
    whole = (tmp_path / "a.mat").read_bytes()
    (tmp_path / "a.mat").write_bytes(whole.replace(size, np.array([4, 2**30], "<i4").tobytes(), 1))
    assert "more than the file can hold" in refused(tmp_path / "a.mat")


def shorten(path, share=0.7):
    data = path.read_bytes()
    path.write_bytes(data[: int(share * len(data)) | 1])
    return path


def test_a_file_cut_short_gives_its_whole_blocks(tmp_path):
    np.save(tmp_path / "a.npy", X.T.copy())
    np.save(tmp_path / "b.npy", X.reshape(4, 4, 256).swapaxes(0, 1).copy())
    np.savetxt(tmp_path / "a.csv", X.T, delimiter=",")
    (tmp_path / "a.cf32").write_bytes(encoded(X, "cf32_le"))
    sigmf(tmp_path / "a", X)
    for name in ("a.npy", "b.npy", "a.csv", "a.cf32", "a.sigmf-data"):
        run = pyh2ad("estimate", shorten(tmp_path / name), "--ula 4 --snapshots 256 --json")
        assert [found["angles"] for found in run.lines] == [pytest.approx([ANGLE], abs=0.5)] * 2
        assert "Warning" in run.err
        assert "cut short" in run.err


def test_our_recording_cut_between_blocks_is_noticed(tmp_path):
    pyh2ad("simulate", tmp_path / "a", "--ula 4 --blocks 4")
    data = tmp_path / "a.sigmf-data"
    data.write_bytes(data.read_bytes()[: 3 * 200 * 4 * 8])
    run = pyh2ad("estimate", data, "--json")
    assert len(run.lines) == 3
    assert "cut short" in run.err


def test_a_file_cut_short_with_no_whole_block(tmp_path):
    np.save(tmp_path / "a.npy", X)
    np.savez(tmp_path / "a.npz", x=X)
    savemat(tmp_path / "a.mat", {"x": X})
    mat73(tmp_path / "b.mat", x=X)
    for name in ("a.npy", "a.npz", "a.mat", "b.mat"):
        assert "cut short" in refused(shorten(tmp_path / name))


def test_random_damage_never_crashes(tmp_path):
    x, rng = X[:, :16], np.random.default_rng(5)
    np.save(tmp_path / "a.npy", x)
    np.savez_compressed(tmp_path / "a.npz", x=x)
    savemat(tmp_path / "a.mat", {"x": x}, do_compression=True)
    np.savetxt(tmp_path / "a.csv", x, delimiter=",")
    pyh2ad("simulate", tmp_path / "a.sigmf.gz", "--ula 4 --snapshots 16")
    pyh2ad("simulate", tmp_path / "b", "--ula 4 --snapshots 16 --rate 1 --frequency 1e9")
    for name in ("a.npy", "a.npz", "a.mat", "a.csv", "a.sigmf.gz", "b.sigmf-meta"):
        whole = (tmp_path / name).read_bytes()
        for _ in range(25):
            data = bytearray(whole)
            data[rng.integers(min(len(data), 700))] = rng.integers(32, 127)
            (tmp_path / name).write_bytes(data)
            assert pyh2ad("estimate", tmp_path / name, "--ula 4").code in (0, 2)


@pytest.mark.parametrize(
    "options", ["", "--remove-dc", "--sample-rate 1 --bandwidth 0.5", "--sources 1"]
)
def test_a_block_with_nan_is_reported_and_the_run_goes_on(tmp_path, options):
    x = X.copy()
    x[1, 300], x[2, 1000] = np.nan, np.inf
    np.save(tmp_path / "a.npy", x)
    run = pyh2ad("estimate", tmp_path / "a.npy", "--ula 4 --snapshots 256 --json --track", options)
    assert [found["status"] for found in run.lines] == ["ok", "invalid", "ok", "invalid"]
    assert [len(found["angles"]) for found in run.lines] == [1, 0, 1, 0]
    assert "2 of 4 blocks hold NaN or infinity" in run.err


def test_nothing_but_nan_is_bad_input(tmp_path):
    np.save(tmp_path / "a.npy", X * np.nan)
    run = pyh2ad("estimate", tmp_path / "a.npy", "--ula 4 -o", tmp_path / "out.csv")
    assert (run.code, "NaN" in run.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["a.npy"]


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_extreme_scales_are_not_damage(tmp_path, scale):
    np.save(tmp_path / "a.npy", (X * scale).astype(np.complex64))
    (found,) = estimate(tmp_path / "a.npy", "--ula 4")
    assert (found["status"], found["constant"]) == ("ok", [False])


def test_a_bad_cell_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("1+2i,3+4i\n5+6i,oops\n")
    assert "line 2: 'oops'" in refused(tmp_path / "a.csv")
    (tmp_path / "a.csv").write_text("1+2i,3+4i\n5+6i\n7+8i,9+1i\n")
    assert "line 2: it has 1 numbers" in refused(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"core:sample_rate": "fast"}, "core:sample_rate"),
        ({"core:datatype": "ri16_le"}, "real-valued"),
        ({"core:version": "2.0.0"}, "SigMF version 2"),
        ({"core:metadata_only": True}, "metadata only"),
        ({"core:dataset": "../elsewhere"}, "'elsewhere' is missing"),
        (
            {"core:extensions": [{"name": "pyh2ad", "version": "2.0.0", "optional": True}]},
            "upgrade",
        ),
        ({"pyh2ad:estimator": {"model": "x.onnx"}}, "unknown key 'model'"),
    ],
)
def test_bad_metadata(tmp_path, fields, cause):
    meta = sigmf(tmp_path / "a", X)
    metadata = json.loads(meta.read_text())
    metadata["global"] |= fields
    meta.write_text(json.dumps(metadata))
    assert cause in refused(meta)


def test_half_a_pair(tmp_path):
    meta = sigmf(tmp_path / "a", X)
    (tmp_path / "a.sigmf-data").rename(tmp_path / "b.sigmf-data")
    assert "'a.sigmf-data' is missing" in refused(meta)
    assert "'b.sigmf-meta' is missing" in refused(tmp_path / "b.sigmf-data")

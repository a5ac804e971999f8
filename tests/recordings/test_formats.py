"""The same block in every form gives the same bearing."""

import json
import tarfile
import zipfile

import numpy as np
import pytest
import sigmf as sigmf_package
from scipy.io import savemat

import pyh2ad
from pyh2ad.analysis import recording
from pyh2ad.recordings import side_by_side, storage
from support.blocks import pairs
from support.commands import estimate, refusal
from support.commands import pyh2ad as run
from support.recordings import ANGLE, ULA, block, encoded, mat73, sigmf

X = block()
EXPECTED = pyh2ad.estimate(X, ULA).angles[0]
WORDS = np.rint(pairs(X) * 32768).astype(np.int16)
TYPES = [
    *(
        f"c{part}_{order}"
        for part in ("f64", "f32", "i32", "i16", "u32", "u16")
        for order in ("le", "be")
    ),
    "ci8",
    "cu8",
]


def reads(*arguments, within=1e-5):
    (found,) = estimate(*arguments, "--ula 4")
    assert found["status"] == "ok"
    assert found["angles"] == pytest.approx([EXPECTED], abs=within)


def precision(datatype):
    return 0.02 if datatype.endswith("8") else 1e-4 if "16" in datatype else 1e-5


def test_the_reference_is_the_true_angle():
    assert abs(EXPECTED - ANGLE) < 0.3


@pytest.mark.parametrize("datatype", TYPES)
def test_every_type_in_sigmf_and_raw(tmp_path, datatype):
    meta = sigmf(tmp_path / "a", X, datatype)
    reads(meta, within=precision(datatype))
    (tmp_path / "a.bin").write_bytes(encoded(X, datatype))
    reads(tmp_path / "a.bin", "--datatype", datatype, within=precision(datatype))


@pytest.mark.parametrize("datatype", TYPES)
def test_samples_agree_with_the_sigmf_package(tmp_path, datatype):
    meta = sigmf(tmp_path / "a", X, datatype)
    (batch,) = pyh2ad.open_recording(meta, ULA).batches()
    ours = batch.samples[0] if batch.samples.ndim == 3 else batch.samples[0] @ [1, 1j]
    scale = 2**15 if batch.samples.ndim == 4 else 1 if "f" in datatype else 2**31
    np.testing.assert_allclose(
        ours / scale, sigmf_package.fromfile(meta).read_samples().T, atol=1e-6
    )


def test_either_file_of_a_pair_in_any_case(tmp_path):
    sigmf(tmp_path / "a", X)
    reads(tmp_path / "a")
    reads(tmp_path / "a.sigmf-data")
    for name in ("sigmf-meta", "sigmf-data"):
        reads((tmp_path / f"a.{name}").rename(tmp_path / f"a.{name.upper()}"))


@pytest.mark.parametrize("extension", [".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip"])
def test_archives_of_the_sigmf_package(tmp_path, extension):
    sigmf_package.fromfile(sigmf(tmp_path / "a", X)).tofile(tmp_path / f"b{extension}")
    reads((tmp_path / f"b{extension}").rename(tmp_path / f"c{extension.upper()}"))


@pytest.mark.parametrize("entry", [lambda n: {"name": n, "hash": "0"}, lambda n: [n, "0"]])
def test_collections(tmp_path, entry):
    folder = tmp_path / "set"
    folder.mkdir()
    for channel in range(4):
        sigmf(folder / f"ch{channel}", X[channel : channel + 1])
    streams = [entry(f"ch{channel}") for channel in range(4)]
    (folder / "all.sigmf-collection").write_text(
        json.dumps({"collection": {"core:streams": streams}})
    )
    reads(folder / "all.sigmf-collection")
    reads(*sorted(folder.glob("*.sigmf-meta")))
    with tarfile.open(tmp_path / "set.sigmf", "w") as archive:
        archive.add(folder, "set")
    reads(tmp_path / "set.sigmf")


def test_an_archive_of_two_recordings_asks_which(tmp_path):
    sigmf(tmp_path / "near", X)
    sigmf(tmp_path / "far", X.conj())
    with tarfile.open(tmp_path / "both.sigmf", "w") as archive:
        for path in sorted(tmp_path.glob("*.sigmf-*")):
            archive.add(path, path.name)
    assert "'far', 'near': choose with --variable" in refusal("estimate", tmp_path / "both.sigmf")
    reads(tmp_path / "both.sigmf", "--variable near")


def test_a_dataset_with_headers_and_a_trailer(tmp_path):
    captures = [{"core:header_bytes": 3}, {"core:sample_start": 256, "core:header_bytes": 10}]
    meta = sigmf(
        tmp_path / "a", X, "cf32_le", captures, core__dataset="x.dat", core__trailing_bytes=40
    )
    first, second = encoded(X, "cf32_le"), encoded(X.conj(), "cf32_le")
    (tmp_path / "x.dat").write_bytes(b"abc" + first + bytes(10) + second + bytes(40))
    angles = [found["angles"][0] for found in estimate(meta, "--ula 4")]
    assert angles == pytest.approx([EXPECTED, -EXPECTED], abs=1e-5)


LAYOUTS = {
    "plain": X,
    "transposed": X.T.copy(),
    "fortran": np.asfortranarray(X),
    "single": X.astype(np.complex64),
    "big-endian": X.astype(">c8"),
    "long": X.astype(np.clongdouble),
    "batch": X[None],
    "transposed batch": X.T[None].copy(),
    "int16": WORDS,
    "int16 big-endian": WORDS.astype(">i2"),
    "int16 transposed": WORDS.swapaxes(0, 1).copy(),
    "int16 fortran": np.asfortranarray(WORDS),
    "float pairs": pairs(X),
    "float pairs fortran": np.asfortranarray(pairs(X)),
    "records": np.rec.fromarrays([X.real, X.imag], names="re,im"),
    "records, Q first": np.rec.fromarrays([X.imag, X.real], names="q,i"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_numpy(tmp_path, layout):
    np.save(tmp_path / "a.npy", LAYOUTS[layout])
    reads((tmp_path / "a.npy").rename(tmp_path / "a.NPY"), within=1e-4)
    for save in (np.savez, np.savez_compressed):
        save(tmp_path / "a.npz", fs=1e6, note="text", t=np.arange(256.0), iq=LAYOUTS[layout])
        reads(tmp_path / "a.npz", within=1e-4)


@pytest.mark.parametrize("runs", [1, 1000], ids=["copied", "mapped"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("x", [X, WORDS, X.reshape(4, 8, 32).swapaxes(0, 1)], ids=["2", "iq", "3"])
def test_any_order_is_read_in_pieces(tmp_path, monkeypatch, order, x, runs):
    monkeypatch.setattr(storage, "_MOST_MAPPED_RUNS", runs)
    monkeypatch.setattr(recording, "_BATCH_SAMPLES", 4 * 64)
    np.save(tmp_path / "a.npy", np.asarray(x, order=order))
    batches = list(pyh2ad.open_recording(tmp_path / "a.npy", ULA).batches(32))
    assert len(batches) == 4
    joined = np.hstack([np.hstack(batch.samples) for batch in batches])
    np.testing.assert_array_equal(joined, WORDS if x is WORDS else X)


def test_a_large_npz_is_mapped_where_it_lies(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "_CHECKED_BYTES", 0)
    monkeypatch.setattr(storage, "spool", None)
    np.savez(tmp_path / "a.npz", odd=1, x=X)
    assert zipfile.ZipFile(tmp_path / "a.npz").getinfo("x.npy").compress_type == zipfile.ZIP_STORED
    reads(tmp_path / "a.npz")


@pytest.mark.parametrize("x", [X, X.T])
def test_matlab(tmp_path, x):
    others = {"fs": 1e6, "t": np.arange(256.0), "gain": 1 + 2j}
    for options in ({"format": "4"}, {}, {"do_compression": True}):
        savemat(tmp_path / "a.mat", {"x": x, "note": "text"} | others, **options)
        reads(tmp_path / "a.mat")
    savemat(tmp_path / "a.mat", {"run": {"x": x} | others})
    reads(tmp_path / "a.mat", "--variable run.x")
    reads(mat73(tmp_path / "b.MAT", x=x, **others))
    reads(mat73(tmp_path / "c.mat", "i2", **{"run/x": np.round(x * 32768)}), within=1e-4)


def test_each_language_stacks_blocks_its_own_way(tmp_path):
    np.save(tmp_path / "a.npy", np.stack([X, X.conj(), X, X]))
    pages = np.stack([X, X.conj(), X, X], axis=2)
    savemat(tmp_path / "a.mat", {"x": pages})
    assert pyh2ad.open_recording(tmp_path / "a.npy", ULA).measured_bandwidth == 1
    for path in (tmp_path / "a.npy", tmp_path / "a.mat", mat73(tmp_path / "b.mat", x=pages)):
        angles = [found["angles"][0] for found in estimate(path, "--ula 4")]
        assert angles == pytest.approx(EXPECTED * np.array([1, -1, 1, 1]), abs=1e-5)


def test_another_block_length_runs_on_through_a_batch(tmp_path):
    np.save(tmp_path / "a.npy", X.reshape(4, 8, 32).swapaxes(0, 1))
    opened = pyh2ad.open_recording(tmp_path / "a.npy", ULA)
    with pytest.warns(UserWarning, match="16 snapshots are left out"):
        (batch,) = opened.batches(48)
    np.testing.assert_array_equal(np.hstack(batch.samples), X[:, :240])


def matlab_text(x, between=",", form="{:.15g}{:+.15g}i"):
    return "".join(between.join(form.format(v.real, v.imag) for v in row) + "\n" for row in x)


TEXTS = {
    "matlab": matlab_text,
    "spaced": lambda x: (
        matlab_text(x, "   ", "{:.9f} {:+.9f}i")
        .replace(" -", " - ")
        .replace(" +", " + ")
        .replace("   - ", "   -")
    ),
    "tabs": lambda x: matlab_text(x, "\t"),
    "decimal commas": lambda x: matlab_text(x, ";").replace(".", ","),
    "quoted": lambda x: matlab_text(x, ",", '"{:.15g}{:+.15g}i"'),
    "windows": lambda x: "\ufeff" + matlab_text(x).replace("\n", ",\r\n") + "\r\n",
    "headed": lambda x: "Run 7, Wifi\n\n" + ",".join("i" * x.shape[1]) + "\n" + matlab_text(x),
    "pandas": lambda x: (
        f",{','.join(map(str, range(x.shape[1])))}\n"
        + "".join(f"{n},{','.join(map(str, row.tolist()))}\n" for n, row in enumerate(x))
    ),
}


@pytest.mark.parametrize("x", [X, X.T])
@pytest.mark.parametrize("style", TEXTS)
def test_text(tmp_path, style, x):
    (tmp_path / "a.CSV").write_bytes(TEXTS[style](x).encode())
    reads(tmp_path / "a.CSV")


def test_columns_headed_out_of_order(tmp_path):
    (tmp_path / "a.csv").write_text("ch4,ch3,ch2,ch1\n" + matlab_text(X[::-1].T))
    assert "out of order" in refusal("estimate", tmp_path / "a.csv", "--ula 4")
    reads(tmp_path / "a.csv", "--channels 3-0")


@pytest.mark.parametrize("delimiter", [",", " "])
def test_numpy_text(tmp_path, delimiter):
    np.savetxt(tmp_path / "a.csv", X, delimiter=delimiter, header="made by savetxt")
    reads(tmp_path / "a.csv")


@pytest.mark.parametrize("least", [0, 1 << 30], ids=["mapped", "copied"])
def test_one_file_a_channel(tmp_path, monkeypatch, least):
    monkeypatch.setattr(side_by_side, "_LEAST_BYTES", least)
    for channel, samples in enumerate(X):
        samples.astype(np.complex64).tofile(tmp_path / f"ch{channel}")
        WORDS[channel].tofile(tmp_path / f"w{channel}.sc16")
        np.save(tmp_path / f"n{channel}.npy", samples)
    for pattern in ("ch?", "w?.sc16", "n?.npy"):
        reads(*sorted(tmp_path.glob(pattern)), within=1e-4)
    monkeypatch.setattr(recording, "_BATCH_SAMPLES", 4 * 64)
    for pattern, expected in (("ch?", X.astype(np.complex64)), ("w?.sc16", WORDS), ("n?.npy", X)):
        batches = pyh2ad.open_recording(sorted(tmp_path.glob(pattern)), ULA).batches(32)
        np.testing.assert_array_equal(np.hstack([np.hstack(b.samples) for b in batches]), expected)


def test_files_that_the_shell_put_out_of_order(tmp_path):
    for channel, samples in enumerate(block(array=pyh2ad.HybridArray.ula(12))):
        samples.astype(np.complex64).tofile(tmp_path / f"ch{channel}")
    assert "10 before 2" in refusal("estimate", *sorted(tmp_path.iterdir()), "--ula 12")
    (found,) = estimate(*[tmp_path / f"ch{channel}" for channel in range(12)], "--ula 12")
    assert found["angles"] == pytest.approx([ANGLE], abs=0.1)


def test_channels_are_selected_and_ordered(tmp_path):
    wired = np.stack([X[2], 0 * X[0], X[0], X[1], X[3], X[3].conj()])
    np.save(tmp_path / "a.npy", wired.T)
    reads(tmp_path / "a.npy", "--channels 2-3,0,4")
    reads(sigmf(tmp_path / "a", wired), "--channels 2,3,0,4")
    raw = tmp_path / "a.sigmf-data", "--format raw --datatype cf32 --channels 2,3,0,4"
    assert "--file-channels" in refusal("estimate", *raw, "--ula 4")
    reads(*raw, "--file-channels 6")
    (tmp_path / "b.cf32").write_bytes(encoded(X[::-1], "cf32_le"))
    reads(tmp_path / "b.cf32", "--channels 3-0")


@pytest.mark.parametrize("datatype", ["cf32_le", "ci16_le"])
def test_conjugated(tmp_path, datatype):
    reads(sigmf(tmp_path / "a", X.conj(), datatype), "--conjugate", within=1e-4)


def test_two_readings_are_named(tmp_path):
    np.save(tmp_path / "a.npy", X[:, :4].T)
    assert "axis 0 or axis 1: choose with --channel-axis" in refusal(
        "estimate", tmp_path / "a.npy", "--ula 4"
    )
    (found,) = estimate(tmp_path / "a.npy", "--ula 4 --channel-axis 1 --sources 1")
    assert found["angles"] == pytest.approx(pyh2ad.estimate(X[:, :4], ULA, sources=1).angles)
    np.savez(tmp_path / "a.npz", rx=X, tx=X.conj())
    message = refusal("estimate", tmp_path / "a.npz", "--ula 4")
    assert "'rx' (4 × 256) or 'tx' (4 × 256): choose with --variable" in message
    reads(tmp_path / "a.npz", "--variable rx")


def test_the_radar_file(radar_file):
    (found,) = estimate(radar_file, "--ula 86 --sources 2 --method root-music --smoothing 43")
    assert found["angles"] == pytest.approx([0, 7], abs=0.1)
    (found,) = estimate(radar_file, "--ula 86")
    assert found["angles"] == pytest.approx([0, 7], abs=0.15)
    assert (found["status"], found["constant"]) == ("ok", [False, False])
    assert "spacing 0.5 wavelengths" in run("estimate", radar_file, "--ula 86").err

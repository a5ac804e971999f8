"""I and Q apart, HDF5, WAV, and tables with more in them than samples."""

import struct

import h5py
import numpy as np
import pytest
import soundfile
from scipy.io import savemat, wavfile

import pyh2ad
from support.blocks import pairs
from support.commands import estimate, refusal
from support.recordings import ULA, block, mat73

X = block()
PAIRS, HALVES = pairs(X.T).reshape(-1, 8), np.hstack([X.T.real, X.T.imag])


def holds(path, expected=X, within=1e-6, **options):
    (batch,) = pyh2ad.open_recording(path, ULA, **options).batches()
    found = batch.samples[0] if batch.samples.ndim == 3 else batch.samples[0] @ [1, 1j] / 32768
    np.testing.assert_allclose(found, expected, atol=within)


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("I0,Q0,I1,Q1,I2,Q2,I3,Q3", PAIRS),
        ("I,Q,I,Q,I,Q,I,Q", PAIRS),
        ("# Re(1),Re(2),Re(3),Re(4),Im(1),Im(2),Im(3),Im(4)", HALVES),
        (
            ",".join(f"ch{n}_imag,ch{n}_real" for n in range(4)),
            pairs(X.T)[..., ::-1].reshape(-1, 8),
        ),
        (
            "time,rssi," + ",".join(f"rx{n}I,rx{n}Q" for n in range(4)),
            np.c_[X.T.real[:, :2], PAIRS],
        ),
    ],
    ids=["pairs", "repeated", "halves", "Q first", "more"],
)
def test_columns_headed_i_and_q(tmp_path, header, values):
    np.savetxt(tmp_path / "a.csv", values, delimiter=",", header=f"Run 7\n{header}", comments="")
    holds(tmp_path / "a.csv")


@pytest.mark.parametrize(("order", "values"), [("pairs", PAIRS), ("halves", HALVES)])
def test_real_columns_need_their_order(tmp_path, order, values):
    np.savetxt(tmp_path / "a.csv", np.c_[np.arange(256), values], delimiter=",")
    np.save(tmp_path / "a.npy", values.T)
    mat73(tmp_path / "a.mat", x=values, t=np.arange(256.0))
    for name in ("a.csv", "a.npy", "a.mat"):
        assert "--iq pairs" in refusal("estimate", tmp_path / name, "--ula 4")
        holds(tmp_path / name, iq=order)


def test_pairs_in_brackets(tmp_path):
    for between in " ,;":
        rows = (between.join(f"({v.real},{v.imag})" for v in row) for row in X.T)
        (tmp_path / "a.txt").write_text("\n".join(rows))
        holds(tmp_path / "a.txt")


def test_a_real_reference_among_labels_and_notes(tmp_path):
    x = X * np.exp(-1j * np.angle(X[0]))
    cells = [[f"{row[0].real}", *(f"{v.real}{v.imag:+}i" for v in row[1:])] for row in x.T]
    path = tmp_path / "a.csv"
    path.write_text("".join(f"{n},{','.join(row)},north mast\n" for n, row in enumerate(cells)))
    holds(path, x)
    path.write_text("".join(f"{','.join(row)}\n" for row in zip(*cells, strict=True)))
    holds(path, x)
    path.write_text("".join(f"{n},{','.join(row[1:])}\n" for n, row in enumerate(cells)))
    assert "256 × 3" in refusal("estimate", path, "--ula 4")


def test_a_spreadsheets_error_is_no_comment(tmp_path):
    rows = [",".join(map(str, row)) for row in X.T.tolist()]
    labelled = (f"{'#N/A' if n % 7 == 0 else n},{row}\n" for n, row in enumerate(rows))
    (tmp_path / "a.csv").write_text("".join(labelled))
    holds(tmp_path / "a.csv")
    rows[9] = "#N/A," + rows[9].partition(",")[2]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    assert "line 10: '#N/A'" in refusal("estimate", tmp_path / "a.csv", "--ula 4")


def test_a_negative_in_brackets_is_not_read_as_positive(tmp_path):
    rows = (",".join(f"({-v})" if v < 0 else str(v) for v in row) for row in PAIRS)
    (tmp_path / "a.csv").write_text("I,Q,I,Q,I,Q,I,Q\n" + "\n".join(rows))
    assert ")' is not a number" in refusal("estimate", tmp_path / "a.csv", "--ula 4")


def test_variables_of_i_and_q(tmp_path):
    savemat(tmp_path / "a.mat", {"I": X.real, "Q": X.imag, "fs": 1.0})
    mat73(tmp_path / "b.mat", rx_re=X.real, rx_im=X.imag)
    np.savez(tmp_path / "a.npz", real=X.T.real, imag=X.T.imag, x=X.real, y=-X.imag)
    for name in ("a.mat", "b.mat", "a.npz"):
        holds(tmp_path / name)
    holds(tmp_path / "a.npz", X.conj(), variable="x,y")


def test_hdf5(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["run/iq"], file["run/name"], file["gain"] = X, "north", np.ones(4)
    holds(path)
    with h5py.File(path := tmp_path / "b.h5", "w") as file:
        file["run/iq"] = X
        file["words"] = np.rint(pairs(X.T) * 32768).astype("i2")
    assert "choose with --variable" in refusal("estimate", path, "--ula 4")
    holds(path, variable="/run/iq")
    holds(path, within=1e-4, variable="words")
    (tmp_path / "c.h5").write_bytes(path.read_bytes()[:3000])
    assert "damaged" in refusal("estimate", tmp_path / "c.h5", "--ula 4")


@pytest.mark.parametrize(
    ("subtype", "within"), [("PCM_16", 1e-4), ("PCM_U8", 0.02), ("PCM_24", 1e-6), ("FLOAT", 1e-6)]
)
def test_wav_of_all_channels(tmp_path, subtype, within):
    soundfile.write(tmp_path / "a.wav", PAIRS, 48000, subtype)
    holds(tmp_path / "a.wav", within=within)


def test_wav_of_each_channel(tmp_path):
    paths = [tmp_path / f"ch{channel}.wav" for channel in range(4)]
    for path, x in zip(paths, X, strict=True):
        wavfile.write(path, 128, np.rint(pairs(x) * 32768).astype("i2"))
    holds(paths, within=1e-4)
    assert [row["time"] for row in estimate(*paths, "--ula 4 --snapshots 128")] == [0, 1]
    wavfile.write(paths[3], 256, pairs(X[3]))
    assert "different sample rates" in refusal("estimate", *paths, "--ula 4")
    wavfile.write(paths[3], 128, X[3].real)
    assert "real-valued" in refusal("estimate", *paths, "--ula 4")


def element(kind, data):
    return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)


def matrix(flags, *parts):
    return element(14, element(6, struct.pack("<II", flags, 0)) + b"".join(parts))


def test_matlab_with_a_string_and_complex_integers(tmp_path):
    words = np.clip(np.rint(pairs(X) * 60000), -32768, 32767).astype("<i2")
    size, parts = element(5, struct.pack("<ii", 4, 256)), words.T
    samples = matrix(0x80A, size, element(1, b"x"), *(element(3, p.tobytes()) for p in parts))
    handle = matrix(13, element(5, struct.pack("<ii", 1, 1)), element(1, b""), element(6, bytes(4)))
    string = matrix(17, *(element(1, text) for text in (b"note", b"MCOS", b"string")), handle)
    header = b"MATLAB 5.0 MAT-file".ljust(124) + b"\x00\x01IM"
    (tmp_path / "a.mat").write_bytes(header + string + samples)
    holds(tmp_path / "a.mat", words @ [1, 1j] / 32768)
    assert estimate(tmp_path / "a.mat", "--ula 4")[0]["clipped"] > 0.05


STYLES = {
    "a label and an index": lambda n, cells: f"row {n},{n},{','.join(cells)},",
    "decimal commas": lambda n, cells: ";".join(cells).replace(".", ",").replace("j", "I"),
    "spaces": lambda n, cells: "  ".join(f"({cell})" for cell in cells),
}


@pytest.mark.parametrize("style", STYLES)
def test_a_long_table_with_comments_among_its_rows(tmp_path, style):
    x, path = block(9000), tmp_path / "long.csv"
    lines = [STYLES[style](n, [f"{z:.7f}" for z in row]) for n, row in enumerate(x.T.tolist())]
    lines[5000:5000] = ["", f"# {lines[0]}"]
    path.write_text("\n".join(lines))
    (batch,) = pyh2ad.open_recording(path, ULA).batches(9000)
    np.testing.assert_allclose(batch.samples[0], x, atol=1e-6)


@pytest.mark.parametrize("cell", ["(1.5)", "#N/A", "j", "1+2j,3+4j"])
def test_a_bad_cell_deep_in_a_table_is_named_by_its_line(tmp_path, cell):
    lines = ["1+2j,3-4j,5+6j,7-8j"] * 9000
    lines[7000] = f"1+2j,{cell},5+6j,7-8j"
    (tmp_path / "bad.csv").write_text("\n".join(lines))
    with pytest.raises(ValueError, match="line 7001"):
        pyh2ad.open_recording(tmp_path / "bad.csv", ULA)

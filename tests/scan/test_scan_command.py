"""`pyh2ad scan`: its rows in each form, its plot and its refusals."""

import csv
import io
import subprocess
import sys

import numpy as np
import pytest

from support import bands
from support.bands import Transmitter
from support.blocks import noise
from support.commands import pyh2ad, refusal
from support.recordings import kraken_frame

OPTIONS = "--circle 5 --radius-m 0.26 --frequency 433e6 --sample-rate 2.4e6"
SCENE = [
    Transmitter("voice", -300e3, 16e3, 20, 40.0),
    Transmitter("pulses", 500e3, 11e3, 15, 250.0, [(0.03, 0.05)]),
]


@pytest.fixture(scope="module")
def band(tmp_path_factory):
    rng = np.random.default_rng(1)
    path = tmp_path_factory.mktemp("scan") / "band.cu8"
    return bands.digitise(rng, bands.receive(rng, SCENE, 0.12), path)


def test_json_has_a_line_for_each_transmission(band):
    rows = sorted(pyh2ad("scan", band, OPTIONS, "--json").lines, key=lambda row: row["offset"])
    assert [row["status"] for row in rows] == ["ok", "ok"]
    assert [row["angles"] for row in rows] == [pytest.approx([a], abs=0.5) for a in (40, 250)]
    assert [row["offset"] for row in rows] == pytest.approx([-300e3, 500e3], abs=2e3)
    assert [row["frequency"] - row["offset"] for row in rows] == pytest.approx([433e6] * 2)
    times = [row[key] for row in rows for key in ("start", "end")]
    assert times == pytest.approx([0, 0.12, 0.03, 0.05], abs=0.003)


def test_the_table_and_csv_have_the_same_rows(band, tmp_path):
    table = pyh2ad("scan", band, OPTIONS, "-o", tmp_path / "a.txt")
    assert (table.code, table.out) == (0, "")
    assert "2 transmissions: 2 ok" in table.err
    lines = (tmp_path / "a.txt").read_text().splitlines()
    rows = list(csv.DictReader(io.StringIO(pyh2ad("scan", band, OPTIONS, "--csv").out)))
    assert len(rows) == len(lines) - 1 == 2
    for row, line in zip(rows, lines[1:], strict=True):
        assert f"{float(row['azimuth']):.4f}" in line
        assert f"{float(row['offset']):,.0f}" in line


def test_a_band_selects_rows(band):
    rows = pyh2ad("scan", band, OPTIONS, "--offset 450e3 --bandwidth 200e3 --json").lines
    assert [round(row["angles"][0]) for row in rows] == [250]


def test_the_plot_has_each_bearing_s_colour_in_its_place(band):
    import matplotlib as mpl

    from pyh2ad import Scanner, open_recording
    from pyh2ad.plots.spectrogram import Spectrogram

    scanner = Scanner(open_recording(band, bands.RING, frequency=433e6, sample_rate=2.4e6))
    drawing = Spectrogram(scanner)
    for step in scanner.steps():
        drawing.add(step)
    image = drawing.figure().axes[0].images[0].get_array()

    def hue_and_saturation(seconds, offset):
        pixel = image[int(seconds / 0.12 * len(image)), int((offset / 2.4e6 + 0.5) * 1024)]
        return mpl.colors.rgb_to_hsv(pixel)[:2]

    for seconds, offset, azimuth in ((0.1, -300e3, 40), (0.04, 500e3, 250)):
        expected = mpl.colors.rgb_to_hsv(mpl.colormaps["hsv"](azimuth / 360)[:3])[:2]
        assert hue_and_saturation(seconds, offset) == pytest.approx(expected, abs=0.01)
    assert hue_and_saturation(0.1, 500e3)[1] == 0


def test_a_short_last_slice_is_drawn_as_dark_as_the_rest(tmp_path):
    from pyh2ad import Scanner, open_recording
    from pyh2ad.plots.spectrogram import Spectrogram

    noise(np.random.default_rng(1), 200_000, 5).astype(np.complex64).tofile(tmp_path / "a.cf32")
    recording = open_recording(tmp_path / "a.cf32", bands.RING, sample_rate=2.4e6, frequency=433e6)
    scanner = Scanner(recording)
    drawing = Spectrogram(scanner)
    for step in scanner.steps():
        drawing.add(step)
    lines = np.asarray(drawing.figure().axes[0].images[0].get_array()).mean(axis=(1, 2))
    assert lines[-1] == pytest.approx(np.median(lines), rel=0.15)


def test_it_draws_and_keeps_its_input(band, tmp_path):
    assert pyh2ad("scan", band, OPTIONS, "--plot", tmp_path / "a.svg").code == 0
    assert (tmp_path / "a.svg").stat().st_size > 10_000
    assert "exists" in refusal("scan", band, OPTIONS, "--plot", tmp_path / "a.svg")
    before = band.read_bytes()
    refusal("scan", band, OPTIONS, "--force -o", band)
    assert band.read_bytes() == before


def test_refusals(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, bands.gaussian(np.random.default_rng(2), 4, 30))
    assert "--sample-rate" in refusal("scan", path, "--ula 4")
    assert "at least 80 snapshots" in refusal("scan", path, "--ula 4 --sample-rate 1e6")
    assert "longest" in refusal("scan", path, "--ula 4 --sample-rate 1e6 --longest 0")
    np.save(path, np.full((4, 5000), np.nan, np.complex64))
    assert "NaN" in refusal("scan", path, "--ula 4 --sample-rate 1e6 --json")


def test_a_pipe_gives_the_files_rows(band):
    command = [sys.executable, "-m", "pyh2ad", "scan", "-", *OPTIONS.split(), "--datatype=cu8"]
    piped = subprocess.run([*command, "--json"], input=band.read_bytes(), capture_output=True)
    assert piped.stdout.decode() == pyh2ad("scan", band, OPTIONS, "--json").out != ""


def test_kraken_frames_keep_their_times_and_their_tunings(tmp_path):
    """The second frame is lost, and the radio is retuned for the last two."""
    steps, rng = np.arange(48_000), np.random.default_rng(4)
    frames = []
    for index, centre in ((0, 433e6), (2, 433e6), (3, 434e6), (4, 434e6)):
        tone = np.exp(2j * np.pi * (433.5e6 - centre) / 2.4e6 * steps)
        x = bands.ring_response(70, 5e5)[:, None] * tone + bands.gaussian(rng, 5, len(steps))
        frames.append(kraken_frame(x, index=index, time_ms=1000 + 20 * index, frequency=centre))
    (tmp_path / "a.iqf").write_bytes(b"".join(frames))
    options = "--circle 5 --radius-m 0.26 --heading 100 --station 52,0 --json --plot"
    rows = pyh2ad("scan", tmp_path / "a.iqf", options, tmp_path / "a.png").lines
    assert [row["frequency"] for row in rows] == pytest.approx([433.5e6] * 2, abs=200)
    assert [row["compass"] for row in rows] == [pytest.approx([30], abs=0.1)] * 2
    times = [row[key] for row in rows for key in ("start", "end")]
    assert times == pytest.approx([0, 0.06, 0.06, 0.1], abs=0.001)

"""A sweep on the command line, and the files that it reads and writes."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

from pyh2ad import Array, Calibration, HybridArray, calibrate, load_array, save_array
from pyh2ad.array_files import load_calibration, save_calibration
from pyh2ad.array_files.sheets import read_sweep
from support.arrays import arc, built_ring, grid, in_cap
from support.built_arrays import flawed, record
from support.commands import estimate, pyh2ad, refusal
from support.recordings import kraken_frame

RING = "--circle 5 --radius-m 0.138 --frequency 868e6"
TURN = np.arange(0, 360, 30)
NAMES = [f"{angle}.npy" for angle in TURN]
BUILT = built_ring(np.random.default_rng(1))


@pytest.fixture(autouse=True)
def _sweep(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = record(np.random.default_rng(0), BUILT(np.r_[TURN, 101.7]))
    for name, block in zip([*NAMES, "new.npy"], blocks, strict=True):
        np.save(name, block)


def test_a_turntable_to_a_bearing():
    run = pyh2ad("calibrate", *NAMES, RING, "--sweep 0,30 -o cal.toml")
    assert run.code == 0
    assert len(run.out.splitlines()) == 6
    error = load_calibration("cal.toml").error
    assert f"Learnt the pattern. The error that is left is {error:.2%}" in run.err
    (found,) = estimate("new.npy", RING, "--calibration cal.toml")
    assert (found["status"], *found["angles"]) == ("ok", pytest.approx(101.7, abs=0.2))
    assert "other positions" in refusal("estimate new.npy --clockwise --calibration cal.toml", RING)


def test_a_pattern_serves_a_recording_that_brings_its_own_frequency():
    pyh2ad("calibrate", *NAMES, RING, "--sweep 0,30 -o cal.toml")
    Path("x.iqf").write_bytes(kraken_frame(np.load("new.npy"), frequency=868e6))
    (found,) = estimate("x.iqf --circle 5 --radius-m 0.138 --calibration cal.toml")
    assert (found["status"], *found["angles"]) == ("ok", pytest.approx(101.7, abs=0.2))


def test_every_way_of_giving_the_angles_agrees():
    Path("lists").mkdir()
    Path("lists/a.csv").write_text("".join(f"../{angle}.npy,{angle}\n" for angle in TURN))
    pyh2ad("calibrate", *NAMES, RING, "--sweep 0,30 -o a.toml")
    pyh2ad("calibrate", *NAMES, RING, *(f"--angle {angle}" for angle in TURN), "-o b.toml")
    pyh2ad("calibrate --list lists/a.csv", RING, "-o c.toml")
    assert load_calibration("a.toml") == load_calibration("b.toml") == load_calibration("c.toml")


def test_a_list_in_two_angles():
    rng = np.random.default_rng(2)
    built, known = flawed(rng, grid(2, 2), echo=0), in_cap(rng, 31, 80)
    for index, block in enumerate(record(rng, built(known))):
        np.save(f"p{index}.npy", block)
    rows = [f"{index},{up},{round_},p{index}.npy" for index, (round_, up) in enumerate(known[:30])]
    Path("list.csv").write_text("\n".join(["step,elevation,azimuth,file", *rows]))
    assert pyh2ad("calibrate --list list.csv --grid 2x2 -o cal.toml").code == 0
    (found,) = estimate("p30.npy --grid 2x2 --calibration cal.toml")
    assert found["status"] == "ok"
    assert arc(found["angles"][0], known[30]) < 1


def test_one_recording_that_carries_a_whole_turn():
    flaws = "--channel-phase-deg 180 --flaw-seed 1 --snr-db 20 --seed 1"
    pyh2ad("simulate turn.sigmf-meta --angles 0 --rate 5 --blocks 72", RING, flaws)
    pyh2ad("simulate new.sigmf-meta --angles 77", RING, flaws)
    assert "Each of 72 directions" in pyh2ad("calibrate turn.sigmf-meta -o cal.toml").err
    found = estimate("new.sigmf-meta --calibration cal.toml")[0]
    assert (found["status"], *found["angles"]) == ("ok", pytest.approx(77, abs=1))


def test_recordings_under_several_codes_give_gains():
    for angle in -40, -10, 15, 45:
        array = f"--subarray-sizes 4 --subarrays 4 --steer {angle} --snr-db 20 --seed 1"
        assert pyh2ad(f"simulate s{angle}.sigmf-meta --angles {angle}", array).code == 0
    names = sorted(Path().glob("*.sigmf-meta"))
    assert "gains alone: the recordings are not all" in pyh2ad("calibrate", *names, "-o a.toml").err
    assert "one phase code" in refusal("calibrate", *names, "--learn pattern -o b.toml")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([*NAMES, "--sweep 0,-30"], "The angles fit with the other sign"),
        ([*sorted(NAMES), "--sweep 0,30"], ".npy disagrees with the others"),
        ([*NAMES, "--sweep 0,nan"], "finite"),
        ([*NAMES, "--sweep 0,30 --splitter"], "either --sweep or --splitter"),
        ([NAMES[0], "--sweep 0,30 --learn pattern"], "not 1"),
        ([*NAMES, "--list list.csv"], "either the recordings, or a --list"),
        (["--sweep 0,30"], "either the recordings, or a --list"),
        (["--list list.csv"], "gone.npy"),
    ],
)
def test_refusals_write_nothing(arguments, cause):
    Path("list.csv").write_text("0.npy,0\ngone.npy,30\n")
    assert cause in refusal("calibrate", *arguments, RING, "-o cal.toml")
    assert not Path("cal.toml").exists()


@pytest.mark.parametrize("output", ["list.csv", "60.npy"])
def test_no_listed_file_is_overwritten(output):
    Path("list.csv").write_text("".join(f"{angle}.npy,{angle}\n" for angle in TURN))
    before = Path(output).read_bytes()
    assert "already reads it" in refusal("calibrate --list list.csv", RING, "--force -o", output)
    assert Path(output).read_bytes() == before


@pytest.mark.parametrize(
    "text",
    [
        "a b.npy,-7.5\nc.npy,30",
        "-7.5\ta b.npy\r\n\r\n30\tc.npy\r\n",
        "\ufeffTurntable\nFile;Angle (°);Note\na b.npy;-7,5;windy\nc.npy;30°;\n",
        '# angles from the mark\n,name,azimuth_deg\n0,"a b.npy",\u22127.5\n1,c.npy,30\n',
    ],
)
def test_lists_as_people_write_them(text):
    Path("list.csv").write_text(text, encoding="utf-8")
    assert read_sweep(Path("list.csv")) == [([Path("a b.npy")], (-7.5,)), ([Path("c.npy")], (30,))]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,angle\n", "no row"),
        ("a.npy,\nb.npy,30\n", "line 1"),
        ("file,angle\na.npy,\nb.npy,30\n", "line 2"),
        ("a.npy,0\nb.npy,nan\n", "line 2: it must have"),
        ("a.npy,0\n30\n", "line 2: it must have"),
        ("a.npy,0,1,2\n", "one or two angles"),
        ("file,angle_rad\na.npy,0.5\n", "not radians"),
    ],
)
def test_lists_that_cannot_be_read(text, cause):
    Path("list.csv").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_sweep(Path("list.csv"))


def version(path):
    return tomllib.loads(Path(path).read_text())["version"]


def test_files_hold_a_calibration_exactly_in_the_oldest_version_that_can():
    ring = Array.circle(5, 0.4)
    pattern = calibrate([np.load(name) for name in NAMES], ring, TURN, frequency=868e6)
    coupled = Calibration(pattern.gains, coupling=pattern.coupling)
    for calibration, array, expected in [
        (Calibration(pattern.gains, 868e6), HybridArray.ula(5), 1),
        (Calibration(pattern.gains, error=0.1), HybridArray.ula(5), 2),
        (coupled, HybridArray.ula(5), 2),
        (pattern, ring, 2),
    ]:
        save_calibration(calibration, "cal.toml", force=True)
        save_array(array.with_calibration(calibration), "array.toml", force=True)
        assert load_calibration("cal.toml") == load_calibration("array.toml") == calibration
        assert load_array("array.toml") == array.with_calibration(calibration)
        assert version("cal.toml") == version("array.toml") == expected


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("error = 3", "error must be"),
        ("coupling = [[1, 0], [0, 1]]", "coupling: expected a table"),
        ("coupling = {real = [[1, 0], [0, 1]]}", "'imag' is missing"),
        ("coupling = {real = [[1, 0]], imag = [[0, 0]]}", r"coupling must be \(2, 2\)"),
        ("pattern = {real = [[1], [nan]], imag = [[0], [0]]}", "finite"),
        ("pattern = {real = [[1], [1, 2]], imag = [[0], [0]]}", "same number of columns"),
        ("signature = {real = [1], imag = [0]}", "signature cannot have shape"),
    ],
)
def test_damaged_calibration_files(more, cause):
    Path("cal.toml").write_text(f"[calibration]\nreal = [1, 1]\nimag = [0, 0]\n{more}")
    with pytest.raises(ValueError, match=cause):
        load_calibration("cal.toml")

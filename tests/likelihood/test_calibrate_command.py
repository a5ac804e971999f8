import json

import numpy as np
import pytest
from click.testing import CliRunner

from pyh2ad import Calibration, Flaws, HybridArray, VectorSensor, save_array, simulate
from pyh2ad.array_files import load_calibration
from pyh2ad.cli import group

ULA = HybridArray.ula(5)
FLAWS = Flaws(seed=3, channel_phase_deg=180, channel_gain_db=2)
FLAW_OPTIONS = "--flaw-seed 3 --channel-phase-deg 180 --channel-gain-db 2"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pyh2ad(line):
    return CliRunner().invoke(group, line.split(), standalone_mode=False, catch_exceptions=False)


def assert_gains(path, array):
    ratio = np.array(load_calibration(path).gains) / FLAWS.channel_gains(array)
    assert ratio == pytest.approx(ratio.mean(), rel=0.03)


def record(name, array, angle):
    np.save(name, simulate(array, [angle], 20, 2000, seed=1, flaws=FLAWS))


def test_from_recordings_that_carry_their_truth_to_a_coherent_bearing():
    array = "--subarray-sizes 7,11,13 --subarrays 16 --code wide --spacing 0.5"
    for name, angle, hertz in [
        ("a", 0, 2.4e9),
        ("b", 30, 2.4e9),
        ("c", -22, 2.4e9),
        ("d", 5, 2.5e9),
    ]:
        pyh2ad(
            f"simulate {name}.sigmf-meta {array} --angles {angle} --snr-db 25 --blocks 4 "
            f"--frequency {hertz} --seed 1 {FLAW_OPTIONS}"
        )
    table = pyh2ad("calibrate a.sigmf-meta b.sigmf-meta -o cal.toml")
    assert len(table.stdout.splitlines()) == 49
    assert load_calibration("cal.toml").frequency == 2.4e9

    def first_block(options):
        return json.loads(pyh2ad(f"estimate c.sigmf-meta --json {options}").stdout.splitlines()[0])

    assert first_block("")["status"] == "mismatch"
    found = first_block("--calibration cal.toml --coherent")
    assert (found["status"], found["angles"]) == ("ok", pytest.approx([-22], abs=0.002))
    with pytest.raises(ValueError, match="measured at a frequency"):
        pyh2ad("estimate d.sigmf-meta --calibration cal.toml")
    with pytest.raises(ValueError, match="not all at one frequency"):
        pyh2ad("calibrate a.sigmf-meta d.sigmf-meta -o other.toml")


def test_stated_angles():
    record("a.npy", ULA, -20.0)
    record("b.npy", ULA, 35.0)
    run = pyh2ad("calibrate a.npy b.npy --ula 5 --angle -20 --angle 35 -o cal.toml")
    assert "give --frequency" in run.stderr
    assert_gains("cal.toml", ULA)


def test_a_splitter_and_one_file_a_channel():
    for channel, samples in enumerate(simulate(ULA, [0.0], 20, 2000, seed=1, flaws=FLAWS)):
        samples.tofile(f"{channel}.cf32")
    pyh2ad("calibrate 0.cf32 1.cf32 2.cf32 3.cf32 4.cf32 --ula 5 --splitter -o cal.toml")
    assert_gains("cal.toml", ULA)


def test_a_vector_sensor():
    sensor = VectorSensor((30.0, 60.0))
    record("a.npy", sensor, (40.0, 20.0))
    pyh2ad("calibrate a.npy --vector-sensor --polarization 30,60 --angle 40,20 -o cal.toml")
    assert_gains("cal.toml", sensor)


def test_an_old_calibration_from_another_frequency_is_ignored():
    save_array(ULA.with_calibration(Calibration([1, 2, 3j, 4, 5], 1e9)), "array.toml")
    record("a.npy", ULA, 10.0)
    pyh2ad("calibrate a.npy --array array.toml --angle 10 --frequency 2e9 -o cal.toml")
    assert_gains("cal.toml", ULA)
    assert load_calibration("cal.toml").frequency == 2e9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "give --angle or --splitter"),
        ("--angle 0 --splitter", "either --angle or --splitter"),
        ("--angle 0 --angle 5", "cannot be shared"),
        ("--angle 0,5", "one direction in each"),
        ("--angle 100", "-90 to 90"),
    ],
)
def test_refusals_write_nothing(options, cause, tmp_path):
    record("a.npy", ULA, 10.0)
    with pytest.raises(Exception, match=cause):
        pyh2ad(f"calibrate a.npy --ula 5 -o cal.toml {options}")
    assert [path.name for path in tmp_path.iterdir()] == ["a.npy"]


def test_it_overwrites_only_with_force(tmp_path):
    record("a.npy", ULA, 10.0)
    (tmp_path / "cal.toml").write_text("mine")
    with pytest.raises(FileExistsError):
        pyh2ad("calibrate a.npy --ula 5 --angle 10 -o cal.toml")
    assert (tmp_path / "cal.toml").read_text() == "mine"
    pyh2ad("calibrate a.npy --ula 5 --angle 10 -o cal.toml --force")
    assert_gains("cal.toml", ULA)

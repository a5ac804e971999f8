"""The manual's commands for real radios, on files that are made here in plain NumPy."""

import csv
import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from pyproj import Geod

from support.blocks import noise
from support.commands import pyh2ad
from support.manual import examples
from support.paths import ROOT
from support.recordings import kraken_frame

LIGHT = 299_792_458.0


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def walked(page):
    """What each of its commands gives."""
    runs = []
    for line in "".join(examples(page, "sh")).splitlines():
        program, *words = shlex.split(line)
        paths = [
            path for w in words for path in (sorted(Path().glob(w)) if "*" in w else [Path(w)])
        ]
        runs.append(run := pyh2ad(*paths))
        assert (program, run.code) == ("pyh2ad", 0), run.err
    return runs


SITES = {"hill": (52.20, 0.05, 10), "farm": (52.26, 0.19, 200), "quay": (52.16, 0.21, 95)}
VOICE, BEACON = (52.215, 0.13), (52.19, 0.16)


def compass(site, target):
    return Geod(ellps="WGS84").inv(site[1], site[0], target[1], target[0])[0] % 360


def record_at(rng, folder, site):
    """Antenna n lies 72 n degrees clockwise of the heading, and hears first what it faces."""
    times = np.arange(2**18) / 2.4e6
    signals = {
        (VOICE, -450e3): np.exp(4j * np.sin(2 * np.pi * 800 * times)),
        (BEACON, 300e3): times % 0.06 < 0.015,
    }
    gains = np.exp(1j * rng.normal(0, 0.1, (5, 1))) * rng.uniform(0.9, 1.1, (5, 1))
    x = noise(rng, 5, len(times))
    for (target, offset), signal in signals.items():
        facing = np.cos(np.radians(compass(site, target) - site[2] - 72 * np.arange(5)))
        turns = (0.25 * (433e6 + offset) / LIGHT * facing)[:, None] + offset * times
        x += 0.5 * signal * np.exp(2j * np.pi * turns)
    frames = [
        kraken_frame(np.roll(noise(rng, 5, 4096), 9), kind=3, synced=(0, 0)),
        kraken_frame(gains * (10 * noise(rng, 32768) + noise(rng, 5, 32768)), kind=3, index=1),
        *(kraken_frame(part + 0.3, index=2 + n) for n, part in enumerate(np.hsplit(gains * x, 4))),
    ]
    folder.mkdir()
    for number, frame in enumerate(frames):
        (folder / f"{number + 1:04}.iqf").write_bytes(frame)


def test_a_krakensdr():
    page, rng = ROOT / "docs" / "kraken.md", np.random.default_rng(16)
    Path("ring.toml").write_text(examples(page, "toml")[0])
    for name, site in SITES.items():
        record_at(rng, Path(name), site)
    *_, tracked = walked(page)
    features = json.loads(Path("fixes.geojson").read_text())["features"]
    fixes = [f["properties"] for f in features if f["properties"]["kind"] == "fix"]
    assert [fix["frequency"] for fix in fixes] == pytest.approx([432.55e6, 433.3e6], abs=3e3)
    for fix, target in zip(fixes, (VOICE, BEACON), strict=True):
        assert (fix["status"], fix["stations"]) == ("ok", 3)
        assert (fix["latitude"], fix["longitude"]) == pytest.approx(target, abs=3e-4)
    (track,) = tracked.out.split("\n\n")[1].splitlines()[1:]
    assert float(track.split()[6]) == pytest.approx(compass(SITES["hill"], BEACON), abs=0.5)


class Phaser:
    """The two calls of its driver that the page makes, with a Pluto's DC and 12 bits."""

    def __init__(self, rng, angles, sign=1):
        self.rng, self.angles, self.sign = rng, iter(angles), sign
        self.antennas = rng.uniform(0.85, 1.15, 8) * np.exp(1j * np.radians(rng.uniform(-8, 34, 8)))
        self.phases = np.zeros(8)

    def set_chan_phase(self, antenna, degrees, apply_cal):
        self.phases[antenna] = np.radians(round(degrees / 2.8125) * 2.8125)
        if antenna == 0:
            self.angle = next(self.angles)

    def rx(self):
        turns = 0.014 * 10.4e9 / LIGHT * np.arange(8) * np.sin(np.radians(self.angle))
        heard = self.antennas * np.exp(2j * np.pi * turns + 1j * self.sign * self.phases)
        tone = np.exp(0.2j * np.arange(1024) + 2j * np.pi * self.rng.random())
        x = heard.reshape(2, 4).sum(axis=1, keepdims=True) * 3 * tone + 2 * noise(self.rng, 2, 1024)
        return list(np.round(40 * x * np.c_[[1, 0.8 * np.exp(2j)]] + 9))


def recorded_by(phaser, page):
    code = "".join(examples(page, "python") + examples(page, "py"))
    exec(code, {"phaser": phaser, "sdr": phaser})


def test_an_adalm_phaser():
    page, rng = ROOT / "docs" / "phaser.md", np.random.default_rng(17)
    truth = rng.uniform(-60, 60, 10)
    recorded_by(Phaser(rng, [0] * 16 + list(truth.repeat(4))), page)
    walked(page)
    with Path("bearings.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["status"] for row in rows] == ["ok"] * 10
    assert [float(row["angle"]) for row in rows] == pytest.approx(truth, abs=0.3)


def test_a_phaser_whose_shifters_turn_the_other_way_is_refused():
    page = ROOT / "docs" / "phaser.md"
    recorded_by(Phaser(np.random.default_rng(18), [0] * 56, sign=-1), page)
    with pytest.raises(AssertionError, match="their sign"):
        walked(page)
    assert not Path("cal.toml").exists()


def test_a_usrp():
    rng = np.random.default_rng(19)
    gains = np.exp(2j * np.pi * rng.random((4, 1)))
    for name, angle in {"ahead": 0, "ch": 25}.items():
        turns = 0.17 * 868e6 / LIGHT * np.arange(4)[:, None] * np.sin(np.radians(angle))
        x = gains * (3 * np.exp(2j * np.pi * turns) * noise(rng, 4096) + noise(rng, 4, 4096))
        for channel, row in enumerate(x):
            row.astype(np.complex64).tofile(f"{name}{channel}.cf32")
    row = walked(ROOT / "docs" / "start-radio.md")[-1].out.splitlines()[1].split()
    assert (float(row[2]), row[5]) == (pytest.approx(25, abs=0.3), "ok")

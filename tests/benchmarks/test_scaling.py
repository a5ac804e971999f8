"""Ten times as much costs no more than the job needs. Each baseline is the small job, as many times
as the large one may cost: 12 where it should be linear, which allows for more memory."""

import json

import numpy as np
import pytest
from pyproj import Geod

from pyh2ad import Array, Estimator, HybridArray, deswitch, locate, open_recording, scan, simulate
from pyh2ad.recordings import Recorder, write_recording
from support import bands
from support.blocks import noise

LINEAR, QUADRATIC = 12, 100


def ring_block(antennas, _):
    ring = Array.circle(antennas, 0.07 * antennas)
    run, x = Estimator(ring), simulate(ring, [33.3], 10, 500, seed=1)
    return lambda: run(x)


def combiner_block(antennas, _):
    weights = np.exp(2j * np.pi * np.random.default_rng(1).random((8, antennas)))
    line = Array.line(range(antennas)).with_combiner(weights)
    run, x = Estimator(line), simulate(line, [33.3], 10, 500, seed=1)
    return lambda: run(x)


def schedule_and_block(looks, _):
    phases = np.random.default_rng(1).uniform(0, 2 * np.pi, (looks, 12))
    x = simulate(HybridArray(4, 3).with_phases(phases), [33.3], 10, 128, seed=1)
    return lambda: Estimator(HybridArray(4, 3).with_phases(phases))(x)


def table_fit(rows, _):
    azimuths = np.arange(rows) * 360 / rows
    responses = Array.circle(7, 0.5).steering(azimuths).T
    responses += 0.01 * noise(np.random.default_rng(1), *responses.shape)
    return lambda: Estimator(Array.measured(azimuths, responses))


def scan_of(transmissions, folder):
    rng = np.random.default_rng(1)
    offsets = np.linspace(-0.9e6, 0.9e6, transmissions)
    tones = [bands.Transmitter("tone", f, 2e3, 20, rng.uniform(0, 360)) for f in offsets]
    path = bands.digitise(rng, bands.receive(rng, tones, 0.1), folder / f"{transmissions}.cu8")
    recording = open_recording(path, bands.RING, frequency=bands.CENTRE, sample_rate=bands.RATE)
    assert len(scan(recording)) == transmissions
    return lambda: scan(recording)


def tracked_captures(captures, folder):
    ring = Array.circle(5, 0.4)
    with Recorder(folder / str(captures), sample_rate=1e6) as recorder:
        for x in simulate(ring, [33.3], 10, 128, seed=1, blocks=captures):
            recorder.add(x, ring)
    return lambda: list(open_recording(recorder.path).estimate(track=True))


def sweep_of_files(files, folder):
    ring, folder = Array.circle(5, 0.4), folder / str(files)
    folder.mkdir()
    x = simulate(ring, [33.3], 10, 128, seed=1)
    paths = [write_recording(folder / str(number), x, ring) for number in range(files)]
    return lambda: list(map(open_recording, paths))


def sightings(stations, each):
    rng, around = np.random.default_rng(1), np.arange(stations) * 360 / stations
    origin = np.ones(stations)
    places = Geod(ellps="WGS84").fwd(4 * origin, 50 * origin, around, 5e3 * origin)
    return [
        {"station": [latitude, longitude], "compass": [back + rng.normal()], "std": [1.0]}
        for longitude, latitude, back in np.transpose(places).tolist()
        for _ in range(each)
    ]


def fix_from_bearings(bearings, folder):
    path = folder / f"{bearings}.jsonl"
    path.write_text("\n".join(map(json.dumps, sightings(3, bearings // 3))))
    return lambda: locate(path)


def fix_from_stations(stations, _):
    rows = sightings(stations, 1)
    return lambda: locate(rows)


def fix_among_channels(channels, _):
    bands_of = [{"frequency": 433e6 + 25e3 * k, "bandwidth": 1e4} for k in range(channels)]
    rows = [row | band for band in bands_of for row in sightings(3, 1)]
    return lambda: locate(rows, frequency=433e6)


def packets(count, _):
    pattern, times = np.tile(np.arange(4), 2), 2e-6 * np.arange(8)
    x = np.exp(2j * np.pi * (2e3 * times + 0.2 * pattern))
    x = x + 0.05 * noise(np.random.default_rng(1), count, 8)
    return lambda: deswitch(x, pattern, times)


# The job, its smaller size, and what ten times that may cost. A covariance is quadratic in the
# channels, and a combiner's antennas do not add to it.
JOBS = {
    "antennas": (ring_block, 6, QUADRATIC),
    "antennas on 8 channels": (combiner_block, 24, LINEAR),
    "looks": (schedule_and_block, 25, LINEAR),
    "table rows": (table_fit, 72, LINEAR),
    "transmissions": (scan_of, 10, LINEAR),
    "captures": (tracked_captures, 200, LINEAR),
    "files in a folder": (sweep_of_files, 20, LINEAR),
    "bearings": (fix_from_bearings, 300, LINEAR),
    "stations": (fix_from_stations, 20, LINEAR),
    "channels of a scan": (fix_among_channels, 100, LINEAR),
    "packets": (packets, 100, LINEAR),
}


@pytest.mark.parametrize("name", JOBS)
def test_ten_times_the(race, tmp_path, name):
    job, size, most = JOBS[name]
    small = job(size, tmp_path)
    race(job(10 * size, tmp_path), lambda: [small() for _ in range(most)], 1)

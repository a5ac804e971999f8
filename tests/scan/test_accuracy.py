"""A scan's figures: what it finds in a busy band, what it makes up, and whether `std` is honest."""

import numpy as np
import pytest

from pyh2ad import open_recording, scan
from support import bands
from support.bands import Transmitter

pytestmark = pytest.mark.accuracy


def scanned(rng, transmitters, seconds, folder):
    path = bands.digitise(rng, bands.receive(rng, transmitters, seconds), folder / "band.cu8")
    return scan(open_recording(path, bands.RING, frequency=bands.CENTRE, sample_rate=bands.RATE))


def test_twelve_transmitters_on_a_ring_of_five(tmp_path, full):
    """The quick run is too short for the limits, so it allows what they give 99 times in 100."""
    from scipy.stats import poisson

    scenes, seconds = (50, 2.0) if full else (4, 0.4)
    scores, rows = [], []
    for seed in range(scenes):
        rng = np.random.default_rng([2031, seed])
        transmitters = bands.twelve(rng, seconds)
        found = scanned(rng, transmitters, seconds, tmp_path)
        scores.append(bands.score(found, transmitters, seconds))
        rows += found
    total = sum(score.transmissions for score in scores)
    missed = sum(len(score.missed) for score in scores)
    false = sum(len(score.false) for score in scores)
    pieces = np.concatenate([score.pieces for score in scores])
    ok = np.mean([row.status == "ok" for row in rows])
    print(
        f"\nfound {total - missed} of {total}; {false} false rows in {scenes * seconds:g} s; "
        f"{np.sum(pieces > 1)} in several rows, at most {pieces.max()}; {ok:.1%} of rows ok"
    )
    limits = 0.02 * total, scenes * seconds / 10, 0.02 * total
    assert all(
        count <= (limit if full else poisson.ppf(0.99, limit))
        for count, limit in zip((missed, false, np.sum(pieces > 1)), limits, strict=True)
    )
    assert pieces.max() <= 3


def test_noise_alone_makes_no_rows(tmp_path, full):
    scenes, seconds = (50, 2.0) if full else (1, 0.5)
    seeds = (np.random.default_rng([2028, seed]) for seed in range(scenes))
    false = sum(len(scanned(rng, [], seconds, tmp_path)) for rng in seeds)
    print(f"\n{false} rows in {scenes * seconds:g} s of noise")
    assert false <= scenes * seconds / 10


def test_std_is_honest(tmp_path, gate):
    """Overlapped frames and neighbouring bins share their noise, which `std` must count."""
    shapes = [("tone", 2e3), ("voice", 11e3), ("chirp", 30e3), ("pulses", 11e3)]
    for count, seed in gate.rounds(seed=5, least=120, full=2000):
        rng = np.random.default_rng(seed)
        for _ in range(-(-count // 40)):
            scene = [
                Transmitter(kind, offset, width, rng.uniform(3, 15), rng.uniform(0, 360))
                for offset, (kind, width) in zip(
                    np.linspace(-9e5, 9e5, 40), shapes * 10, strict=True
                )
            ]
            for transmitter in scene[3::4]:
                transmitter.spans = [(0.02, 0.04)]
            for row in scanned(rng, scene, 0.06, tmp_path):
                truth = min(scene, key=lambda transmitter: abs(transmitter.offset - row.offset))
                errors = (row.angles - truth.azimuth + 180) % 360 - 180
                gate.rms("error / std", errors / row.std, 1.1)

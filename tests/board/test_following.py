"""Rings, panels and schedules on a board, and the loop that follows their sources."""

from dataclasses import replace

import numpy as np
import pytest

from pyh2ad import Array, HybridArray, estimate, open_recording, steered_code
from pyh2ad._abi import ffi, lib
from pyh2ad.board import BoardError, Source, ordinary_flaws
from pyh2ad.board.records import nearest_codes
from pyh2ad.board.search import search_phases
from pyh2ad.live import Follower
from support.boards import bits, patient_board
from support.commands import pyh2ad
from support.own_port import BITS, Port, Radio, own_board

PHASER = HybridArray(4, 2)
PANEL = Array.grid(8, 8, tile=(2, 2))
RNG = np.random.default_rng(18)
ARRAYS = {
    "ring": Array.circle(5, 0.4),
    "ring with elevation": Array.circle(6, 0.5, elevation=None, view="-z"),
    "sector": Array.circle(4, 0.3, view=(-60, 60)),
    "sparse line": Array.line([0, 1, 2, 3, 7, 11]),
    "panel": PANEL,
    "dense": Array(RNG.uniform(0, 2, (7, 3))).with_combiner(RNG.normal(size=(5, 7, 2)) @ [1, 1j]),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_a_board_describes_any_array_and_gives_the_hosts_bits(name):
    with patient_board(ARRAYS[name]) as board:
        assert board.info.array == ARRAYS[name]
        block = board.estimate(samples=True, snapshots=64)
        ours = estimate(block.samples, block.array, full_scale=board.info.full_scale)
    assert bits(block.result) == bits(ours)


@pytest.mark.parametrize(
    "array", [PHASER, HybridArray((3, 4), 2), Array.grid(4, 4, tile=(2, 2))], ids=str
)
def test_a_schedule_gives_the_hosts_bits(array):
    phases = np.random.default_rng(3).uniform(0, 7, (3, array.antennas))
    with patient_board(array.with_phases(phases)) as board:
        assert board.array.looks == 3
        block = board.estimate(samples=True)
        ours = estimate(block.samples, block.array, full_scale=board.info.full_scale)
        assert block.samples.shape == (3, array.channels, 200, 2)
        assert bits(block.result) == bits(ours) == bits(board.estimate(block.samples).result)
        assert np.ravel(ours.angles)[0] == pytest.approx(41, abs=3)
        with board.stream(samples=True) as stream:
            assert next(stream).samples.shape == block.samples.shape
            with pytest.raises(BoardError, match="stop the stream"):
                board.set_phases(None)
        for refused in (board.covariance, lambda: board.estimate(method="music")):
            with pytest.raises(BoardError, match="schedule"):
                refused()
        with pytest.raises(ValueError, match="looks"):
            board.set_phases(np.zeros((33, array.antennas)))


def test_a_board_takes_no_table():
    angles = np.arange(0, 360, 10)
    with pytest.raises(TypeError, match="not a table"):
        patient_board(Array.measured(angles, ARRAYS["ring"].steering(angles).T)).__enter__()


def confirmed(update):
    return [track.angle for track in update.tracks if track.id is not None]


@pytest.mark.accuracy
def test_two_channels_confirm_the_right_track_and_no_other(full):
    rng, blocks, worst = np.random.default_rng(6100), [], 0
    for seed in range(6100, 6200 if full else 6103):
        angle = rng.uniform(-60, 60)
        with patient_board(PHASER, [Source(angle, 10)], seed=seed) as board:
            follower = Follower(board)
            tracks = [confirmed(follower.step()) for _ in range(60)]
        worst = max(worst, *(abs(found - angle) for each in tracks for found in each))
        blocks.append(next(number for number, each in enumerate(tracks, 1) if each))
    print(f"confirmed within {max(blocks)} blocks, at worst {worst:.2f}° off")
    assert max(blocks) <= 20
    assert worst < 5


@pytest.mark.accuracy
def test_dc_alone_gives_no_track(full):
    for seed in range(6300, 6400 if full else 6302):
        flaws = replace(ordinary_flaws(PHASER, seed), dc_offset=0.004)
        with patient_board(PHASER, [], seed=seed, flaws=flaws) as board:
            follower = Follower(board)
            assert not any(follower.step().tracks for _ in range(30))


def test_a_track_that_steering_does_not_bear_out_is_never_confirmed():
    """The source hops to an alias, which is a null of the beam, whenever the board steers."""
    radio = Radio(4, 2, angle=10.0, snr_db=25)
    with own_board(radio) as board:
        follower, steered = Follower(board), 0
        for _ in range(12):
            steered += (steering := follower._loop.aim is not None)
            radio.angle = np.degrees(np.arcsin(np.sin(np.radians(10)) + 0.5 * steering))
            assert not confirmed(follower.step())
    assert steered >= 3


def test_a_panel_steers_at_its_track():
    with patient_board(PANEL, [Source((200, 50), 0, rate=(0.2, -0.1))]) as board:
        follower = Follower(board)
        *_, update = (follower.step() for _ in range(10))
    assert update.tracks[0].angle == pytest.approx((201.8, 49.1), abs=0.5)
    assert update.steered == pytest.approx((201.8, 49.1), abs=8)
    gain = np.abs(update.block.array.steering((201.8, 49.1)))
    best = np.abs(PANEL.with_phases(steered_code(PANEL, (201.8, 49.1))).steering((201.8, 49.1)))
    assert gain == pytest.approx(best, rel=0.05)


@pytest.mark.parametrize(
    "options", ["--circle 5 --radius 0.4 --angle 359", "--subarray-sizes 4 --subarrays 2 --angle 0"]
)
def test_live_takes_the_array_options(options, tmp_path):
    lines = pyh2ad(
        "live --blocks 6 --rate 0 --snr-db 10 --timeout 30", options, "--record", tmp_path / "a"
    ).lines
    (track,) = lines[-1]["tracks"]
    assert track["state"] == "confirmed"
    assert abs((track["angle"] - lines[-1]["truth"][0] + 180) % 360 - 180) < 2
    assert open_recording(tmp_path / "a").block_count() >= 6


def test_a_port_runs_alone_with_a_schedule_and_dma():
    codes = nearest_codes(search_phases(PHASER, 4, 4), BITS)
    port, seen = Port(Radio(4, 2, angle=-38.0), dma=True, codes=codes), []

    @ffi.callback("void(void *, h2ad_update *)")
    def note(_, update):
        tracks = update.tracker.tracks[0 : update.tracker.count]
        seen.append((bool(update.steered), [t.direction.angle for t in tracks if t.id]))
        port.radio.angle += 0.5

    alone = ffi.new("h2ad_alone *")
    config = ffi.new("h2ad_alone_config *", {"snapshots": 257, "on_update": note})
    assert lib.h2ad_board_run_alone(port.board, config, alone) == lib.H2AD_ERROR_MEMORY
    config.snapshots = 200
    assert lib.h2ad_board_run_alone(port.board, config, alone) == lib.H2AD_SUCCESS
    for _ in range(40):
        lib.h2ad_board_poll(port.board)
    steered, tracks = zip(*seen, strict=True)
    assert steered[:3] == (False, False, True)
    assert 35 <= sum(steered) <= 37
    assert np.ravel(tracks[2:]) == pytest.approx(-38 + 0.5 * np.arange(2, 40), abs=3)
    assert port.overlaps == 0

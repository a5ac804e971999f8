"""One suite for both ports of the firmware, through a pseudo-terminal."""

from itertools import islice

import numpy as np
import pytest

from pyh2ad import Calibration, Flaws, estimate, simulate, wide_code
from pyh2ad.board import Board, BoardError, Source
from support.boards import PATIENCE_S, bits


def test_hello_describes_the_board(board, paper_array):
    info = board.info
    assert (info.array, info.shifter_bits, info.full_scale) == (paper_array, 4, 32752)
    assert (info.protocol_version, info.gain_range_db) == (2, (-30, 30))
    assert info.methods[:2] == ("likelihood", "crlb-ratio")


@pytest.mark.parametrize("data", [b"", bytes(1024), b"\xff" * 1024, bytes(range(256))], ids=len)
def test_echo(board, data):
    assert board.echo(data) == data


@pytest.mark.parametrize(
    ("angles", "snr_db"), [([41.0], 10), ([-7.3], -12), ([-30, 22], 0), ([], 0)]
)
def test_results_equal_the_hosts_bit_for_bit(board, angles, snr_db):
    x = simulate(board.array, angles, snr_db, 33, seed=5, flaws=Flaws(adc_bits=12))
    for method, sources in [("crlb-ratio", 1), ("likelihood", 1), ("likelihood", None)]:
        ours = estimate(x, board.array, method, sources, full_scale=board.info.full_scale)
        assert bits(board.estimate(x, method=method, sources=sources).result) == bits(ours)


@pytest.mark.parametrize("keep_dc", [False, True])
@pytest.mark.parametrize("angles", [[], [41.0]])
def test_dc_is_treated_as_on_the_host(board, angles, keep_dc):
    x = simulate(board.array, angles, 0, 33, seed=5, flaws=Flaws(adc_bits=12)) + np.int16(3008)
    ours = estimate(x, board.array, full_scale=board.info.full_scale, keep_dc=keep_dc)
    assert bits(board.estimate(x, keep_dc=keep_dc).result) == bits(ours)


@pytest.mark.parametrize("snapshots", [1, 2, 7, 19])
def test_the_covariance_is_exact_at_the_extremes(board, snapshots):
    x = np.random.default_rng(snapshots).choice([-32768, 32767, -1], (48, snapshots, 2))
    x[:2] = -32768
    z = x[..., 0] + 1j * x[..., 1]
    block = board.covariance(x.astype(np.int16))
    assert block.index is None
    for group in board.info.apertures:
        np.testing.assert_array_equal(block.covariance[group, group], z[group] @ z[group].conj().T)


def test_a_capture_with_a_code_and_a_calibration_replays_on_the_host(board):
    board.set_phases(wide_code(board.array))
    board.set_scene([Source(-23.4, snr_db=0)])
    block = board.estimate(samples=True)
    assert block.samples.shape == (48, 200, 2)
    assert block.result.angles == pytest.approx([-23.4], abs=0.05)
    assert bits(block.result) == bits(estimate(block.samples, block.array))


def test_phases_and_gain_are_those_really_set(board):
    board.set_phases(np.full(496, -0.5))
    np.testing.assert_array_equal(board.array.phases_rad, 2 * np.pi * 15 / 16)
    assert board.set_gain(3.3) == board.gain_db == 3.5


def test_too_much_gain_is_reported_as_clipping(board):
    board.set_test_tone(True)
    assert board.estimate(snapshots=20).result.clipped == 0
    board.set_gain(30)
    assert board.estimate(snapshots=20).result.clipped > 0.5


def test_the_test_tone_reaches_one_channel(board):
    board.set_test_tone(True, channel=21)
    power, _ = board.correlate([0, 16, 32], 50)
    assert np.flatnonzero(power > 30 * np.median(power)).tolist() == [21]


def test_settings_outlive_a_session(port, board):
    calibration = Calibration(np.exp(0.1j * np.arange(48)), frequency=2.4e9)
    board.load_calibration(calibration)
    board.set_phases(wide_code(board.array))
    board.set_gain(-6)
    board.close()
    with Board(port, timeout=PATIENCE_S) as later:
        assert (later.array, later.gain_db) == (board.array, -6)
        assert later.read_calibration() == calibration
        later.load_calibration(None)
        assert later.read_calibration() is None
    board.reconnect()
    assert board.read_calibration() == calibration


def test_a_stream_follows_a_source_that_moves_and_jumps(board):
    board.set_phases(wide_code(board.array))
    scene = board.set_scene([Source(10, rate=0.05, stop=3), Source(-35, start=3)])
    with board.stream(sources=1) as stream:
        blocks = list(islice(stream, 5))
    truth = [scene.truth(block.index)[0] for block in blocks]
    assert truth == pytest.approx([10, 10.05, 10.1, -35, -35])
    assert [block.result.angles[0] for block in blocks] == pytest.approx(truth, abs=0.01)
    assert (stream.received, stream.dropped) == (5, 0)


def test_each_streamed_block_carries_its_own_settings(board):
    with board.stream(24, samples=True, sources=1) as stream:
        blocks = [next(stream)]
        board.set_phases(wide_code(board.array))
        while blocks[-1].array != board.array:
            blocks.append(next(stream))
    assert blocks[0].array.phases_rad is None
    for block in blocks:
        assert bits(block.result) == bits(estimate(block.samples, block.array, sources=1))


def test_blocks_that_miss_their_turn_are_counted(board):
    with board.stream(period=1e-6, sources=1) as stream:
        blocks = list(islice(stream, 4))
    assert stream.dropped > 0
    assert np.diff([block.index for block in blocks]).tolist() == [
        b.dropped + 1 for b in blocks[1:]
    ]
    assert board.counters()["dropped"] >= stream.dropped


def test_a_refusal_names_its_cause_and_the_board_goes_on(board):
    with pytest.raises(BoardError, match="too many sources"):
        board.estimate(method="crlb-ratio", sources=2)
    with board.stream(8), pytest.raises(BoardError, match="stop the stream first"):
        board.capture()
    assert board.estimate(sources=1).result.count == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda board: board.capture(10**6), "snapshots must be at most"),
        (lambda board: board.set_phases([0, 1]), "each of the 496 antennas"),
        (lambda board: board.set_gain(31), "gain_db must be at most 30"),
        (lambda board: board.estimate(method="dnn"), "this board has likelihood"),
        (lambda board: board.estimate(np.zeros((48, 9), complex)), "int16"),
        (lambda board: board.estimate(np.zeros((47, 9, 2), np.int16)), r"\(48, snapshots, 2\)"),
        (lambda board: board.load_calibration(Calibration([1, 1])), "2 channels"),
        (lambda board: board.set_scene([Source(91)]), "from -90 to 90"),
    ],
)
def test_bad_arguments_name_their_cause(board, call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call(board)


def test_clipping_is_counted_from_full_scale_exactly(board):
    levels = [0, 32751, -32751, 32752, -32752, 32767, -32768]
    x = np.random.default_rng(1).choice(levels, (48, 11, 2))
    clipped = (np.abs(x) >= 32752).any(axis=-1).mean()
    assert board.estimate(x.astype(np.int16), method="crlb-ratio").clipped == clipped

import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import sigmf

from pyh2ad import HybridArray, VectorSensor, open_recording
from pyh2ad.board import Board, LinkError, SimulatedBoard, Source, simulated_board
from pyh2ad.cli.display import Display
from pyh2ad.live import Follower
from pyh2ad.recordings import Recorder
from support.accuracy import rms
from support.commands import estimate, pyh2ad, refusal
from support.recordings import ULA, block

PATIENT = {"timeout": 30}
SMALL = "--subarray-sizes 3,4 --subarrays 4 --snapshots 32 --snr-db 10 --timeout 30"


def held(update, truth):
    return any(t.state == "confirmed" and abs(t.angle - truth) < 1 for t in update.tracks)


@pytest.mark.accuracy
def test_a_weak_source_is_acquired_held_and_found_again(full):
    rng, length = np.random.default_rng(8101), 300
    acquired, found_again, tracked, single = [], [], [], []
    for seed in range(8200, 8240 if full else 8202):
        start, rate = rng.uniform(-44, 44), rng.choice([-0.05, 0.05])
        landing = (start + rate * length + 55 + rng.uniform(5, 105)) % 110 - 55
        sources = [Source(start, -15, rate, stop=length), Source(landing, -15, rate, start=length)]
        with simulated_board(seed=seed, **PATIENT) as board:
            scene = board.set_scene(sources)
            follower = Follower(board)
            updates = [follower.step() for _ in range(length + 20)]
            truths = [scene.truth(update.block.index)[0] for update in updates]
            hits = list(map(held, updates, truths))
            acquired.append(first := hits.index(True) + 1)
            found_again.append(hits[length:].index(True) + 1)
            for update, truth in zip(
                updates[first - 1 : length], truths[first - 1 :], strict=False
            ):
                (track,) = (track for track in update.tracks if track.id == 1)
                tracked.append(track.angle - truth)
            scene = board.set_scene(sources)
            searching = Follower(board, steer=False, sources=1)
            for update in (searching.step() for _ in range(length)):
                single.append(update.result.angles[0] - scene.truth(update.block.index)[0])
    print(
        f"\nacquired in at most {max(acquired)} blocks, found again in {max(found_again)}; RMSE "
        f"{rms(tracked):.4f}° against {rms(single):.4f}° (worst {np.abs(single).max():.2f}°): "
        f"{rms(tracked) / rms(single):.3f}"
    )
    assert max(acquired) <= 5
    assert max(found_again) <= 10
    assert rms(tracked) <= rms(single) / 5


def test_a_second_source_is_noticed_while_steering():
    with simulated_board(**PATIENT) as board:
        board.set_scene([Source(10, -10), Source(-42, -15, start=10)])
        follower = Follower(board)
        updates = [follower.step() for _ in range(40)]
    assert updates[8].steered == pytest.approx(10, abs=0.5)
    assert updates[-1].steered is None
    assert [round(track.angle) for track in updates[-1].tracks] == [10, -42]


def test_root_music_searches_with_zero_phases_and_still_steers():
    found = pyh2ad("live --blocks 6 --method crlb-ratio --angle 3 --timeout 30").lines
    assert [line["steered"] is None for line in found] == [True] * 3 + [False] * 3
    assert found[-1]["angles"] == pytest.approx(found[-1]["truth"], abs=0.1)


def test_the_gain_falls_while_the_adc_clips():
    found = pyh2ad("live --blocks 12 --snr-db 35 --rate 0 --timeout 30").lines
    assert max(line["clipped"] for line in found) > 0.01
    assert (found[-1]["clipped"] < 0.001, found[-1]["status"]) == (True, "ok")
    assert found[-1]["gain_db"] < found[0]["gain_db"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options", ["--snr-db -10 --rate 0.3", "--vector-sensor --sources 1 --method music"]
)
def test_a_replay_gives_the_live_bearings(tmp_path, options):
    live = pyh2ad("live --blocks 32 --timeout 30", options, "--record", tmp_path / "a").lines
    replay = estimate(tmp_path / "a", "--track")
    unrecorded = pyh2ad("live --blocks 32 --timeout 30", options).lines
    for key in ("block", "status", "angles", "std", "snr_db", "tracks", "truth"):
        assert [f[key] for f in replay] == [f[key] for f in live] == [f[key] for f in unrecorded]
    assert [f["time"] for f in replay] == [f["time"] for f in live]
    sigmf.fromfile(tmp_path / "a").validate()


def test_every_dropped_block_is_counted():
    with simulated_board(sources=[Source(0, 0, rate=0.05)], **PATIENT) as board:
        follower, numbers = Follower(board), []
        for step in range(12):
            for _ in range({5: 3, 9: 1}.get(step, 0)):
                board.estimate()  # captured, and never delivered to the follower
            numbers.append((update := follower.step()).number)
    assert numbers == [0, 1, 2, 3, 4, 8, 9, 10, 11, 13, 14, 15]
    assert (follower.received, follower.dropped) == (12, 4)
    assert update.tracks[0].rate == pytest.approx(0.05, abs=0.003)


def test_a_board_that_resets_is_followed_on():
    with simulated_board(faults=["reset=16"], **PATIENT) as board:
        follower = Follower(board)
        updates = [follower.step() for _ in range(20)]
        assert board.link.resets == follower.dropped == 1
    assert [update.result.status for update in updates] == ["ok"] * 20
    assert updates[-1].tracks[0].id == 1


def test_it_reconnects_after_an_unplug_in_the_middle_of_a_block(tmp_path):
    with SimulatedBoard(faults=["unplug=200"], use_socket=True) as simulated:
        replug = threading.Thread(target=lambda: (simulated.wait(), simulated.plug()))
        replug.start()
        options = "--blocks 8 --wait 30 --timeout 30 --record", tmp_path / "a"
        run = pyh2ad("live", *options, "--port", simulated.port)
        replug.join()
        with Board(simulated.port, **PATIENT) as board:
            captured = board.estimate().index
    last = run.lines[-1]
    assert (captured, last["block"]) == (9, 8)
    assert (last["link"]["dropped"], last["link"]["reconnects"]) == (1, 1)
    assert [track["id"] for track in last["tracks"]] == [1]
    assert "Trying again" in run.err
    replay = estimate(tmp_path / "a", "--track")
    assert [(f["block"], f["tracks"]) for f in replay] == [
        (f["block"], f["tracks"]) for f in run.lines
    ]


def test_a_dead_link_ends_with_exit_2(tmp_path):
    assert "nothing" in refusal("live --port", tmp_path / "nothing")
    with SimulatedBoard(faults=["unplug=20"]) as simulated:
        run = pyh2ad("live --wait 0 --timeout 30 --port", Path(simulated.port))
    assert run.code == 2
    assert "blocks received" in run.err


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_what_was_recorded_opens_after_any_ending(tmp_path, ending):
    command = [sys.executable, "-m", "pyh2ad", "live", *SMALL.split(), "--record", tmp_path / "a"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        lines = [process.stdout.readline() for _ in range(40)]
        process.send_signal(ending)
        lines += process.stdout.readlines()
    replay = estimate(tmp_path / "a")
    assert [f["angles"] for f in replay[: len(lines)]] == [json.loads(x)["angles"] for x in lines]
    if ending != signal.SIGKILL:
        assert (process.returncode, len(replay)) == (0, len(lines))
        sigmf.fromfile(tmp_path / "a").validate()


@pytest.mark.filterwarnings("ignore:.*cut short")
def test_a_capture_torn_at_any_byte_loses_only_itself(tmp_path):
    meta = tmp_path / "a.sigmf-meta"
    with Recorder(meta) as recorder:
        for _ in range(3):
            before = meta.read_bytes() if meta.exists() else b""
            recorder.add(block(16), ULA)
    after = meta.read_bytes()
    for torn in range(len(before) - 4, len(after) - 1):
        meta.write_bytes(after[:torn] + before[torn:])
        assert open_recording(meta).block_count() in (2, 3)


@pytest.mark.parametrize("array", [HybridArray((3, 4), 4), VectorSensor()], ids=str)
@pytest.mark.parametrize("width", [40, 100])
def test_the_display(array, width):
    from rich.console import Console

    with simulated_board(array, **PATIENT) as board:
        follower = Follower(board)
        display = Display(follower, "[bold]port[/]")
        for _ in range(5):
            display.show(follower.step())
        display.trouble = str(LinkError("[red]gone"))
        console = Console(width=width, height=40)
        with console.capture() as captured:
            console.print(display)
    for text in ("[bold]port[/]", "[red]gone", "0 dropped", "●"):
        assert text in " ".join(captured.get().split())

"""The checks: a sound board passes, and each fault is named."""

from dataclasses import replace

import numpy as np
import pytest

from pyh2ad import HybridArray, VectorSensor
from pyh2ad.board import Board, ordinary_flaws
from pyh2ad.board.transfers import Transfers
from pyh2ad.hil import CHECKS, Bench, HilRun
from pyh2ad.hil.bench import Budget, Stimulus, Tolerances
from pyh2ad.sensors.hybrid import PAPER_ARRAY
from support.boards import PATIENCE_S, SMALL
from support.hil import UNHURRIED, emitter, run_on, said

ULA = HybridArray.ula(5)
VECTOR = VectorSensor()
REAL_TONE = replace(UNHURRIED, stimulus=Stimulus("test-tone"))

BENCHES = {
    "tone": (SMALL, {}),
    "emitter": (SMALL, emitter(-33.0)),
    "real tone": (SMALL, {"bench": REAL_TONE}),
    "uncalibrated": (SMALL, emitter(12.0) | {"calibrated": False}),
    "no tone": (SMALL, {"test_tone": False}),
    "coherent": (SMALL.replace(coherent=True), {}),
    "one bit": (SMALL, {"flaws": replace(ordinary_flaws(SMALL), shifter_bits=1)}),
    "eight bits": (SMALL, {"flaws": replace(ordinary_flaws(SMALL), shifter_bits=8)}),
    "ula": (ULA, {}),
    "ula emitter": (ULA, emitter(23.0)),
    "vector": (VECTOR, {}),
    "vector tone": (VectorSensor((70, -20), physical_h=True), {"bench": REAL_TONE}),
    "vector emitter": (VECTOR, emitter((50, 20), snr_db=20, polarization=(30, 60))),
}


def blamed(run, check, part="channels"):
    return {n for finding in run.outcomes[check].findings for n in getattr(finding, part)}


def test_each_port_passes(port):
    run = HilRun(UNHURRIED)
    with Board(port, timeout=PATIENCE_S) as board:
        assert run.test(board), said(run)
    assert {outcome.verdict for outcome in run.outcomes.values()} == {"pass"}
    assert "bit for bit" in run.outcomes["arithmetic"].summary


@pytest.mark.parametrize("name", BENCHES)
def test_a_sound_board_passes(name):
    array, options = BENCHES[name]
    run = run_on(array, **options)
    assert run.passed, said(run)


@pytest.mark.accuracy
@pytest.mark.parametrize(
    ("array", "options"),
    [(PAPER_ARRAY, {}), (PAPER_ARRAY, emitter(23.0)), (VECTOR, {})],
    ids=["paper", "fixed emitter", "vector"],
)
def test_ordinary_flaws_pass_on_every_seed(array, options, full):
    runs = [run_on(array, seed=seed, **options) for seed in range(1000, 1100 if full else 1001)]
    print(f"{sum(run.passed for run in runs)} of {len(runs)} seeds pass")
    assert [said(run) for run in runs if not run.passed] == []


@pytest.mark.accuracy
def test_every_fault_of_the_papers_array_is_named(full):
    rng = np.random.default_rng(8)
    for antenna in range(496) if full else [495]:
        # One run holds a fault of each kind, on channels of their own.
        own = np.repeat(np.arange(48), np.repeat([7, 11, 13], 16))[antenna]
        dead, first, second = rng.permutation(np.delete(np.arange(48), own))[:3]
        faults = [
            f"stuck-shifter={antenna}",
            f"dead-channel={dead}",
            f"swap-channels={first},{second}",
        ]
        run = run_on(PAPER_ARRAY, seed=antenna, faults=faults)
        assert blamed(run, "shifters", "antennas") == {antenna}, said(run)
        assert blamed(run, "wiring") == {first, second}, said(run)
        assert f"channel {dead} is dead" in said(run)


@pytest.mark.parametrize(
    "name", ["tone", "emitter", "ula", "ula emitter", "vector", "vector emitter"]
)
def test_dead_and_swapped_channels_are_named(name):
    array, options = BENCHES[name]
    last = array.channels - 1
    for channel in (0, last):
        run = run_on(array, faults=[f"dead-channel={channel}"], **options)
        assert blamed(run, "channels") == {channel}, said(run)
        assert not run.passed
        assert run.calibration is None
    for pair in [(0, 1), (1, last)]:
        run = run_on(array, faults=["swap-channels={},{}".format(*pair)], **options)
        assert blamed(run, "wiring") == set(pair), said(run)
        assert not run.passed
        assert run.calibration is None


@pytest.mark.parametrize("antenna", [0, 1, 7, 8, 22])
@pytest.mark.parametrize("angle", [None, 80.0], ids=["tone", "emitter that nulls a pair"])
def test_a_stuck_shifter_is_named(antenna, angle):
    run = run_on(SMALL, faults=[f"stuck-shifter={antenna}"], **(emitter(angle) if angle else {}))
    assert blamed(run, "shifters", "antennas") == {antenna}, said(run)
    assert not run.passed


def with_miswired_codes(monkeypatch, miswire):
    write = Transfers.write

    def miswritten(self, region, data):
        codes = region == 0 and miswire(np.frombuffer(data, np.uint8)).astype(np.uint8).tobytes()
        return write(self, region, codes or data)

    monkeypatch.setattr(Transfers, "write", miswritten)


def test_one_stuck_bit_is_named(monkeypatch):
    with_miswired_codes(monkeypatch, lambda codes: codes & np.where(np.arange(23) == 9, 14, 15))
    (finding,) = run_on(SMALL).outcomes["shifters"].findings
    assert finding.text.startswith("antenna 9 (on channel 4) has a shifter whose bit 0")


def test_shifters_of_the_wrong_sign_are_recognised(monkeypatch):
    with_miswired_codes(monkeypatch, lambda codes: (16 - codes) % 16)
    (finding,) = run_on(SMALL).outcomes["shifters"].findings
    assert "the wrong way" in finding.text


def test_uneven_gains_are_named():
    flaws = replace(ordinary_flaws(ULA), channel_gain_db=8)
    levels = 20 * np.log10(np.abs(flaws.channel_gains(ULA)))
    uneven = np.flatnonzero(np.abs(levels - np.median(levels)) > 3)
    assert blamed(run_on(ULA, flaws=flaws), "channels") == set(uneven) != set()


def test_the_measured_calibration_is_the_hardwares():
    flaws = replace(ordinary_flaws(ULA), channel_phase_deg=180)
    run = run_on(ULA, flaws=flaws, calibrated=False)
    left = np.array(run.calibration.gains) / flaws.channel_gains(ULA)
    assert left / left[0] == pytest.approx(np.ones(5), abs=0.03)


@pytest.mark.parametrize("array", [SMALL, VECTOR], ids=["line", "vector"])
def test_arithmetic_that_is_off_by_one_bit_fails(array):
    assert run_on(array, faults=["arithmetic"]).failed == ["arithmetic"]


def test_another_revision_is_compared_within_a_tolerance():
    faults = ["arithmetic", "revision=99"]
    run = run_on(SMALL, faults=faults)
    assert run.passed
    assert "within a tolerance of 0.001° only, as the firmware has arithmetic revision 99" in said(
        run
    )
    strict = replace(UNHURRIED, tolerances=Tolerances(arithmetic_deg=1e-18, retries_per_byte=1))
    assert run_on(SMALL, faults=faults, bench=strict).failed == ["arithmetic"]


def test_bearings_far_from_the_bound_fail():
    flaws = replace(ordinary_flaws(SMALL), antenna_phase_deg=120)
    assert "bearings" in run_on(SMALL, flaws=flaws).failed


def test_a_vector_sensor_on_its_tone_alone_can_fail_its_bearings(monkeypatch):
    """This board leaves out the calibration that it is sent."""
    flaws = replace(ordinary_flaws(VECTOR), channel_phase_deg=15)
    assert run_on(VECTOR, bench=REAL_TONE, flaws=flaws).passed
    write = Transfers.write
    monkeypatch.setattr(
        Transfers, "write", lambda self, region, data: write(self, region, data * (region != 1))
    )
    assert "bearings" in run_on(VECTOR, bench=REAL_TONE, flaws=flaws).failed


def test_an_emitter_that_is_elsewhere_fails():
    assert run_on(SMALL, **emitter(20.0, stated=23.0)).failed == ["bearings"]


def test_budgets_that_cannot_be_met_fail():
    bench = Bench(budget=Budget(latency_ms=1e-3, bytes_per_second=1e12))
    assert run_on(ULA, bench=bench).failed == ["link", "latency"]


def test_a_check_that_cannot_run_fails_unless_it_is_allowed_to():
    bare = {"fixed_scene": True, "test_tone": False}
    run = run_on(SMALL, **bare)
    assert run.failed == ["samples", "channels", "wiring", "shifters", "calibration", "bearings"]
    assert "no test tone" in run.outcomes["wiring"].untested
    assert not run_on(SMALL, allow_skip=run.failed[2:], **bare).passed
    assert run_on(SMALL, allow_skip=["channels", "wiring", "shifters", "bearings"], **bare).passed


def test_allowing_a_skip_excuses_no_fault():
    assert not run_on(SMALL, allow_skip=CHECKS, faults=["dead-channel=2"]).passed


@pytest.mark.parametrize(("snr_db", "cause"), [(-30, "do not see the stimulus"), (70, "clips")])
def test_a_stimulus_at_the_wrong_level_is_not_blamed_on_the_parts(snr_db, cause):
    run = run_on(SMALL, **emitter(10.0, snr_db=snr_db))
    assert not run.passed
    assert cause in said(run)
    assert not any(blamed(run, check) for check in CHECKS), said(run)


@pytest.mark.accuracy
def test_a_noisy_line_passes_with_no_wrong_result(full):
    for seed in range(20 if full else 1):
        run = run_on(PAPER_ARRAY, seed=seed, faults=["bit-errors=1e-4", "lost-bytes=1e-4"])
        clean = run_on(PAPER_ARRAY, seed=seed)
        assert run.passed, said(run)
        assert run.link.retries > 0
        for check in ("arithmetic", "channels", "wiring", "shifters", "bearings"):
            assert run.outcomes[check].measured == clean.outcomes[check].measured


@pytest.mark.parametrize("frame", [20, 150, 260, 310])
def test_a_reset_midway_is_survived(frame):
    run = run_on(SMALL, faults=[f"reset={frame}"])
    assert run.passed, said(run)
    assert run.link.resets == 1

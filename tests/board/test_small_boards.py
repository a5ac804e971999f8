"""The tester on boards of few channels: sound ones pass, and each fault is named."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from pyh2ad import Array, HybridArray, VectorSensor
from pyh2ad.board import ordinary_flaws
from pyh2ad.hil import HilRun
from pyh2ad.hil.bench import Stimulus
from pyh2ad.sensors.hybrid import PAPER_ARRAY
from support.boards import SMALL
from support.hil import UNHURRIED, emitter, run_on, said
from support.own_port import Radio, own_board

PHASER, LINE = HybridArray(4, 2), HybridArray.ula(4)
ARRAYS = {
    "2x4": PHASER,
    "2x8": HybridArray(8, 2),
    "line of 2": HybridArray.ula(2),
    "line of 4": LINE,
    "ring": Array.circle(5, 0.4),
    "panel": Array.grid(4, 4, tile=(2, 2)),
    "paper": PAPER_ARRAY,
    "vector": VectorSensor(),
}
BENCHES = list(product(ARRAYS, ["scene", "tone", "emitter"]))
FAULTS = {
    "conjugate": "I and Q are swapped",
    "skew=1,1": "channel 1 has a skew: it is 1 sample behind",
    "iq-imbalance=3": "I/Q imbalance",
    "crosstalk=-12": "of crosstalk",
    "dc=0.02": "DC offset",
    "stopped-clock": "clock has stopped",
    "reversed-shifters": "the shifters turn the wrong way",
    "offset-binary": "offset binary",
    "dead-channel=1": "channel 1 is dead",
    "uncalibrated": "needs a calibration and has none",
}
CASES = [(PHASER, fault) for fault in FAULTS]
CASES += [(LINE, fault) for fault in FAULTS if "shifters" not in fault]


def rough(array, seed):
    flaws = ordinary_flaws(array, seed)
    errors = {"antenna_phase_deg": 5, "antenna_gain_db": 0.5} if array.shifters else {}
    return replace(flaws, **errors)


def misplaced(array, seed, least=0):
    """An emitter anywhere in the usual view, 1° from where it is said to be."""
    rng = np.random.default_rng(seed)
    if array.polarized:
        return emitter((51, 20), (50, 20), snr_db=20, polarization=(30, 60))
    stated = np.array([rng.uniform(*axis.view) for axis in array.axes])
    stated[-1] = np.copysign(
        np.clip(abs(stated[-1]), least, 359 if len(stated) == 1 else 80), stated[-1]
    )
    true = stated + np.eye(len(stated))[-1] * rng.choice([-1, 1])
    return emitter(tuple(true), tuple(stated))


def seeds(full, count=100):
    return range(5000, 5000 + count) if full else [5000]


def findings(run):
    return [finding.text for outcome in run.outcomes.values() for finding in outcome.findings]


def require_nearly_all(what, runs, good):
    missed = [run for run in runs if not good(run)]
    print(f"{what}: {len(runs) - len(missed)} of {len(runs)}")
    assert len(missed) <= len(runs) // 100, f"seed {missed[0].seed}:\n{said(missed[0])}"


def names_only(fault):
    return lambda run: findings(run) and all(FAULTS[fault] in text for text in findings(run))


@pytest.mark.accuracy
@pytest.mark.parametrize(("name", "stimulus"), BENCHES)
def test_sound_boards_pass(name, stimulus, full):
    array = ARRAYS[name]
    if name == "paper" and not full:
        array = SMALL  # test_hil has the paper's array, which takes seconds

    def bench(seed):
        tone = {"bench": replace(UNHURRIED, stimulus=Stimulus("test-tone"))}
        return {"scene": {}, "tone": tone, "emitter": misplaced(array, seed)}[stimulus]

    runs = [run_on(array, seed=s, flaws=rough(array, s), **bench(s)) for s in seeds(full)]
    require_nearly_all(f"{name}, {stimulus}", runs, lambda run: run.passed)


@pytest.mark.accuracy
@pytest.mark.parametrize(("array", "fault"), CASES, ids=lambda case: getattr(case, "label", case))
def test_each_fault_is_named(array, fault, full):
    runs = [run_on(array, seed=s, flaws=rough(array, s), faults=[fault]) for s in seeds(full)]
    require_nearly_all(f"{array.label}, {fault}", runs, names_only(fault))


@pytest.mark.accuracy
@pytest.mark.parametrize(
    ("array", "fault"),
    [case for case in CASES if case != (LINE, "crosstalk=-12")],
    ids=lambda case: getattr(case, "label", case),
)
def test_each_fault_is_named_on_an_emitter(array, fault, full):
    """At broadside a mirror changes nothing."""
    runs = [
        run_on(array, seed=s, flaws=rough(array, s), faults=[fault], **misplaced(array, s, 10))
        for s in seeds(full)
    ]
    require_nearly_all(f"{array.label}, {fault}, emitter", runs, names_only(fault))


def run_own(radio, bench=UNHURRIED, **options):
    run = HilRun(bench, seed=radio.seed)
    with own_board(radio, **options) as board:
        run.test(board)
    return run


@pytest.mark.accuracy
@pytest.mark.parametrize(
    ("array", "fault"),
    [*CASES, (PHASER, None), (LINE, None)],
    ids=lambda case: getattr(case, "label", case),
)
def test_a_port_with_a_radio_of_its_own(array, fault, full):
    name, _, value = (fault or "").partition("=")
    number = float(value.split(",")[0] or 0)
    faults = {name: int(number) if name in ("skew", "dead-channel") else number}
    shape = array.subarray_sizes[0], array.channels
    runs = [run_own(Radio(*shape, seed, faults=faults), dma=True) for seed in seeds(full, 20)]
    good = names_only(fault) if fault else lambda run: run.passed
    require_nearly_all(f"own port, {array.label}, {fault}", runs, good)


def test_a_narrow_emitter_passes_and_the_report_says_what_it_could_not_show():
    bench = replace(UNHURRIED, stimulus=Stimulus("emitter", 26.0))
    run = run_own(Radio(4, 2, angle=27.0), bench)
    assert run.passed, said(run)
    assert "skew was not tested" in said(run)


def test_a_skew_is_not_tested_on_one_tone():
    assert "skew was not tested" in said(run_on(LINE, second_tone=False))


def test_a_stopped_adc_is_named():
    assert findings(run_on(LINE, faults=["stopped-adc"])) == [
        "the samples never change: the ADC's clock has stopped"
    ]


@pytest.mark.parametrize("name", ["2x4", "ring", "panel"])
def test_swapped_cables_are_not_taken_for_another_fault(name):
    run = run_on(ARRAYS[name], faults=["swap-channels=0,1"])
    assert findings(run)[0] == "channel 0 and channel 1 are swapped", said(run)


def test_a_panels_stuck_shifter_is_named():
    (text,) = findings(run_on(ARRAYS["panel"], faults=["stuck-shifter=6"]))[:1]
    assert text.startswith("antenna 6 (on channel 1) does not respond")

"""Each budget is a ratio to a baseline that is timed in turns with us, in the same run."""

import statistics
import time

import pytest

RESULTS = []
TURN_SECONDS = 0.01
RACE_SECONDS = 0.6


def _seconds(call, repeats):
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def _repeats(call):
    call()
    return max(1, round(TURN_SECONDS / _seconds(call, 1)))


def _median_turns(calls):
    repeats = [_repeats(call) for call in calls]
    turns = []
    end = time.perf_counter() + RACE_SECONDS
    while len(turns) < 3 or time.perf_counter() < end:
        turns.append([_seconds(call, n) for call, n in zip(calls, repeats, strict=True)])
    return [statistics.median(times) for times in zip(*turns, strict=True)], repeats[0]


@pytest.fixture
def race(benchmark, request):
    """Fail unless `ours` is `at_least` times as fast as `baseline`; `peers` are only reported."""

    def run(ours, baseline, at_least, **peers):
        (mine, theirs, *others), repeats = _median_turns([ours, baseline, *peers.values()])
        benchmark.pedantic(ours, rounds=5 if mine < 0.1 else 1, iterations=repeats)
        ratio = theirs / mine
        beside = {name: seconds / mine for name, seconds in zip(peers, others, strict=True)}
        benchmark.extra_info.update(ratio=ratio, budget=at_least, **beside)
        RESULTS.append((request.node.name, mine, theirs, at_least, beside))
        assert ratio >= at_least, (
            f"{ratio:.3g} times the baseline, and the budget is {at_least:.3g}"
        )
        return ratio

    return run


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("ratios")
    width = max((len(name) for name, *_ in RESULTS), default=0)
    for name, mine, theirs, budget, beside in RESULTS:
        peers = "".join(f"  {peer} {ratio:.3g}×" for peer, ratio in beside.items())
        terminalreporter.line(
            f"{name:{width}} {mine * 1e6:12,.1f} µs against {theirs * 1e6:12,.1f} µs"
            f" {theirs / mine:8.2f}× (budget {budget:.3g}×){peers}"
        )

"""The accuracy tests' own risks, on figures whose true values are known."""

import numpy as np
import pytest

from support.accuracy import Gate

RUNS = 200


def failures(give, full=False):
    """The share of runs that fail, where give(gate, rng, blocks) makes one round."""
    failed = 0
    for run in range(RUNS):
        gate = Gate("", full)
        try:
            for blocks, seed in gate.rounds(run):
                give(gate, np.random.default_rng(seed), blocks)
        except AssertionError:
            failed += 1
    return failed / RUNS


@pytest.mark.parametrize(
    ("limit", "worse"), [(0.001, 0.002), (0.002, 0.004), (0.03, 0.06), (0.45, 0.63), (0.95, 0.975)]
)
def test_a_share_passes_at_its_limit_and_fails_at_twice_the_odds(limit, worse):
    def at(rate):
        return failures(lambda gate, rng, n: gate.share("", rng.random(n) < rate, limit))

    assert at(limit) <= 0.03
    assert at(worse) >= 0.95


@pytest.mark.parametrize("kind", ["mean", "rms"])
def test_a_mean_passes_at_its_limit_and_fails_a_tenth_over(kind):
    def at(scale):
        def give(gate, rng, n):
            values, over = np.abs(rng.standard_normal((2, n)))
            getattr(gate, kind)("", scale * values, 1.5, over=over)

        return failures(give)

    assert at(1.5) <= 0.03
    assert at(1.65) >= 0.95


def test_a_full_run_is_held_to_the_limit_itself():
    def give(gate, rng, n):
        gate.share("", np.arange(n) < 0.105 * n, 0.1)

    assert (failures(give), failures(give, full=True)) == (0, 1)


@pytest.mark.parametrize(
    "give",
    [
        lambda gate, rng, n: None,
        lambda gate, rng, n: gate.share("", np.zeros(n), 1.2),
        lambda gate, rng, n: gate.mean("", np.full(n, np.nan), 1),
    ],
    ids=["no figure", "a limit over 1", "NaN"],
)
def test_a_test_that_shows_nothing_fails(give):
    assert failures(give) == 1

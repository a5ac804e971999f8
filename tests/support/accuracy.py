"""Monte Carlo tests that take their size from their limits.

    def test_something(gate):
        for blocks, seed in gate.rounds(seed=7):
            errors = ...  # of that many fresh blocks
            gate.share("wrong", errors > 1, 0.002)
            gate.rms("error / bound", errors, 1.1, over=bounds)

Each figure gets Wald's sequential probability ratio test between its limit and a worse value: twice
the odds for a share, and a tenth more for a mean or an RMS. Rounds go on until every figure has
passed or one has failed. A share that is far under its limit p needs about 4 / p blocks, where a
test of fixed size with the same risks needs 27 / p.

With --full, the first round is large, and its figures are held to the limits themselves.
"""

import math
import zlib

import numpy as np

FALSE_ALARM = 0.01
"""The most often that a figure at its limit fails."""
MISS = 0.02
"""The most often that a figure at the worse value passes."""
FAILS, PASSES = -math.log(FALSE_ALARM), math.log(MISS)
"""Wald's thresholds on the log-likelihood ratio of the worse value to the limit."""

MEAN_MARGIN = 0.1
FEWEST_FOR_A_MEAN = 50
"""Fewer values do not tell their own variance."""
LARGEST_ROUND = 2000
MOST_ROUNDS = 500
SEED_STEP = 1_000_003
"""Between rounds. A test may add small numbers of its own to a round's seed."""


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


class Share:
    def __init__(self, limit):
        assert 0 < limit < 1, f"{limit} is no limit on a share"
        self.limit, self.size, self.events = limit, 0, 0

    def add(self, flags):
        self.size += np.size(flags)
        self.events += np.count_nonzero(flags)

    def value(self):
        return self.events / max(self.size, 1)

    def log_ratio(self):
        # Twice the odds is the share 2 p / (1 + p): under 2 p, and never over 1.
        return self.events * math.log(2) - self.size * math.log1p(self.limit)

    def wanted(self):
        """The blocks after which it passes, if none of them is an event."""
        return math.ceil((self.log_ratio() - PASSES) / math.log1p(self.limit))


class Mean:
    """The ratio of two means of the `power`, back in the values' own unit."""

    def __init__(self, limit, power):
        self.limit, self.power, self.size, self.terms = limit, power, 0, np.empty((2, 0))

    def add(self, values, over):
        pairs = np.reshape(np.broadcast_arrays(values, over), (2, -1))
        self.terms = np.hstack([self.terms, pairs.astype(float) ** self.power])
        self.size = self.terms.shape[1]

    def value(self):
        top, bottom = self.terms.sum(axis=1)
        return (top / bottom) ** (1 / self.power) if self.size else 0.0

    def log_ratio(self):
        if not np.isfinite(self.terms).all():
            return math.inf
        if self.size < FEWEST_FOR_A_MEAN:
            return 0.0
        if self.value() == 0:
            return -math.inf
        # The figure is taken as normal, with the delta method's variance.
        top, bottom = self.terms / self.terms.mean(axis=1, keepdims=True)
        variance = np.var(top - bottom) / self.size * (self.value() / self.power) ** 2
        margin = MEAN_MARGIN * self.limit
        return margin * (self.value() - self.limit - margin / 2) / max(variance, 1e-300)

    def wanted(self):
        return self.size // 2


class Gate:
    """One test's figures. Calls with one name are pooled."""

    def __init__(self, title, full):
        self.title, self.full = title, full
        self._figures, self.passed = {}, set()
        """The names of the figures that need no more blocks."""

    def share(self, name, flags, limit):
        """At most `limit` of these blocks are flagged."""
        self._figures.setdefault(name, Share(limit)).add(flags)

    def mean(self, name, values, limit, over=1.0):
        """The mean of `values`, over that of `over`, is at most `limit`."""
        self._figures.setdefault(name, Mean(limit, 1)).add(values, over)

    def rms(self, name, values, limit, over=1.0):
        """The RMS of `values`, over that of `over`, is at most `limit`."""
        self._figures.setdefault(name, Mean(limit, 2)).add(values, over)

    def generators(self, **sizes):
        """Yield (blocks, generator), for the `rounds` of the test's own seed."""
        for blocks, seed in self.rounds(**sizes):
            yield blocks, np.random.default_rng(seed)

    def rounds(self, seed=None, *, least=100, full=2000):
        """Yield (blocks, seed). Each has `least` or more; with --full, the first has `full`. By
        default the seed comes from the test's name."""
        seed = zlib.crc32(self.title.encode()) if seed is None else seed
        self._figures, self.passed = {}, set()
        blocks = full if self.full else least
        for number in range(MOST_ROUNDS):
            yield blocks, seed + SEED_STEP * number
            assert self._figures, "the round gave no figure"
            if self.full and number == 0:
                self._hold_to_the_limits()
            for name, figure in self._figures.items():
                if name not in self.passed:
                    ratio = figure.log_ratio()
                    assert ratio < FAILS, self._line(name)
                    if ratio <= PASSES:
                        self.passed.add(name)
            undecided = [name for name in self._figures if name not in self.passed]
            if not undecided:
                if not self.full:
                    self._print()
                return
            wanted = max(self._figures[name].wanted() for name in undecided)
            blocks = max(least, min(wanted, LARGEST_ROUND))
        raise AssertionError(f"no verdict on {'; '.join(map(self._line, undecided))}")

    def _line(self, name):
        figure = self._figures[name]
        return f"{name} {figure.value():.4g} of {figure.size} (at most {figure.limit:g})"

    def _print(self):
        for name in self._figures:
            print(f"\n{self.title}: {self._line(name)}", end="")

    def _hold_to_the_limits(self):
        self._print()
        for name, figure in self._figures.items():
            assert figure.value() <= figure.limit, self._line(name)

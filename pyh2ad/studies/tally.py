"""A method's errors at one point, summed into a size that does not grow with the trials."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyh2ad.base.checks import Reals
from pyh2ad.vector.scoring import MISSED

Z95 = 1.959964
_BINS_A_DECADE = 200  # a quantile is then good to 0.6%
_LEAST_ERROR = 1e-12
MEASURES = (
    *("rmse", "median", "mean", "p99", "gross", "ok", "ok_gross", "count_right", "us_per_call"),
    *("resolved", "bias", "covered", "failed"),
)
"""The columns that every study can plot."""
TEXTS = ("bound_name", "failure")


def wilson(share: float, trials: float) -> tuple[float, float]:
    """The 95% interval of a binomial share."""
    pull = Z95**2 / trials
    reach = Z95 * math.sqrt(share * (1 - share) / trials + pull / (4 * trials))
    low, high = ((share + pull / 2 + sign * reach) / (1 + pull) for sign in (-1, 1))
    return (low if share > 0 else 0.0), (high if share < 1 else 1.0)


def trial_means(values: Reals, surplus: ArrayLike, each: float) -> Reals:
    """Over a trial's sources and its `surplus` estimates, for `each` of which that value stands."""
    return np.asarray(
        (values.sum(axis=1) + each * np.asarray(surplus)) / np.add(values.shape[1], surplus)
    )


@dataclass
class Tally:
    sums: dict[str, float] = field(default_factory=dict)
    """Over trials, each of which counts the mean over its sources and surplus estimates."""
    histogram: Counter[int] = field(default_factory=Counter)
    """Of their errors, in logarithmic bins. Every trial has the same weight in it."""
    notes: dict[str, str] = field(default_factory=dict)
    """Columns of text."""

    @classmethod
    def of(
        cls,
        errors: Reals,
        gross_deg: float,
        believed: NDArray[np.bool_],
        surplus: ArrayLike = 0,
        /,
        **sums: float,
    ) -> Self:
        """From (trials, sources) errors in degrees, and any further sums. A surplus estimate costs
        what a missing one does."""
        squares = trial_means(errors**2, surplus, MISSED**2)
        gross = trial_means(np.where(errors > gross_deg, 1.0, 0.0), surplus, 1)
        sums |= {
            "trials": len(errors),
            "mean": trial_means(errors, surplus, MISSED).sum(),
            "square": squares.sum(),
            "fourth": (squares**2).sum(),
            "gross": gross.sum(),
            "ok": believed.sum(),
            "ok_gross": gross[believed].sum(),
        }
        shares = trial_means(np.ones(errors.shape), surplus, 0)
        weights = np.append(shares.repeat(errors.shape[1]), errors.shape[1] * (1 - shares).sum())
        sizes = np.maximum(np.append(errors, MISSED), _LEAST_ERROR)
        bins, members = np.unique(np.floor(_BINS_A_DECADE * np.log10(sizes)), return_inverse=True)
        counts = zip(bins.astype(int).tolist(), np.bincount(members, weights).tolist(), strict=True)
        return cls({key: float(value) for key, value in sums.items()}, +Counter(dict(counts)))

    def add(self, earlier: "Tally") -> None:
        for key, value in earlier.sums.items():
            self.sums[key] = self.sums.get(key, 0.0) + value
        self.histogram.update(earlier.histogram)
        self.notes |= earlier.notes

    def _bias(self) -> float | None:
        """The mean error of the source for which that is largest: with two angles, its length."""
        sums, biases = self.sums, []
        for source in (key.removeprefix("found ") for key in sums if key.startswith("found ")):
            totals = [sums[key] for key in sums if key.startswith(f"offset {source} ")]
            if found := sums[f"found {source}"]:
                biases.append((totals[0] if len(totals) == 1 else math.hypot(*totals)) / found)
        return max(biases, key=abs, default=None)

    def _distances(self) -> dict[str, float | None]:
        sums = self.sums
        parts = {
            "distance_error": ("distance_square", "trials"),
            "distance_bound": ("distance_bound", "bounds"),
        }
        return {
            column: math.sqrt(sums[total] / sums[count]) if total in sums else None
            for column, (total, count) in parts.items()
            if "near" in sums
        }

    def _metrics(self, mean: dict[str, float]) -> dict[str, float]:
        columns: dict[str, float] = {}
        for name in (key.removeprefix("metric ") for key in mean if key.startswith("metric ")):
            value = mean[f"metric {name}"]
            variance = max(mean[f"square {name}"] - value * value, 0)
            reach = Z95 * math.sqrt(variance / max(self.sums["trials"] - 1, 1))
            columns |= {name: value, f"{name}_low": value - reach, f"{name}_high": value + reach}
        return columns

    def _quantiles(self, *shares: float) -> list[float]:
        bins, counts = np.array(sorted(self.histogram.items())).T
        at = np.searchsorted(counts.cumsum(), np.clip(shares, 0, 1) * counts.sum())
        return [float(10 ** ((level + 0.5) / _BINS_A_DECADE)) for level in bins[at]]

    def summary(self) -> dict[str, Any]:
        """The results' columns. Intervals count trials, since one trial's errors are dependent."""
        trials = self.sums["trials"]
        mean = {key: value / trials for key, value in self.sums.items()}
        rmse = math.sqrt(mean["square"])
        # The delta method on log RMSE keeps the interval positive where a few outliers dominate.
        spread = math.sqrt(max(mean["fourth"] - rmse**4, 0) / max(trials - 1, 1))
        factor = math.exp(Z95 * spread / (2 * rmse**2)) if rmse else 1.0
        reach = Z95 / (2 * math.sqrt(trials))
        median, low, high, p99 = self._quantiles(0.5, 0.5 - reach, 0.5 + reach, 0.99)
        gross_low, gross_high = wilson(mean["gross"], trials)
        resolved_low, resolved_high = wilson(mean["resolved"], trials)
        axes = ("mean_azimuth", "mean_elevation")
        return {
            "trials": round(trials),
            "rmse": rmse,
            "rmse_low": rmse / factor,
            "rmse_high": rmse * factor,
            "bound": math.sqrt(mean["bound_square"] / mean["bounds"]) if "bounds" in mean else None,
            "median": median,
            "median_low": low,
            "median_high": high,
            "mean": mean["mean"],
            **{key: mean[key] for key in axes if key in mean},
            "p99": p99,
            "gross": mean["gross"],
            "gross_low": gross_low,
            "gross_high": gross_high,
            "ok": mean["ok"],
            "ok_gross": mean["ok_gross"],
            "count_right": mean["count_right"],
            "us_per_call": 1e6 * mean["seconds"],
            "resolved": mean["resolved"],
            "resolved_low": resolved_low,
            "resolved_high": resolved_high,
            "bias": self._bias(),
            "covered": mean.get("covered"),
            "bound_name": self.notes.get("bound_name"),
            "failed": mean["failed"],
            "failure": self.notes.get("failure"),
            **self._distances(),
            **self._metrics(mean),
        }

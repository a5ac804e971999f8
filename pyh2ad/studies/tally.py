"""A method's errors at one point, summed into a size that does not grow with the trials."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pyh2ad.base.checks import Reals

Z95 = 1.959964
_BINS_A_DECADE = 200  # a quantile is then good to 0.6%
_LEAST_ERROR = 1e-12


def wilson(share: float, trials: float) -> tuple[float, float]:
    """The 95% interval of a binomial share."""
    pull = Z95**2 / trials
    reach = Z95 * math.sqrt(share * (1 - share) / trials + pull / (4 * trials))
    low, high = ((share + pull / 2 + sign * reach) / (1 + pull) for sign in (-1, 1))
    return (low if share > 0 else 0.0), (high if share < 1 else 1.0)


@dataclass
class Tally:
    sums: dict[str, float] = field(default_factory=dict)
    """Over trials, each of which counts the mean over its sources."""
    histogram: Counter[int] = field(default_factory=Counter)
    """Of every source's error, in logarithmic bins."""

    @classmethod
    def of(
        cls, errors: Reals, gross_deg: float, believed: NDArray[np.bool_], **sums: float
    ) -> Self:
        """From (trials, sources) errors in degrees, and any further sums."""
        squares, gross = (errors**2).mean(axis=1), (errors > gross_deg).mean(axis=1)
        sums |= {
            "trials": len(errors),
            "mean": errors.mean(axis=1).sum(),
            "square": squares.sum(),
            "fourth": (squares**2).sum(),
            "gross": gross.sum(),
            "ok": believed.sum(),
            "ok_gross": gross[believed].sum(),
        }
        levels = np.floor(_BINS_A_DECADE * np.log10(np.maximum(errors, _LEAST_ERROR)))
        bins, counts = np.unique(levels.astype(int), return_counts=True)
        histogram = Counter(dict(zip(bins.tolist(), counts.tolist(), strict=True)))
        return cls({key: float(value) for key, value in sums.items()}, histogram)

    def add(self, other: "Tally") -> None:
        for key, value in other.sums.items():
            self.sums[key] = self.sums.get(key, 0.0) + value
        self.histogram.update(other.histogram)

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
        axes = ("mean_azimuth", "mean_elevation")
        return {
            "trials": round(trials),
            "rmse": rmse,
            "rmse_low": rmse / factor,
            "rmse_high": rmse * factor,
            "bound": math.sqrt(self.sums["bound_square"] / self.sums["bounds"]),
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
        }

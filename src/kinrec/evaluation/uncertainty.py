"""Intervals and tests in which the user is the unit of chance.

One user's rows (in several folds, domains or sessions) rise and fall together, so they count as one cluster.
"""

from statistics import fmean
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import stdtr, stdtrit

LEVEL = 0.95


class Estimate(NamedTuple):
    mean: float
    low: float | None
    """None with a single user, who says nothing of chance."""
    high: float | None
    p_value: float
    """Two-sided, against a mean of zero."""


class Users:
    """Estimates means over some rows (`user`, `fold`): within each fold, then over the folds."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.users, folds = ((rows[name].rank("dense") - 1).to_numpy() for name in ("user", "fold"))
        sizes = np.bincount(folds)
        self.count = int(self.users.max()) + 1
        self._in_fold = [folds == fold for fold in range(len(sizes))]
        self._weights = 1 / (sizes[folds] * len(sizes))

    def estimate(self, column: pl.Series) -> Estimate:
        """Student's t with a cluster-robust standard error. Give differences for a paired test."""
        values = column.to_numpy()
        mean = fmean(values[rows].mean() for rows in self._in_fold)
        if self.count < 2:
            return Estimate(mean, None, None, 1.0)
        residuals = np.bincount(self.users, self._weights * (values - mean))
        error = float(np.sqrt(np.square(residuals).sum() * self.count / (self.count - 1)))
        margin = float(stdtrit(self.count - 1, (1 + LEVEL) / 2)) * error
        p_value = 2 * float(stdtr(self.count - 1, -abs(mean) / error)) if error else 0.0
        # Few users who happen to agree leave t no spread to see. No exact test could go below this.
        floor = 2.0 ** (1 - int(np.count_nonzero(np.bincount(self.users, values))))
        return Estimate(mean, mean - margin, mean + margin, min(1.0, max(p_value, floor)))

    def interval(self, column: pl.Series) -> tuple[float, list[float] | None]:
        """Return the mean of a metric and its interval, which stays between 0 and 1 as the metric does."""
        mean, low, high, _ = self.estimate(column)
        return mean, None if low is None or high is None else [max(0.0, low), min(1.0, high)]


def holm(p_values: list[float]) -> list[float]:
    """Adjust p-values, so that the chance of any false finding among them is at most the level."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).tolist()

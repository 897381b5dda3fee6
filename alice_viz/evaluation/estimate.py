"""A measured number with its sample size and interval, or the reason why there is none."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

Z = 1.959964
"""Intervals cover 95%, unless they say otherwise."""


@dataclass(frozen=True)
class Estimate:
    """``value`` is NaN exactly when ``reason`` says why it is not defined."""

    value: float
    low: float
    high: float
    rows: int
    reason: str = ""

    @staticmethod
    def undefined(rows: int, reason: str) -> "Estimate":
        return Estimate(math.nan, math.nan, math.nan, rows, reason)

    @staticmethod
    def from_influence(value: float, influence: np.ndarray) -> "Estimate":
        """A normal interval within [0, 1], from how much each row moves the value (infinitesimal jackknife)."""
        half = Z * float(np.sqrt(np.square(influence - influence.mean()).sum()))
        return Estimate(float(value), max(0.0, value - half), min(1.0, value + half), len(influence))


def share_bounds(hits: np.ndarray, rows: np.ndarray, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
    """Exact (Clopper-Pearson) bounds on the shares hits / rows."""
    tail = (1 - level) / 2
    low = np.where(hits > 0, betaincinv(np.maximum(hits, 1), rows - hits + 1, tail), 0.0)
    high = np.where(hits < rows, betaincinv(hits + 1, np.maximum(rows - hits, 1), 1 - tail), 1.0)
    return low, high


def share(flags: np.ndarray, reason: str = "there are no rows") -> Estimate:
    """The share of true flags."""
    if not len(flags):
        return Estimate.undefined(0, reason)
    low, high = share_bounds(np.asarray(flags.sum()), np.asarray(len(flags)))
    return Estimate(float(flags.mean()), float(low), float(high), len(flags))


def mean(values: np.ndarray) -> Estimate:
    """The mean of values that lie in [0, 1]."""
    if not len(values):
        return Estimate.undefined(0, "there are no rows")
    return Estimate.from_influence(float(values.mean()), values / len(values))

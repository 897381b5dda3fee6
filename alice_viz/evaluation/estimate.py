"""A measured number with its sample size and interval, or the reason why there is none."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

Z = 1.959964
"""Intervals cover 95%, unless they say otherwise."""
_TAIL = 0.025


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
    def from_influence(value: float, influence: np.ndarray, down: float, up: float) -> "Estimate":
        """An interval within [0, 1], from how much each row moves the value (infinitesimal jackknife).

        Few rows may lack the kind that would move it most. So each end counts one more such row, which moves the value
        ``down`` or ``up``, and is a quantile of a beta distribution. For a share, that is the exact interval.
        """
        variance = float(np.square(influence - influence.mean()).sum())
        low, high = (
            _quantile(value - down, variance + down**2, _TAIL),
            _quantile(value + up, variance + up**2, 1 - _TAIL),
        )
        return Estimate(float(value), min(low, float(value)), max(high, float(value)), len(influence))


def _quantile(centre: float, variance: float, level: float) -> float:
    if not 0 < centre < 1 or variance == 0:
        return min(max(centre, 0.0), 1.0)
    weight = centre * (1 - centre) / variance - 1
    return float(betaincinv(centre * weight, (1 - centre) * weight, level)) if weight > 0 else float(round(level))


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
    value, n_rows = float(values.mean()), len(values)
    return Estimate.from_influence(value, values / n_rows, value / (n_rows + 1), (1 - value) / (n_rows + 1))

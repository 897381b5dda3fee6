"""Whether a score of 0.9 means competent nine times in ten."""

import math
from dataclasses import dataclass

import numpy as np

from alice_viz.evaluation.estimate import Estimate, Z, mean, share_bounds

BINS = 10


@dataclass(frozen=True)
class Reliability:
    """The bins of equal width that hold rows: their edges, mean score and observed competent share."""

    lower: np.ndarray
    upper: np.ndarray
    rows: np.ndarray
    score: np.ndarray
    observed: np.ndarray
    low: np.ndarray
    high: np.ndarray


def _bin_of(scores: np.ndarray, bins: int) -> np.ndarray:
    return np.minimum((scores * bins).astype(int), bins - 1)


def reliability(scores: np.ndarray, competent: np.ndarray, bins: int = BINS) -> Reliability:
    """The numbers of a reliability diagram."""
    groups = _bin_of(scores, bins)
    sums = np.array([np.bincount(groups, weights, bins) for weights in (None, competent, scores)])
    used = np.flatnonzero(sums[0])
    rows, (hits, totals) = sums[0, used].astype(int), sums[1:, used]
    low, high = share_bounds(hits, rows)
    return Reliability(used / bins, (used + 1) / bins, rows, totals / rows, hits / rows, low, high)


def ece(scores: np.ndarray, competent: np.ndarray, bins: int = BINS) -> Estimate:
    """Expected calibration error: |mean score − competent share| in each bin, weighted by its rows.

    Noise in the bins only ever adds to it, so the interval's lower end takes all that noise could have added.
    """
    if not len(scores):
        return Estimate.undefined(0, "there are no labelled rows")
    groups, residuals = _bin_of(scores, bins), (competent - scores) / len(scores)
    gaps, rows = np.bincount(groups, residuals), np.maximum(np.bincount(groups), 1)
    # A bin without failures shows no variance, so it has at least what its scores expect.
    seen = np.bincount(groups, np.square(residuals)) - np.square(gaps) / rows
    variances = np.maximum(seen, np.bincount(groups, scores * (1 - scores)) / len(scores) ** 2)
    value, half = float(np.abs(gaps).sum()), Z * math.sqrt(variances.sum() + 1 / len(scores) ** 2)
    bias = float(np.sqrt(2 / math.pi * variances)[np.square(gaps) < 16 * variances].sum())
    return Estimate(value, max(0.0, value - bias - half), min(1.0, value + half + 1 / len(scores)), len(scores))


def ece_by_chance(scores: np.ndarray, bins: int = BINS, level: float = 0.95) -> float:
    """The ECE that these scores would stay under at this level if they were perfectly calibrated."""
    deviations = np.sqrt(np.bincount(_bin_of(scores, bins), scores * (1 - scores))) / len(scores)
    draws = np.random.default_rng(0).normal(0, deviations, (2000, len(deviations)))
    return float(np.quantile(np.abs(draws).sum(axis=1), level))


def brier(scores: np.ndarray, competent: np.ndarray) -> Estimate:
    """The mean squared difference between the score and what happened."""
    if not len(scores):
        return Estimate.undefined(0, "there are no labelled rows")
    return mean(np.square(scores - competent))

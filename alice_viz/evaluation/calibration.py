"""Whether a score of 0.9 means competent nine times in ten."""

from dataclasses import dataclass

import numpy as np

from alice_viz.evaluation.estimate import Estimate, mean, share_bounds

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
    """Expected calibration error: |mean score − competent share| in each bin, weighted by its rows."""
    if not len(scores):
        return Estimate.undefined(0, "there are no labelled rows")
    groups, residuals = _bin_of(scores, bins), (competent - scores) / len(scores)
    gaps = np.bincount(groups, residuals)
    return Estimate.from_influence(float(np.abs(gaps).sum()), np.sign(gaps)[groups] * residuals)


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

"""Coverage and risk at each threshold. Risk is the share of trusted rows on which the model is not competent."""

from dataclasses import dataclass

import numpy as np

from alice_viz.evaluation.estimate import share_bounds
from alice_viz.lazy import lazy


@dataclass(frozen=True)
class Outcomes:
    """Labelled rows: their scores, and whether the model was competent on them."""

    scores: np.ndarray
    competent: np.ndarray

    def take(self, rows: np.ndarray) -> "Outcomes":
        return Outcomes(self.scores[rows], self.competent[rows])

    def counts(self, epsilons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each ε, how many rows score above it, and how many of those failed."""
        trusted, failed = (len(scores) - np.searchsorted(scores, epsilons, side="right") for scores in self._ordered)
        return trusted, failed

    def thresholds(self, steps: int) -> np.ndarray:
        """Values of ε from strict to loose, at even steps of coverage, each midway between two scores."""
        ordered = self._ordered[0]
        if not len(ordered):
            return np.zeros(1)
        picked = ordered[(np.arange(steps) / steps * len(ordered)).astype(int)]
        below = np.searchsorted(ordered, picked)
        return np.unique(np.where(below > 0, (ordered[below - 1] + picked) / 2, 0))[::-1]

    @lazy
    def _ordered(self) -> tuple[np.ndarray, np.ndarray]:
        return np.sort(self.scores), np.sort(self.scores[~self.competent])


@dataclass(frozen=True)
class RiskCurve:
    """Coverage and risk, with the risk's interval, at each ε that trusts any row."""

    epsilon: np.ndarray
    trusted: np.ndarray
    coverage: np.ndarray
    risk: np.ndarray
    low: np.ndarray
    high: np.ndarray


def risk_curve(outcomes: Outcomes, steps: int = 200) -> RiskCurve:
    """The risk-coverage curve."""
    epsilons = outcomes.thresholds(steps)
    trusted, failed = outcomes.counts(epsilons)
    epsilons, trusted, failed = epsilons[trusted > 0], trusted[trusted > 0], failed[trusted > 0]
    coverage = trusted / max(1, len(outcomes.scores))
    return RiskCurve(epsilons, trusted, coverage, failed / trusted, *share_bounds(failed, trusted))

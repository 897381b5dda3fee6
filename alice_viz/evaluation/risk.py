"""A trust threshold with a guarantee: Learn then Test (Angelopoulos et al. 2021).

Risk is the share of trusted rows on which the model is not competent. It need not fall as ε rises, so
the candidates are put in order on the tuning rows, and tested in that order on rows that tuned nothing.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, ndtri

from alice_viz.evaluation.estimate import share_bounds
from alice_viz.lazy import lazy

CANDIDATES = 100
POWER = 0.8
"""`rows_needed` aims at this chance of passing."""


@dataclass(frozen=True)
class Outcomes:
    """Labelled rows: their scores, and whether the model was competent on them."""

    scores: np.ndarray
    competent: np.ndarray

    def counts(self, epsilons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each ε, how many rows score above it, and how many of those failed."""
        trusted, failed = (len(scores) - np.searchsorted(scores, epsilons, side="right") for scores in self._ordered)
        return trusted, failed

    def thresholds(self, steps: int = CANDIDATES) -> np.ndarray:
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


def fewest_rows(risk: float, confidence: float) -> int:
    """How many trusted rows certify this risk when none of them fails."""
    return math.ceil(math.log(1 - confidence) / math.log(1 - risk))


def certify(tuning: Outcomes, certifying: Outcomes, risk: float, confidence: float) -> float | None:
    """The loosest ε that passes an exact binomial test along with all before it, or None.

    With probability at least ``confidence`` over the certifying rows, no ε with a higher risk is returned.
    """
    if not len(tuning.scores) or not len(certifying.scores):
        return None
    epsilons = tuning.thresholds()
    epsilons = epsilons[_first_candidate(tuning, epsilons, len(certifying.scores), risk, confidence) :]
    trusted, failed = certifying.counts(epsilons)
    passed = (trusted > 0) & (bdtr(failed, trusted, risk) <= 1 - confidence)
    n_passed = len(passed) if passed.all() else int(passed.argmin())
    return float(epsilons[n_passed - 1]) if n_passed else None


def _first_candidate(tuning: Outcomes, epsilons: np.ndarray, n_rows: int, risk: float, confidence: float) -> int:
    """The candidate most likely to pass, by the tuning rows. A stricter one would fail for lack of rows."""
    trusted, failed = tuning.counts(epsilons)
    expected = trusted * n_rows / len(tuning.scores)
    # Half a row on either side, so that a run of luck among few rows does not look certain.
    rate = (failed + 0.5) / (trusted + 1)
    allowed = expected * risk - ndtri(confidence) * np.sqrt(expected * risk * (1 - risk)) - 0.5
    variance = expected * rate * (1 - rate) * (1 + n_rows / len(tuning.scores))
    margin = (allowed - expected * rate) / np.sqrt(variance + 1e-12)
    enough = expected >= min(2 * fewest_rows(risk, confidence), expected.max())
    return int(np.where(enough, margin, -np.inf).argmax())


def rows_needed(outcomes: Outcomes, risk: float, confidence: float) -> int | None:
    """Roughly how many certifying rows like these would pass. None if no ε brings them under the risk."""
    trusted, failed = outcomes.counts(outcomes.thresholds())
    rate = failed / np.maximum(trusted, 1)
    hopeful = (rate < risk) & (trusted >= max(1, len(outcomes.scores) / 20))
    if not hopeful.any():
        return None
    trusted, rate = trusted[hopeful], rate[hopeful]
    # The best of many noisy rates is too good, so each is raised by its standard error, at most halfway to the risk.
    rate = np.minimum(rate + np.sqrt((rate + 1 / trusted) / trusted), (rate + risk) / 2)
    spread = ndtri(confidence) * math.sqrt(risk * (1 - risk)) + ndtri(POWER) * np.sqrt(rate * (1 - rate))
    needed = np.maximum(np.square(spread / (risk - rate)), 2 * fewest_rows(risk, confidence))
    return math.ceil((needed * len(outcomes.scores) / trusted).min())

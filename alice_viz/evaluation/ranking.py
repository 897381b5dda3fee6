"""How well a score puts competent rows above failed ones. Tied scores count as one threshold."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from alice_viz.evaluation.estimate import Estimate

DELTA_STEPS = 100


@dataclass(frozen=True)
class Ranked:
    """Distinct scores from high to low, with how many competent and failed rows hold each."""

    scores: np.ndarray
    competent: np.ndarray
    failed: np.ndarray
    group_of_row: np.ndarray


def rank(scores: np.ndarray, competent: np.ndarray, like: Ranked | None = None) -> Ranked:
    """Group rows by score. ``like`` is an earlier ranking of the same scores, which spares the sort."""
    negated, groups = (-like.scores, like.group_of_row) if like else np.unique(-scores, return_inverse=True)
    good = np.bincount(groups, competent, len(negated))
    return Ranked(-negated, good, np.bincount(groups, minlength=len(negated)) - good, groups)


def one_sided(competent: np.ndarray) -> str:
    """Why these rows cannot be ranked, or nothing."""
    if not len(competent):
        return "there are no labelled rows"
    if competent.all():
        return "the model is competent on every row"
    return "" if competent.any() else "the model fails on every row"


def average_precision(scores: np.ndarray, competent: np.ndarray) -> Estimate:
    """AP with competent as the positive class. Chance is the competent share."""
    if reason := one_sided(competent):
        return Estimate.undefined(len(competent), reason)
    value, influence = _average_precision(rank(scores, competent), competent)
    return Estimate.from_influence(value, influence, *_precision_steps(value, competent))


def _precision_steps(value: float, competent: np.ndarray) -> tuple[float, float]:
    """What one more failure above all rows would take, and one more of the rarer kind in its right place would add."""
    good = int(competent.sum())
    return value * math.log(good + 1) / (good + 1), (1 - value) / (min(good, len(competent) - good) + 1)


def _average_precision(ranked: Ranked, competent: np.ndarray) -> tuple[float, np.ndarray]:
    accepted = np.cumsum(ranked.competent + ranked.failed)
    precision = np.cumsum(ranked.competent) / accepted
    total = ranked.competent.sum()
    value = float(ranked.competent @ precision / total)

    def from_here_down(values: np.ndarray) -> np.ndarray:
        return np.cumsum(values[::-1])[::-1][ranked.group_of_row]

    own = precision[ranked.group_of_row] - value + from_here_down(ranked.competent / accepted)
    return value, (competent * own - from_here_down(ranked.competent * precision / accepted)) / total


def auroc(scores: np.ndarray, competent: np.ndarray) -> Estimate:
    """The chance that a competent row outscores a failed one, with an interval from DeLong's variance."""
    if reason := one_sided(competent):
        return Estimate.undefined(len(competent), reason)
    value, influence = _auroc(scores, competent)
    rarer = min(int(competent.sum()), int((~competent).sum())) + 1
    return Estimate.from_influence(value, influence, value / rarer, (1 - value) / rarer)


def auroc_difference(scores: np.ndarray, others: np.ndarray, competent: np.ndarray) -> tuple[float, float]:
    """AUROC of ``scores`` less that of ``others`` on the same rows, and its standard error."""
    (first, moves), (second, other_moves) = _auroc(scores, competent), _auroc(others, competent)
    return first - second, float(np.linalg.norm(moves - other_moves))


def _auroc(scores: np.ndarray, competent: np.ndarray) -> tuple[float, np.ndarray]:
    ranked = rank(scores, competent)
    good, bad = ranked.competent.sum(), ranked.failed.sum()
    failed_below = 1 - (np.cumsum(ranked.failed) - ranked.failed / 2) / bad
    competent_above = (np.cumsum(ranked.competent) - ranked.competent / 2) / good
    value = float(ranked.competent @ failed_below / good)
    groups = ranked.group_of_row
    return value, np.where(competent, (failed_below[groups] - value) / good, (competent_above[groups] - value) / bad)


def augrc(scores: np.ndarray, competent: np.ndarray) -> Estimate:
    """The mean over all coverages of the share of all rows that are accepted and failed (Traub et al. 2024)."""
    n_rows = len(competent)
    if not n_rows:
        return Estimate.undefined(0, one_sided(competent))
    ranked = rank(scores, competent)
    sizes = ranked.competent + ranked.failed
    share_below = (1 - (np.cumsum(sizes) - sizes / 2) / n_rows)[ranked.group_of_row]
    failed_above = ((np.cumsum(ranked.failed) - ranked.failed / 2) / n_rows)[ranked.group_of_row]
    own = ~competent * share_below
    value = float(own.mean())
    return Estimate.from_influence(
        value, (own + failed_above) / n_rows, value / (n_rows + 1), (1 - value) / (n_rows + 1)
    )


def delta_grid(errors: np.ndarray, steps: int = DELTA_STEPS) -> np.ndarray:
    """δ evenly between the least and the greatest finite error; just 0.5 where errors are only 0 or 1."""
    finite = errors[np.isfinite(errors)]
    if np.isin(finite, (0, 1)).all():
        return np.array([0.5])
    return np.linspace(finite.min(), finite.max(), steps)


@dataclass(frozen=True)
class DeltaSweep:
    """AP and its chance level at each δ that leaves rows on both sides, and their means."""

    deltas: np.ndarray
    precisions: np.ndarray
    chances: np.ndarray
    mean: Estimate

    @property
    def chance(self) -> float:
        return float(self.chances.mean()) if len(self.chances) else np.nan


def mean_average_precision(
    scores_at: Callable[[float], np.ndarray], errors: np.ndarray, deltas: np.ndarray
) -> DeltaSweep:
    """The paper's mAP. ``scores_at(δ)`` gives the rows' scores, and ``errors`` are their true errors."""
    points, steps, influence = [], [], np.zeros(len(errors))
    scores: np.ndarray | None = None
    ranked: Ranked | None = None
    for delta in deltas:
        competent = errors < delta
        if not one_sided(competent):
            previous, scores = scores, scores_at(float(delta))
            ranked = rank(scores, competent, ranked if scores is previous else None)
            value, moves = _average_precision(ranked, competent)
            points.append((delta, value, competent.mean()))
            steps.append(_precision_steps(value, competent))
            influence += moves
    kept, precisions, chances = np.array(points).reshape(-1, 3).T
    if not points:
        return DeltaSweep(kept, precisions, chances, Estimate.undefined(len(errors), one_sided(errors < deltas[-1])))
    mean = Estimate.from_influence(precisions.mean(), influence / len(points), *np.mean(steps, axis=0).tolist())
    return DeltaSweep(kept, precisions, chances, mean)

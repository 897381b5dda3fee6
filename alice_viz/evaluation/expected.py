"""On what share of a batch the model is competent, estimated without its labels (docs/method.md)."""

import math

import numpy as np

from alice_viz.competence.factors import without_familiarity
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.estimate import Estimate, Z
from alice_viz.evaluation.shift import SIGNIFICANT, Unfamiliar, evenly

_UNSEEN, _DEEPER, _SHALLOWER = 0.04, 0.7, 0.2
"""Under a shift the range allows for a drop that no view sees, and for one that is deeper or shallower by a share."""
_REGRESSION_UNSEEN, _REGRESSION_SHALLOWER = 0.08, 0.7
"""A regression's range is wider both ways: past the training rows its labels are a guess, for good or ill."""
_OUTLIER_NOVELTY = 3


def expected_competence(validation: Assessment, batch: Assessment, together: Unfamiliar) -> Estimate:
    """``together`` is what the detectors found on all layers."""
    usual, variance = usual_competence(validation), _squared_error(validation)
    own = float(batch.scores.mean()) + usual - float(validation.scores.mean())
    spread = float(np.mean(batch.scores * (1 - batch.scores)) + batch.scores.var())
    noise = Z * math.sqrt(variance / len(validation) + max(spread, variance) / len(batch)) + 0.5 / len(batch)

    moved = max(together.share / 0.15 * together.significant, _fall_of_scores(validation, batch) - SIGNIFICANT + 1)
    found = np.full(3, own)
    if moved > 0:
        found += min(moved, 1) * (_under_a_shift(validation, batch, own) - found)
    low, estimate, high = np.clip(found + noise * np.array([-1, 0, 1]), 0, 1).tolist()
    return Estimate(estimate, low, high, len(batch))


def usual_competence(validation: Assessment) -> float:
    """The competent share of the validation rows or, in a run without labels, what their scores expect."""
    return float((validation.competent if validation.labelled.any() else validation.scores).mean())


def _under_a_shift(validation: Assessment, batch: Assessment, own: float) -> np.ndarray:
    """The lower end, the estimate and the upper end.

    ``own`` is the mean score. It is too hopeful where the model is sure of new errors, and too gloomy where rows are
    unfamiliar and unharmed. So the two other views leave familiarity out.
    """
    usual, own = usual_competence(validation), max(own, 0)
    before, now = (assessment.take(evenly(len(assessment))) for assessment in (validation, batch))
    if batch.split.scale:  # no classes to balance, and far from all training rows no guess comes within δ
        least, balanced = own, usual + float(now.within.mean() - before.within.mean())
        credible, estimate = balanced, min((own + balanced) / 2, 2 * own)
    else:
        thresholded, balanced = _thresholded(before, now, usual), _balanced(before, now, usual)
        # The true classes may have changed too, so the balance counts only for a drop up to twice what the scores show.
        least = min(own, thresholded)
        credible = max(balanced, min(usual, 2 * least - usual))
        # Far from all training rows the probe knows nothing either, and the model is left with a guess.
        estimate = min(credible, (credible + thresholded) / 2, 2 * own + now.within.mean())

    unseen, shallower = (_REGRESSION_UNSEEN, _REGRESSION_SHALLOWER) if batch.split.scale else (_UNSEEN, _SHALLOWER)
    drop = max(usual - estimate, 0)
    deeper = estimate - unseen - _DEEPER * drop * (1 - drop / max(usual, 1e-9))
    low = min(least, balanced, deeper, own - _trusted_outliers(batch))
    return np.array([low, estimate, max(own, credible, estimate + shallower * drop)])


def _squared_error(validation: Assessment) -> float:
    scores = validation.scores
    return float(
        np.mean(np.square(validation.competent - scores) if validation.labelled.any() else scores * (1 - scores))
    )


def _fall_of_scores(validation: Assessment, batch: Assessment) -> float:
    """In standard errors, against validation rows of the same predicted class: another class mix is no fall."""
    known, n_classes = validation.split.predictions, len(validation.split.classes)
    sums, counts = np.bincount(known, validation.scores, n_classes), np.bincount(known, minlength=n_classes)
    before = ((sums + validation.scores.mean()) / (counts + 1))[batch.split.predictions]
    variance = max(validation.scores.var(), batch.scores.var(), 1e-6) * (1 / len(validation) + 1 / len(batch))
    return float(np.mean(before - batch.scores) / math.sqrt(variance))


def _thresholded(validation: Assessment, batch: Assessment, usual: float) -> float:
    """The share above the cut that gives the usual share on the validation rows (as ATC does; Garg et al. 2022)."""
    scores = [without_familiarity(part.factors, part.within) for part in (validation, batch)]
    cut = np.quantile(scores[0], 1 - usual, method="inverted_cdf")
    above, at = ([float(np.mean(compare(part, cut))) for part in scores] for compare in (np.greater, np.equal))
    return above[1] + at[1] * (usual - above[0]) / at[0]


def _balanced(validation: Assessment, batch: Assessment, usual: float) -> float:
    """A shifted model piles its predictions on a few classes. Those beyond a class's usual share are wrong."""
    before, now = (part.factors.classes.mean(axis=0) for part in (validation, batch))
    by_chance = validation.factors.classes.var(axis=0).sum() * (1 / len(validation) + 1 / len(batch))
    kept = by_chance / max(np.square(now - before).sum(), by_chance, 1e-300)
    rebalanced = _rebalanced(batch.factors.classes, before + kept * (now - before))
    offset = usual - without_familiarity(validation.factors, validation.within).mean()
    return float(np.einsum("ij,ij->i", rebalanced, batch.within).mean() + offset)


def _rebalanced(classes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Class probabilities scaled until their mean is ``shares`` (Sinkhorn; compare Lu et al. 2023)."""
    classes, scales = np.asarray(classes, dtype=np.float64) + 1e-12, np.ones(len(shares))
    for _ in range(200):
        scales = (shares + 1e-12) * len(classes) / (1 / (classes @ scales) @ classes)
    return classes * scales / (classes @ scales)[:, None]


def _trusted_outliers(batch: Assessment) -> float:
    """What is lost if the outliers all fail. A minority may be a new class, while a whole batch is a new source."""
    if batch.factors.novelty is None:
        return 0
    outliers = batch.factors.novelty > _OUTLIER_NOVELTY
    return float(min(np.mean(batch.scores * outliers), 1 - outliers.mean()))

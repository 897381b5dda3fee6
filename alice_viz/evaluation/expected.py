"""On what share of a batch the model is competent, estimated without its labels (docs/method.md)."""

import math

import numpy as np

from alice_viz.competence.factors import without_familiarity
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.estimate import Estimate, Z
from alice_viz.evaluation.shift import Unfamiliar, evenly


def expected_competence(validation: Assessment, batch: Assessment, together: Unfamiliar) -> Estimate:
    """``together`` is what the detectors found on all layers."""
    usual, variance = usual_competence(validation), _squared_error(validation)
    own = float(batch.scores.mean()) + usual - float(validation.scores.mean())
    moved = float(np.clip(together.share / 0.15, 0, 1)) if together.significant else 0.0
    # A shifted model piles its predictions on a few classes. Those beyond a class's usual share are wrong.
    balanced = (
        _balanced_estimate(*(assessment.take(evenly(len(assessment))) for assessment in (validation, batch)))
        if moved
        else own
    )
    # Familiarity marks down every shifted row, harmed or not. It is the better guide to a foreign minority,
    # which may be a new class, and it still bounds a batch that is far from everything.
    shifted = min(together.share * balanced + (1 - together.share) * min(own, balanced), 2 * max(own, 0))
    # On the benchmark's development kinds, the true drop was about a tenth deeper than that.
    estimate = (1 - moved) * own + moved * (shifted - 0.1 * max(0.0, usual - shifted))

    spread = float(np.mean(batch.scores * (1 - batch.scores)) + batch.scores.var())
    noise = Z * math.sqrt(variance / len(validation) + max(spread, variance) / len(batch)) + 0.5 / len(batch)
    # The unfamiliar rows may all fail. That is likeliest where they are a minority, such as a new class.
    share = moved * together.share
    read = batch.scores[evenly(len(batch))]
    suspects = np.argsort(-together.outlier_ranks, kind="stable")[: round(share * len(read))]
    below = min(float(read[suspects].sum()) / len(read), 0.11 + 0.6 * share * (1 - share))
    above = 0.075 * math.sqrt(share)
    low, estimate, high = np.clip([estimate - below - noise, estimate, estimate + above + noise], 0, 1).tolist()
    return Estimate(estimate, low, high, len(batch))


def usual_competence(validation: Assessment) -> float:
    """The competent share of the validation rows or, in a run without labels, what their scores expect."""
    return float((validation.competent if validation.labelled.any() else validation.scores).mean())


def _squared_error(validation: Assessment) -> float:
    scores = validation.scores
    return float(
        np.mean(np.square(validation.competent - scores) if validation.labelled.any() else scores * (1 - scores))
    )


def _balanced_estimate(validation: Assessment, batch: Assessment) -> float:
    rebalanced = _rebalanced(batch.factors.classes, validation.factors.classes.mean(axis=0))
    offset = usual_competence(validation) - without_familiarity(validation.factors, validation.within).mean()
    return float(np.einsum("ij,ij->i", rebalanced, batch.within).mean() + offset)


def _rebalanced(classes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Class probabilities scaled until their mean is ``shares`` (Sinkhorn; compare Lu et al. 2023)."""
    classes, scales = np.asarray(classes, dtype=np.float64) + 1e-12, np.ones(len(shares))
    for _ in range(200):
        scales = (shares + 1e-12) * len(classes) / (1 / (classes @ scales) @ classes)
    return classes * scales / (classes @ scales)[:, None]

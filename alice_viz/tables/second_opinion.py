"""A second opinion in words: what it adds to the score, and what it says of one input."""

import numpy as np

from alice_viz.competence.factors import competence
from alice_viz.data.split import is_right, prediction_names
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.estimate import Z
from alice_viz.evaluation.ranking import auroc, auroc_difference
from alice_viz.text import listed, percent

_FEWEST_OF_EACH, _LEAST_GAP = 10, 0.002


def what_it_adds(assessment: Assessment) -> str | None:
    """On the labelled rows, if the run has a second opinion. A gap within the noise is none."""
    if not assessment.split.opinions:
        return None
    known, name = assessment.take(assessment.labelled), f"The second opinion ({listed(assessment.split.opinions)})"
    without, opinion = known.factors.without_opinion, known.factors.opinion
    if without is None or opinion is None:
        return f"{name} joins the calibrated score of all layers, and has no part in this one."
    if min(known.failed.sum(), known.competent.sum()) < _FEWEST_OF_EACH:
        return f"{name} is part of the score. Too few rows are known to fail or to pass to tell what it adds."
    alone = known.by_blocks(lambda rows, table: competence(without.take(rows), table < known.settings.delta))
    gap, error = auroc_difference(known.scores, alone, known.competent)
    before, now = (auroc(scores, known.competent).value for scores in (alone, known.scores))
    change = (
        f"makes no clear difference: an AUROC of {now:.3f} with it and {before:.3f} without"
        if abs(gap) <= max(Z * error, _LEAST_GAP)
        else f"{'raises' if gap > 0 else 'lowers'} the AUROC from {before:.3f} to {now:.3f}"
    )
    own, theirs = np.mean(opinion.argmax(axis=1) == known.split.labels), is_right(known.split).mean()
    return (
        f"{name} {change}. By itself it is right on {percent(own)} of these rows, and the model on {percent(theirs)}."
    )


def what_it_says(one: Assessment) -> tuple[str, bool] | None:
    """Of a single row, with whether the two disagree."""
    if one.factors.opinion is None:
        return None
    probabilities, said = one.factors.opinion[0], prediction_names(one.split)[0]
    other, share = one.split.classes[probabilities.argmax()], percent(probabilities.max())
    if other == said:
        return f"The model says {said}, and so does the second opinion ({share} sure).", False
    return f"The model says {said}; the second opinion says {other} ({share} sure).", True

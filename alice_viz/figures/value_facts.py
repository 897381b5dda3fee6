"""The lines of a card that only a regression has."""

import numpy as np

from alice_viz.competence.regression.errors import error_words
from alice_viz.data.split import residuals, scale_of
from alice_viz.evaluation.assessment import Assessment
from alice_viz.regions.naming import rule_words
from alice_viz.regions.row_values import EITHER_WAY, PREDICTION, TOO_HIGH, TOO_LOW
from alice_viz.regions.summaries import ValueDescription

_DOUBTED = {
    TOO_HIGH: "A second model, which scores the inputs, predicts clearly less for these.",
    TOO_LOW: "A second model, which scores the inputs, predicts clearly more for these.",
    EITHER_WAY: "Cases like these had the widest range of labels.",
}


def value_facts(described: ValueDescription, rows: Assessment, *, raw: bool) -> list[tuple[str, str]]:
    """How far off they are, and what makes them a region. ``rows`` are those in view."""
    scale, off, others = scale_of(rows.split), described.deviation, described.elsewhere
    words = f"{'The scores expect the predictions to be' if off.guessed else 'The predictions are'} {off.words(scale)}"
    if others and others.size and (others.relative, others.guessed) == (off.relative, off.guessed):
        words += f", against an error of about {others.amount(scale)} elsewhere"
    words += f". They are too high in {off.high:.0%} of these cases, and too low in {off.low:.0%}."
    facts = [("How far off", f"{words} A typical prediction is {scale.words(described.predicted, 3)}.")]
    if failed := int(rows.failed.sum()):
        high = np.count_nonzero(rows.failed & (residuals(rows.split) > 0))
        delta = error_words(rows.settings.error, rows.settings.delta, scale, 10)
        facts.append(
            ("Failures", f"{high:,} too high and {failed - high:,} too low, with an error of {delta} or more.")
        )
    if (rule := described.rule) and described.is_exact and (raw or set(rule.columns) == {PREDICTION}):
        rest = ", but for those that another region took" * (rule.precision < 1)
        facts.append(("Which", f"All where {rule_words(rule)}{rest}."))
    elif described.doubted:
        facts.append(("Which", _DOUBTED[described.doubted]))
    return facts

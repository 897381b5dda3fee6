"""What can be said of a regression's region, or of any selection of its rows."""

from dataclasses import replace

import numpy as np

from alice_viz.data.split import numbers, residuals, scale_of
from alice_viz.evaluation.assessment import Assessment
from alice_viz.projection.competence_space import FAR_OUT
from alice_viz.regions.describing import Rule, rounded_rule
from alice_viz.regions.deviation import deviation_of, is_relative, labels_or_values, tamed
from alice_viz.regions.error_groups import Sides
from alice_viz.regions.finding import NOVEL
from alice_viz.regions.membership import Boundary, Doubted, Where
from alice_viz.regions.row_values import PREDICTION, TOO_HIGH, TOO_LOW, RowValues
from alice_viz.regions.summaries import (
    FINE,
    MISSED,
    OVERLAP,
    UNFAMILIAR,
    UNSEEN,
    Marks,
    RegionSummariser,
    ValueDescription,
)

AVOIDABLE = 0.2
"""The share of the error from which it is the model's doing, if another answer would spare it."""
_PILED = 0.25


def sides_of(assessment: Assessment, finding: np.ndarray) -> Sides:
    predicted = numbers(assessment.split)[0]

    def of_block(rows: slice, table: np.ndarray) -> np.ndarray:
        fails, high = table >= assessment.settings.delta, predicted[rows, None] > assessment.label_values(rows)
        return np.column_stack([(fails & side).mean(axis=1) for side in (high, ~high)])

    expected, high = assessment.by_blocks(of_block), residuals(assessment.split) > 0
    observed = np.column_stack([assessment.failed & high, assessment.failed & ~high])
    observed = np.where(assessment.labelled[:, None], observed, expected)
    return Sides(np.where(finding[:, None], observed, np.nan), expected, is_relative(assessment))


class ValueSummariser(RegionSummariser):
    """Where classes would be mixed up, predictions are off by some amount."""

    @property
    def _values(self) -> RowValues:
        assert self.features.values is not None
        return self.features.values

    def description(self, members: np.ndarray, boundary: Boundary | None = None) -> ValueDescription:
        assessment, predicted = self.assessment, self._values.predicted
        marks = self._marks(members, assessment.split.predictions, {PREDICTION: predicted})
        rule, is_exact = marks.rule, False
        if boundary and isinstance(boundary.shape, Where):
            precision = float(members.sum() / boundary.shape.holds(self._values).sum())
            rule, is_exact = Rule(boundary.shape.conditions, precision, 1.0, 1.0), True
        elif rule:
            rule = rounded_rule(
                rule, {PREDICTION: predicted} | assessment.split.columns, members, self.features.finding
            )
        rows, true = labels_or_values(assessment, members)
        gaps = predicted[rows, None] - true
        errors = np.abs(tamed(gaps))

        def spared(others: np.ndarray) -> float:
            """A median spares absolute error even beside a true mean, so the squares must fall too."""
            own = np.abs(tamed(others))
            if not errors.any() or np.square(others).sum() >= np.square(gaps).sum():
                return 0.0
            return float(1 - own.sum() / errors.sum())

        pile, piled, overshoots = self._pile(true, gaps, errors)
        return ValueDescription(
            **vars(replace(marks, rule=rule and self._in_units(rule))),
            is_exact=is_exact,
            doubted=boundary.shape.direction if boundary and isinstance(boundary.shape, Doubted) else None,
            deviation=deviation_of(assessment, members, ~self.features.finding if boundary else None),
            elsewhere=None if members.all() else deviation_of(assessment, ~members),
            predicted=float(np.median(predicted[members])),
            avoidable=spared(self._values.centre[rows, None] - true),
            removable=spared(gaps - np.median(gaps)),
            pile=pile,
            piled=piled,
            overshoots=overshoots,
            is_small=is_relative(assessment) and not members.all() and self._is_small(true, gaps, ~members),
        )

    def _in_units(self, rule: Rule) -> Rule:
        scale = scale_of(self.assessment.split)
        conditions = (
            replace(one, shown=scale.words(one.value, 12)) if one.column == PREDICTION else one
            for one in rule.conditions
        )
        return replace(rule, conditions=tuple(conditions))

    def _pile(self, true: np.ndarray, gaps: np.ndarray, errors: np.ndarray) -> tuple[float | None, float, bool]:
        scale = scale_of(self.assessment.split)
        for pile, outwards in ((scale.cap, 1), (scale.floor, -1)):
            if pile is not None and (own := errors[at := true == pile].sum()) > _PILED * errors.sum():
                return pile, float(at.mean()), bool(2 * errors[at & (outwards * gaps > 0)].sum() > own)
        return None, 0.0, False

    def _is_small(self, true: np.ndarray, gaps: np.ndarray, others: np.ndarray) -> bool:
        rows, usual = labels_or_values(self.assessment, others)
        usual_gap = np.median(np.abs(self._values.predicted[rows, None] - usual))
        is_near = np.median(np.abs(gaps)) <= 1.25 * usual_gap
        return bool(is_near and np.median(np.abs(true)) < 0.7 * np.median(np.abs(usual)))

    def _is_unsure(self, members: np.ndarray) -> bool:
        return False

    def _cause(self, members: np.ndarray, described: Marks, *, is_unseen: bool, is_fine: bool, unsure: bool) -> str:
        """Errors are the model's doing where the second model, or one correction for all, would spare a good share."""
        assert isinstance(described, ValueDescription)
        is_biased = described.deviation.direction in (TOO_HIGH, TOO_LOW) and described.removable >= AVOIDABLE
        is_avoidable = described.avoidable >= AVOIDABLE
        # The ends of the range are a little unusual too, but there the second model still knows better.
        if np.median(self.features.novelty[members]) > (FAR_OUT if is_avoidable else NOVEL):
            return UNFAMILIAR
        if is_unseen:
            return UNSEEN
        if is_fine:
            return FINE
        return MISSED if is_biased or is_avoidable else OVERLAP

    def _misfits(self, rows: np.ndarray, described: Marks, *, unsure: bool) -> np.ndarray:
        assert isinstance(described, ValueDescription)
        split, misfits = self.assessment.split, np.zeros(len(rows))
        columns = split.columns | {PREDICTION: self._values.predicted}
        for condition in described.conditions:
            misfits += ~condition.holds(columns[condition.column][rows])
        if (direction := described.deviation.direction) in (TOO_HIGH, TOO_LOW):
            misfits += (1 if direction == TOO_HIGH else -1) * residuals(split)[rows] < 0
        return misfits

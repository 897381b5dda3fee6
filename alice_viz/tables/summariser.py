"""Test rows with all that regions are found and summarised from."""

from dataclasses import replace

import numpy as np

from alice_viz.competence.methods import DEFAULT_METHOD
from alice_viz.competence.paper import PAPER
from alice_viz.data.copies import equal_rows, input_keys, row_keys, table_keys
from alice_viz.data.holdout import assign, joined_groups
from alice_viz.data.units import one_from_each
from alice_viz.evaluation.assessment import Assessment
from alice_viz.pipeline.certifying_rows import units_of
from alice_viz.pipeline.places import model_answers, places_of, stored_factors
from alice_viz.regions.finding import MOST_FINDING_ROWS, RowFeatures
from alice_viz.regions.row_values import RowValues
from alice_viz.regions.summaries import RegionSummariser
from alice_viz.regions.value_summaries import ValueSummariser, sides_of
from alice_viz.store.record import Record
from alice_viz.tables.estimators import RunRows
from alice_viz.tables.sampling import WHOLE_UP_TO


def summariser_of(record: Record, assessment: Assessment, like: RegionSummariser | None = None) -> RegionSummariser:
    """``like`` is for the same rows under other settings, and gives what those do not change."""

    def each_layer(method: str) -> dict[str, Assessment]:
        run_rows = RunRows(record, assessment, "test")
        return {
            name: run_rows.under(replace(assessment.settings, method=method, layer=name)).assessment
            for name in record.layers
        }

    finding = like.features.finding if like else _finding_half(record, assessment)
    failure = np.where(finding, np.where(assessment.labelled, assessment.failed, 1 - assessment.scores), np.nan)
    by_layer = each_layer(PAPER.name if PAPER.name in record.methods else DEFAULT_METHOD)
    scores = {name: at.scores for name, at in by_layer.items()}
    sides = sides_of(assessment, finding) if record.scale else None
    if like:
        features = replace(like.features, failure=failure, sides=sides)
        return replace(like, assessment=assessment, features=features, layer_scores=scores)
    split, rows = assessment.split, assessment.rows
    factors = stored_factors(record).take(rows)
    features = RowFeatures(
        **vars(places_of(record, split, factors)),
        predictions=model_answers(split),
        failure=failure,
        finding=finding,
        rows=rows,
        values=RowValues.of(split, factors) if record.scale else None,
        sides=sides,
    )
    novelty = {name: np.asarray(at.factors.novelty) for name, at in each_layer(DEFAULT_METHOD).items()}
    kind = ValueSummariser if record.scale else RegionSummariser
    return kind(assessment, features, novelty, scores, _independent(record, assessment))


def _finding_half(record: Record, assessment: Assessment) -> np.ndarray:
    """The halves are drawn among all test rows, with copies and groups together, so no filter moves a row."""
    column = record.provenance.options.get("group") or ""
    if len(record.test) <= WHOLE_UP_TO:
        groups = np.unique(joined_groups(equal_rows(record.test), record.test.meta.get(column)), return_inverse=True)[1]
        return (assign(np.zeros(len(groups), dtype=int), groups, (0.5, 0.5), seed=0) == 0)[assessment.rows]
    # In a large run each row's own digest decides, which spares reading all the others.
    split = assessment.split
    keys = table_keys([split.meta[column]]) if column in split.meta else input_keys(split)
    return (row_keys(assessment.rows) if keys is None else keys) % 1000 < 1000 * min(
        0.5, MOST_FINDING_ROWS / len(assessment)
    )


def _independent(record: Record, assessment: Assessment) -> np.ndarray:
    """Marks one row of each unit."""
    whole = len(record.test) <= WHOLE_UP_TO
    numbers = units_of(record, record.test)[assessment.rows] if whole else units_of(record, assessment.split)
    return np.isin(np.arange(len(assessment)), one_from_each(numbers, assessment.split))

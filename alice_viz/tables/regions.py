"""A run's failure regions, and the lists of what to do next."""

from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from alice_viz.competence.factors import Factors
from alice_viz.competence.gaussians import squared_distances
from alice_viz.competence.methods import DEFAULT_METHOD, layer_choices
from alice_viz.competence.paper import PAPER
from alice_viz.data.copies import equal_rows, input_keys, row_keys, table_keys
from alice_viz.data.holdout import assign, joined_groups
from alice_viz.data.units import one_from_each
from alice_viz.evaluation.assessment import Assessment
from alice_viz.pipeline.certifying_rows import units_of
from alice_viz.regions.finding import MOST_FINDING_ROWS, RowFeatures, find_regions
from alice_viz.regions.next_steps import suspect_labels, worth_labelling
from alice_viz.regions.summaries import CAUSES, FINE, RegionSummariser, RegionSummary
from alice_viz.store.record import Record
from alice_viz.tables.estimators import RunRows
from alice_viz.tables.rows import score_table
from alice_viz.tables.sampling import WHOLE_UP_TO
from alice_viz.tables.single import space_points

FALSE_ALARMS = 0.05
"""The chance that any region is confirmed where failures fall at random."""

Geometry = tuple[np.ndarray, np.ndarray, np.ndarray]
"""What no error function changes: the rows' points, their residuals, and which of them find regions."""


def calibrated_factors(record: Record, assessment: Assessment) -> Factors:
    """Regions are told by the calibrated factors under any method, as only those are probabilities."""
    return (
        RunRows(record, assessment, "test")
        .under(replace(assessment.settings, method=DEFAULT_METHOD))
        .assessment.factors
    )


def geometry(record: Record, assessment: Assessment) -> Geometry:
    """``assessment`` is test rows.

    The halves are drawn among all of them, with copies and groups together, so no filter moves a row.
    """
    layer = assessment.settings.layer
    means = record.results.scorer.feature_space.class_means(layer_choices(record.layers, DEFAULT_METHOD).index(layer))
    points = space_points(record, assessment.split, layer)
    nearest = squared_distances(points.astype(np.float64), means.astype(np.float64)).argmin(axis=1)
    residuals = points - means[nearest].astype(np.float32)
    return points, residuals, _finding_half(record, assessment)


def summariser_of(record: Record, assessment: Assessment, known: Geometry | None = None) -> RegionSummariser:
    """``known`` is the rows' `geometry`, where the caller has kept it."""
    factors, (points, residuals, finding) = (
        calibrated_factors(record, assessment),
        known or geometry(record, assessment),
    )
    failure = np.where(finding, np.where(assessment.labelled, assessment.failed, 1 - assessment.scores), np.nan)
    features = RowFeatures(
        points,
        residuals,
        np.asarray(factors.novelty),
        factors.classes,
        assessment.split.predictions,
        failure,
        finding,
    )

    def each_layer(method: str) -> dict[str, Assessment]:
        run_rows = RunRows(record, assessment, "test")
        return {
            name: run_rows.under(replace(assessment.settings, method=method, layer=name)).assessment
            for name in record.layers
        }

    novelty = {name: np.asarray(at.factors.novelty) for name, at in each_layer(DEFAULT_METHOD).items()}
    by_layer = each_layer(PAPER.name if PAPER.name in record.methods else DEFAULT_METHOD)
    scores = {name: at.scores for name, at in by_layer.items()}
    return RegionSummariser(assessment, features, novelty, scores, _independent(record, assessment))


def _finding_half(record: Record, assessment: Assessment) -> np.ndarray:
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


def region_summaries(summariser: RegionSummariser) -> list[RegionSummary]:
    """The confirmed regions and then the others, each from the most failures to the fewest."""
    # The search is many small steps, and idle threads would spin against the browser on a small machine.
    with threadpool_limits(1):
        found = find_regions(summariser.features)
    cards = [summariser.summary(region.key, region.members, ~summariser.features.finding) for region in found]
    cards = [
        replace(card, confirmed=card.p_value is not None and card.p_value <= FALSE_ALARMS / len(found))
        for card in cards
    ]
    return sorted(
        (card for card in cards if card.cause != FINE or card.confirmed),
        key=lambda card: (not card.confirmed, -card.failures),
    )


def annotation(record: Record, card: RegionSummary) -> tuple[str, str]:
    """The region's name, which a user may have changed, and their note on it."""
    added = record.notes.read().get("regions", {}).get(card.key, {})
    return str(added.get("name") or card.title), str(added.get("note") or "")


def region_table(record: Record, cards: list[RegionSummary]) -> pd.DataFrame:
    rows = []
    for card in cards:
        name, note = annotation(record, card)
        truth, answer, _ = card.confusion or ("", "", 0)
        rows.append(
            {"region": name, "rows": len(card.rows), "failures": card.failures, "expected": card.expected}
            | {
                "observed": card.observed.value,
                "low": card.observed.low,
                "high": card.observed.high,
                "measured_on": card.observed.rows,
            }
            | {
                "confirmed": card.confirmed,
                "cause": card.cause,
                "remedy": CAUSES[card.cause][1],
                "start_layer": card.start_layer or "",
            }
            | {
                "usually_is": truth,
                "usually_taken_for": answer,
                "rule": str(card.rule or ""),
                "words": " ".join(card.words),
                "note": note,
            }
        )
    return pd.DataFrame(rows)


def labelling_list(summariser: RegionSummariser, count: int) -> np.ndarray:
    """Positions among the rows without a label or, if all have one, among all rows. No label is read."""
    assessment = summariser.assessment
    rows = np.arange(len(assessment)) if assessment.labelled.all() else np.flatnonzero(~assessment.labelled)
    return rows[worth_labelling(summariser.features.points[rows], assessment.scores[rows], count)]


def suspects(record: Record, assessment: Assessment) -> tuple[np.ndarray, pd.DataFrame]:
    """Positions of the rows whose label is probably wrong, and their table with the suggested label."""
    rows, suggested = suspect_labels(calibrated_factors(record, assessment), assessment.split.labels)
    return rows, score_table(assessment.take(rows), labels=True).assign(
        suggested_label=np.array(record.classes)[suggested]
    )


def _independent(record: Record, assessment: Assessment) -> np.ndarray:
    """Marks one row of each unit."""
    whole = len(record.test) <= WHOLE_UP_TO
    numbers = units_of(record, record.test)[assessment.rows] if whole else units_of(record, assessment.split)
    return np.isin(np.arange(len(assessment)), one_from_each(numbers, assessment.split))

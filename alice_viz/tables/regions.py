"""A run's failure regions, and the lists of what to do next."""

from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from alice_viz.competence.factors import Factors
from alice_viz.competence.settings import view_names
from alice_viz.evaluation.assessment import Assessment
from alice_viz.regions.cards import CAUSES, FINE, Card, Survey
from alice_viz.regions.finding import MOST_FINDING_ROWS, Terrain, find_regions
from alice_viz.regions.next_steps import suspect_labels, worth_labelling
from alice_viz.runs.record import Record
from alice_viz.sources.holdout import assign, equal_rows, input_keys, row_keys
from alice_viz.tables.estimators import Evidence
from alice_viz.tables.rows import score_table
from alice_viz.tables.sampling import WHOLE_UP_TO
from alice_viz.tables.single import space_points

FALSE_ALARMS = 0.05
"""The chance that any region is confirmed where failures fall at random."""

Geometry = tuple[np.ndarray, np.ndarray, np.ndarray]
"""What no error function changes: the rows' points, their residuals, and which of them find regions."""


def calibrated_factors(record: Record, view: Assessment) -> Factors:
    """Regions are told by the calibrated factors under either method, as only those are probabilities."""
    return Evidence(record, view, "test").under(replace(view.settings, method="calibrated")).view.factors


def geometry(record: Record, view: Assessment) -> Geometry:
    """``view`` is test rows. The halves are drawn among all of them, with copies together, so no filter moves a row."""
    assert record.results.scorer.calibrated is not None
    layer = view.settings.layer
    space = record.results.scorer.calibrated.witnesses.spaces[view_names(record.layers, "calibrated").index(layer)]
    points = space_points(record, view.split, layer)
    residuals = points - space.gaussians.means[space.squared_distances(points).argmin(axis=1)].astype(np.float32)
    return points, residuals, _finding_half(record, view)


def survey(record: Record, view: Assessment, known: Geometry | None = None) -> Survey:
    """``known`` is the rows' `geometry`, where the caller has kept it."""
    factors, (points, residuals, finding) = calibrated_factors(record, view), known or geometry(record, view)
    trouble = np.where(finding, np.where(view.labelled, view.failed, 1 - view.scores), np.nan)
    terrain = Terrain(
        points,
        residuals,
        np.asarray(factors.novelty),
        factors.classes,
        view.split.predictions,
        trouble,
        finding,
    )

    def each_layer(method: str) -> dict[str, Assessment]:
        evidence = Evidence(record, view, "test")
        return {name: evidence.under(replace(view.settings, method=method, layer=name)).view for name in record.layers}

    novelty = {name: np.asarray(at.factors.novelty) for name, at in each_layer("calibrated").items()}
    return Survey(view, terrain, novelty, {name: at.scores for name, at in each_layer("paper").items()})


def _finding_half(record: Record, view: Assessment) -> np.ndarray:
    if len(record.test) <= WHOLE_UP_TO:
        groups = np.unique(equal_rows(record.test), return_inverse=True)[1]
        return (assign(np.zeros(len(groups), dtype=int), groups, (0.5, 0.5), seed=0) == 0)[view.rows]
    # In a large run each row's own digest decides, which spares reading all the others.
    keys = input_keys(view.split)
    return (row_keys(view.rows) if keys is None else keys) % 1000 < 1000 * min(0.5, MOST_FINDING_ROWS / len(view))


def region_cards(surveyed: Survey) -> list[Card]:
    """The confirmed regions and then the others, each from the most failures to the fewest."""
    # The search is many small steps, and idle threads would spin against the browser on a small machine.
    with threadpool_limits(1):
        found = find_regions(surveyed.terrain)
    cards = [surveyed.card(region.key, region.members, ~surveyed.terrain.finding) for region in found]
    cards = [
        replace(card, confirmed=card.p_value is not None and card.p_value <= FALSE_ALARMS / len(found))
        for card in cards
    ]
    return sorted(
        (card for card in cards if card.cause != FINE or card.confirmed),
        key=lambda card: (not card.confirmed, -card.failures),
    )


def annotation(record: Record, card: Card) -> tuple[str, str]:
    """The region's name, which a user may have changed, and their note on it."""
    added = record.notes.read().get("regions", {}).get(card.key, {})
    return str(added.get("name") or card.title), str(added.get("note") or "")


def region_table(record: Record, cards: list[Card]) -> pd.DataFrame:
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


def labelling_list(surveyed: Survey, count: int) -> np.ndarray:
    """Positions among the rows without a label or, if all have one, among all rows. No label is read."""
    view = surveyed.view
    rows = np.arange(len(view)) if view.labelled.all() else np.flatnonzero(~view.labelled)
    return rows[worth_labelling(surveyed.terrain.points[rows], view.scores[rows], count)]


def suspects(record: Record, view: Assessment) -> tuple[np.ndarray, pd.DataFrame]:
    """Positions of the rows whose label is probably wrong, and their table with the suggested label."""
    rows, suggested = suspect_labels(calibrated_factors(record, view), view.split.labels)
    return rows, score_table(view.take(rows), labels=True).assign(suggested_label=np.array(record.classes)[suggested])

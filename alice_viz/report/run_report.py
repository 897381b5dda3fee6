"""The report: one HTML file that opens offline, prints well, and asks nothing of any server."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from alice_viz.competence.settings import Settings, shown_epsilon
from alice_viz.data.arrangement import CROSS_FITTED, UNCALIBRATED
from alice_viz.data.groups import PREDICTED
from alice_viz.data.layers import ALL_LAYERS
from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.html import document, table_html
from alice_viz.figures.live import map_data
from alice_viz.figures.map import SCORE, colouring
from alice_viz.figures.region_card import card_html
from alice_viz.figures.regions import outline_regions, regions_sentence
from alice_viz.figures.scores import reliability_figure
from alice_viz.pipeline.caveats import hidden_classes
from alice_viz.pipeline.certificate import measured_certificate
from alice_viz.pipeline.status import Status, certificate_status, certified_settings
from alice_viz.pipeline.timeline import contradicting_batch
from alice_viz.projection.framing import framed
from alice_viz.regions.summaries import RegionSummary
from alice_viz.store.record import Record
from alice_viz.tables.badge import badge_data
from alice_viz.tables.certificates import group_cells, missed_words
from alice_viz.tables.estimators import RunRows
from alice_viz.tables.health import all_checks, status_counts
from alice_viz.tables.regions import annotation, region_summaries, summariser_of
from alice_viz.tables.sampling import sample_note, sampled
from alice_viz.tables.scores import reliability_table, verdict
from alice_viz.tables.stops import epsilon_stops, headline_grid, stop_counts
from alice_viz.text import counted
from alice_viz.version import __version__

TOP_REGIONS = 5
MOST_POINTS = 50_000
MOST_CLASSES_OF_COSTS = 20


def report_html(
    record: Record,
    assessment: Assessment,
    *,
    raw: bool = True,
    rows: str = "",
    filtered: Sequence[str] = (),
    costs: dict[str, float] | None = None,
) -> str:
    """``assessment`` is test rows, ``filtered`` is their filter, and ``rows`` that in words.

    Only ``raw`` lets inputs, ids and columns in.
    """
    settings, known = assessment.settings, RunRows.labelled(record, assessment)
    sample = assessment.take(sampled(len(assessment)))
    every = region_summaries(summariser_of(record, sample))
    cards = [card for card in every if card.confirmed or not assessment.labelled.any()][:TOP_REGIONS]
    checks = all_checks(known.sample())

    def status_under(at: Settings) -> Status:
        found = certificate_status(record, at, assessment.at(delta=at.delta, epsilon=at.epsilon), filtered=filtered)
        return found if raw else _without_groups(record, found)

    named = [(card, *annotation(record, card)) for card in cards]
    return document(
        "run_report",
        _views(record, assessment, known, cards, costs, badge_data(record, settings, status_under)),
        name=record.name,
        about=f"{counted(len(assessment), 'test row')}{rows}, {counted(len(record.classes), 'class')}",
        verdict=verdict(assessment),
        point=_operating_point(record, assessment, status_under, raw=raw),
        map_note=""
        if len(assessment) <= MOST_POINTS
        else f"An even sample of the {len(assessment):,} inputs is drawn.",
        regions_sentence=f"{regions_sentence(every, sample)} {sample_note(len(sample), len(assessment))}".strip(),
        regions=[(name, card_html(card, sample, note, raw=raw)) for card, name, note in named],
        measured_on=counted(len(known.assessment), f"labelled {known.part} row") if len(known.assessment) else None,
        status_counts=status_counts(checks),
        checks=checks,
        provenance=_provenance(record, settings, raw=raw),
    )


def _views(
    record: Record,
    assessment: Assessment,
    known: RunRows,
    cards: list[RegionSummary],
    costs: dict[str, float] | None,
    badge: dict[str, Any],
) -> dict[str, Any]:
    settings = assessment.settings
    stops = [settings.delta], epsilon_stops(record, settings)
    points = framed(record.results.maps["nca"][record.layer_position(settings)])[assessment.rows]
    step = -(-len(assessment) // MOST_POINTS)
    drawn = map_data(
        points[::step],
        assessment.take(assessment.rows.argsort()[::step]),
        lambda at: [colouring(at, SCORE)],
        stops,
        500,
    )
    outline_regions(
        drawn["figure"],
        [
            (card.key, f"{i}. {annotation(record, card)[0]}", points[sampled(len(assessment))[card.rows]])
            for i, card in enumerate(cards, 1)
        ],
    )
    views: dict[str, dict[str, Any]] = {
        "sliders": {
            "view": "sliders",
            "deltas": stops[0],
            "epsilons": stops[1],
            "hints": {"delta": "", "epsilon": ""},
            "plain": True,
            "grouped": settings.groups is not None,
            **badge,
        },
        "verdict": {
            "view": "verdict",
            "grid": headline_grid(stop_counts(assessment, *stops, by_group=True)),
            "costs": costs,
        },
        "map": {"view": "map", **drawn},
    }
    if len(known.assessment):
        views["reliability"] = {
            "view": "chart",
            "figure": reliability_figure(reliability_table(known.assessment), settings.epsilon),
        }
    return {
        name: data | {"delta": settings.delta, "epsilon": settings.epsilon, "offline": True}
        for name, data in views.items()
    }


def _operating_point(
    record: Record, assessment: Assessment, status_under: Callable[[Settings], Status], *, raw: bool
) -> dict[str, Any]:
    point, at = record.notes.operating_point, certified_settings(record, assessment.settings)
    if point is None or at is None:
        return {"promise": None, "reason": certificate_status(record, assessment.settings).reason}
    rows, status = assessment.at(delta=at.delta, epsilon=at.epsilon), status_under(at)
    certificate = measured_certificate(
        record, point, rows, status, hidden_classes(point.promise, [("test rows", rows)])
    )
    header, *lines = group_cells(certificate)
    if not raw and point.promise.by != PREDICTED:
        lines = [[f"group {number}", *line[1:]] for number, line in enumerate(lines, 1)]
    costs = None
    if isinstance(at.error, np.ndarray) and len(record.classes) <= MOST_CLASSES_OF_COSTS:
        cells = [[name, *(f"{cost:g}" for cost in row)] for name, row in zip(record.classes, at.error, strict=True)]
        costs = table_html(["cost if true ↓ and predicted →", *record.classes], cells)
    return {
        "promise": certificate.promise,
        "epsilon": None if at.groups else shown_epsilon(at.epsilon),
        "groups": table_html(header, lines) if lines else None,
        "costs": costs,
        "missed": missed_words(certificate),
        "status": status.state,
        "reason": status.reason.removeprefix(certificate.promise),
        "caveats": [*filter(None, [contradicting_batch(record, at)]), *certificate.caveats],
        "conditions": certificate.conditions,
    }


def _without_groups(record: Record, status: Status) -> Status:
    """A column's values are the user's data."""
    point, reason = record.notes.operating_point, status.reason.partition(" Labels among")[0]
    if point and point.settings.groups and point.promise.by != PREDICTED:
        for number, (name, _) in enumerate(point.settings.groups.epsilons, 1):
            reason = reason.replace(f" in {name!r}", f" in group {number}")
    return replace(status, reason=reason)


def _provenance(record: Record, settings: Settings, *, raw: bool) -> dict[str, str]:
    made = record.provenance
    if settings.error_name == "top-k":
        tolerance = f", k = {settings.k}"
    else:
        tolerance = "" if settings.binary else f", δ = {settings.delta:g}"
    layer = "all layers together" if settings.layer == ALL_LAYERS else f"layer {settings.layer}"
    return {
        "Score": (
            f"ALICE (Rajendran and LeVine 2019), {settings.method} method, recipe "
            f"{made.recipes[settings.method]}, on {layer}"
        ),
        "Error": f"{settings.error_name}{tolerance}",
        "Model": f"{made.model['name']} (digest {made.model['digest'][:12]})" if made.model else "given as arrays",
        "Rows": f"{made.rows['test']:,}, all of them measured"
        if made.design in (CROSS_FITTED, UNCALIBRATED)
        else ", ".join(f"{count:,} {role}" for role, count in made.rows.items()),
        "Regions": "found on one half of the test rows, and measured on the other",
        "Analysed": f"{made.created[:10]}, with "
        + ", ".join(f"{name} {version}" for name, version in made.libraries.items()),
        "Report": f"alice-viz {__version__}" + ("" if raw else "; the inputs are left out"),
    }

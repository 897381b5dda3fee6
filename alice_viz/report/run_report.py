"""The report: one HTML file that opens offline, prints well, and asks nothing of any server."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from alice_viz.competence.regression.errors import error_words
from alice_viz.competence.settings import Settings, shown_epsilon
from alice_viz.data.arrangement import CROSS_FITTED, UNCALIBRATED
from alice_viz.data.groups import PREDICTED
from alice_viz.data.layers import ALL_LAYERS
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.health import FAILED
from alice_viz.figures import regions
from alice_viz.figures.html import document, table_html
from alice_viz.figures.map_labels import region_colour
from alice_viz.figures.map_view import MapView
from alice_viz.figures.predictions import prediction_figure, prediction_stops
from alice_viz.figures.region_card import region_html
from alice_viz.figures.scores import reliability_figure
from alice_viz.pipeline.caveats import hidden_classes
from alice_viz.pipeline.certificate import group_cells, measured_certificate, missed_words
from alice_viz.pipeline.label_check import wrong_label_words
from alice_viz.pipeline.maps import stored_points, with_competence_map
from alice_viz.pipeline.status import Status, certificate_status, certified_settings
from alice_viz.pipeline.timeline import contradicting_batch
from alice_viz.report.story import HEADINGS, TOP_REGIONS
from alice_viz.report.value_story import story_of
from alice_viz.store.record import COMPETENCE, Record
from alice_viz.tables.amounts import typed_as, zero_labels
from alice_viz.tables.badge import badge_data
from alice_viz.tables.estimators import RunRows
from alice_viz.tables.findings import findings_of
from alice_viz.tables.health import all_checks, status_counts
from alice_viz.tables.predictions import prediction_table, size_tile
from alice_viz.tables.regions import RegionList, region_list
from alice_viz.tables.sampling import sample_note
from alice_viz.tables.scores import reliability_table, verdict
from alice_viz.tables.stops import epsilon_stops, headline_grid, stop_counts
from alice_viz.tables.tolerance import at_stop, current_stop, stop_words
from alice_viz.text import counted
from alice_viz.version import __version__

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
    found = region_list(record, assessment, findings_of(record, assessment), raw=raw)
    checks = all_checks(known.sample())

    def status_under(at: Settings) -> Status:
        rows = at_stop(assessment, current_stop(at)).at(epsilon=at.epsilon)
        status = certificate_status(record, at, rows, filtered=filtered)
        return status if raw else _without_groups(record, status)

    story = story_of(found, status_under(settings), sum(check.status == FAILED for check in checks), costs)
    views = _views(found, known, costs, badge_data(record, settings, status_under), raw=raw)
    return document(
        "run_report",
        views,
        name=record.name,
        about=f"{counted(len(assessment), 'test row')}{rows}, {task_words(record)}",
        predictions="predictions" in views,
        is_regression=bool(record.scale),
        headings=HEADINGS,
        story=story,
        verdict=verdict(assessment),
        point=_operating_point(record, assessment, status_under, raw=raw),
        map_note=""
        if len(assessment) <= MOST_POINTS
        else f"An even sample of the {len(assessment):,} inputs is drawn.",
        region_table=found.findings and regions.table_html(found),
        regions=[
            (listed, region_colour(listed), region_html(found, listed, raw=raw, plain=True))
            for listed in found.regions
            if listed in found.findings[:TOP_REGIONS] or (listed.is_finding and listed.note)
        ],
        other_notes=[
            *(listed.note for listed in found.regions if listed.note and not listed.is_finding),
            *found.lost_notes,
        ],
        measured_on=counted(len(known.assessment), f"labelled {known.part} row") if len(known.assessment) else None,
        status_counts=status_counts(checks),
        checks=checks,
        provenance=_provenance(found, raw=raw),
    )


def task_words(record: Record) -> str:
    return "a regression" if record.scale else counted(len(record.classes), "class")


def delta_words(record: Record, settings: Settings) -> str:
    return error_words(settings.error, settings.delta, record.scale, 10) if record.scale else f"{settings.delta:g}"


def _views(
    found: RegionList, known: RunRows, costs: dict[str, float] | None, badge: dict[str, Any], *, raw: bool
) -> dict[str, Any]:
    record, assessment, settings = found.record, found.assessment, found.assessment.settings
    stop = current_stop(settings)
    stops = [stop], epsilon_stops(record, settings)
    step = -(-len(assessment) // MOST_POINTS)
    view = MapView(stored_points(with_competence_map(record), COMPETENCE, 0), found, found.findings)
    drawn = view.of_points(assessment.take(assessment.rows.argsort()[::step]), stops)
    views: dict[str, dict[str, Any]] = {
        "sliders": {
            "view": "sliders",
            "deltas": stops[0],
            "epsilons": stops[1],
            "words": [stop_words(record, settings, stop)],
            "grouped": settings.groups is not None,
            **({"amount": typed_as(record.scale, settings)} if record.scale else {}),
            **badge,
        },
        "verdict": {
            "view": "verdict",
            "grid": headline_grid(stop_counts(assessment, *stops, by_group=True)),
            "costs": costs,
            **({"sizes": size_tile(assessment)} if record.scale else {}),
        },
        "map": {"view": "map", **drawn},
    }
    if len(known.assessment):
        bins = reliability_table(known.assessment, known.own_scores())
        views["reliability"] = {"view": "chart", "figure": reliability_figure(bins, settings.epsilon)}
    if record.scale and raw and assessment.labelled.any():  # it holds the values of the label's column
        table = prediction_table(assessment)
        views["predictions"] = {"view": "chart", "figure": prediction_figure(table, assessment)}
        if not settings.groups:
            views["predictions"]["stops"] = prediction_stops(table, assessment, *stops)
    return {name: data | {"delta": stop, "epsilon": settings.epsilon, "offline": True} for name, data in views.items()}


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


def _wrong_labels(record: Record) -> dict[str, str]:
    tested = [part for part in record.results.suspects or () if part.role == "test"]
    words = wrong_label_words(tested)
    return {"Labels": f"Among the test rows, {words} The report takes every label as it is given."} if words else {}


def _provenance(found: RegionList, *, raw: bool) -> dict[str, str]:
    record, settings = found.record, found.assessment.settings
    sample = sample_note(len(found.sample), len(found.assessment)).replace("Measured", "The search was")
    made = record.provenance
    if settings.error_name == "top-k":
        tolerance = f", k = {settings.k}"
    else:
        tolerance = "" if settings.binary else f", δ = {delta_words(record, settings)}"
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
        **_wrong_labels(record),
        **({"Labels": zeros} if (zeros := zero_labels(found.assessment.split, settings, "test")) else {}),
        "Regions": f"Found on one half of the test rows, confirmed on the other, and counted on both. {sample}".strip(),
        "Analysed": f"{made.created[:10]}, with "
        + ", ".join(f"{name} {version}" for name, version in made.libraries.items()),
        "Report": f"alice-viz {__version__}" + ("" if raw else "; the inputs are left out"),
    }

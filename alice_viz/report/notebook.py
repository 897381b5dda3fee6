"""A run in a notebook: the verdict, a small map and the largest failure regions."""

import numpy as np

from alice_viz.competence.settings import shown_epsilon
from alice_viz.data.arrangement import UNCALIBRATED
from alice_viz.data.split import residuals, scale_of
from alice_viz.display import BAD, GOOD, UNKNOWN, Picture, result_html
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.health import FAILED
from alice_viz.figures.small_map import SIDE, small_map
from alice_viz.pipeline.analysis import WITHOUT_LABELS
from alice_viz.pipeline.label_check import wrong_label_words
from alice_viz.pipeline.maps import stored_points
from alice_viz.pipeline.status import CONTRADICTED, certificate_status
from alice_viz.report.run_report import delta_words, task_words
from alice_viz.report.story import TOP_REGIONS
from alice_viz.store.record import Record
from alice_viz.tables.health import checks_of, status_counts
from alice_viz.tables.regions import failure_words, regions_of, regions_sentence
from alice_viz.tables.scores import verdict
from alice_viz.text import counted, percent


def run_html(record: Record) -> str:
    """Under the saved operating point, or else the default settings."""
    settings = record.settings()
    assessment = record.on_test(settings)
    found, checks = regions_of(record, assessment), checks_of(record, assessment)
    status, top = certificate_status(record, settings, assessment), found.findings[:TOP_REGIONS]
    failed = [f'Health check "{check.name}" failed. {check.detail}' for check in checks if check.status == FAILED]
    epsilon = "by group" if settings.groups else shown_epsilon(settings.epsilon)
    figures = [
        ("Trust threshold (ε)", f"{epsilon}, {'certified' if status.holds else 'not certified'}"),
        ("Trusted", f"{assessment.trusted.sum():,} of {len(assessment):,}"),
    ]
    if assessment.labelled.any():
        figures.append(("Errors if all were trusted", percent(assessment.failed.sum() / assessment.labelled.sum())))
        if record.scale:
            figures += _mean_errors(assessment)
    points = stored_points(record, record.usual_map, record.layer_position(settings))
    wrong = wrong_label_words(record.results.suspects or ())
    key = "Each dot is an input: blue scores high, and orange low."
    tolerance = "" if settings.binary else f" at δ = {delta_words(record, settings)}"
    return result_html(
        f"{record.name}: {counted(len(assessment), 'test row')}, {task_words(record)}, "
        f"{settings.error_name} error{tolerance}",
        verdict(assessment),
        colour=BAD if failed or status.state == CONTRADICTED else GOOD if status.holds else UNKNOWN,
        figures=[*figures, ("Health checks", status_counts(checks))],
        pictures=[Picture(small_map(points, found, top), key, SIDE // 2)],
        tables=[[["Region", "The model"], *([region.heading, failure_words(found.rows_of(region))] for region in top)]],
        notes=[
            regions_sentence(found),
            WITHOUT_LABELS if record.provenance.design == UNCALIBRATED else None,
            status.reason if record.notes.operating_point else None,
            *failed,
            wrong and f"{wrong} suspect_labels() lists them.",
        ],
    )


def _mean_errors(assessment: Assessment) -> list[tuple[str, str]]:
    errors, scale = np.abs(residuals(assessment.split)), scale_of(assessment.split)
    parts = {
        "Mean absolute error (MAE)": assessment.labelled,
        "MAE if trusted": assessment.labelled & assessment.trusted,
    }
    return [(name, scale.words(float(errors[rows].mean()), 3)) for name, rows in parts.items() if rows.any()]

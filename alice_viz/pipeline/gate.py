"""The release gate: a certified threshold, enough coverage, and labels that do not contradict the promise."""

from dataclasses import replace
from typing import Any

from alice_viz.bounds import checked_number
from alice_viz.competence.settings import DEFAULT_CONFIDENCE, Settings
from alice_viz.data.split import Split
from alice_viz.evaluation.promise import Promise, checked_promise
from alice_viz.evaluation.shift import FEWEST_ROWS
from alice_viz.exceptions import InputError
from alice_viz.pipeline.batches import rows_of_saved_point
from alice_viz.pipeline.caveats import hidden_classes
from alice_viz.pipeline.certificate import Certificate, certify_run, measured_certificate
from alice_viz.pipeline.status import CONTRADICTED, UNCHECKED, Status, certificate_status
from alice_viz.pipeline.timeline import contradicting_batch
from alice_viz.store.record import Record
from alice_viz.text import counted, exact_percent


def asked_promise(record: Record, risk: Any, confidence: Any, by: Any, max_missed: Any) -> Promise:
    """With neither a risk nor missed classes, the saved operating point's promise is asked for again."""
    if record.scale and max_missed:
        raise InputError("--max-missed is for classes, and this is a regression. Give --risk, and --by for groups.")
    point = record.notes.operating_point
    if point and risk is None and not max_missed:
        saved = point.promise
        risk, by, max_missed = saved.risk, by or saved.by, dict(saved.max_missed)
    if confidence is None:
        confidence = point.promise.confidence if point else DEFAULT_CONFIDENCE
    return checked_promise(record.classes, risk, confidence, by, max_missed)


def check_run(
    record: Record, settings: Settings, promise: Promise, split: Split | None, min_coverage: float
) -> tuple[Certificate, str]:
    """The certificate as measured on ``split`` or else the test rows, and why the gate is passed or not.

    The saved operating point is the one in use, so it is what is checked where it makes this promise.
    """
    least = checked_number("The least coverage (such as 0.8 for 80%)", min_coverage, 0, 1)
    point, doubts = record.notes.operating_point, []
    in_use = point and replace(settings, epsilon=point.settings.epsilon, groups=point.settings.groups)
    if not (point and in_use and point.promise == promise and certificate_status(record, in_use).holds):
        made = certify_run(record, settings, promise, rows_of_saved_point(record))
        if made.point is None:
            return replace(made.certificate, passed=False), "no threshold is certified"
        if point:
            doubts.append("The saved operating point has another promise or other settings, so it was not checked.")
        point = made.point
    rows = record.on_test(point.settings) if split is None else record.on(split, point.settings)
    if split is not None and not rows.labelled.any():
        raise InputError(
            f"{split.source} has no labels to check the promise against. Add them, give them with --labels, "
            "or use `monitor --fail-on-shift`."
        )
    status = certificate_status(record, point.settings, rows, point=point)
    caveats = hidden_classes(promise, [("test rows" if split is None else "checked rows", rows)])
    certificate = measured_certificate(record, point, rows, status, caveats)
    judged = int((rows.trusted & rows.labelled).sum())
    if not rows.labelled.any():
        doubts.append("The test rows have no labels, so only the coverage was checked.")
    elif judged < rows.trusted.sum():
        doubts.append(f"The observed risk rests on the {counted(judged, 'trusted row')} with a label.")
    doubts += filter(None, [contradicting_batch(record, point.settings) if split is None else None])
    certificate = replace(certificate, warnings=(*certificate.warnings, *doubts))
    asked = f"the gate asks for a coverage of {exact_percent(least)}"
    if status.state == CONTRADICTED:
        return replace(certificate, passed=False), "the labels contradict the promise"
    if split is not None and judged < FEWEST_ROWS:
        why = (
            f"the promise could not be checked on {counted(judged, 'labelled, trusted row')}, as it takes {FEWEST_ROWS}"
        )
        status = Status(UNCHECKED, "Give more labelled rows.") if status.holds else status
        return replace(certificate, passed=False, status=status.state, status_reason=status.reason), why
    passed = rows.coverage.value >= least
    why = asked if least else "a threshold is certified, and none of these labels contradicts it"
    return replace(certificate, passed=passed), why

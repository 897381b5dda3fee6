"""Certifying a threshold for a run, and what the certificate then says."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from alice_viz.competence.settings import Settings, shown_epsilon
from alice_viz.data.arrangement import UNCALIBRATED
from alice_viz.data.split import Split
from alice_viz.display import BAD, GOOD, UNKNOWN, result_html
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.estimate import Estimate, share
from alice_viz.evaluation.health import FAILED
from alice_viz.evaluation.promise import Promise
from alice_viz.pipeline.batches import Reference, scored, validation_reference
from alice_viz.pipeline.caveats import CONDITIONS, conditions, general_conditions, hidden_classes, worded
from alice_viz.pipeline.certifying_rows import new_rows, validation_rows
from alice_viz.pipeline.seen_rows import too_good
from alice_viz.pipeline.status import CONTRADICTED, HOLDS, VOID, Status, certificate_status
from alice_viz.pipeline.thresholds import MOST_GROUPS, Thresholds, find_thresholds
from alice_viz.store.batches import CERTIFYING, batch_key, remove_batch, save_batch
from alice_viz.store.operating_point import OperatingPoint
from alice_viz.store.record import Record
from alice_viz.text import counted, percent


@dataclass(frozen=True)
class Certificate:
    """The answer to "at most this risk, with this confidence". `Run.threshold` makes one.

    Attributes
    ----------
    epsilon : float or None
        The certified threshold, if there is one. With ``by`` there is one for each of the ``groups`` instead.
    target_risk, confidence : float
        What was asked for. The risk is None where only ``max_missed`` was.
    coverage, observed_risk : float or None
        The trusted share of the test rows, and the failing share of those. None where they are not defined.
    certifying_rows, test_rows : int
        How many independent rows tested the threshold, and how many test rows there are.
    reason : str or None
        Why no threshold is certified. None exactly when one is.
    more_rows : int or None
        Roughly how many more labelled validation rows would certify one, where more would help.
    warnings : tuple of str
        The failed health checks that put the certificate in doubt.
    settings : dict
        The settings that it holds for.
    conditions : str
        When it holds, in words.
    promise : str
        What was asked for, in words.
    by : str or None
        "predicted" or a column, if each of its groups has a threshold.
    groups : tuple of dict
        Each ``group`` with its ``epsilon``, ``coverage`` and ``observed_risk``. One without an ε is not trusted.
    max_missed, observed_missed : dict of str to float
        The share of a class's true rows that may be trusted and wrong, and the share that is among the test rows.
    caveats : tuple of str
        The classes that do far worse than the promised average.
    status, status_reason : str
        Whether it applies to the test rows ("holds", "does not apply", "contradicted" or "could not check"), and why.
    passed : bool or None
        From `Run.check`, whether the gate is passed. The rows that it was given then stand for the test rows.

    Examples
    --------
    >>> import alice_viz
    >>> from sklearn.datasets import load_wine
    >>> wine = load_wine(as_frame=True).frame
    >>> run = alice_viz.analyze(wine, target="target", model="fit:logistic")
    >>> certificate = run.threshold(0.3)
    >>> certificate.observed_risk < certificate.target_risk
    True
    """

    epsilon: float | None
    target_risk: float | None
    confidence: float
    coverage: float | None
    observed_risk: float | None
    certifying_rows: int
    test_rows: int
    reason: str | None
    more_rows: int | None
    warnings: tuple[str, ...]
    settings: dict[str, Any]
    conditions: str = CONDITIONS
    promise: str = ""
    by: str | None = None
    groups: tuple[dict[str, Any], ...] = ()
    max_missed: dict[str, float] = field(default_factory=dict)
    observed_missed: dict[str, float] = field(default_factory=dict)
    caveats: tuple[str, ...] = ()
    status: str = VOID
    status_reason: str = ""
    passed: bool | None = None

    def _repr_html_(self) -> str:
        about = "Certificate" if self.passed is None else "Release check"
        outcome = {None: "", True: "Passed. ", False: "Failed. "}[self.passed]
        if self.reason or self.coverage is None:
            sentence = f"{outcome}No threshold can be certified."
            return result_html(about, sentence, colour=BAD, notes=[self.reason, *self.warnings])
        failed, rows = self.passed is False or self.status == CONTRADICTED, counted(self.test_rows, "row")
        figures = [] if self.epsilon is None else [("Trust threshold (ε)", shown_epsilon(self.epsilon))]
        figures.append((f"Trusted, of {rows}", percent(self.coverage)))
        if self.observed_risk is not None:
            figures.append(("Errors among the trusted", percent(self.observed_risk)))
        remark = self.status_reason.removeprefix(self.promise).strip()
        if self.status != HOLDS:
            sentence = f"The certificate's status on these rows: {self.status}."
            remark = f"{remark} The promise: {self.promise}"
        elif self.passed is False:
            sentence, remark = "Fewer rows are trusted than min_coverage asks.", self.status_reason
        else:
            sentence = self.promise
        return result_html(
            about,
            outcome + sentence,
            colour=BAD if failed else GOOD if self.status == HOLDS and not self.warnings else UNKNOWN,
            figures=figures,
            tables=[group_cells(self)],
            notes=[remark, missed_words(self), *self.warnings, *self.caveats, self.conditions],
        )


@dataclass(frozen=True, eq=False)
class Certification:
    """A certificate with what it takes to save it. ``rows`` are those that were labelled anew."""

    certificate: Certificate
    point: OperatingPoint | None
    rows: Split | None = None


def certify_run(record: Record, settings: Settings, promise: Promise, labelled: Split | None = None) -> Certification:
    """The validation rows test the thresholds, or newly ``labelled`` ones do. The test rows are only measured."""
    settings, made, promise = replace(settings, groups=None), record.provenance, worded(record, settings, promise)
    rows = validation_rows(record, settings) if labelled is None else new_rows(record, settings, labelled)
    found = _refusal(record) if labelled is None else None
    found = found or _nothing_fails(settings) or find_thresholds(rows, promise)
    if found.settings is None:
        certificate = _certificate(record, settings, promise, rows.count, is_new=labelled is not None)
        reason = str(found.reason)
        return Certification(replace(certificate, reason=reason, more_rows=found.more_rows, status_reason=reason), None)
    kept = None if labelled is None else rows.assessment.split
    key = None if kept is None else batch_key(CERTIFYING, kept)
    point = OperatingPoint(found.settings, promise, made.fingerprint, rows.count, rows.unit, key)
    test = record.on_test(point.settings)
    own = rows.assessment.at(epsilon=point.settings.epsilon, groups=point.settings.groups)
    against = validation_reference(record) if kept is None else Reference(key, scored(record, kept))
    status = certificate_status(record, point.settings, test, point=point, against=against)
    measured = [("test rows", test), ("certifying rows", own)] if kept is None else [("newly labelled rows", own)]
    certificate = measured_certificate(record, point, test, status, hidden_classes(promise, measured))
    if kept is not None:
        failing = "" if own.risk.reason else f", and {percent(own.risk.value)} of those fail"
        words = (
            f"Of the {len(own):,} newly labelled rows, {percent(own.coverage.value)} are trusted{failing}. "
            "The test rows are older, and may differ."
        )
        doubts = (*certificate.warnings, *filter(None, [too_good(record, kept)]))
        certificate = replace(certificate, caveats=(words, *certificate.caveats), warnings=doubts)
    return Certification(certificate, point, kept)


def measured_certificate(
    record: Record, point: OperatingPoint, rows: Assessment, status: Status, caveats: Sequence[str]
) -> Certificate:
    """An operating point, with what it does on some rows."""
    settings, promise = point.settings, worded(record, point.settings, point.promise)
    tested = point.rows or int(record.results.certifying.sum())
    certificate = _certificate(record, settings, promise, tested, is_new=bool(point.batch))
    epsilon, missed = None if settings.groups else settings.epsilon, rows.trusted & rows.failed
    members = {name: rows.split.labels == record.classes.index(name) for name, _ in promise.max_missed}
    return replace(
        certificate,
        epsilon=epsilon,
        coverage=_number(rows.coverage),
        observed_risk=_number(rows.risk),
        test_rows=len(rows),
        settings=certificate.settings | {"epsilon": epsilon},
        conditions=conditions(record, point),
        groups=_groups(rows),
        observed_missed={name: float(missed[own].mean()) for name, own in members.items() if own.any()},
        caveats=tuple(caveats),
        status=status.state,
        status_reason=status.reason,
    )


def save_certification(record: Record, certification: Certification) -> None:
    """Make it the run's operating point. Newly labelled rows are kept, as later batches are set against them."""
    point = certification.point
    assert point is not None
    with record.notes.changing():
        earlier = record.notes.operating_point
        if certification.rows is not None:
            save_batch(record, CERTIFYING, certification.rows, CERTIFYING)
        record.notes.save_operating_point(point)
        if earlier and earlier.batch and earlier.batch != point.batch:
            remove_batch(record, earlier.batch, CERTIFYING)


def _certificate(record: Record, settings: Settings, promise: Promise, tested: int, *, is_new: bool) -> Certificate:
    """What was asked for, with nothing certified."""
    in_doubt = record.provenance.unseen and not is_new
    doubts = [check for check in record.stored_checks[1:] if check.status == FAILED and in_doubt]
    return Certificate(
        epsilon=None,
        target_risk=promise.risk,
        confidence=promise.confidence,
        coverage=None,
        observed_risk=None,
        certifying_rows=tested,
        test_rows=len(record.test),
        reason=None,
        more_rows=None,
        warnings=tuple(f"A health check failed. {check.detail}" for check in doubts),
        settings=settings.as_json() | {"epsilon": None, "confidence": promise.confidence},
        conditions=general_conditions(record),
        promise=promise.words,
        by=promise.by,
        max_missed=dict(promise.max_missed),
    )


def _refusal(record: Record) -> Thresholds | None:
    if record.provenance.design == UNCALIBRATED:
        return Thresholds(
            None, "The run has no labels. Label some rows that the model has not seen, and give them with --validation."
        )
    if not record.provenance.unseen:
        return Thresholds(
            None,
            "The validation rows were held out from the training file, so the model may have seen them. "
            "Analyse again with --validation, or with --unseen if it has not.",
        )
    return None


def _nothing_fails(settings: Settings) -> Thresholds | None:
    if not isinstance(settings.error, np.ndarray) or settings.error.max() >= settings.delta:
        return None
    return Thresholds(
        None,
        f"No cost reaches δ = {settings.delta:g}, so no answer would count as an error. The greatest is "
        f"{settings.error.max():g}: set δ (--delta) to the least cost that you cannot accept.",
    )


def _groups(rows: Assessment) -> tuple[dict[str, Any], ...]:
    if (groups := rows.settings.groups) is None:
        return ()
    names, codes = groups.members(rows.split)
    epsilons = dict(groups.epsilons)
    unlisted = [names[code] for code in np.unique(codes) if names[code] not in epsilons]
    found = []
    for name in [*epsilons, *unlisted[:MOST_GROUPS]]:
        own = codes == (names.index(name) if name in names else -1)
        coverage, risk = share(rows.trusted[own]), share(rows.failed[own & rows.trusted & rows.labelled])
        found.append(
            {
                "group": name,
                "epsilon": epsilons.get(name),
                "coverage": _number(coverage),
                "observed_risk": _number(risk),
            }
        )
    return tuple(found)


def _number(estimate: Estimate) -> float | None:
    return None if estimate.reason else estimate.value


def group_cells(certificate: Certificate) -> list[list[str]]:
    """The header, and a line for each group."""

    def shown(share: float | None) -> str:
        return "no rows" if share is None else percent(share)

    lines = [
        [group["group"], "not certified, so not trusted", "", ""]
        if group["epsilon"] is None
        else [group["group"], shown_epsilon(group["epsilon"]), shown(group["coverage"]), shown(group["observed_risk"])]
        for group in certificate.groups
    ]
    return [[str(certificate.by), "epsilon", "trusted", "of those, failed"], *lines]


def missed_words(certificate: Certificate) -> str:
    return " ".join(
        f"{percent(share)} of the true {name!r} are trusted and wrong."
        for name, share in certificate.observed_missed.items()
    )

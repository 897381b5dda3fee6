"""Certifying a threshold for a run, and whether the settings in use are the certified ones."""

from dataclasses import dataclass, replace
from typing import Any

from alice_viz.bounds import checked_number
from alice_viz.competence.settings import Settings
from alice_viz.data.arrangement import TRAINED
from alice_viz.evaluation.estimate import Estimate
from alice_viz.evaluation.health import FAILED
from alice_viz.evaluation.risk import Outcomes, certify, fewest_rows, rows_needed
from alice_viz.exceptions import InputError
from alice_viz.store.notes import OperatingPoint
from alice_viz.store.record import Record
from alice_viz.text import exact_percent

CONDITIONS = (
    "The guarantee holds for inputs drawn like the validation rows, on average over classes and not for each, "
    "and only for this method, layer, error function and tolerance. Trying several settings and keeping the best "
    "one voids it, unless the confidence is raised to match."
)


@dataclass(frozen=True)
class Certificate:
    """The answer to "at most this risk, with this confidence". `Run.threshold` makes one.

    Attributes
    ----------
    epsilon : float or None
        The certified threshold, if there is one.
    target_risk, confidence : float
        What was asked for.
    coverage, observed_risk : float or None
        The trusted share of the test rows, and the failing share of those. None where they are not defined.
    certifying_rows, test_rows : int
        How many validation rows tested the threshold, and how many test rows there are.
    reason : str or None
        Why no threshold is certified.
    more_rows : int or None
        Roughly how many more labelled validation rows would certify one, where more would help.
    warnings : tuple of str
        The failed health checks that put the certificate in doubt.
    settings : dict
        The settings that it holds for.
    conditions : str
        When it holds, in words.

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
    target_risk: float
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


def certify_run(record: Record, settings: Settings, risk: float, confidence: float) -> Certificate:
    """The tuning rows order the candidates, the certifying rows test them, and the test rows are only measured."""
    risk = checked_number("The risk (such as 0.02 for 2%)", risk, 0, 1, ends=False)
    confidence = checked_number("The confidence (such as 0.9 for 90%)", confidence, 0, 1, ends=False)
    validation = record.on_validation(settings)
    known, mask = validation.outcomes, record.results.certifying[validation.labelled]
    tuning, certifying = (Outcomes(known.scores[rows], known.competent[rows]) for rows in (~mask, mask))
    epsilon = certify(tuning, certifying, risk, confidence) if record.provenance.unseen else None
    coverage = observed = reason = more = None
    if epsilon is not None:
        settings = replace(settings, epsilon=epsilon)
        test = record.on_test(settings)
        coverage, observed = _number(test.coverage), _number(test.risk)
    elif not len(known.scores):
        reason = "The run has no labels. Label some rows that the model has not seen, and give them with --validation."
    elif record.provenance.unseen:
        in_thirds = record.provenance.design != TRAINED and bool(record.test.layers)
        reason, more = _why_not(known, len(certifying.scores), 3 if in_thirds else 2, risk, confidence)
    else:
        reason = (
            "The validation rows were held out from the training file, so the model may have seen them. "
            "Analyse again with --validation, or with --unseen if it has not."
        )
    doubts = [check for check in record.stored_checks[1:] if check.status == FAILED and record.provenance.unseen]
    return Certificate(
        epsilon=epsilon,
        target_risk=risk,
        confidence=confidence,
        coverage=coverage,
        observed_risk=observed,
        certifying_rows=len(certifying.scores),
        test_rows=len(record.test),
        reason=reason,
        more_rows=more,
        warnings=tuple(f"A health check failed. {check.detail}" for check in doubts),
        settings=settings.as_json() | {"epsilon": epsilon, "confidence": confidence},
    )


def _number(estimate: Estimate) -> float | None:
    return None if estimate.reason else estimate.value


def _why_not(known: Outcomes, certifying: int, parts: int, risk: float, confidence: float) -> tuple[str, int | None]:
    needed, fewest = rows_needed(known, risk, confidence), fewest_rows(risk, confidence)
    if needed is None:
        return (
            f"Even the best-scored validation rows fail more often than {exact_percent(risk)}, so more labelled rows "
            "are unlikely to help. Allow a higher risk or a wider tolerance, or improve the model."
        ), None
    more = int(float(f"{parts * max(needed - certifying, certifying // 2, 5):.2g}"))
    share = "half" if parts == 2 else "a third"
    return (
        f"The {certifying:,} certifying rows, {share} of the validation rows, are too few to show a risk under "
        f"{exact_percent(risk)} with {exact_percent(confidence)} confidence. That takes {fewest:,} trusted rows if "
        "none fails, and more for each one that does. "
        f"About {more:,} more labelled validation rows should do, or allow a higher risk."
    ), more


def save_certificate(record: Record, settings: Settings, certificate: Certificate) -> None:
    """Make a certified threshold the run's operating point."""
    if not isinstance(settings.error, str):
        raise InputError("An operating point is stored as text, so it needs one of the named error functions.")
    assert certificate.epsilon is not None
    settings = replace(settings, epsilon=certificate.epsilon)
    point = OperatingPoint(settings, certificate.target_risk, certificate.confidence, record.provenance.fingerprint)
    record.notes.save_operating_point(point)


def certificate_status(record: Record, settings: Settings) -> tuple[bool, str]:
    """Whether these settings are certified, and the promise or the reason why there is none."""
    point = record.notes.operating_point
    if point is None:
        return False, "No operating point is saved."
    if point.analysis != record.provenance.fingerprint:
        return False, "The run was analysed again after its operating point was saved. Certify it again."
    if point.settings.scoring() != settings.scoring() or point.settings.epsilon != settings.epsilon:
        return False, "The settings differ from the saved operating point."
    return True, promise(point.risk, point.confidence)


def certified_position(record: Record, settings: Settings) -> dict[str, Any] | None:
    """Where the two sliders would have to be for the other settings to be certified, if anywhere."""
    point = record.notes.operating_point
    if point is None:
        return None
    moved = replace(
        settings,
        epsilon=point.settings.epsilon,
        delta=settings.delta if settings.binary else point.settings.delta,
    )
    certified, promised = certificate_status(record, moved)
    return {"delta": moved.delta, "epsilon": moved.epsilon, "promise": promised} if certified else None


def promise(risk: float, confidence: float) -> str:
    return f"At most {exact_percent(risk)} errors among trusted inputs, with {exact_percent(confidence)} confidence."

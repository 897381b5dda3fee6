"""What a batch says of the model: the expected and the observed competent share, and what has moved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from alice_viz.competence.errors import is_named
from alice_viz.competence.methods import DEFAULT_METHOD, layer_choices
from alice_viz.competence.settings import Settings
from alice_viz.data.tasks import CLASSIFICATION
from alice_viz.data.units import one_from_each
from alice_viz.display import BAD, GOOD, UNKNOWN, result_html
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.estimate import Estimate, share
from alice_viz.evaluation.expected import expected_competence, usual_competence
from alice_viz.evaluation.shift import FEWEST_ROWS
from alice_viz.pipeline.batches import Batch, reference
from alice_viz.pipeline.certifying_rows import units_of
from alice_viz.pipeline.status import CONTRADICTED, VOID, Status, certificate_status
from alice_viz.store.record import Record
from alice_viz.text import counted, listed, percent

_DROP_LEVEL, _NOTABLE_DROP, _DEEP_DROP = 0.005, 0.02, 0.1
_MOSTLY_LABELLED = 0.9


@dataclass(frozen=True)
class BatchSummary:
    """What can be said of a batch, with or without labels. `Run.monitor` makes one.

    Attributes
    ----------
    name : str
        The batch's name.
    rows : int
        Its size.
    estimated_competence, low, high : float
        The expected share of competent predictions, and its range. No label is read for it.
    unfamiliar_share : float
        The least share of the batch that is not drawn like the validation rows.
    trusted_share : float
        The share with a score above ε.
    moved_layer : str or None
        The first layer that shows the shift.
    moved_classes : tuple of str
        The classes, or a regression's ranges, whose share of the predictions has changed.
    shifted : bool
        Whether the batch differs enough from the validation rows to void a certificate, or has dropped.
    warning : str or None
        That in words, or why it could not be checked.
    settings : dict
        The settings that it was scored with.
    moved_columns, column_changes : tuple of str
        The columns that have moved, are empty or are constant, and how, as in "age: median 38 → 456".
    labelled_rows : int
        How many of the rows have a label.
    observed_competence, observed_low, observed_high : float or None
        The competent share of those, and its 95% interval.
    observed_risk : float or None
        The failing share of those that are trusted.
    checked : bool
        False where no shift was found, but the rows were too few to tell.
    status, status_reason : str
        Whether the saved certificate "holds" for it, "does not apply", is "contradicted" or "could not check", and why.
    dropped : bool
        Whether the competent share probably fell: by the estimate or, where there are enough, by the labels.
        Inputs can move without it.
    task : str
        "classification" or "regression".

    Examples
    --------
    >>> import alice_viz
    >>> from sklearn.datasets import load_wine
    >>> wine = load_wine(as_frame=True).frame
    >>> run = alice_viz.analyze(wine, target="target", model="fit:logistic")
    >>> batch = run.monitor()
    >>> batch.low <= batch.estimated_competence <= batch.high
    True
    """

    name: str
    rows: int
    estimated_competence: float
    low: float
    high: float
    unfamiliar_share: float
    trusted_share: float
    moved_layer: str | None
    moved_classes: tuple[str, ...]
    shifted: bool
    warning: str | None
    settings: dict[str, Any]
    moved_columns: tuple[str, ...] = ()
    column_changes: tuple[str, ...] = ()
    labelled_rows: int = 0
    observed_competence: float | None = None
    observed_low: float | None = None
    observed_high: float | None = None
    observed_risk: float | None = None
    checked: bool = True
    status: str = VOID
    status_reason: str = ""
    dropped: bool = False
    task: str = CLASSIFICATION

    def _repr_html_(self) -> str:
        is_bad = self.dropped or self.status == CONTRADICTED
        return result_html(
            f"{self.name}: {counted(self.rows, 'row')}",
            f"Expect the model to be competent on {percent(self.estimated_competence)} of these inputs "
            f"({percent(self.low)} to {percent(self.high)}).",
            colour=BAD if is_bad else UNKNOWN if self.shifted or not self.checked else GOOD,
            figures=[
                ("Shift", "found" if self.shifted else "none shows" if self.checked else "could not check"),
                ("Unfamiliar share", percent(self.unfamiliar_share)),
                ("Trusted", percent(self.trusted_share)),
                ("Certificate", self.status),
            ],
            tables=[[["Columns that moved"], *([change] for change in self.column_changes)]],
            notes=[
                self.warning or self.status_reason,
                observed_words(self),
                self.moved_layer and f"The shift shows from layer {self.moved_layer} on.",
                moved_words(self),
            ],
        )


def summarise(record: Record, batch: Batch, settings: Settings, filtered: Sequence[str] = ()) -> BatchSummary:
    """Quick: a new δ or error function only recombines what the batch holds."""
    rows, usual, shift = (
        batch.rows.assessment(record, settings),
        reference(record).rows.assessment(record, settings),
        batch.shift,
    )
    expected, observed = _expected(record, batch, usual, rows), share(rows.competent[rows.labelled])
    status = certificate_status(record, settings, rows, shift=shift, filtered=filtered)
    drop, no_drop = _drop(record, usual, rows, expected)
    cause = shift.cause("these inputs")
    if status.state == CONTRADICTED:
        warning: str | None = status.reason
    elif drop or cause:
        warning = f"{drop or f'The inputs moved, {no_drop}'}. {_advice(cause, status, rows)}"
    else:
        warning = shift.doubt and f"Could not check. {shift.doubt}. Give a larger batch."
    value, low, high = (None if observed.reason else number for number in (observed.value, observed.low, observed.high))
    shifted = bool(cause or drop) or status.state == CONTRADICTED
    return BatchSummary(
        name=batch.name,
        rows=len(rows),
        estimated_competence=expected.value,
        low=expected.low,
        high=expected.high,
        unfamiliar_share=shift.unfamiliar.share,
        trusted_share=rows.coverage.value,
        moved_layer=shift.moved_layer,
        moved_classes=tuple(record.classes[column] for column in shift.classes_moved),
        shifted=shifted,
        warning=warning,
        settings=settings.as_json(),
        moved_columns=tuple(column.name for column in shift.columns),
        column_changes=tuple(f"{column.name}: {column.change}" for column in shift.columns),
        labelled_rows=observed.rows,
        observed_competence=value,
        observed_low=low,
        observed_high=high,
        observed_risk=None if rows.risk.reason else rows.risk.value,
        checked=shifted or not shift.doubt,
        status=status.state,
        status_reason=status.reason,
        dropped=bool(drop),
        task=record.task,
    )


def _expected(record: Record, batch: Batch, usual: Assessment, rows: Assessment) -> Estimate:
    """The competent share is the model's and not a score's, so the best score estimates it under any settings."""
    best = replace(rows.settings, method=DEFAULT_METHOD, layer=layer_choices(record.layers, DEFAULT_METHOD)[-1])
    if (best.method, best.layer) != (rows.settings.method, rows.settings.layer):
        usual, rows = (part.assessment(record, best) for part in (reference(record).rows, batch.rows))
    return expected_competence(usual, rows, batch.shift.unfamiliar)


def _advice(cause: str | None, status: Status, rows: Assessment) -> str:
    if status.holds and rows.labelled.any():
        return (
            f"{cause + '. ' if cause else ''}The labels do not contradict the certificate, but check it as more come."
        )
    remedy = "Certify again on these rows." if rows.labelled.all() else "Label some of them and certify again."
    return f"{cause}, so a certificate no longer applies. {remedy}" if cause else remedy


def _drop(record: Record, usual: Assessment, rows: Assessment, expected: Estimate) -> tuple[str | None, str]:
    """That the competent share fell, if it probably did, and otherwise what can be said of it."""
    before = usual_competence(usual)
    if rows.labelled.any() and usual.labelled.any():
        if found := _observed_drop(record, usual, rows):
            return found, ""
        as_before = rows.competent[rows.labelled].mean() > before - _NOTABLE_DROP
        if rows.labelled.mean() >= (0.5 if as_before else _MOSTLY_LABELLED):
            return None, "but their labels show no drop"
    depth = before - expected.value
    if (expected.high < before and depth >= _NOTABLE_DROP) or (depth >= _DEEP_DROP and len(rows) >= FEWEST_ROWS):
        what = "Accuracy" if is_named(usual.settings.error, "zero-one") else "The competent share"
        return f"{what} probably fell, from {percent(before)} to about {percent(expected.value)}", ""
    is_open = before - expected.low > 2 * _DEEP_DROP
    return (
        None,
        "and it takes labels to tell whether that does harm" if is_open else "but the scores show no clear drop",
    )


def _observed_drop(record: Record, usual: Assessment, rows: Assessment) -> str | None:
    """The labels show what no detector can. A part of them may be the hard rows, so the rest then count as right."""
    from scipy.stats import fisher_exact

    before, now = (float(part.competent[part.labelled].mean()) for part in (usual, rows))
    if before - (now if rows.labelled.mean() >= _MOSTLY_LABELLED else 1 - rows.failed.mean()) < _NOTABLE_DROP:
        return None
    drawn = (one_from_each(units_of(record, part.split), part.split) for part in (usual, rows))
    counts = [
        [part.competent[own].sum(), part.failed[own].sum()] for part, own in zip((usual, rows), drawn, strict=True)
    ]
    if fisher_exact(counts, alternative="greater").pvalue > _DROP_LEVEL:
        return None
    return f"By their labels the model is competent on {percent(now)} of these inputs, against {percent(before)} before"


def moved_words(summary: BatchSummary) -> str | None:
    if not summary.moved_classes:
        return None
    if summary.task == CLASSIFICATION:
        return f"Classes that moved: {listed(summary.moved_classes)}."
    return f"Ranges of the prediction that moved: {'; '.join(summary.moved_classes)}."


def observed_words(summary: BatchSummary) -> str | None:
    """What the batch's labels say, if it has any."""
    if summary.observed_competence is None or summary.observed_low is None or summary.observed_high is None:
        return None
    apart = summary.observed_high < summary.low or summary.observed_low > summary.high
    advice = ", so the estimate is off: go by the labels"
    if summary.labelled_rows < summary.rows:
        advice = ": go by them, if those rows were picked at random"
    return (
        f"Its {counted(summary.labelled_rows, 'label')} say{'s' * (summary.labelled_rows == 1)} "
        f"{percent(summary.observed_competence)} "
        f"({percent(summary.observed_low)} to {percent(summary.observed_high)}){advice if apart else ''}."
    )

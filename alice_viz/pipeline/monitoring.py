"""Batches without labels, set against a run's validation rows."""

import logging
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from alice_viz.competence.factors import Factors
from alice_viz.competence.methods import DEFAULT_METHOD
from alice_viz.competence.settings import Settings, resolve
from alice_viz.data.arrangement import UNCALIBRATED
from alice_viz.data.columns import find_column
from alice_viz.data.labels import name_of
from alice_viz.data.split import Split, take
from alice_viz.data.times import as_times
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.shift import BatchReport, Sample, Unfamiliar, assess_batch, evenly, unfamiliar_share
from alice_viz.exceptions import InputError
from alice_viz.store.record import Record
from alice_viz.text import listed, percent

MOST_PERIODS = 24

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BatchSummary:
    """What can be said of a batch without labels. `Run.monitor` makes one.

    Attributes
    ----------
    name : str
        The batch's name.
    rows : int
        Its size.
    estimated_competence, low, high : float
        The expected share of competent predictions, and its range.
    unfamiliar_share : float
        The least share of the batch that is not drawn like the validation rows.
    trusted_share : float
        The share with a score above ε.
    moved_layer : str or None
        The first layer that shows the shift.
    moved_classes : tuple of str
        The classes whose share of the predictions has changed.
    shifted : bool
        Whether the batch differs enough from the validation rows to void a certificate.
    warning : str or None
        That, in words.
    settings : dict
        The settings that it was scored with.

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


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows with their factors for every method and layer, and what the detectors found in them."""

    name: str
    split: Split
    factors: dict[str, tuple[Factors, ...]]
    found: tuple[Unfamiliar, ...]
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    def assessment(self, record: Record, settings: Settings) -> Assessment:
        return Assessment.of(self.split, self.factors[settings.method][record.choice(settings)], settings)

    def report(self, record: Record, settings: Settings) -> BatchReport:
        """Quick: a new δ or error function only recombines what is here."""
        return self._report(record, self.assessment(record, settings))

    def _report(self, record: Record, assessment: Assessment) -> BatchReport:
        layers = dict(zip(record.layers, self.found, strict=False))
        return assess_batch(record.on_validation(assessment.settings), assessment, self.found[-1], layers)

    def summary(self, record: Record, settings: Settings) -> BatchSummary:
        return self.summary_and_report(record, settings)[0]

    def summary_and_report(self, record: Record, settings: Settings) -> tuple[BatchSummary, BatchReport]:
        assessment = self.assessment(record, settings)
        report = self._report(record, assessment)
        cause = shift_cause(report, "these inputs")
        summary = BatchSummary(
            name=self.name,
            rows=report.rows,
            estimated_competence=report.estimated_competence,
            low=report.low,
            high=report.high,
            unfamiliar_share=report.unfamiliar.share,
            trusted_share=assessment.coverage.value,
            moved_layer=report.moved_layer,
            moved_classes=tuple(record.classes[column] for column in report.classes_moved),
            shifted=report.shifted,
            warning=cause and f"{cause}, so a certificate no longer applies. Label some of them and certify again.",
            settings=settings.as_json(),
        )
        return summary, report


def shift_cause(report: BatchReport, rows: str) -> str | None:
    """How some rows differ from the validation rows, if they do."""
    if report.inputs_moved:
        return f"At least {percent(report.unfamiliar.share)} of {rows} are unlike the validation rows"
    return f"The mix of predicted classes among {rows} is not the validation rows'" if report.shifted else None


def batches(
    record: Record, split: Split | None, name: str, time: str | None = None, only: np.ndarray | None = None
) -> list[Batch]:
    """New rows, or by default the run's test rows, as one batch or as one for each period of a column.

    ``only`` has the positions of the rows to look at.
    """
    if split is None:
        split, factors = record.test, record.results.test
    else:
        if record.provenance.design == UNCALIBRATED:
            logger.warning("The run has no labels, so the estimate rests on the model's own confidence, unchecked.")
        split = record.aligned(split)
        factors = record.results.scorer.all_factors(split)
    validation = _samples(record, record.validation, record.results.validation[DEFAULT_METHOD])
    result = []
    for label, rows in [(name, np.ones(len(split), dtype=bool))] if time is None else periods(split, time):
        if only is not None and not (rows := rows & np.isin(np.arange(len(split)), only)).any():
            continue
        part = take(split, rows)
        kept = slice(None) if part is split else np.flatnonzero(rows)
        own = {method: tuple(layer.take(kept) for layer in layers) for method, layers in factors.items()}
        found = [
            unfamiliar_share(*pair)
            for pair in zip(validation, _samples(record, part, own[DEFAULT_METHOD]), strict=True)
        ]
        result.append(Batch(label, part, own, tuple(found)))
    return result


def monitor_test_rows(record: Record) -> BatchReport:
    """The test rows as one batch, under the default settings."""
    return batches(record, None, "test")[0].report(record, resolve(record.layers, len(record.classes), record.methods))


def periods(split: Split, column: str) -> list[tuple[str, np.ndarray]]:
    """Each value of a time column with its rows, in order. Many values are joined into 12 spans."""
    if (found := find_column(split.meta, [column])) is None:
        raise InputError(
            f"{split.source} has no column called {column!r}. Choose one of: {listed(split.meta, 20) or 'none'}."
        )
    moments, groups, sizes = np.unique(as_times(split.meta[found], column), return_inverse=True, return_counts=True)
    names = np.datetime_as_string(moments, unit="auto") if moments.dtype.kind == "M" else moments
    spans = np.arange(len(moments)) if len(moments) <= MOST_PERIODS else (np.cumsum(sizes) - sizes) * 12 // len(split)
    prefix, result = "" if moments.dtype.kind == "M" else f"{column} ", []
    for span in np.unique(spans):
        first, last = (name_of(name) for name in names[spans == span][[0, -1]])
        result.append((prefix + (first if first == last else f"{first} to {last}"), spans[groups] == span))
    return result


def _samples(record: Record, split: Split, factors: Sequence[Factors]) -> list[Sample]:
    rows = evenly(len(split))
    layers = list(take(split, rows).features.values())
    spaces = record.results.scorer.feature_space.points(layers, range(len(factors)))
    return [
        Sample(points, np.asarray(own.novelty)[rows], split.predictions[rows])
        for points, own in zip(spaces, factors, strict=True)
    ]

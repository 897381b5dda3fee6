"""Which labelled rows may certify a threshold, and what each of them counts for."""

import logging
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from alice_viz.competence.method import keeps_order
from alice_viz.competence.settings import Settings
from alice_viz.data.arrangement import TRAINED
from alice_viz.data.columns import find_column
from alice_viz.data.split import COLUMNS, Split, has_features, take
from alice_viz.data.units import one_from_each, units
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.risk import Outcomes
from alice_viz.exceptions import InputError
from alice_viz.lazy import lazy
from alice_viz.pipeline.seen_rows import fitted_on
from alice_viz.store.operating_point import GROUP, INPUT, ROW
from alice_viz.store.record import Record
from alice_viz.text import counted

_UNITS: WeakKeyDictionary[Split, np.ndarray] = WeakKeyDictionary()

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class CertifyingRows:
    """Labelled rows that have not shaped the score's order.

    Attributes
    ----------
    units : the same number for the rows that count once between them, and ``unit``, what those have in common.
    share : the part of the labelled validation rows that they are.
    """

    assessment: Assessment
    units: np.ndarray
    unit: str
    share: float = 1.0

    def independent(self, chosen: np.ndarray | None = None) -> Outcomes:
        """One row of each unit, among all rows or the chosen ones."""
        rows = np.arange(len(self.units)) if chosen is None else np.flatnonzero(chosen)
        drawn = rows[one_from_each(self.units[rows], take(self.assessment.split, rows))]
        return Outcomes(self.assessment.scores[drawn], self.assessment.competent[drawn])

    @lazy
    def count(self) -> int:
        return len(np.unique(self.units))


def units_of(record: Record, split: Split) -> np.ndarray:
    if split not in _UNITS:
        _UNITS[split] = units(split, record.provenance.options.get("group"))
    return _UNITS[split]


def all_certify(record: Record, assessment: Assessment) -> bool:
    """Whether the score orders these rows by the model's own confidence, and so by no label."""
    if not keeps_order(record.results.scorer.methods[assessment.settings.method]):
        return False
    within = assessment.within
    return bool(within.sum() == within[np.arange(len(within)), assessment.split.predictions].sum())


def validation_rows(record: Record, settings: Settings) -> CertifyingRows:
    validation = record.on_validation(settings)
    if all_certify(record, validation):
        if _training_rows_are_new(record):
            validation = record.on(_together(record.train, record.validation), settings)
        return _certifying(record, validation, validation.labelled)
    numbers, held_back = units_of(record, record.validation), record.results.certifying
    share = 1 / 3 if record.provenance.design != TRAINED and has_features(record.test) else 1 / 2
    return _certifying(record, validation, validation.labelled & ~np.isin(numbers, numbers[~held_back]), share)


def new_rows(record: Record, settings: Settings, split: Split) -> CertifyingRows:
    """Rows that were labelled after the run was made. All of them certify, unless the score was fitted on them."""
    assessment, group = record.on(split, settings), record.provenance.options.get("group")
    if not assessment.labelled.any():
        raise InputError(f"{split.source} has no labels to certify on. Add them, or give them with --labels.")
    if group and not find_column(split.meta, [group]):
        raise InputError(f"{split.source} has no column called {group!r}, whose rows count once between them. Add it.")
    seen = np.zeros(len(split), dtype=bool) if all_certify(record, assessment) else fitted_on(record, assessment.split)
    if seen.any():
        what = f"{counted(int(seen.sum()), 'row')} that the model or the score was fitted on"
        what += f", or that share a {group!r} with such rows" if group else ""
        if not (assessment.labelled & ~seen).any():
            raise InputError(f"{split.source} has only {what}. Label rows that are new.")
        logger.warning("%s: Left out %s.", split.source, what)
    return _certifying(record, assessment, assessment.labelled & ~seen)


def _certifying(record: Record, assessment: Assessment, chosen: np.ndarray, share: float = 1.0) -> CertifyingRows:
    numbers = units_of(record, assessment.split)
    repeats = len(np.unique(numbers)) < len(numbers)
    unit = ROW if not repeats else GROUP if record.provenance.options.get("group") else INPUT
    return CertifyingRows(assessment.take(chosen), numbers[chosen], unit, share)


def _training_rows_are_new(record: Record) -> bool:
    """Whether they are a random part of one file that the model has not seen, and the run has kept them all."""
    made = record.provenance
    one_file = made.design == TRAINED and list(made.digests) == ["train"] and not made.options.get("time")
    return one_file and made.unseen and len(record.train) == made.rows["train"] and record.validation.answers is None


def _together(first: Split, second: Split) -> Split:
    """The outputs, labels and columns of both."""
    arrays: dict[str, Any] = {
        name: None if getattr(second, name) is None else np.concatenate([getattr(first, name), getattr(second, name)])
        for name in COLUMNS
    }
    return replace(
        second,
        **arrays,
        cells={},
        meta={name: np.concatenate([first.meta[name], values]) for name, values in second.meta.items()},
    )

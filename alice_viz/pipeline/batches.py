"""Batches, set against the rows that the run's certificate rests on."""

import logging
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from alice_viz.competence.factors import Factors
from alice_viz.competence.methods import DEFAULT_METHOD, layer_choices
from alice_viz.competence.settings import Settings
from alice_viz.data.arrangement import CROSS_FITTED, UNCALIBRATED
from alice_viz.data.columns import find_column, name_words
from alice_viz.data.labels import name_of
from alice_viz.data.schema import GROUP, ID, TIME
from alice_viz.data.split import Split, take
from alice_viz.data.times import as_times
from alice_viz.data.units import one_from_each
from alice_viz.evaluation.assessment import Assessment
from alice_viz.evaluation.moved_columns import moved_columns, moved_confidence
from alice_viz.evaluation.shift import (
    Sample,
    Shift,
    class_changes,
    decisions,
    evenly,
    unfamiliar_opinions,
    unfamiliar_share,
)
from alice_viz.exceptions import InputError
from alice_viz.pipeline.new_rows import is_log
from alice_viz.store.batches import CERTIFYING, load_batch
from alice_viz.store.record import Record
from alice_viz.text import listed

MOST_PERIODS = 24
TEST_ROWS = "the test rows"
_TIME_WORDS = ("time", "date", "day", "week", "month", "year", "period", "batch", "timestamp")

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows with their factors for every method and layer."""

    split: Split
    factors: dict[str, tuple[Factors, ...]]

    def assessment(self, record: Record, settings: Settings) -> Assessment:
        return Assessment.of(self.split, self.factors[settings.method][record.choice(settings)], settings)

    def take(self, rows: np.ndarray) -> "Rows":
        part = take(self.split, rows)
        if part is self.split:
            return self
        return Rows(part, {name: tuple(layer.take(rows) for layer in layers) for name, layers in self.factors.items()})


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows with what the detectors found in them. ``key`` tells its content from any other's."""

    name: str
    rows: Rows
    shift: Shift
    key: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass(eq=False)
class Reference:
    """The validation rows, or the newly labelled ones that have certified since, with what is worked out once."""

    key: str | None
    rows: Rows
    samples: tuple[Split, list[Sample]] | None = None
    test_shift: Shift | None = None


_REFERENCES: WeakKeyDictionary[Record, Reference] = WeakKeyDictionary()


def reference_key(record: Record) -> str | None:
    point = record.notes.operating_point
    return point.batch if point and point.analysis == record.provenance.fingerprint else None


def reference(record: Record) -> Reference:
    key, known = reference_key(record), _REFERENCES.get(record)
    if known is None or known.key != key:
        rows = scored(record, load_batch(record, key, CERTIFYING)) if key else _validation_rows(record)
        known = _REFERENCES[record] = Reference(key, rows)
    return known


def rows_of_saved_point(record: Record) -> Split | None:
    """The newly labelled rows that certified the operating point, if such did."""
    return load_batch(record, key, CERTIFYING) if (key := reference_key(record)) else None


def scored(record: Record, split: Split) -> Rows:
    split = record.aligned(split)
    return Rows(split, record.results.scorer.all_factors(split))


def batches(
    record: Record, split: Split | None, name: str, time: str | None = None, only: np.ndarray | None = None
) -> list[Batch]:
    """New rows, or by default the run's test rows, as one batch or as one for each period of a column.

    ``only`` has the positions of the rows to look at.
    """
    if split is not None and record.provenance.design == UNCALIBRATED:
        logger.warning("The run has no labels, so the estimate rests on the model's own confidence, unchecked.")
    whole = Rows(record.test, record.results.test) if split is None else scored(record, split)
    found, n_rows = [], len(whole.split)
    for label, rows in [(name, np.ones(n_rows, dtype=bool))] if time is None else periods(whole.split, time):
        if only is not None and not (rows := rows & np.isin(np.arange(n_rows), only)).any():
            continue
        part = whole.take(rows)
        if part.split is record.test:
            found.append(Batch(label, part, shift_of(record, record.test)))
            continue
        found.append(
            Batch(label, part, _shift(record, reference(record), part.split, part.factors[DEFAULT_METHOD], time))
        )
    return found


def shift_of(record: Record, split: Split, against: Reference | None = None) -> Shift:
    """Of the run's test rows, or of new rows that have been aligned."""
    against = against or reference(record)
    if split is not record.test:
        return _shift(record, against, split, None)
    shown = Rows(record.test, record.results.test)
    if record.provenance.design == CROSS_FITTED and against.key is None:
        shown = against.rows  # they are the same file, and the rest of it would stand out for having been fitted on
    against.test_shift = against.test_shift or _shift(record, against, shown.split, shown.factors[DEFAULT_METHOD])
    return against.test_shift


def validation_reference(record: Record) -> Reference:
    """Whatever the operating point rests on."""
    return Reference(None, _validation_rows(record)) if reference_key(record) else reference(record)


def is_called_a_time(name: str) -> bool:
    return any(word in _TIME_WORDS for word in name_words(name))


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


def _validation_rows(record: Record) -> Rows:
    return Rows(record.validation, record.results.validation)


def _shift(
    record: Record, against: Reference, split: Split, factors: Sequence[Factors] | None, time: str | None = None
) -> Shift:
    against.samples = against.samples or _samples(record, against.rows.split, against.rows.factors[DEFAULT_METHOD])
    (old, before), (new, now) = against.samples, _samples(record, split, factors)
    found = [unfamiliar_share(*pair) for pair in zip(before, now, strict=True)]
    grouped = record.provenance.options.get("group")
    old_rows, new_rows = (old, new) if grouped else (against.rows.split, split)
    return Shift(
        min(len(old), len(new)),
        found[-1],
        dict(zip(record.layers, found, strict=False)),
        moved_columns(old, new, _bound_to_move(record, time), any_spelling=bool(record.files) or is_log(record)),
        moved_confidence(old, new),
        *class_changes(decisions(old_rows), decisions(new_rows), len(record.classes)),
        unfamiliar_opinions(old, new),
        bool(record.scale),
    )


def _bound_to_move(record: Record, time: str | None) -> list[str]:
    """Times, ids and groups are new in every batch."""
    made, split = record.provenance, record.validation
    named = [column.name for column in made.schema.having(TIME, ID, GROUP)] if made.schema else []
    named += [name for name in split.meta if is_called_a_time(name) and name not in split.inputs]
    given = (find_column(split.meta, [name]) for name in (time, made.options.get("time"), made.options.get("group")))
    return [*named, *filter(None, given)]


def _samples(record: Record, split: Split, factors: Sequence[Factors] | None) -> tuple[Split, list[Sample]]:
    """The rows that the detectors read, with one from each group, and their points at each position."""
    rows = evenly(len(split))
    if column := find_column(split.meta, [record.provenance.options.get("group")]):
        rows = rows[one_from_each(np.unique(split.meta[column][rows], return_inverse=True)[1], take(split, rows))]
    part, scorer = take(split, rows), record.results.scorer
    positions = range(len(layer_choices(record.layers, DEFAULT_METHOD)))
    if factors is None:
        novelties = [np.asarray(own.novelty) for own in scorer.factors(part, DEFAULT_METHOD, positions)]
    else:
        novelties = [np.asarray(own.novelty)[rows] for own in factors]
    spaces = scorer.feature_space.points(list(part.features.values()), positions)
    return part, [Sample(points, novelty, part.predictions) for points, novelty in zip(spaces, novelties, strict=True)]

"""The intervals that go with a regression's scores, and when they cannot be relied on."""

import logging
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from alice_viz.competence.settings import Settings
from alice_viz.evaluation.assessment import Assessment
from alice_viz.exceptions import InputError
from alice_viz.pipeline.batches import TEST_ROWS, reference_key, shift_of
from alice_viz.pipeline.intervals import DEFAULT_LEVEL, checked_level, interval_margin, intervals
from alice_viz.pipeline.status import Status, is_batch
from alice_viz.store.record import Record
from alice_viz.text import exact_percent

_LAST_MARGIN: WeakKeyDictionary[Record, tuple[Any, float]] = WeakKeyDictionary()
"""With what decides it, so that a service which scores row by row reads the certifying rows once."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class IntervalRule:
    """All that the certifying rows decide, so that any number of batches and workers can share it."""

    level: float
    margin: float

    def ends(self, record: Record, rows: Assessment) -> np.ndarray:
        return intervals(record, rows, self.level, self.margin)


def interval_rule(record: Record, settings: Settings, level: Any = None) -> IntervalRule:
    """At the default level unless one is given. It is an error if the run cannot give it."""
    level = checked_level(record, DEFAULT_LEVEL if level is None else level)
    deciding, last = (settings.method, settings.layer, level, reference_key(record)), _LAST_MARGIN.get(record)
    if last is None or last[0] != deciding:
        last = _LAST_MARGIN[record] = deciding, interval_margin(record, record.on_test(settings), level)
    return IntervalRule(level, last[1])


def asked_rule(record: Record, settings: Settings, level: Any) -> IntervalRule | None:
    """None for a classification. Only a level that was given is an error where it cannot be had."""
    if level is None and record.scale is None:
        return None
    try:
        rule = interval_rule(record, settings, level)
    except InputError as error:
        if level is not None:
            raise
        logger.warning("The intervals are left out. %s", error)
        return None
    if doubt := seen_doubt(record):
        logger.warning("%s", doubt)
    return rule


def seen_doubt(record: Record) -> str | None:
    point = record.notes.operating_point
    if record.provenance.unseen or (point and point.batch):
        return None
    return (
        "The model may have seen the rows that size the intervals, so they may be too narrow. "
        "Analyse again with --validation, or state with --unseen that it has not."
    )


def warn_of_a_shift(record: Record, rows: Assessment, rule: IntervalRule, status: Status) -> None:
    """Intervals rest on the same rows as a certificate, and need no saved one."""
    if status.holds or not is_batch(record, rows):
        return
    if cause := shift_of(record, rows.split).cause(TEST_ROWS if rows.split is record.test else "these inputs"):
        logger.warning("%s, so the intervals may hold fewer than %s of the labels.", cause, exact_percent(rule.level))

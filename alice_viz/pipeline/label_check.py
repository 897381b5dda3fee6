"""Checking a run's labels, in whichever splits it has."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from alice_viz.data.arrangement import TRAINED, UNCALIBRATED, VALIDATED
from alice_viz.data.split import Split, has_only_decisions
from alice_viz.execution import progress
from alice_viz.execution.cache import Memo, cached
from alice_viz.execution.workers import own_threads
from alice_viz.label_noise.checking import label_posteriors
from alice_viz.label_noise.noise_model import Posterior
from alice_viz.label_noise.suspects import Suspects, suspects_among
from alice_viz.store.record import Record
from alice_viz.text import counted

NOT_FOR_REGRESSION = "The check for wrong labels does not apply to a regression."

logger = logging.getLogger(__name__)


def with_label_check(record: Record, train: Split, memo: Memo = cached) -> Record:
    """``train`` is all training rows with their second opinions, of which the record may hold only some."""
    if record.scale:
        return record
    progress.report("Checking the labels")
    record = replace(record, results=replace(record.results, suspects=_checked(record, train, memo)))
    if words := wrong_label_words(record.results.suspects or ()):
        logger.info("%s `alice-viz labels` lists them.", words)
    return record


def suspects_of(record: Record) -> tuple[Suspects, ...]:
    """A run of formats 1 to 5 has none stored. The rows that it holds are checked, and its folder is left as it is."""
    stored = record.results.suspects
    if stored is not None or record.scale:
        return stored or ()
    if record.provenance.design == VALIDATED:  # the rows that fitted the layers are stored without their opinions
        record = replace(
            record, **{role: replace(getattr(record, role), opinions={}) for role in ("validation", "test")}
        )
    return _checked(record, record.train, cached)


def wrong_label_words(found: Sequence[Suspects]) -> str | None:
    """If any is likely."""
    likely = sum(part.likely for part in found)
    if not likely:
        return None
    checked = counted(sum(part.checked for part in found), "label")
    return f"{likely:,} of {checked} {'looks' if likely == 1 else 'look'} wrong."


@own_threads()
def _checked(record: Record, train: Split, memo: Memo) -> tuple[Suspects, ...]:
    design, validation, test = record.provenance.design, record.validation, record.test
    if design == UNCALIBRATED or has_only_decisions(test):
        return ()
    parts = [("test", test, np.arange(len(test)))]
    if design == TRAINED:
        parts[:0] = [("train", train, np.arange(len(train))), ("validation", validation, np.arange(len(validation)))]
    elif design == VALIDATED:  # what fitted the layers is validation rows too, and without layers it is among them
        apart = [] if np.isin(train.source_rows, validation.source_rows).any() else [train]
        parts[:0] = [("validation", split, split.source_rows) for split in (*apart, validation)]
    splits, seen = [split for _, split, _ in parts], int(design == TRAINED)

    def posteriors(analysis: str, rows: list[tuple[np.ndarray, list[str]]]) -> tuple[Posterior, ...]:
        """The arguments are all that the cache knows of it."""
        return tuple(label_posteriors(splits[:seen], splits[seen:]))

    rows = [(split.source_rows, list(split.opinions)) for split in splits]
    found = memo(posteriors, record.provenance.fingerprint, rows)
    return tuple(suspects_among(*part, posterior) for part, posterior in zip(parts, found, strict=True))

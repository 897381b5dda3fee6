"""The health checks that are stored with a run."""

import numpy as np

from alice_viz.data.arrangement import CROSS_FITTED, TRAINED, UNCALIBRATED, Splits
from alice_viz.data.copies import input_keys, repeats_by_chance, row_keys, table_keys
from alice_viz.data.split import numbers, outputs_of
from alice_viz.evaluation import health
from alice_viz.pipeline.batches import shift_of
from alice_viz.pipeline.certifying_rows import validation_rows
from alice_viz.pipeline.whole_counts import with_unread_copies
from alice_viz.store.record import Record


def stored_checks(record: Record, splits: Splits) -> list[health.Check]:
    if splits.design == UNCALIBRATED:
        return health.without_labels()
    rows = validation_rows(record, record.settings())
    enough = health.enough_validation_rows(0 if rows.share == 1 else int((~splits.certifying).sum()), rows.count)
    parts = {"training": splits.train, "validation": splits.validation, "test": splits.test}
    if splits.design != TRAINED:
        parts = splits.given
    first = next(iter(parts.values()))
    keys = {role: None if repeats_by_chance(first) else input_keys(split) for role, split in parts.items()}
    # Varied outputs over three or more classes, or numbers, do tell inputs apart. A single probability ties by chance.
    by_outputs = any(found is None for found in keys.values()) and first.top_probability is None
    by_outputs = by_outputs and (bool(first.scale) or len(first.classes) > 2)
    if by_outputs and len(np.unique(row_keys(outputs_of(first)))) > 0.98 * len(first):
        keys = {role: row_keys(outputs_of(split)) for role, split in parts.items()}
    if first.scale:  # the same input with another label is another case
        keys = {role: None if own is None else table_keys([own, numbers(parts[role])[1]]) for role, own in keys.items()}
    keys = with_unread_copies(keys, splits)
    if splits.design == CROSS_FITTED:
        return [enough, health.no_repeated_rows(keys), health.taken_as_new(splits.test)]
    shifted = shift_of(record, record.test).inputs_moved
    is_new = health.validation_is_new(
        parts.get("training"), splits.validation, splits.test, unseen=splits.unseen, test_shifted=shifted
    )
    return [enough, health.no_repeated_rows(keys), is_new]

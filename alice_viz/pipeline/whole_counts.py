"""What a run says of all its training rows, where only a sample of them was analysed."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from alice_viz.data.arrangement import Splits
from alice_viz.data.sampling import Sample
from alice_viz.data.split import answered
from alice_viz.store.record import Record


def sample_words(source: str, sample: Sample) -> str:
    return (
        f"Of the {len(sample.keys):,} training rows in {source}, an even sample of {len(sample.positions):,} is "
        "analysed: no fit and no check of the labels reads the others. The counts of rows are of all."
    )


def with_whole_counts(record: Record, splits: Splits) -> Record:
    """Training rows are then numbered by their places among all, too."""
    if (sample := splits.sample) is None:
        return record
    train, results, made = splits.train, record.results, record.provenance
    weights = sample.weights[np.searchsorted(sample.positions, train.source_rows)]
    known = (train.labels >= 0) & answered(train)
    counts = np.bincount(train.labels[known], weights[known], len(train.classes)).round().astype(int)
    suspects = results.suspects and tuple(
        replace(part, numbers=part.rows.source_rows) if part.role == "train" else part for part in results.suspects
    )
    return replace(
        record,
        results=replace(results, training_counts=counts, suspects=suspects),
        provenance=replace(made, rows=made.rows | {"train": round(weights.sum())}),
    )


def with_unread_copies(keys: Mapping[str, np.ndarray | None], splits: Splits) -> dict[str, np.ndarray | None]:
    """Each split's keys, where the training rows get those of the other rows that have a copy outside the sample."""
    if splits.sample is None or (training := keys.get("training")) is None:
        return dict(keys)
    copies = splits.sample.copies
    for role, split in (("validation", splits.validation), ("test", splits.test)):
        rows = copies[role if role in copies else next(iter(copies))]  # one that was not given is a part of the other
        if (own := keys[role]) is not None:
            training = np.concatenate([training, own[np.isin(split.source_rows, rows)]])
    return {**keys, "training": training}

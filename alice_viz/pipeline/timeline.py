"""A run's saved batches as a timeline, and the labels that reach them later."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from alice_viz.data.schema import ID, LABEL
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.io.late_labels import with_labels
from alice_viz.pipeline.batches import Batch
from alice_viz.store.batches import BatchEntry, load_batch, save_batch, saved_batches
from alice_viz.store.format3 import file_name
from alice_viz.store.record import Record


def keep(record: Record, batch: Batch) -> None:
    """Without its folders, which tell of the user's machine."""
    save_batch(record, file_name(batch.name), batch.rows.split)


def shown_names(entries: Sequence[BatchEntry]) -> list[str]:
    """A file that has the same name every night is told apart by a number."""
    seen, names = Counter[str](), []
    for entry in entries:
        seen[entry.name] += 1
        names.append(entry.name if seen[entry.name] == 1 else f"{entry.name} ({seen[entry.name]})")
    return names


def saved_rows(record: Record, name: Any) -> Split | None:
    """The saved batch of this name, unless there is such a file."""
    if not isinstance(name, str) or len(name) > 255 or Path(name).exists():
        return None
    entries = saved_batches(record).entries
    key = dict(zip(shown_names(entries), (entry.key for entry in entries), strict=True)).get(name)
    return load_batch(record, key) if key else None


def labelled(record: Record, splits: Sequence[Split], labels: Any) -> list[Split]:
    """The rows with ``labels`` joined by id, if any are given."""
    if labels is None:
        return list(splits)
    schema, columns = record.provenance.schema, record.provenance.model.get("columns", {})
    names = (schema.name_of(ID), schema.name_of(LABEL)) if schema else (columns.get("id"), columns.get("target"))
    return with_labels(splits, labels, *names)


def label_saved(record: Record, labels: Any) -> int:
    """Join labels to the saved batches for good. Returns how many batches got any."""
    if not (splits := [load_batch(record, entry.key) for entry in saved_batches(record).entries]):
        raise InputError("The run has no saved batch to join the labels to. Add the batches first.")
    changed = [new for old, new in zip(splits, labelled(record, splits, labels), strict=True) if new is not old]
    for split in changed:
        save_batch(record, split.source, split)
    return len(changed)

"""A run's saved batches as a timeline, and the labels that reach them later."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from alice_viz.competence.settings import Settings
from alice_viz.data.schema import ID, LABEL
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.io.late_labels import with_labels
from alice_viz.pipeline.batches import Batch
from alice_viz.pipeline.doubts import far_below_chance, stray_values, unknown_labels
from alice_viz.pipeline.status import CONTRADICTED, certificate_status
from alice_viz.store.batches import BatchEntry, load_batch, save_batch, saved_batches
from alice_viz.store.format8 import file_name
from alice_viz.store.record import Record
from alice_viz.text import listed, percent

logger = logging.getLogger(__name__)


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
    """The rows with ``labels`` joined by id, if any are given. Doubtful labels are warned of."""
    if labels is not None:
        schema, columns = record.provenance.schema, record.provenance.model.get("columns", {})
        names = (schema.name_of(ID), schema.name_of(LABEL)) if schema else (columns.get("id"), columns.get("target"))
        splits = with_labels(splits, labels, *names)
    for split in splits:
        if split.scale:
            for doubt in filter(None, (stray_values(split), far_below_chance(split))):
                logger.warning("%s", doubt)
        elif unknown := unknown_labels(split, f"the rows of {split.source}"):
            logger.warning("%s", unknown)
        elif far_below_chance(split):
            logger.warning(
                "%s: The labels go against the model's answers far more than by chance. Check that they mean its "
                "classes: numbers are read as places, from 0, in %s.",
                split.source,
                listed(record.classes),
            )
    return list(splits)


def label_saved(record: Record, labels: Any, keys: Sequence[str]) -> None:
    """Join labels to these saved batches for good."""
    splits = [load_batch(record, key) for key in keys]
    for old, new in zip(splits, labelled(record, splits, labels), strict=True):
        if new is not old:
            save_batch(record, new.source, new)


def contradicting_batch(record: Record, settings: Settings) -> str | None:
    """What a reader of the test rows' status would miss: that the latest labels contradict the saved promise."""
    latest = [entry for entry in saved_batches(record).entries if entry.labelled][-1:]
    if not latest or not certificate_status(record, settings).holds:
        return None
    try:
        rows = record.on(load_batch(record, latest[0].key), settings)
        if certificate_status(record, settings, rows).state != CONTRADICTED:
            return None
    except InputError:  # monitoring says what is wrong with the batch
        return None
    return (
        f"The latest labelled batch, saved on {latest[0].saved[:10]}, contradicts the saved promise: "
        f"{percent(rows.risk.value)} of its trusted rows fail. Certify again on it."
    )

"""What if some classes, or ranges of the label, had had fewer training rows? A run's own model is trained again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from alice_viz.competence.training import DensityOptions
from alice_viz.data.dataset import Dataset
from alice_viz.data.decisions import decided_at
from alice_viz.data.holdout import HoldoutRules
from alice_viz.data.schema import EMBEDDING, VECTOR, Schema
from alice_viz.data.split import Split, numbers, on_scale, take
from alice_viz.exceptions import InputError
from alice_viz.execution import progress
from alice_viz.execution.cache import cached
from alice_viz.io.images import array_images
from alice_viz.io.table_rows import JOINED_EMBEDDING
from alice_viz.models.trained import train_model, train_regressor
from alice_viz.pipeline.analysis import Origin, analyze_splits
from alice_viz.pipeline.extraction import extract_split
from alice_viz.pipeline.maps import with_competence_map
from alice_viz.pipeline.opinions import Pass, with_opinions
from alice_viz.pipeline.sources import ROLES
from alice_viz.store.record import Record
from alice_viz.text import listed, percent

FEWEST_LEFT = 2


def can_retrain(record: Record) -> bool:
    """A run keeps no vectors but its layers, so a model that read some cannot be trained again."""
    made = record.provenance
    has_vectors = made.schema is not None and VECTOR in map(made.schema.types.get, made.schema.inputs)
    return str(made.model.get("name")).startswith("fit:") and bool(record.files) and not has_vectors


def held_counts(record: Record) -> np.ndarray:
    """Each class's or range's training rows that the run holds. Of many rows it holds a sample."""
    return np.bincount(record.train.labels, minlength=len(record.classes))


def rows_left(record: Record, columns: Sequence[int], share: float) -> np.ndarray:
    """Of each of these classes or ranges, once `without_some` has taken this share of the rows that the run holds."""
    held = held_counts(record)[list(columns)]
    return np.minimum(held, np.maximum(FEWEST_LEFT, np.rint((1 - share) * held).astype(int)))


def removed_share(record: Record, columns: Sequence[int], left: int) -> float:
    """What is missing of the rows that the model was trained on, where ``left`` are left of these classes or ranges."""
    trained_on = int(record.results.training_counts[list(columns)].sum())
    return 1 - left / trained_on if trained_on else 0.0


def without_some(record: Record, columns: Sequence[int], share: float) -> Record:
    """Train again with the `rows_left`, and keep all else as it was. The result records its `removed_share`."""
    names, left = [record.classes[column] for column in columns], rows_left(record, columns, share)
    starved = f"with a label of {' or '.join(names)}" if record.scale else f"of {listed(names)}"
    if (left == held_counts(record)[list(columns)]).all():
        raise InputError(
            f"That removes none of the {left.sum():,} training rows {starved}, of which at least {FEWEST_LEFT} stay. "
            "Choose a larger share, or one with more rows."
        )
    made, labels = record.provenance, record.train.labels
    kind = made.model["name"].removeprefix("fit:")
    rules = HoldoutRules(*(made.options[name] for name in ("seed", "group", "time")))
    kept, rng = np.ones(len(labels), dtype=bool), np.random.default_rng(rules.seed)
    for column, count in zip(columns, left, strict=True):
        kept[rng.permutation(np.flatnonzero(labels == column))[count:]] = False

    progress.report(f"Training {made.model['name']} on {kept.sum():,} rows")
    parts = [_rows(split, made.schema) for split in (take(record.train, kept), record.validation, record.test)]
    with progress.part(0, 0.5):
        if record.scale:
            model = train_regressor(kind, parts[0], numbers(record.train)[1][kept], rules.seed)
        else:
            model = train_model(kind, parts[0], labels[kept], record.classes, rules.seed)
    passes = {
        role: Pass(extract_split(model, rows, record.layers, record.classes), rows, model)
        for role, rows in zip(ROLES, parts, strict=True)
    }
    with progress.part(0.5, 0.6):
        given, sources = with_opinions(passes, made.second_opinions, cached)
    splits = [on_scale(split, record.scale) if record.scale else split for split in given.values()]
    if (threshold := made.options.get("decision_threshold")) is not None:
        splits = [decided_at(split, threshold) for split in splits]
    removed = removed_share(record, columns, int(left.sum()))
    about = {"digest": model.digest(), "what_if": {"of": made.fingerprint, "columns": list(columns), "share": removed}}
    message = f"A what-if of {record.name}: {percent(removed)} of the training rows {starved} are removed."
    with progress.part(0.6, 0.9):
        changed = analyze_splits(
            *splits,
            rules=rules,
            density=DensityOptions(made.options["covariance"], made.options["cdf"]),
            origin=Origin(made.model | about, model.files, made.schema, False, threshold, [message], sources),
        )
    return with_competence_map(changed)


def _rows(split: Split, schema: Schema | None) -> Dataset:
    """The model's input as the run has it: a table's columns, or the thumbnails."""

    embedded = [JOINED_EMBEDDING, *(column.name for column in schema.having(EMBEDDING))] if schema else []
    columns = {
        name: values.astype(object) if values.dtype.kind == "U" else values for name, values in split.meta.items()
    }
    labels = numbers(split)[1] if split.scale else split.label_names.astype(object)
    rows = Dataset(split.source, split.source_rows, labels, split.ids, columns, split.inputs, schema)
    rows = replace(rows, embeddings={name: values for name, values in split.layers.items() if name in embedded})
    return rows if split.inputs or split.images is None else replace(rows, images=array_images(split.images))

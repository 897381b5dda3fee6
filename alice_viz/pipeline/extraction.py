"""Rows and a model's outputs for them, made into a Split."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import class_names, distinct_names
from alice_viz.data.split import Split
from alice_viz.exceptions import InputError
from alice_viz.models.base import Model, Outputs
from alice_viz.pipeline.passes import run_model

LONGEST_STORED_TEXT = 1000


def extract_split(model: Model, rows: Dataset, layers: Sequence[str] | None, classes: Sequence[Any] | None) -> Split:
    """Without ``classes``, the names are the model's or else the data's own, and never a guess."""
    outputs = run_model(model, rows, layers)
    if classes is None:
        named = with_yielded(rows, outputs).classes
        classes = model.classes or (named if named and len(named) == outputs.n_classes else None)
    return to_split(rows, outputs, class_names(classes, outputs.n_classes))


def with_yielded(rows: Dataset, outputs: Outputs) -> Dataset:
    """Native rows with what only the pass has shown: their number, and their own labels and classes."""
    if rows.native is None:
        return rows
    named = outputs.label_classes
    return replace(
        rows,
        positions=np.arange(len(outputs.scores)),
        labels=outputs.labels if rows.labels is None else rows.labels,
        classes=None if named is None else distinct_names(named),
    )


def to_split(given: Dataset, outputs: Outputs, classes: tuple[str, ...]) -> Split:
    rows, predictions = with_yielded(given, outputs), outputs.predictions
    if predictions is not None and predictions.dtype.kind == "i":
        predictions = np.array(classes)[predictions]
    labels: Any = rows.labels
    if (
        given.labels is None
        and labels is not None
        and labels.dtype.kind in "iu"
        and {*(rows.classes or ())} == {*classes}
    ):
        # A torch dataset's integer targets are positions in its list of names, whatever those look like.
        names = dict(enumerate(rows.classes or ()))
        labels = [names.get(label, label) for label in labels.ravel().tolist()]
    try:
        split = Split.from_arrays(
            probabilities=outputs.probabilities,
            logits=outputs.logits,
            predictions=predictions,
            layers=outputs.layers,
            classes=classes,
            labels=labels,
            ids=rows.ids,
            meta={name: _stored(values) for name, values in rows.columns.items()},
            images=rows.images.thumbnails if rows.images else outputs.images,
        )
    except InputError as error:
        raise InputError(f"{rows.source}: {error}") from None
    return replace(split, source=rows.source, source_rows=rows.positions, inputs=tuple(outputs.inputs))


def _stored(column: np.ndarray) -> np.ndarray:
    return np.array([text[:LONGEST_STORED_TEXT] for text in column], dtype=str) if column.dtype == object else column

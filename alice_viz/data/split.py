"""One part of a dataset as a model saw it: outputs, layers and labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from alice_viz.data import checking
from alice_viz.data.labels import class_names, names_of
from alice_viz.data.layers import OUTPUT_LAYER
from alice_viz.exceptions import InputError
from alice_viz.execution.blocks import gathered, rowwise
from alice_viz.lazy import lazy
from alice_viz.text import listed

SMALLEST_PROBABILITY = 1e-12

COLUMNS = ("probabilities", "predictions", "labels", "label_names", "source_rows", "logits", "ids", "images")
"""The fields with a value for each row, besides the layers and the user's columns."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Split:
    """A model's outputs and layers on some rows. Make one with `Split.from_arrays` or `extract`.

    Attributes
    ----------
    classes : the names of the model's K classes, in the order of its output's columns.
    probabilities : n × K, each row summing to 1.
    predictions : n column numbers.
    labels : n column numbers; -1 for a class that the model does not know, -2 for no label.
    layers : an n × d array for each layer's name, from the first to the penultimate.
    """

    classes: tuple[str, ...]
    probabilities: np.ndarray
    predictions: np.ndarray
    labels: np.ndarray
    layers: dict[str, np.ndarray]
    label_names: np.ndarray
    source_rows: np.ndarray
    logits: np.ndarray | None = None
    ids: np.ndarray | None = None
    images: np.ndarray | None = None
    meta: dict[str, np.ndarray] = field(default_factory=dict)
    inputs: tuple[str, ...] = ()  # the columns of `meta` that the model read, for tables and texts
    source: str = "the arrays"

    @staticmethod
    def from_arrays(
        *,
        probabilities: Any = None,
        logits: Any = None,
        layers: Mapping[str, Any] | None = None,
        labels: Any = None,
        labelled: Any = None,
        predictions: Any = None,
        classes: Sequence[Any] | np.ndarray | None = None,
        ids: Any = None,
        meta: Mapping[str, Any] | None = None,
        images: Any = None,
    ) -> Split:
        """Check arrays from any framework. The arguments are the array file's keys (docs/formats.md)."""
        if probabilities is None and logits is None:
            raise InputError("The model's output is missing. Give 'probabilities' or 'logits', one row an input.")
        logits = None if logits is None else checking.checked_logits(logits)
        probabilities = (
            checking.softmax_of(logits) if probabilities is None else checking.checked_probabilities(probabilities)
        )
        if logits is not None and logits.shape != probabilities.shape:
            raise InputError(
                f"'logits' has shape {logits.shape} and 'probabilities' {probabilities.shape}. Give only one of them."
            )
        n_rows = len(probabilities)
        names = class_names(classes, probabilities.shape[1])
        codes, label_names = checking.checked_labels(labels, labelled, names, n_rows)
        return Split(
            classes=names,
            probabilities=probabilities,
            logits=logits,
            predictions=checking.checked_predictions(predictions, probabilities, names),
            labels=codes,
            label_names=label_names,
            source_rows=np.arange(n_rows),
            layers={
                str(name): checking.checked_layer(str(name), values, n_rows) for name, values in (layers or {}).items()
            },
            ids=None if ids is None else names_of(checking.one_for_each_row("ids", ids, n_rows)),
            meta={
                str(name): checking.checked_meta(name, values, n_rows)
                for name, values in ({} if meta is None else meta).items()
            },
            images=None if images is None else checking.checked_images(images, n_rows),
        )

    def __len__(self) -> int:
        return len(self.predictions)

    def __repr__(self) -> str:
        return f"Split({len(self):,} rows, {len(self.classes)} classes, layers: {listed(self.features)})"

    @property
    def is_text(self) -> bool:
        """Whether the model's input is one column of text."""
        return len(self.inputs) == 1 and self.meta[self.inputs[0]].dtype.kind == "U"

    @lazy
    def features(self) -> dict[str, np.ndarray]:
        """The layers, or for a model without any, its clipped log-probabilities."""
        return self.layers or {OUTPUT_LAYER: self.log_probabilities}

    @lazy
    def confidence(self) -> np.ndarray:
        """Each row's greatest probability."""
        given = self.probabilities
        return rowwise(lambda rows: given[rows].max(axis=1), *given.shape)

    @lazy
    def log_probabilities(self) -> np.ndarray:
        """Finite even where a probability is exactly 0."""
        given = self.probabilities
        return rowwise(lambda rows: np.log(np.maximum(given[rows], SMALLEST_PROBABILITY)), *given.shape)


def _selected(name: str) -> Any:
    def gather(selection: _Selection) -> Any:
        values, rows = getattr(selection.whole, name), selection.rows
        if isinstance(values, dict):
            return {key: gathered(column, rows) for key, column in values.items()}
        return None if values is None else gathered(values, rows)

    return lazy(gather)


class _Selection(Split):
    """Some rows of a Split. An array is copied when it is first read, so a filter costs nothing for the layers.

    `dataclasses.replace` gives one that holds its own arrays, and has no ``whole``.
    """

    whole: Split | None = None
    rows: np.ndarray

    probabilities = _selected("probabilities")
    predictions = _selected("predictions")
    labels = _selected("labels")
    layers = _selected("layers")
    label_names = _selected("label_names")
    source_rows = _selected("source_rows")
    logits = _selected("logits")
    ids = _selected("ids")
    images = _selected("images")
    meta = _selected("meta")


def take(split: Split, rows: np.ndarray) -> Split:
    """The rows picked by a mask or by indices."""
    if rows.dtype == bool:
        if rows.all():
            return split
        rows = np.flatnonzero(rows)
    if isinstance(split, _Selection) and split.whole is not None:
        whole, rows = split.whole, split.rows[rows]
    else:
        whole = split
    selection = object.__new__(_Selection)
    selection.__dict__.update(classes=split.classes, inputs=split.inputs, source=split.source, whole=whole, rows=rows)
    return selection

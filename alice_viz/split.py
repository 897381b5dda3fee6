"""One part of a dataset as a model saw it: outputs, layers and labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from alice_viz.arrays import gathered, rowwise
from alice_viz.exceptions import InputError
from alice_viz.lazy import lazy
from alice_viz.text import listed

UNKNOWN = -1
"""The code of a label that is no class of the model."""
UNLABELLED = -2
"""The code of a row whose label is not known."""
OUTPUT_LAYER = "outputs"
"""The name under which clipped log-probabilities stand in for a model without layers."""
ALL_LAYERS = "all"
"""The name that stands for all layers together."""
SMALLEST_PROBABILITY = 1e-12

COLUMNS = ("probabilities", "predictions", "labels", "label_names", "source_rows", "logits", "ids", "images")
"""The fields with a value for each row, besides the layers and the user's columns. They name files of a stored run."""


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
        from alice_viz.sources.checking import checked_split

        return checked_split(
            probabilities=probabilities,
            logits=logits,
            layers=layers,
            labels=labels,
            labelled=labelled,
            predictions=predictions,
            classes=classes,
            ids=ids,
            meta=meta,
            images=images,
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


def _column(name: str) -> Any:
    def gather(selection: Any) -> Any:
        values, rows = getattr(selection._whole, name), selection._rows
        if isinstance(values, dict):
            return {key: gathered(column, rows) for key, column in values.items()}
        return None if values is None else gathered(values, rows)

    return lazy(gather)


_Selection = type(
    "_Selection", (Split,), {"__module__": __name__} | {name: _column(name) for name in (*COLUMNS, "layers", "meta")}
)
"""Some rows of a Split. An array is copied when it is first read, so a filter costs nothing for the layers."""


def take(split: Split, rows: np.ndarray) -> Split:
    """The rows picked by a mask or by indices."""
    if rows.dtype == bool:
        if rows.all():
            return split
        rows = np.flatnonzero(rows)
    known = vars(split)
    selection: Split = object.__new__(_Selection)
    whole, rows = (known["_whole"], known["_rows"][rows]) if "_whole" in known else (split, rows)
    selection.__dict__.update(classes=split.classes, inputs=split.inputs, source=split.source, _whole=whole, _rows=rows)
    return selection


def layer_index(names: Sequence[str], name: str) -> int:
    """The position of a layer, or an error that lists the choices."""
    if name not in names:
        raise InputError(f"There is no layer called {name!r}. Choose one of: {listed(names, 20)}.")
    return list(names).index(name)

"""One part of a dataset as a model saw it: outputs, layers and labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from alice_viz.data import checking, limits
from alice_viz.data.image_attributes import image_attributes
from alice_viz.data.label_scale import LabelScale
from alice_viz.data.layers import OUTPUT_LAYER
from alice_viz.data.output_fields import class_fields, in_ranges, regression_fields
from alice_viz.data.spelling import is_prose
from alice_viz.data.tasks import CLASSIFICATION, REGRESSION, checked_task
from alice_viz.exceptions import InputError
from alice_viz.execution.blocks import gathered, rowwise
from alice_viz.lazy import lazy
from alice_viz.text import listed

SMALLEST_PROBABILITY = 1e-12
LONGEST_STORED_TEXT = 1000

COLUMNS = (
    "probabilities",
    "predictions",
    "labels",
    "label_names",
    "source_rows",
    "logits",
    "ids",
    "images",
    "answers",
    "top_probability",
    "predicted_values",
    "true_values",
)
"""The fields with a value for each row, besides the layers, the opinions and the user's columns."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Split:
    """A model's outputs and layers on n rows. Make one with `Split.from_arrays` or `extract`.

    Attributes
    ----------
    classes : tuple of str
        The names of the model's K classes, in the order of its output's columns.
    probabilities : ndarray of shape (n, K)
        Each row sums to 1.
    predictions : ndarray of shape (n,)
        Column numbers.
    labels : ndarray of shape (n,)
        Column numbers; -1 for a class that the model does not know, and -2 for no label.
    layers : dict of str to ndarray of shape (n, d)
        From the first layer to the penultimate.
    opinions : dict of str to ndarray of shape (n, d)
        Features from outside the model, for a second opinion.
    task : str
        "classification" or "regression".
    predicted_values, true_values : ndarray of shape (n,), or None
        A regression's output and labels, with NaN for no label. Its ``classes`` are then ranges of the label,
        ``predictions`` and ``labels`` the ranges of these numbers, and ``probabilities`` 1 for the predicted range.

    Examples
    --------
    >>> from alice_viz import Split
    >>> split = Split.from_arrays(logits=[[2, 0], [1, 3]], classes=["no", "yes"], labels=["no", "no"])
    >>> split.predictions.tolist(), split.labels.tolist()
    ([0, 1], [0, 0])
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
    opinions: dict[str, np.ndarray] = field(default_factory=dict)  # NaN in training rows that were not read
    source: str = "the arrays"
    answers: np.ndarray | None = None  # what the model said where that is no class, as in a refusal; else empty
    top_probability: np.ndarray | None = None  # the decision's probability, where a log has no other
    cells: dict[str, np.ndarray] = field(default_factory=dict)  # columns as written, where `meta` would alter them
    texts: tuple[str, ...] = ()  # the `cells` that stay text in a table with types
    decided: bool = True  # false where the likeliest class stands in for decisions that were not given
    threshold: float | None = None  # the model's own, from which it says the second of two classes
    predicted_values: np.ndarray | None = None
    true_values: np.ndarray | None = None
    scale: LabelScale | None = None  # set exactly for a regression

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
        opinions: Mapping[str, Any] | None = None,
        task: str | None = None,
    ) -> Split:
        """Check arrays from any framework. The arguments are the array file's keys (docs/formats.md).

        Parameters
        ----------
        probabilities : array-like of shape (n, K), optional
            The model's output. For two classes, n probabilities of the second will do.
        logits : array-like of shape (n, K), optional
            Its output before the softmax. A classifier needs one of these two.
        layers : mapping of str to array-like, optional
            n rows for each layer, from the first to the penultimate.
        labels : array-like of shape (n,), optional
            The true classes, by name or by column number, or the true numbers.
        labelled : array-like of bool, of shape (n,), optional
            Which rows have a label.
        predictions : array-like of shape (n,), optional
            The model's decisions, where they are not the likeliest class, or a regressor's output.
        classes : sequence, optional
            The names of the output's columns. By default their numbers.
        ids : array-like of shape (n,), optional
            The rows' names.
        meta : mapping of str to array-like of shape (n,), optional
            Columns to filter and group by.
        images : array-like, optional
            n images, of which thumbnails are kept.
        opinions : mapping of str to array-like, optional
            n rows of features from outside the model, such as another network's, for a second opinion.
        task : {"classification", "regression"}, optional
            By default a regression where ``predictions`` with fractions are the only output.

        Returns
        -------
        Split
            The checked arrays.

        Examples
        --------
        >>> from alice_viz import Split
        >>> split = Split.from_arrays(logits=[[2, 0], [1, 3]], classes=["no", "yes"], labels=["no", "no"])
        >>> split
        Split(2 rows, 2 classes, layers: outputs)
        >>> Split.from_arrays(predictions=[10.5, 31.2], labels=[12, 30])
        Split(2 rows, regression, layers: outputs)
        """
        alone = probabilities is None and logits is None
        if (
            checked_task(task) or (REGRESSION if alone and checking.has_fractions(predictions) else None)
        ) == REGRESSION:
            if not alone or classes is not None:
                raise InputError(
                    "A regression has no classes, probabilities or logits. Give its output as 'predictions' alone."
                )
            outputs = regression_fields(predictions, labels, labelled)
        else:
            outputs = class_fields(probabilities, logits, predictions, classes, labels, labelled)
        n_rows = len(outputs["predictions"])
        for word, named in (("layers", layers), ("opinions", opinions)):
            if named is not None and not hasattr(named, "items"):
                raise InputError(f"{word} has no names. Give a dictionary, as in {word}={{'name': features}}.")
        return Split(
            **outputs,
            source_rows=np.arange(n_rows),
            layers={
                str(name): checking.checked_layer(str(name), values, n_rows) for name, values in (layers or {}).items()
            },
            opinions={
                str(name): checking.checked_layer(str(name), values, n_rows, "opinion")
                for name, values in (opinions or {}).items()
            },
            ids=checking.checked_ids(ids, n_rows),
            meta=checking.checked_columns(meta, n_rows),
            images=None if images is None else checking.checked_images(images, n_rows),
            decided=predictions is not None,
        )

    def __len__(self) -> int:
        return len(self.predictions)

    def __repr__(self) -> str:
        kind = REGRESSION if self.scale else f"{len(self.classes)} classes"
        return f"Split({len(self):,} rows, {kind}, layers: {listed(self.features)})"

    @property
    def task(self) -> str:
        return REGRESSION if self.scale else CLASSIFICATION

    @property
    def is_text(self) -> bool:
        """Whether the model's input is one column of text."""
        return len(self.inputs) == 1 and self.meta[self.inputs[0]].dtype.kind == "U"

    @lazy
    def text_column(self) -> str | None:
        """The input that stands for a row in words: the only one, or else the first that is free text."""
        return next((name for name in self.inputs if self.is_text or is_prose(self.meta[name])), None)

    @lazy
    def features(self) -> dict[str, np.ndarray]:
        """The layers, or for a model without any, its clipped log-probabilities or its standardised prediction."""
        if self.layers:
            return self.layers
        return {OUTPUT_LAYER: standardised_predictions(self)[:, None] if self.scale else self.log_probabilities}

    @lazy
    def attributes(self) -> dict[str, np.ndarray]:
        """What is measured of the images, if there are any."""
        return {} if self.images is None else image_attributes(self.images)

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """The user's columns, and then the attributes whose names those have not taken."""
        return self.meta | {name: values for name, values in self.attributes.items() if name not in self.meta}

    @lazy
    def confidence(self) -> np.ndarray:
        """Each row's greatest probability. A regressor has none."""
        assert self.scale is None
        if self.top_probability is not None:
            return self.top_probability
        given = self.probabilities
        return rowwise(lambda rows: given[rows].max(axis=1), *given.shape)

    @lazy
    def log_probabilities(self) -> np.ndarray:
        """Finite even where a probability is exactly 0."""
        given = self.probabilities
        return rowwise(lambda rows: np.log(np.maximum(given[rows], SMALLEST_PROBABILITY)), *given.shape)


def on_scale(split: Split, scale: LabelScale) -> Split:
    """A regression's rows in another split's ranges."""
    return split if split.scale == scale else replace(split, **in_ranges(*numbers(split), scale))


def with_true_values(split: Split, values: np.ndarray) -> Split:
    """A regression's rows with other labels."""
    return replace(split, true_values=values, labels=scale_of(split).codes(values))


def scale_of(split: Split) -> LabelScale:
    assert split.scale is not None
    return split.scale


def numbers(split: Split) -> tuple[np.ndarray, np.ndarray]:
    """A regression's predicted and true values."""
    assert split.predicted_values is not None and split.true_values is not None
    return split.predicted_values, split.true_values


def residuals(split: Split) -> np.ndarray:
    """By how much each prediction is too high. NaN where a row has no label."""
    predicted, true = numbers(split)
    return predicted - true


def standardised_predictions(split: Split, rows: slice = slice(None)) -> np.ndarray:
    return scale_of(split).standardised(numbers(split)[0][rows])


def outputs_of(split: Split) -> np.ndarray:
    """n × K probabilities, or n × 1 predicted values."""
    return numbers(split)[0][:, None] if split.scale else split.probabilities


def output_order(split: Split) -> np.ndarray:
    """A number from 0 to 1 for each row, by which draws and samples do not depend on the order of the rows."""
    return 0.5 + np.arctan(standardised_predictions(split)) / np.pi if split.scale else split.confidence


def stored_text(column: np.ndarray, what: str = "A column") -> np.ndarray:
    """A column as a run can keep it."""
    return (
        limits.text_array([text[:LONGEST_STORED_TEXT] for text in column], what) if column.dtype == object else column
    )


def has_features(split: Split) -> bool:
    """Whether there is more to fit on than the model's outputs."""
    return bool(split.layers or split.opinions)


def has_only_decisions(split: Split) -> bool:
    """Whether nothing tells a sure answer from an unsure one."""
    return not has_features(split) and len(np.unique(output_order(split)[answered(split)].round(9))) <= 1


def answered(split: Split) -> np.ndarray:
    """The rows on which the model named one of its classes."""
    return np.ones(len(split), dtype=bool) if split.answers is None else split.answers == ""


def is_right(split: Split) -> np.ndarray:
    """The rows on which it named the label. A regressor is only ever right within a tolerance."""
    assert split.scale is None
    return (split.predictions == split.labels) & answered(split)


def prediction_names(split: Split) -> np.ndarray:
    """What it said on each row, or the range that this lies in."""
    names = np.array(split.classes)[split.predictions]
    return names if split.answers is None else np.where(answered(split), names, split.answers)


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
    opinions = _selected("opinions")
    label_names = _selected("label_names")
    source_rows = _selected("source_rows")
    logits = _selected("logits")
    ids = _selected("ids")
    images = _selected("images")
    meta = _selected("meta")
    answers = _selected("answers")
    top_probability = _selected("top_probability")
    cells = _selected("cells")
    predicted_values = _selected("predicted_values")
    true_values = _selected("true_values")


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
    shared = ("classes", "inputs", "source", "texts", "decided", "threshold", "scale")
    selection.__dict__.update({name: getattr(split, name) for name in shared}, whole=whole, rows=rows)
    return selection

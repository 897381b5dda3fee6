"""Rows and a model's outputs for them, made into a Split."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from alice_viz.data import limits
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import class_names, distinct_names
from alice_viz.data.split import LONGEST_STORED_TEXT, Split, stored_text
from alice_viz.data.tasks import REGRESSION
from alice_viz.exceptions import InputError
from alice_viz.io.amounts import in_unit, label_amounts
from alice_viz.io.recognition import EITHER_TASK, tally
from alice_viz.io.unsupported import SEVERAL_OUTPUTS, is_one_hot, refuse_several_labels
from alice_viz.models.base import Model, Outputs
from alice_viz.pipeline.passes import run_model

_MOSTLY = 0.8


def extract_split(model: Model, rows: Dataset, layers: Sequence[str] | None, classes: Sequence[Any] | None) -> Split:
    """Without ``classes``, the names are the model's or else the data's own, and never a guess."""
    outputs = run_model(model, rows, layers)
    if model.task == REGRESSION:
        return regression_split(rows, outputs)
    if classes is None:
        question_one_output(model, with_yielded(rows, outputs), outputs)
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
    limits.check_texts(classes, len(rows), f"{rows.source}: The column of predicted classes")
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
    if rows.labels is not None and not is_one_hot(rows.labels):
        refuse_several_labels(rows.labels)
    scores = {"probabilities": outputs.probabilities, "logits": outputs.logits}
    return _assembled(rows, outputs, **scores, predictions=predictions, classes=classes, labels=labels)


def regression_split(given: Dataset, outputs: Outputs) -> Split:
    """`to_split` for a regressor. Its ranges are those of its own labels, until it is aligned with a run's."""
    rows, values = with_yielded(given, outputs), outputs.scores
    if values.shape[1] > 1:
        raise InputError(
            f"{rows.source}: The model gives {values.shape[1]:,} numbers for each row. {SEVERAL_OUTPUTS} "
            "If it is a classifier, leave --task out."
        )
    labels, unit = label_amounts(rows)
    return in_unit(_assembled(rows, outputs, predictions=values, labels=labels, task=REGRESSION), unit)


def question_one_output(model: Model, rows: Dataset, outputs: Outputs) -> None:
    """A single output may be the logit of two classes or an amount, and labels of many numbers speak for the second."""
    if model.task or model.classes or outputs.scores.shape[1] != 1 or (found := tally(rows.labels)) is None:
        return
    if found.is_continuous or np.sort(found.counts)[-2:].sum() < _MOSTLY * found.counts.sum():
        raise InputError(f"{rows.source}: The model has one output, and the labels are {found.words}. {EITHER_TASK}")


def _as_text(ids: np.ndarray) -> np.ndarray:
    return limits.text_array(list(map(str, ids)), "The column of ids") if ids.dtype == object else ids.astype(str)


def _assembled(rows: Dataset, outputs: Outputs, **arrays: Any) -> Split:
    """``arrays`` are the output and the labels, as `Split.from_arrays` takes them."""
    shown = {name: values for name, values in rows.columns.items() if name not in rows.hidden}
    try:
        split = Split.from_arrays(
            **arrays,
            layers=outputs.layers if rows.is_log else rows.embeddings | outputs.layers,
            meta={name: stored_text(values, f"Column {name!r}") for name, values in shown.items()},
            images=rows.images.thumbnails if rows.images else outputs.images,
        )
        ids = None if rows.ids is None else _as_text(rows.ids)
    except InputError as error:
        raise InputError(f"{rows.source}: {error}") from None
    long = {name: values for name, values in shown.items() if split.meta[name].itemsize >= 4 * LONGEST_STORED_TEXT}
    return replace(
        split,
        source=rows.source,
        opinions=rows.opinions,
        source_rows=rows.positions,
        ids=ids,
        inputs=tuple(name for name in outputs.inputs if name in shown),
        answers=outputs.answers if outputs.answers is not None and (outputs.answers != "").any() else None,
        top_probability=outputs.top_probability,
        threshold=outputs.threshold,
        cells=long | {name: cells for name, cells in rows.cells.items() if name in shown},
        texts=tuple(name for name in shown if name in long or name in rows.texts),
    )

"""Which of a model's outputs is which of the data's classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from alice_viz.data import limits
from alice_viz.data.classes import Classes, classes_of
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import class_names, loosely, match, name_of
from alice_viz.exceptions import InputError
from alice_viz.io.amounts import label_amounts
from alice_viz.io.recognition import ask_for_task
from alice_viz.models.base import Outputs
from alice_viz.text import listed, percent

MOST_CLASSES = 1000


def label_classes(rows: Dataset) -> tuple[str, ...]:
    """The classes that the labels show."""
    return classes_of(rows.labels).names


def classes_to_learn(rows: Dataset, named: Sequence[Any] | None = None, task: str | None = None) -> Classes:
    """The same, checked for a model that has no classes of its own. ``named`` is from `--classes`."""
    where = f"{rows.source}: " + (f"Column {rows.target!r}" if rows.target else "It")
    asked = ask_for_task(rows.labels, where) if named is None and task is None else []
    found = classes_of(rows.labels, [name_of(name) for name in named or ()])
    if len(found.names) < 2:
        raise InputError(
            f"{where} has {'only one class' if found.names else 'no labels'}. It takes at least two classes."
        )
    if len(found.names) > (most := min(MOST_CLASSES, max(10, len(rows) // 3))):
        raise InputError(
            f"{where} has {len(found.names):,} different labels in {len(rows):,} rows, so they are no classes. "
            f"The limit is {most:,}. Choose another --target."
        )
    try:
        limits.check_texts(found.names, len(rows), "Its column of labels")
        limits.check_outputs(len(rows), len(found.names))
    except InputError as error:
        raise InputError(f"{rows.source}: {error}") from None
    return replace(found, doubts=(*asked, *(f"{where}: {doubt}" for doubt in found.doubts)))


def amounts_to_learn(rows: Dataset) -> np.ndarray:
    """A regression's labels, with NaN where a row has none, checked for a model that is to be trained."""
    labels = label_amounts(rows)[0]
    if (known := labels[~np.isnan(labels)]).size and np.ptp(known):
        return labels
    found = f"Every label is {known[0]:g}" if known.size else "It has no labels"
    raise InputError(f"{rows.source}: {found}, so there is nothing to learn. Name the column to predict with --target.")


def name_outputs(named: tuple[str, ...] | None, train: Dataset, outputs: Outputs, notes: list[str]) -> tuple[str, ...]:
    """The model's own class names, a dataset's, or for a model that only numbers them, what its predictions show."""
    output, count = outputs.scores, outputs.n_classes
    numbers = class_names(None, count)
    if named is not None and named != numbers:
        return class_names(named, count)
    if train.classes and len(train.classes) == count:
        return train.classes
    if train.labels is None or train.labels.shape != (len(output),):  # such as one-hot rows
        return numbers
    labels = label_classes(train)
    if labels and set(labels) <= set(unnamed := tuple(f"LABEL_{number}" for number in numbers)):  # as transformers has
        return unnamed
    by_number = all(loosely(name) in numbers or name == "-1" for name in labels)
    if by_number:
        return numbers
    if len(labels) != count:
        if any(loosely(name) in numbers for name in labels):
            return numbers
        raise InputError(
            f"{train.source}: The model has {count} outputs and no names for them, and the labels are {len(labels)} "
            f"classes ({listed(labels)}). Name the outputs, in order, with --classes."
        )
    predicted = (
        output.argmax(axis=1)
        if output.shape[1] > 1
        else (output[:, 0] > (0.5 if outputs.logits is None else 0)).astype(int)
    )
    codes = match(train.labels, labels)[0]
    together = np.zeros((count, count))
    np.add.at(together, (predicted[codes >= 0], codes[codes >= 0]), 1)
    columns, chosen = linear_sum_assignment(together, maximize=True)
    matched = tuple(labels[code] for code in chosen)
    notes.append(
        "The model does not name its outputs, so they were matched to the labels by its "
        "predictions on the first labelled rows, "
        f"of which {percent(together[columns, chosen].sum() / together.sum())} then agree: "
        f"{listed((f'{column} = {name}' for column, name in enumerate(matched)), 12)}. "
        "If that is wrong, give --classes."
    )
    return matched

"""Which of a model's outputs is which of the data's classes."""

import logging
from collections import Counter

import numpy as np
from scipy.optimize import linear_sum_assignment

from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import class_names, is_missing_label, loosely, match, names_of
from alice_viz.exceptions import InputError
from alice_viz.models.base import Outputs
from alice_viz.text import listed, percent

MOST_CLASSES = 1000

logger = logging.getLogger(__name__)


def label_classes(rows: Dataset) -> tuple[str, ...]:
    """The classes that the labels show, each in its commonest spelling. Numbers come in their own order."""
    spellings: dict[str, str] = {}
    for name, _ in Counter(names_of(rows.labels).tolist() if rows.labels is not None else []).most_common():
        if not is_missing_label(name):
            whole = loosely(name).lstrip("-").isdecimal() and not name.isalpha()
            spellings.setdefault(loosely(name), loosely(name) if whole else name)
    if sum(key.lstrip("-").isdecimal() for key in spellings) == len(spellings.keys() - {"-", "none"}) > 1:
        spellings = {key: name for key, name in spellings.items() if key not in ("-", "none")}  # gaps among numbers
    in_order = sorted(spellings, key=lambda key: (0, int(key), "") if key.lstrip("-").isdecimal() else (1, 0, key))
    return tuple(spellings[key] for key in in_order)


def classes_to_learn(rows: Dataset) -> tuple[str, ...]:
    """`label_classes`, checked for a model that is about to be trained."""
    classes = label_classes(rows)
    where = f"{rows.source}: " + (f"Column {rows.target!r}" if rows.target else "It")
    if len(classes) < 2:
        raise InputError(
            f"{where} has {'only one class' if classes else 'no labels'}. Training takes at least two classes."
        )
    if len(classes) > min(MOST_CLASSES, max(10, len(rows) / 3)):
        raise InputError(
            f"{where} has {len(classes):,} different labels in {len(rows):,} rows, so they are no classes. "
            "Choose another --target."
        )
    return classes


def other_class(rows: Dataset) -> str | None:
    """For a table with a single ``prob_<class>`` column, the class that it leaves out."""
    if len(rows.outputs) != 1:
        return None
    [named] = rows.outputs
    others = [name for name in label_classes(rows) if loosely(name) != loosely(named)]
    if len(others) != 1:
        raise InputError(
            f"{rows.source}: prob_{named} is the only output, so the labels should be {named} and one other class, "
            f"not {listed(label_classes(rows))}. Give a prob_<class> column for each class."
        )
    return others[0]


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
    by_number = all(loosely(name) in numbers or name == "-1" for name in labels)
    if by_number and (len(labels) != count or "-1" in labels):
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
    if by_number:
        # A model trained on folders called 0 to 10 has them in the order 0, 1, 10, 2.
        agreeing, best = np.trace(together) / together.sum(), together[columns, chosen].sum() / together.sum()
        if best > 0.8 and agreeing < best - 0.3:
            notes.append(
                f"The labels are taken for the outputs' numbers, and only {percent(agreeing)} of the training rows "
                f"agree. In the order {listed(matched, 20)}, {percent(best)} would. If that is right, give --classes."
            )
            logger.warning("%s", notes[-1])
        return numbers
    notes.append(
        "The model does not name its outputs, so they were matched to the labels by its "
        "predictions on the training rows, "
        f"of which {percent(together[columns, chosen].sum() / together.sum())} then agree: "
        f"{listed((f'{column} = {name}' for column, name in enumerate(matched)), 12)}. "
        "If that is wrong, give --classes."
    )
    logger.warning("%s", notes[-1])
    return matched

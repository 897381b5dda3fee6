"""The classes of a prediction log, whose probabilities, decisions and labels may each spell them in their own way."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from alice_viz.data.classes import classes_of
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import class_names, is_answer, loosely, match, name_of
from alice_viz.data.schema import PROBABILITY
from alice_viz.exceptions import InputError
from alice_viz.io.output_columns import prefixed_columns
from alice_viz.io.recognition import ask_for_task, tally
from alice_viz.models.base import Outputs
from alice_viz.models.matching import classes_to_learn, label_classes, name_outputs
from alice_viz.text import listed, words


@dataclass(frozen=True)
class LogClasses:
    """The run's ``names``, and the same classes as the log's ``outputs`` and ``decisions`` spell them."""

    names: tuple[str, ...]
    outputs: tuple[str, ...]
    decisions: tuple[str, ...]
    doubts: tuple[str, ...]


def log_classes(rows: Dataset, named: Sequence[Any] | None, task: str | None = None) -> LogClasses:
    """Those of its columns of probabilities, or else those that its labels show. ``named`` is from `--classes`."""
    doubts: list[str] = []
    if task is None and 0 < len(rows.outputs) <= 10:
        doubts += ask_for_task(rows.labels, f"{rows.source}: Its label")
    if task is None and named is None and not rows.outputs:
        doubts += _question_decisions(rows)
    if len(rows.outputs) > 1:
        outputs = tuple(rows.outputs)
    elif named is not None and not _renames(rows, named):
        outputs = class_names(named, 2 if rows.outputs else len(named))
    else:
        outputs = _two_classes(rows) if rows.outputs else _shown_classes(rows, doubts, task)
    names = outputs if named is None else class_names(named, len(outputs))
    if named is None and len(rows.outputs) > 1 and outputs == class_names(None, len(outputs)):
        names = _by_decisions(rows) or name_outputs(None, rows, _probabilities(rows), doubts)
    decisions = outputs if rows.predictions is None else _decisions_spelling(rows, outputs, names, named is not None)
    return LogClasses(names, outputs, decisions, tuple(doubts))


def _question_decisions(rows: Dataset) -> list[str]:
    """Decisions of many numbers may be amounts, unless they are whole and the labels show their classes."""
    said = tally(rows.predictions)
    if said and said.is_continuous and (said.has_fractions or len(label_classes(rows)) <= 1):
        return ask_for_task(rows.predictions, f"{rows.source}: Its prediction")
    return []


def _probabilities(rows: Dataset) -> Outputs:
    return Outputs(probabilities=np.column_stack(list(rows.outputs.values())), layers={})


def _by_decisions(rows: Dataset) -> tuple[str, ...] | None:
    """Names for columns that only number the classes: each is the decision that is made where it is high."""
    if rows.predictions is None:
        return None
    said = [name for name, _ in Counter(rows.predictions[rows.predictions != ""]).most_common(len(rows.outputs))]
    if len(said) < len(rows.outputs) or {loosely(name) for name in said} == set(rows.outputs):
        return None
    scores = _probabilities(rows).scores
    means = np.array([scores[rows.predictions == name].mean(axis=0) for name in said])
    names = tuple(name_of(said[at]) for at in linear_sum_assignment(means.T, maximize=True)[1])
    labels = {loosely(name) for name in label_classes(rows)}
    return names if len(labels) < 2 or labels <= set(map(loosely, names)) else None


def _decisions_spelling(
    rows: Dataset, outputs: tuple[str, ...], names: tuple[str, ...], is_named: bool
) -> tuple[str, ...]:
    """The spelling that most decisions have. They count as column numbers only where the classes have a known order."""
    assert rows.predictions is not None
    said, numbers = Counter(rows.predictions.tolist()), class_names(None, len(names))
    has_order = is_named or len(rows.outputs) > 1 or all(map(is_answer, names)) or names == numbers
    spellings = [outputs, names, *([numbers, tuple(f"LABEL_{number}" for number in numbers)] if has_order else [])]

    def matching(spelling: tuple[str, ...]) -> int:
        known = set(map(loosely, spelling))
        return sum(count for name, count in said.items() if loosely(name) in known)

    if matching(best := max(spellings, key=matching)):
        return best
    raise InputError(
        f"{rows.source}: Its decisions ({listed(filter(None, said), 4) or 'none'}) and its classes ("
        f"{listed(names, 4)}) have no class in common. "
        "If one side numbers the classes, name them in that order with --classes."
    )


def _renames(rows: Dataset, named: Sequence[Any]) -> bool:
    """Whether `--classes` gives other names to the two classes of a single ``prob_<class>`` column."""
    of = next(iter(rows.outputs), "")
    return _is_named_for_it(rows) and match(np.array([of], dtype=object), tuple(map(name_of, named)))[0][0] < 0


def _is_named_for_it(rows: Dataset) -> bool:
    return bool(rows.schema and prefixed_columns(column.name for column in rows.schema.having(PROBABILITY)))


def _shown_classes(rows: Dataset, doubts: list[str], task: str | None) -> tuple[str, ...]:
    """Without labels, or with a single one, the short decisions that recur are the classes."""
    assert rows.predictions is not None
    said = Counter(rows.predictions.tolist())
    if len(label_classes(rows)) > 1:
        found = classes_to_learn(rows, task=task)
        doubts += found.doubts
        decided = {loosely(name) for name in said}
        if 0 < len(never := [name for name in found.names if loosely(name) not in decided]) < len(found.names):
            doubts.append(
                f"{rows.source}: The model never says {listed(map(repr, never))}, so all rows with that label fail. "
                "If it stands for no label, empty those cells."
            )
        return found.names
    longest = 1 + np.median([len(words(text)) for text in rows.predictions[:2000]])
    answers = [text for text in rows.predictions if said[text] > 1 and len(words(text)) <= longest]
    shown = np.array([*answers, *label_classes(rows) * 2], dtype=object)
    if len(classes_of(shown).names) < 2:
        raise InputError(f"{rows.source}: Its rows show fewer than two classes. Name them all with --classes.")
    names = classes_to_learn(replace(rows, labels=shown), task=task).names
    doubts.append(
        f"{rows.source}: The decisions that recur are taken for the classes: {listed(names, 20)}. "
        "If a refusal is among them, or a class is not, name them with --classes."
    )
    return names


def _two_classes(rows: Dataset) -> tuple[str, ...]:
    """The class that the one column of probabilities is for comes second."""
    [of] = rows.outputs
    labels = label_classes(rows)
    shown = rows.labels if len(labels) > 1 or rows.predictions is None else np.append(rows.predictions, labels)
    names = classes_of(shown).names
    if len(names) > 2 and shown is not None:  # a stray label is then reported as no class of the model
        sizes = np.bincount(np.maximum(match(shown, names)[0] + 1, 0), minlength=len(names) + 1)[1:]
        names = tuple(name for name, size in zip(names, sizes, strict=True) if size > max(1, len(shown) / 200))
    if all(loosely(name) in ("0", "1") for name in (*names, of or "1")) and len(names) < 2:
        names = ("0", "1")
    place = match(np.array([of], dtype=object), names)[0][0] if of and names else 1
    others = [name for at, name in enumerate(names) if at != place]
    if len(others) != 1 or (len(names) < 2 and not of):
        raise InputError(
            f"{rows.source}: It has one column of probabilities, so there should be two classes, and it shows "
            f"{listed(names) or 'none'}. Empty the cells that stand for no label, name the two with --classes, "
            "or give a prob_<class> column for each class."
        )
    return others[0], of if _is_named_for_it(rows) or place < 0 else names[place]

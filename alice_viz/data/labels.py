"""Labels, matched to a model's classes by name and never by sorting."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.data import limits
from alice_viz.exceptions import InputError
from alice_viz.text import listed

UNKNOWN = -1
"""The code of a label that is no class of the model."""
UNLABELLED = -2
"""The code of a row whose label is not known."""

_BOOLEANS = {"false": "0", "true": "1"}
_ANSWERS = {"no": "0", "n": "0", "negative": "0", "yes": "1", "y": "1", "positive": "1"}
_MISSING = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "?", "\\n", "unlabeled", "unlabelled"}
"""Spellings of a missing label. "None" and "-" are missing too, unless they are a class."""


def name_of(value: Any) -> str:
    """How a label is shown: 3, 3.0, "3" and b"3" are all "3", and a missing value is empty."""
    if isinstance(value, bytes):
        value = value.decode("utf-8", errors="replace")
    if value is None or value is pd.NA or (isinstance(value, float | np.floating) and np.isnan(value)):
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def names_of(values: np.ndarray) -> np.ndarray:
    """`name_of` for a whole array."""
    if values.dtype == object:
        return limits.text_array([name_of(value) for value in values])
    distinct, positions = np.unique(values, return_inverse=True)
    return limits.text_array([name_of(value) for value in distinct])[positions]


def loosely(name: str) -> str:
    """A spelling that ignores letter case and spacing, and takes "1.0", "01" and "True" for "1"."""
    name = " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
    whole = re.fullmatch(r"([+-]?\d{1,18})([.,]0*)?", name)
    return str(int(whole[1])) if whole else _BOOLEANS.get(name, name)


def is_missing_label(name: str) -> bool:
    return name.casefold() in _MISSING


def is_answer(name: str) -> bool:
    """Whether it is a way to say yes or no."""
    return name.casefold() in _BOOLEANS or name.casefold() in _ANSWERS


def distinct_names(names: Sequence[Any]) -> tuple[str, ...]:
    """A model's class names, with the column's number after any that occurs twice, as "crane" does in ImageNet."""
    counts = Counter(map(name_of, names))
    return tuple(name if counts[name] == 1 else f"{name} ({column})" for column, name in enumerate(map(name_of, names)))


def class_names(classes: Sequence[Any] | np.ndarray | None, count: int) -> tuple[str, ...]:
    """One distinct name for each of the output's columns."""
    limits.at_most(count, limits.CLASSES, "classes", "Merge some of them.")
    if classes is None:
        return tuple(str(column) for column in range(count))
    given = np.asarray(classes, dtype=object)
    if given.shape != (count,):
        raise InputError(
            f"'classes' has {given.size} names but the model's output has {count} classes. "
            "Give one name for each column, in the columns' order."
        )
    names = tuple(name_of(name) for name in given)
    if len(set(names)) < count or "" in names:
        raise InputError(f"'classes' has an empty or repeated name ({listed(names)}). Give each its own.")
    return names


def match(values: np.ndarray, classes: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each value's column number (or UNKNOWN or UNLABELLED), and its name.

    Integers are column numbers where the classes' names are words, which they could never match.
    """
    given, positions = np.unique(names_of(values) if values.dtype == object else values, return_inverse=True)
    distinct, merged = np.unique(names_of(given), return_inverse=True)
    positions = merged[positions]
    exact = {name: column for column, name in enumerate(classes)}
    spellings = Counter(map(loosely, classes))
    loose = {loosely(name): column for column, name in enumerate(classes) if spellings[loosely(name)] == 1}
    # ImageNet's classes are lists of synonyms, and a folder is called after one of them.
    synonyms = [
        (loosely(word), column) for column, name in enumerate(classes) if ", " in name for word in name.split(",")
    ]
    uses = Counter(word for word, _ in synonyms)
    loose = {word: column for word, column in synonyms if uses[word] == 1} | loose
    numbers = values.dtype.kind in "biuf" or all(
        re.fullmatch(r"-?\d+", loosely(name)) or is_missing_label(name) for name in distinct
    )
    if numbers and not any(re.fullmatch(r"-?\d+(\.\d+)?", loosely(name)) for name in classes):
        loose = {str(column): column for column in range(len(classes))}
        answers = [_ANSWERS.get(loosely(name)) for name in classes]
        if set(answers) == {"0", "1"} and not any(name.isdecimal() for name in distinct):
            loose = {str(answer): column for column, answer in enumerate(answers)}  # True is "yes", wherever that is

    def code(name: str) -> int:
        otherwise = UNLABELLED if is_missing_label(name) or name.casefold() in ("none", "-") else UNKNOWN
        return exact.get(name, loose.get(loosely(name), otherwise))

    codes = [code(str(name)) for name in distinct]
    shown = [
        classes[column] if column >= 0 else name if column == UNKNOWN else ""
        for column, name in zip(codes, distinct, strict=True)
    ]
    limits.check_texts(shown, len(positions), "The column of labels")
    return np.array(codes, dtype=np.int32)[positions], np.array(shown, dtype=str)[positions]

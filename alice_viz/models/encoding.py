"""A table's columns as numbers, for the models that the product trains and for the input layer.

The encoding is stored in the run as JSON, so that it outlives any version of scikit-learn.
"""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from alice_viz.data import limits
from alice_viz.data.columns import require_column
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import loosely, names_of
from alice_viz.exceptions import InputError
from alice_viz.text import listed, words

MOST_CATEGORIES, MOST_WORDS = 40, 1000

Encoding = list[dict[str, Any]]
"""For each column its ``name``, its ``kind`` (number, category or text) and what was learnt of it."""

logger = logging.getLogger(__name__)


def is_prose(values: np.ndarray) -> bool:
    """Whether a column holds free text, and not numbers or a few categories."""
    sample = [text for text in values[:2000] if text] if values.dtype == object else []
    return (
        bool(sample)
        and len(set(sample)) > min(MOST_CATEGORIES, len(sample) / 2)
        and sum(len(words(text)) for text in sample) >= 2.5 * len(sample)
    )


def fit_encoding(rows: Dataset) -> tuple[Encoding, list[str]]:
    """Learn medians, scales, categories and words from the training rows. Also returns the columns of no use."""
    encoding: Encoding = []
    for name in rows.inputs:
        values = rows.columns[name]
        if values.dtype.kind in "biuf":
            known = values[~np.isnan(values.astype(float))].astype(float)
            if len(known):
                learnt = {
                    "median": float(np.median(known)),
                    "mean": float(known.mean()),
                    "scale": float(known.std()) or 1.0,
                }
                encoding.append({"name": name, "kind": "number", "gaps": len(known) < len(values), **learnt})
        elif is_prose(values):
            counts = Counter(word for text in values for word in sorted(set(words(text))))
            common = {
                word: float(np.log(len(values) / count) + 1)
                for word, count in counts.most_common(MOST_WORDS)
                if count > 1
            }
            if common:
                encoding.append({"name": name, "kind": "text", "words": common})
        else:
            counts = Counter(_categories(values).tolist())
            kept = sorted(category for category, count in counts.most_common(MOST_CATEGORIES) if count > 1)
            # A column of ids or dates has hardly a value twice.
            if sum(map(counts.__getitem__, kept)) > len(values) / 10:
                encoding.append({"name": name, "kind": "category", "categories": kept})
    return encoding, [name for name in rows.inputs if name not in {column["name"] for column in encoding}]


def encode(encoding: Encoding, rows: Dataset) -> tuple[np.ndarray, list[str]]:
    """n × d, and the rows' own names of the columns that were read. A new category is all zeros."""
    names = [require_column(rows.columns, column["name"], "that the model reads") for column in encoding]
    widths = [len(feature_names([column])) for column in encoding]
    limits.at_most(sum(widths), limits.FEATURES, "features once it is encoded", "Leave columns out with --ignore.")
    encoded = np.zeros((len(rows), sum(widths)), dtype=np.float32)
    for column, name, block in zip(encoding, names, np.split(encoded, np.cumsum(widths)[:-1], axis=1), strict=True):
        values = rows.columns[name]
        if column["kind"] == "number":
            numbers = as_numbers(name, values)
            block[:, 0] = np.clip(
                (np.nan_to_num(numbers, nan=column["median"]) - column["mean"]) / column["scale"], -1e9, 1e9
            )
            block[:, 1:] = np.isnan(numbers)[:, None]
        elif column["kind"] == "category":
            block[:] = _categories(values)[:, None] == np.array(column["categories"])
        else:
            _weigh_words(as_texts(values), column["words"], block)
    return encoded, names


def feature_names(encoding: Encoding) -> list[str]:
    """What each column of `encode`'s result stands for."""
    names = []
    for column in encoding:
        if column["kind"] == "number":
            names.append(column["name"])
            if column["gaps"]:
                names.append(f"{column['name']} is missing")
        else:
            names += [f"{column['name']}: {value}" for value in column.get("words") or column["categories"]]
    return names


def as_numbers(name: str, values: np.ndarray) -> np.ndarray:
    if values.dtype != object:
        return values.astype(np.float64)
    truths = {"": np.nan, "true": 1.0, "false": 0.0}
    odd = [text for text in values if text.casefold() not in truths]
    if odd:
        example = next((text for text in odd if not re.fullmatch(r"[-+\d.,eE]+", text)), odd[0])
        raise InputError(
            f"Column {name!r} holds text such as {example!r}, where the model reads numbers. "
            "Correct it, or empty those cells."
        )
    return np.array([truths[text.casefold()] for text in values])


def as_texts(values: np.ndarray) -> list[str]:
    return list(values) if values.dtype == object else names_of(values).tolist()


def _categories(values: np.ndarray) -> np.ndarray:
    distinct, positions = np.unique(names_of(values), return_inverse=True)
    return np.array([loosely(name) for name in distinct])[positions]


def _weigh_words(texts: Sequence[str], weights: dict[str, float], block: np.ndarray) -> None:
    """Which words occur, weighted by their rarity, at a length that does not depend on the text's."""
    places = {word: place for place, word in enumerate(weights)}
    for row, text in enumerate(texts):
        for word in set(words(text)) & places.keys():
            block[row, places[word]] = weights[word]
    block *= 3 / np.maximum(np.linalg.norm(block, axis=1, keepdims=True), 1e-9)


def learn_encoding(train: Dataset) -> Encoding:
    """`fit_encoding`, with a warning on the columns of no use."""
    encoding, useless = fit_encoding(train)
    if useless:
        logger.warning("Not used as input, being empty or different in nearly every row: %s.", listed(useless, 20))
    return encoding

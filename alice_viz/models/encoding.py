"""A table's columns as numbers, for the models that the product trains and for a log's input layer.

The encoding is stored in the run as JSON, so that it outlives any version of scikit-learn.
"""

import logging
import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.data import limits
from alice_viz.data.columns import require_column
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import is_missing_label, loosely, names_of
from alice_viz.data.schema import TEXT, TIME_TYPES
from alice_viz.data.spelling import category_finder, distinct_cells, is_prose, merged_spellings
from alice_viz.data.times import as_times
from alice_viz.exceptions import InputError
from alice_viz.io.cells import MISSING_NUMBER, MISSING_TEXT
from alice_viz.text import listed, words

MOST_WORDS = 1000
_CELLS, _FEWEST_SLOTS, _MOST_SLOTS = 5 * 10**7, 64, 2048
"""A column's categories get a feature each, up to the number that fits into so many cells."""
_CYCLES = {"day": 1, "week": 7, "year": 365.2425}

Encoding = list[dict[str, Any]]
"""For each column its ``name``, its ``kind`` and what was learnt of it.

Runs of formats 1 and 2 have the kind "category", which takes no heed of letter case and reads "None" as a gap.
"""

logger = logging.getLogger(__name__)


def fit_encoding(rows: Dataset) -> tuple[Encoding, list[str]]:
    """Learn medians, scales, categories and words from the training rows. Also returns the columns of no use."""
    types = rows.schema.types if rows.schema else {}
    learnt = {name: _learnt(name, rows.columns[name], types.get(name)) for name in rows.inputs}
    encoding = [{"name": name, **column} for name, column in learnt.items() if column]
    return encoding, [name for name, column in learnt.items() if not column]


def learn_encoding(train: Dataset) -> Encoding:
    """`fit_encoding`, with warnings on what it could not use in full."""
    encoding, useless = fit_encoding(train)
    if useless:
        logger.warning("Not used as input, being empty or different in nearly every row: %s.", listed(useless, 20))
    for column in encoding:
        if len(column.get("slots", ())) > len(column.get("features", ())):
            sizes = f"{len(column['slots']):,} categories share {len(column['features']):,} features"
            logger.warning("In column %r, %s, so rare ones are not all told apart.", column["name"], sizes)
    return encoding


def encode(encoding: Encoding, rows: Dataset) -> tuple[np.ndarray, list[str]]:
    """n × d, and the names of the columns that were read. A new category is all zeros."""
    names = [require_column(rows.columns, column["name"], "that the model reads") for column in encoding]
    widths = [len(feature_names([column])) for column in encoding]
    limits.at_most(sum(widths), limits.FEATURES, "features once it is encoded", "Leave columns out with --ignore.")
    holds = f"Its {len(rows):,} rows of {sum(widths):,} features take {{}} once they are encoded"
    limits.bytes_at_most(4 * len(rows) * sum(widths), limits.UNPACKED_BYTES, "Give fewer rows or columns.", holds)
    encoded = np.zeros((len(rows), sum(widths)), dtype=np.float32)
    for column, name, block in zip(encoding, names, np.split(encoded, np.cumsum(widths)[:-1], axis=1), strict=True):
        _ENCODERS[column["kind"]](column, rows.columns[name], block)
    return encoded, names


def feature_names(encoding: Encoding) -> list[str]:
    """What each column of `encode`'s result stands for."""
    names = []
    for column in encoding:
        name, kind = column["name"], column["kind"]
        if kind == "number":
            names += [name, f"{name} is missing"] if column["gaps"] else [name]
        elif kind == "vector":
            names += [f"{name}: {position}" for position in range(len(column["mean"]))]
        elif kind == "time":
            names += [f"{name}: {wave} of the {cycle}" for cycle in column["cycles"] for wave in ("sine", "cosine")]
        else:
            names += [
                f"{name}: {value}" for value in column.get("words") or column.get("features") or column["categories"]
            ]
    return names


def as_numbers(name: str, values: np.ndarray) -> np.ndarray:
    """One number for each row, or n × d for vectors."""
    if values.dtype.kind == "M":
        raise InputError(f"Column {name!r} holds times, where the model reads numbers. Leave it out with --ignore.")
    if values.dtype != object:
        return values.astype(np.float64)
    cells, positions = distinct_cells(values)
    truths = {"true": 1.0, "false": 0.0} | dict.fromkeys(MISSING_NUMBER, np.nan)
    numbers = [truths.get(cell.casefold(), cell) for cell in cells]
    if odd := [cell for cell in numbers if isinstance(cell, str) and not re.fullmatch(r"[-+]?\d*\.?\d+", cell)]:
        example = next((text for text in odd if not re.fullmatch(r"[-+\d.,eE]+", text)), odd[0])
        raise InputError(
            f"Column {name!r} holds text such as {example!r}, where the model reads numbers. "
            "Correct it, or empty those cells."
        )
    return np.array(numbers, dtype=np.float64)[positions]


def as_texts(values: np.ndarray) -> list[str]:
    return list(values) if values.dtype == object else names_of(values).tolist()


def _learnt(name: str, values: np.ndarray, kind: str | None) -> dict[str, Any] | None:
    if values.ndim > 1:
        scale = float(np.sqrt(values.var(axis=0, dtype=np.float64).mean()))
        return {"kind": "vector", "mean": values.mean(axis=0, dtype=np.float64).tolist(), "scale": scale or 1.0}
    if values.dtype.kind == "M" or kind in TIME_TYPES:
        return _learnt_cycles(_days(values, name))
    if values.dtype != object:
        known = values[~np.isnan(values.astype(float))].astype(float)
        if not len(known):
            return None
        # A constant's mean can be off in its last bit. Scaled by that, it would be enormous once it moves.
        mean, scale = (known.mean(), known.std()) if np.ptp(known) else (known[0], 1)
        moments = {"median": float(np.median(known)), "mean": float(mean), "scale": float(scale) or 1.0}
        return {"kind": "number", "gaps": len(known) < len(values), **moments}
    if kind == TEXT or (kind is None and is_prose(values)):
        counts = Counter(word for text in values for word in sorted(set(words(text))))
        common = {word: float(np.log(len(values) / n) + 1) for word, n in counts.most_common(MOST_WORDS) if n > 1}
        return {"kind": "text", "words": common} if common else None
    return _learnt_categories(values)


def _learnt_cycles(days: np.ndarray) -> dict[str, Any] | None:
    """The hour, weekday and season, as far as the rows go round them. The date itself is new in every later row."""
    days = days[~np.isnan(days)]
    cycles = [
        cycle
        for cycle, length in _CYCLES.items()
        if len(days) and np.ptp(days) >= length and len(np.unique((days % length).round(4))) > 1
    ]
    return {"kind": "time", "cycles": cycles} if cycles else None


def _learnt_categories(values: np.ndarray) -> dict[str, Any] | None:
    spellings, counts = Counter(values.tolist()), Counter[str]()
    for spelling, category in merged_spellings(spellings).items():
        counts[category] += spellings[spelling]
    common = [category for category, count in counts.most_common() if count > 1]
    if sum(map(counts.__getitem__, common)) <= len(values) / 10:  # ids have hardly a value twice
        return None
    most = int(np.clip(_CELLS // len(values), _FEWEST_SLOTS, _MOST_SLOTS))
    own = most // 2 if len(common) > most else most
    features = sorted(common[:own], key=lambda name: ("" if is_missing_label(name) else loosely(name), name))
    slots = {category: slot for slot, category in enumerate(features)}
    slots |= {category: own + rank % (most - own) for rank, category in enumerate(common[own:])}
    return {
        "kind": "categories",
        "slots": slots,
        "features": features + [f"{name} and others" for name in common[own:most]],
    }


def _days(values: np.ndarray, name: str) -> np.ndarray:
    """Since 1970, and NaN where a time is missing."""
    if values.dtype.kind != "M":
        known, times = ~(pd.isna(values) | (values == "")), np.full(len(values), "NaT", dtype="M8[us]")
        found = as_times(values[known], name)
        if known.any() and found.dtype.kind != "M":
            raise InputError(f"Column {name!r} holds numbers, where the model reads times. Write them as 2026-03-31.")
        times[known] = found if known.any() else []
        values = times
    return (values - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")


def _encode_number(column: dict[str, Any], values: np.ndarray, block: np.ndarray) -> None:
    if values.ndim > 1:
        raise InputError(f"Column {column['name']!r} holds lists, where the model reads one number. Correct it.")
    numbers = as_numbers(column["name"], values)
    block[:, 0] = np.clip((np.nan_to_num(numbers, nan=column["median"]) - column["mean"]) / column["scale"], -1e9, 1e9)
    block[:, 1:] = np.isnan(numbers)[:, None]


def _encode_vector(column: dict[str, Any], values: np.ndarray, block: np.ndarray) -> None:
    if values.shape != block.shape:
        raise InputError(f"Column {column['name']!r} does not hold lists of {block.shape[1]:,} numbers. Correct it.")
    block[:] = np.clip((values - np.array(column["mean"])) / column["scale"], -1e9, 1e9)


def _encode_time(column: dict[str, Any], values: np.ndarray, block: np.ndarray) -> None:
    angles = 2 * np.pi * _days(values, column["name"])[:, None] / [_CYCLES[cycle] for cycle in column["cycles"]]
    block[:, 0::2], block[:, 1::2] = np.nan_to_num(np.sin(angles)), np.nan_to_num(np.cos(angles))


def _encode_categories(column: dict[str, Any], values: np.ndarray, block: np.ndarray) -> None:
    (cells, positions), find = distinct_cells(values), category_finder(column["slots"])
    slots = np.array([column["slots"].get(find(cell), -1) for cell in cells])[positions]
    block[np.flatnonzero(slots >= 0), slots[slots >= 0]] = 1


def _encode_category(column: dict[str, Any], values: np.ndarray, block: np.ndarray) -> None:
    cells, positions = distinct_cells(values)
    block[:] = np.array([loosely(_emptied(cell)) for cell in cells])[positions, None] == np.array(column["categories"])


def _encode_text(column: dict[str, Any], values: np.ndarray, block: np.ndarray) -> None:
    """Which words occur, weighted by their rarity, at a length that does not depend on the text's."""
    weights = column["words"]
    places = {word: place for place, word in enumerate(weights)}
    for row, text in enumerate(as_texts(values)):
        for word in set(words(_emptied(text))) & places.keys():
            block[row, places[word]] = weights[word]
    block *= 3 / np.maximum(np.linalg.norm(block, axis=1, keepdims=True), 1e-9)


def _emptied(cell: str) -> str:
    return "" if cell == "None" or cell.casefold() in MISSING_TEXT else cell


_ENCODERS = {
    "number": _encode_number,
    "vector": _encode_vector,
    "time": _encode_time,
    "categories": _encode_categories,
    "category": _encode_category,
    "text": _encode_text,
}

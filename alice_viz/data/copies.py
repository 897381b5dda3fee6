"""Which rows are copies of each other."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from alice_viz.data.spelling import is_prose
from alice_viz.data.split import Split, answered, numbers, output_order
from alice_viz.execution.blocks import blocks

_ROWS_TRIED, _TELLING_REPEATS, _TELLING_SIZES = 20_000, 10, 12


def row_keys(values: np.ndarray, dtype: type | None = None) -> np.ndarray:
    """A 64-bit digest of each row."""
    keys = np.empty(len(values), dtype=np.uint64)
    for part in blocks(len(values), values[:1].size):
        rows = np.ascontiguousarray(values[part], dtype).reshape(part.stop - part.start, -1)
        keys[part] = np.frombuffer(b"".join([hashlib.blake2b(row, digest_size=8).digest() for row in rows]), np.uint64)
    return keys


def table_keys(columns: Sequence[np.ndarray]) -> np.ndarray:
    """A 64-bit digest of each row of some columns."""
    return pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(columns))), index=False).to_numpy()


def input_keys(split: Split) -> np.ndarray | None:
    """A digest of each row's input, as nearly as it is known. Equal outputs alone prove nothing."""
    if split.inputs and not split.is_text:  # a stored text may have been cut short
        return table_keys([split.meta[name] for name in split.inputs])
    if split.layers:
        return row_keys(next(iter(split.layers.values())), np.float32)
    return None if split.images is None else row_keys(split.images)


def repeats_by_chance(split: Split) -> bool:
    """Whether the input columns take so few values that rows are equal without being copies."""
    columns = [split.meta[name][:_ROWS_TRIED] for name in split.inputs]
    if split.scale:  # a log's bounds around the prediction would set every shuffled row apart
        columns = [values for values in columns if not _follows(values, numbers(split)[0][:_ROWS_TRIED])]
    return bool(columns) and not any(map(is_prose, columns)) and shuffles_alike(columns)


def _follows(values: np.ndarray, predicted: np.ndarray) -> bool:
    """Whether a column of many numbers rises whenever the prediction does."""
    if values.dtype.kind not in "iuf" or len(np.unique(values)) < _TELLING_SIZES:
        return False
    return bool((np.diff(values[np.lexsort((values, predicted))]) >= 0).all())


def shuffles_alike(columns: Sequence[np.ndarray]) -> bool:
    """Shuffling each column on its own parts true copies, and leaves other rows as often equal as before."""
    rng = np.random.default_rng(0)
    shuffled = [rng.permutation(values) for values in columns]
    found, by_chance = (len(columns[0]) - len(np.unique(table_keys(table))) for table in (columns, shuffled))
    return by_chance > found / 2


def copies_by_outputs(split: Split) -> np.ndarray | None:
    """Keys of the outputs and the input columns, if equal ones are copies.

    Rounding, votes and a tree's leaves make them equal too. Those rows would often differ in their labels, as the
    outputs themselves expect. Copies do not.
    """
    rows = np.flatnonzero((split.labels >= 0) & answered(split))
    if not len(rows) or len(np.unique(output_order(split))) == len(split):
        return None
    if split.scale:
        return _copies_by_values(split, rows)
    columns = [row_keys(split.probabilities), *(split.meta[name] for name in split.inputs)]
    keys = table_keys(columns)
    if (repeated := _repeated_alike(table_keys([keys, split.labels]))) is not None:
        return repeated
    _, first, sets, sizes = np.unique(keys[rows], return_index=True, return_inverse=True, return_counts=True)
    top, labels = split.confidence[rows[first]], split.labels[rows]
    expected = np.sum(1 - top**sizes - (1 - top) ** sizes)
    mixed = np.count_nonzero(np.bincount(sets, labels != labels[first][sets]))
    if expected < 3 or mixed > expected / 4:
        return None
    # An underconfident model expects more mixed labels than it has, but then no set of rows fails as one.
    failures = np.bincount(sets, labels != split.predictions[rows])
    as_one = sizes[(failures == sizes) & (sizes >= 2)]
    if (as_one - 1).sum() >= _TELLING_REPEATS and as_one.sum() >= failures.sum() / 2:
        return keys
    is_rounded = np.mean(np.abs(200 * top - np.round(200 * top)) < 1e-4) > 0.5
    if mixed > expected / 20 or (is_rounded and shuffles_alike([values[:_ROWS_TRIED] for values in columns])):
        return None
    return keys if len(as_one) or sizes.mean() >= 10 else None


def _copies_by_values(split: Split, rows: np.ndarray) -> np.ndarray | None:
    """A regressor's equal outputs are copies where their labels are equal too, more often than chance would have it."""
    predicted, true = numbers(split)
    keys = table_keys([predicted, *(split.meta[name] for name in split.inputs)])
    pairs = table_keys([keys, true])
    if (repeated := _repeated_alike(pairs)) is not None:
        return repeated
    # Labels of few values are equal by chance, about as often as between two predictions that are next to each other.
    rows = rows[predicted[rows] != true[rows]]
    order = rows[np.argsort(predicted[rows], kind="stable")]
    differs = (np.diff(true[order]) != 0)[np.diff(predicted[order]) != 0]
    _, first, sets, sizes = np.unique(keys[rows], return_index=True, return_inverse=True, return_counts=True)
    expected = np.count_nonzero(sizes > 1) * differs.sum() / max(len(differs), 1)
    mixed = np.count_nonzero(np.bincount(sets, true[rows] != true[rows][first][sets]))
    return pairs if expected >= 3 and mixed <= expected / 4 else None


def _repeated_alike(keys: np.ndarray) -> np.ndarray | None:
    """Where every key occurs a multiple of m times, as in a file that was joined to itself, m rows are one case."""
    sizes = np.unique(keys, return_counts=True)[1]
    times = np.gcd.reduce(sizes)
    return keys.argsort(kind="stable").argsort() // times if times > 1 and len(sizes) >= _TELLING_SIZES else None


def equal_rows(split: Split) -> np.ndarray:
    """The same number for rows that are copies of each other."""
    keys = input_keys(split)
    if keys is None or repeats_by_chance(split):
        keys = copies_by_outputs(split)
    return np.arange(len(split)) if keys is None else copies(keys)


def copies(keys: np.ndarray) -> np.ndarray:
    """Number the rows by their keys. A value that a large share of all rows has is common, not copied."""
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    common = sizes[groups] > max(20, len(keys) / 50)
    return np.where(common, len(sizes) + np.arange(len(keys)), groups)

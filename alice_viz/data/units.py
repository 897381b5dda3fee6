"""Units: the rows that count once between them, as they are copies of one input or of one group."""

import numpy as np

from alice_viz.data.columns import find_column
from alice_viz.data.copies import copies_by_outputs, input_keys, repeats_by_chance, shuffles_alike
from alice_viz.data.holdout import joined_groups
from alice_viz.data.split import Split, output_order

_ROWS_TRIED = 5000


def units(split: Split, group: str | None) -> np.ndarray:
    """The same number for the rows of one unit, from 0 up."""
    column = find_column(split.meta, [group])
    return np.unique(joined_groups(_copies(split), split.meta[column] if column else None), return_inverse=True)[1]


def one_from_each(numbers: np.ndarray, split: Split, seed: int = 0) -> np.ndarray:
    """The position of a random row of each unit. The draw depends neither on labels nor on the order of the rows."""
    if len(np.unique(numbers)) == len(numbers):
        return np.arange(len(numbers))
    order = np.argsort(output_order(split), kind="stable")[np.random.default_rng(seed).permutation(len(numbers))]
    return np.sort(order[np.unique(numbers[order], return_index=True)[1]])


def _copies(split: Split) -> np.ndarray:
    keys = input_keys(split)
    if keys is not None and len(np.unique(keys)) == len(keys):
        return np.arange(len(split))
    if keys is None or _equal_by_chance(split):
        keys = copies_by_outputs(split)
        return np.arange(len(split)) if keys is None else keys
    # An input that a large share of the rows has, with several labels, is a blank and not one case.
    _, first, numbers, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    mixed = np.bincount(numbers, split.labels != split.labels[first][numbers]) > sizes / 10
    blank = mixed & (sizes > max(20, len(keys) / 50))
    return np.where(blank[numbers], len(sizes) + np.arange(len(keys)), numbers)


def _equal_by_chance(split: Split) -> bool:
    if split.inputs or not split.layers:
        return repeats_by_chance(split)
    return shuffles_alike(list(next(iter(split.layers.values()))[:_ROWS_TRIED].T))

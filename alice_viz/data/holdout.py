"""Dividing rows into parts: by a seed, with copies and groups together, or by time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from alice_viz.data.copies import equal_rows
from alice_viz.data.split import Split, output_order
from alice_viz.data.times import as_times
from alice_viz.exceptions import InputError
from alice_viz.text import counted, listed

FEWEST_ROWS = 4


@dataclass(frozen=True)
class HoldoutRules:
    """How rows are held out: by a seed, keeping a column's groups together, or by a column's time."""

    seed: int = 0
    group: str | None = None
    time: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.seed, int | np.integer) or self.seed < 0:
            raise InputError(f"The seed is {self.seed!r}. Give a whole number of at least 0.")
        object.__setattr__(self, "seed", int(self.seed))


def nth_seed(seed: int, number: int) -> int:
    """The seed of one of several repeats. Those of two seeds do not overlap.

    Seed 0 counts up, as the shipped results were made so.
    """
    return int(np.random.SeedSequence(seed, spawn_key=(number,)).generate_state(1)[0] >> 1) if seed else number


def certifying_rows(validation: Split, rules: HoldoutRules) -> np.ndarray:
    """Half of the validation rows. They are drawn across all times, like the half that tunes."""
    return dealt(validation, (0.5, 0.5), rules) == 1


def dealt(split: Split, shares: Sequence[float], rules: HoldoutRules) -> np.ndarray:
    """The part that each row goes to, whatever its time and its place in the file."""
    groups = joined_groups(equal_rows(split), split.meta.get(rules.group or ""))
    # Numbered by the model's output, so that the draw does not depend on the order of the rows.
    confidence = np.zeros(groups.max() + 1, dtype=np.float32)
    np.maximum.at(confidence, groups, -np.log1p(1e-15 - output_order(split)))
    groups = confidence.argsort(kind="stable").argsort()[groups]
    return assign(split.labels, groups, shares, rules.seed)


def divide(
    labels: np.ndarray,
    equal: np.ndarray,
    columns: dict[str, np.ndarray],
    shares: Sequence[float],
    rules: HoldoutRules,
) -> np.ndarray:
    """The part that each row goes to. Rows with the same number in ``equal`` stay together."""
    for name in (rules.group, rules.time):
        if name is not None and name not in columns:
            raise InputError(f"There is no column called {name!r}. Choose one of: {listed(columns, 20) or 'none'}.")
    groups = joined_groups(equal, columns.get(rules.group or ""))
    if rules.time is None:
        parts = assign(labels, groups, shares, rules.seed)
    else:
        parts = _by_time(as_times(columns[rules.time], rules.time), groups, shares)
    if len(labels) < FEWEST_ROWS * len(shares) or len(np.unique(parts)) < len(shares):
        raise InputError(
            f"{counted(len(labels), 'row')} in {counted(groups.max() + 1, 'group')} cannot be divided into "
            f"{len(shares)} splits. Give more rows, or give the splits as files of their own."
        )
    return parts


def assign(labels: np.ndarray, groups: np.ndarray, shares: Sequence[float], seed: int) -> np.ndarray:
    """Shuffle each class's groups and cut them by the shares. A class of one group goes to the first part."""
    rng = np.random.default_rng(seed)
    _, first, sizes = np.unique(groups, return_index=True, return_counts=True)
    edges, part_of_group = np.cumsum(shares)[:-1], np.zeros(len(sizes), dtype=int)
    strata = labels[first]
    # Many large groups of mixed classes cannot be stratified: each class would hold a group or two.
    if (labels != strata[groups]).mean() > 0.25:
        strata = np.zeros_like(strata)
    order, offsets = rng.permutation(len(sizes)), rng.random(len(sizes))
    order = order[np.argsort(strata[order], kind="stable")]
    for members in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
        position = (np.cumsum(sizes[members]) - sizes[members] * offsets[members[0]]) / sizes[members].sum()
        part_of_group[members[1:]] = np.searchsorted(edges, position[1:])
    return part_of_group[groups]


def joined_groups(equal: np.ndarray, column: np.ndarray | None) -> np.ndarray:
    """Join rows that are equal or share the column's value."""
    # Numbered by first appearance, so that the draw does not depend on how the rows' digests were made.
    _, first, equal = np.unique(equal, return_index=True, return_inverse=True)
    equal = first.argsort().argsort()[equal]
    if column is None:
        return equal
    from scipy.sparse import coo_array, csgraph

    named = np.unique(column, return_inverse=True)[1] + equal.max() + 1
    links = coo_array((np.ones(len(equal)), (equal, named)), shape=(named.max() + 1,) * 2)
    return csgraph.connected_components(links, directed=False)[1][equal]


def _by_time(times: np.ndarray, groups: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """The earliest rows go to the first part. A group counts from its first row, and no moment is cut in two."""
    start = np.full(groups.max() + 1, len(times))
    np.minimum.at(start, groups, np.unique(times, return_inverse=True)[1])
    _, moments, sizes = np.unique(start[groups], return_inverse=True, return_counts=True)
    return np.searchsorted(np.cumsum(shares)[:-1], (np.cumsum(sizes) - sizes / 2) / len(times))[moments]

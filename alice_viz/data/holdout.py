"""Training, validation and test rows out of whatever splits were given."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from alice_viz.data.labels import UNKNOWN, UNLABELLED
from alice_viz.data.split import Split, take
from alice_viz.exceptions import InputError
from alice_viz.execution.blocks import blocks
from alice_viz.text import counted, listed

FEWEST_ROWS = 4

logger = logging.getLogger(__name__)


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


@dataclass(frozen=True)
class Splits:
    """``certifying`` marks the validation rows that tune nothing. ``notes`` say what was held out."""

    train: Split
    validation: Split
    test: Split
    certifying: np.ndarray
    from_train: bool
    unseen: bool
    notes: tuple[str, ...]


def arrange(train: Split, validation: Split | None, test: Split | None, rules: HoldoutRules, *, unseen: bool) -> Splits:
    """Hold out whichever splits are missing, and cut the validation rows in two."""
    _require_labels(train, "Training")
    for name in (rules.group, rules.time):
        if name is not None and not any(split and name in split.meta for split in (train, validation, test)):
            raise InputError(
                f"{train.source} has no column called {name!r}. Choose one of: {listed(train.meta, 20) or 'none'}."
            )
    notes = []
    if validation is not None:
        _require_labels(validation, "Validation")
    other = validation or test
    from_train = validation is None and (test is None or not (test.labels >= 0).any())
    if from_train:
        parts = _divided(train, (0.6, 0.2, 0.2) if test is None else (0.75, 0.25), rules)
        held = f"{len(parts[1]):,} validation" + (f" and {len(parts[2]):,} test" if test is None else "")
        notes.append(f"Held out {held} rows from {train.source}.")
        train, validation, test = parts[0], parts[1], test or parts[2]
    elif other is not None and (validation is None or test is None):
        validation, test = _divided(other, (0.5, 0.5), rules)
        notes.append(f"Divided {other.source} into {len(validation):,} validation and {len(test):,} test rows.")
    assert validation is not None and test is not None
    if (validation.labels >= 0).sum() < 2:
        raise InputError(f"{validation.source}: too few labelled rows to validate on. Give more labelled rows.")
    if missing := int((validation.labels == UNLABELLED).sum()):
        notes.append(f"Left out {counted(missing, 'validation row')} without a label.")
    validation = take(validation, validation.labels != UNLABELLED)
    certifying = certifying_rows(validation, rules)
    if not (validation.labels[~certifying] >= 0).any():
        certifying = ~certifying
    return Splits(train, validation, test, certifying, from_train, unseen or not from_train, tuple(notes))


def training_and_tuning(train: Split, validation: Split | None, rules: HoldoutRules) -> tuple[Split, Split]:
    """Where nothing is certified or tested, every validation row can tune."""
    _require_labels(train, "Training")
    if validation is None:
        logger.warning("Without validation rows, training rows tune the scores, which are then likely too high.")
        train, validation = _divided(train, (0.75, 0.25), rules)
    _require_labels(validation, "Validation")
    return train, validation


def certifying_rows(validation: Split, rules: HoldoutRules) -> np.ndarray:
    """Half of the validation rows. They are drawn across all times, like the half that tunes."""
    groups = _groups(equal_rows(validation), validation.meta.get(rules.group or ""))
    # Numbered by the model's confidence, so that the draw does not depend on the order of the rows.
    confidence = np.zeros(groups.max() + 1, dtype=np.float32)
    np.maximum.at(confidence, groups, -np.log1p(1e-15 - validation.confidence))
    groups = confidence.argsort(kind="stable").argsort()[groups]
    return assign(validation.labels, groups, (0.5, 0.5), rules.seed) == 1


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
    groups = _groups(equal, columns.get(rules.group or ""))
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


def row_keys(values: np.ndarray, dtype: type | None = None) -> np.ndarray:
    """A 64-bit digest of each row."""
    keys = np.empty(len(values), dtype=np.uint64)
    for part in blocks(len(values), values[:1].size):
        rows = np.ascontiguousarray(values[part], dtype).reshape(part.stop - part.start, -1)
        keys[part] = np.frombuffer(b"".join([hashlib.blake2b(row, digest_size=8).digest() for row in rows]), np.uint64)
    return keys


def input_keys(split: Split) -> np.ndarray | None:
    """A digest of each row's input, as nearly as it is known. Equal outputs alone prove nothing."""
    if split.inputs and not split.is_text:  # a stored text may have been cut short
        table = pd.DataFrame({name: split.meta[name] for name in split.inputs})
        return pd.util.hash_pandas_object(table, index=False).to_numpy()
    if split.layers:
        return row_keys(next(iter(split.layers.values())), np.float32)
    return None if split.images is None else row_keys(split.images)


def equal_rows(split: Split) -> np.ndarray:
    """The same number for rows that are copies of each other."""
    keys = input_keys(split)
    return np.arange(len(split)) if keys is None else copies(keys)


def copies(keys: np.ndarray) -> np.ndarray:
    """Number the rows by their keys. A value that a large share of all rows has is common, not copied."""
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    common = sizes[groups] > max(20, len(keys) / 50)
    return np.where(common, len(sizes) + np.arange(len(keys)), groups)


def as_times(column: np.ndarray, name: str) -> np.ndarray:
    """A column of numbers or dates that can be put in order."""
    if column.dtype.kind in "USO":
        numbers = pd.to_numeric(pd.Series(column), errors="coerce")
        dates = pd.to_datetime(pd.Series(column), errors="coerce", format="ISO8601", utc=True).dt.tz_localize(None)
        column = (dates if numbers.isna().any() else numbers).to_numpy()
    if pd.isna(column).any():
        raise InputError(
            f"The time column {name!r} has no number or date in row {int(pd.isna(column).argmax())} (counting "
            "from 0). Give every row a number, or a date such as 2026-03-31."
        )
    return column


def _groups(equal: np.ndarray, column: np.ndarray | None) -> np.ndarray:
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


def _divided(split: Split, shares: Sequence[float], rules: HoldoutRules) -> list[Split]:
    try:
        parts = divide(split.labels, equal_rows(split), split.meta, shares, rules)
    except InputError as error:
        raise InputError(f"{split.source}: {error}") from None
    # Rows without a label can neither train nor validate, and can still be scored.
    if len(shares) == 3 or shares[0] == shares[1]:
        parts[split.labels == UNLABELLED] = len(shares) - 1
    return [take(split, parts == part) for part in range(len(shares))]


def _require_labels(split: Split, role: str) -> None:
    if (split.labels >= 0).any():
        return
    if (split.labels == UNKNOWN).any():
        raise InputError(
            f"{split.source}: none of its labels ({listed(np.unique(split.label_names))}) is a class of the "
            f"model ({listed(split.classes)}). Name the output's columns in 'classes', or relabel the rows."
        )
    raise InputError(
        f"{split.source}: {role} rows need labels, and it has none. Add 'labels', or give it as test rows."
    )

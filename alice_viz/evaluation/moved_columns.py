"""Which of the user's columns differ between the validation rows and a batch, and how."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, kolmogorov

from alice_viz.data.columns import find_column
from alice_viz.data.labels import names_of
from alice_viz.data.spelling import as_known
from alice_viz.data.split import Split, numbers
from alice_viz.text import percent

LEVEL = 0.005
"""The chance that any column is named where nothing has moved."""
NOTABLE = 0.1
"""The least share of the rows that must have moved. Large batches differ significantly in ways that do not matter."""
_TESTS = 3
_FEWEST_EXPECTED = 5


@dataclass(frozen=True)
class MovedColumn:
    """Only a column that ``is_input`` voids a certificate."""

    name: str
    change: str
    is_input: bool


def moved_columns(
    before: Split, now: Split, passed_over: Collection[str], *, any_spelling: bool
) -> tuple[MovedColumn, ...]:
    """The model's inputs come first, and within each kind the largest change.

    With ``any_spelling``, "Gold" is read as "gold". A user's own model may tell them apart.
    """
    pairs = {
        name: (values, _respelt(now.meta[other], values) if any_spelling else now.meta[other])
        for name, values in before.meta.items()
        if name not in passed_over and values.ndim == 1 and (other := find_column(now.meta, [name]))
    }
    changes = {name: found for name, pair in pairs.items() if (found := _change(*pair, LEVEL / _TESTS / len(pairs)))}
    order = sorted(changes, key=lambda name: (name not in before.inputs, -changes[name][0]))
    return tuple(MovedColumn(name, changes[name][1], name in before.inputs) for name in order)


def moved_confidence(before: Split, now: Split) -> str | None:
    """A log's outputs can break while all its other columns stay. Rounded, as two files may round them differently.

    Of a regressor, it is the predictions that are tested.
    """
    old, new = (
        numbers(split)[0] if split.scale else split.confidence.astype(float).round(2) for split in (before, now)
    )
    return found[1] if (found := _change(old, new, LEVEL / _TESTS)) else None


def _respelt(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "U" or known.dtype.kind != "U":
        return values
    distinct, codes = np.unique(values, return_inverse=True)
    return np.array(as_known(distinct.tolist(), np.unique(known).tolist()))[codes]


def _fisher_p(counts: list[list[int]]) -> float:
    from scipy.stats import fisher_exact

    return float(fisher_exact(counts).pvalue)


def _change(old: np.ndarray, new: np.ndarray, level: float) -> tuple[float, str] | None:
    """The share of the rows that moved, and the change in words."""
    old_gaps, new_gaps = _gaps(old), _gaps(new)
    counts = [[int(gaps.sum()), int((~gaps).sum())] for gaps in (old_gaps, new_gaps)]
    gap = abs(float(new_gaps.mean() - old_gaps.mean()))
    if gap >= NOTABLE and _fisher_p(counts) < level:
        return gap, "empty" if new_gaps.all() else f"missing in {percent(old_gaps.mean())} → {percent(new_gaps.mean())}"
    old, new = old[~old_gaps], new[~new_gaps]
    if not len(old) or not len(new) or "M" in (old.dtype.kind, new.dtype.kind):
        return None
    if (new == new[0]).all():
        usual = float(np.mean(names_of(old) == (value := names_of(new[:1])[0])))
        if (
            usual < 1 - NOTABLE
            and _fisher_p([[round(usual * len(old)), round((1 - usual) * len(old))], [len(new), 0]]) < level
            and len(new) > 4
        ):
            return 1 - usual, f"constant at {value[:40]}"
    if old.dtype.kind in "iuf" and new.dtype.kind in "iuf" and len(np.unique(old)) > 2:
        return _of_numbers(np.sort(old).astype(float), np.sort(new).astype(float), level)
    return _of_categories(names_of(old), names_of(new), level)


def _gaps(values: np.ndarray) -> np.ndarray:
    return values == "" if values.dtype.kind == "U" else np.asarray(pd.isna(values))


def _of_numbers(old: np.ndarray, new: np.ndarray, level: float) -> tuple[float, str] | None:
    """Kolmogorov and Smirnov's test. The median is named, unless another quantile has moved far more."""
    both = np.concatenate([old, new])
    gap = float(
        np.abs(np.searchsorted(old, both, "right") / len(old) - np.searchsorted(new, both, "right") / len(new)).max()
    )
    if gap < NOTABLE or kolmogorov(gap * np.sqrt(len(old) * len(new) / len(both))) >= level:
        return None
    names = ("median", "5th percentile", "25th percentile", "75th percentile", "95th percentile")
    was, now = (np.quantile(values, (0.5, 0.05, 0.25, 0.75, 0.95), method="nearest") for values in (old, new))
    best = int(np.argmax(np.abs(now - was) * (5, 1, 1, 1, 1)))
    digits = next((digits for digits in (3, 4, 6) if _number(was[best], digits) != _number(now[best], digits)), 10)
    return gap, f"{names[best]} {_number(was[best], digits)} → {_number(now[best], digits)}"


def _number(value: float, digits: int) -> str:
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"


def _of_categories(old: np.ndarray, new: np.ndarray, level: float) -> tuple[float, str] | None:
    """Pearson's test, with the rare values as one. So ids and free text never move."""
    names, codes = np.unique(np.concatenate([old, new]), return_inverse=True)
    sizes = np.array([len(old), len(new)])
    counts = np.array([np.bincount(part, minlength=len(names)) for part in np.split(codes, [len(old)])])
    common = counts.sum(axis=0) * sizes.min() / sizes.sum() >= _FEWEST_EXPECTED
    counts = np.column_stack([counts[:, common], counts[:, ~common].sum(axis=1)])
    expected = np.maximum(np.outer(sizes, counts.sum(axis=0)) / sizes.sum(), _FEWEST_EXPECTED)
    shares = counts / sizes[:, None]
    surplus = (shares[1] - shares[0]) * sizes.prod() / sizes.sum()
    gap = float(np.abs(shares[1] - shares[0]).sum() / 2)
    if gap < NOTABLE or chdtrc(max(1, int(common.sum())), (np.square(surplus) / expected).sum()) >= level:
        return None
    # Of two values, one gains what the other loses: name the one that gains.
    best = int(np.argmax((np.abs(surplus) * np.where(surplus > 0, 1.5, 1))[:-1]))
    return gap, f"{names[common][best][:40]} in {percent(shares[0, best])} → {percent(shares[1, best])}"

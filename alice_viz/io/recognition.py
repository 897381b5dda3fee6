"""Whether numbers stand for classes or for amounts, where neither the user nor the model has said."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from alice_viz.data.labels import names_of
from alice_viz.exceptions import InputError
from alice_viz.io.amounts import is_gap, without_unit
from alice_viz.io.cells import rough_number
from alice_viz.text import amount

_MOST_FRACTIONS, _MOST_COUNTS = 10, 50
"""Up to so many different numbers are classes, such as half stars or grades."""
_COMMON = 10
EITHER_TASK = "Give --task regression if they are amounts, or --task classification if they stand for classes."


@dataclass(frozen=True)
class Tally:
    """The different numbers in a column, in order, and the rows that each has."""

    values: np.ndarray
    counts: np.ndarray

    @property
    def has_fractions(self) -> bool:
        return bool((self.values != np.rint(self.values)).any())

    @property
    def is_continuous(self) -> bool:
        """Many whole numbers are classes only if they count from 0 or 1 without a gap, or if none of them is rare."""
        size, rarest = len(self.values), self.counts.min()
        if size <= _MOST_FRACTIONS:
            return False
        if self.has_fractions:
            return bool(rarest < _COMMON or size > _MOST_COUNTS)
        is_numbering = self.values[0] in (0, 1) and np.ptp(self.values) + 1 == size and rarest > 1
        return not is_numbering and bool(rarest < _COMMON) and (size > _MOST_COUNTS or self._is_bell)

    @property
    def _is_bell(self) -> bool:
        """Counts that rise smoothly from rare to common and fall again, as ages do and the ids of classes do not."""
        counts = self.counts
        return bool(10 * counts[[0, -1]].max() < counts.max() and np.abs(np.diff(counts)).sum() < 3 * counts.max())

    @property
    def words(self) -> str:
        least, most = (amount(value, digits=6) for value in self.values[[0, -1]])
        return f"{len(self.values):,} different numbers from {least} to {most}"


def tally(cells: np.ndarray | None) -> Tally | None:
    """None unless nearly all that the cells hold are numbers, and no codes such as 007."""
    if cells is None:
        return None
    if cells.dtype.kind in "iuf":
        values, counts = np.unique(cells[np.isfinite(cells)], return_counts=True)
        return Tally(values.astype(np.float64), counts) if len(values) else None
    places, distinct = pd.factorize(cells.ravel(), use_na_sentinel=False)
    names = names_of(np.asarray(distinct, dtype=object)).astype(object)
    first = [name for name in names[:200] if not is_gap(name)]
    if any(re.fullmatch(r"0\d+", name) for name in first) or 2 * np.isnan(_rough(first)).sum() >= len(first):
        return None
    numbers = np.array(pd.to_numeric(names, errors="coerce"), dtype=np.float64)
    written = [at for at in np.flatnonzero(np.isnan(numbers)) if not is_gap(names[at])]
    numbers[written] = _rough(names[written].tolist())
    known = np.isfinite(numbers)
    if np.isnan(numbers[written]).sum() > known.sum() / 9 or not known.any():
        return None
    values, merged = np.unique(numbers[known], return_inverse=True)
    return Tally(values, np.bincount(merged, np.bincount(places)[known]).astype(int))


def _rough(cells: list[str]) -> np.ndarray:
    """Only the commonest unit counts, so that 10a, 10b and 10c stay names."""
    parts = [without_unit(cell) for cell in cells]
    usual = next(iter(pd.Series([unit for _, unit in parts if unit], dtype=object).mode()), "")
    return np.array([rough_number(number) if unit in ("", usual) else np.nan for number, unit in parts], dtype=float)


def is_continuous(cells: np.ndarray | None) -> bool:
    return bool((found := tally(cells)) and found.is_continuous)


def ask_for_task(cells: np.ndarray | None, where: str) -> list[str]:
    """Refuse to take numbers of many values for classes unasked.

    A few dozen whole numbers are classes all the same, which programs rely on, and a warning is returned for them.
    """
    if not (found := tally(cells)) or not found.is_continuous:
        return []
    if found.has_fractions or len(found.values) > _MOST_COUNTS:
        raise InputError(f"{where} has {found.words}, so it may be a continuous quantity. {EITHER_TASK}")
    return [f"{where} has {found.words}, and each is taken for a class, though they look like counts. {EITHER_TASK}"]


def is_regression(predictions: np.ndarray, labels: np.ndarray | None) -> bool:
    """Whether a model's only output and its labels can be nothing but amounts.

    A fraction from 0 to 1 beside whole labels may be a probability, and whole numbers on both sides may be classes.
    """
    said = tally(predictions)
    if said is None:
        return False
    true, is_measured = tally(labels), said.has_fractions and said.is_continuous
    may_be_chances = said.values[0] >= 0 and said.values[-1] <= 1
    if true is None:
        return is_measured and not may_be_chances and (labels is None or all(map(is_gap, names_of(labels[:2000]))))
    if len(true.values) <= 2 or (may_be_chances and not true.has_fractions and not true.is_continuous):
        return False
    return is_measured or (true.is_continuous and (said.has_fractions or true.has_fractions))

"""Cells that no training row had: a new category, or a gap in a column that had none (docs/method.md).

A model fills such a cell in, and the row then looks ordinary in every layer. So this is told from the cells.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from alice_viz.competence.calibrated.relevance import FULL_SHARE
from alice_viz.data.association import explained_share
from alice_viz.data.columns import find_column
from alice_viz.data.labels import names_of
from alice_viz.data.schema import CATEGORY, NUMBER, TEXT
from alice_viz.data.spelling import category_finder, distinct_cells, may_be_missing
from alice_viz.data.split import Split, output_order
from alice_viz.lazy import lazy
from alice_viz.text import counted, listed

_IGNORED, _HEEDED = 0.99, 0.8
"""The most familiarity that such a cell leaves in a column that has no bearing on the model, and in one that has."""
_MOST_ROWS = 20_000
_USUALLY_NEW = 0.02
"""Where more rows than this have a category of their own, new ones are ordinary, and calibration covers them."""


@dataclass(frozen=True)
class KnownValues:
    """What the training rows had in one column, and the ``familiarity`` that any other cell leaves.

    ``categories`` is None where only a gap is new. With ``exact``, another spelling is another category.
    """

    name: str
    categories: tuple[str, ...] | None
    exact: bool
    familiarity: float

    def new(self, split: Split) -> np.ndarray:
        """The rows with such a cell."""
        name = self.name if self.name in split.meta else find_column(split.meta, [self.name])
        if name is None:
            return np.zeros(len(split), dtype=bool)
        values = split.meta[name]
        if self.categories is None:
            return _gaps(values)
        cells, positions = distinct_cells(values)
        return np.array([not self._is_known(cell) for cell in cells], dtype=bool)[positions]

    def _is_known(self, cell: str) -> bool:
        found = self._find(cell)
        return found is not None and (found == cell or not self.exact or may_be_missing(cell))

    @lazy
    def _find(self) -> Callable[[str], str | None]:
        return category_finder(self.categories or ())


def fit_known_values(train: Split, types: Mapping[str, str], *, exact: bool) -> tuple[KnownValues, ...]:
    """A lost cell leaves the model the accuracy of a guess, as far as its decisions follow that column."""
    sample = slice(None, None, -(-len(train) // _MOST_ROWS))
    decisions, confidence = train.predictions[sample], output_order(train)[sample]
    is_sure = confidence > np.median(confidence)
    impurity = 1 - np.square(np.bincount(decisions) / len(decisions)).sum()
    found = []
    for name in train.inputs:
        values, categories = train.meta[name], None
        if types.get(name) == CATEGORY:
            cells, positions = distinct_cells(values)
            categories = (
                tuple(sorted(cells)) if (np.bincount(positions) == 1).sum() <= _USUALLY_NEW * len(train) else None
            )
        if categories or (types.get(name) in (NUMBER, CATEGORY, TEXT) and not _gaps(values).any()):
            shares = [explained_share(values[sample], target) for target in (decisions, is_sure)]
            shares = [(1.0, 0.0)] if types[name] == TEXT else shares
            most = _HEEDED if any(share > FULL_SHARE and chance < 0.001 for share, chance in shares) else _IGNORED
            found.append(KnownValues(name, categories, exact, round(float(most * (1 - shares[0][0] * impurity)), 3)))
    return tuple(found)


def cell_familiarity(known: Sequence[KnownValues], split: Split) -> np.ndarray:
    """The factor on each row's familiarity: 1 where all its cells are known."""
    factor = np.ones(len(split))
    for column in known:
        factor[column.new(split)] *= column.familiarity
    return factor


def new_cells(known: Sequence[KnownValues], split: Split) -> str | None:
    """A sentence on the cells that no training row had, if there are any."""
    found = []
    for column in known:
        if (new := column.new(split)).any():
            values = split.meta[str(find_column(split.meta, [column.name]))][new]
            gaps = _gaps(values)
            names = [name for name, _ in Counter(names_of(values[~gaps]).tolist()).most_common()]
            parts = [f"is missing in {counted(int(gaps.sum()), 'row')}"] * bool(gaps.any())
            parts += [f"is {listed(map(repr, names), 3)} in {counted(int((~gaps).sum()), 'row')}"] * bool(names)
            found.append(f"{column.name!r} {' and '.join(parts)}")
    more = f"; and so on in {counted(len(found) - 5, 'more column')}" if len(found) > 5 else ""
    return (
        f"No training row had such a cell, so familiarity is lowered: {'; '.join(found[:5])}{more}." if found else None
    )


def _gaps(values: np.ndarray) -> np.ndarray:
    return values == "" if values.dtype.kind == "U" else np.asarray(pd.isna(values))

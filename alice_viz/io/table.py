"""A table as a reader gives it: named columns that have no roles yet."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from alice_viz.data.columns import column_key
from alice_viz.data.labels import names_of
from alice_viz.exceptions import InputError
from alice_viz.io.cells import as_cell
from alice_viz.text import listed

Cells: TypeAlias = Sequence[str] | pd.Series
Line = tuple[int, list[str]]
"""A row's line number in its file, and its cells."""


@dataclass(frozen=True)
class Table:
    """Each column is its cells as they were written, or a Series where the source had types.

    Attributes
    ----------
    lines : each row's place in the file.
    mark : the decimal mark, where the file shows one.
    headers : the names that the source gave its columns, where those had to be tidied.
    faults : why a column cannot be used.
    """

    columns: dict[str, Cells]
    lines: Sequence[int]
    mark: str | None
    notes: list[str]
    headers: dict[str, Any] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    has_header: bool = True
    delimiter: str = ""
    understood: dict[tuple[str, str | None], tuple[str, np.ndarray]] = field(default_factory=dict)

    def head(self, n_rows: int) -> "Table":
        columns = {name: column[:n_rows] for name, column in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[:n_rows], understood={})

    def written(self, name: str) -> Sequence[str]:
        """A column as it was written, or as a CSV file would have it."""
        column = self.columns[name]
        if not isinstance(column, pd.Series):
            return column
        values = column.array if column.dtype.kind == "f" else column.astype(object)
        return ["" if gap else as_cell(value) for value, gap in zip(values, column.isna().tolist(), strict=True)]

    def text(self, name: str) -> np.ndarray:
        """The same without the spaces around its cells, and with 3.0 as 3 where the source had types."""
        column = self.columns[name]
        if isinstance(column, pd.Series) and isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            return names_of(column.to_numpy()).astype(object)
        return np.array([cell.strip() for cell in self.written(name)], dtype=object)


def distinct_columns(header: Sequence[str]) -> list[str]:
    names = [" ".join(name.split()) or f"Unnamed: {index}" for index, name in enumerate(header)]
    if repeated := [name for name, count in Counter(map(column_key, names)).items() if count > 1]:
        raise InputError(
            f"More than one column is called {listed(map(repr, repeated))}. Give each its own name in the first line."
        )
    return names


def tidied(names: Sequence[str], header: Sequence[Any]) -> dict[str, Any]:
    """A Table's ``headers``."""
    return {name: given for name, given in zip(names, header, strict=True) if given not in (name, "")}

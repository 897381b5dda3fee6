"""A table as a reader gives it: named columns that have no roles yet."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from alice_viz.data.columns import column_key
from alice_viz.data.labels import names_of
from alice_viz.exceptions import InputError
from alice_viz.io.cells import typed
from alice_viz.text import listed

Column = Sequence[str] | np.ndarray
Line = tuple[int, list[str]]
"""A row's line number in its file, and its cells."""


@dataclass(frozen=True)
class Table:
    """Each column is cells of text, or an array where the file had types. ``lines`` places each row in the file."""

    columns: dict[str, Column]
    lines: Sequence[int]
    mark: str | None
    notes: list[str]

    def values(self, name: str) -> np.ndarray:
        """A column as what it stands for."""
        column = self.columns[name]
        return column if isinstance(column, np.ndarray) else typed(name, column, self.lines, self.mark)

    def text(self, name: str) -> np.ndarray:
        """A column as it was written, for labels and ids."""
        column = self.columns[name]
        return np.array(names_of(column) if isinstance(column, np.ndarray) else column, dtype=object)


def distinct_columns(header: Sequence[str]) -> list[str]:
    names = [" ".join(name.split()) or f"Unnamed: {index}" for index, name in enumerate(header)]
    if repeated := [name for name, count in Counter(map(column_key, names)).items() if count > 1]:
        raise InputError(
            f"More than one column is called {listed(map(repr, repeated))}. Give each its own name in the first line."
        )
    return names

"""A cost matrix from a file or a data frame: a row for each true class, and a column for each predicted one."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.data.labels import match, name_of
from alice_viz.exceptions import InputError
from alice_viz.io.reader import Wanted
from alice_viz.io.readers import file_endings, read_table
from alice_viz.text import listed


def with_costs_read(error: Any, classes: Sequence[str]) -> Any:
    """A path or a frame with names becomes a matrix in the classes' order. Any other error stays as it is."""
    if isinstance(error, pd.DataFrame) and not isinstance(error.columns, pd.RangeIndex):
        names = list(map(name_of, error.columns))
        rows = names if isinstance(error.index, pd.RangeIndex) else list(map(name_of, error.index))
        if error.shape == (len(classes),) * 2:
            return error.to_numpy()[np.ix_(_order(rows, classes, "rows"), _order(names, classes, "columns"))]
    if isinstance(error, os.PathLike) or (isinstance(error, str) and Path(error).suffix.lower()[1:] in file_endings()):
        try:
            return _from_file(Path(error), classes)
        except InputError as fault:
            raise InputError(f"{error}: {fault}") from None
    return error


def _from_file(path: Path, classes: Sequence[str]) -> np.ndarray:
    table, count = read_table(path, Wanted(no_header=True)), len(classes)
    cells = np.column_stack([table.text(name) for name in table.columns])
    if table.has_header:
        cells = np.vstack([list(table.columns), cells])
    if cells.shape not in ((count, count), (count + 1, count), (count + 1, count + 1)):
        raise InputError(
            f"It has {len(cells):,} lines of {cells.shape[1]:,} cells, and a cost matrix needs {count} × {count} "
            f"numbers. "
            f"Name the predicted classes in the first line and the true ones in the first column: {listed(classes)}."
        )
    numbers = cells[-count:, -count:]
    costs = np.array([[_number(cell) for cell in row] for row in numbers])
    columns = _order(cells[0, -count:].tolist(), classes, "columns") if len(cells) > count else np.arange(count)
    rows = _order(cells[1:, 0].tolist(), classes, "rows") if cells.shape[1] > count else columns
    return costs[np.ix_(rows, columns)]


def _number(cell: str) -> float:
    """A comma is a decimal mark, unless it could part thousands."""
    plain = cell if re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", cell) else cell.replace(",", ".")
    if np.isnan(cost := pd.to_numeric(plain, errors="coerce")):
        raise InputError(
            f"{cell!r} is no cost. Give a plain number in every cell, and 0 where an answer costs nothing."
        )
    return float(cost)


def _order(names: Sequence[str], classes: Sequence[str], what: str) -> np.ndarray:
    """Where each class is among the names."""
    columns = match(np.array(names, dtype=object), tuple(classes))[0]
    if sorted(columns) != list(range(len(classes))):
        raise InputError(
            f"The cost matrix's {what} are called {listed(names)}. Name each class once: {listed(classes)}."
        )
    return np.argsort(columns)

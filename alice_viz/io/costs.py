"""A cost matrix from a file or a data frame: a row for each true class, and a column for each predicted one."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.data.labels import match, name_of
from alice_viz.exceptions import InputError
from alice_viz.io.cells import decimal_mark, is_number, typed
from alice_viz.io.reader import Wanted
from alice_viz.io.readers import file_endings, read_table
from alice_viz.io.table import Table
from alice_viz.text import counted, listed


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
    cells = cells[:, (cells[-count:] != "").any(axis=0)]
    if cells.shape == (count, count):
        return _numbers(cells, table)
    if len(cells) != count + 1 or cells.shape[1] < count:
        raise InputError(
            f"It has {counted(len(cells), 'line')} of {counted(cells.shape[1], 'cell')}, and a cost matrix needs "
            f"{count} × {count} numbers. Name the predicted classes in the first line and the true ones in the first "
            f"column: {listed(classes)}."
        )
    header, body = cells[0], cells[1:]
    # The corner cell may be called like a class, so the last column of each name has its costs.
    places = {code: place for place, code in enumerate(match(header, tuple(classes))[0]) if code >= 0}
    chosen = sorted(places.values()) if len(places) == count else list(range(len(header)))[-count:]
    columns, others = _order(header[chosen].tolist(), classes, "columns"), np.delete(body, chosen, axis=1).T
    names = max(others, key=lambda column: len(set(match(column, tuple(classes))[0])), default=header[chosen])
    return _numbers(body[:, chosen], table)[np.ix_(_order(names.tolist(), classes, "rows"), columns)]


def _numbers(cells: np.ndarray, table: Table) -> np.ndarray:
    infinite = np.array([cell.lower() == "inf" for cell in cells.ravel()]).reshape(cells.shape)
    flat = np.where(infinite, "0", cells).ravel().tolist()
    if (word := next((cell for cell in flat if not is_number(cell)), None)) is not None:
        raise InputError(f"{word!r} is no cost. Give a number in every cell, and 0 where an answer costs nothing.")
    lines = np.repeat(table.lines[-len(cells) :], len(cells)).tolist()
    return np.where(
        infinite, np.inf, typed("cost", flat, lines, decimal_mark([flat]) or table.mark).reshape(cells.shape)
    )


def _order(names: Sequence[str], classes: Sequence[str], what: str) -> np.ndarray:
    """Where each class is among the names."""
    columns = match(np.array(names, dtype=object), tuple(classes))[0]
    if sorted(columns) != list(range(len(classes))):
        raise InputError(
            f"The cost matrix's {what} are called {listed(names)}. Name each class once: {listed(classes)}."
        )
    return np.argsort(columns)

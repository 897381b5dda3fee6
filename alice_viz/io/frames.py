"""A Python caller's table, read as a Parquet file of it would be."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.data.checking import as_array, one_for_each_row
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import names_of
from alice_viz.data.tasks import REGRESSION
from alice_viz.exceptions import InputError
from alice_viz.io.roles import ColumnRoles
from alice_viz.io.table import Table, distinct_columns, tidied
from alice_viz.io.table_rows import table_rows, with_images
from alice_viz.io.unsupported import is_one_hot, refuse_several_labels


def is_table(data: Any) -> bool:
    """A data frame, one of its rows, a dictionary of values or of columns, or a list of rows as dictionaries."""
    first = data[0] if isinstance(data, list) and data else None
    return isinstance(data, Mapping | pd.Series) or isinstance(first, Mapping) or is_frame(data)


def is_frame(data: Any) -> bool:
    return hasattr(data, "columns")


def as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, Mapping) and not any(map(pd.api.types.is_list_like, X.values())):
        X = [X]
    try:
        if is_frame(X) and not isinstance(X, pd.DataFrame) and hasattr(X, "to_pandas"):
            X = X.to_pandas()
        return pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X).infer_objects()
    except (ValueError, TypeError):
        raise InputError("X is no table. Give a data frame, or an array of rows × features.") from None


def frame_table(frame: pd.DataFrame) -> Table:
    if not len(frame):
        raise InputError("It has no rows. Give at least one.")
    names = distinct_columns([str(name) for name in frame.columns])
    columns = {name: values for name, (_, values) in zip(names, frame.reset_index(drop=True).items(), strict=True)}
    return Table(columns, range(1, len(frame) + 1), ".", [], tidied(names, list(frame.columns)))


def frame_rows(X: Any, y: Any, roles: ColumnRoles, source: str, *, training: bool) -> Dataset:
    """The frame's columns in their roles. Its index counts as a column only where an option names it."""
    frame = as_frame(X)
    named = [roles.target, roles.id, *roles.inputs, roles.group, roles.time]
    named += roles.schema.types if roles.schema else []
    if levels := [name for name in frame.index.names if name and name in named and name not in frame.columns]:
        frame = frame.reset_index(levels)
    table = frame_table(frame)
    rows = table_rows(table, roles, source, training=training, labels=labels_apart(y, len(frame), roles.task))
    if training and y is not None:
        for name in rows.inputs:
            if rows.columns[name].ndim == 1 and _is_the_label(table, rows, name):
                raise InputError(f"Column {name!r} holds the labels themselves. Drop it, or name it as the target.")
    return with_images(rows, Path(), roles)


def _is_the_label(table: Table, rows: Dataset, name: str) -> bool:
    assert rows.labels is not None
    return np.array_equal(table.text(name) if rows.labels.dtype == object else rows.columns[name], rows.labels)


def table_of(X: Any, y: Any, source: str) -> Dataset:
    """With every column as an input."""
    table = frame_table(as_frame(X))
    roles = ColumnRoles(inputs=tuple(table.columns), own_outputs=False, own_model=True, needs_label=False)
    return table_rows(table, roles, source, training=False, labels=labels_apart(y, len(table.lines)))


def labels_apart(y: Any, n_rows: int, task: str | None = None) -> np.ndarray | None:
    """As text, but for a regression's numbers."""
    if y is None:
        return None
    if len(given := np.atleast_1d(as_array("y", y))) == n_rows and not is_one_hot(given):
        refuse_several_labels(given)
    column = one_for_each_row("y", y, n_rows, "X")
    return column if task == REGRESSION and column.dtype.kind in "iuf" else names_of(column).astype(object)

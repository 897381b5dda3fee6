"""A Python caller's table, read as a Parquet file of it would be."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.data.checking import one_for_each_row
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import names_of
from alice_viz.exceptions import InputError
from alice_viz.io.cells import as_cell, whole_if_possible
from alice_viz.io.roles import ColumnRoles, table_rows
from alice_viz.io.table import Column, Table, distinct_columns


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
    def column(values: pd.Series) -> Column:
        if values.dtype.kind in "iu" and not values.hasnans:
            return values.to_numpy(dtype=np.uint64 if values.dtype.kind == "u" else np.int64)
        if values.dtype.kind in "iuf":
            return whole_if_possible(values.to_numpy(dtype=float, na_value=np.nan))
        return [as_cell(value) for value in values.astype(object).where(values.notna(), None)]

    if not len(frame):
        raise InputError("It has no rows. Give at least one.")
    names = distinct_columns([str(name) for name in frame.columns])
    columns = {name: column(values) for name, (_, values) in zip(names, frame.items(), strict=True)}
    return Table(columns, range(1, len(frame) + 1), ".", [])


def frame_rows(X: Any, y: Any, roles: ColumnRoles, source: str, *, training: bool) -> Dataset:
    """The frame's columns in their roles. Its index counts as a column only where an option names it."""
    frame = as_frame(X)
    named = [roles.target, roles.id, *roles.inputs, *roles.kept]
    if levels := [name for name in frame.index.names if name and name in named and name not in frame.columns]:
        frame = frame.reset_index(levels)
    table = frame_table(frame)
    rows = table_rows(table, roles, source, Path(), training=training, labels=label_texts(y, len(frame)))
    if training and y is not None:
        for name in rows.inputs:
            if np.array_equal(table.text(name), rows.labels):  # type: ignore[arg-type]
                raise InputError(f"Column {name!r} holds the labels themselves. Drop it, or name it as the target.")
    return rows if rows.images else replace(rows, original=frame.set_axis(list(table.columns), axis=1))


def table_of(X: Any, y: Any, source: str) -> Dataset:
    """With every column as an input."""
    table = frame_table(as_frame(X))
    columns, n_rows = {name: table.values(name) for name in table.columns}, len(table.lines)
    return Dataset(source, np.arange(n_rows), label_texts(y, n_rows), columns=columns, inputs=tuple(columns))


def label_texts(y: Any, n_rows: int) -> np.ndarray | None:
    return None if y is None else names_of(one_for_each_row("y", y, n_rows, "X")).astype(object)

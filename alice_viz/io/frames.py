"""A Python caller's table, read as a Parquet file of it would be."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.data.checking import one_for_each_row
from alice_viz.data.columns import column_key
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import names_of
from alice_viz.exceptions import InputError
from alice_viz.io.cells import as_cell, as_text, typed, whole_if_possible
from alice_viz.io.table import distinct_columns


def is_table(data: Any) -> bool:
    """A data frame, one of its rows, a dictionary of values or of columns, or a list of rows as dictionaries."""
    first = data[0] if isinstance(data, list) and data else None
    return isinstance(data, Mapping | pd.Series) or isinstance(first, Mapping) or hasattr(data, "columns")


def as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, Mapping) and not any(map(pd.api.types.is_list_like, X.values())):
        X = [X]
    try:
        if hasattr(X, "columns") and not isinstance(X, pd.DataFrame) and hasattr(X, "to_pandas"):
            X = X.to_pandas()
        return pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X).infer_objects()
    except (ValueError, TypeError):
        raise InputError("X is no table. Give a data frame, or an array of rows × features.") from None


def table_of(X: Any, y: Any, source: str, texts: Collection[str] = ()) -> Dataset:
    """With its labels, if there are any. The columns in ``texts`` are text whatever they hold."""
    frame, keys = as_frame(X), set(map(column_key, texts))

    def column(name: str, values: pd.Series) -> np.ndarray:
        if values.dtype.kind in "iuf":
            numbers = whole_if_possible(values.to_numpy(dtype=float, na_value=np.nan))
            return names_of(numbers).astype(object) if column_key(name) in keys else numbers
        cells = [as_cell(value) for value in values.astype(object).where(values.notna(), None)]
        return as_text(cells) if column_key(name) in keys else typed(name, cells, range(1, len(cells) + 1), ".")

    names = distinct_columns([str(name) for name in frame.columns])
    columns = {name: column(name, values) for name, (_, values) in zip(names, frame.items(), strict=True)}
    labels = None if y is None else names_of(one_for_each_row("y", y, len(frame), "X")).astype(object)
    return Dataset(source, np.arange(len(frame)), labels, columns=columns, inputs=tuple(columns))

"""A table's column as what it stands for: numbers, times, vectors, images, categories or text."""

import re
from dataclasses import replace
from numbers import Real
from operator import ne
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.data.schema import CATEGORY, IMAGE, LOGARITHM, NUMBER, TEXT, TIME, TIME_TYPES, VECTOR
from alice_viz.data.spelling import is_prose
from alice_viz.data.times import time_readings
from alice_viz.exceptions import InputError
from alice_viz.io.cells import has_codes, has_decimal_commas, is_number, typed, unit_after
from alice_viz.io.image_files import is_image
from alice_viz.io.images import IMAGE_ENDINGS
from alice_viz.io.table import Table

_LIST_OF_NUMBERS = re.compile(r"\[\s*[-+.\d][-+.,\deE\s]*\]")


class UnevenLists(InputError):
    """Lists of numbers that are no vectors."""


def read_column(table: Table, name: str, kind: str | None = None) -> tuple[str, np.ndarray]:
    """A column's type and its values: those of the given type if they fit it, or else of its own.

    Raises InputError for a column that could be misread.
    """
    if name in table.faults:
        raise InputError(table.faults[name])
    if (name, kind) not in table.understood:
        found = _read(table, name, kind)
        table.understood[name, kind] = table.understood[name, found[0] if kind is None else kind] = found
    return table.understood[name, kind]


def read_numbers(table: Table, name: str) -> np.ndarray | None:
    """A column as floats, if it holds numbers."""
    try:
        kind, values = read_column(table, name)
    except InputError:
        return None
    return values.astype(float) if kind == NUMBER else None


def unit_of(table: Table, name: str) -> str | None:
    """The unit that is written after a column's numbers, if any."""
    column = table.columns[name]
    if isinstance(column, pd.Series) and column.dtype.kind in "biuf":
        return None
    return next(filter(None, map(unit_after, replace(table, columns={name: column[:50]}).text(name))), None)


def altered_cells(table: Table, name: str, values: np.ndarray) -> np.ndarray | None:
    """The column as it was written, where its values would be written otherwise.

    A decimal comma belongs to the file's dialect, as its delimiter does, and is not kept.
    """
    column, is_numeric = table.columns[name], values.dtype.kind in "biuf"
    if isinstance(column, pd.Series) and column.dtype.kind in "biufM" and values.dtype != object:
        is_whole = column.dtype.kind == values.dtype.kind and getattr(column.dtype, "tz", None) is None
        if is_whole and (values.dtype.kind != "f" or column.isna().sum() == np.isnan(values).sum()):
            return None
    cells = table.written(name)
    if is_numeric and not isinstance(column, pd.Series):
        again = ("" if value != value else repr(value) for value in values.tolist())
        if not any(map(ne, again, cells)) or has_decimal_commas(cells, table.mark):
            return None
    written = np.array(cells, dtype=object)
    return None if values.dtype == object and (written == values).all() else written


def stays_text(table: Table, name: str, values: np.ndarray, cells: np.ndarray) -> bool:
    """Whether an export with types should have a column's cells, and not its values."""
    column = table.columns[name]
    if values.dtype.kind not in "biuf":
        return True
    if isinstance(column, pd.Series):
        return pd.api.types.infer_dtype(column) == "string"
    return has_codes(cells.tolist()) or any(re.fullmatch(r"\d+E\d+", cell) for cell in cells)  # no program writes that


def _read(table: Table, name: str, kind: str | None) -> tuple[str, np.ndarray]:
    if kind in (CATEGORY, TEXT):
        return kind, table.text(name)
    column = table.columns[name]
    if isinstance(column, pd.Series) and (found := _declared(table, name, column)):
        return found
    cells = table.text(name)
    first = [cell for cell in cells[:200] if cell]
    if first and _LIST_OF_NUMBERS.fullmatch(first[0]) and all(cell.startswith("[") for cell in first):
        return VECTOR, _vectors(table, name, [cell[1:-1].replace(",", " ").split() for cell in cells])
    if first and np.mean([cell.lower().endswith(IMAGE_ENDINGS) for cell in first]) > 0.8:
        return IMAGE, cells
    # 10.2024 may well be a number, and 01.2024 is not.
    may_be_times = not all(map(is_number, first)) or any(re.match(r"0\d\.", cell) for cell in first)
    if kind not in (NUMBER, LOGARITHM) and (may_be_times or kind in TIME_TYPES) and (readings := time_readings(cells)):
        order = kind if kind in readings else next(iter(readings)) if len(readings) == 1 else None
        return (TIME, cells) if order is None else (order, readings[order])
    is_categorical = isinstance(getattr(column, "dtype", None), pd.CategoricalDtype)
    if kind is None and (is_categorical or has_codes(cells.tolist())):
        values = cells
    else:
        values = typed(name, cells.tolist(), table.lines, table.mark)
    return NUMBER if values.dtype != object else TEXT if is_prose(values) else CATEGORY, values


def _declared(table: Table, name: str, column: pd.Series) -> tuple[str, np.ndarray] | None:
    """A column of a source with types, unless it has to be read from its text."""
    kind = column.dtype.kind
    if kind in "biu" and not column.hasnans:
        return NUMBER, column.to_numpy(dtype={"b": bool, "i": np.int64, "u": np.uint64}[kind])
    if kind in "iuf":
        is_single = kind == "f" and getattr(column.dtype, "itemsize", 8) == 4
        values = column.to_numpy(dtype=np.float32 if is_single else np.float64, na_value=np.nan)
        return NUMBER, np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values
    if kind == "M":
        return TIME, pd.DatetimeIndex(pd.to_datetime(column, utc=True)).tz_localize(None).to_numpy()
    first = next(iter(column.dropna()), None)
    if isinstance(first, list | tuple | np.ndarray) and np.asarray(first, dtype=object).ndim == 1 and len(first):
        return (VECTOR, _vectors(table, name, column.tolist())) if isinstance(first[0], Real) else None
    source = _image_source(first)
    if is_image(source) or (isinstance(source, str) and source.lower().endswith(IMAGE_ENDINGS)):
        return IMAGE, np.array([_image_source(value) for value in column], dtype=object)
    return None


def _image_source(value: Any) -> bytes | str:
    """Hugging Face keeps an image as its file's bytes, or else its path."""
    if isinstance(value, dict):
        return value.get("bytes") or value.get("path") or ""
    return value if isinstance(value, bytes) else ""


def _vectors(table: Table, name: str, lists: list[Any]) -> np.ndarray:
    lengths = np.array([len(numbers) if hasattr(numbers, "__len__") else 0 for numbers in lists])
    usual = np.bincount(lengths[lengths > 0]).argmax()
    if (odd := lengths != usual).any():
        raise UnevenLists(
            f"Column {name!r} has lists of {usual:,} numbers, but of {lengths[odd][0]:,} on line "
            f"{table.lines[int(odd.argmax())]:,}. Make them equally long."
        )
    try:
        is_single = getattr(lists[0], "dtype", None) in (np.float32, np.float16)
        vectors = np.array(lists, dtype=np.float32 if is_single else np.float64)
    except (TypeError, ValueError):
        raise UnevenLists(
            f"Column {name!r} has lists with more than numbers in them. Write them out in full."
        ) from None
    if (odd := ~np.isfinite(vectors).all(axis=1)).any():
        raise UnevenLists(f"Column {name!r} lacks a number on line {table.lines[int(odd.argmax())]:,}. Fill it in.")
    return vectors

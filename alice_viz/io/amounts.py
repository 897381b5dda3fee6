"""A regression's labels and predictions as people save them: "$452,600", "12.5 kg", "12%" or "3,75"."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from alice_viz.data.checking import as_array, checked_true_values
from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import is_missing_label, names_of
from alice_viz.data.schema import LABEL, NUMBER, PREDICTION, Column
from alice_viz.data.split import Split, on_scale, scale_of
from alice_viz.exceptions import InputError
from alice_viz.io.cells import MISSING_NUMBER, is_number, plain_numbers, typed
from alice_viz.io.table import Table
from alice_viz.io.unsupported import refuse_lists, refuse_several_labels

_CURRENCIES = "$€£¥₹₩₽₺₪₱₫₦฿"
_BEFORE = re.compile(rf"([-+−(]?)\s*([A-Z]{{0,2}}[{_CURRENCIES}]|[A-Z]{{3}}(?=\s))\s*(.+)")
_AFTER = re.compile(rf"(.*\d)\s*((?:[^\W\d_]|[%‰°{_CURRENCIES}])[^\d\s]{{0,7}}(?:(?<=m)[23])?)")
_MAY_BE_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}\.\d{3}")
_WITH_DECIMAL_POINTS = ("$", "£", "¥", "₹")
"""After these signs, a comma before three digits marks thousands."""


def is_gap(cell: str) -> bool:
    return cell.casefold() in MISSING_NUMBER or is_missing_label(cell)


def without_unit(cell: str) -> tuple[str, str]:
    """The number as it is written, and its unit, if any."""
    if found := _BEFORE.fullmatch(cell):
        return found[1] + found[3], found[2]
    found = _AFTER.fullmatch(cell)
    return (found[1], found[2]) if found else (cell, "")


def read_amounts(table: Table, name: str) -> tuple[np.ndarray, str]:
    """A column as floats with NaN for its gaps, and its unit. "12%" is 12 in the unit "%"."""
    if name in table.faults:
        raise InputError(table.faults[name])
    column = table.columns[name]
    if isinstance(column, pd.Series) and column.dtype.kind in "iuf":
        is_single = column.dtype == np.float32
        values = column.to_numpy(dtype=np.float32 if is_single else np.float64, na_value=np.nan)
        return np.where(np.isinf(values), np.nan, values), ""
    refuse_lists(table, name)
    return _parsed(name, table.text(name), table.lines, table.mark, table.delimiter)


def amount_column(table: Table, name: str, role: str, *, guessed: bool) -> Column:
    """For a schema. The first cells that hold something tell the unit."""
    column = table.columns[name]
    if isinstance(column, pd.Series) and column.dtype.kind in "iuf":
        return Column(name, role, NUMBER, None, guessed)
    cells = (cell for cell in table.head(5000).text(name) if not is_gap(cell))
    unit = next((unit for number, unit in map(without_unit, cells) if unit and is_number(number)), None)
    return Column(name, role, NUMBER, unit, guessed)


def column_amounts(table: Table, column: Column, unit: str) -> np.ndarray:
    """Those of a label or a prediction, which must be in the run's ``unit`` if both have one."""
    values, own = read_amounts(table, column.name)
    require_unit(f"Column {column.name!r}", own, unit)
    if column.role == LABEL:
        return checked_true_values(values, None, len(values))
    if (gaps := np.isnan(values)).any():
        raise InputError(
            f"Column {column.name!r} lacks a number on line {table.lines[int(gaps.argmax())]:,}. "
            "Give every row its prediction, or remove the rows that have none."
        )
    return values.astype(np.float64)


def require_unit(what: str, own: str, unit: str) -> None:
    if own and unit and own != unit:
        raise InputError(f"{what} is in {own}, and the run's own rows are in {unit}. Convert it.")


def unit_in(columns: Sequence[Column]) -> str:
    """The one unit of a regression's label and prediction."""
    stated = [column for column in columns if column.role in (LABEL, PREDICTION) and column.of]
    if len({column.of for column in stated}) > 1:
        first, second = stated
        raise InputError(
            f"Column {first.name!r} is in {first.of}, and {second.name!r} in {second.of}. "
            "Convert the prediction to the label's unit."
        )
    return str(stated[0].of) if stated else ""


def in_unit(split: Split, unit: str) -> Split:
    return on_scale(split, replace(scale_of(split), unit=unit))


def label_amounts(rows: Dataset) -> tuple[np.ndarray, str]:
    """The rows' labels as floats with NaN where there is none, and their unit, however they came."""
    unit = unit_in(rows.schema.columns) if rows.schema else ""
    if rows.labels is None:
        return np.full(len(rows), np.nan), unit
    try:
        values, own = as_amounts(rows.labels)
        require_unit("The label", own, unit)
    except InputError as error:
        raise InputError(f"{rows.source}: {error}") from None
    return values, own or unit


def as_amounts(labels: Any) -> tuple[np.ndarray, str]:
    """The same for labels that came apart from any table."""
    given = as_array("labels", labels)
    refuse_several_labels(given)
    given = given.ravel()
    if given.dtype.kind not in "OUS":
        return checked_true_values(given, None, len(given)), ""
    return _parsed("label", names_of(given).astype(object), range(1, len(given) + 1), None)


def _refuse_unclear_points(name: str, cells: np.ndarray, lines: Sequence[int], delimiter: str) -> None:
    """57.500 is 57,500 in much of Europe. It is doubted where no cell shows otherwise, and something speaks for it."""
    parts = [without_unit(cell) for cell in cells[:2000] if not is_gap(cell)]
    grouped = [number for number, _ in parts if _MAY_BE_GROUPED.fullmatch(number)]
    small = sum(bool(re.fullmatch(r"[-+−]?\d{1,3}", number)) for number, _ in parts)
    if not grouped or len(grouped) + small < len(parts) or any(u.endswith(_WITH_DECIMAL_POINTS) for _, u in parts):
        return
    is_round = len(grouped) > 5 and all(number.endswith("0") for number in grouped)
    if delimiter == ";" or is_round or small > 0.05 * len(parts) > 1 or any(unit in ("€", "EUR") for _, unit in parts):
        row = next(row for row, cell in enumerate(cells) if without_unit(cell)[0] == grouped[0])
        raise InputError(
            f"Column {name!r} has {cells[row]!r} on line {lines[row]:,}, where the point could mark decimals or "
            "thousands. Save it without grouping or, if they are decimals, with a decimal comma or a fourth digit."
        )


def _parsed(
    name: str, cells: np.ndarray, lines: Sequence[int], mark: str | None, delimiter: str = ""
) -> tuple[np.ndarray, str]:
    if mark is None:
        _refuse_unclear_points(name, cells, lines, delimiter)
    if (plain := plain_numbers(cells.tolist(), mark)) is not None:
        return plain.astype(np.float64), ""
    places, distinct = pd.factorize(cells)
    first_lines = [lines[row] for row in np.unique(places, return_index=True)[1]]
    parts = [("", "") if is_gap(cell) else without_unit(cell) for cell in distinct]
    unit = next((own for number, own in parts if own and is_number(number)), "")
    for cell, (number, own), line in zip(distinct, parts, first_lines, strict=True):
        where = f"Column {name!r} has {cell[:40]!r} on line {line:,}"
        if number and not is_number(number):
            raise InputError(f"{where}, where a regression has a number. Correct it, or empty the cell.")
        may_be_bare = not own and (not re.search("[1-9]", number) or unit[-1:] in _CURRENCIES)
        if own != unit and not may_be_bare:
            raise InputError(f"{where}, and is in {unit} elsewhere. Write all its numbers in one unit.")
    mark = mark or ("." if unit.endswith(_WITH_DECIMAL_POINTS) else None)
    return typed(name, [number for number, _ in parts], first_lines, mark).astype(np.float64)[places], unit

"""Tables whose first line is a row."""

from collections.abc import Sequence

import numpy as np

from alice_viz.data.columns import column_key, find_column
from alice_viz.data.schema import LABEL, LOGARITHM, NUMBER, TIME_TYPES, Schema
from alice_viz.data.times import is_time
from alice_viz.exceptions import InputError
from alice_viz.io.cells import MISSING_NUMBER, is_number
from alice_viz.io.reader import Wanted
from alice_viz.io.table import Line
from alice_viz.text import counted, listed, words

_ROWS_READ = 200


def names_by_position(lines: Sequence[Line], wanted: Wanted) -> list[str] | None:
    """The columns' names if the first of these lines is a row, and None if it is the header."""
    first, schema = lines[0][1], wanted.schema
    width = max(len(cells) for _, cells in lines[:_ROWS_READ])
    if schema is None:
        if wanted.no_header:
            return [str(position) for position in range(width)]  # as pandas names them
        if _seems_a_row(lines, wanted):
            raise InputError(
                f"It seems to have no header: line {lines[0][0]:,} ({listed(first, 4)}) looks like the rows under it. "
                "Add a first line that names the columns, or analyse with --no-header."
            )
        return None
    if not schema.header:
        is_numbered = len(first) > 2 and first == list(schema.types)[: len(first)]
        return None if is_numbered else _fitting_names(lines, width, schema)
    if any(_is_name(lines, position, wanted) for position in range(len(first))):
        return None
    is_lone_row = len(lines) == 1 and any(is_number(cell) or len(words(cell)) > 3 for cell in first)
    return _fitting_names(lines, width, schema) if is_lone_row or _seems_a_row(lines, wanted) else None


def _below(lines: Sequence[Line], position: int) -> list[str]:
    cells = (row[position] for _, row in lines[1:_ROWS_READ] if position < len(row) and row != lines[0][1])
    return [cell for cell in cells if cell.casefold() not in MISSING_NUMBER]


def _is_name(lines: Sequence[Line], position: int, wanted: Wanted) -> bool:
    cell = lines[0][1][position]
    return find_column(wanted.columns, [cell]) is not None and cell not in _below(lines, position)


def _seems_a_row(lines: Sequence[Line], wanted: Wanted) -> bool:
    """Some of the first line's cells are like those under them, and none stands out as a name."""
    first = lines[0][1]
    numbered = [int(cell) for cell in first if cell.isascii() and cell.isdecimal()]
    if len(numbered) > 1 and numbered == list(range(len(numbered))):  # as pandas writes an array's columns
        return False
    alike, expected = [], {column_key(name) for name in wanted.columns}
    for position, cell in enumerate(first):
        below = _below(lines, position)
        if not below or cell.casefold() in MISSING_NUMBER:
            continue
        if column_key(cell) in expected and cell not in below:
            return False
        is_prose_below = np.mean([len(words(other)) for other in below]) >= 5
        if all(map(is_number, below)) or all(map(is_time, below[:10])):
            if not (is_number(cell) or is_time(cell)):
                return False
            alike.append(position)
        elif cell in below:
            alike += [] if column_key(cell) in expected and len(cell) > 1 else [position]
        elif 10 * len(set(below)) <= len(below) or (is_prose_below and len(words(cell)) <= 2):
            return False
        elif is_prose_below and wanted.schema:
            alike.append(position)
    return bool(alike)


def _fitting_names(lines: Sequence[Line], width: int, schema: Schema) -> list[str]:
    """The run's columns, with or without the label, if the table's width and types are theirs."""
    remedy = f"Add a first line that names the columns, as the run has them: {listed(schema.types, 30)}."
    choices = (schema.columns, [column for column in schema.columns if column.role != LABEL])
    columns = next((choice for choice in choices if len(choice) == width), None)
    if columns is None:
        raise InputError(
            f"It has no header, and {counted(width, 'column')} where the run has {len(choices[0])}. {remedy}"
        )
    for position, column in enumerate(columns):
        cells = [row[position] for _, row in lines[:_ROWS_READ] if position < len(row)]
        cells = [cell for cell in cells if cell.casefold() not in MISSING_NUMBER]
        fits = is_number if column.type in (NUMBER, LOGARITHM) else is_time if column.type in TIME_TYPES else bool
        if odd := [cell for cell in cells if not fits(cell) and cell.casefold() not in ("true", "false")]:
            raise InputError(
                f"It has no header, and its column {position + 1} has {odd[0]!r} where the run has the {column.type} "
                f"{column.name!r}. {remedy}"
            )
    return [column.name for column in columns]

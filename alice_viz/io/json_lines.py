"""JSON Lines, or a JSON list of objects."""

import json

from alice_viz.data import limits
from alice_viz.exceptions import InputError
from alice_viz.io.cells import as_cell, decimal_mark
from alice_viz.io.table import Table, distinct_columns, tidied


def check_json(n_rows: int, n_cells: int, has: str = "It has") -> None:
    limits.at_most(n_rows, limits.ROWS, "rows", "Give a sample of them.", has)
    limits.at_most(n_cells, limits.TEXT_CELLS, "cells", "Save it as Parquet, or give a sample.", has)


def json_table(text: str, notes: list[str]) -> Table:
    decoder, records, lines, position, line = json.JSONDecoder(), [], [], 0, 1
    while position < len(text):
        if text[position].isspace():
            line, position = line + (text[position] == "\n"), position + 1
            continue
        try:
            value, end = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"Line {getattr(error, 'lineno', line):,} is not valid JSON. Give one object on each line."
            ) from None
        found = value if isinstance(value, list) else [value]
        if not all(isinstance(record, dict) for record in found):
            raise InputError(f"Line {line:,} holds something other than an object. Give one object on each line.")
        records += found
        lines += [line] * len(found)
        line, position = line + text.count("\n", position, end), end
    keys = list(dict.fromkeys(key for record in records for key in record))
    if not keys:
        raise InputError("It is empty. Give at least one row.")
    limits.at_most(len(keys), limits.COLUMNS, "columns", "Give fewer, or an array file.")
    check_json(len(records), len(keys) * len(records))
    columns = [[as_cell(record.get(key)) for record in records] for key in keys]
    names = distinct_columns(keys)
    return Table(
        dict(zip(names, columns, strict=True)), lines, decimal_mark(columns) or ".", notes, tidied(names, keys)
    )

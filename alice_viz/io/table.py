"""A table's file in, named columns out: CSV, TSV, Excel, Parquet or JSON Lines."""

import gzip
import json
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from alice_viz.data import limits
from alice_viz.data.columns import column_key
from alice_viz.data.labels import names_of
from alice_viz.exceptions import InputError
from alice_viz.io.cells import MISSING_NUMBER, as_cell, decimal_mark, is_number, typed, whole_if_possible
from alice_viz.io.delimited import Line, decode, read_lines
from alice_viz.text import counted, listed

Column = Sequence[str] | np.ndarray
_TOTALS = ("total", "totals", "grand_total", "sum", "average", "mean")
_MOST_FOOTNOTES = 5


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


def read_table(path: Path, expected: Collection[str] = ()) -> Table:
    """The format is told from the content. ``expected`` are names that help to find the header."""
    with path.open("rb") as file:
        start = file.read(8)
    notes: list[str] = []
    if start.startswith(b"PAR1"):
        return _parquet(path)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("It is an old or password-protected Excel file. Save it as .xlsx or CSV, without a password.")
    if start.startswith(b"PK"):
        return _table(_excel(path, expected, notes), expected, ".", notes)
    text = decode(_content(path, zipped=start.startswith(b"\x1f\x8b")), notes)
    if text.lstrip().startswith("{") or {".json", ".jsonl", ".ndjson"} & {path.suffix.lower(), *path.suffixes[-2:-1]}:
        return _json(text, notes)
    lines, delimiter = read_lines(text)
    return _table(lines, expected, None, notes, delimiter)


def _content(path: Path, *, zipped: bool) -> bytes:
    remedy = "Save it as Parquet, or give a sample of its rows."
    limits.bytes_at_most(path.stat().st_size, limits.TEXT_BYTES, remedy)
    try:
        with gzip.open(path) if zipped else path.open("rb") as file:
            content = file.read(limits.TEXT_BYTES + 1) if zipped else file.read()
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError("It is damaged or cut short. Compress it again, or give it unpacked.") from None
    limits.bytes_at_most(len(content), limits.TEXT_BYTES, remedy)
    return content


def _table(
    lines: list[Line], expected: Collection[str], mark: str | None, notes: list[str], delimiter: str = ""
) -> Table:
    start = _header_position(lines, {column_key(name) for name in expected})
    if start:
        notes.append(f"Left out {counted(start, 'line')} above the header, which is on line {lines[start][0]}.")
    header, body = lines[start][1], lines[start + 1 :]
    width = max(index for index, cell in enumerate(header) if cell) + 1
    if any(cells == header for _, cells in body):
        notes.append(f"The header is repeated on line {listed(number for number, cells in body if cells == header)}.")
        body = [line for line in body if line[1] != header]
    body = _without_margins(body, width, notes)
    if not body:
        raise InputError("It has a header and no rows. Give at least one row.")
    for number, cells in body:
        if any(cells[width:]) or (delimiter and len(cells) < width - 1):
            raise InputError(
                f"Line {number:,} has {len(cells)} cells, but the header has {width}. "
                "Give every row a cell for each column, and put quotation marks around cells that hold the delimiter."
            )
        cells += [""] * (width - len(cells))
    columns = list(zip(*(cells[:width] for _, cells in body), strict=True))
    kept = [(name, cells) for name, cells in zip(header, columns, strict=False) if name or any(cells)]
    names = distinct_columns([name for name, _ in kept])
    mark = decimal_mark(cells for _, cells in kept) or mark
    return Table(
        dict(zip(names, (cells for _, cells in kept), strict=True)),
        [number for number, _ in body],
        mark,
        notes,
    )


def _without_margins(body: list[Line], width: int, notes: list[str]) -> list[Line]:
    """The rows without the footnotes, the totals and the line of units that people put around them."""

    def leave_out(line: Line, what: str) -> None:
        notes.append(f"Line {line[0]:,} ({next(filter(None, line[1]))[:40]!r}) was taken for {what}, and is not a row.")

    def is_remark(cells: list[str]) -> bool:
        return not any(cells[1:]) and not is_number(cells[0]) and (width > 2 or len(cells) < width)

    # Many such lines, or some further up, are rows that have only their first cell filled in.
    remarks = [line for line in body if is_remark(line[1])]
    if 0 < len(remarks) <= min(_MOST_FOOTNOTES, len(body) - 1) and remarks == body[-len(remarks) :]:
        body = body[: -len(remarks)]
        for line in remarks:
            leave_out(line, "a footnote")
    if len(body) < 4:
        return body
    first, *rest = body[-1][1]
    summed = column_key(first.rstrip(":")) in _TOTALS and all(is_number(cell) for cell in rest if cell)
    if summed and width > 2 and not any(cells[0] == first for _, cells in body[:-1]):
        leave_out(body[-1], "totals")
        body = body[:-1]
    top = body[0][1]
    if width > 2 and not "".join(top).strip("-–—="):
        leave_out(body[0], "a rule under the header")
        return body[1:]
    if not any(map(is_number, top)):
        for index, cell in enumerate(top):
            below = {cells[index] for _, cells in body[1:200] if index < len(cells)}
            below = {value for value in below if value.casefold() not in MISSING_NUMBER}
            if cell.casefold() not in MISSING_NUMBER and len(below) > 10 and all(map(is_number, below)):
                # A row with one mistyped number still has a label or a category that other rows have.
                words = [(at, word) for at, word in enumerate(top) if word.casefold() not in MISSING_NUMBER]
                if not any(cells[at : at + 1] == [word] for _, cells in body[1:200] for at, word in words):
                    leave_out(body[0], "units")
                    return body[1:]
    return body


def _header_position(lines: list[Line], expected: set[str]) -> int:
    """The first line that is about as full as the rows under it, and if possible names an expected column."""
    if not lines:
        raise InputError("It is empty. Give a table with a header and at least one row.")
    filled = [sum(map(bool, cells)) for _, cells in lines[:200]]
    usual = max(Counter(filled).items(), key=lambda pair: (pair[1], pair[0]))[0]
    full = [index for index, count in enumerate(filled[:50]) if count >= max(usual - 1, min(usual, 2))] or [0]

    def names_a_column(index: int) -> bool:
        """A cell such as "Y" may be spelt like a column's name, but it comes again further down."""
        cells = lines[index][1]
        below = [other for _, other in lines[index + 1 : 200] if other != cells]
        return any(
            column_key(cell) in expected and not any(other[at : at + 1] == [cell] for other in below)
            for at, cell in enumerate(cells)
        )

    later = (index for index in full[1:6] if names_a_column(index) and not any(map(is_number, lines[index][1])))
    wider = (index for index in full[1:6] if names_a_column(index) and filled[index] > filled[full[0]])
    return full[0] if names_a_column(full[0]) else next(later, next(wider, full[0]))


def distinct_columns(header: Sequence[str]) -> list[str]:
    names = [" ".join(name.split()) or f"Unnamed: {index}" for index, name in enumerate(header)]
    if repeated := [name for name, count in Counter(map(column_key, names)).items() if count > 1]:
        raise InputError(
            f"More than one column is called {listed(map(repr, repeated))}. Give each its own name in the first line."
        )
    return names


def _excel(path: Path, expected: Collection[str], notes: list[str]) -> list[Line]:
    """The first sheet that names an expected column, or else the longest. Formulas give their stored values."""
    import openpyxl

    keys, sheets = {column_key(name) for name in expected}, {}
    try:
        with zipfile.ZipFile(path) as archive:
            limits.unpacked_at_most(archive, limits.TEXT_BYTES, "Save it as CSV or Parquet.")
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # the size that a sheet declares is often wrong
                lines, cells_read = [], 0
                for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
                    limits.at_most(cells_read := cells_read + len(values), limits.TEXT_CELLS, "cells", "Give a sample.")
                    if any(cells := [as_cell(value) for value in values]):
                        lines.append((number, cells))
                if lines and sheet.sheet_state == "visible":
                    sheets[sheet.title] = lines
    except InputError:
        raise
    except Exception:  # openpyxl raises many kinds
        raise InputError("It is not an Excel workbook, or it is damaged. Save it again as .xlsx or CSV.") from None
    if not sheets:
        return []
    fitting = (
        title
        for title, lines in sheets.items()
        if len(lines) > 1 and any(column_key(c) in keys for _, row in lines[:50] for c in row)
    )
    title = next(fitting, max(sheets, key=lambda title: len(sheets[title])))
    if len(sheets) > 1:
        notes.append(f"Sheet {title!r} was read, and not {listed(repr(other) for other in sheets if other != title)}.")
    limits.at_most(max(len(cells) for _, cells in sheets[title][:50]), limits.COLUMNS, "columns", "Give fewer.")
    return sheets[title]


def _json(text: str, notes: list[str]) -> Table:
    limits.at_most(text.count("\n"), limits.ROWS, "lines", "Give a sample of them.")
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
    limits.at_most(len(keys) * len(records), limits.TEXT_CELLS, "cells", "Save it as Parquet, or give a sample.")
    columns = [[as_cell(record.get(key)) for record in records] for key in keys]
    return Table(dict(zip(distinct_columns(keys), columns, strict=True)), lines, decimal_mark(columns) or ".", notes)


def _parquet(path: Path) -> Table:
    import pyarrow as pa
    from pyarrow import parquet

    def column(values: Any) -> Column:
        if pa.types.is_integer(values.type) and not values.null_count:
            return np.asarray(values.to_numpy())
        if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
            return whole_if_possible(values.to_numpy().astype(np.float64))
        return [as_cell(value) for value in values.to_pylist()]

    try:
        with parquet.ParquetFile(path) as file:
            about = file.metadata
            limits.at_most(about.num_rows, limits.ROWS, "rows", "Give a sample of them.")
            limits.at_most(about.num_columns, limits.COLUMNS, "columns", "Give fewer, or an array file.")
            declared = sum(about.row_group(index).total_byte_size for index in range(about.num_row_groups))
            limits.bytes_at_most(
                max(declared, 8 * about.num_rows * about.num_columns), limits.UNPACKED_BYTES, "Give a sample."
            )
            table = file.read()
    except (pa.ArrowException, OSError):
        raise InputError("It is a damaged Parquet file. Write it again.") from None
    if not table.num_rows:
        raise InputError("It has no rows. Give at least one.")
    names = distinct_columns(["" if name.startswith("__index_level_") else name for name in table.column_names])
    return Table(dict(zip(names, map(column, table.columns), strict=True)), range(1, table.num_rows + 1), ".", [])

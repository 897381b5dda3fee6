"""Excel workbooks."""

import io
import math
import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from alice_viz.data import limits
from alice_viz.data.columns import column_key, find_column
from alice_viz.exceptions import InputError
from alice_viz.io.cells import as_cell
from alice_viz.io.excel_size import check_sheet, check_workbook_size, with_text
from alice_viz.io.header import find_header, table_of_lines
from alice_viz.io.reader import Signature, Wanted
from alice_viz.io.table import Line, Table
from alice_viz.text import listed

_OLD_FORMAT = b"\xd0\xcf\x11\xe0"


def is_workbook(file: Signature) -> bool:
    if file.members is not None:
        return "[Content_Types].xml" in file.members or "mimetype" in file.members
    return file.start.startswith((b"PK", _OLD_FORMAT)) and file.ending not in (".zip", ".npz", ".npy")


@dataclass(frozen=True)
class _Sheet:
    """``part`` is its file in the archive, and ``stamps`` are its dates as text."""

    lines: list[Line]
    part: str
    stamps: set[str]


def read_workbook(file: Signature, wanted: Wanted) -> Table:
    if file.start.startswith(_OLD_FORMAT):
        raise InputError("It is an old or password-protected Excel file. Save it as .xlsx or CSV, without a password.")
    notes: list[str] = []
    try:
        with zipfile.ZipFile(file.path) as archive:
            check_workbook_size(archive)
            sheet = _chosen(_sheets(file.path), wanted.columns, notes)
            merged, uncomputed = _merged_and_uncomputed(archive.read(sheet.part))
    except InputError:
        raise
    except Exception:  # openpyxl raises many kinds
        raise InputError("It is not an Excel workbook, or it is damaged. Save it again as .xlsx or CSV.") from None
    check_sheet(len(sheet.lines), len(sheet.lines) * max(len(cells) for _, cells in sheet.lines[:50]))
    header = _fill_merged(sheet.lines, merged, wanted, notes)
    if merged:
        with_text(0, (cell for _, cells in sheet.lines for cell in cells))
    table = table_of_lines(sheet.lines, wanted, ".", notes)
    dates = {
        name: pd.to_datetime(pd.Series(cells), format="ISO8601")
        for name, cells in table.columns.items()
        if any(cells) and all(cell in sheet.stamps for cell in cells if cell)
    }
    return replace(table, columns=table.columns | dates, faults=_faults(table, sheet.lines, header, uncomputed))


def _sheets(path: Path) -> dict[str, _Sheet]:
    """The visible sheets that have cells. Formulas give their stored values."""
    import openpyxl

    sheets = {}
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # the size that a sheet declares is often wrong
            lines, stamps, n_cells, size = [], set[str](), 0, 0
            for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
                if values or number > limits.ROWS:
                    check_sheet(number, n_cells := n_cells + len(values))
                    stamps.update(as_cell(value) for value in filter(None, values) if isinstance(value, datetime))
                    cells = ["" if value is None else as_cell(value) for value in values]
                    size = with_text(size, cells)
                    if any(map(str.strip, filter(None, cells))):
                        lines.append((number, cells))
            if lines and sheet.sheet_state == "visible":
                sheets[sheet.title] = _Sheet(lines, sheet._worksheet_path, stamps)
    return sheets


def _chosen(sheets: dict[str, _Sheet], expected: Collection[str], notes: list[str]) -> _Sheet:
    """The first sheet that names an expected column, or else the longest."""
    if not sheets:
        raise InputError("It is empty. Give a table with a header and at least one row.")
    keys = {column_key(name) for name in expected}
    fitting = (
        title
        for title, sheet in sheets.items()
        if len(sheet.lines) > 1 and any(column_key(cell) in keys for _, row in sheet.lines[:50] for cell in row)
    )
    title = next(fitting, max(sheets, key=lambda title: len(sheets[title].lines)))
    if len(sheets) > 1:
        notes.append(f"Sheet {title!r} was read, and not {listed(repr(other) for other in sheets if other != title)}.")
    limits.at_most(max(len(cells) for _, cells in sheets[title].lines[:50]), limits.COLUMNS, "columns", "Give fewer.")
    return sheets[title]


def _merged_and_uncomputed(xml: bytes) -> tuple[list[str], list[str]]:
    """The merged ranges, and the cells whose formula has no stored value. openpyxl's quick mode shows neither."""
    merged, uncomputed = [], []
    for _, element in ElementTree.iterparse(io.BytesIO(xml)) if re.search(rb"mergeCell |[<:]f[ >]", xml) else ():
        tag = element.tag.rpartition("}")[2]
        if tag == "mergeCell":
            merged.append(element.attrib["ref"])
        elif tag == "c" and element.find("{*}f") is not None and not element.findtext("{*}v"):
            is_empty_text = element.get("t") == "str" and element.find("{*}v") is not None
            uncomputed += [] if is_empty_text else [element.attrib["r"]]
        elif tag == "row":
            element.clear()
    return merged, uncomputed


def _fill_merged(lines: list[Line], merged: list[str], wanted: Wanted, notes: list[str]) -> Line:
    """A merged cell's value holds for all that it covers, but a title stays one cell. Returns the header's line."""
    from openpyxl.utils import range_boundaries

    numbers, width = [number for number, _ in lines], max(len(cells) for _, cells in lines)

    def fill(reference: str, first_across: float) -> bool:
        left, top, right, bottom = range_boundaries(reference)
        covered = lines[bisect_left(numbers, top) : bisect_right(numbers, bottom)]
        if not covered or covered[0][0] != top or len(cells := covered[0][1]) < left or not cells[left - 1]:
            return False
        is_in_a_row = top >= first_across and sum(map(bool, cells)) > 1
        end, value = min(right, width) if is_in_a_row else left, cells[left - 1]
        check_sheet(len(covered), len(covered) * end)
        for _, row in covered:
            row += [""] * (end - len(row))
            row[left - 1 : end] = [value] * (end - left + 1)
        return is_in_a_row

    for reference in merged:
        fill(reference, math.inf)
    start, by_position = find_header([(number, [cell.strip() for cell in row]) for number, row in lines[:300]], wanted)
    header = (numbers[start] - 1, by_position) if by_position else lines[start]
    if filled := [reference for reference in merged if fill(reference, header[0] + 1)]:
        notes.append(f"A merged cell's value is read in every cell that it covers: {listed(filled, 3)}.")
    return header


def _faults(table: Table, lines: list[Line], header: Line, uncomputed: list[str]) -> dict[str, str]:
    from openpyxl.utils import coordinate_to_tuple

    faults: dict[str, str] = {}
    left_out = {number for number, _ in lines} - set(table.lines)
    for reference in uncomputed:
        row, column = coordinate_to_tuple(reference)
        name = find_column(table.columns, header[1][column - 1 : column])
        if name and row > header[0] and row not in left_out and name not in faults:
            faults[name] = (
                f"Column {name!r} has a formula without a stored value in cell {reference}. Open the workbook in a "
                "spreadsheet program and save it again, or leave the column out with --ignore."
            )
    return faults

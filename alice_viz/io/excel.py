"""Excel workbooks."""

import warnings
import zipfile
from collections.abc import Collection
from pathlib import Path

from alice_viz.data import limits
from alice_viz.data.columns import column_key
from alice_viz.exceptions import InputError
from alice_viz.io.cells import as_cell
from alice_viz.io.header import table_of_lines
from alice_viz.io.reader import Signature, Wanted
from alice_viz.io.table import Line, Table
from alice_viz.text import listed

_OLD_FORMAT = b"\xd0\xcf\x11\xe0"


def is_workbook(file: Signature) -> bool:
    if file.members is not None:
        return "[Content_Types].xml" in file.members or "mimetype" in file.members
    return file.start.startswith((b"PK", _OLD_FORMAT)) and file.ending not in (".zip", ".npz", ".npy")


def read_workbook(file: Signature, wanted: Wanted) -> Table:
    if file.start.startswith(_OLD_FORMAT):
        raise InputError("It is an old or password-protected Excel file. Save it as .xlsx or CSV, without a password.")
    notes: list[str] = []
    return table_of_lines(_sheet(file.path, wanted.columns, notes), wanted.columns, ".", notes)


def _sheet(path: Path, expected: Collection[str], notes: list[str]) -> list[Line]:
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

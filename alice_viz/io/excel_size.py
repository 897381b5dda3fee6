"""A workbook held against the limits. A sheet stores no empty cell, and a text once, however many cells show it."""

import re
import zipfile
from collections.abc import Iterable

from alice_viz.data import limits
from alice_viz.io.text_size import occurrences

_SAMPLE = "Give a sample of its rows."
_BLOCK_BYTES = 2**22
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})\d+"[^<>/]*>')


def check_workbook_size(archive: zipfile.ZipFile) -> None:
    """By counting tags, as parsing that many would take minutes. What this misses is stopped as it is read."""
    from openpyxl.utils import column_index_from_string

    limits.unpacked_at_most(archive, limits.TEXT_BYTES, "Save it as CSV or Parquet.")
    for name in archive.namelist():
        if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            continue
        with archive.open(name) as file:
            block, n_rows, n_cells = file.read(_BLOCK_BYTES), 0, 0
            columns = set(_FILLED_CELL.findall(block[: 2**18]))
            while block:
                n_rows, n_cells = n_rows + occurrences(b"</ro", block), n_cells + occurrences(b"</c>", block)
                block = file.read(_BLOCK_BYTES)
        width = max((column_index_from_string(letters.decode()) for letters in columns), default=1)
        check_sheet(min(n_rows, n_cells), max(n_cells, min(n_rows, n_cells) * width))


def check_sheet(n_rows: int, n_cells: int) -> None:
    """The empty cells between others count."""
    limits.at_most(n_rows - 1, limits.ROWS, "rows", _SAMPLE, "It has at least")
    remedy = "Delete any stray cells to the right of the table, or give a sample of its rows."
    limits.at_most(n_cells, limits.TEXT_CELLS, "cells", remedy, "It has at least")


def with_text(size: int, cells: Iterable[str]) -> int:
    """The characters so far, with those of these cells."""
    size += sum(map(len, filter(None, cells)))
    limits.bytes_at_most(size, limits.TEXT_BYTES, _SAMPLE, "Its cells hold at least {} of text")
    return size

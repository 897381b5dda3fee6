"""CSV and its relatives, in whatever dialect they were saved."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import Any

from alice_viz.data import limits
from alice_viz.exceptions import InputError
from alice_viz.io.table import Line

_DELIMITERS = ("\t", ";", "|", ",")
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t ]*(\r\n|\r|\n)', re.IGNORECASE)


def delimiter_of(text: str) -> str:
    csv.field_size_limit(2**31 - 1)  # the most that Windows takes
    return declared[1] if (declared := _DECLARED.match(text)) else _sniff(text[: 2**20])


def checked_width(text: str, delimiter: str) -> int:
    """The most cells in the first rows."""
    start = text[: 2**22]
    widest = max(map(len, islice(_reader(start, delimiter), 20)), default=0)
    has = "It has" if "\n" in start or len(start) < 2**21 else "It has at least"
    limits.at_most(widest, limits.COLUMNS, "columns", "Give fewer, or an array file.", has)
    return widest


def check_delimited(n_lines: int, n_delimiters: int, width: int, has: str = "It has") -> None:
    """The header does not count."""
    limits.at_most(n_lines - 1, limits.ROWS, "lines after the first", "Give a sample of them.", has)
    n_cells = n_delimiters + n_lines - width
    limits.at_most(n_cells, limits.TEXT_CELLS, "cells", "Save it as Parquet, or give a sample.", has)


def read_lines(text: str) -> tuple[list[Line], str]:
    """The rows that are not empty, and the delimiter."""
    delimiter = delimiter_of(text)
    if declared := _DECLARED.match(text):
        text = "\n" + text[declared.end() :]
    check_delimited(max(text.count("\n"), text.count("\r")), text.count(delimiter), checked_width(text, delimiter))

    # Spaces belong to their cell, unless they stand between a delimiter and a quotation mark.
    lines, broken = _split(text, delimiter, skip_spaces=False)
    if broken or _has_padded_quotes(text, lines):
        unpadded = text if delimiter == "\t" else re.sub(rf'" +(?={re.escape(delimiter)}|\r?\n|\Z)', '"', text)
        for attempt in (text, unpadded):
            lines, broken = _split(attempt, delimiter, skip_spaces=True)
            if not broken:
                break
    if broken:
        raise InputError(
            f"Line {broken:,} has a quotation mark that is not closed, or text after one. "
            "Double the marks inside a cell."
        )
    return lines, delimiter


def _split(text: str, delimiter: str, *, skip_spaces: bool) -> tuple[list[Line], int | None]:
    """The rows, and the number of the line at which they could not be read any further."""
    # Tab-separated files are often written with no quoting at all, so a stray quote there is just text.
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE) if delimiter == "\t" else (csv.QUOTE_MINIMAL,):
        lines, number = [], 1
        reader = _reader(text, delimiter, strict=True, quoting=quoting, skipinitialspace=skip_spaces)
        try:
            for cells in reader:
                if "".join(cells).strip():
                    lines.append((number, cells))
                number = reader.line_num + 1
        except csv.Error:
            continue
        return lines, None
    return lines, number


def _has_padded_quotes(text: str, lines: list[Line]) -> bool:
    """A cell that really starts with a space and a quotation mark has been quoted, and its marks doubled."""
    found = next((cell for _, row in lines for cell in row if re.match(r' +"', cell)), None) if ' "' in text else None
    return found is not None and '"{}"'.format(found.replace('"', '""')) not in text


def _reader(text: str, delimiter: str, **options: Any) -> Any:
    options.setdefault("skipinitialspace", True)
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, **options)


def _sniff(text: str) -> str:
    """The delimiter that gives the most rows one width. A comma is the last choice, as numbers may hold it."""

    def agreement(delimiter: str) -> float:
        widths = [len(cells) for cells in islice(_reader(text, delimiter), 200) if any(cell.strip() for cell in cells)]
        return max((count / len(widths) for width, count in Counter(widths).items() if width > 1), default=0)

    best = max(_DELIMITERS, key=agreement)
    first_line = text.lstrip().partition("\n")[0]
    # One column of texts has commas here and there, and none in its header.
    return best if agreement(best) >= 0.5 or best in first_line else "\x1f"

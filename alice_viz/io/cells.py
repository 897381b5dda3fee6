"""Columns of text, as the numbers, truth values or text that they stand for."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np

from alice_viz.exceptions import InputError

MISSING_TEXT = frozenset({"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "nat", "null", "\\n"})
MISSING_NUMBER = MISSING_TEXT | {
    *(
        "none",
        "nil",
        "missing",
        "?",
        "-",
        "--",
        "–",
        "—",
        ".",
        "#nv",
        "#div/0!",
        "#value!",
        "#ref!",
        "#num!",
        "#null!",
    ),
    *("inf", "-inf", "+inf", "infinity", "-infinity"),
}

_EXPONENT = r"([eE][+-]?\d+)?"
_POINT = re.compile(rf"[+-]?((\d+|[1-9]\d{{0,2}}(,\d{{3}})+)(\.\d*)?|\.\d+){_EXPONENT}")
_COMMA = re.compile(rf"[+-]?((\d+|[1-9]\d{{0,2}}(\.\d{{3}})+)(,\d*)?|,\d+){_EXPONENT}")
_GROUPING = re.compile(r"(?<=\d)[ \u00a0\u202f\u2009'’](?=\d{3}(?!\d))")
_CURRENCY = re.compile(r"^([+-]?)[$€£¥]\s*|\s*[$€£¥]$")

_CODE = re.compile(r"^(0\d+|\+\d{7,}|\d{20,})$", re.MULTILINE)
_FRACTION = re.compile(r"\d[.,]\d")
_UNIT = re.compile(r"(.*\d)\s([^\d\s]{1,6})")
_PLAIN_SIGNS = {ord("−"): "-"} | {wide: unicodedata.normalize("NFKC", chr(wide)) for wide in range(0xFF01, 0xFF1A)}
"""The typographic minus, and the full-width digits and signs of East Asian keyboards."""


def _bare(cell: str) -> str:
    """A number without grouping spaces, a currency sign, a percent sign or a spreadsheet's decorations."""
    cell = cell.translate(_PLAIN_SIGNS).removeprefix("'")
    if cell.startswith('="') and cell.endswith('"'):
        cell = cell[2:-1]
    if cell.startswith("(") and cell.endswith(")"):
        cell = f"-{cell[1:-1]}"
    if cell.endswith("-"):
        cell = f"-{cell[:-1]}"
    return _GROUPING.sub("", _CURRENCY.sub(lambda found: found[1] or "", cell).removesuffix("%").rstrip())


def is_number(cell: str) -> bool:
    """Whether the cell is a number, with either decimal mark."""
    return _is_bare_number(_bare(cell))


def rough_number(cell: str) -> float:
    """Its value, or NaN. It is no more than a guess where the comma could mark decimals or thousands."""
    bare = _bare(cell)
    if _POINT.fullmatch(bare):
        return float(bare.replace(",", ""))
    return float(bare.replace(".", "").replace(",", ".")) if _COMMA.fullmatch(bare) else np.nan


def _is_bare_number(bare: str) -> bool:
    return bool(_POINT.fullmatch(bare) or _COMMA.fullmatch(bare))


def _without_unit(present: dict[str, str]) -> dict[str, str]:
    """Measurements that all end in one unit. A few values, such as "36 months" and "60 months", are categories."""
    found = {cell: parts for cell in present if (parts := _UNIT.fullmatch(cell))}
    if len(found) == len(present) > 10 and len({parts[2] for parts in found.values()}) == 1:
        return {cell: _bare(parts[1]) for cell, parts in found.items()}
    return present


def unit_after(cell: str) -> str | None:
    found = _UNIT.fullmatch(cell)
    return found[2] if found and not _CURRENCY.search(cell) and found[2] != "%" else None


def _marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells can only have been written with."""
    fits = {(bool(_POINT.fullmatch(bare)), bool(_COMMA.fullmatch(bare))) for bare in map(_bare, cells)}
    return {mark for mark, only in ((".", (True, False)), (",", (False, True))) if only in fits}


def decimal_mark(columns: Iterable[Sequence[str]]) -> str | None:
    """The file's decimal mark, where its columns of numbers show one and only one."""
    marks: set[str] = set()
    for column in columns:
        cells = {cell for cell in map(str.strip, column[:1000]) if cell.casefold() not in MISSING_NUMBER}
        if all(map(is_number, cells)):
            marks |= _marks(cells)
    return marks.pop() if len(marks) == 1 else None


def as_cell(value: Any) -> str:
    """A value of a file with types, as the text that a CSV file would have."""
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, list | dict | np.ndarray):
        return json.dumps(value, ensure_ascii=False, default=_in_json)
    return "" if value is None else str(value)


def _in_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def has_codes(cells: Sequence[str]) -> bool:
    """Whether these are postcodes, telephone numbers or the like, which a number would alter."""
    text = "\n".join(cells)
    return bool(_CODE.search(text)) and not _FRACTION.search(text)


def has_decimal_commas(cells: Sequence[str], mark: str | None) -> bool:
    """Whether these numbers would be misread beside others that have decimal points."""
    marked = [cell for cell in cells if "," in cell or (mark == "," and "." in cell)]
    return bool(marked) and (_marks(marked[:1000]) or {str(mark)}) == {","}


def typed(name: str, cells: Sequence[str], lines: Sequence[int], mark: str | None) -> np.ndarray:
    """Integers, floats with NaN, booleans, or text. A column that could be misread is refused."""
    if (plain := plain_numbers(cells, mark)) is not None:
        return plain
    distinct = set(cells)
    present = {cell: _bare(cell) for cell in distinct if cell.casefold() not in MISSING_NUMBER}
    if present and len(present) == len(distinct) and {cell.casefold() for cell in present} <= {"true", "false"}:
        return np.array([cell.casefold() == "true" for cell in cells])

    def refuse(bad: set[str], what: str) -> InputError:
        row = next(row for row, cell in enumerate(cells) if cell in bad)
        return InputError(f"Column {name!r} has {cells[row]!r} on line {lines[row]:,}, {what}")

    present = _without_unit(present)
    words = {cell for cell, bare in present.items() if not _is_bare_number(bare)}
    if words:
        # A few whole numbers and a word, such as 0, 1, 2 and "3+", are categories.
        numeric = [bare for cell, bare in present.items() if cell not in words]
        measured = len(numeric) > 10 or (len(numeric) > 2 and len(cells) > 10 and bool(_marks(numeric)))
        if measured and sum(cell in words for cell in cells) <= max(1, len(cells) / 50):
            raise refuse(
                words,
                "among numbers. Correct it, empty the cell, make the column a category with --types, "
                "or leave it out with --ignore.",
            )
        return np.array(cells, dtype=object)
    own = _marks(present.values())
    if len(own) == 2:
        commas = {cell for cell, bare in present.items() if _marks([bare]) == {","}}
        raise refuse(commas, "and decimal points elsewhere. Write all its numbers in one way.")
    mark = own.pop() if own else mark
    if mark is None and (unclear := {cell for cell, bare in present.items() if "," in bare}):
        raise refuse(
            unclear,
            "where the comma could mark decimals or thousands. Save it with decimal points and no grouping.",
        )
    digits = {
        cell: bare.replace(".", "").replace(",", ".") if mark == "," else bare.replace(",", "")
        for cell, bare in present.items()
    }
    numbers = {
        cell: float(f"{text}e-2" if cell.endswith("%") and "e" not in text.lower() else text)
        for cell, text in digits.items()
    }
    return _whole_if_possible(np.array([numbers.get(cell, np.nan) for cell in cells]))


def plain_numbers(cells: Sequence[str], mark: str | None) -> np.ndarray | None:
    """The quick way, for a column that Python reads as it stands, but for gaps and the file's decimal comma."""
    if mark == ",":
        if any("." in cell for cell in cells):
            return None
        cells = [cell.replace(",", ".") for cell in cells]
    try:
        numbers = np.array([np.nan if cell in ("", "NA") else float(cell) for cell in cells])
    except ValueError:
        return None
    text = "".join(cells)
    if "_" in text:
        return None
    if np.isfinite(numbers).all() and not re.search("[.eE]", text):
        with suppress(OverflowError):
            return np.array(list(map(int, cells)), dtype=np.int64)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _whole_if_possible(numbers: np.ndarray) -> np.ndarray:
    """Infinity counts as missing, and whole numbers become integers however they were written."""
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    return numbers.astype(np.int64) if ((numbers == np.rint(numbers)) & (np.abs(numbers) < 2**53)).all() else numbers

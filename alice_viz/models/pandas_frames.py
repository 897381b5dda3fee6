"""A table's columns for a user's own model: with the names, values and types that pandas would give them.

Unlike pandas, it keeps "None", "NA" and leading zeros, unless the model's own categories show that it never saw them.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import product
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from alice_viz.data.dataset import Dataset
from alice_viz.data.labels import loosely
from alice_viz.data.spelling import may_be_missing
from alice_viz.exceptions import InputError
from alice_viz.io.cells import MISSING_TEXT, has_codes
from alice_viz.models.encoding import as_texts

T = TypeVar("T")
Categories = Mapping[str, Sequence[Any]]
"""The values that a model has learnt for some of its columns."""


def pandas_frames(rows: Dataset, names: Sequence[str], known: Categories) -> Iterator[pd.DataFrame]:
    """The frame, and then those that pandas gives when asked to parse more, for a model that fails on the first.

    A text file does not say whether its dates were parsed, or "12%" made a number, before the model was fitted.
    """
    tried: list[pd.DataFrame] = []
    for as_categories, numbers, times in product((False, True), repeat=3):
        frame = pd.DataFrame({name: _column(rows, name, known.get(name), numbers, times) for name in names})
        if as_categories:
            frame = frame.astype({name: "category" for name in names if rows.columns[name].dtype == object})
        if not any(frame.equals(other) for other in tried):
            tried.append(frame)
            yield frame


def plain_frame(rows: Dataset, names: Sequence[str]) -> pd.DataFrame:
    """The one frame for a model that is yet to be fitted, in which all that stands for a number is one."""
    is_number = {name: rows.columns[name].dtype.kind in "biuf" for name in names}
    return pd.DataFrame({name: _column(rows, name, None, is_number[name], times=False) for name in names})


def under_their_headers(rows: Dataset, frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Each frame with its columns named as in the file, and then with those names tidied."""
    for frame in frames:
        if rows.headers.keys() & set(frame.columns):
            yield frame.rename(columns=rows.headers)
        yield frame


def first_that_works(attempts: Iterable[Any], work: Callable[[Any], T]) -> T:
    """The result for the first form of the input that a model takes, or else its complaint about the very first."""
    refusals = []
    for attempt in attempts:
        try:
            return work(attempt)
        except InputError as error:
            refusals.append(error)
    raise refusals[0]


def written_texts(rows: Dataset, name: str) -> list[str]:
    """A column for a tokenizer, to which even a leading space matters."""
    return as_texts(rows.cells.get(name, rows.columns[name]))


def _column(rows: Dataset, name: str, known: Sequence[Any] | None, numbers: bool, times: bool) -> pd.Series:
    values, original = rows.columns[name], rows.original.get(name)
    is_number, is_time = values.dtype.kind in "biuf", values.dtype.kind == "M"
    if values.ndim > 1:
        return pd.Series(list(values))
    if original is not None:
        is_parsed = (numbers and is_number) or (times and is_time and original.dtype.kind != "M")
        return pd.Series(values) if is_parsed else original.reset_index(drop=True)
    if (is_time and times) or (is_number and (numbers or (name not in rows.cells and known is None))):
        return pd.Series(values)
    cells = pd.Series(written_texts(rows, name), dtype=object)
    words = [value for value in known if isinstance(value, str)] if known is not None else []
    if words and (not is_number or all(may_be_missing(word.strip()) or _is_numeral(word) for word in words)):
        return cells.map(_known_spelling(words)).infer_objects()
    if is_number and name not in rows.cells:
        return pd.Series(values)
    if is_number or numbers or known is not None:
        with suppress(ValueError):
            return _as_numbers(cells)
    if set(bare := cells.str.strip().str.casefold()) - {""} in ({"true"}, {"false"}, {"true", "false"}):
        return bare.map({"true": True, "false": False})
    return pd.Series(np.where(cells == "", np.nan, cells))


def _known_spelling(words: Sequence[str]) -> Callable[[str], Any]:
    """A function from a cell to the model's own spelling of it: it may have been fitted with spaces or zeros cut."""
    exact, bare = set(words), {word.strip(): word for word in words}
    numerals = {} if has_codes(list(bare)) else {loosely(word): word for word in words if _is_numeral(word)}

    def spelling(cell: str) -> Any:
        if not cell or cell in exact:
            return cell or np.nan
        gap = cell == "None" or cell.casefold() in MISSING_TEXT
        return bare.get(cell.strip()) or numerals.get(loosely(cell), np.nan if gap else cell)

    return cache(spelling)


def _is_numeral(word: str) -> bool:
    return bool(re.fullmatch(r"\s*-?\d+(\.\d+)?\s*", word))


def _as_numbers(cells: pd.Series) -> pd.Series:
    """Raises ValueError where pandas would see text. Long whole numbers stay whole beside gaps."""
    bare = cells.str.strip()
    bare = bare.mask(bare.str.casefold().isin(MISSING_TEXT | {"none"}), None)
    if bare.isna().any() and bare.dropna().str.fullmatch(r"-?\d{1,18}").all() and (bare.dropna().str.len() > 15).any():
        return pd.Series([None if cell is None else int(cell) for cell in bare], dtype="Int64")
    return pd.to_numeric(bare) if bare.notna().all() and bare.str.fullmatch(r"[-+]?\d+").all() else bare.astype(float)

"""A table's columns for a user's own model: with the names, values and types that pandas would give them.

Unlike pandas, it keeps "None", "NA" and leading zeros, unless the model's own categories show that it never saw them.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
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
_MADE_UP = "the positions of the columns whose categories are not the source's"
Categories = Mapping[str, Sequence[Any]]
"""The values that a model has learnt for some of its columns."""


def pandas_frames(rows: Dataset, names: Sequence[str], known: Categories) -> Iterator[pd.DataFrame]:
    """The frame, and then those that pandas gives when asked to parse more, for a model that fails on the first.

    A text file does not say whether its dates were parsed, or "12%" made a number, before the model was fitted.
    """
    tried: list[pd.DataFrame] = []
    for categorical, numbers, times in product((False, True), repeat=3):
        frame = pd.DataFrame({name: _column(rows, name, known.get(name), numbers, times) for name in names})
        if categorical:
            texts = [name for name in names if rows.columns[name].dtype == object and frame[name].dtype != "category"]
            frame = frame.astype(dict.fromkeys(texts, "category"))
            frame.attrs[_MADE_UP] = [frame.columns.get_loc(name) for name in texts]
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


def first_that_works(attempts: Iterable[Any], work: Callable[[Any], T], numbers: Callable[[T], Any]) -> T:
    """The result for the first form of the input that a model takes, or else its complaint about the very first."""
    refusals = []
    for attempt in attempts:
        try:
            result = work(attempt)
        except InputError as error:
            refusals.append(error)
            continue
        for name, other in _with_other_codes(attempt):
            try:
                again = numbers(work(other))
            except InputError:  # it knows its categories by name
                continue
            if not np.allclose(again, numbers(result), equal_nan=True):
                raise InputError(
                    f"The model goes by the order of the categories of {name!r}, which this data does not hold. Give "
                    "a Parquet file or a data frame in which that column has the categories that it was fitted with."
                )
        return result
    raise refusals[0]


def _with_other_codes(attempt: Any) -> Iterator[tuple[str, pd.DataFrame]]:
    """A frame whose categories were made up here, with each column's in the reverse order, and after one more."""
    for position in getattr(attempt, "attrs", {}).get(_MADE_UP, ()):
        name = attempt.columns[position]
        own = attempt[name].cat.categories.tolist()
        for categories in (own[::-1], ["", *(value for value in own if value != "")]):
            other = attempt.copy()
            other[name] = as_categories(attempt[name], categories)
            yield name, other


def as_categories(column: pd.Series, categories: Sequence[Any]) -> pd.Categorical:
    """Any other value becomes a gap."""
    return pd.Categorical.from_codes(pd.Index(categories).get_indexer(column.astype(object)), categories)


def written_texts(rows: Dataset, name: str) -> list[str]:
    """A column for a tokenizer, to which even a leading space matters."""
    return as_texts(rows.cells.get(name, rows.columns[name]))


def _column(rows: Dataset, name: str, known: Sequence[Any] | None, numbers: bool, times: bool) -> pd.Series:
    """``numbers`` and ``times`` ask for more parsing than pandas does by itself."""
    values, original = rows.columns[name], rows.original.get(name)
    is_number, is_time = values.dtype.kind in "biuf", values.dtype.kind == "M"
    if values.ndim > 1:
        return pd.Series(list(values))
    if is_time and (days := [value for value in known or () if isinstance(value, date)]):
        return pd.Series(values) if isinstance(days[0], datetime) else pd.Series(values).dt.date
    if (numbers and is_number) or (times and is_time and (original is None or original.dtype.kind != "M")):
        return pd.Series(values)
    column = _from_cells(rows, name, known, numbers) if original is None else original.reset_index(drop=True)
    # An encoder tells None from NaN, and both from "". A text pipeline takes only the last.
    gaps = [value for value in known or () if pd.isna(value) or value == ""] or [""] * (numbers and not known)
    if len(gaps) == 1 and column.hasnans and column.dtype.kind == "O" and column.dtype != "category":
        return column.astype(object).where(column.notna(), gaps[0])
    return column


def _from_cells(rows: Dataset, name: str, known: Sequence[Any] | None, numbers: bool) -> pd.Series:
    values = rows.columns[name]
    is_number, words = values.dtype.kind in "biuf", [value for value in known or () if isinstance(value, str)]
    if is_number and not words and name not in rows.cells:
        return pd.Series(values)
    cells = pd.Series(written_texts(rows, name), dtype=object)
    if words and (not is_number or all(may_be_missing(word.strip()) or _is_numeral(word) for word in words)):
        return _as_text(cells.map(_known_spelling(words)))
    if is_number and name not in rows.cells:
        return pd.Series(values)
    if is_number or ((numbers or known) and any(cells)):
        with suppress(ValueError):
            return _as_numbers(cells)
    if set(bare := cells.str.strip().str.casefold()) - {""} in ({"true"}, {"false"}, {"true", "false"}):
        return bare.map({"true": True, "false": False})
    return _as_text(cells.mask(cells == "", np.nan))


def _as_text(cells: pd.Series) -> pd.Series:
    """In pandas's type for text, even where these rows have only gaps."""
    return cells.astype(object).infer_objects() if cells.notna().any() else cells.astype(object)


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
    return bool(re.fullmatch(r"\s*(-?\d+(\.\d+)?|true|false)\s*", word, re.IGNORECASE))


def _as_numbers(cells: pd.Series) -> pd.Series:
    """Raises ValueError where pandas would see text. Long whole numbers stay whole beside gaps."""
    bare = cells.str.strip()
    bare = bare.mask(bare.str.casefold().isin(MISSING_TEXT | {"none"}), None)
    if bare.isna().any() and bare.dropna().str.fullmatch(r"-?\d{1,18}").all() and (bare.dropna().str.len() > 15).any():
        return pd.Series([None if cell is None else int(cell) for cell in bare], dtype="Int64")
    return pd.to_numeric(bare) if bare.notna().all() and bare.str.fullmatch(r"[-+]?\d+").all() else bare.astype(float)

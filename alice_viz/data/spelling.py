"""Which spellings stand for the same class or category."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

import numpy as np
import pandas as pd

from alice_viz.data.labels import is_answer, is_missing_label, loosely, names_of
from alice_viz.text import words

_COMMON_SHARE, _COMMON_ROWS = 0.1, 3


def merged_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """The value that each spelling stands for, in its commonest spelling.

    "Cat" and "cat" are one value where one of them is rare, or where most values are written in several ways. Short
    names, such as the letters "A" and "a" or the codes "01" and "1", stay apart wherever both are common.
    """
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for name, count in counts.items():
        groups[loosely(name)][_tidy(name)] += count
    common = {
        key: [name for name, count in group.items() if count >= max(_COMMON_ROWS, _COMMON_SHARE * group.total())]
        for key, group in groups.items()
    }
    is_untidy = 2 * sum(len(names) > 1 for names in common.values()) > len(groups)

    def value(name: str) -> str:
        key, tidy = loosely(name), _tidy(name)
        has_case = len({other.casefold().lstrip("0") for other in common[key]}) == 1
        is_word = is_answer(tidy) and (len(tidy) > 1 or all(map(is_answer, groups)))
        apart = has_case and not is_word and (len(key) <= 2 or not is_untidy)
        return tidy if apart and tidy in common[key] else groups[key].most_common(1)[0][0]

    return {name: value(name) for name in counts}


def category_finder(known: Collection[str]) -> Callable[[str], str | None]:
    """A function from a cell to the known category that it stands for, if any.

    "NA" or "None" is a category of its own where it is known, and otherwise one more way to leave a cell empty.
    """
    exact, uses = set(known), Counter(map(loosely, known))
    loose = {loosely(name): name for name in known if uses[loosely(name)] == 1}
    gaps = [name for name in known if is_missing_label(name) and not is_code(name, known)]
    missing = min(gaps, key=len, default=None)

    def find(cell: str) -> str | None:
        if (tidy := _tidy(cell)) in exact:
            return tidy
        return loose.get(loosely(cell), missing if may_be_missing(cell) else None)

    return find


def as_known(cells: Iterable[str], known: Collection[str]) -> list[str]:
    """Each cell as the known category that it stands for, or else as it is."""
    exact, find = set(known), category_finder(known)
    return [cell if cell in exact or (found := find(cell)) is None else found for cell in cells]


def is_code(name: str, among: Collection[str]) -> bool:
    """Whether this is "NA" as in North America, among codes such as "EU"."""
    others = [other for other in among if not may_be_missing(other)]
    return name == "NA" and len(others) > 1 and all(re.fullmatch(r"[A-Z]{2,5}", other) for other in others)


def may_be_missing(cell: str) -> bool:
    return is_missing_label(cell) or cell == "None"


def distinct_cells(values: np.ndarray) -> tuple[list[str], np.ndarray]:
    """A column's different values as text, and each row's position among them."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return names_of(np.asarray(distinct)).tolist(), codes


def is_prose(values: np.ndarray) -> bool:
    """Whether a column holds free text, and not numbers or categories."""
    sample = [text for text in values[:2000] if text] if values.dtype.kind in "OU" else []
    if not sample:
        return False
    distinct, length = len(set(sample)), sum(len(words(text)) for text in sample) / len(sample)
    return length >= 2.5 and (distinct > len(sample) / 3 or (distinct > 40 and length >= 5))


def _tidy(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    whole = re.fullmatch(r"\+?(-?\d+)[.,]0*", name)
    return whole[1] if whole else name

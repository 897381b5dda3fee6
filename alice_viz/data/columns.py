"""Finding a column by its name."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

from alice_viz.exceptions import InputError
from alice_viz.text import listed


@lru_cache(maxsize=2**14)
def column_key(name: str) -> str:
    """A column's name without its letter case, and with spaces, hyphens and underscores alike."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).casefold().strip())


def name_words(name: str) -> list[str]:
    """The words of a column's name, in lower case: "PassengerId" has two."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def find_column(names: Iterable[str], wanted: Iterable[str | None]) -> str | None:
    """The first wanted name that is there, whatever its spacing and letter case."""
    known = {column_key(name): name for name in names}
    return next((known[column_key(name)] for name in wanted if name and column_key(name) in known), None)


def require_column(names: Collection[str], wanted: str, purpose: str) -> str:
    if wanted in names:
        return wanted
    if (found := find_column(names, [wanted])) is None:
        raise InputError(f"There is no column called {wanted!r} {purpose}. The columns are: {listed(names, 30)}.")
    return found

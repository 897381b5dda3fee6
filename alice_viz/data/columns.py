"""Finding a column by its name."""

import re
import unicodedata
from collections.abc import Iterable

from alice_viz.exceptions import InputError
from alice_viz.text import listed


def column_key(name: str) -> str:
    """A column's name without its letter case, and with spaces, hyphens and underscores alike."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).casefold().strip())


def find_column(names: Iterable[str], wanted: Iterable[str | None]) -> str | None:
    """The first wanted name that is there, whatever its spacing and letter case."""
    known = {column_key(name): name for name in names}
    return next((known[column_key(name)] for name in wanted if name and column_key(name) in known), None)


def require_column(names: Iterable[str], wanted: str, purpose: str) -> str:
    names = list(names)
    if (found := find_column(names, [wanted])) is None:
        raise InputError(f"There is no column called {wanted!r} {purpose}. The columns are: {listed(names, 30)}.")
    return found

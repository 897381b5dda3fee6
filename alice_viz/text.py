"""Numbers and users' text, made ready for people to read.

Class names, column names, file names and error messages come from users. Streamlit renders Markdown
and Plotly renders a subset of HTML, so all such text passes through this module first.
"""

import html
import math
import re
import unicodedata
from collections.abc import Iterable

_PUNCTUATION = re.compile(r"([!-/:-@\[-`{-~])")
# Streamlit finds links, emoji and icons after it has undone Markdown's escapes. An invisible word
# joiner inside them is what keeps them from matching.
_FOUND_AFTER_ESCAPES = re.compile(r"(:(?=\S)|@|(?<=www)(?=\.))", re.IGNORECASE)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def markdown(text: object) -> str:
    """Text that Streamlit's Markdown shows as it is."""
    one_line = " ".join(str(text).split())
    return _PUNCTUATION.sub(r"\\\1", _FOUND_AFTER_ESCAPES.sub("\\1\u2060", one_line))


def chart_text(text: object) -> str:
    """Text that Plotly shows as it is, in legends, ticks and hover templates."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def spreadsheet_cell(value: object) -> object:
    """A cell that no spreadsheet takes for a formula. Numbers written as text stay as they are."""
    if not isinstance(value, str) or not value.startswith(_FORMULA_STARTS):
        return value
    return value if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?%?", value) else f"'{value}"


def words(text: str) -> list[str]:
    """A text's words, in lower case."""
    return re.findall(r"\w+(?:['’]\w+)?", text.casefold())


def listed(items: Iterable[object], limit: int = 8) -> str:
    """The first few items, separated by commas."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def natural_order(name: str) -> list[tuple[int, str]]:
    """A key that sorts "part-2" before "part-10"."""
    return [(int(digits or -1), rest) for digits, rest in re.findall(r"([0-9]{0,18})([^0-9]*)", name)]


def percent(share: float) -> str:
    """A share to one decimal, never rounded into a 0% or 100% that it is not."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    return f"{share:.1%}".replace(".0%", "%")


def exact_percent(share: float) -> str:
    """A share that someone chose, such as a risk, with all its digits."""
    return f"{100 * share:.10g}%"


def amount(value: float, unit: str = "", digits: int = 4) -> str:
    """A quantity to some significant digits, as in "$20,000", "12.5%" or "3.2 kg"."""
    if not math.isfinite(value):
        return "infinite"
    size = abs(float(f"{value:.{digits}g}"))
    number = f"{size:,.{max(digits, 15)}g}" if size == 0 or 1e-4 <= size < 1e15 else f"{size:.{digits}g}"
    sign = "-" if value < 0 else ""
    if unit and unicodedata.category(unit[-1]) == "Sc":
        return f"{sign}{unit}{number}"
    return f"{sign}{number}{' ' * unit[:1].isalpha()}{unit}"


def in_bytes(size: int, digits: int = 3) -> str:
    """ "512 bytes" or "19.1 GB", in steps of 1,024."""
    steps = min(4, max(0, int(size).bit_length() - 1) // 10)
    number = size / 1024**steps
    return amount(number, ("bytes", "kB", "MB", "GB", "TB")[steps], max(digits, len(str(int(number)))))


def counted(count: int, noun: str) -> str:
    """ "1 row" or "2,000 rows"."""
    plural = "" if count == 1 else "es" if noun.endswith(("s", "ch")) else "s"
    return f"{count:,} {noun}{plural}"

"""How a result shows in a notebook: a sentence, then figures and tables.

It has no script and no style sheet, so it also shows in a notebook that is not trusted, in any theme.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from alice_viz.resources import ASSETS

GOOD, BAD, UNKNOWN = "#14a596", "#e2622b", "#8b93a1"
MOST_TABLE_ROWS = 25

TEMPLATES = Environment(
    loader=FileSystemLoader(ASSETS), autoescape=True, undefined=StrictUndefined, trim_blocks=True, auto_reload=False
)
TEMPLATES.policies["json.dumps_kwargs"] = {"allow_nan": False}


@dataclass(frozen=True)
class Cell:
    """``mood`` is "good" or "bad", and ``mark`` says the same in words, so that colour never has to alone."""

    text: str
    mark: str = ""
    mood: str = ""


@dataclass(frozen=True)
class Picture:
    """``address`` holds the image itself, and ``width`` is in pixels."""

    address: str
    caption: str
    width: int


def result_html(
    about: str,
    sentence: str,
    *,
    colour: str = UNKNOWN,
    figures: Sequence[tuple[str, str]] = (),
    pictures: Sequence[Picture] = (),
    tables: Sequence[Sequence[Sequence[str]]] = (),
    notes: Iterable[str | None] = (),
) -> str:
    """All arguments are plain text. A figure is a name and a value, and a table's first row is its header."""
    return TEMPLATES.get_template("templates/result.html").render(
        about=about,
        sentence=sentence,
        colour=colour,
        figures=figures,
        pictures=pictures,
        tables=[table for table in tables if len(table) > 1],
        most_rows=MOST_TABLE_ROWS,
        notes=[note for note in notes if note],
    )

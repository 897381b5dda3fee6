"""Tables and whole documents as HTML. Every cell's text is escaped."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from string import Template
from typing import Any

from alice_viz.resources import ASSETS, plotly_script, views_script


@dataclass(frozen=True)
class Cell:
    """``mood`` is "good" or "bad", and ``mark`` says the same in words, so that colour never has to alone."""

    text: str
    mark: str = ""
    mood: str = ""


def table_html(header: Sequence[str], rows: Iterable[Sequence[Cell | str]]) -> str:
    def cell(given: Cell | str) -> str:
        shown = given if isinstance(given, Cell) else Cell(given)
        mark = f" <small>{escape(shown.mark)}</small>" * bool(shown.mark)
        return f'<td class="av-{shown.mood or "cell"}">{escape(shown.text)}{mark}</td>'

    head = "".join(f'<th scope="col">{escape(name)}</th>' for name in header)
    body = "".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in rows)
    return f'<div class="av-table"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'


def document(title: str, body: str, views: Mapping[str, Mapping[str, Any]]) -> str:
    """One file that opens offline. ``body`` is HTML with an element for each view's id."""
    fields = {
        "title": escape(title),
        "body": body,
        "views": json.dumps(views, allow_nan=False).replace("<", "\\u003c"),
        "styles": (ASSETS / "views.css").read_text(encoding="utf-8"),
        "scripts": f"{plotly_script().read_text(encoding='utf-8')}\n{views_script()}".replace("</script", "<\\/script"),
    }
    return Template((ASSETS / "document.html").read_text(encoding="utf-8")).substitute(fields)

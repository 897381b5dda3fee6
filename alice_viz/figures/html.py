"""HTML from the templates in assets/templates. Jinja2 escapes all text but the Markup that a template has made."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from alice_viz.resources import ASSETS, plotly_script, views_script

_TEMPLATES = Environment(
    loader=FileSystemLoader(ASSETS), autoescape=True, undefined=StrictUndefined, trim_blocks=True, auto_reload=False
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"allow_nan": False}


@dataclass(frozen=True)
class Cell:
    """``mood`` is "good" or "bad", and ``mark`` says the same in words, so that colour never has to alone."""

    text: str
    mark: str = ""
    mood: str = ""


def macros(template: str) -> Any:
    """A template's macros, as functions that return Markup."""
    return _TEMPLATES.get_template(f"templates/{template}.html").module


def table_html(header: Sequence[str], rows: Iterable[Sequence[Cell | str]]) -> Markup:
    cells = [[cell if isinstance(cell, Cell) else Cell(cell) for cell in row] for row in rows]
    return macros("parts").table(header, cells)


def document(template: str, views: Mapping[str, Mapping[str, Any]], **fields: Any) -> str:
    """One file that opens offline, with the scripts that draw its views."""
    scripts = f"{plotly_script().read_text(encoding='utf-8')}\n{views_script()}".replace("</script", "<\\/script")
    return _TEMPLATES.get_template(f"templates/{template}.html").render(views=views, scripts=scripts, **fields)

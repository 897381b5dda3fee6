"""HTML from the templates in assets/templates. Jinja2 escapes all text but the Markup that a template has made."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from markupsafe import Markup

from alice_viz.display import TEMPLATES, Cell
from alice_viz.resources import plotly_script, views_script


def macros(template: str) -> Any:
    """A template's macros, as functions that return Markup."""
    return TEMPLATES.get_template(f"templates/{template}.html").module


def table_html(header: Sequence[str], rows: Iterable[Sequence[Cell | str]]) -> Markup:
    cells = [[cell if isinstance(cell, Cell) else Cell(cell) for cell in row] for row in rows]
    return macros("parts").table(header, cells)


def document(template: str, views: Mapping[str, Mapping[str, Any]], **fields: Any) -> str:
    """One file that opens offline, with the scripts that draw its views."""
    scripts = f"{plotly_script().read_text(encoding='utf-8')}\n{views_script()}".replace("</script", "<\\/script")
    return TEMPLATES.get_template(f"templates/{template}.html").render(views=views, scripts=scripts, **fields)

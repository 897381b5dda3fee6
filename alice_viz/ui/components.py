"""Placing the browser's views (assets/*.js) on a page."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st
from markupsafe import Markup

from alice_viz.evaluation.assessment import Assessment
from alice_viz.figures.style import Figure
from alice_viz.resources import ASSETS
from alice_viz.tables.rows import as_csv
from alice_viz.ui import actions
from alice_viz.ui.routes import script_addresses

Listener = Callable[[dict[str, Any]], None]


@st.cache_resource(show_spinner=False)
def _component() -> Callable[..., Any]:
    script = (ASSETS / "mount.js").read_text(encoding="utf-8")
    return st.components.v2.component("alice_view", html='<div class="av-root"></div>', js=script, isolate_styles=False)


def view(name: str, key: str, data: dict[str, Any], listener: Listener | None = None) -> None:
    """``listener`` gets the view's messages, before the page is drawn again."""
    name_of_view = f"view_{key}"

    def received() -> None:
        """The browser sends its latest messages with every action, so that an interrupted rerun loses none."""
        handled = st.session_state.setdefault("handled_messages", {})
        for number, message in st.session_state[name_of_view].get("messages") or ():
            if listener and number > handled.get(key, 0):
                listener(message)
                handled[key] = number

    views, plotly = script_addresses()
    scripts = [views, plotly] if "figure" in data else [views]
    _component()(
        key=name_of_view,
        data={"view": name, "scripts": scripts, **data},
        on_messages_change=actions.on_change(name_of_view, received),
    )


def panel(key: str, html: Markup, listener: Listener | None = None) -> None:
    """HTML from a template. Plain text would be escaped."""
    view("panel", key, {"html": str(Markup.escape(html))}, listener)


def card(
    title: str,
    key: str,
    table: Callable[[], pd.DataFrame],
    caption: str | None = None,
    help: str | None = None,
    label: str = "Table",
) -> Any:
    """A titled box whose table can be downloaded."""
    box = st.card(title, caption=caption, help=help, border=True, height="content")
    box.header_extras.download_button(
        label,
        lambda: as_csv(table()),
        file_name=f"{key}.csv",
        mime="text/csv",
        key=f"download_{key}",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )
    return box


def chart(
    title: str,
    key: str,
    figure: Figure,
    table: pd.DataFrame,
    caption: str | None = None,
    help: str | None = None,
    **live: Any,
) -> None:
    """A chart in a card, with the table that it was drawn from. ``live`` holds its frames for δ."""
    with card(title, key, lambda: table, caption, help):
        plot(key, figure, **live)


def plot(key: str, figure: Figure, **live: Any) -> None:
    # A zoom is kept for as long as the axes mean the same.
    axes = [axis for name, axis in figure["layout"].items() if name.startswith("xaxis")]
    view("chart", key, {"figure": figure, "revision": str([axis.get("ticktext") for axis in axes]), **live})


def like_for_like(assessment: Assessment) -> str:
    """For a caption, where softmax is not simply the greatest probability."""
    if assessment.split.scale:
        return " The conformal baseline is the competent share of the tuning rows in the same range of the prediction."
    if assessment.asks_for_the_decision:
        return ""
    return " Softmax answers the same question: it is the model's own probability of the classes within tolerance."

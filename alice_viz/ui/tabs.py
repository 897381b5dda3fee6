"""Which browser tab a session serves. The id is not in the URL, so a link hands nobody a tab's jobs."""

import re
import secrets
from collections.abc import Callable

import streamlit as st

from alice_viz.resources import ASSETS

_ID, _MEMORY = "tab_id", "tab_memory"


def tab_id() -> str:
    return st.session_state.setdefault(_ID, secrets.token_hex(16))


def remember(*, keep: bool, renamed: Callable[[str, str], None]) -> None:
    """Have the browser ``keep`` the id. A session takes over one that was kept, and calls ``renamed(old, new)``."""

    def recalled() -> None:
        earlier = st.session_state.get(_MEMORY, {}).get("earlier")
        if isinstance(earlier, str) and re.fullmatch(r"[0-9a-f]{32}", earlier) and earlier != tab_id():
            renamed(tab_id(), earlier)
            st.session_state[_ID] = earlier

    recalled()  # its call as a callback may have been cut short by another rerun
    script, unseen = (ASSETS / "tab.js").read_text(encoding="utf-8"), f".st-key-{_MEMORY} {{ display: none; }}"
    component = st.components.v2.component("alice_tab", js=script, css=unseen, isolate_styles=False)
    component(key=_MEMORY, data={"id": tab_id(), "keep": keep}, on_earlier_change=recalled)

"""Callbacks that lose nothing when one action follows another at once.

A new rerun stops the one before it at its next use of Streamlit, even inside a callback, which is then never called
again. And a callback's closure holds the values of the run that drew its widget, not what has been typed since.

Streamlit keeps a widget's callback for as long as the session lasts. So none may hold a `Context` or, as a function
that is defined in a page's script does, that script's variables.
"""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import streamlit as st
from streamlit.runtime.scriptrunner import RerunException

from alice_viz.text import markdown
from alice_viz.ui import failures

Work = Callable[[], object]


@dataclass
class _Pending:
    """A session's. Callbacks add to it without a use of Streamlit, so nothing stops them before they have."""

    changes: deque[tuple[str, Work]] = field(default_factory=deque)
    clicks: deque[Work] = field(default_factory=deque)
    refusals: list[str] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)


def _pending() -> _Pending:
    return st.session_state.setdefault("pending", _Pending())


def on_change(key: str, work: Work) -> Callable[[], None]:
    """The callback of the widget with this key. Where ``work`` is interrupted, the next rerun does it again."""
    pending = _pending()

    def changed() -> None:
        pending.changes.append((key, work))
        _apply_changes(pending)

    return changed


def on_click(work: Work) -> Callable[[], None]:
    """A button's callback, outside fragments. ``work`` is done once, after the changes that came with the click."""
    return partial(_pending().clicks.append, work)


def catch_up() -> None:
    """Do what the viewer has asked for, before the page is drawn."""
    pending = _pending()
    _apply_changes(pending)
    with pending.lock:
        while pending.clicks:
            _attempt(pending, pending.clicks.popleft())


def show_refusals() -> None:
    """Say, once, what could not be done. The container is always there, so that nothing under it is drawn anew."""
    refusals = _pending().refusals
    with st.container(key="refusals"):
        for words in dict.fromkeys(refusals):
            st.error(markdown(words), icon=":material/error:")
    refusals.clear()


def _apply_changes(pending: _Pending) -> None:
    with pending.lock:
        while pending.changes:
            key, work = pending.changes[0]
            try:
                if key in st.session_state:
                    _attempt(pending, work)
            except RerunException:  # the work has asked for it
                pending.changes.popleft()
                raise
            pending.changes.popleft()


def _attempt(pending: _Pending, work: Work) -> None:
    try:
        work()
    except Exception as error:
        pending.refusals.append(failures.reported(error))

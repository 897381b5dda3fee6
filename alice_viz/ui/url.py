"""A page's state, kept in the URL so that a link restores it.

Streamlit clears the query on every change of page, so the session holds the state and writes it back.
All changes come through callbacks, which run before the script does.
"""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from alice_viz.ui import actions

_STATE, _WRITTEN = "url_state", "url_written"
_REMEMBERED = 32


def _state() -> dict[str, list[str]]:
    return st.session_state.setdefault(_STATE, {})


def _query() -> dict[str, list[str]]:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def _written() -> deque[dict[str, list[str]]]:
    return st.session_state.setdefault(_WRITTEN, deque(maxlen=_REMEMBERED))


def read() -> None:
    """Adopt the query of a link, or of the browser's back button.

    The browser sends its query with every action. One that this session has known before is no link: the action
    came before the browser had the latest.
    """
    query, rerun = _query(), get_script_run_ctx()
    if query and (query not in _written() or (rerun and rerun.is_history_navigation)):
        st.session_state[_STATE] = dict(query)
        _remember(query)


def write() -> None:
    _remember(_state())
    if _query() != _state():
        st.query_params.from_dict(_state())


def _remember(query: dict[str, list[str]]) -> None:
    written = _written()
    if not written or written[-1] != query:
        written.append(dict(query))


def get(name: str) -> str | None:
    return next(iter(get_all(name)), None)


def get_all(name: str) -> list[str]:
    return _state().get(name, [])


def get_numbers(name: str) -> list[float]:
    """A list that `put_numbers` wrote, or an empty one if it has been mangled."""
    try:
        numbers = [float(part) for part in (get(name) or "").split("_")]
    except ValueError:
        return []
    return numbers if all(abs(number) < 1e15 for number in numbers) else []


def put(**values: Any) -> None:
    """Set values, or remove those given as None or as an empty list."""
    state = _state()
    for name, value in values.items():
        items = [] if value is None else value if isinstance(value, list) else [value]
        if items:
            state[name] = [str(item) for item in items]
        else:
            state.pop(name, None)


def putting(**values: Any) -> Callable[[], None]:
    """`put` as a callback. Unlike a lambda in a page's script, it does not keep that script's variables alive."""
    return partial(put, **values)


def put_numbers(name: str, numbers: Sequence[float]) -> None:
    put(**{name: "_".join(f"{float(number):.6g}" for number in numbers) or None})


def clear() -> None:
    _state().clear()


def bound(name: str, value: Any, then: Callable[[], None] | None = None) -> dict[str, Any]:
    """The arguments that tie a widget to a name in the URL, showing ``value`` now."""
    st.session_state[f"widget_{name}"] = value
    return _tied(name, then)


def typed(name: str, value: float) -> dict[str, Any]:
    """`bound` for a number. The browser is sent only a change, or a redraw would undo what was typed during it."""
    if st.session_state.get(f"widget_{name}", value) != value:
        return bound(name, value)
    return {"value": value, **_tied(name, None)}


def _tied(name: str, then: Callable[[], None] | None) -> dict[str, Any]:
    key = f"widget_{name}"

    def changed() -> None:
        put(**{name: st.session_state[key]})
        if then:
            then()

    return {"key": key, "on_change": actions.on_change(key, changed)}


def choice(name: str, options: Sequence[str], then: Callable[[], None] | None = None) -> dict[str, Any]:
    """`bound` for a choice among options, of which the first is the default."""
    return {"options": options, **bound(name, chosen(name, options), then)}


def chosen(name: str, options: Sequence[str]) -> str:
    """What `choice` shows."""
    return next((option for option in options if option == get(name)), options[0])

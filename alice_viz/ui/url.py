"""A page's state, kept in the URL so that a link restores it.

Streamlit clears the query on every change of page, so the session holds the state and writes it back.
All changes come through callbacks, which run before the script does.
"""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

_STATE, _WRITTEN = "url_state", "url_written"


def _state() -> dict[str, list[str]]:
    return st.session_state.setdefault(_STATE, {})


def _query() -> dict[str, list[str]]:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def read() -> None:
    """Adopt the query if it is not what this session last wrote: a link, or the browser's back button."""
    query = _query()
    if query and query != st.session_state.get(_WRITTEN):
        st.session_state[_STATE] = query
        st.session_state[_WRITTEN] = query


def write() -> None:
    if _query() != _state():
        st.query_params.from_dict(_state())
    st.session_state[_WRITTEN] = dict(_state())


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
    for name, value in values.items():
        items = [] if value is None else value if isinstance(value, list) else [value]
        if items:
            _state()[name] = [str(item) for item in items]
        else:
            _state().pop(name, None)


def put_numbers(name: str, numbers: Sequence[float]) -> None:
    put(**{name: "_".join(f"{float(number):.6g}" for number in numbers) or None})


def clear() -> None:
    _state().clear()


def bound(name: str, value: Any, then: Callable[[], None] | None = None) -> dict[str, Any]:
    """The arguments that tie a widget to a name in the URL, showing ``value`` now."""
    key = f"widget_{name}"
    st.session_state[key] = value

    def changed() -> None:
        put(**{name: st.session_state[key]})
        if then:
            then()

    return {"key": key, "on_change": changed}


def choice(name: str, options: Sequence[str], then: Callable[[], None] | None = None) -> dict[str, Any]:
    """`bound` for a choice among options, of which the first is the default."""
    return {"options": options, **bound(name, get(name) if get(name) in options else options[0], then)}

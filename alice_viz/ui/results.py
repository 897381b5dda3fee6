"""The files of `reproduce` and `compare` that this server can show."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from alice_viz.resources import ASSETS
from alice_viz.ui.hosting import HOSTING
from alice_viz.ui.workspace import library

T = TypeVar("T")
_OWN = "Made here"


def own_folder() -> Path:
    """Where the pages' own results go. The dot keeps it out of the list of runs."""
    return library() / ".results"


def own_label(path: Path) -> str:
    """The name of a file in `own_folder` among `json_files`."""
    return f"{_OWN}: {path.stem}"


def json_files() -> dict[str, Path]:
    """By the name that the page and the URL use: the user's from the newest on, and then those that ship."""
    folders = {"Yours": HOSTING.results, _OWN: None if HOSTING.read_only else own_folder()}
    found = [
        (f"{word}: {path.stem}", path) for word, folder in folders.items() if folder for path in folder.glob("*.json")
    ]
    found = sorted((pair for pair in found if pair[1].is_file()), key=lambda pair: -pair[1].stat().st_mtime)
    return dict(found) | {f"Shipped: {path.stem}": path for path in sorted((ASSETS / "results").glob("*.json"))}


def opened(read: Callable[[Path], T], path: Path) -> T:
    """``read(path)``, shared by all viewers until the file changes."""
    return _opened(read.__name__, path, path.stat().st_mtime_ns if path.exists() else 0, read)


@st.cache_resource(max_entries=32, show_spinner=False)
def _opened(name: str, path: Path, written: int, _read: Callable[[Path], Any]) -> Any:
    return _read(path)
